"""Coordinates in which a normal-inverse-Wishart posterior is close to independent normals.

They are built from rough statistics of the rows. They change how fast NUTS moves, never the
distribution that it samples.
"""

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayes_pp.mcmc.density import Tensor, inverse_root, log_diagonal


def diagonal_dof(dof: Tensor, size: int) -> Tensor:
    """Of the chi-squared variables on the diagonal of Bartlett's upper factor."""
    return dof[..., None] + np.arange(1.0 - size, 1.0)


class Bartlett(Transform):
    """Standardises Bartlett's factor of the conditional posterior, whatever the hyperparameters.

    That removes the funnel between a learned prior and the matrices drawn from it.
    """

    name = "bartlett"

    def __init__(self, size: int, batch: tuple[int, ...]) -> None:
        self.size, self.batch = size, batch
        rows, columns = np.triu_indices(size, k=1)
        self.positions = np.r_[np.arange(size) * (size + 1), rows * size + columns]

    def _posterior(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        dof, scale, count, scatter = inputs
        each = diagonal_dof(dof + count, self.size)
        return pt.sqrt(each), inverse_root(scale + scatter, self.size)

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        typical, root = self._posterior(inputs)
        diagonal = typical * pt.exp(value[..., : self.size] * (np.sqrt(0.5) / typical))
        entries = value[..., : self.size].set(diagonal)
        factor = pt.zeros((*self.batch, self.size**2))[..., self.positions].set(entries)
        return root @ factor.reshape((*self.batch, self.size, self.size))

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        typical, root = self._posterior(inputs)
        entries = (pt.linalg.inv(root) @ value).reshape((*self.batch, -1))[..., self.positions]
        diagonal = entries[..., : self.size]
        return diagonal.set(pt.log(diagonal / typical) * typical * np.sqrt(2))

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        typical, root = self._posterior(inputs)
        stretch = value[..., : self.size] * (np.sqrt(0.5) / typical) - np.log(2) / 2
        return (stretch + np.arange(self.size, 0.0, -1) * log_diagonal(root)).sum(axis=-1)


class Whitening(Transform):
    """Its factor is a triangular matrix per class, or the diagonal of one."""

    name = "whitened"

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        *_, offset, factor = inputs
        return offset + (value * factor if factor.ndim == 2 else (value[:, None] @ factor)[:, 0])

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        *_, offset, factor = inputs
        if factor.ndim == 2:
            return (value - offset) / factor
        return ((value - offset)[:, None] @ pt.linalg.inv(factor))[:, 0]

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        factor = inputs[-1]
        return (pt.log(factor) if factor.ndim == 2 else log_diagonal(factor)).sum(axis=-1)
