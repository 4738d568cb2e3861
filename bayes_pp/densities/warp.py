"""Skewed features, made symmetric by a signed logarithm that does not depend on their units."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_pp.core.density import Density, Description, Wrapper, qualified
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats

_SCALES = np.array([0.4, 1.2, 4.0])  # times the typical distance from the anchor
_GAIN = 1.5  # in log likelihood, over no warp
_MOST_ROWS = 500


@dataclass(frozen=True)
class Warp(Wrapper, kind="warp"):
    """x becomes sign(u) log(1 + |u|), where u = (x - anchor) / scale.

    The Jacobian is the same for every class, so it matters only when the warp is chosen.
    """

    STATE = {"inner": (), "anchors": ("feature",), "scales": ("feature",)}

    anchors: Floats
    scales: Floats  # 0 leaves the feature as it is

    def inside(self, rows: Observations) -> Observations:
        return warped(rows, self.anchors, self.scales)

    def outside(self, X: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            straight = self.anchors + self.scales * np.copysign(np.expm1(abs(X).clip(0, 50)), X)
        return np.where(self.scales > 0, straight, X)

    def describe(self) -> list[Description]:
        return qualified(self.inner.describe(), "skew removed" if self.scales.any() else "")

    def marginal(self, features: np.ndarray) -> Density:
        return Warp(self.inner.marginal(features), self.anchors[features], self.scales[features])


def warped[T: Observations](rows: T, anchors: Floats, scales: Floats) -> T:
    bent = np.flatnonzero(scales)

    def bend(values: Floats) -> Floats:
        u = (values[..., bent] - anchors[bent]) / scales[bent]
        values = values.copy()
        values[..., bent] = np.copysign(np.log(1 + abs(u)), u)
        return values

    if not len(bent):
        return rows
    return replace(rows, X=bend(rows.X), bounds=None if rows.bounds is None else bend(rows.bounds))


def choose_warp(rows: Rows) -> tuple[Floats, Floats]:
    """Each feature's anchor and scale, by the likelihood of Gaussian classes of one variance."""
    X = rows.at_limits
    step = len(rows) // _MOST_ROWS + 1
    lowest = np.fmin.reduce(X)
    highest = np.fmax.reduce(X)
    X = X[::step]
    y = rows.y[::step]
    # Values at a limit would look like a spike, which a strong warp always fits best.
    seen = ~np.isnan(rows.X[::step])
    belongs = (y == np.arange(len(rows.labels))[:, None]).astype(float)
    counts = np.maximum(belongs @ seen, 1)
    size = seen.sum(axis=0)

    def residuals(values: Floats) -> Floats:
        return (values - (belongs @ values / counts)[..., y, :]) * seen

    def log_likelihood(values: Floats) -> Floats:
        left = residuals(values)
        squares = np.einsum("...nd,...nd->...d", left, left)
        return -size / 2 * np.log(squares + 1e-9 * np.einsum("...nd,...nd->...d", values, values))

    with np.errstate(divide="ignore", invalid="ignore"):
        # Distances are taken from the end of the range that lies opposite the long tail.
        share = np.where(seen, (X - lowest) / (highest - lowest), 0)
        left = residuals(share)
        from_top = np.einsum("nd,nd,nd->d", left, left, left) < -1e-9
        distances = np.where(from_top, seen - share, share)
        away = distances > 1e-12
        typical = np.exp(np.log(np.where(away, distances, 1)).sum(axis=0) / away.sum(axis=0))
        # Each candidate scale gains its log likelihood, with the Jacobian, over no warp.
        scales = _SCALES[:, None] * typical
        logs = np.log(1 + distances / scales[:, None])
        gains = log_likelihood(logs) - logs.sum(axis=1) - size * np.log(scales)
        gains -= log_likelihood(distances)
    best = gains.argmax(axis=0)
    features = np.arange(X.shape[1])
    helps = (gains[best, features] > _GAIN) & (typical < 1 - 1e-9)  # two values cannot be skewed
    scale = np.where(helps, scales[best, features] * (highest - lowest), 0)
    return np.where(helps, np.where(from_top, highest, lowest), 0), scale
