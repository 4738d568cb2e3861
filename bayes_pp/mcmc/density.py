"""Gaussian and Student-t log densities as PyTensor graphs, with gaps integrated out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

type Tensor = Any  # a PyTensor variable, or an array that stands for one


def held(values: Any) -> Tensor:
    """Data that a compiled model can swap, which is how one compilation serves every fold."""
    return pytensor.shared(np.array(values, order="C"))


def log_diagonal(matrices: Tensor) -> Tensor:
    return pt.log(pt.diagonal(matrices, axis1=-2, axis2=-1))


def inverse_root(matrices: Tensor, size: int) -> Tensor:
    """The upper triangular U with U U' the inverse of each matrix."""
    return triangular_inverse(pt.linalg.cholesky(matrices).mT, size)


def triangular_inverse(upper: Tensor, size: int) -> Tensor:
    return pt.linalg.solve_triangular(upper, pt.as_tensor(np.eye(size)), lower=False, b_ndim=2)


@dataclass(frozen=True)
class Spread:
    """A matrix per class, or one for all, in both of the forms that densities need."""

    cov: Tensor
    root: Tensor  # upper triangular, with root @ root.T the inverse of cov

    @classmethod
    def of_cov(cls, cov: Tensor, size: int) -> "Spread":
        return cls(pt.as_tensor(cov), inverse_root(cov, size))

    @classmethod
    def of_root(cls, root: Tensor, size: int) -> "Spread":
        inverse = triangular_inverse(root, size)
        return cls(inverse.mT @ inverse, pt.as_tensor(root))


def observed_root(cov: Tensor, seen: Tensor, size: int) -> Tensor:
    """The precision root of the seen features; each other feature gets a variance of 1."""
    both = seen[..., :, None] * seen[..., None, :]
    return inverse_root(cov * both + np.eye(size) * (1 - both), size)


def log_density(residuals: Tensor, root: Tensor, observed: Tensor, nu: Tensor | None) -> Tensor:
    """(..., row) from residuals (..., row, feature) that are zero outside `observed` features."""
    distance = pt.square(residuals @ root).sum(axis=-1)
    log_root = log_diagonal(root).sum(axis=-1)
    if nu is None:
        return (log_root - observed * (np.log(2 * np.pi) / 2))[..., None] - 0.5 * distance
    power = (nu + observed) / 2
    peak = pt.gammaln(power) - pt.gammaln(nu / 2) - observed / 2 * pt.log(np.pi * nu) + log_root
    return peak[..., None] - power[..., None] * pt.log1p(distance / nu[..., None])
