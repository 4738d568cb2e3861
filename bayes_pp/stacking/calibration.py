"""Calibrate a model's tail probabilities on held-out rows, which are seldom Gaussian.

A tail probability p has the score sqrt(-log p). The curve maps a score to minus the logarithm of
the share of held-out rows with a higher one: their empirical survival function, interpolated
linearly and continued by an exponential tail.
"""

import numpy as np

from bayes_pp.core.types import Floats

_KNOTS = 30
_FEWEST_ROWS = 8
_LARGEST = np.sqrt(-np.log(1e-300))


def calibration_curve(tails: Floats, frequencies: Floats) -> Floats | None:
    """(2, knot) from the tail probabilities of held-out rows in their own classes."""
    if len(tails) < _FEWEST_ROWS:
        return None
    order = np.argsort(-tails)
    scores = _score(tails[order])
    weights = frequencies[order] / frequencies.mean()
    # A new row is equally likely to take any of the n + 1 ranks among the held-out rows.
    ranks = len(tails) + 1
    higher = weights[::-1].cumsum()[::-1] + (1 - weights) / 2
    surprisals = -np.log(higher / ranks)
    knots = np.sort(np.linspace(surprisals[0], -np.log(max(3 / ranks, 1e-4)), _KNOTS))
    quantiles = np.interp(knots, surprisals, scores) + 1e-9 * np.arange(1, _KNOTS + 1)  # no ties
    # Past the last three rows, the tail is exponential, with the mean excess of the top fifth.
    top = scores[-min(max(len(scores) // 5, 4), 30) - 1 :]
    excess = max((top[1:] - top[0]).mean(), 0.1)
    last_score = max(_LARGEST, quantiles[-1] + 1)
    last_knot = knots[-1] + (last_score - quantiles[-1]) / excess
    return np.array([[0, *quantiles, last_score], [0, *knots, last_knot]])


def calibrated(tails: Floats, curve: Floats | None) -> Floats:
    return tails if curve is None else np.exp(-np.interp(_score(tails), *curve))


def uncalibrated(tail: float, curve: Floats | None) -> float:
    """The inverse of `calibrated`."""
    if curve is None:
        return tail
    score = np.interp(-np.log(tail), curve[1], curve[0], right=np.inf)
    return float(np.exp(-(score**2))) if score < _LARGEST else 0.0


def _score(tails: Floats) -> Floats:
    return np.sqrt(-np.log(tails.clip(1e-300, 1)))
