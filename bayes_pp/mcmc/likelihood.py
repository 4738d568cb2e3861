"""The likelihood of Gaussian and Student-t rows, in the form that is quickest to sample.

Rows are packed into equal blocks, so that one batched product scores them all. `X` is (row,
feature) with NaN for a missing value. `moves`, a tensor of that shape, is added to it.
"""

from dataclasses import dataclass

import numpy as np

from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.draws import patterns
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
    groups = [
        (k, seen, own[alike])
        for k, own in enumerate(rows_by_class(y, classes))
        for seen, alike in patterns(X[own])
    ]
    X = np.nan_to_num(X)
    frequencies = np.ones(len(X)) if frequencies is None else frequencies
    contents = [(X[own], frequencies[own]) for *_, own in groups]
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
    for start, size, (*_, own), content in zip(starts, sizes, groups, contents, strict=True):
        points[start : start + size], weights[start : start + size] = content
        slots[own] = start + np.arange(len(own))
    return Blocks(
        points.reshape(-1, width, features),
        weights.reshape(-1, width),
        np.repeat([seen for _, seen, _ in groups], blocks, axis=0).astype(float),
        np.eye(classes)[np.repeat([k for k, *_ in groups], blocks)],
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
    packed = pack(X, np.zeros(len(X), dtype=int), 1)
    spread = classes.spread.map(lambda matrices: matrices[..., None, :, :])
    nu = None if classes.nu is None else classes.nu[..., None]
    densities = _block_densities(packed, classes.mean[:, None], spread, nu, moves)
    return densities.reshape((classes.count, -1)).T[held(packed.slots)]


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
    spread = classes.spread.map(by_block)
    return _block_densities(packed, membership @ classes.mean, spread, nu, moves)


def _block_densities(
    packed: Blocks, mean: Tensor, spread: Covariance, nu: Tensor | None, moves: Tensor | None
) -> Tensor:
    seen = held(packed.seen)
    residuals = held(packed.points) - mean[..., None, :]
    if moves is not None:
        residuals += moves[held(packed.sources)]
    if not packed.seen.all():
        residuals *= seen[:, None]
        spread = spread.of_seen(seen, packed.seen.shape[1])
    return log_density(residuals, spread, seen.sum(axis=1), nu)
