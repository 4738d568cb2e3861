"""The posterior of a function of two estimates that were measured on the same rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.estimates import Estimate, at_scores, from_draws, normal_lattice

type Function = Callable[[Any, Any], Any]

# Units on which two estimates part, beyond those seen: a few rows can agree by chance.
UNSEEN_UNITS = 0.15


def combine(
    function: Function, first: Estimate, second: Estimate, stepwise: bool = True
) -> Estimate:
    """Each keeps its own posterior, and a Gaussian copula joins them as their influences do.

    They are `stepwise` if they count decisions, so that any row may turn all the way.
    """
    if first.estimate is None or second.estimate is None:
        return Estimate(None, withheld=first.withheld or second.withheld)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(function(*np.array([first.estimate, second.estimate])))
    if np.isnan(value):
        return Estimate(None, withheld="it is undefined on these test rows")
    if first.quantile is None or second.quantile is None:
        return Estimate(value, withheld=first.withheld or second.withheld)
    shared, own, _ = normal_lattice()
    alike = (1 + correlation(first, second, stepwise)) / 2
    shared = np.sqrt(alike) * shared
    own = np.sqrt(1 - alike) * own
    draws = function(
        at_scores(first.quantile, shared + own), at_scores(second.quantile, shared - own)
    )
    influence = partial(_influence, function, first, second)
    return Estimate(value, from_draws(draws), "eti", influence=influence)


def correlation(first: Estimate, second: Estimate, stepwise: bool) -> float:
    """The cosine of the two influences, shrunk as if they parted on UNSEEN_UNITS more units."""
    if first.influence is None or second.influence is None:
        return 0.0
    one, other = first.influence(), second.influence()
    if not (one.any() and other.any()):
        return 0.0
    one, other = one / np.linalg.norm(one), other / np.linalg.norm(other)
    step = np.abs(one - other).max()
    if stepwise or step < 1e-9:
        step = max(step, np.abs(one).max(), np.abs(other).max())
    return float(one @ other / (1 + UNSEEN_UNITS * step**2))


def _influence(function: Function, first: Estimate, second: Estimate) -> Floats:
    """By the chain rule, at the posterior medians, where no rate is exactly 0 or 1."""
    a = np.median(first.draws)
    b = np.median(second.draws)
    step = 1e-20j  # complex-step differentiation
    slopes = function(a + step, b).imag, function(a, b + step).imag
    parts = zip(slopes, (first.influence, second.influence), strict=True)
    return np.sum([slope / step.imag * part() for slope, part in parts if part], axis=0)
