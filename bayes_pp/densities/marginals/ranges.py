"""The probability of censored values' ranges, compiled: `conditional.condition_on_ranges`."""

import math

import numpy as np
from scipy.special import log_ndtr

from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.marginals.triangular import eliminate, fused

_PER_UNIT = 128  # knots of the spline
_KNOTS = np.arange(-30 * _PER_UNIT, 9 * _PER_UNIT) / _PER_UNIT


def _cubics() -> Floats:
    """(knot, 4) the coefficients of Hermite's spline through the normal log CDF."""
    values = log_ndtr(_KNOTS)
    slopes = np.exp(-(_KNOTS**2) / 2 - values) / np.sqrt(2 * np.pi)
    mean = np.append(np.diff(values) * _PER_UNIT, 0)
    ends = np.append(slopes[1:], 0)
    third = (slopes + ends - 2 * mean) * _PER_UNIT**2
    second = (3 * mean - 2 * slopes - ends) * _PER_UNIT
    return np.column_stack([third, second, slopes, values])


_CUBICS = _cubics()


@fused
def in_ranges(
    scores: Floats, covariance: Floats, size: int, df: float, order: Integers, work: Floats
) -> float:
    """The log probability that standardised values lie below `scores`."""
    for i in range(size):  # the least probable is last, and goes first
        place = i
        score = scores[i]
        while place and scores[place - 1] <= score:
            scores[place] = scores[place - 1]
            order[place] = order[place - 1]
            place -= 1
        scores[place] = score
        order[place] = i
    for i in range(size):
        scores[i] *= math.sqrt(covariance[order[i], order[i]])
        for j in range(i + 1):
            work[i, j] = covariance[max(order[i], order[j]), min(order[i], order[j])]
    total = 0.0
    for last in range(size - 1, -1, -1):
        inverse = 1 / math.sqrt(work[last, last])
        z = scores[last] * inverse
        total += _log_student_cdf(z, df)
        if last:
            z = min(max(z, -1e3), 1e3)
            hazard = _normal(z)[1]
            for i in range(last):
                scores[i] += hazard * inverse * work[last, i]
            eliminate(work, last, min(max(hazard * (hazard + z), 0.0), 1 - 1e-6))
    return total


@fused
def _normal(z: float) -> tuple[float, float]:
    """The standard normal's log distribution function, and its derivative, the hazard."""
    if z < _KNOTS[0]:
        hazard = -z - 1 / (z + 2 / (z + 3 / (z + 4 / z)))  # Laplace's continued fraction
        return -z * z / 2 - math.log(math.sqrt(2 * math.pi) * hazard), hazard
    z = min(_KNOTS[-1], z)
    knot = int((z - _KNOTS[0]) * _PER_UNIT)
    x = z - _KNOTS[knot]
    a, b, c, d = _CUBICS[knot]
    return ((a * x + b) * x + c) * x + d, (3 * a * x + 2 * b) * x + c


@fused
def _log_student_cdf(t: float, df: float) -> float:
    """`student.log_cdf`, in which SciPy would take most of the time. Gaussian if `df` is inf."""
    if df < np.inf:
        growth = math.log(1 + t * t / df)
        if df < 30 or growth > 0.3:
            return _log_heavy_tail(t, df)
        # The normal score with the same probability (Hill, 1970, Algorithm 395).
        y = (df - 0.5) * growth
        b = 48 * (df - 0.5) ** 2
        correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b)
        t = math.copysign(math.sqrt(y) * (1 + (correction + y + 3) / b), t)
    return _normal(t)[0]


@fused
def _log_heavy_tail(t: float, df: float) -> float:
    """By the hypergeometric series of the incomplete beta function, from the nearer end."""
    x = df / (df + t * t)
    central = x > 0.75
    first = 0.5 if central else df / 2
    ratio = 1 - x if central else x
    total = term = 1 / first
    step = 0
    while term > 1e-14 * total:
        term *= ratio * (df / 2 + 0.5 + step) / (first + 1 + step)
        total += term
        step += 1
    log_beta = math.lgamma(df / 2) + math.lgamma(0.5) - math.lgamma(df / 2 + 0.5)
    log_half = df / 2 * math.log(x) + math.log(math.sqrt(1 - x) * total / 2) - log_beta
    if central:
        return math.log(0.5 + math.copysign(math.exp(log_half), t))
    return log_half if t < 0 else math.log1p(-math.exp(log_half))
