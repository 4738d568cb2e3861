"""Gaussian and Student-t rows, packed so that they are quick to sample.

`X` is (row, feature) with NaN for a gap. `moves`, a tensor of that shape, is added to it.
"""

import numpy as np

from bayes_pp.core.types import Floats, Integers
from bayes_pp.mcmc.density import Classes, Spread, Tensor, held, log_density
from bayes_pp.mcmc.packing import Packed, pack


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


def _under_own_class(packed: Packed, classes: Classes, moves: Tensor | None) -> Tensor:
    membership, size, nu = held(packed.membership), packed.seen.shape[1], classes.nu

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
    packed: Packed, mean: Tensor, spread: Spread, nu: Tensor | None, moves: Tensor | None
) -> Tensor:
    seen, residuals = held(packed.seen), held(packed.points) - mean[..., None, :]
    if moves is not None:
        residuals += moves[held(packed.sources)]
    if not packed.seen.all():
        residuals *= seen[:, None]
        spread = spread.of_seen(seen, packed.seen.shape[1])
    return log_density(residuals, spread, seen.sum(axis=1), nu)
