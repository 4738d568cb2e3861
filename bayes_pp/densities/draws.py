"""Draws of the class distributions, and the densities of rows under them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayes_pp.core.density import DIMS
from bayes_pp.core.observations import by_pattern
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.student import Certainty

TILE_NUMBERS = 300_000  # small enough to stay in cache
MATRIX_NUMBERS = 2_000_000
FARTHEST = 1e100  # in standard deviations; its square is still a float


def patterns(X: Floats) -> list[tuple[Mask, Integers]]:
    """Each pattern of observed features, with the rows that have it."""
    missing = np.isnan(X)
    return [(~missing[rows[0]], rows) for rows, _ in by_pattern(missing)]


@dataclass(frozen=True)
class Tile:
    """Some rows under some draws of one class."""

    label: int
    rows: Integers
    draws: slice
    distance: Floats  # (row, draw) squared Mahalanobis distances over the observed features
    log_density: Floats  # (row, draw)


@dataclass(frozen=True)
class ClassDraws(Saved, kind="class_draws"):
    """Gaussian classes, or Student-t classes with scale matrix `cov`, in the data's units."""

    STATE = {name: ("sample", *DIMS[name]) for name in ("class_prior", "mu", "cov")} | {
        "nu": ("sample", "class_label")
    }

    class_prior: Floats  # (draw, class)
    mu: Floats  # (draw, class, feature)
    cov: Floats  # (draw, class, feature, feature)
    nu: Floats | None  # (draw, class); infinite for a Gaussian

    @classmethod
    def of(cls, variables: Mapping[Any, Any]) -> Self:
        """From arrays whose first axes are chain and draw."""
        prior, mu, cov = (_flat(variables[name]) for name in ("class_prior", "mu", "cov"))
        if "nu" not in variables:
            return cls(prior, mu, cov, None)
        nu = _flat(variables["nu"]).reshape(len(mu), -1)
        return cls(prior, mu, cov, np.broadcast_to(nu, prior.shape).copy())

    def __len__(self) -> int:
        return len(self.mu)

    def averaged(self, precisions: bool = False) -> "ClassDraws":
        """One draw: the posterior means, with the covariances or else their inverses averaged."""
        prior, mu, cov = (part.mean(axis=0)[None] for part in (self.class_prior, self.mu, self.cov))
        if precisions:
            scale = np.sqrt(self.cov[0].diagonal(axis1=1, axis2=2))
            units = scale[:, :, None] * scale[:, None]
            total = sum(np.linalg.inv(draw / units) for draw in self.cov)
            cov = (np.linalg.inv(total / len(self)) * units)[None]
        return ClassDraws(prior, mu, cov, None if self.nu is None else self.nu.mean(axis=0)[None])

    def simulate(self, draw: Integers, label: Integers, rng: np.random.Generator) -> Floats:
        """(..., feature): a row from each pair of a draw and a class."""
        draw, label = np.broadcast_arrays(draw, label)
        rows = rng.standard_normal((draw.size, self.mu.shape[2]))
        pairs = np.ravel_multi_index((draw.ravel(), label.ravel()), self.class_prior.shape)
        step = max(1, MATRIX_NUMBERS // rows.shape[1] ** 2)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            distinct, which = np.unique(pairs[block], return_inverse=True)
            roots = np.linalg.cholesky(self.cov[np.unravel_index(distinct, self.class_prior.shape)])
            rows[block] = np.matvec(roots[which], rows[block])
        if self.nu is not None:
            nu = np.minimum(self.nu[draw, label].reshape(-1, 1), 1e12)
            rows *= np.sqrt(nu / np.maximum(rng.chisquare(nu), 1 / FARTHEST))
        return self.mu[draw, label] + rows.reshape(*draw.shape, -1)

    def log_densities(self, X: Floats) -> Floats:
        """(row, class, draw)."""
        result = np.empty((len(X), self.mu.shape[1], len(self)))
        for tile in self.tiles(X):
            result[tile.rows, tile.label, tile.draws] = tile.log_density
        return result

    def tiles(self, X: Floats, label: int | None = None) -> Iterator[Tile]:
        """Every row under every draw of one class or of all, in pieces of bounded size."""
        _, classes, size = self.mu.shape
        groups, step = patterns(X), max(1, MATRIX_NUMBERS // size**2)
        for k in range(classes) if label is None else [label]:
            for start in range(0, len(self), step):
                draws = slice(start, start + step)
                nu = None if self.nu is None else self.nu[draws, k]
                forms = _QuadraticForms(self.mu[draws, k], self.cov[draws, k])
                for seen, own in groups:
                    for rows, distance, log_det in forms.distances(X, seen, own):
                        density = _log_density(distance, log_det, int(seen.sum()), nu)
                        yield Tile(k, rows, draws, distance, density)


class _QuadraticForms:
    """Distances to many Gaussians as one matrix product with the rows' pairwise products."""

    def __init__(self, mu: Floats, cov: Floats) -> None:
        self.centre = np.median(mu, axis=0)
        self.scale = np.sqrt(np.median(cov.diagonal(axis1=1, axis2=2), axis=0))
        cov, mu = cov / np.outer(self.scale, self.scale), (mu - self.centre) / self.scale
        size = len(self.centre)
        precision = np.linalg.inv(cov)
        pull = np.matvec(precision, mu)
        # With a 1 appended to a row z, its distance is z' form z.
        self.form = np.empty((size + 1, size + 1, len(mu)))
        self.form[:size, :size] = precision.transpose(1, 2, 0)
        self.form[size, :size] = self.form[:size, size] = -pull.T
        self.form[size, size] = np.vecdot(pull, mu)
        self.pairs = np.triu_indices(size + 1)
        self.coefficients = self.form[self.pairs] * (2 - np.eye(size + 1))[self.pairs][:, None]
        self.log_det = np.linalg.slogdet(cov).logabsdet

    def distances(
        self, X: Floats, seen: Mask, own: Integers
    ) -> Iterator[tuple[Integers, Floats, Floats]]:
        """Rows, their distances and the log determinant, over the `seen` features alone."""
        gaps = np.flatnonzero(~seen)
        # Minimising the distance over a missing feature integrates it out: a Schur complement.
        slopes = self.form[gaps]
        log_det = self.log_det + 2 * np.log(self.scale[seen]).sum()
        for j, gap in enumerate(gaps):
            log_det = log_det + np.log(slopes[j, gap])
            slopes[j] /= np.sqrt(slopes[j, gap])
            slopes[j + 1 :] -= slopes[j, gaps[j + 1 :], None] * slopes[j]
        step = max(16, TILE_NUMBERS // max(self.coefficients.shape))
        for start in range(0, len(own), step):
            rows = own[start : start + step]
            z = np.ones((len(rows), len(seen) + 1))
            z[:, :-1] = np.nan_to_num((X[rows] - self.centre) / self.scale)
            z = z.clip(-FARTHEST, FARTHEST)
            distance = (z[:, self.pairs[0]] * z[:, self.pairs[1]]) @ self.coefficients
            for slope in slopes:
                distance -= (z @ slope) ** 2
            yield rows, np.maximum(distance, 0, out=distance), log_det


def _log_density(distance: Floats, log_det: Floats, size: int, nu: Floats | None) -> Floats:
    """A Student-t with known mean is the predictive whose scale matrix is nu times its own."""
    df = np.ones(1) if nu is None else np.minimum(nu, 1e8)
    known = Certainty(df, mean_weight=np.array(1e300), divisor=df)
    return known.log_density(distance / df, log_det + size * np.log(df), size, plug_in=nu is None)


def _flat(values: Any) -> Floats:
    values = np.asarray(values)
    return values.reshape(-1, *values.shape[2:])
