"""Make a model's tail probabilities true of real rows, which are seldom Gaussian.

The scale is the root of the surprise, sqrt(-log tail). A curve holds that score of held-out rows
at some of their quantiles, above the surprise that those quantiles should have.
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
    scores, weights = _score(tails[order]), frequencies[order] / frequencies.mean()
    # A new row is as likely to fall into one gap between the held-out rows as into another.
    surprises = -np.log((weights[::-1].cumsum()[::-1] + (1 - weights) / 2) / (len(tails) + 1))
    knots = np.linspace(surprises[0], -np.log(max(3 / (len(tails) + 1), 1e-4)), _KNOTS)
    knots = np.sort(knots)
    at_knots = np.interp(knots, surprises, scores) + 1e-9 * np.arange(1, _KNOTS + 1)
    # Past the last few rows, the score is taken to have an exponential tail like its top fifth.
    top = scores[-min(max(len(scores) // 5, 4), 30) - 1 :]
    excess = max((top[1:] - top[0]).mean(), 0.1)
    last = max(_LARGEST, at_knots[-1] + 1)
    return np.array([[0, *at_knots, last], [0, *knots, knots[-1] + (last - at_knots[-1]) / excess]])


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
