"""Integrate missing and censored features out of a Gaussian or Student-t density."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.student import log_cdf

_SMALL = 10  # up to this size, inverting all matrices at once beats LAPACK's one at a time


@dataclass(frozen=True)
class Given:
    """Rows that lack equally many features. The last three axes are (member, class, row)."""

    rows: Integers
    gaps: Integers  # (gap, row)
    distance: Floats  # over the observed features
    log_det: Floats  # the change in log |scale|
    mean: Floats  # (gap, ...) of the missing features, given the others
    scale: Floats  # (gap, gap, ...) their scale matrix, given the others


def given_observed(X: Floats, means: Floats, inverse_scales: Floats) -> Iterator[Given]:
    """For every incomplete row, from the Schur complement of its block of the inverse scales.

    `inverse_scales` is (member, class or 1, feature, feature).
    """
    members, (classes, size) = len(inverse_scales), means.shape
    missing = np.isnan(X)
    for block in row_blocks(len(X), members * classes * (size + 1), at_least=16):
        rows = block.start + np.flatnonzero(missing[block].any(axis=1))
        residuals = np.where(missing[rows], 0, X[rows] - means[:, None])
        pulls = residuals @ inverse_scales
        distances = np.vecdot(pulls, residuals)
        for alike, gaps in by_gap_count(missing[rows], members * classes * 8):
            gaps = gaps.T
            pull = pulls[:, :, alike, gaps].transpose(2, 0, 1, 3)
            blocks = inverse_scales[:, :, gaps[:, None], gaps].transpose(2, 3, 0, 1, 4)
            scale, log_det = _inverted(blocks)
            shift = np.einsum("ij...,j...->i...", scale, pull)
            distance = np.maximum(distances[..., alike] - (shift * pull).sum(axis=0), 0)
            mean = means[:, gaps].transpose(1, 0, 2)[:, None] - shift
            yield Given(rows[alike], gaps, distance, log_det, mean, scale)


def condition_on_ranges(
    mean: Floats, scale: Floats, bounds: Floats, df: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Log probability of (2, value, ...) `bounds`, and the moments within them.

    `mean` is (value, ...) and `scale` (value, value, ...). One limit is exact. With several, each
    in turn updates the others' moments as if they stayed Gaussian (Mendell and Elston, 1974).
    """
    limits, sides = limits_of(bounds)
    total = np.zeros(mean.shape[1:])
    for j in np.flatnonzero(sides.reshape(len(sides), -1).any(axis=1)):
        deviation, bounded = np.sqrt(scale[j, j]), sides[j] != 0
        z = sides[j] * (limits[j] - mean[j]) / deviation
        total += bounded * log_cdf(z, df)
        z = z.clip(-1e3, 1e3)
        hazard = bounded * np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        slopes = scale[j] / deviation
        mean = mean - sides[j] * hazard * slopes
        scale = scale - (hazard * (hazard + z)).clip(0, 1 - 1e-6) * slopes * slopes[:, None]
    return total, mean, scale


def limits_of(bounds: Floats) -> tuple[Floats, Floats]:
    """Each value's limit, and its side: 1 if the value is below, -1 if above, 0 with no limit."""
    above, below = np.isfinite(bounds)
    return np.where(above, bounds[0], np.where(below, bounds[1], 0)), 1.0 * below - above


def by_gap_count(missing: Mask, numbers_per_gap: int) -> Iterator[tuple[Integers, Integers]]:
    """Blocks of incomplete rows that lack equally many features, with those: (row, gap)."""
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for block in row_blocks(len(alike), count * (count // 8 + 1) * numbers_per_gap):
            rows = alike[block]
            yield rows, np.nonzero(missing[rows])[1].reshape(len(rows), count)


def _inverted(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log determinants of (row, column, ...) positive definite matrices."""
    if len(matrices) > _SMALL:
        stacked = np.moveaxis(matrices, (0, 1), (-2, -1))
        inverse = np.moveaxis(np.linalg.inv(stacked), (-2, -1), (0, 1))
        return inverse, np.linalg.slogdet(stacked).logabsdet
    inverse, log_det = matrices.copy(), np.zeros(matrices.shape[2:])
    for j in range(len(inverse)):  # Gauss-Jordan elimination
        pivot, column = inverse[j, j].copy(), inverse[:, j].copy()
        inverse[:, j], inverse[j, j], column[j] = 0, 1, 0
        inverse[j] /= pivot
        inverse -= column[:, None] * inverse[j]
        log_det += np.log(pivot)
    return inverse, log_det
