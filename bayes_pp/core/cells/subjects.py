"""Columns that name subjects or batches. If those are split, even noise scores well.

Each test takes a column as (row,) numbers that are equal where its cells are.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.special import fdtrc

from bayes_pp.core.types import Floats, Integers, Mask

FEW = 5  # so few values are a category, however alike their rows are
_SIGNIFICANCE = 1e-3
_MOST_PAIRS = 300
_WITHIN_SHARE = 0.4  # of the variance: an intraclass correlation of 0.6
_PART = r"(?:[\W_]*(?:\d+|[^\W\d_]+))"  # of a name: a number or a word
_MOST_PARTS = 8


def stem_patterns() -> Iterator[tuple[str, str]]:
    """For ever more parts of a name, the patterns of those first parts and of the rest."""
    for count in range(1, _MOST_PARTS + 1):
        start = f"{_PART}{{1,{count}}}"
        yield f"({start})", rf"{start}[\W_]*(.*)"


def as_groups(values: Floats) -> Integers:
    """(row,) group numbers from 0. A row whose value is NaN is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def classes_of_one_group(groups: Integers, classes: Integers) -> Integers:
    """The classes whose several rows all belong to one group, and so cannot be split."""
    size = groups.max() + 1
    group_counts = np.bincount(np.unique(classes * size + groups) // size)
    return np.flatnonzero((group_counts == 1) & (np.bincount(classes) > 1))


def determines(values: np.ndarray, codes: np.ndarray) -> Mask:
    """For (row,) or (row, column) values, whether equal ones always have the same (row,) code."""
    for rows in slice(None, None, len(values) // 100 + 1), slice(None):  # a few mostly settle it
        order = values[rows].argsort(axis=0)
        ties = np.diff(np.take_along_axis(values[rows], order, axis=0), axis=0) == 0
        found = ~np.any(ties & (np.diff(codes[rows][order], axis=0) != 0), axis=0)
        if not found.any():
            break
    return found


def is_nested(values: Floats, classes: Integers) -> bool:
    """Whether more repeated values than classes each lie within one class, beyond chance."""
    if not determines(values, classes):
        return False
    sizes = np.unique_counts(values).counts
    n_classes = len(np.unique(classes))
    repeated = sizes[sizes > 1]
    if len(repeated) <= n_classes or repeated.sum() < 0.7 * len(values):
        return False
    shares = np.bincount(classes) / len(classes)
    by_chance = (shares ** repeated[:, None]).sum(axis=1).prod()
    # A measurement can part the classes too, but by ranges, with holes and uneven counts.
    by_ranges = np.count_nonzero(np.diff(classes[values.argsort()])) < n_classes
    in_runs = np.count_nonzero(np.diff(values)) < len(sizes)
    uneven = np.ptp(values) >= len(sizes) and np.ptp(sizes) > 1
    # Runs are subjects' rows, unless the table is sorted by a measurement, whose tails are thin.
    measured = by_ranges and uneven and (not in_runs or sizes.min() == 1)
    return bool(by_chance < _SIGNIFICANCE and not measured)


def could_number_subjects(X: Floats) -> Mask:
    """(column,) whether many values repeat about equally often, or else stand in runs."""
    ordered = np.sort(X, axis=0)
    steps = np.diff(ordered, axis=0, prepend=-np.inf) != 0
    rows = np.arange(len(X))[:, None]
    earlier_ties = rows - np.maximum.accumulate(steps * rows)
    distinct = np.sum(steps & ~np.isnan(ordered), axis=0)
    known = np.sum(~np.isnan(X), axis=0)
    # The counts' coefficient of variation is under 0.75.
    even = distinct * (2 * earlier_ties.sum(axis=0) + known) < (1 + 0.75**2) * known**2
    in_runs = np.sum(np.abs(np.diff(X, axis=0)) > 0, axis=0) < distinct
    return (distinct > FEW) & (distinct <= 0.6 * known) & (even | in_runs)


def rows_resemble(values: Floats, classes: Integers, X: Floats) -> bool:
    """Whether rows of one value and class are replicates in most (row, feature) measurements.

    With the rows sorted by class and value, the mean square successive difference estimates the
    variance within a value, and that between neighbouring values. Neighbouring subjects differ
    like any two rows of the class, whereas the neighbouring values of a dose have similar rows.
    """
    shuffled = _permutation(len(values))  # the table may be sorted
    by_class = shuffled[classes[shuffled].astype(np.uint16).argsort(kind="stable")]
    by_value = by_class[np.lexsort((values[by_class], classes[by_class]))]
    same_class = np.diff(classes[by_class]) == 0
    same_value = np.diff(values[by_value]) == 0

    def mean_square(order: Integers, pairs: Mask) -> tuple[Floats, Floats]:
        at = np.flatnonzero(pairs)[:: pairs.sum() // _MOST_PAIRS + 1]
        squares = np.square(X.take(order[at], axis=0) - X.take(order[at + 1], axis=0))
        ones = np.ones(len(at))  # BLAS sums short rows far faster
        counts = ones @ (squares >= 0)
        return ones @ np.fmax(squares, 0) / counts, counts

    with np.errstate(all="ignore"):
        total, total_df = mean_square(by_class, same_class)
        within, within_df = mean_square(by_value, same_class & same_value)
        varies = within > 0  # what the value fixes, as a town does its size, is no evidence
        alike = varies & (within < _WITHIN_SHARE * total)
        needed = max(2, varies.sum() / 2)
        if alike.sum() < needed:
            return False
        between, _ = mean_square(by_value, same_class & ~same_value)
        significant = fdtrc(total_df, within_df, total / within) < _SIGNIFICANCE
    return bool(np.sum(alike & significant & (between > total / 2)) >= needed)


@lru_cache(1)
def _permutation(size: int) -> Integers:
    return np.random.default_rng(0).permutation(size)
