"""More features than rows: keep the scatter as its few axes, and work in their span."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.statistics import ClassStatistics, class_statistics, rows_by_class

_ALWAYS_DENSE = 100  # features


@dataclass(frozen=True)
class WideStatistics(Saved, kind="wide_statistics"):
    """Class statistics whose scatter is of low rank plus a diagonal: axes' axes + diag(loose)."""

    STATE = {
        "counts": ("class_label",),
        "means": ("class_label", "feature"),
        "axes": ("axis", "feature"),
        "owners": ("axis",),
        "loose": ("class_label", "feature"),
    }

    counts: Floats  # (class,)
    means: Floats  # (class, feature)
    axes: Floats  # (axis, feature)
    owners: Integers  # (axis,) the class of each
    loose: Floats  # (class, feature) the conditional variances of imputed values

    @cached_property
    def diagonal(self) -> Floats:
        return self.loose + [np.square(axes).sum(axis=0) for axes in self._axes_by_class()]

    def select(self, features: Integers) -> Self:
        if len(features) == self.means.shape[1]:
            return self
        parts = {name: getattr(self, name)[:, features] for name in ("means", "axes", "loose")}
        return replace(self, **parts)

    def dense(self) -> ClassStatistics:
        require_matrices(*self.means.shape)
        scatter = np.array([axes.T @ axes for axes in self._axes_by_class()])
        np.einsum("kii->ki", scatter)[:] += self.loose
        return ClassStatistics(self.counts, self.means, scatter)

    def _axes_by_class(self) -> list[Floats]:
        return [self.axes[self.owners == k] for k in range(len(self.counts))]


type Statistics = ClassStatistics | WideStatistics


@dataclass(frozen=True)
class Span:
    """Orthonormal coordinates for the standardised axes and class means.

    Outside their span, a scale matrix is a multiple of the identity. So one last coordinate, the
    length of the row's component there, stands for all those directions.
    """

    wide: WideStatistics
    centre: Floats  # (feature,)
    variances: Floats  # (feature,)
    vectors: Floats  # (feature, vector) the standardised axes and means
    gram: Floats  # their inner products over the observed features
    observed: Mask  # (feature,)

    @classmethod
    def of(cls, wide: WideStatistics, centre: Floats, variances: Floats) -> Self:
        vectors = np.hstack([wide.axes.T, (wide.means - centre).T]) / np.sqrt(variances)[:, None]
        vectors = np.ascontiguousarray(vectors)
        observed = np.ones(len(centre), dtype=bool)
        return cls(wide, centre, variances, vectors, vectors.T @ vectors, observed)

    def given(self, observed: Mask) -> Self:
        """For rows that have only some features. A few missing ones cost only a downdate."""
        few = observed.mean() > 0.5
        part = self.vectors[~observed if few else observed]
        gram = self.gram - part.T @ part if few else part.T @ part
        return replace(self, gram=gram, observed=observed)

    @property
    def features(self) -> int:
        return int(self.observed.sum())

    @cached_property
    def statistics(self) -> ClassStatistics:
        """The class statistics in these coordinates, with `loose` spread evenly over them."""
        wide = self.wide
        axes, means = np.split(np.pad(self._root, ((0, 0), (0, 1))), [len(wide.axes)])
        loose = wide.loose @ (self.observed / self.variances)[:, None] / max(self.features, 1)
        return WideStatistics(wide.counts, means, axes, wide.owners, loose + 0 * means).dense()

    def project(self, X: Floats) -> Floats:
        """(row, coordinate) the rows in these coordinates."""
        standardised = np.where(self.observed, (X - self.centre) / np.sqrt(self.variances), 0)
        products = (standardised @ self.vectors).T
        inside = solve_triangular(self._root, products, lower=True, check_finite=False).T
        outside = np.vecdot(standardised, standardised) - np.vecdot(inside, inside)
        return np.column_stack([inside, np.sqrt(np.maximum(outside, 0))])

    def unproject(self, slopes: Floats) -> Floats:
        """(function, feature) slopes of linear functions of all but the last coordinate."""
        duals = solve_triangular(self._root.T, slopes[:, :-1].T, check_finite=False)
        return (self.vectors @ duals).T / np.sqrt(self.variances)

    def log_det_outside(self, scale: Floats) -> Floats:
        """What log |scale matrix| lacks in these coordinates, given the last one's `scale`."""
        units = np.log(self.variances[self.observed]).sum()
        return (self.features - len(self.gram) - 1) * np.log(scale) + units

    @cached_property
    def _root(self) -> Floats:
        # The vectors are linearly dependent, so the Gram matrix needs a jitter.
        return np.linalg.cholesky(self.gram + np.diag(2e-13 * (self.gram.diagonal() + 1)))


def is_wide(rows: Rows) -> bool:
    return rows.X.shape[1] > max(len(rows.y) + len(rows.labels), _ALWAYS_DENSE)


def wide_statistics(rows: Rows) -> WideStatistics:
    summary = class_statistics(rows, diagonal=True)
    residuals = (rows.X - summary.means[rows.y]) * np.sqrt(rows.frequencies)[:, None]
    deviations = np.sqrt(summary.scatter.sum(axis=0))
    deviations[~(deviations > 0)] = 1
    if np.isfinite(summary.scatter).all():
        # Principal axes have the rows' scatter, but are not the rows, which a model never holds.
        for own in rows_by_class(rows.y, len(rows.labels)):
            standardised = residuals[own] / deviations
            residuals[own] = np.linalg.eigh(standardised @ standardised.T)[1].T @ residuals[own]
    loose = np.zeros_like(summary.scatter)
    return WideStatistics(summary.counts, summary.means, residuals, rows.y, loose)


def require_matrices(classes: int, features: int) -> None:
    require_room(
        4 * classes * features**2,
        f"Working with {classes:,} covariance matrices of {features:,} features",
        "Use fewer features, or `model='naive'`.",
    )
