"""Intervals for mean losses.

Resampling the test rows cannot show a loss that they happen not to contain, so each Bayesian
bootstrap here has a prior: pseudo-rows at the ends of the range, as Beta(1, 1) has for PCC.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, Quantile, dirichlet_mean
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import NONE_ANSWERED

SMALLEST_PROBABILITY = 1e-15
FEWEST_ERRORS = 5
# Log loss has no upper end, so its pseudo-rows lie at this multiple of the largest value seen.
UNSEEN = 2

type RowLoss = Callable[[Floats], Floats]  # from (row, label) probabilities, were each label true
# (loss, or one for each class; how many): first the lowest loss, then high ones.
type PseudoRows = Sequence[tuple[float | Floats, float]]


def mean_loss(
    predictions: Predictions,
    losses: Floats,
    prior: PseudoRows,
    shares: Floats | None = None,
    among: Mask | None = None,
) -> Estimate:
    """The mean over the entries `among`, where the classes have these (label,) `shares`."""
    counted = np.ones(len(losses)) if among is None else among * 1.0
    weights = counted * predictions.weights(shares)
    if not weights.any():
        return NONE_ANSWERED
    mean = float(np.average(losses, weights=weights))
    size, truth = len(predictions.labels), predictions.truth
    centres, scales = np.full(size, mean), np.ones(size)
    if shares is not None:
        # The shares are given, so a row moves the mean only by how it differs from its class.
        rows = np.maximum(np.bincount(truth, counted, size), 1)
        centres = np.bincount(truth, counted * losses, size) / rows
        scales = np.bincount(truth, weights, size) / rows * counted.sum() / weights.sum()
    moves = counted * scales[truth] * (losses - centres[truth])
    means, counts = predictions.unit_means(moves, among)
    lowest, *high = (scales * (loss - centres) for loss, _ in prior)
    unseen = [lowest.min(), *map(np.max, high)]
    if shares is not None:
        # A pseudo-row may be of any class, but most likely of one whose few rows weigh much.
        unseen[0] = -np.sqrt(np.average(lowest**2, weights=rows))
        unseen[1:] = [np.sqrt(np.average(each**2, weights=shares * scales)) for each in high]
    if np.ptp([*unseen, means.min(), means.max()]) <= 1e-12 * abs(mean):
        return Estimate(mean, withheld="every decision costs the same")
    values, counts = np.append(means, unseen), np.append(counts, [rows for _, rows in prior])
    ends = np.hstack([losses.min(), losses.max(), *(loss for loss, _ in prior)])
    posterior = partial(_within, dirichlet_mean(mean + values, counts), ends.min(), ends.max())
    return Estimate(mean, posterior, influence=partial(predictions.by_unit, moves))


def _within(quantile: Quantile, least: float, most: float, mass: Floats) -> Floats:
    return quantile(mass).clip(least, most)


def expected_cost(predictions: Predictions, costs: Floats, shares: Floats | None) -> Estimate:
    """The mean of `costs[true, decided]` over the answered rows."""
    losses = costs[predictions.truth, predictions.predicted]
    typical_error = (costs.sum(axis=1) - costs.diagonal()) / max(len(costs) - 1, 1)
    if shares is None:
        typical_error[:] = typical_error.mean()
    prior = [(costs.min(axis=1), 1.0), (typical_error, 0.5), (costs.max(axis=1), 0.5)]
    return mean_loss(predictions, losses, prior, shares, predictions.answered)


def _of_truth(predictions: Predictions, proba: Floats) -> Floats:
    return proba[np.arange(len(proba)), predictions.truth]


def squared_errors(proba: Floats) -> Floats:
    """(row, label) were each label true; halved for two classes, as in scikit-learn."""
    squares = np.einsum("ij,ij->i", proba, proba)[:, None] - 2 * proba + 1
    return np.maximum(squares, 0) / (2 if proba.shape[1] == 2 else 1)


def brier(predictions: Predictions, proba: Floats, shares: Floats | None) -> Estimate:
    losses = _of_truth(predictions, squared_errors(proba))
    return mean_loss(predictions, losses, [(0, 1), (1 if proba.shape[1] == 2 else 2, 1)], shares)


def surprise(proba: Floats) -> Floats:
    return 0.0 - np.log(np.maximum(proba, SMALLEST_PROBABILITY))


ROW_LOSSES = {"log_loss": surprise, "brier": squared_errors}


def log_losses(predictions: Predictions, proba: Floats) -> Floats:
    return surprise(_of_truth(predictions, proba))


def has_few_errors(predictions: Predictions, *probas: Floats) -> bool:
    """Whether too few units are misjudged, by any of `probas`, to show what an error costs."""
    wrong = np.any([proba.argmax(axis=1) != predictions.truth for proba in probas], axis=0)
    return bool(np.count_nonzero(predictions.by_unit(wrong.astype(float))) < FEWEST_ERRORS)


def log_loss(predictions: Predictions, proba: Floats, shares: Floats | None) -> Estimate:
    losses = log_losses(predictions, proba)
    if has_few_errors(predictions, proba):
        reason = (
            f"errors dominate log loss, and there are fewer than {FEWEST_ERRORS} independent ones"
        )
        mean = np.average(losses, weights=predictions.weights(shares))
        return Estimate(float(mean), withheld=reason)
    unseen = UNSEEN * predictions.unit_means(losses)[0].max()
    return mean_loss(predictions, losses, [(0, 1), (unseen, 0.5)], shares)
