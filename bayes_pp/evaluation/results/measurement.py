"""The numbers of one rule's evaluation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.labels import positions_of
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.metrics import losses, ranking, rates
from bayes_pp.evaluation.metrics.calibration import Calibration, calibration
from bayes_pp.evaluation.metrics.curves import Curve, Ranking
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.names import BY_CLASS, DIAGNOSTIC, TITLES
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.question import prevalence_shares
from bayes_pp.evaluation.splits.design import Design

SIGNS = {"higher": 1.0, "lower": -1.0}
NO_PROBABILITIES = Estimate(None, withheld="the rule gives no probabilities")
NO_THRESHOLD = Estimate(None, withheld="a marker decides nothing without a threshold")
NO_POSITIVE = Estimate(None, withheld="no positive class was named")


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
    positive: Any = None  # the label of the class to detect
    threshold: Any = None  # as given or as chosen; the median of several fits' choices
    aim: str | None = None  # by which the threshold was chosen from the data
    by_cost: bool = False  # whether the given costs turned probabilities into decisions
    direction: str | None = None  # of a marker
    remarks: tuple[str, ...] = ()
    retrained: bool = False  # the classifier came fitted, and a fresh copy was trained
    # Where `predictions` cannot rank the rows: a measurement that can, what makes one, or why not.
    refit: "Measurement | str | Callable[[], Measurement | str] | None" = None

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

    @property
    def decides(self) -> bool:
        return self.direction is None or self.threshold is not None

    @cached_property
    def shares(self) -> Floats | None:
        """(label,) the given prevalence."""
        return None if self.prevalence is None else prevalence_shares(self.labels, self.prevalence)

    @cached_property
    def pcc(self) -> Estimate:
        return self._unless(None) or rates.pcc(self.predictions)

    @cached_property
    def answered(self) -> Estimate | None:
        """The share of rows answered, if any was declined or the rule may decline."""
        if not self.decides or (not self.may_decline and self.predictions.answered.all()):
            return None
        return self._unless(self.shares) or rates.share_answered(self.predictions, self.shares)

    @cached_property
    def expected_cost(self) -> Estimate | None:
        if self.costs is None:
            return None
        held, shares = self.predictions, self.shares
        return self._unless(shares) or losses.expected_cost(held, self.costs, shares)

    @property
    def majority_rate(self) -> float:
        """The PCC of always naming the commonest class of the test rows."""
        return float(np.bincount(self.predictions.truth).max() / len(self.predictions.truth))

    @property
    def positive_share(self) -> float:
        """The prevalence of the positive class, or of the second: as given, or in the test rows."""
        shares = self.predictions.class_counts if self.shares is None else self.shares
        return float(shares[1 if self._positive is None else self._positive] / shares.sum())

    @cached_property
    def confusion(self) -> Integers:
        """(true, predicted) counts of the answered rows, summed over repeats."""
        size, held = len(self.labels), self.predictions
        cells = (held.truth * size + held.predicted)[held.answered]
        return np.bincount(cells, minlength=size * size).reshape(size, size)

    @cached_property
    def balanced_accuracy(self) -> Estimate:
        return self._unless(None) or rates.balanced_accuracy(self.predictions)

    @cached_property
    def recall(self) -> dict[Any, Estimate]:
        return {label: self._of_class(rates.Call.recall, label) for label in self.labels}

    @cached_property
    def precision(self) -> dict[Any, Estimate]:
        return {label: self._of_class(rates.Call.precision, label) for label in self.labels}

    @cached_property
    def f1(self) -> dict[Any, Estimate]:
        return {label: self._of_class(rates.Call.f1, label) for label in self.labels}

    @cached_property
    def sensitivity(self) -> Estimate:
        return self._of_positive(rates.Call.recall)

    @cached_property
    def specificity(self) -> Estimate:
        return self._of_positive(rates.Call.recall, rest=True)

    @cached_property
    def ppv(self) -> Estimate:
        return self._of_positive(rates.Call.precision)

    @cached_property
    def npv(self) -> Estimate:
        return self._of_positive(rates.Call.precision, rest=True)

    @cached_property
    def lr_positive(self) -> Estimate:
        return self._of_positive(rates.Call.likelihood_ratio)

    @cached_property
    def lr_negative(self) -> Estimate:
        return self._of_positive(rates.Call.inverse_likelihood_ratio, rest=True)

    @cached_property
    def log_loss(self) -> Estimate:
        return self._from_probabilities(losses.log_loss)

    @cached_property
    def brier(self) -> Estimate:
        return self._from_probabilities(losses.brier)

    @cached_property
    def auc(self) -> Estimate:
        if isinstance(self.ranked, str):
            return Estimate(None, withheld=self.ranked)
        return ranking.auc(self.ranked.predictions, self._positive)

    @cached_property
    def calibration(self) -> Calibration | None:
        if isinstance(self.ranked, str) or (held := self.ranked.predictions).proba is None:
            return None
        return calibration(held, held.proba, self._positive)

    @cached_property
    def roc(self) -> Curve | None:
        """Like the next two, None unless scores rank a positive class against another."""
        return self._ranking.roc() if self._ranking else None

    @cached_property
    def precision_recall(self) -> Curve | None:
        return self._ranking.precision_recall() if self._ranking else None

    @cached_property
    def net_benefit(self) -> Curve | None:
        """Only of probabilities, whose threshold says what a false alarm costs."""
        return self._ranking.net_benefit() if self._ranking and not self.direction else None

    @cached_property
    def pcc_at_prevalence(self) -> Estimate | None:
        return None if self.prevalence is None else self.pcc_at(self.prevalence)

    def pcc_at(self, prevalence: Mapping[Any, float]) -> Estimate:
        """The PCC of the same decisions where the classes have these {label: share}."""
        shares = prevalence_shares(self.labels, prevalence)
        return self._unless(shares) or rates.pcc(self.predictions, shares)

    def metric(self, name: str, label: Any = None) -> Estimate:
        """Any metric by name. Recall, precision and F1 are of `label`, or of the positive class."""
        if name not in TITLES:
            raise InputError(f"There is no metric {name!r}. {suggestion(name, TITLES)}")
        if name not in BY_CLASS:
            if label is not None:
                raise InputError(f"{name} is not of one class. Leave out the label.")
            return getattr(self, name) or Estimate(None, withheld="it does not apply to this rule")
        if (label := self.positive if label is None else label) is None:
            raise InputError(f"{name} is of one class. Name it, as in label={self.labels[-1]!r}.")
        return getattr(self, name)[self.labels[positions_of([label], self.labels, "label")[0]]]

    def metrics(self, full: bool = False) -> dict[str, Estimate]:
        """The overall metrics that apply, by name."""
        diagnostic, has_proba = self.positive is not None, self.predictions.proba is not None
        wanted = {
            "pcc answered expected_cost": self.decides,
            "balanced_accuracy": self.decides and full,
            "log_loss brier": has_proba and full,
            "auc": self.direction or (has_proba and (full or diagnostic)),
            "pcc_at_prevalence": self.decides,
            " ".join(DIAGNOSTIC): self.decides and diagnostic,
        }
        names = [name for some, applies in wanted.items() if applies for name in some.split()]
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def class_metrics(self) -> dict[str, dict[Any, Estimate]]:
        return {name: getattr(self, name) for name in BY_CLASS}

    @cached_property
    def ranked(self) -> "Measurement | str":
        """The measurement whose scores give AUC, curves and calibration, or why there is none."""
        return self.refit() if callable(self.refit) else self.refit or self

    @property
    def _positive(self) -> int | None:
        return None if self.positive is None else self.labels.index(self.positive)

    @cached_property
    def _ranking(self) -> Ranking | None:
        positive = 1 if self.positive is None and len(self.labels) == 2 else self._positive
        if positive is None or isinstance(self.ranked, str) or self._absent(self.shares):
            return None
        held = self.ranked.predictions
        scores, weights = held.scores(positive), held.weights(self.shares)
        if scores is None or not 0 < np.average(held.truth == positive, weights=weights) < 1:
            return None
        return Ranking(held, scores, positive, self.shares, SIGNS[self.direction or "higher"])

    def _absent(self, shares: Floats | None) -> Estimate | None:
        lacking = shares is not None and (shares > 0) & (self.predictions.class_counts == 0)
        absent = [self.labels[code] for code in np.flatnonzero(lacking)]
        return (
            Estimate(None, withheld=f"there is no test row of {listing(absent)}")
            if absent
            else None
        )

    def _unless(self, shares: Floats | None) -> Estimate | None:
        """What stands for a metric of the decisions, if there is none at these shares."""
        return self._absent(shares) if self.decides else NO_THRESHOLD

    def _of_class(
        self, metric: Callable[[rates.Call], Estimate], label: Any, rest: bool = False
    ) -> Estimate:
        classes = (np.arange(len(self.labels)) == self.labels.index(label)) != rest
        shares = None if metric is rates.Call.recall and not rest else self.shares
        return self._unless(shares) or metric(rates.Call(self.predictions, classes, shares))

    def _of_positive(
        self, metric: Callable[[rates.Call], Estimate], rest: bool = False
    ) -> Estimate:
        return NO_POSITIVE if self.positive is None else self._of_class(metric, self.positive, rest)

    def _from_probabilities(self, metric: Callable[..., Estimate]) -> Estimate:
        if (proba := self.predictions.proba) is None:
            return NO_PROBABILITIES
        return self._absent(self.shares) or metric(self.predictions, proba, self.shares)
