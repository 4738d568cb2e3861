"""Class statistics from incomplete rows, by expectation-maximisation.

A missing or censored cell adds its conditional mean and covariance, given the row's other cells,
its range and its class. A class then counts for the share of its cells that were observed, since
the expected statistics hold no more information than those.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.family import Family, NaiveFamily
from bayes_pp.densities.gaussian.gaps import by_gap_count, condition_on_ranges
from bayes_pp.densities.gaussian.statistics import ClassStatistics, class_statistics

_MAX_STEPS = 200


def observed_counts(rows: Rows) -> Floats:
    """(class, feature) weight of the cells that are there."""
    return membership(rows) @ ~np.isnan(rows.at_limits)


def available_statistics(rows: Rows) -> ClassStatistics:
    """Each feature's class means and diagonal scatter from its values, or their limits."""
    rows = informative(replace(rows, X=rows.at_limits, bounds=None))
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


@dataclass(frozen=True)
class Completed:
    statistics: ClassStatistics
    X: Floats  # with conditional means in the gaps
    added: Floats  # the conditional covariances, summed over all rows


def completed(
    rows: Rows, model: Callable[[ClassStatistics], Family], diagonal: bool, tolerance: float
) -> Completed:
    """Iterate until no mean or variance moves by `tolerance`, in standard units.

    `model` fits the single member whose plug-in parameters fill the gaps.
    """
    statistics, telling = available_statistics(rows), ~np.isnan(rows.at_limits).all(axis=1)
    X, rows = statistics.means[rows.y], rows.take(telling)
    share = observed_share(rows)
    groups = [] if diagonal else list(by_gap_count(np.isnan(rows.X), rows.X.shape[1]))
    if not diagonal:
        scatter = statistics.scatter[:, :, None] * np.eye(rows.X.shape[1])
        statistics = replace(statistics, scatter=scatter)
    for _ in range(_MAX_STEPS):
        family, before = model(statistics), statistics
        filled, added = _fill_apart(rows, family) if diagonal else _fill(rows, family, groups)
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
    X[telling] = filled
    return Completed(statistics, X, added.sum(axis=0))


def _fill(
    rows: Rows, family: Family, groups: list[tuple[Integers, Integers]]
) -> tuple[Floats, Floats]:
    """Rows with conditional means in their gaps, and each class's summed conditional covariance."""
    assert not isinstance(family, NaiveFamily)
    classes, size = family.means.shape
    precision = family.inverse_scales[0] * family.certainty.divisor[0, ..., None]
    precision = np.broadcast_to(precision, (classes, size, size))
    filled, added, frequencies = rows.X.copy(), np.zeros(precision.shape), rows.frequencies
    for alike, gaps in groups:
        y, cells = rows.y[alike, None], (alike[:, None], gaps)
        block = (y[..., None], gaps[:, :, None], gaps[:, None, :])
        covariance, residuals = (
            np.linalg.inv(precision[block]),
            rows.X[alike] - family.means[y[:, 0]],
        )
        residuals[np.isnan(residuals)] = 0
        mean = family.means[y, gaps] - np.matvec(
            covariance, np.matvec(precision[y, gaps], residuals)
        )
        if rows.bounds is not None:
            _, mean, covariance = condition_on_ranges(
                mean.T, covariance.T, rows.bounds[:, *cells].mT
            )
            mean, covariance = mean.T, covariance.T
        filled[cells] = mean
        places = np.ravel_multi_index(block, added.shape).ravel()
        np.add.at(added.reshape(-1), places, (covariance * frequencies[alike, None, None]).ravel())
    return filled, added


def _fill_apart(rows: Rows, family: Family) -> tuple[Floats, Floats]:
    """The same for independent features."""
    missing, means = np.isnan(rows.X), family.means[rows.y]
    variances = 1 / (family.precisions[0] * family.certainty.divisor[0])[rows.y]
    if rows.bounds is not None:
        moments = condition_on_ranges(means[None], variances[None, None], rows.bounds[:, None])
        means, variances = moments[1][0], moments[2][0, 0]
    return np.where(missing, means, rows.X), membership(rows) @ (missing * variances)


def informative(rows: Rows) -> Rows:
    """A row with no observed feature informs the class prior alone."""
    return rows.take(~np.isnan(rows.at_limits).all(axis=1))


def membership(rows: Rows) -> csc_array:
    """(class, row) weight of each row in its own class."""
    layout = rows.frequencies, rows.y, np.arange(len(rows) + 1)
    return csc_array(layout, shape=(len(rows.labels), len(rows)))


def observed_share(rows: Rows) -> Floats:
    cells = rows.class_counts * rows.X.shape[1]
    return observed_counts(rows).sum(axis=1) / np.maximum(cells, 1e-300)
