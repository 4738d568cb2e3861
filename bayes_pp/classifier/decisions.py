"""The decision rule: class priors, costs and abstention."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from bayes_pp.core.codes import factorise
from bayes_pp.core.errors import InputError
from bayes_pp.core.labels import by_class, positions_of
from bayes_pp.core.types import Floats, Integers

SUM_TOLERANCE = 0.0011  # room for thirds typed as 0.333


def fixed_class_prior(class_prior: Any, classes: np.ndarray) -> Floats | None:
    """The class probabilities to use, or None where they are estimated."""
    if isinstance(class_prior, str) and class_prior in ("estimated", "equal"):
        return None if class_prior == "estimated" else np.full(len(classes), 1 / len(classes))
    if not hasattr(class_prior, "items"):
        raise InputError(
            f'class_prior must be "estimated", "equal" or {{label: probability}}; '
            f"got {class_prior!r}."
        )
    values = by_class(class_prior, list(classes), "class_prior")
    if not all(isinstance(value, Real) and 0 <= float(value) <= 1 for value in values):
        raise InputError(f"`class_prior` must hold probabilities from 0 to 1; got {values}.")
    probabilities = np.array(values, dtype=float)
    if abs(probabilities.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"`class_prior` must sum to 1, but sums to {probabilities.sum():g}.")
    return probabilities / probabilities.sum()


def cost_matrix(costs: Any, classes: np.ndarray) -> Floats | None:
    """(true, decided) costs. An error that is not listed costs 1, a right decision 0."""
    if costs is None:
        return None
    pairs = isinstance(costs, Mapping) and all(isinstance(k, tuple) and len(k) == 2 for k in costs)
    if not pairs:
        raise InputError(f"costs must be {{(true label, decided label): cost}}; got {costs!r}.")
    matrix = 1 - np.eye(len(classes))
    for pair, cost in costs.items():
        if not (isinstance(cost, Real) and np.isfinite(float(cost))):
            raise InputError(f"The cost of {pair!r} must be a finite number; got {cost!r}.")
    true, decided = (
        positions_of([pair[i] for pair in costs], list(classes), "costs") for i in (0, 1)
    )
    matrix[true, decided] = list(costs.values())
    return matrix


def abstention_level(abstain_below: Any) -> float | None:
    if abstain_below is None:
        return None
    if not (isinstance(abstain_below, Real) and 0 <= float(abstain_below) <= 1):
        raise InputError(
            f"`abstain_below` must be a probability from 0 to 1; got {abstain_below!r}."
        )
    return float(abstain_below)


def decide(probabilities: Floats, costs: Floats | None, abstain_below: float | None) -> Integers:
    """The class of least expected cost for each row, or -1 where none reaches `abstain_below`."""
    best = _first_largest(probabilities.T) if costs is None else (probabilities @ costs).argmin(1)
    if abstain_below is None:
        return best
    return np.where(probabilities.max(axis=1) < abstain_below, -1, best)


def _first_largest(by_class: Floats) -> Integers:
    """`by_class.argmax(axis=0)`, which NumPy would find one row at a time."""
    if len(by_class) == 2:
        return (by_class[1] > by_class[0]).view(np.int8)
    countdown = np.arange(len(by_class), 0, -1, dtype=np.uint16)[:, None]
    first = ((by_class == by_class.max(axis=0)) * countdown).max(axis=0)
    return len(by_class) - first.astype(np.intp)


def as_labels(decided: Integers, classes: np.ndarray) -> np.ndarray:
    """In the labels' own dtype, unless a row was declined: then objects, with None for it."""
    if decided.min(initial=0) >= 0:
        return classes.take(decided)
    return np.fromiter([*factorise(classes, "classes")[0], None], object, len(classes) + 1)[decided]
