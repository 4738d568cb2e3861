"""Run every fit of a plan, and gather each rule's predictions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import printable
from bayes_pp.evaluation import workers
from bayes_pp.evaluation.deciding import DecisionSettings
from bayes_pp.evaluation.fitting import FitResult, decisions, fit_leave_one_out, fit_split, predict
from bayes_pp.evaluation.metrics.paired import same_costs
from bayes_pp.evaluation.metrics.predictions import Predictions, named_index
from bayes_pp.evaluation.results.comparison import Comparison
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.signals import label_signals
from bayes_pp.evaluation.splits.plan import ValidationPlan
from bayes_pp.evaluation.splits.sample import feature_names, match_columns


def reason(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


@dataclass(frozen=True)
class Runner:
    """Fits classifiers as a plan says, and gathers their evaluations."""

    n_jobs: int | None
    progress: bool
    settings: DecisionSettings = field(default_factory=DecisionSettings)
    set_prob: float | None = None
    unlabelled: Any = None  # for the fits of a BayesianDiscriminant

    def __post_init__(self) -> None:
        workers.check_jobs(self.n_jobs)

    def evaluate(self, classifier: Any, plan: ValidationPlan, title: str = "Fitting") -> Evaluation:
        if plan.given_classes:
            return self._measure(classifier, plan)
        plan = plan.for_rule(classifier)
        plan = replace(plan, training=replace(plan.training, unlabelled=self.unlabelled))
        is_copied = hasattr(classifier, "classes_") and clone(classifier) is not classifier
        result = replace(self._fit(classifier, plan, title), retrained=is_copied)
        if (merged := plan.merged) is None:
            return result
        try:
            result = replace(result, ranked_on=self._fit(classifier, merged, title))
        except Exception as error:  # The decisions stand without it.
            why = f"it needs {merged.name}, which failed: {reason(error).rstrip('.')}"
            return replace(result, unranked=why)
        return _from_merged_folds(result) if _below_chance(result) else result

    def _measure(self, fitted: Any, plan: ValidationPlan) -> Evaluation:
        """The fit as it is, on all the rows."""
        X = plan.tested.X
        if not isinstance(fitted, BayesianDiscriminant) and hasattr(fitted, "feature_names_in_"):
            X = match_columns(X, list(fitted.feature_names_in_))
        known = decisions(fitted.classes_, plan.labels)
        found = predict(
            fitted, X, known, plan.labels, subjects=plan.tested.subjects, set_prob=self.set_prob
        )
        result = self._gather(plan, [found])
        design = replace(result.design, features=feature_names(X))
        schema = fitted.fitted_.schema if isinstance(fitted, BayesianDiscriminant) else None
        remarks = label_signals(plan.tested, fitted, schema) + result.remarks
        return replace(result, design=design, remarks=remarks)

    def compare(
        self, classifiers: Mapping[str, Any], plan: ValidationPlan, rope: float
    ) -> Comparison:
        evaluations = {}
        failures = {}
        for name, runner, classifier in self._runs(classifiers):
            try:
                title = f"Fitting {printable(name)}"
                evaluations[name] = runner.evaluate(classifier, plan, title)
            except Exception as error:  # Any classifier may fail in any way; the reason is shown.
                failures[name] = reason(error)
        return Comparison(_priced_alike(evaluations), failures, rope)

    def _runs(self, classifiers: Mapping[str, Any]) -> Iterator[tuple[str, "Runner", Any]]:
        """A rule that can learn from the unlabelled rows runs without them, and then with them."""
        for name, classifier in classifiers.items():
            yield name, replace(self, unlabelled=None), classifier
            if self.unlabelled is not None and isinstance(classifier, BayesianDiscriminant):
                if (twin := f"{name} + unlabelled") in classifiers:
                    raise InputError(f"`unlabelled` adds the rule {twin!r} itself. Leave it out.")
                yield twin, self, classifier

    def _fit(self, classifier: Any, plan: ValidationPlan, title: str) -> Evaluation:
        require_room(
            len(plan.rows) * len(plan.labels),
            "The held-out probabilities",
            "Use fewer repeats or test rows.",
        )
        seeds = plan.seeds
        labels = plan.labels
        settings = self.settings
        aim = settings.aim and ([labels[at] for at in settings.positives], settings.aim)
        if plan.leaves_each_row_out and not aim and not self.set_prob and self.unlabelled is None:
            whole = fit_leave_one_out(classifier, plan.training, plan.rows, labels, seeds[0])
            if whole:
                return self._gather(plan, [whole])
        single = len(seeds) == 1
        jobs = [
            (
                classifier,
                plan.training,
                plan.tested,
                split,
                labels,
                aim,
                seed,
                single,
                self.set_prob,
            )
            for split, seed in zip(plan.splits, seeds, strict=True)
        ]
        fits = workers.run(fit_split, jobs, self.n_jobs)
        return self._gather(plan, [*track(fits, len(jobs), title, self.progress and not single)])

    def _gather(self, plan: ValidationPlan, fits: list[FitResult]) -> Evaluation:
        first = fits[0]
        probas = [fit.proba for fit in fits if fit.proba is not None]
        sets = [fit.sets for fit in fits if fit.sets is not None]
        held = held_out(
            plan,
            np.concatenate([fit.predicted for fit in fits]),
            np.concatenate(probas) if len(probas) == len(fits) else None,
            np.concatenate(sets) if len(sets) == len(fits) else None,
        )
        trained = np.zeros((len(fits), len(held.labels)), dtype=bool)
        for known, fit in zip(trained, fits, strict=True):
            known[fit.trained] = True
        unseen = ~trained[held.fits if len(fits) > 1 else 0, held.truth]
        own_costs = max(fits, key=lambda fit: len(fit.trained)).costs
        result = Evaluation(
            replace(held, costs=own_costs, may_decline=first.may_decline),
            plan.design,
            model=first.model,
            classifier=first.classifier,
            diagnostics=[fit.diagnostics for fit in fits],
            untrained=[held.labels[code] for code in np.unique(held.truth[unseen])],
            remarks=plan.remarks,
            set_prob=None if held.sets is None else self.set_prob,
        )
        chosen = [fit.threshold for fit in fits if fit.threshold is not None]
        return self.settings.apply(result, chosen, first.has_cut_off)


def held_out(
    plan: ValidationPlan, predicted: Integers, proba: Floats | None, sets: Mask | None = None
) -> Predictions:
    judged = plan.judged
    rows = plan.rows[judged]
    n_tested = np.count_nonzero(np.bincount(rows))
    independent = plan.tested.groups is None and n_tested == len(rows)
    return Predictions(
        labels=plan.labels,
        truth=plan.truth[judged],
        predicted=predicted[judged],
        proba=None if proba is None else proba[judged],
        sets=None if sets is None else sets[judged],
        rows=rows,
        units=None if independent else plan.tested.units[rows],
        test_to_train=plan.test_to_train,
        index=named_index(plan.tested.X),
        fits=plan.fits[judged] if len(plan.splits) > 1 else None,
        ordered=plan.training.order is not None,
    )


def _below_chance(result: Evaluation) -> bool:
    classes = len(np.unique(result.predictions.truth[result.predictions.answered]))
    return (result.balanced_accuracy.upper or 1) * classes < 1 and classes > 1


def _from_merged_folds(result: Evaluation) -> Evaluation:
    """The result with the predictions of wider folds, entry for entry, so that it still pairs."""
    wider = result.ranked_on or result
    held = wider.predictions
    order = np.argsort(held.rows)
    entries = order[np.searchsorted(held.rows[order], result.predictions.rows)]
    sets = None if held.sets is None else held.sets[entries]
    proba = None if held.proba is None else held.proba[entries]
    remark = (
        f"{result.design.name} scored below chance (PCC {result.pcc.estimate:.3f}), because each "
        f"fit leans away from the rows that it lacks. The figures are from {wider.design.name}."
    )
    result = result.with_predictions(predicted=held.predicted[entries], proba=proba, sets=sets)
    return replace(result, remarks=(*result.remarks, remark))


def _priced_alike(evaluations: dict[str, Evaluation]) -> dict[str, Evaluation]:
    """If the rules that have costs agree on them, the others' errors cost that too."""
    priced = [each for each in evaluations.values() if each.costs is not None]
    if not priced or not same_costs(*priced):
        return evaluations
    return {
        name: each.with_predictions(costs=priced[0].costs) for name, each in evaluations.items()
    }
