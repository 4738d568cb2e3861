"""Shares of rows: PCC and its relatives. Each has a Beta posterior on an effective sample size."""

from bisect import bisect_left
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.combining import combine
from bayes_pp.evaluation.metrics.estimates import Estimate, beta_rate
from bayes_pp.evaluation.metrics.predictions import (
    ALL,
    CLASS_CORRECTION,
    SCORE_CORRECTION,
    Entries,
    Predictions,
)

JEFFREYS = 0.5  # the prior of the rates in a ratio, which a uniform one would pull towards 1

NONE_ANSWERED = Estimate(None, withheld="the rule declined every row")
ONE_CLASS = "the answered rows are all of one class"
NO_ROW = Estimate(None, withheld="no answered test row is of this class")
NO_OTHER_ROW = Estimate(None, withheld="no answered test row is of another class")
NEVER_PREDICTED = Estimate(None, withheld="this class was never predicted")
NEVER_SEEN = Estimate(None, withheld="this class is neither in the answered rows nor predicted")
NARROWEST = 1e-4


def rate(
    held: Predictions,
    hits: Mask,
    weights: Floats | None = None,
    entries: Entries = ALL,
    empty: Estimate = NONE_ANSWERED,
    correction: float = SCORE_CORRECTION,
    prior: float = 1,
) -> Estimate:
    """The weighted share of `entries` that are `hits`. Both arrays cover all entries."""
    values = hits[entries].astype(float)
    weights = np.ones(len(values)) if weights is None else weights[entries]
    counted = weights * held.frequencies[entries]
    total = float(counted.sum())
    if not total:
        return empty
    found = float((counted * values).sum()) / total  # summed as `total` was, so at most 1
    size = held.effective_size(weights, values, entries, correction)
    influence = partial(held.by_unit, weights * (values - found) / total, entries)
    return beta_rate(found, size, influence, prior)


def pcc(held: Predictions) -> Estimate:
    """The probability of correct classification, the share right of the answered rows.

    Its posterior is Beta(1 + right, 1 + wrong), on fewer rows where they are not independent.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.pcc
    0.840 [0.760, 0.903]
    """
    return rate(held, held.correct, held.answered.astype(float))


def pcc_at_prevalence(held: Predictions) -> Estimate:
    """The PCC where the classes have the given `prevalence`, or None without one.

    It is the sum over classes of prevalence times recall.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> score(truth, called, prevalence=0.1).pcc_at_prevalence
    0.885 [0.799, 0.945]
    """
    return held.absent or rate(held, held.correct, held.answered * held.weights)


def answered(held: Predictions) -> Estimate:
    """The share of rows answered, or None if the rule cannot decline any.

    Examples
    --------
    >>> from bayes_pp import score
    >>> score(["a", "a", "b", "b"], ["a", None, "b", "b"]).answered
    0.750 [0.330, 0.974]
    """
    return rate(held, held.answered, held.weights)


def balanced_accuracy(held: Predictions) -> Estimate:
    """The mean recall of the classes that have an answered test row.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.balanced_accuracy
    0.825 [0.741, 0.892]
    """
    counts = np.bincount(held.truth, held.answered * held.frequencies)
    found = rate(held, held.correct, held.answered / np.maximum(counts, 1)[held.truth])
    if np.count_nonzero(counts) == 1:
        return Estimate(found.estimate, withheld=ONE_CLASS)
    return found


def sensitivity(held: Predictions) -> Estimate:
    """The share of positive rows that are called positive, TP / (TP + FN).

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.sensitivity
    0.750 [0.605, 0.864]
    """
    return _TwoByTwo(held).recall()


def specificity(held: Predictions) -> Estimate:
    """The share of negative rows that are called negative, TN / (TN + FP).

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.specificity
    0.900 [0.808, 0.959]
    """
    return held.absent or _TwoByTwo(held, negative=True).recall()


def ppv(held: Predictions) -> Estimate:
    """The positive predictive value, TP / (TP + FP); by Bayes' rule at a given `prevalence`.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.ppv
    0.833 [0.693, 0.929]
    """
    return _TwoByTwo(held).precision()


def npv(held: Predictions) -> Estimate:
    """The negative predictive value, TN / (TN + FN); by Bayes' rule at a given `prevalence`.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.npv
    0.844 [0.743, 0.918]
    """
    return _TwoByTwo(held, negative=True).precision()


def lr_positive(held: Predictions) -> Estimate:
    """The likelihood ratio of a positive result, sensitivity / (1 - specificity).

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.lr_positive
    7.500 [3.705, 17.671]
    """
    table = _TwoByTwo(held)
    return held.absent or combine(np.divide, table.recall(JEFFREYS), table.false_alarms())


def lr_negative(held: Predictions) -> Estimate:
    """The likelihood ratio of a negative result, (1 - sensitivity) / specificity.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.lr_negative
    0.278 [0.152, 0.450]
    """
    table = _TwoByTwo(held, negative=True)
    return held.absent or combine(np.divide, table.false_alarms(), table.recall(JEFFREYS))


