"""Intervals for mean losses and for AUC.

Resampling the test rows cannot show a loss that they happen not to contain, so each Bayesian
bootstrap here has a prior: pseudo-rows at the ends of the range, as Beta(1, 1) has for PCC.
"""

import numpy as np

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.estimates import Estimate, beta_rate, dirichlet_mean
from bayes_pp.evaluation.predictions import Predictions
from bayes_pp.evaluation.rates import NONE_ANSWERED, class_counts

SMALLEST_PROBABILITY = 1e-15
FEWEST_ERRORS = 5


def _mean_loss(
    predictions: Predictions, losses: Floats, prior: dict[float, float], among: Mask | None = None
) -> Estimate:
    """`prior` is {loss: pseudo-rows}."""
    means, counts = predictions.unit_means(losses, among)
    posterior = dirichlet_mean(np.append(means, [*prior]), np.append(counts, [*prior.values()]))
    return Estimate(float(np.average(means, weights=counts)), posterior)


def expected_cost(predictions: Predictions, costs: Floats) -> Estimate:
    """The mean of `costs[true, decided]` over the answered rows."""
    if not predictions.answered.any():
        return NONE_ANSWERED
    if costs.min() == costs.max():
        return Estimate(float(costs.min()), withheld="every decision costs the same")
    losses = costs[predictions.truth, predictions.predicted]
    prior = {costs.min(): 1.0, costs.max(): 1.0}
    return _mean_loss(predictions, losses, prior, predictions.answered)


def _of_truth(predictions: Predictions, proba: Floats) -> Floats:
    return proba[np.arange(len(proba)), predictions.truth]


def brier(predictions: Predictions, proba: Floats) -> Estimate:
    """The squared error summed over classes, and halved for two classes as in scikit-learn."""
    scale = 0.5 if len(predictions.labels) == 2 else 1.0
    squares = np.einsum("ij,ij->i", proba, proba) - 2 * _of_truth(predictions, proba) + 1
    return _mean_loss(predictions, scale * np.maximum(squares, 0), {0.0: 1.0, 2 * scale: 1.0})


def log_losses(predictions: Predictions, proba: Floats) -> Floats:
    return 0.0 - np.log(np.maximum(_of_truth(predictions, proba), SMALLEST_PROBABILITY))


def stakes(proba: Floats) -> Floats:
    """(entry,) the log loss if the most probable class were wrong."""
    return -np.log(np.maximum(1 - proba.max(axis=1), SMALLEST_PROBABILITY))


def too_few_errors(predictions: Predictions, *probas: Floats) -> str | None:
    """Why log loss gets no interval, if too few units were misjudged by any of `probas`."""
    wrong = np.any([proba.argmax(axis=1) != predictions.truth for proba in probas], axis=0)
    errors = np.count_nonzero(predictions.by_unit(wrong.astype(float)))
    if errors >= FEWEST_ERRORS:
        return None
    return (
        f"log loss is ruled by the errors, and an interval needs {FEWEST_ERRORS} independent "
        f"ones; these rows have {errors}"
    )


def log_loss(predictions: Predictions, proba: Floats) -> Estimate:
    losses = log_losses(predictions, proba)
    if reason := too_few_errors(predictions, proba):
        return Estimate(float(losses.mean()), withheld=reason)
    unseen = max(losses.max(), stakes(proba).mean())
    return _mean_loss(predictions, losses, {0.0: 1.0, unseen: 1.0})


def _share_below(scores: Floats, others: Floats) -> Floats:
    """The share of the sorted `others` below each score, ties counting half."""
    below = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return below / (2 * len(others))


def auc(predictions: Predictions, proba: Floats) -> Estimate:
    """The area under the ROC curve of each class against the rest, averaged over classes."""
    counts = class_counts(predictions)
    present = np.flatnonzero(counts)
    if len(present) < 2:
        return Estimate(None, withheld="the test rows are all of one class")
    areas = []
    influence = np.zeros(len(proba))
    for label in present[1:] if len(predictions.labels) == 2 else present:
        order = np.argsort(proba[:, label])
        inside = predictions.truth[order] == label
        members, others = proba[order[inside], label], proba[order[~inside], label]
        placements = _share_below(members, others)
        areas.append(placements.mean())
        influence[order[inside]] += (placements - areas[-1]) / len(members)
        influence[order[~inside]] += (1 - _share_below(others, members) - areas[-1]) / len(others)
    area = float(np.mean(areas))
    n = predictions.effective_size(1 / counts[predictions.truth])
    return beta_rate(area, n)
