"""Run every fit of a schedule, and gather each rule's predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.limits import require_room
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import printable
from bayes_pp.evaluation import workers
from bayes_pp.evaluation.fitting import Outcome, decisions, fit_leave_one_out, fit_split, predict
from bayes_pp.evaluation.markers import with_threshold
from bayes_pp.evaluation.metrics.predictions import Predictions, named_index
from bayes_pp.evaluation.metrics.thresholds import is_aim
from bayes_pp.evaluation.question import Question
from bayes_pp.evaluation.results.comparison import Comparison
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.signals import label_signals
from bayes_pp.evaluation.splits.sample import feature_names, match_columns
from bayes_pp.evaluation.splits.schedule import Schedule


def reason(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


@dataclass(frozen=True)
class Runner:
    n_jobs: int | None
    progress: bool
    question: Question = field(default_factory=Question)
    refit: bool = True

    def __post_init__(self) -> None:
        workers.check_jobs(self.n_jobs)

    def evaluate(self, classifier: Any, schedule: Schedule, title: str = "Fitting") -> Evaluation:
        if not self.refit:
            return self._measure(classifier, schedule)
        result = self._train(classifier, schedule, title)
        is_copied = hasattr(classifier, "classes_") and clone(classifier) is not classifier
        return replace(result, retrained=is_copied)

    def _measure(self, fitted: Any, schedule: Schedule) -> Evaluation:
        """The fit as it is, on all the rows."""
        X = schedule.tested.X
        if not isinstance(fitted, BayesianDiscriminant) and hasattr(fitted, "feature_names_in_"):
            X = match_columns(X, list(fitted.feature_names_in_))
        aim = self.question.threshold if is_aim(self.question.threshold) else None
        question = replace(self.question, threshold=None) if aim else self.question
        trained = decisions(fitted.classes_, schedule.labels)
        outcome = predict(fitted, X, trained, schedule.labels, question)
        result = gather(schedule, [replace(outcome, classifier=fitted)], question)
        design = replace(result.design, features=feature_names(X), n_train=None, n_fits=0)
        schema = fitted.fitted_.schema if isinstance(fitted, BayesianDiscriminant) else None
        remarks = label_signals(schedule.tested, fitted, schema) + result.remarks
        result = replace(result, design=design, remarks=remarks)
        return with_threshold(result, question, aim) if aim else result

    def _train(self, classifier: Any, schedule: Schedule, title: str) -> Evaluation:
        schedule = schedule.for_rule(classifier)
        result = self._fit(classifier, schedule, title)
        if (merged := schedule.merged) is None:
            return result
        try:
            result = replace(result, ranked_on=self._fit(classifier, merged, title))
        except Exception as error:  # The decisions stand without it.
            why = f"it needs {merged.name}, which failed: {reason(error).rstrip('.')}"
            return replace(result, unranked=why)
        return _from_merged_folds(result) if _below_chance(result) else result

    def compare(
        self, classifiers: Mapping[str, Any], schedule: Schedule, rope: float
    ) -> Comparison:
        evaluations, failures = {}, {}
        for name, classifier in classifiers.items():
            try:
                title = f"Fitting {printable(name)}"
                evaluations[name] = self.evaluate(classifier, schedule, title)
            except Exception as error:  # Any classifier may fail in any way; the reason is shown.
                failures[name] = reason(error)
        return Comparison(_priced_alike(evaluations), failures, rope)

    def _fit(self, classifier: Any, schedule: Schedule, title: str) -> Evaluation:
        require_room(
            len(schedule.rows) * len(schedule.labels),
            "The held-out probabilities",
            "Use fewer repeats or test rows.",
        )
        seeds = schedule.seeds
        training = schedule.training
        question = self.question
        single = len(seeds) == 1
        if schedule.leaves_each_row_out and (
            whole := fit_leave_one_out(classifier, training, schedule.rows, question, seeds[0])
        ):
            return gather(schedule, [whole], question)
        jobs = [
            (classifier, training, schedule.tested, split, schedule.labels, question, seed, single)
            for split, seed in zip(schedule.splits, seeds, strict=True)
        ]
        outcomes = workers.run(fit_split, jobs, self.n_jobs)
        outcomes = track(outcomes, len(jobs), title, self.progress and not single)
        return gather(schedule, list(outcomes), question)


def held_out(schedule: Schedule, predicted: Integers, proba: Floats | None) -> Predictions:
    rows = schedule.rows
    n_tested = np.count_nonzero(np.bincount(rows))
    independent = schedule.tested.groups is None and n_tested == len(rows)
    return Predictions(
        labels=schedule.labels,
        truth=schedule.truth,
        predicted=predicted,
        proba=proba,
        rows=rows,
        units=None if independent else schedule.tested.units[rows],
        test_to_train=schedule.reuse,
        index=named_index(schedule.tested.X),
        fits=schedule.fits if len(schedule.splits) > 1 else None,
        ordered=schedule.training.order is not None,
    )


def gather(schedule: Schedule, outcomes: list[Outcome], question: Question) -> Evaluation:
    first = outcomes[0]
    labels = schedule.labels
    probas = [each.proba for each in outcomes if each.proba is not None]
    predictions = held_out(
        schedule,
        np.concatenate([each.predicted for each in outcomes]),
        np.concatenate(probas) if len(probas) == len(outcomes) else None,
    )
    trained = np.zeros((len(outcomes), len(labels)), dtype=bool)
    for known, outcome in zip(trained, outcomes, strict=True):
        known[outcome.trained] = True
    unseen = ~trained[schedule.fits if len(outcomes) > 1 else 0, schedule.truth]
    own_costs = max(outcomes, key=lambda each: len(each.trained)).costs
    thresholds = [each.threshold for each in outcomes if each.threshold is not None]
    return Evaluation(
        question.applied(replace(predictions, costs=own_costs, may_decline=first.may_decline)),
        schedule.design,
        model=first.model,
        classifier=first.classifier,
        diagnostics=[each.diagnostics for each in outcomes],
        untrained=[labels[code] for code in np.unique(schedule.truth[unseen])],
        threshold=float(np.median(thresholds)) if thresholds else None,
        aim=question.threshold if isinstance(question.threshold, str) else None,
        by_cost=first.by_cost,
        remarks=schedule.remarks,
    )


def _below_chance(result: Evaluation) -> bool:
    classes = len(np.unique(result.predictions.truth[result.predictions.answered]))
    return (result.balanced_accuracy.upper or 1) * classes < 1 and classes > 1


def _from_merged_folds(result: Evaluation) -> Evaluation:
    """The result with the predictions of wider folds, entry for entry, so that it still pairs."""
    wider = result.ranked_on or result
    held = wider.predictions
    entries = np.argsort(held.rows)[result.predictions.rows]
    proba = None if held.proba is None else held.proba[entries]
    remark = (
        f"{result.design.name} scored below chance (PCC {result.pcc.estimate:.3f}), because each "
        f"fit leans away from the rows that it lacks. The figures are from {wider.design.name}."
    )
    result = result.with_predictions(predicted=held.predicted[entries], proba=proba)
    return replace(result, remarks=(*result.remarks, remark))


def _priced_alike(evaluations: dict[str, Evaluation]) -> dict[str, Evaluation]:
    """If the rules that have costs agree on them, the others' errors cost that too."""
    own = [each.costs for each in evaluations.values() if each.costs is not None]
    if not own or any(not np.array_equal(costs, own[0]) for costs in own):
        return evaluations
    return {name: each.with_predictions(costs=own[0]) for name, each in evaluations.items()}
