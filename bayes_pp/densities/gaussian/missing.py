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
from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.conditional import (
    MissingBlock,
    by_missing_count,
    condition_on_ranges,
    isolate,
)
from bayes_pp.densities.gaussian.family import Family, NaiveFamily
from bayes_pp.densities.gaussian.shrinkage import PooledScale, auto_prior
from bayes_pp.densities.gaussian.statistics import ClassStatistics, class_statistics, diagonal_of
from bayes_pp.densities.gaussian.strength import log_marginal_likelihood
from bayes_pp.densities.gaussian.wide import WideStatistics, wide_statistics

_MAX_STEPS = 200
_FEW_CLASSES = 10  # for which a sparse matrix costs more than it saves
_WIDE_STEPS = 3  # at one ridge


def observed_counts(rows: Rows) -> Floats:
    """(class, feature) weight of the values that are observed or censored."""
    return _membership(rows) @ ~np.isnan(rows.at_limits)


def available_statistics(rows: Rows) -> ClassStatistics:
    """Available-case class means and diagonal scatter, with censored values at their bounds.

    A missing value adds its feature's pooled variance. A class with no value has the grand mean.
    """
    rows = informative(replace(rows, X=rows.at_limits, bounds=None))
    observed = ~np.isnan(rows.X)
    belongs = _membership(rows)
    seen = belongs @ observed
    seen_in_all = np.maximum(seen.sum(axis=0), 1e-300)
    origin = np.nan_to_num(np.fmax.reduce(rows.X, axis=0, initial=np.nan))
    totals = belongs @ np.where(observed, rows.X - origin, 0)
    overall = totals.sum(axis=0) / seen_in_all
    means = origin + np.where(seen > 0, totals / np.maximum(seen, 1e-300), overall)
    scatter = belongs @ np.where(observed, np.square(rows.X - means[rows.y]), 0)
    counts = rows.class_counts
    scatter += np.maximum(counts[:, None] - seen, 0) * (scatter.sum(axis=0) / seen_in_all)
    return ClassStatistics(counts, means, scatter)


@dataclass(frozen=True)
class Completed:
    statistics: ClassStatistics
    X: Floats  # with each missing value at its conditional mean
    added: Floats  # the conditional covariances, summed over all rows


def completed(
    rows: Rows, model: Callable[[ClassStatistics], Family], diagonal: bool, tolerance: float
) -> Completed:
    """Iterate until no mean or variance moves by `tolerance`, in standard units.

    `model` fits the single member whose plug-in parameters give the expectation step.
    """
    statistics = available_statistics(rows)
    X = statistics.means[rows.y]
    has_values = ~np.isnan(rows.at_limits).all(axis=1)
    rows = rows.take(has_values)
    share = _observed_share(rows)
    blocks = [] if diagonal else list(by_missing_count(np.isnan(rows.X), densities=1))
    if not diagonal:
        scatter = statistics.scatter[:, :, None] * np.eye(rows.X.shape[1])
        statistics = replace(statistics, scatter=scatter)
    for _ in range(_MAX_STEPS):
        family = model(statistics)
        imputed, added = _impute_apart(rows, family) if diagonal else _impute(rows, family, blocks)
        whole = class_statistics(replace(rows, X=imputed), diagonal)
        scatter = whole.scatter + added
        before = statistics
        statistics = ClassStatistics(whole.counts * share, whole.means, (scatter.T * share).T)

        scale = diagonal_of(scatter).sum(axis=0)
        scale[scale <= 0] = np.inf
        mean_change = np.square(whole.means - before.means) * whole.counts.sum() / scale
        variance_change = np.square((statistics.diagonal - before.diagonal) / scale)
        if np.maximum(mean_change, variance_change).max(initial=0) < tolerance**2:
            break
    X[has_values] = imputed
    return Completed(statistics, X, added.sum(axis=0))


def _impute(rows: Rows, family: Family, blocks: list[MissingBlock]) -> tuple[Floats, Floats]:
    """The rows with conditional means, and each class's summed conditional covariance.

    The formulas are those of `given_observed`, for each row's own class alone.
    """
    assert not isinstance(family, NaiveFamily)
    classes, size = family.means.shape
    precision = family.inverse_scales[0] * family.student.divisor[0, ..., None]
    precision = np.broadcast_to(precision, (classes, size, size))
    imputed = rows.X.copy()
    added = np.zeros(precision.shape)
    frequencies = rows.frequencies
    for alike, absent, padding in blocks:
        y = rows.y[alike, None]
        cells = alike[:, None], absent
        block = y[..., None], absent[:, :, None], absent[:, None, :]
        of_missing = precision[block]
        isolate(of_missing, padding, 1)
        covariance = np.linalg.inv(of_missing)
        residuals = rows.X[alike] - family.means[y[:, 0]]
        residuals[np.isnan(residuals)] = 0
        gradient = np.matvec(precision[y, absent], residuals)
        mean = family.means[y, absent] - np.matvec(covariance, gradient)
        if rows.bounds is not None:
            _, mean, factors = condition_on_ranges(mean.T, covariance.T, rows.bounds[:, *cells].mT)
            mean = mean.T
            factors = np.ascontiguousarray(factors.T)
            covariance -= factors @ factors.mT
        isolate(covariance, padding, 0)
        imputed[cells] = np.where(padding, imputed[cells], mean)
        places = np.ravel_multi_index(block, added.shape).ravel()
        np.add.at(added.reshape(-1), places, (covariance * frequencies[alike, None, None]).ravel())
    return imputed, added


