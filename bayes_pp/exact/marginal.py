"""Integrate missing features out of a Gaussian or Student-t density."""

import math
from collections.abc import Iterator

import numpy as np

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats, Integers, Mask


def has_gaps(X: Floats) -> bool:
    """Whether any value is NaN, in one pass of BLAS."""
    return math.isnan(np.vdot(X, X))


def marginal_distances(
    X: Floats, means: Floats, whitening: Floats, precisions: Floats
) -> tuple[Floats, Floats]:
    """(member, class, row) distance over the observed features, and the change in log |scale|.

    Both come from the Schur complement of the missing block of the precision matrix, which one
    Cholesky factor of that block, bordered with the residual, holds. See `FullFamily` for shapes.
    """
    members, (classes, size) = len(precisions), means.shape
    distance, log_det = np.empty((2, members, classes, len(X)))
    for rows, gaps in by_gap_count(np.isnan(X), members * classes * size):
        residuals = np.nan_to_num(X[rows] - means[:, None], nan=0.0) @ whitening.mT
        directions = np.empty((classes, len(rows), gaps.shape[1] + 1, size))
        directions[:, :, :-1] = whitening.mT[:, gaps]
        directions[:, :, -1] = residuals
        for some in row_blocks(members, directions.size):
            bordered = (directions * precisions[some, :, None, None]) @ directions.mT
            padding = bordered[..., -1, -1] + 1  # keeps a distance of zero positive definite
            bordered[..., -1, -1] += padding
            pivots = np.linalg.cholesky(bordered).diagonal(axis1=-2, axis2=-1)
            distance[some, :, rows] = np.maximum(pivots[..., -1] ** 2 - padding, 0)
            log_det[some, :, rows] = 2 * np.log(pivots[..., :-1]).sum(axis=-1)
    return distance, log_det


def by_gap_count(missing: Mask, numbers_per_gap: int) -> Iterator[tuple[Integers, Integers]]:
    """Blocks of rows that lack equally many features, with those features: (row, gap)."""
    counts = missing.sum(axis=1)
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        for block in row_blocks(len(alike), (count + 1) * numbers_per_gap):
            rows = alike[block]
            yield rows, np.nonzero(missing[rows])[1].reshape(len(rows), count)


def by_pattern(missing: Mask) -> Iterator[tuple[Integers, Integers]]:
    """The rows that lack the same features, with the features that they have."""
    patterns, which = np.unique(missing, axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        yield np.flatnonzero(which == index), np.flatnonzero(~pattern)
