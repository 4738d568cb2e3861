"""Class statistics from incomplete rows, by expectation-maximisation.

A missing cell adds its conditional mean and its conditional covariance, given the row's other
cells and its class. A class then counts for the share of its cells that were observed, since
the expected statistics hold no more information than those.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats
from bayes_pp.exact.family import Family, NaiveFamily
from bayes_pp.exact.marginal import by_gap_count
from bayes_pp.exact.statistics import ClassStatistics, class_statistics
from bayes_pp.exact.wide import WideStatistics, wide_statistics

_MAX_STEPS = 200
_WIDE_STEPS = 3


def available_statistics(rows: Rows) -> ClassStatistics:
    """Each feature's class means and diagonal scatter from the cells that it has."""
    rows = _informative(rows)
    observed, belongs = ~np.isnan(rows.X), _membership(rows)
    counts, seen = belongs.sum(axis=1), belongs @ observed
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
    rows, statistics = _informative(rows), available_statistics(rows)
    if not diagonal:
        scatter = statistics.scatter[:, :, None] * np.eye(rows.X.shape[1])
        statistics = replace(statistics, scatter=scatter)
    for _ in range(_MAX_STEPS):
        family, before = model(statistics), statistics
        filled, added = (_fill_apart if diagonal else _fill)(rows, family)
        statistics = class_statistics(replace(rows, X=filled), diagonal)
        statistics = replace(statistics, scatter=statistics.scatter + added)
        scale = statistics.diagonal.sum(axis=0) + 1e-300
        moved = np.square(statistics.means - before.means) * statistics.counts.sum() / scale
        share = _observed_share(rows)
        scatter = (statistics.scatter.T * share).T
        statistics = ClassStatistics(statistics.counts * share, statistics.means, scatter)
        spread = np.square((statistics.diagonal - before.diagonal) / scale)
        if np.maximum(moved, spread).max(initial=0) < tolerance**2:
            break
    return statistics


def expected_wide_statistics(rows: Rows, variances: Floats) -> WideStatistics:
    """The same under the `auto` prior of `lda`, keeping only the conditional variances.

    With more features than rows, a row's own fill would dominate its next one, so each row is
    regressed on the others.
    """
    rows, means = _informative(rows), available_statistics(rows).means
    missing, deviations, strength = np.isnan(rows.X), np.sqrt(variances), len(variances) / 2
    filled, roots = np.where(missing, means[rows.y], rows.X), np.sqrt(rows.frequencies)
    uncertainty = np.zeros_like(filled)
    for _ in range(_WIDE_STEPS):
        residuals = (filled - means[rows.y]) / deviations * roots[:, None]
        gram = residuals @ residuals.T
        for row in np.flatnonzero(missing.any(axis=1)):
            gaps, others = missing[row], np.arange(len(gram)) != row
            unseen = residuals[:, gaps]
            seen = (gram - unseen @ unseen.T)[others]
            solved = np.linalg.solve(seen[:, others] + strength * np.eye(len(seen)), unseen[others])
            shift = seen[:, row] @ solved / roots[row]
            filled[row, gaps] = means[rows.y[row], gaps] + shift * deviations[gaps]
            uncertainty[row, gaps] = 1 + (solved * unseen[others]).sum(axis=0)
        means = class_statistics(replace(rows, X=filled), diagonal=True).means
    wide, share = wide_statistics(replace(rows, X=filled)), _observed_share(rows)
    loose = _membership(rows) @ uncertainty * variances * strength / (strength + wide.counts.sum())
    axes = wide.axes * np.sqrt(share)[wide.owners, None]
    return replace(wide, counts=wide.counts * share, axes=axes, loose=loose * share[:, None])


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
    return np.where(missing, family.means[rows.y], rows.X), _membership(rows) @ missing * variances


def _informative(rows: Rows) -> Rows:
    """A row with no observed feature informs the class prior alone."""
    return rows.take(~np.isnan(rows.X).all(axis=1))


def _membership(rows: Rows) -> Floats:
    """(class, row) weight of each row in its own class."""
    return (rows.y == np.arange(len(rows.labels))[:, None]) * rows.frequencies


def _observed_share(rows: Rows) -> Floats:
    belongs = _membership(rows)
    return belongs @ (~np.isnan(rows.X)).mean(axis=1) / np.maximum(belongs.sum(axis=1), 1e-300)
