"""Intervals for mean losses.

Resampling the test rows cannot show a loss that they happen not to contain, so each Bayesian
bootstrap here has a prior: pseudo-rows at the ends of the range, as Beta(1, 1) has for PCC.
"""

from collections.abc import Sequence

import numpy as np

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, dirichlet_mean
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import NONE_ANSWERED

SMALLEST_PROBABILITY = 1e-15
FEWEST_ERRORS = 5
# Log loss has no upper end, so its pseudo-rows lie at this multiple of the largest value seen.
UNSEEN = 2


def _mean_loss(
    predictions: Predictions,
    losses: Floats,
    prior: Sequence[tuple[float, float]],
    among: Mask | None = None,
) -> Estimate:
    """`prior` lists (loss, pseudo-rows)."""
    means, counts = predictions.unit_means(losses, among)
    values, weights = zip(*prior, strict=True)
    posterior = dirichlet_mean(np.append(means, values), np.append(counts, weights))
    return Estimate(float(np.average(means, weights=counts)), posterior)


def expected_cost(predictions: Predictions, costs: Floats) -> Estimate:
    """The mean of `costs[true, decided]` over the answered rows."""
    if not predictions.answered.any():
        return NONE_ANSWERED
    if costs.min() == costs.max():
        return Estimate(float(costs.min()), withheld="every decision costs the same")
    losses = costs[predictions.truth, predictions.predicted]
    typical_error = costs[~np.eye(len(costs), dtype=bool)].mean()
    prior = [(costs.min(), 1.0), (typical_error, 0.5), (costs.max(), 0.5)]
    return _mean_loss(predictions, losses, prior, predictions.answered)


def _of_truth(predictions: Predictions, proba: Floats) -> Floats:
    return proba[np.arange(len(proba)), predictions.truth]


def brier(predictions: Predictions, proba: Floats) -> Estimate:
    """The squared error summed over classes, and halved for two classes as in scikit-learn."""
    scale = 0.5 if len(predictions.labels) == 2 else 1.0
    squares = np.einsum("ij,ij->i", proba, proba) - 2 * _of_truth(predictions, proba) + 1
    return _mean_loss(predictions, scale * np.maximum(squares, 0), [(0, 1), (2 * scale, 1)])


def log_losses(predictions: Predictions, proba: Floats) -> Floats:
    return 0.0 - np.log(np.maximum(_of_truth(predictions, proba), SMALLEST_PROBABILITY))


def unseen(predictions: Predictions, values: Floats) -> float:
    """Where a pseudo-row stands for the losses that are too rare to be among the test rows."""
    return UNSEEN * predictions.unit_means(values)[0].max()


def too_few_errors(predictions: Predictions, *probas: Floats) -> str | None:
    """Why log loss gets no interval, if too few units were misjudged by any of `probas`."""
    wrong = np.any([proba.argmax(axis=1) != predictions.truth for proba in probas], axis=0)
    if np.count_nonzero(predictions.by_unit(wrong.astype(float))) >= FEWEST_ERRORS:
        return None
    return f"errors dominate log loss, and there are fewer than {FEWEST_ERRORS} independent ones"


def log_loss(predictions: Predictions, proba: Floats) -> Estimate:
    losses = log_losses(predictions, proba)
    if reason := too_few_errors(predictions, proba):
        return Estimate(float(losses.mean()), withheld=reason)
    return _mean_loss(predictions, losses, [(0, 1), (unseen(predictions, losses), 0.5)])
