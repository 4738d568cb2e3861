"""An order of the features in which each adds most to those before it."""

import numpy as np
from scipy.special import ndtri

from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers

_CHANCE = 1.5  # times what a column of noise explains


def forward_order(rows: Rows, most: int) -> Integers:
    """Up to `most` features, by forward selection in a least-squares fit of the classes.

    A measurement enters as its normal scores and their squares, so that skew does not matter and
    a difference in spread does. A category enters as its indicators.
    """
    size = rows.X.shape[1]
    if not size:
        return np.zeros(0, dtype=int)
    columns, owners = _bases(rows)
    residuals = (rows.y[:, None] == np.unique(rows.y)) * 1.0
    residuals -= residuals.mean(axis=0)
    residuals /= np.linalg.norm(residuals, axis=0).clip(1e-300)
    alone = _gains(columns, owners, residuals, len(residuals))
    dof = len(residuals) - 1
    order: list[int] = []
    while len(order) < min(most, size):
        # With few rows to spare, what is left unexplained is noise.
        gains = (
            _gains(columns, owners, residuals, dof) if dof > len(residuals) / 2 else alone.copy()
        )
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
        for own in np.flatnonzero(owners == order[-1]):
            if (length := np.linalg.norm(columns[:, own])) > 1e-6:
                axis = columns[:, own] / length
                dof -= 1
                residuals -= np.outer(axis, axis @ residuals)
                columns -= np.outer(axis, axis @ columns)
    return np.array(order)


def _gains(columns: Floats, owners: Integers, residuals: Floats, dof: int) -> Floats:
    """(feature,) squares explained, beyond what chance would."""
    lengths = np.vecdot(columns.T, columns.T)
    explained = np.square(residuals.T @ columns).sum(axis=0) / lengths.clip(1e-9)
    by_chance = _CHANCE * np.vdot(residuals, residuals) / dof
    return np.bincount(owners, (explained - by_chance) * (lengths > 1e-9))


def _bases(rows: Rows) -> tuple[Floats, Integers]:
    """Centred columns, orthonormal within a feature, and their features. A missing value is 0."""
    parts = []
    for column, levels in zip(rows.at_limits.T, rows.level_counts, strict=True):
        known = ~np.isnan(column)
        _, places, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        scores = ndtri((counts.cumsum() - counts / 2) / known.sum())
        by_value = np.eye(len(counts)) if levels else np.column_stack([scores, scores**2])
        basis = np.zeros((len(column), max(by_value.shape[1], 1)))
        if known.any():
            basis[known] = (by_value - counts @ by_value / known.sum())[places]
        axes, lengths, _ = np.linalg.svd(basis, full_matrices=False)
        parts.append(axes * (lengths > 1e-8))
    return np.hstack(parts), np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
