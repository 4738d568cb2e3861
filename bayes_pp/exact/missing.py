"""Class statistics from incomplete rows, by expectation-maximisation.

A missing cell adds its conditional mean and its conditional covariance, given the row's other
cells and its class. A class then counts for the share of its cells that were observed, since
the expected statistics hold no more information than those.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats
from bayes_pp.exact.family import Family, NaiveFamily
from bayes_pp.exact.marginal import by_gap_count
from bayes_pp.exact.statistics import ClassStatistics, class_statistics

_MAX_STEPS = 200


def observed_counts(rows: Rows) -> Floats:
    """(class, feature) weight of the cells that are there."""
    return membership(rows) @ ~np.isnan(rows.X)


def available_statistics(rows: Rows) -> ClassStatistics:
    """Each feature's class means and diagonal scatter from the cells that it has."""
    rows = informative(rows)
    observed, belongs = ~np.isnan(rows.X), membership(rows)
    counts, seen = rows.class_counts, belongs @ observed
    origin = np.nan_to_num(np.fmax.reduce(rows.X, axis=0, initial=np.nan))
    totals = belongs @ np.where(observed, rows.X - origin, 0)
    overall = totals.sum(axis=0) / np.maximum(seen.sum(axis=0), 1e-300)
    means = origin + np.where(seen > 0, totals / np.maximum(seen, 1e-300), overall)
    scatter = belongs @ np.where(observed, np.square(rows.X - means[rows.y]), 0)
    variances = scatter.sum(axis=0) / np.maximum(seen.sum(axis=0), 1e-300)
    return ClassStatistics(
        counts, means, scatter + np.maximum(counts[:, None] - seen, 0) * variances
    )


def expected_statistics(
    rows: Rows, model: Callable[[ClassStatistics], Family], diagonal: bool, tolerance: float
) -> ClassStatistics:
    """Iterate until no mean or variance moves by `tolerance`, in standard units.

    `model` fits the single member whose plug-in parameters fill the gaps.
    """
    rows, statistics = informative(rows), available_statistics(rows)
    share = observed_share(rows)
    if not diagonal:
        scatter = statistics.scatter[:, :, None] * np.eye(rows.X.shape[1])
        statistics = replace(statistics, scatter=scatter)
    for _ in range(_MAX_STEPS):
        family, before = model(statistics), statistics
        filled, added = (_fill_apart if diagonal else _fill)(rows, family)
        statistics = class_statistics(replace(rows, X=filled), diagonal)
        statistics = replace(statistics, scatter=statistics.scatter + added)
        scale = statistics.diagonal.sum(axis=0)
        scale = np.where(scale > 0, scale, np.inf)
        moved = np.square(statistics.means - before.means) * statistics.counts.sum() / scale
        scatter = (statistics.scatter.T * share).T
        statistics = ClassStatistics(statistics.counts * share, statistics.means, scatter)
        spread = np.square((statistics.diagonal - before.diagonal) / scale)
        if np.maximum(moved, spread).max(initial=0) < tolerance**2:
            break
    return statistics


def _fill(rows: Rows, family: Family) -> tuple[Floats, Floats]:
    """Rows with conditional means in their gaps, and each class's summed conditional covariance."""
    assert not isinstance(family, NaiveFamily)
    classes, size = family.means.shape
    precision = family.whitening.mT @ family.whitening * family.certainty.divisor[0, ..., None]
    precision = np.broadcast_to(precision, (classes, size, size))
    filled, added, frequencies = rows.X.copy(), np.zeros(precision.shape), rows.frequencies
    for alike, gaps in by_gap_count(np.isnan(rows.X), size):
        y = rows.y[alike, None]
        block = (y[..., None], gaps[:, :, None], gaps[:, None, :])
        covariance = np.linalg.inv(precision[block])
        residuals = np.nan_to_num(rows.X[alike] - family.means[y[:, 0]], nan=0.0)
        pull = covariance @ (precision[y, gaps] @ residuals[..., None])
        filled[alike[:, None], gaps] = family.means[y, gaps] - pull[..., 0]
        cells = np.ravel_multi_index(block, added.shape).ravel()
        np.add.at(added.reshape(-1), cells, (covariance * frequencies[alike, None, None]).ravel())
    return filled, added


def _fill_apart(rows: Rows, family: Family) -> tuple[Floats, Floats]:
    """The same for independent features."""
    missing = np.isnan(rows.X)
    variances = 1 / (family.precisions[0] * family.certainty.divisor[0])
    return np.where(missing, family.means[rows.y], rows.X), membership(rows) @ missing * variances


def informative(rows: Rows) -> Rows:
    """A row with no observed feature informs the class prior alone."""
    return rows.take(~np.isnan(rows.X).all(axis=1))


def membership(rows: Rows) -> csr_array:
    """(class, row) weight of each row in its own class."""
    places = rows.y, np.arange(len(rows.y))
    return csr_array((rows.frequencies, places), shape=(len(rows.labels), len(rows.y)))


def observed_share(rows: Rows) -> Floats:
    cells = rows.class_counts * rows.X.shape[1]
    return observed_counts(rows).sum(axis=1) / np.maximum(cells, 1e-300)
