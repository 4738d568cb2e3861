"""Posteriors factorised for prediction. A family is the members that share one factorisation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import chdtr

from bayes_pp.core.types import Floats, Mask
from bayes_pp.exact.conjugate import NormalWishart
from bayes_pp.exact.density import Certainty
from bayes_pp.exact.marginal import has_gaps, marginal_distances

# Beyond this squared distance between classes, expanding the square would lose six digits.
_WELL_CENTRED = 1e6


@dataclass(frozen=True)
class FullFamily:
    """`qda` or `lda` members. Each scale matrix is diagonal in the same whitened coordinates."""

    means: Floats  # (class, coordinate)
    whitening: Floats  # (class or 1, coordinate, coordinate); lower triangular for one member
    precisions: Floats  # (member, class or 1, coordinate), in whitened coordinates
    log_det: Floats  # (member, class or 1, 1)
    certainty: Certainty
    features: int  # more than the coordinates, in a span

    @property
    def shared(self) -> bool:
        return len(self.whitening) == 1

    @property
    def numbers_per_row(self) -> int:
        panels = len(self._panels) if len(self.precisions) == 1 and not self.shared else 1
        return len(self.whitening) * self.means.shape[1] // max(panels, 1)

    def log_density(self, X: Floats, plug_in: bool) -> Floats:
        return self.certainty.log_density(*self._measured(X), plug_in)

    def atypicality(self, X: Floats) -> Floats:
        distance, _, size = self._measured(X)
        return self.certainty.nearer(distance, size)

    def is_atypical(self, X: Floats, level: float) -> Mask:
        distance, _, size = self._measured(X)
        sizes, which = np.unique(size, return_inverse=True)
        return distance > self.certainty.reach(level, sizes)[..., which.ravel()]

    def whitened(self, X: Floats) -> Floats:
        """(class, coordinate, row) residuals from each class mean."""
        return self._affine @ self._centred(X).T

    def inner(self, products: Floats) -> Floats:
        """(member, class, row) inner products, from element-wise products of whitened vectors."""
        return (self.precisions.transpose(1, 0, 2) @ products).transpose(1, 0, 2)

    def distances(self, X: Floats) -> Floats:
        """(member, class, row) distances of complete rows."""
        centred, (members, _, size) = self._centred(X).T, self.precisions.shape
        if self._expansion is not None:
            whitened = self.whitening[0] @ centred[1:]
            squares = np.square(whitened, out=whitened)
            distance = (self._expansion @ centred).reshape(members, len(self.means), len(X))
            distance += (self.precisions[:, 0] @ squares)[:, None]
            return distance
        if members > 1:
            whitened = self._affine.reshape(-1, size + 1) @ centred
            whitened *= whitened
            return self.inner(whitened.reshape(len(self.means), size, len(X)))
        distance = np.zeros((1, len(self.means), len(X)))
        for panel in self._panels:
            whitened = (panel @ centred[: panel.shape[1]]).reshape(len(self.means), -1, len(X))
            distance += np.einsum("kdn,kdn->kn", whitened, whitened)
        return distance

    def _measured(self, X: Floats) -> tuple[Floats, Floats, Floats | int]:
        """Distance, log determinant and number of the observed features."""
        if not has_gaps(X):
            return self.distances(X), self.log_det, self.features
        distance, log_det = marginal_distances(X, self.means, self.whitening, self.precisions)
        return distance, self.log_det + log_det, self.features - np.isnan(X).sum(axis=1)

    def _centred(self, X: Floats) -> Floats:
        """Rows around the origin, behind a column of ones that carries the class means."""
        centred = np.empty((len(X), X.shape[1] + 1))
        centred[:, 0] = 1
        np.subtract(X, self._origin, out=centred[:, 1:])
        return centred

    @cached_property
    def _origin(self) -> Floats:
        return self.means.mean(axis=0)

    @cached_property
    def _affine(self) -> Floats:
        classes, size = self.means.shape
        affine = np.empty((classes, size, size + 1))
        affine[:, :, :1] = self.whitening @ (self._origin - self.means)[:, :, None]
        affine[:, :, 1:] = self.whitening
        return affine

    @cached_property
    def _panels(self) -> list[Floats]:
        """Bands of the triangular map, which skip most of its zeros."""
        size = self.means.shape[1]
        height = max(8, size // 8)
        bands = [
            self._affine[:, top : top + height, : top + height + 1]
            for top in range(0, size, height)
        ]
        return [band.reshape(-1, band.shape[2]) for band in bands]

    @cached_property
    def _expansion(self) -> Floats | None:
        """With a shared covariance, the classes' distances differ by a linear function."""
        if not self.shared:
            return None
        offsets = self._affine[:, :, 0]
        weighted = self.precisions * offsets
        constant = (weighted * offsets).sum(axis=2, keepdims=True)
        if constant.max() > _WELL_CENTRED:
            return None
        linear = np.concatenate([constant, 2 * weighted @ self.whitening[0]], axis=2)
        return linear.reshape(-1, linear.shape[2])