def recall(held: Predictions) -> Estimate:
    """A dict that gives, for each class, the share of its rows that are found.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.recall
    {0: 0.900 [0.808, 0.959], 1: 0.750 [0.605, 0.864]}
    """
    return sensitivity(held)


def precision(held: Predictions) -> Estimate:
    """A dict that gives, for each class, the share right of the rows assigned to it.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.precision
    {0: 0.844 [0.743, 0.918], 1: 0.833 [0.693, 0.929]}
    """
    return ppv(held)


def f1(held: Predictions) -> Estimate:
    """A dict that gives, for each class, the harmonic mean of precision and recall.

    That is 2 J / (1 + J), where the Jaccard index J = TP / (TP + FP + FN) has a Beta posterior.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.f1
    {0: 0.871 [0.801, 0.925], 1: 0.789 [0.681, 0.878]}
    """
    table = _TwoByTwo(held)
    if held.shares is not None:
        return table.at_prevalence(_f1_of)
    jaccard = table.rate(table.actual | table.called, table.actual & table.called, NEVER_SEEN)
    if jaccard.estimate is None:
        return jaccard
    # An influence is needed only up to its scale, unless it is combined further.
    posterior = partial(_f1_quantile, jaccard.quantile)
    return Estimate(_dice(jaccard.estimate), posterior, influence=jaccard.influence)


class _TwoByTwo:
    """The positive class against the rest; with `negative`, the rest against it."""

    def __init__(self, held: Predictions, negative: bool = False) -> None:
        self.held = held
        self.actual = (held.truth == held.positive) != negative
        self.called = ((held.predicted == held.positive) != negative) & held.answered
        self.no_actual = NO_OTHER_ROW if negative else NO_ROW
        self.no_other = NO_ROW if negative else NO_OTHER_ROW

    def rate(
        self,
        among: Mask,
        hits: Mask,
        empty: Estimate,
        prior: float = 1,
        correction: float = CLASS_CORRECTION,
    ) -> Estimate:
        held = self.held
        entries = np.flatnonzero(among & held.answered)
        # Within a class the weights are all the same, and may all be 0.
        vary = held.shares is not None and np.diff(held.weights[entries]).any()
        weights = held.weights if vary else None
        return rate(held, hits, weights, entries, empty, correction, prior)

    def recall(self, prior: float = 1) -> Estimate:
        return self.rate(self.actual, self.called, self.no_actual, prior)

    def false_alarms(self) -> Estimate:
        return self.rate(~self.actual, self.called, self.no_other, JEFFREYS)

    def precision(self) -> Estimate:
        if self.held.shares is None or not self.called.any():
            return self.rate(self.called, self.actual, NEVER_PREDICTED, correction=SCORE_CORRECTION)
        return self.at_prevalence(precision_of)

    def at_prevalence(self, function: Any) -> Estimate:
        """Reweighting rows would not do: a heavy class may show no false alarm by luck."""
        weights = self.held.answered * self.held.weights * self.held.frequencies
        if not weights.any():
            return NONE_ANSWERED
        prevalence = float(np.average(self.actual, weights=weights))
        return combine(partial(function, prevalence), self.recall(JEFFREYS), self.false_alarms())


def precision_of(prevalence: Any, recall: Any, false_alarms: Any) -> Any:
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * false_alarms)


def _f1_of(prevalence: float, recall: Any, false_alarms: Any) -> Any:
    return _dice(prevalence * recall / (prevalence + (1 - prevalence) * false_alarms))


def _dice(jaccard: Any) -> Any:
    return 2 * jaccard / (1 + jaccard)


def _f1_quantile(jaccard: Any, mass: Floats) -> Floats:
    return _dice(jaccard(mass))


def rows_needed(width: float, pcc: float = 0.5) -> int:
    """The fewest independent test rows for a 95% PCC interval no wider than `width`.

    Parameters
    ----------
    width : float
        The upper end less the lower.
    pcc : float
        The share that you expect to be right. The default needs the most rows, so it is enough
        whatever the result.

    Returns
    -------
    int

    Examples
    --------
    >>> from bayes_pp import rows_needed
    >>> rows_needed(0.1), rows_needed(0.1, pcc=0.9)
    (381, 138)
    """
    if not (isinstance(width, Real) and NARROWEST <= width < 1):
        raise InputError(
            f"`width` is {width!r}. Give a number from {NARROWEST} up to 1, such as 0.1."
        )
    if not (isinstance(pcc, Real) and 0 <= pcc <= 1):
        raise InputError(f"pcc is {pcc!r}. Give the expected share right, from 0 to 1.")

    def is_enough(n: int) -> bool:
        found = beta_rate(pcc, n)
        return found.upper - found.lower <= width

    # The normal approximation at 0.5, 3.84 / width^2, is never too few.
    return bisect_left(range(int(4 / width**2) + 1), True, lo=1, key=is_enough)
