"""Gaussian and Student-t log densities as PyTensor graphs, with missing values integrated out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.utils import MissingInputError

from bayes_pp.core.errors import InputError
from bayes_pp.mcmc.backends.interpreted import interpreted

type Tensor = Any  # a PyTensor variable, or an array that stands for one

UNREPORTED = "_unreported_"  # starts the names of free variables that a derived one says again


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
class Covariance:
    """A matrix per class, or one for all, in both of the forms that densities need."""

    cov: Tensor
    root: Tensor  # upper triangular, with root @ root.T the inverse of cov
    diagonal: bool = False  # if so, `root` holds its diagonal alone, as a matrix of one row

    @classmethod
    def of_cov(cls, cov: Tensor, size: int) -> "Covariance":
        return cls(pt.as_tensor(cov), inverse_root(cov, size))

    @classmethod
    def of_root(cls, root: Tensor, size: int, diagonal: bool = False) -> "Covariance":
        if diagonal:
            return cls(np.eye(size) / root**2, root, True)
        inverse = triangular_inverse(root, size)
        return cls(inverse.mT @ inverse, pt.as_tensor(root))

    @property
    def log_root(self) -> Tensor:
        """Minus half the log determinant of `cov`."""
        return (pt.log(self.root[..., 0, :]) if self.diagonal else log_diagonal(self.root)).sum(-1)

    def distance(self, residuals: Tensor) -> Tensor:
        """(..., row) squared Mahalanobis distances of (..., row, feature) residuals."""
        whitened = residuals * self.root if self.diagonal else residuals @ self.root
        return pt.square(whitened).sum(axis=-1)

    def of_seen(self, seen: Tensor, size: int) -> "Covariance":
        """The marginal of the (..., feature) that are `seen`, padded with the identity."""
        if self.diagonal:
            seen = seen[..., None, :]
            return Covariance.of_root(self.root * seen + (1 - seen), size, diagonal=True)
        both = seen[..., :, None] * seen[..., None, :]
        return Covariance.of_cov(self.cov * both + np.eye(size) * (1 - both), size)


@dataclass(frozen=True)
class Classes:
    """Gaussian classes or, with `nu`, Student-t ones."""

    count: int
    mean: Tensor  # (class, feature)
    spread: Covariance
    nu: Tensor | None  # a number, or (class,)

    @classmethod
    def of(cls, shape: tuple[int, int], mean: Tensor, cov: Tensor, nu: Tensor | None) -> "Classes":
        """From a model's own tensors, which must fit (class, feature)."""
        count, size = shape
        mean = pt.as_tensor(mean)
        nu = None if nu is None else pt.as_tensor(nu)
        _require_shape("mean", mean, shape)
        if nu is not None:
            _require_shape("nu", nu, (), (count,))
        if not isinstance(cov, Covariance):
            _require_shape("cov", pt.as_tensor(cov), (count, size, size), (size, size))
            cov = Covariance.of_cov(cov, size)
        return cls(count, mean, cov, nu)


def _require_shape(name: str, value: Tensor, *allowed: tuple[int, ...]) -> None:
    try:
        with interpreted():
            shape = (
                value.type.shape if None not in value.type.shape else value.shape.eval().tolist()
            )
    except MissingInputError:  # inside a logp, where PyMC has taken the sizes away
        return
    if (shape := tuple(shape)) not in allowed:
        wanted = " or ".join(map(str, allowed))
        raise InputError(f"The model's {name} has shape {shape}; it must have shape {wanted}.")


def log_density(
    residuals: Tensor, spread: Covariance, observed: Tensor, nu: Tensor | None
) -> Tensor:
    """(..., row) from residuals (..., row, feature) that are zero outside `observed` features."""
    distance = spread.distance(residuals)
    log_root = spread.log_root
    if nu is None:
        return (log_root - observed * (np.log(2 * np.pi) / 2))[..., None] - 0.5 * distance
    power = (nu + observed) / 2
    peak = pt.gammaln(power) - pt.gammaln(nu / 2) - observed / 2 * pt.log(np.pi * nu) + log_root
    return peak[..., None] - power[..., None] * pt.log1p(distance / nu[..., None])
