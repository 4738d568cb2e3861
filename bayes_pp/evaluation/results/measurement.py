"""The numbers of one rule's evaluation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.metrics import losses, ranking, rates
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.splits.design import Design

NO_PROBABILITIES = Estimate(None, withheld="the rule gives no probabilities")


@dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """How well one rule classifies held-out rows. Each metric is computed on first use."""

    predictions: Predictions
    design: Design
    model: str | None = None  # which rule ran, in one line
    classifier: Any = None  # the fitted clone, on a holdout
    diagnostics: list[Any] = field(default_factory=list)  # by fit; None where nothing was sampled
    costs: Floats | None = None  # (true, decided)
    may_decline: bool = False
    prevalence: Mapping[Any, float] | None = None
    untrained: list[Any] = field(default_factory=list)  # labels tested on a fit that lacked them
    model_pcc: Any = None

    @property
    def labels(self) -> list[Any]:
        return self.predictions.labels

    @property
    def features(self) -> list[str] | None:
        return self.design.features

    @property
    def n_train(self) -> int | None:
        return self.design.n_train

    @property
    def n_test(self) -> int:
        return self.predictions.n_rows

    @property
    def n_correct(self) -> float:
        return self.predictions.per_repeat(self.predictions.correct)

    @property
    def n_answered(self) -> float:
        return self.predictions.per_repeat(self.predictions.answered)

    @cached_property
    def pcc(self) -> Estimate:
        return rates.pcc(self.predictions)

    @cached_property
    def answered(self) -> Estimate | None:
        """The share of rows answered, if any was declined or the rule may decline."""
        in_use = self.may_decline or not self.predictions.answered.all()
        return rates.share_answered(self.predictions) if in_use else None

    @cached_property
    def expected_cost(self) -> Estimate | None:
        return None if self.costs is None else losses.expected_cost(self.predictions, self.costs)

    @property
    def majority_rate(self) -> float:
        """The PCC of always naming the commonest class of the test rows."""
        return float(np.bincount(self.predictions.truth).max() / len(self.predictions.truth))

    @cached_property
    def confusion(self) -> Integers:
        """(true, predicted) counts of the answered rows, summed over repeats."""
        size, held = len(self.labels), self.predictions
        cells = (held.truth * size + held.predicted)[held.answered]
        return np.bincount(cells, minlength=size * size).reshape(size, size)

    @cached_property
    def balanced_accuracy(self) -> Estimate:
        return rates.balanced_accuracy(self.predictions)

    @cached_property
    def recall(self) -> dict[Any, Estimate]:
        return dict(zip(self.labels, rates.recall(self.predictions), strict=True))

    @cached_property
    def precision(self) -> dict[Any, Estimate]:
        return dict(zip(self.labels, rates.precision(self.predictions), strict=True))

    @cached_property
    def f1(self) -> dict[Any, Estimate]:
        return dict(zip(self.labels, rates.f1(self.predictions), strict=True))

    @cached_property
    def log_loss(self) -> Estimate:
        return self._from_probabilities(losses.log_loss)

    @cached_property
    def brier(self) -> Estimate:
        return self._from_probabilities(losses.brier)

    @cached_property
    def auc(self) -> Estimate:
        return self._from_probabilities(ranking.auc)

    @cached_property
    def calibration(self) -> rates.Calibration | None:
        proba = self.predictions.proba
        return None if proba is None else rates.calibration(self.predictions, proba)

    def pcc_at(self, prevalence: Mapping[Any, float]) -> Estimate:
        """The PCC of the same decisions where the classes have these {label: share}."""
        return rates.pcc_at(self.predictions, prevalence)

    def _from_probabilities(self, metric: Callable[[Predictions, Floats], Estimate]) -> Estimate:
        proba = self.predictions.proba
        return NO_PROBABILITIES if proba is None else metric(self.predictions, proba)

    def metrics(self, full: bool = False) -> dict[str, Estimate]:
        """The overall metrics that apply, by name."""
        names = ["pcc", "answered", "expected_cost"]
        if full:
            names.append("balanced_accuracy")
        if full and self.predictions.proba is not None:
            names += ["log_loss", "brier", "auc"]
        found = {name: value for name in names if (value := getattr(self, name)) is not None}
        if self.prevalence is not None:
            found["pcc_at_prevalence"] = self.pcc_at(self.prevalence)
        return found

    def class_metrics(self) -> dict[str, dict[Any, Estimate]]:
        return {"recall": self.recall, "precision": self.precision, "f1": self.f1}
