"""Columns that name subjects or batches. Split between training and test, even noise scores well.

Each test takes a column as (row,) numbers that are equal where its cells are, without missing ones.
"""

import numpy as np
from scipy.special import fdtrc

from bayes_pp.core.types import Floats, Integers

FEW = 5  # so few values are a category, whatever their rows share
_SIGNIFICANCE = 1e-3
_INTRACLASS_CORRELATION = 0.6


def as_groups(values: Floats) -> Integers:
    """(row,) group numbers from 0. A row whose value is NaN is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def classes_of_one_group(groups: Integers, classes: Integers) -> Integers:
    """The classes whose several rows all belong to one group, and so cannot be split."""
    size = groups.max() + 1
    group_counts = np.bincount(np.unique(classes * size + groups) // size)
    return np.flatnonzero((group_counts == 1) & (np.bincount(classes) > 1))


def determines(values: np.ndarray, codes: Integers) -> bool:
    """Whether rows with the same value always have the same code."""
    for rows in slice(None, None, len(values) // 500 + 1), slice(None):  # a few mostly settle it
        order = values[rows].argsort()
        if np.any((np.diff(values[rows][order]) == 0) & (np.diff(codes[rows][order]) != 0)):
            return False
    return True


def is_nested(values: Floats, classes: Integers) -> bool:
    """Whether many repeated values each lie within one class, beyond chance."""
    if not determines(values, classes):
        return False
    sizes = np.unique_counts(values).counts
    n_classes = len(np.unique(classes))
    repeated = sizes[sizes > 1]
    if len(repeated) <= max(FEW, 2 * n_classes) or repeated.sum() < 0.7 * len(values):
        return False
    shares = np.bincount(classes) / len(classes)
    by_chance = (shares ** repeated[:, None]).sum(axis=1).prod()
    # A measurement can part the classes too, but by ranges, with holes and uneven counts.
    by_ranges = np.count_nonzero(np.diff(classes[values.argsort()])) < n_classes
    in_runs = np.count_nonzero(np.diff(values)) < len(sizes)
    measured = by_ranges and not in_runs and np.ptp(values) >= len(sizes) and np.ptp(sizes) > 1
    return bool(by_chance < _SIGNIFICANCE and not measured)


def rows_resemble(values: Floats, classes: Integers, X: Floats, is_numeric: bool) -> bool:
    """Whether rows of one value and class are replicates in most (row, feature) measurements.

    For each measurement this is a one-way analysis of variance within the classes. A numeric
    column must also have no trend, by von Neumann's ratio of successive differences: a
    measurement's neighbouring values have similar rows, and subjects' numbers do not.
    """
    sizes = np.unique_counts(values).counts
    if not FEW < len(sizes) <= 0.6 * len(values):
        return False
    in_runs = np.count_nonzero(np.diff(values)) < len(sizes)
    if is_numeric and not in_runs and sizes.std() > 0.75 * sizes.mean():
        return False
    order = np.lexsort((values, classes))
    new_class = np.diff(classes[order], prepend=-1) != 0
    new_cell = new_class | (np.diff(values[order], prepend=np.nan) != 0)
    with np.errstate(all="ignore"):
        _, total, total_df = _within(X[order], new_class)
        means, within, within_df = _within(X[order], new_cell)
        between_df = total_df - within_df
        ratio = (total * total_df - within * within_df) / between_df / within
        alike = within < (1 - _INTRACLASS_CORRELATION) * total
        alike &= fdtrc(between_df, within_df, ratio) < _SIGNIFICANCE
        if is_numeric:
            steps = np.diff(means, axis=0)[~new_class[new_cell][1:]]
            alike &= np.nansum(steps**2, axis=0) / between_df > total
    varies = within > 1e-12 * total  # what the value fixes, as a town its size, is no evidence
    return bool(np.sum(alike & varies) >= max(2, varies.sum() / 2))


def _within(X: Floats, starts: np.ndarray) -> tuple[Floats, Floats, Integers]:
    """The means of runs of rows, the pooled variance about them, and its degrees of freedom."""
    known = np.isfinite(X)
    counts = np.add.reduceat(known, np.flatnonzero(starts), dtype=int)
    means = np.add.reduceat(np.where(known, X, 0), np.flatnonzero(starts)) / counts
    squares = np.sum((X - means[starts.cumsum() - 1]) ** 2, axis=0, where=known)
    df = np.maximum(counts - 1, 0).sum(axis=0)
    return means, squares / df, df
