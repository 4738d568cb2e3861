"""The likelihood of Gaussian and Student-t rows, in the form that is quickest to sample.

Rows are packed into equal blocks, so that one batched product scores them all. `X` is (row,
feature) with NaN for a missing value. `moves`, a tensor of that shape, is added to it.
"""

from dataclasses import dataclass

import numpy as np

from bayes_pp.core.observations import by_pattern
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.statistics import rows_by_class
from bayes_pp.mcmc.density import Classes, Covariance, Tensor, held, log_density


@dataclass(frozen=True)
class Blocks:
    """The rows of a block share a class and a pattern of missing values; padding has no weight."""

    points: Floats  # (block, slot, feature); zero where missing
    weights: Floats  # (block, slot)
    seen: Floats  # (block, feature) 1 where observed
    membership: Floats  # (block, class) one-hot
    slots: Integers  # (row,) where each row went among all slots; meaningless once condensed

    @property
    def sources(self) -> Integers:
        """(block, slot) the row in each slot; the first one for padding."""
        rows = np.zeros(self.weights.size, dtype=int)
        rows[self.slots] = np.arange(len(self.slots))
        return rows.reshape(self.weights.shape)


def pack(
    X: Floats, y: Integers, classes: int, frequencies: Floats | None = None, condense: bool = False
) -> Blocks:
    """`condense` swaps each group for a few points with the same count, mean and scatter."""
    features = X.shape[1]
    missing = np.isnan(X)
    groups = [
        own[alike] for own in rows_by_class(y, classes) for alike, _ in by_pattern(missing[own])
    ]
    X = np.nan_to_num(X)
    frequencies = np.ones(len(X)) if frequencies is None else frequencies
    contents = [(X[own], frequencies[own]) for own in groups]
    if condense:
        contents = [_condensed(*content) for content in contents]
    sizes = np.array([len(weights) for _, weights in contents])
    # Every block costs a matrix, which is worth about two rows per feature.
    width = min(set(sizes), key=lambda w: ((-(-sizes // w)).sum() * (w + 2 * features), w))
    blocks = -(-sizes // width)
    points = np.zeros((blocks.sum() * width, features))
    weights = np.zeros(blocks.sum() * width)
    slots = np.zeros(len(X), dtype=int)
    starts = (blocks.cumsum() - blocks) * width
    for start, size, own, content in zip(starts, sizes, groups, contents, strict=True):
        points[start : start + size], weights[start : start + size] = content
        slots[own] = start + np.arange(len(own))
    examples = np.repeat([own[0] for own in groups], blocks)  # a row of each block
    return Blocks(
        points.reshape(-1, width, features),
        weights.reshape(-1, width),
        1.0 - missing[examples],
        np.eye(classes)[y[examples]],
        slots,
    )


def _condensed(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """At most one more point than features: the corners of a simplex around the mean."""
    corners = X.shape[1] + 1
    if len(X) <= corners:
        return X, weights
    mean = np.average(X, axis=0, weights=weights)
    root = np.linalg.qr(np.sqrt(weights)[:, None] * (X - mean), mode="r")
    contrasts = np.linalg.qr(np.ones((corners, 1)), mode="complete").Q[:, 1:]
    each = weights.sum() / corners
    return mean + contrasts @ root / np.sqrt(each), np.full(corners, each)


def total_log_density(X: Floats, y: Integers, weights: Floats, classes: Classes) -> Tensor:
    """One number. Gaussian classes cost the same for any number of rows."""
    kept = ~np.isnan(X).all(axis=1)
    if not kept.any():
        return 0.0
    packed = pack(X[kept], y[kept], classes.count, weights[kept], condense=classes.nu is None)
    return (held(packed.weights) * _under_own_class(packed, classes, None)).sum()


def own_log_densities(X: Floats, y: Integers, classes: Classes, moves: Tensor | None) -> Tensor:
    """(row,): every row under its class."""
    packed = pack(X, y, classes.count)
    return _under_own_class(packed, classes, moves).ravel()[held(packed.slots)]


def all_log_densities(X: Floats, classes: Classes, moves: Tensor | None) -> Tensor:
    """(row, class): every row under every class."""
    row, y = np.indices((len(X), classes.count)).reshape(2, -1)
    moves = None if moves is None else moves[held(row)]
    return own_log_densities(X[row], y, classes, moves).reshape((-1, classes.count))


def _under_own_class(packed: Blocks, classes: Classes, moves: Tensor | None) -> Tensor:
    membership = held(packed.membership)
    size = packed.seen.shape[1]
    nu = classes.nu

    def by_block(matrices: Tensor) -> Tensor:
        # A product with one-hot rows has a far cheaper gradient than indexing has.
        if matrices.ndim == 2:
            return matrices
        height = matrices.type.shape[1] or size
        return (membership @ matrices.reshape((classes.count, -1))).reshape((-1, height, size))

    if nu is not None and nu.ndim:
        nu = membership @ nu
    given = classes.spread
    spread = Covariance(by_block(given.cov), by_block(given.root), given.diagonal)
    seen = held(packed.seen)
    residuals = held(packed.points) - (membership @ classes.mean)[:, None]
    if moves is not None:
        residuals += moves[held(packed.sources)]
    if not packed.seen.all():
        residuals *= seen[:, None]
        spread = spread.of_seen(seen, size)
    return log_density(residuals, spread, seen.sum(axis=1), nu)
