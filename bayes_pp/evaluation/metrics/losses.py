"""Mean losses, by the Bayesian bootstrap (Rubin, 1981).

Resampling the test rows cannot show a loss that they happen not to contain, so each bootstrap
here has a prior: pseudo-rows at the ends of the range, as Beta(1, 1) has for PCC.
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
TOO_FEW_ERRORS = (
    f"errors dominate log loss, and there are fewer than {FEWEST_ERRORS} independent ones"
)
# Log loss has no upper end, so its pseudo-rows lie at this multiple of the largest value seen.
UNSEEN = 2

type RowLoss = Callable[[Floats], Floats]  # from (row, label) probabilities, were each label true
# (loss, or one for each class; how many): first the lowest loss, then high ones.
type PseudoRows = Sequence[tuple[float | Floats, float]]


def mean_loss(
    held: Predictions,
    losses: Floats,
    prior: PseudoRows,
    among: Mask | None = None,
    least: float = -np.inf,
    most: float = np.inf,
) -> Estimate:
    """The mean of (entry,) `losses` over the entries `among`, at the given prevalence if any.

    It lies between the extreme losses, and from `least` to `most`.
    """
    counted = held.frequencies if among is None else among * held.frequencies
    weights = counted * held.weights
    if not weights.any():
        return NONE_ANSWERED
    mean = float(np.average(losses, weights=weights))
    size = len(held.labels)
    centres = np.full(size, mean)
    scales = np.ones(size)
    if held.shares is not None:
        # The shares are given, so a row moves the mean only by how it differs from its class.
        rows = np.maximum(np.bincount(held.truth, counted, size), 1)
        centres = np.bincount(held.truth, counted * losses, size) / rows
        scales = np.bincount(held.truth, weights, size) / rows * counted.sum() / weights.sum()
    moves = (counted > 0) * scales[held.truth] * (losses - centres[held.truth])
    means, counts = held.unit_means(moves, among)
    lowest, *high = (scales * (loss - centres) for loss, _ in prior)
    unseen = [lowest.min(), *map(np.max, high)]
    if held.shares is not None:
        # A pseudo-row may be of any class, but most likely of one whose few rows weigh much.
        unseen[0] = -np.sqrt(np.average(lowest**2, weights=rows))
        unseen[1:] = [np.sqrt(np.average(each**2, weights=held.shares * scales)) for each in high]
    values = np.append(means, unseen)
    if np.ptp(values) <= 1e-12 * abs(mean):
        return Estimate(mean, withheld="every decision costs the same")
    counts = np.append(counts, [rows for _, rows in prior])
    ends = np.hstack([losses.min(), losses.max(), *(loss for loss, _ in prior)])
    ends = ends.clip(least, most)
    posterior = partial(_within, dirichlet_mean(mean + values, counts), ends.min(), ends.max())
    return Estimate(mean, posterior, influence=partial(held.by_unit, moves))


def _within(quantile: Quantile, least: float, most: float, mass: Floats) -> Floats:
    return quantile(mass).clip(least, most)


def expected_cost(held: Predictions) -> Estimate:
    """The mean of costs[true, decided] over the answered rows, or None without costs.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> score(truth, called, costs={(1, 0): 5}).expected_cost
    0.560 [0.311, 0.889]
    """
    costs = np.asarray(held.costs)
    typical_error = (costs.sum(axis=1) - costs.diagonal()) / max(len(costs) - 1, 1)
    if held.shares is None:
        typical_error[:] = typical_error.mean()
    prior = [(costs.min(axis=1), 1.0), (typical_error, 0.5), (costs.max(axis=1), 0.5)]
    return mean_loss(held, costs[held.truth, held.predicted], prior, held.answered)


def brier(held: Predictions) -> Estimate:
    """The Brier score, the mean squared error of the probabilities, summed over classes.

    For two classes it is halved, as in scikit-learn.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> result = score(truth, risk, positive=1)
    >>> result.brier
    0.096 [0.071, 0.138]
    """
    losses = held.of_truth(squared_errors(held.probabilities))
    return mean_loss(held, losses, [(end, 1) for end in brier_bounds(held)])


def brier_bounds(held: Predictions) -> tuple[float, float]:
    return 0, 1 if len(held.labels) == 2 else 2


def log_loss(held: Predictions) -> Estimate:
    """The mean of -log P(true class), with probabilities clipped at 1e-15.

    With fewer than 5 errors there is no interval, since they dominate the mean.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> result = score(truth, risk, positive=1)
    >>> result.log_loss
    0.324 [0.261, 0.405]
    """
    losses = log_losses(held)
    if has_few_errors(held):
        return Estimate(float(np.average(losses, weights=held.weights)), withheld=TOO_FEW_ERRORS)
    unseen = UNSEEN * held.unit_means(losses)[0].max()
    return mean_loss(held, losses, [(0, 1), (unseen, 0.5)])


def squared_errors(proba: Floats) -> Floats:
    """(row, label) Brier scores, were each label true."""
    squares = np.einsum("ij,ij->i", proba, proba)[:, None] - 2 * proba + 1
    return np.maximum(squares, 0) / (2 if proba.shape[1] == 2 else 1)


def surprise(proba: Floats) -> Floats:
    return 0.0 - np.log(np.maximum(proba, SMALLEST_PROBABILITY))


def log_losses(held: Predictions) -> Floats:
    return surprise(held.of_truth(held.probabilities))


def has_few_errors(*rules: Predictions) -> bool:
    """Whether too few units are misjudged, by any of the rules, to show what an error costs."""
    wrong = np.any([held.probabilities.argmax(axis=1) != held.truth for held in rules], axis=0)
    return bool(np.count_nonzero(rules[0].by_unit(wrong.astype(float))) < FEWEST_ERRORS)