def _impute_apart(rows: Rows, family: Family) -> tuple[Floats, Floats]:
    """The same for independent features."""
    missing = np.isnan(rows.X)
    means = family.means[rows.y]
    variances = 1 / (family.precisions[0] * family.student.divisor[0])[rows.y]
    if rows.bounds is not None:
        truncated = condition_on_ranges(means[None], variances[None, None], rows.bounds[:, None])
        means = truncated[1][0]
        variances = variances - np.square(truncated[2]).sum(axis=(0, 1))
    return np.where(missing, means, rows.X), _membership(rows) @ (missing * variances)


def expected_wide_statistics(rows: Rows, spread: PooledScale) -> WideStatistics:
    """EM for more features than rows, under `lda`, keeping only the conditional variances.

    A row's own imputed values would dominate its next ones, so its missing features come from a
    ridge regression on its observed ones that is fitted to the other rows.
    """
    if rows.bounds is not None:  # censored values are imputed feature by feature
        naive = auto_prior("naive", available_statistics(rows), spread)
        apart = completed(rows, lambda found: naive.families(found)[0], True, tolerance=1e-2)
        rows = replace(rows, X=np.where(rows.censored, apart.X, rows.X), bounds=None)
    means = available_statistics(rows).means
    rows = informative(rows)
    missing = np.isnan(rows.X)
    imputed = np.where(missing, means[rows.y], rows.X)
    leverages = np.zeros_like(imputed)  # 1 + that of each imputed value
    deviations = np.sqrt(spread.variances)
    roots = np.sqrt(rows.frequencies)
    features = len(deviations)
    ridge = features / 2
    steps_left = 1 if features > 10 * len(rows) else _WIDE_STEPS  # then one step is enough
    while steps_left:
        residuals = (imputed - means[rows.y]) / deviations * roots[:, None]
        gram = residuals @ residuals.T
        # Better imputations can support a smaller ridge, which gives better ones again.
        spectrum = np.pad(np.linalg.eigvalsh(gram), (0, features - len(gram)))
        candidates = np.maximum(ridge / np.array([1, 4, 16, 64]), 1e-7 * features)
        best = np.argmax(log_marginal_likelihood(spectrum, spread.residual_rows, candidates))
        steps_left -= int(best == 0)
        ridge = candidates[best]
        gram += ridge * np.eye(len(gram))
        inverse = np.linalg.inv(gram)
        for row in np.flatnonzero(missing.any(axis=1)).tolist():
            absent = missing[row]
            targets = residuals[:, absent]
            duals = _solved_without(row, gram, inverse, targets)
            shift = (gram[row] - targets @ targets[row]) @ duals / roots[row]
            imputed[row, absent] = means[rows.y[row], absent] + shift * deviations[absent]
            leverages[row, absent] = 1 + (duals * targets).sum(axis=0)
        means = class_statistics(replace(rows, X=imputed), diagonal=True).means
    wide = wide_statistics(replace(rows, X=imputed))
    share = _observed_share(rows)
    loose = _membership(rows) @ leverages * spread.variances * ridge / (ridge + wide.counts.sum())
    axes = wide.axes * np.sqrt(share)[wide.owners, None]
    return replace(wide, counts=wide.counts * share, axes=axes, loose=loose * share[:, None])


def _solved_without(row: int, gram: Floats, inverse: Floats, targets: Floats) -> Floats:
    """(gram - targets targets')^-1 targets among the other rows, and zero in `row`.

    Woodbury's identity gives a system with one equation for each missing value, if that is smaller.
    """
    if targets.shape[1] < len(gram):
        solved = inverse @ targets
        solved -= np.outer(inverse[row] / inverse[row, row], solved[row])
        return np.linalg.solve(np.eye(targets.shape[1]) - solved.T @ targets, solved.T).T
    others = np.arange(len(gram)) != row
    of_observed = gram - targets @ targets.T
    solved = np.zeros_like(targets)
    solved[others] = np.linalg.inv(of_observed[np.ix_(others, others)]) @ targets[others]
    return solved


def informative(rows: Rows) -> Rows:
    """A row with no observed feature informs the class prior alone."""
    is_empty = np.isnan(rows.at_limits).all(axis=1)
    return rows.take(~is_empty) if is_empty.any() else rows


def _membership(rows: Rows) -> Floats | csc_array:
    """(class, row) weight of each row in its own class."""
    if len(rows.labels) <= _FEW_CLASSES:
        return (rows.y == np.arange(len(rows.labels))[:, None]) * rows.frequencies
    layout = rows.frequencies, rows.y, np.arange(len(rows) + 1)
    return csc_array(layout, shape=(len(rows.labels), len(rows)))


def _observed_share(rows: Rows) -> Floats:
    cells = rows.class_counts * rows.X.shape[1]
    return observed_counts(rows).sum(axis=1) / np.maximum(cells, 1e-300)
