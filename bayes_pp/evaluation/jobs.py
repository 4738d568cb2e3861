"""Run every fit of some plans through joblib, and gather each rule's predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.progress import track
from bayes_pp.evaluation.comparison import Comparison
from bayes_pp.evaluation.content import printable
from bayes_pp.evaluation.fitting import Fit, fit_leave_one_out, fit_split
from bayes_pp.evaluation.plans import Plan
from bayes_pp.evaluation.predictions import Predictions, named_index
from bayes_pp.evaluation.result import Evaluation


@dataclass(frozen=True)
class Runner:
    n_jobs: int | None
    progress: bool

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(f"n_jobs is {self.n_jobs!r}. Give a number of workers, or -1 for all.")

    def evaluate(self, classifier: Any, plan: Plan, title: str = "Fitting") -> Evaluation:
        return gather(plan, self._fits(classifier, plan, title))

    def compare(self, classifiers: Mapping[str, Any], plan: Plan, rope: float) -> Comparison:
        evaluations, failures = {}, {}
        for name, classifier in classifiers.items():
            try:
                evaluations[name] = self.evaluate(classifier, plan, f"Fitting {printable(name)}")
            except Exception as error:  # Any classifier may fail in any way; the reason is shown.
                failures[name] = " ".join(str(error).split()) or type(error).__name__
        return Comparison(evaluations, failures, rope)

    def _fits(self, classifier: Any, plan: Plan, title: str) -> list[Fit]:
        require_room(
            len(plan.rows) * len(plan.labels),
            "The held-out probabilities",
            "Use fewer repeats or test rows.",
        )
        # Seeds belong to splits, so neither the workers nor the other rules change a result.
        seeds = np.random.SeedSequence(plan.seed).generate_state(len(plan.splits)).tolist()
        if plan.leaves_each_row_out and (
            whole := fit_leave_one_out(classifier, plan.training, plan.rows, seeds[0])
        ):
            return [whole]
        single = len(plan.splits) == 1
        jobs = (
            (classifier, plan.training, plan.tested, split, plan.labels, seed, single)
            for split, seed in zip(plan.splits, seeds, strict=True)
        )
        if single:
            return [fit_split(*next(jobs))]
        pool = Parallel(n_jobs=self.n_jobs, return_as="generator")
        fits: Iterable[Fit] = pool(delayed(fit_split)(*job) for job in jobs)
        return list(track(fits, len(seeds), title, self.progress))


def gather(plan: Plan, fits: list[Fit]) -> Evaluation:
    design, rows, first = plan.design, plan.rows, fits[0]
    n_tested = np.count_nonzero(np.bincount(rows))
    independent = plan.tested.groups is None and n_tested == len(rows)
    probas = [fit.proba for fit in fits if fit.proba is not None]
    predictions = Predictions(
        labels=plan.labels,
        truth=plan.truth,
        predicted=np.concatenate([fit.predicted for fit in fits]),
        proba=np.concatenate(probas) if len(probas) == len(fits) else None,
        rows=rows,
        units=None if independent else plan.tested.units[rows],
        reuse=plan.reuse,
        index=named_index(plan.tested.X),
    )
    truths = np.split(plan.truth, np.cumsum([len(fit.predicted) for fit in fits[:-1]], dtype=int))
    untrained = set().union(
        *(
            np.setdiff1d(truth, fit.trained).tolist()
            for truth, fit in zip(truths, fits, strict=True)
        )
    )
    return Evaluation(
        predictions,
        design,
        model=first.model,
        classifier=first.classifier,
        diagnostics=[fit.diagnostics for fit in fits],
        costs=max(fits, key=lambda fit: len(fit.trained)).costs,
        may_decline=first.may_decline,
        untrained=[plan.labels[code] for code in sorted(untrained)],
    )
