"""Posteriors factorised for prediction. A family is the members that share one factorisation.

`distance`, `log_det` and `size` are as in student.py. Results are (member, class, row).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import chdtrc, chdtri

from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Mask
from bayes_pp.densities.gaussian.conditional import (
    bounds_and_sides,
    condition_on_ranges,
    given_observed,
)
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.gaussian.student import StudentT, log_cdf

# Beyond this squared distance between classes, expanding the square would lose six digits.
WELL_CENTRED = 1e6


@dataclass(frozen=True)
class FullFamily:
    """`qda` or `lda` members, whose inverse scale matrices are W' diag(precisions) W.

    All members of a class have the same `whitening` W, so a row is multiplied by it only once.
    """

    means: Floats  # (class, coordinate)
    whitening: Floats  # (class or 1, coordinate, coordinate); lower triangular for one member
    precisions: Floats  # (member, class or 1, coordinate), in whitened coordinates
    log_det: Floats  # (member, class or 1, 1)
    student: StudentT
    features: int  # more than the coordinates, in a span

    @property
    def shared(self) -> bool:
        return len(self.whitening) == 1

    @property
    def numbers_per_row(self) -> int:
        panels = len(self._panels) if len(self.precisions) == 1 and not self.shared else 1
        return len(self.whitening) * self.means.shape[1] // max(panels, 1)

    def log_density(self, rows: Observations, plug_in: bool) -> Floats:
        distance, log_det, size, in_ranges = self._measured(rows, plug_in)
        log_density = self.student.log_density(distance, log_det, size, plug_in)
        return log_density if rows.bounds is None else log_density + in_ranges

    def tail(self, rows: Observations) -> Floats:
        distance, _, size, _ = self._measured(rows)
        return self.student.tail(distance, size)

    def largest_tail(self, rows: Observations) -> Floats:
        if rows.has_missing:
            return self.tail(rows).max(axis=1)
        return self.student.largest_tail(self.distances(rows.X), self.features)

    def discriminants(self) -> tuple[Floats, Floats]:
        """Slopes and intercepts of the plug-in log odds against the first class, if `shared`."""
        offsets = self.means[1:] - self.means[0]
        weighted = offsets @ self.whitening[0].T * self.precisions[0]
        slopes = weighted @ self.whitening[0] * self.student.divisor[0]
        return slopes, -np.vecdot(slopes, self.means[0] + offsets / 2)

    def is_beyond(self, rows: Observations, tail: float) -> Mask:
        distance, _, size, _ = self._measured(rows)
        sizes, which = np.unique(size, return_inverse=True)
        return (distance > self.student.reach(tail, sizes)[..., which.ravel()]) & (size > 0)

    def variance(self, rows: Observations) -> Floats:
        distance, _, size, _ = self._measured(rows)
        variance = self.student.variance(distance, size, self.shared)
        if not self.shared:
            return variance
        # Against the nearest class, the log odds are the bilinear form u' precision v, where u is
        # the difference of the means and v is x - midpoint. Under a Wishart precision its variance
        # is dof (|u|^2 |v|^2 + (u'v)^2). |u|^2 is taken to shrink with the share of missing values.
        closest = distance.min(axis=1, keepdims=True)
        members = np.arange(len(distance))[:, None]
        separation = self._separations[members, :, distance.argmin(axis=1)].mT
        separation = separation * (size / max(self.features, 1))
        to_midpoint = np.maximum((distance + closest) / 2 - separation / 4, 0)
        bilinear = separation * to_midpoint + (distance - closest) ** 2 / 4
        return variance + (self.student.df + size) * bilinear / (1 + closest) ** 2

    def whitened(self, X: Floats) -> Floats:
        """(class, coordinate, row) residuals from each class mean."""
        return self._affine @ self._centred(X).T

    def inner(self, products: Floats) -> Floats:
        """(member, class, row) inner products, from element-wise products of whitened vectors."""
        return (self.precisions.transpose(1, 0, 2) @ products).transpose(1, 0, 2)

    def distances(self, X: Floats) -> Floats:
        """(member, class, row) distances of complete rows."""
        centred = self._centred(X).T
        members, _, size = self.precisions.shape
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

    def _measured(
        self, rows: Observations, plug_in: bool | None = None
    ) -> tuple[Floats, Floats, Floats | int, Floats | float]:
        """`distance`, `log_det` and `size` of the observed features.

        Last comes the log probability of the censored values' ranges, if `plug_in` is given.
        """
        if not rows.has_missing:
            return self.distances(rows.X), self.log_det, self.features, 0.0
        missing = np.isnan(rows.X)
        size = self.features - missing.sum(axis=1)
        complete = ~missing.any(axis=1)
        shape = len(self.precisions), len(self.means), len(rows)
        distance, log_det, in_ranges = np.zeros((3, *shape))
        if complete.any():
            distance[..., complete] = self.distances(rows.X[complete])
        for given in given_observed(rows.X, self.means, self.inverse_scales):
            distance[..., given.rows] = given.distance
            log_det[..., given.rows] = given.log_det
            if rows.bounds is not None and plug_in is not None:
                multiple, df = self.student.given(given.distance, size[given.rows], plug_in)
                bounds = rows.bounds[:, given.rows, given.missing][:, :, None, None]
                ranges = condition_on_ranges(given.mean, given.scale * multiple, bounds, df)
                in_ranges[..., given.rows] = ranges[0]
        return distance, self.log_det + log_det, size, in_ranges

    @cached_property
    def inverse_scales(self) -> Floats:
        """(member, class or 1, coordinate, coordinate)."""
        return (self.whitening.mT * self.precisions[:, :, None]) @ self.whitening

    @cached_property
    def _separations(self) -> Floats:
        """(member, class, class) distances between the means."""
        return self.distances(self.means)

    def _centred(self, X: Floats) -> Floats:
        """(row, 1 + coordinate) a column of ones, then the rows minus the mean of the means."""
        order: Any = "F" if X.shape[1] < 24 else "C"  # NumPy is slow along a short axis
        centred = np.empty((len(X), X.shape[1] + 1), order=order)
        centred[:, 0] = 1
        np.subtract(X, self._origin, out=centred[:, 1:], order=order)
        return centred

    @cached_property
    def _origin(self) -> Floats:
        return self.means.sum(axis=0) / len(self.means)

    @cached_property
    def _affine(self) -> Floats:
        """(class, coordinate, 1 + coordinate) the map from `_centred` rows to W (x - mean)."""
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
        """With a shared covariance, |x - mean|^2 = |x|^2 + a linear function: its coefficients."""
        if not self.shared:
            return None
        offsets = self._affine[:, :, 0]
        weighted = self.precisions * offsets
        constant = (weighted * offsets).sum(axis=2, keepdims=True)
        if constant.max() > WELL_CENTRED:
            return None
        linear = np.concatenate([constant, 2 * weighted @ self.whitening[0]], axis=2)
        return linear.reshape(-1, linear.shape[2])


@dataclass(frozen=True)
class NaiveFamily:
    """`naive` members: a product of one-dimensional densities."""

    means: Floats  # (class, feature)
    precisions: Floats  # (member, class, feature)
    student: StudentT

    @property
    def numbers_per_row(self) -> int:
        return self.precisions.size + (self.means.size if len(self.precisions) > 1 else 0)

    def log_density(self, rows: Observations, plug_in: bool) -> Floats:
        X = rows.X
        log_det = self._log_scales.sum(axis=2, keepdims=True)
        size = X.shape[1]
        if rows.has_missing:
            observed = ~np.isnan(X)
            log_det = self._log_scales @ observed.T
            size = observed.sum(axis=1)
        if plug_in:
            distance = np.einsum("mkd,kdn->mkn", self.precisions, self.squares(X))
            log_density = self.student.log_density(distance, log_det, size, plug_in)
        else:
            log_density = self.student.student_t(self._log_growth(X), log_det, 1, factors=size)
        return log_density if rows.bounds is None else log_density + self.in_ranges(rows, plug_in)

    def in_ranges(self, rows: Observations, plug_in: bool) -> Floats:
        """(member, class, row) log probability of the censored values' ranges."""
        assert rows.bounds is not None
        row, feature = np.nonzero(rows.censored)
        bound, side = bounds_and_sides(rows.bounds[:, row, feature])
        multiple, df = self.student.given(0.0, 0, plug_in)
        inverse_deviations = (self.precisions[..., feature] / multiple) ** 0.5
        t = side * (bound - self.means[:, feature]) * inverse_deviations
        total = np.zeros((len(rows), *t.shape[:2]))
        np.add.at(total, row, np.moveaxis(log_cdf(t, df), -1, 0))
        return np.moveaxis(total, 0, -1)

    def tail(self, rows: Observations) -> Floats:
        """By a chi-square approximation.

        (df - 1/2) log(1 + t^2 / df) is close to a squared normal score, and the features add up.
        """
        scores, sizes = self._scores(rows)
        return chdtrc(sizes, np.maximum(scores, 0))

    def largest_tail(self, rows: Observations) -> Floats:
        scores, sizes = self._scores(rows)
        return chdtrc(sizes, np.maximum(scores.min(axis=1), 0))

    def is_beyond(self, rows: Observations, tail: float) -> Mask:
        scores, sizes = self._scores(rows)
        distinct, which = np.unique(sizes, return_inverse=True)
        return scores > chdtri(distinct, tail)[which]

    def _scores(self, rows: Observations) -> tuple[Floats, np.ndarray]:
        sizes = np.maximum((~np.isnan(rows.X)).sum(axis=1), 1)
        return (self.student.df - 0.5) * self._log_growth(rows.X), sizes

    def variance(self, rows: Observations) -> Floats:
        student = self.student
        by_feature = StudentT(
            student.df[..., None], student.mean_weight[..., None], student.divisor
        )
        distances = self.precisions[..., None] * self.squares(rows.X)
        return by_feature.variance(distances, ~np.isnan(rows.X.T)).sum(axis=2)

    def squares(self, X: Floats) -> Floats:
        """(class, feature, row) squared residuals, zero where a value is missing."""
        columns = np.ascontiguousarray(X.T)
        residuals = columns - self.means[:, :, None]
        if Observations(columns).has_missing:
            np.copyto(residuals, 0.0, where=np.isnan(columns))
        return np.square(residuals, out=residuals)

    def _log_growth(self, X: Floats) -> Floats:
        """The sum over the features of log(1 + discount * distance)."""
        squares = self.squares(X)[None]
        factors = (self.precisions * self.student.discount)[..., None]
        growth = np.multiply(squares, factors, out=squares if len(factors) == 1 else None)
        growth += 1
        with np.errstate(over="ignore"):
            product = growth.prod(axis=2)  # one logarithm a row, not one a cell
        return np.log(growth).sum(axis=2) if np.isinf(product).any() else np.log(product)

    @cached_property
    def _log_scales(self) -> Floats:
        return -np.log(self.precisions)


