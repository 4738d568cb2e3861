"""More features than rows: keep the scatter as its few axes, and work in their span."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_pp.core.limits import require_room
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.statistics import ClassStatistics, class_statistics, rows_by_class

_ALWAYS_DENSE = 100  # features


@dataclass(frozen=True)
class WideStatistics:
    """Class statistics whose scatter is axes' axes + diag(loose)."""

    counts: Floats  # (class,)
    means: Floats  # (class, feature)
    axes: Floats  # (axis, feature)
    owners: Integers  # (axis,) the class of each
    loose: Floats  # (class, feature) scatter that missing values add

    @property
    def diagonal(self) -> Floats:
        return self.loose + [np.square(axes).sum(axis=0) for axes in self._axes_by_class()]

    def select(self, features: Integers) -> Self:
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

    One last coordinate is the length of what lies outside them. Every such direction has the
    same variance, so one stands for all.
    """

    centre: Floats  # (feature,)
    variances: Floats  # (feature,)
    basis: Floats  # (feature, coordinate)
    statistics: ClassStatistics  # in these coordinates

    @classmethod
    def of(cls, wide: WideStatistics, centre: Floats, variances: Floats) -> Self:
        vectors = np.vstack([wide.axes, wide.means - centre]) / np.sqrt(variances)
        basis, coordinates = np.linalg.qr(vectors.T)
        axes, means = np.split(np.pad(coordinates.T, ((0, 0), (0, 1))), [len(wide.axes)])
        loose = (wide.loose / variances).sum(axis=1, keepdims=True) / max(len(variances), 1)
        inside = WideStatistics(wide.counts, means, axes, wide.owners, loose + 0 * means)
        return cls(centre, variances, basis, inside.dense())

    def project(self, X: Floats) -> Floats:
        standardised = (X - self.centre) / np.sqrt(self.variances)
        inside = standardised @ self.basis
        outside = np.square(standardised).sum(axis=1) - np.square(inside).sum(axis=1)
        return np.column_stack([inside, np.sqrt(np.maximum(outside, 0))])

    def log_det_outside(self, scale: Floats) -> Floats:
        """What log |scale matrix| lacks in these coordinates, given the last one's `scale`."""
        features, inside = self.basis.shape
        return (features - inside - 1) * np.log(scale) + np.log(self.variances).sum()


def is_wide(rows: Rows) -> bool:
    return rows.X.shape[1] > max(len(rows.y) + len(rows.labels), _ALWAYS_DENSE)


def wide_statistics(rows: Rows) -> WideStatistics:
    summary = class_statistics(rows, diagonal=True)
    residuals = (rows.X - summary.means[rows.y]) * np.sqrt(rows.frequencies)[:, None]
    spread = np.sqrt(summary.scatter.sum(axis=0))
    spread[~(spread > 0)] = 1
    if np.isfinite(summary.scatter).all():
        # Principal axes have the rows' scatter, but are not the rows, which a model never holds.
        for own in rows_by_class(rows.y, len(rows.labels)):
            standardised = residuals[own] / spread
            residuals[own] = np.linalg.eigh(standardised @ standardised.T)[1].T @ residuals[own]
    loose = np.zeros_like(summary.scatter)
    return WideStatistics(summary.counts, summary.means, residuals, rows.y, loose)


def require_matrices(classes: int, features: int) -> None:
    require_room(
        4 * classes * features**2,
        f"Working with {classes:,} covariance matrices of {features:,} features",
        'Use fewer features, or model="naive".',
    )
