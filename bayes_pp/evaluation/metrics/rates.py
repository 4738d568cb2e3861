"""Intervals for shares of rows: PCC and its relatives. All are Betas on an effective size."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayes_pp.classifier.decisions import SUM_TOLERANCE
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import positions_of
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, Quantile, beta_rate
from bayes_pp.evaluation.metrics.predictions import Predictions

NONE_ANSWERED = Estimate(None, withheld="the rule declined every row")


def weighted_rate(predictions: Predictions, hits: Mask, weights: Floats) -> Estimate:
    if not weights.any():
        return NONE_ANSWERED
    hit, missed = float(weights @ hits), float(weights @ ~hits)
    return beta_rate(hit / (hit + missed), predictions.effective_size(weights))


def pcc(predictions: Predictions) -> Estimate:
    return weighted_rate(predictions, predictions.correct, predictions.answered.astype(float))


def share_answered(predictions: Predictions) -> Estimate:
    return weighted_rate(predictions, predictions.answered, np.ones(len(predictions.truth)))


def class_counts(predictions: Predictions, among: Mask | None = None) -> Floats:
    return np.bincount(predictions.truth, among, len(predictions.labels)).astype(float)


def balanced_accuracy(predictions: Predictions) -> Estimate:
    """The mean recall of the classes that have an answered test row."""
    counts = class_counts(predictions, predictions.answered)
    weights = predictions.answered / np.maximum(counts, 1)[predictions.truth]
    return weighted_rate(predictions, predictions.correct, weights)


def prevalence_shares(labels: list[Any], prevalence: Mapping[Any, float]) -> Floats:
    """(label,) shares, checked."""
    if not isinstance(prevalence, Mapping):
        raise InputError("prevalence must be a dict of {label: share}.")
    shares = np.zeros(len(labels))
    shares[positions_of(prevalence, labels, "prevalence")] = list(prevalence.values())
    if not (np.all(shares >= 0) and abs(shares.sum() - 1) < SUM_TOLERANCE):
        raise InputError("The shares in prevalence must be at least 0 and sum to 1.")
    return shares


def pcc_at(predictions: Predictions, prevalence: Mapping[Any, float]) -> Estimate:
    """The PCC of the same decisions in a population with other class shares."""
    shares, counts = prevalence_shares(predictions.labels, prevalence), class_counts(predictions)
    if absent := [predictions.labels[k] for k in np.flatnonzero((shares > 0) & (counts == 0))]:
        return Estimate(None, withheld=f"there is no test row of {listing(absent)}")
    weights = predictions.answered * (shares / np.maximum(counts, 1))[predictions.truth]
    return weighted_rate(predictions, predictions.correct, weights)


def _rates(
    predictions: Predictions, category: Integers, entries: Integers, hits: Mask, empty: str
) -> list[Estimate]:
    """The share of `hits` in each category, where `entries[i]` is in `category[i]`."""
    size = max(len(predictions.labels), category.max(initial=0) + 1)
    totals = np.bincount(category, minlength=size)
    successes = np.bincount(category, hits[entries], size)
    sizes = predictions.effective_sizes(category, size, entries)
    return [
        beta_rate(hit / total, n) if total else Estimate(None, withheld=empty)
        for hit, total, n in zip(successes, totals, sizes, strict=True)
    ]


def recall(predictions: Predictions) -> list[Estimate]:
    entries = np.flatnonzero(predictions.answered)
    reason = "no answered test row is of this class"
    return _rates(predictions, predictions.truth[entries], entries, predictions.correct, reason)


def precision(predictions: Predictions) -> list[Estimate]:
    entries = np.flatnonzero(predictions.answered)
    reason = "this class was never predicted"
    return _rates(predictions, predictions.predicted[entries], entries, predictions.correct, reason)


def f1(predictions: Predictions) -> list[Estimate]:
    """F1 is 2 J / (1 + J), where J is the share right of the rows that are or are called k."""
    answered = np.flatnonzero(predictions.answered)
    wrong = np.flatnonzero(predictions.answered & ~predictions.correct)
    category = np.concatenate([predictions.truth[answered], predictions.predicted[wrong]])
    entries = np.concatenate([answered, wrong])
    reason = "this class is neither in the answered rows nor predicted"
    return [
        share
        if share.estimate is None or share.quantile is None
        else Estimate(_f1_of(share.estimate), partial(_f1_quantile, share.quantile))
        for share in _rates(predictions, category, entries, predictions.correct, reason)
    ]


def _f1_of(share: Any) -> Any:
    return 2 * share / (1 + share)


def _f1_quantile(share: Quantile, mass: Floats) -> Floats:
    return _f1_of(share(mass))


@dataclass(frozen=True)
class Calibration:
    """How often an event happened, against the probability given to it, in non-empty bins."""

    event: str
    predicted: list[float]  # the mean probability in each bin
    observed: list[Estimate]
    counts: list[float]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"observed": [rate.to_dict() for rate in self.observed]}


def calibration(predictions: Predictions, proba: Floats) -> Calibration:
    """Of the second class if there are two, and otherwise of the most probable class."""
    if len(predictions.labels) == 2:
        event, claimed = f"the class is {predictions.labels[1]}", proba[:, 1]
        happened = predictions.truth == 1
    else:
        event, claimed = "the most probable class is right", proba.max(axis=1)
        happened = predictions.truth == proba.argmax(axis=1)
    n_bins = 5 if predictions.n_rows < 200 else 10
    bins = np.minimum((claimed * n_bins).astype(np.intp), n_bins - 1)
    observed = _rates(predictions, bins, np.arange(len(bins)), happened, "the bin is empty")
    filled = np.flatnonzero(np.bincount(bins))
    return Calibration(
        event,
        [float(claimed[bins == index].mean()) for index in filled],
        [observed[index] for index in filled],
        [predictions.per_repeat(bins == index) for index in filled],
    )