type Family = FullFamily | NaiveFamily


def explicit_family(posterior: NormalWishart, reference: bool) -> Family:
    """A family of one. The reference rule plugs in scatter / dof, not the posterior mean."""
    dof = posterior.dof[None, :, None]
    size = posterior.matrix_size
    divisor = dof if reference else dof - size - 1
    student = StudentT(dof - size + 1, posterior.mean_weight[None, :, None], divisor)
    return single_family(posterior.mean, posterior.scale, student)


def single_family(means: Floats, scale: Floats, student: StudentT) -> Family:
    if scale.ndim == 2:
        return NaiveFamily(means, 1 / scale[None], student)
    whitening, log_det = _inverse_roots(scale)
    precisions = np.ones((1, *scale.shape[:2]))
    return FullFamily(means, whitening, precisions, log_det[None, :, None], student, means.shape[1])


def ridge_family(
    means: Floats, base: Floats, target: Floats, ridges: Floats, student: StudentT
) -> Family:
    """Members whose scale is base + ridge * target, for (member, class or 1) `ridges`.

    One eigendecomposition a class serves every member. `target` may be its diagonal alone.
    """
    if base.ndim == 2:
        return NaiveFamily(means, 1 / (base + ridges[..., None] * target), student)
    if len(ridges) == 1:
        ridge = ridges[0, :, None, None] * (np.diag(target) if target.ndim == 1 else target)
        return single_family(means, base + ridge, student)
    if target.ndim == 1:
        inverse = target**-0.5
        log_det = np.log(target).sum()
        spectrum, axes = np.linalg.eigh(inverse[:, None] * base * inverse)
        whitening = axes.mT * inverse
    else:
        inverse, log_det = _inverse_roots(target[None])
        spectrum, axes = np.linalg.eigh(inverse @ base @ inverse.mT)
        whitening = axes.mT @ inverse
    scales = np.maximum(spectrum, 0) + ridges[..., None]
    log_det = np.log(scales).sum(axis=2, keepdims=True) + log_det
    return FullFamily(means, whitening, 1 / scales, log_det, student, len(target))


def _inverse_roots(matrices: Floats) -> tuple[Floats, Floats]:
    """The inverses of the matrices' Cholesky factors, and the matrices' log determinants."""
    roots = np.linalg.cholesky(matrices)
    inverses = np.array([dtrtri(root, lower=True)[0] for root in roots]) if roots.size else roots
    return inverses, 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
