"""Integrate missing and censored features out of a Gaussian or Student-t density."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from bayes_pp.core.blocks import BLOCK_NUMBERS, row_blocks
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.student import log_cdf

_SMALL = 10  # up to this size, inverting all matrices at once beats LAPACK's one at a time
_FEW_NUMBERS = 100_000  # in a block: padding so few costs less than the calls for another block

# Rows, the (row, value) positions of their missing features, and which of those are only padding.
type MissingBlock = tuple[Integers, Integers, Mask]


@dataclass(frozen=True)
class Conditional:
    """The conditional distribution of the missing features, in a block of `by_missing_count`.

    The last three axes of its floats are (member, class, row).
    """

    rows: Integers
    missing: Integers  # (missing, row) the positions of the missing features, and of any padding
    distance: Floats  # over the observed features
    log_det: Floats  # the change in log |scale|
    mean: Floats  # (missing, ...) of the missing features, given the others
    scale: Floats  # (missing, missing, ...) their scale matrix, given the others


def given_observed(X: Floats, means: Floats, inverse_scales: Floats) -> Iterator[Conditional]:
    """Condition every incomplete row on its observed features.

    Let P be the inverse scale matrix, m the missing features, and r the residual with zeros in m.
    The conditional scale is P_mm^-1, the conditional mean is mean_m - P_mm^-1 (P r)_m, and the
    distance of the observed features is r' P r - (P r)_m' P_mm^-1 (P r)_m. So only a matrix of the
    size of m is inverted. `inverse_scales` is (member, class or 1, feature, feature).
    """
    densities = len(inverse_scales) * len(means)
    missing = np.isnan(X)
    for block in row_blocks(len(X), densities * (X.shape[1] + 1), at_least=16):
        rows = block.start + np.flatnonzero(missing[block].any(axis=1))
        residuals = np.where(missing[rows], 0, X[rows] - means[:, None])
        gradients = residuals @ inverse_scales
        distances = np.vecdot(gradients, residuals)
        for alike, absent, padding in by_missing_count(missing[rows], densities):
            absent = absent.T
            gradient = gradients[:, :, alike, absent].transpose(2, 0, 1, 3)
            gradient *= ~padding.T[:, None, None]
            blocks = inverse_scales[:, :, absent[:, None], absent].transpose(2, 3, 0, 1, 4)
            isolate(blocks.transpose(4, 0, 1, 2, 3), padding, 1)
            scale, log_det = _inverted(blocks)
            shift = np.einsum("ij...,j...->i...", scale, gradient)
            distance = np.maximum(distances[..., alike] - (shift * gradient).sum(axis=0), 0)
            mean = means[:, absent].transpose(1, 0, 2)[:, None] - shift
            yield Conditional(rows[alike], absent, distance, log_det, mean, scale)


def condition_on_ranges(
    mean: Floats, scale: Floats, bounds: Floats, df: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """The log probability of (2, value, ...) censoring `bounds`, the truncated mean, and factors F.

    The truncated covariance is scale - F' F, where F is (bound, value, ...).
    `mean` is (value, ...) and `scale` (value, value, ...). One bound is exact. With several, each
    in turn updates the others' moments as if they stayed Gaussian (Mendell and Elston, 1974). The
    least probable goes first, so the order of the features does not matter.
    """
    thresholds, sides = bounds_and_sides(bounds)
    deviations = np.sqrt(np.einsum("ii...->i...", scale))
    order = np.where(sides != 0, sides * (thresholds - mean) / deviations, np.inf).argsort(axis=0)
    sides, thresholds, mean = (
        np.take_along_axis(one, order, 0) for one in (sides, thresholds, mean)
    )
    scale = _permuted(scale, order)
    bounded = sides != 0
    steps = bounded.sum(axis=0).max(initial=0)
    factors = np.empty((steps, *mean.shape))
    scores = np.empty((steps, *mean.shape[1:]))
    for j in range(steps):
        line = scale[j] - np.einsum("i...,ij...->j...", factors[:j, j], factors[:j])
        deviation = np.sqrt(line[j])
        scores[j] = sides[j] * (thresholds[j] - mean[j]) / deviation
        z = scores[j].clip(-1e3, 1e3)
        hazard = bounded[j] * np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        mean -= sides[j] * hazard / deviation * line
        factors[j] = np.sqrt((hazard * (hazard + z)).clip(0, 1 - 1e-6)) / deviation * line
    total = (bounded[:steps] * log_cdf(scores, df)).sum(axis=0)
    order = order.argsort(axis=0)
    return total, np.take_along_axis(mean, order, 0), np.take_along_axis(factors, order[None], 1)


def _permuted(scale: Floats, order: Integers) -> Floats:
    """(value, value, ...) matrices, each with rows and columns in its own (value, ...) order."""
    matrices = np.arange(scale[0, 0].size).reshape(scale.shape[2:])
    columns = order * matrices.size
    return scale.take(len(order) * columns[:, None] + (columns + matrices))


def bounds_and_sides(bounds: Floats) -> tuple[Floats, Floats]:
    """Each value's censoring bound, and its side: 1 if it is below, -1 above, 0 uncensored."""
    above, below = np.isfinite(bounds)
    return np.where(above, bounds[0], np.where(below, bounds[1], 0)), 1.0 * below - above


def by_missing_count(missing: Mask, densities: int) -> Iterator[MissingBlock]:
    """Blocks of rows that lack equally many features, once a small block's rows are padded."""
    counts = missing.sum(axis=1)
    waiting = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    ascending = counts[waiting]
    while stop := len(waiting):
        count = ascending[stop - 1]
        numbers = count * ((count + 8) * densities + missing.shape[1])
        size = max(stop - ascending.searchsorted(count), _FEW_NUMBERS // numbers)
        size = max(min(size, BLOCK_NUMBERS // numbers), 1)
        waiting, rows = waiting[:-size], waiting[-size:]
        padding = np.arange(count) >= counts[rows, None]
        part = missing[rows]
        absent = part.argmin(axis=1)[:, None].repeat(count, axis=1)  # pad with an observed feature
        absent[~padding] = np.flatnonzero(part) % part.shape[1]
        yield rows, absent, padding


def isolate(matrices: Floats, padding: Mask, diagonal: float) -> None:
    """Make the padding of (row, value, value, ...) matrices independent of the other values."""
    row, value = np.nonzero(padding)
    matrices[row, value] = 0
    matrices[row, :, value] = 0
    matrices[row, value, value] = diagonal


def _inverted(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log determinants of (row, column, ...) positive definite matrices."""
    if len(matrices) > _SMALL:
        stacked = np.moveaxis(matrices, (0, 1), (-2, -1))
        inverse = np.moveaxis(np.linalg.inv(stacked), (-2, -1), (0, 1))
        return inverse, np.linalg.slogdet(stacked).logabsdet
    inverse = matrices.copy()
    log_det = np.zeros(matrices.shape[2:])
    for j in range(len(inverse)):  # Gauss-Jordan elimination
        pivot = inverse[j, j].copy()
        column = inverse[:, j].copy()
        column[j] = 0
        inverse[:, j] = 0
        inverse[j, j] = 1
        inverse[j] /= pivot
        inverse -= column[:, None] * inverse[j]
        log_det += np.log(pivot)
    return inverse, log_det
