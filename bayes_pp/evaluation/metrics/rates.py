"""Intervals for shares of rows: PCC and its relatives. All are Betas on an effective size.

`shares` are the (label,) shares of the classes in another population, or None for the sample's.
"""

from functools import partial
from typing import Any

import numpy as np

from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.metrics.combining import combine
from bayes_pp.evaluation.metrics.estimates import Estimate, beta_rate
from bayes_pp.evaluation.metrics.predictions import (
    ALL,
    CLASS_SHARE,
    SCORE_SHARE,
    Entries,
    Predictions,
)

JEFFREYS = 0.5  # the prior of the rates in a ratio, which a uniform one would pull towards 1

NONE_ANSWERED = Estimate(None, withheld="the rule declined every row")
NO_ROW = Estimate(None, withheld="no answered test row is of this class")
NEVER_PREDICTED = Estimate(None, withheld="this class was never predicted")


def rate(
    predictions: Predictions,
    hits: Mask,
    weights: Floats | None = None,
    entries: Entries = ALL,
    empty: Estimate = NONE_ANSWERED,
    share: float = SCORE_SHARE,
    prior: float = 1,
) -> Estimate:
    """The weighted share of `entries` that are `hits`. Both arrays cover all entries."""
    hits = hits[entries]
    weights = np.ones(len(hits)) if weights is None else weights[entries]
    values, total = hits.astype(float), float(weights.sum())
    if not total:
        return empty
    found = float((weights * values).sum()) / total  # summed as `total` was, so at most 1
    size = predictions.effective_size(weights, values, entries, share)
    influence = partial(_influence, predictions, hits, weights, entries, found)
    return beta_rate(found, size, influence, prior)


def _influence(
    predictions: Predictions, hits: Mask, weights: Floats, entries: Entries, found: float
) -> Floats:
    return predictions.by_unit(weights * (hits - found) / weights.sum(), entries)


def pcc(predictions: Predictions, shares: Floats | None = None) -> Estimate:
    weights = predictions.answered * predictions.weights(shares)
    return rate(predictions, predictions.correct, weights)


def share_answered(predictions: Predictions, shares: Floats | None = None) -> Estimate:
    return rate(predictions, predictions.answered, predictions.weights(shares))


def class_counts(predictions: Predictions, among: Mask | None = None) -> Floats:
    return np.bincount(predictions.truth, among, len(predictions.labels)).astype(float)


def balanced_weights(predictions: Predictions) -> Floats:
    counts = class_counts(predictions, predictions.answered)
    return predictions.answered / np.maximum(counts, 1)[predictions.truth]


def balanced_accuracy(predictions: Predictions) -> Estimate:
    """The mean recall of the classes that have an answered test row."""
    return rate(predictions, predictions.correct, balanced_weights(predictions))


def _answered(predictions: Predictions, among: Mask) -> Integers:
    return np.flatnonzero(among & predictions.answered)


class Call:
    """The decisions as a test for some of the classes against the others."""

    def __init__(self, predictions: Predictions, classes: Mask, shares: Floats | None) -> None:
        self.predictions = predictions
        self.actual = classes.take(predictions.truth)
        self.called = classes.take(predictions.predicted) & predictions.answered
        self.weights = None if shares is None else predictions.weights(shares)

    def _among(
        self, among: Mask, hits: Mask, empty: Estimate, prior: float = 1, share: float = CLASS_SHARE
    ) -> Estimate:
        entries = _answered(self.predictions, among)
        # Within a class the weights are all the same, and may all be 0.
        weights = self.weights if self.weights is None or self.weights[entries].any() else None
        return rate(self.predictions, hits, weights, entries, empty, share, prior)

    def recall(self, prior: float = 1) -> Estimate:
        return self._among(self.actual, self.called, NO_ROW, prior)

    def false_alarms(self) -> Estimate:
        empty = Estimate(None, withheld="no answered test row is of another class")
        return self._among(~self.actual, self.called, empty, JEFFREYS)

    def likelihood_ratio(self) -> Estimate:
        return combine(np.divide, self.recall(JEFFREYS), self.false_alarms())

    def inverse_likelihood_ratio(self) -> Estimate:
        return combine(np.divide, self.false_alarms(), self.recall(JEFFREYS))

    def precision(self) -> Estimate:
        if self.weights is None or not self.called.any():
            return self._among(self.called, self.actual, NEVER_PREDICTED, share=SCORE_SHARE)
        return self._at_shares(precision_of)

    def f1(self) -> Estimate:
        """F1 is 2 J / (1 + J), where J is the share right of the rows that are or are called k."""
        if self.weights is not None:
            return self._at_shares(_f1_of)
        empty = Estimate(None, withheld="this class is neither in the answered rows nor predicted")
        share = self._among(self.actual | self.called, self.actual & self.called, empty)
        if share.estimate is None or share.quantile is None:
            return share
        # An influence is needed only up to its scale, unless it is combined further.
        posterior = partial(_f1_quantile, share.quantile)
        return Estimate(_twice_over(share.estimate), posterior, influence=share.influence)

    def _at_shares(self, function: Any) -> Estimate:
        """Reweighting rows would not do: a heavy class may show no false alarm by luck."""
        assert self.weights is not None
        weights = self.predictions.answered * self.weights
        if not weights.any():
            return NONE_ANSWERED
        prevalence = float(np.average(self.actual, weights=weights))
        return combine(partial(function, prevalence), self.recall(JEFFREYS), self.false_alarms())


def precision_of(prevalence: Any, recall: Any, false_alarms: Any) -> Any:
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * false_alarms)


def _f1_of(prevalence: float, recall: Any, false_alarms: Any) -> Any:
    return _twice_over(prevalence * recall / (prevalence + (1 - prevalence) * false_alarms))


def _twice_over(share: Any) -> Any:
    return 2 * share / (1 + share)


def _f1_quantile(share: Any, mass: Floats) -> Floats:
    return _twice_over(share(mass))
