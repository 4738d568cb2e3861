"""Run every fit of a schedule through joblib, and gather each rule's predictions."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.progress import track
from bayes_pp.core.signals import end_with
from bayes_pp.core.wording import names_flags, naming_flags
from bayes_pp.evaluation.fitting import Outcome, fit_leave_one_out, fit_split
from bayes_pp.evaluation.metrics.predictions import Predictions, named_index
from bayes_pp.evaluation.results.comparison import Comparison
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.splits.schedule import Schedule
from bayes_pp.evaluation.text import printable


@dataclass(frozen=True)
class Runner:
    n_jobs: int | None
    progress: bool

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(f"n_jobs is {self.n_jobs!r}. Give a number of workers, or -1 for all.")

    def evaluate(self, classifier: Any, schedule: Schedule, title: str = "Fitting") -> Evaluation:
        return gather(schedule, self._fits(classifier, schedule, title))

    def compare(
        self, classifiers: Mapping[str, Any], schedule: Schedule, rope: float
    ) -> Comparison:
        evaluations, failures = {}, {}
        for name, classifier in classifiers.items():
            try:
                evaluations[name] = self.evaluate(
                    classifier, schedule, f"Fitting {printable(name)}"
                )
            except Exception as error:  # Any classifier may fail in any way; the reason is shown.
                failures[name] = " ".join(str(error).split()) or type(error).__name__
        return Comparison(evaluations, failures, rope)

    def _fits(self, classifier: Any, schedule: Schedule, title: str) -> list[Outcome]:
        require_room(
            len(schedule.rows) * len(schedule.labels),
            "The held-out probabilities",
            "Use fewer repeats or test rows.",
        )
        # Seeds belong to splits, so neither the workers nor the other rules change a result.
        seeds = np.random.SeedSequence(schedule.seed).generate_state(len(schedule.splits)).tolist()
        if schedule.leaves_each_row_out and (
            whole := fit_leave_one_out(classifier, schedule.training, schedule.rows, seeds[0])
        ):
            return [whole]
        single = len(schedule.splits) == 1
        jobs = (
            (classifier, schedule.training, schedule.tested, split, schedule.labels, seed, single)
            for split, seed in zip(schedule.splits, seeds, strict=True)
        )
        if single:
            return [fit_split(*next(jobs))]
        flags = names_flags()  # here, as joblib asks for later jobs from another thread
        pool = Parallel(
            n_jobs=self.n_jobs, return_as="generator", initializer=end_with, initargs=(os.getpid(),)
        )
        fits: Iterable[Outcome] = pool(delayed(_fit_in_worker)(flags, *job) for job in jobs)
        return list(track(fits, len(seeds), title, self.progress))


def _fit_in_worker(flags: bool, *job: Any) -> Outcome:
    with naming_flags(flags):
        return fit_split(*job)


def gather(schedule: Schedule, fits: list[Outcome]) -> Evaluation:
    design, rows, first = schedule.design, schedule.rows, fits[0]
    n_tested = np.count_nonzero(np.bincount(rows))
    independent = schedule.tested.groups is None and n_tested == len(rows)
    probas = [fit.proba for fit in fits if fit.proba is not None]
    predictions = Predictions(
        labels=schedule.labels,
        truth=schedule.truth,
        predicted=np.concatenate([fit.predicted for fit in fits]),
        proba=np.concatenate(probas) if len(probas) == len(fits) else None,
        rows=rows,
        units=None if independent else schedule.tested.units[rows],
        reuse=schedule.reuse,
        index=named_index(schedule.tested.X),
    )
    truths = np.split(
        schedule.truth, np.cumsum([len(fit.predicted) for fit in fits[:-1]], dtype=int)
    )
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
        untrained=[schedule.labels[code] for code in sorted(untrained)],
    )