@dataclass(frozen=True)
class NaiveFamily:
    """`naive` members: a product of one-dimensional densities."""

    means: Floats  # (class, feature)
    precisions: Floats  # (member, class, feature)
    certainty: Certainty

    @property
    def numbers_per_row(self) -> int:
        return self.precisions.size + (self.means.size if len(self.precisions) > 1 else 0)

    def log_density(self, X: Floats, plug_in: bool) -> Floats:
        log_det, size = self._log_scales.sum(axis=2, keepdims=True), X.shape[1]
        if has_gaps(X):
            observed = ~np.isnan(X)
            log_det, size = self._log_scales @ observed.T, observed.sum(axis=1)
        if plug_in:
            distance = np.einsum("mkd,kdn->mkn", self.precisions, self.squares(X))
            return self.certainty.log_density(distance, log_det, size, plug_in)
        return self.certainty.student_t(self._log_growth(X), log_det, 1, factors=size)

    def atypicality(self, X: Floats) -> Floats:
        """(df - 1/2) log(1 + t^2 / df) is close to a squared normal score, so the sum over the
        features is close to chi-square."""
        scores = (self.certainty.df - 0.5) * self._log_growth(X)
        return chdtr(np.maximum((~np.isnan(X)).sum(axis=1), 1), np.maximum(scores, 0))

    def is_atypical(self, X: Floats, level: float) -> Mask:
        return self.atypicality(X) > level

    def squares(self, X: Floats) -> Floats:
        """(class, feature, row) squared residuals, zero where a value is missing."""
        columns = np.ascontiguousarray(X.T)
        residuals = columns - self.means[:, :, None]
        if has_gaps(columns):
            np.copyto(residuals, 0.0, where=np.isnan(columns))
        return np.square(residuals, out=residuals)

    def _log_growth(self, X: Floats) -> Floats:
        squares, factors = self.squares(X)[None], self.precisions * self.certainty.discount
        growth = np.multiply(
            squares, factors[..., None], out=squares if len(factors) == 1 else None
        )
        growth += 1
        with np.errstate(over="ignore"):
            product = growth.prod(axis=2)  # one logarithm a row, not one a cell
        return np.log(growth).sum(axis=2) if np.isinf(product).any() else np.log(product)

    @cached_property
    def _log_scales(self) -> Floats:
        return -np.log(self.precisions)


type Family = FullFamily | NaiveFamily


def single_family(posterior: NormalWishart, reference: bool = False) -> Family:
    """A family of one. The reference rule plugs in scatter / dof, not the posterior mean."""
    certainty = _certainty(posterior, np.zeros(1), reference)
    if posterior.structure == "naive":
        return NaiveFamily(posterior.mean, 1 / posterior.scale[None], certainty)
    roots, size = np.linalg.cholesky(posterior.scale), posterior.matrix_size
    log_det = _log_det(roots)[None, :, None]
    ones = np.ones((1, len(roots), size))
    return FullFamily(posterior.mean, _inverse(roots), ones, log_det, certainty, size)


def ridge_family(base: NormalWishart, target: Floats, ridges: Floats, strengths: Floats) -> Family:
    """Members whose scale is base.scale + ridge * target, with `strengths` more degrees of freedom.

    `ridges` is (member, class or 1). One eigendecomposition a class serves every member.
    """
    certainty = _certainty(base, strengths, reference=False)
    if base.structure == "naive":
        return NaiveFamily(base.mean, 1 / (base.scale + ridges[..., None] * target), certainty)
    root = np.linalg.cholesky(target)[None]
    unwhitening = _inverse(root)[0]
    spectrum, axes = np.linalg.eigh(unwhitening @ base.scale @ unwhitening.T)
    scales = np.maximum(spectrum, 0) + ridges[..., None]
    log_det = np.log(scales).sum(axis=2, keepdims=True) + _log_det(root)
    return FullFamily(base.mean, axes.mT @ unwhitening, 1 / scales, log_det, certainty, len(target))


def _certainty(posterior: NormalWishart, strengths: Floats, reference: bool) -> Certainty:
    dof, size = (strengths[:, None] + posterior.dof)[..., None], posterior.matrix_size
    divisor = dof if reference else dof - size - 1
    return Certainty(dof - size + 1, posterior.mean_weight[None, :, None], divisor)


def _inverse(roots: Floats) -> Floats:
    return np.array([dtrtri(root, lower=True)[0] for root in roots]) if roots.size else roots


def _log_det(roots: Floats) -> Floats:
    return 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
