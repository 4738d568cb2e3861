"""Draws of the class distributions, and the densities of rows under them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import DIMS, feature_coordinates
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.conditional import condition_on_ranges, given_observed
from bayes_pp.densities.gaussian.student import StudentT

FARTHEST = 1e100  # in standard deviations; its square is still a float


@dataclass(frozen=True)
class Tile:
    """Some rows under some draws of one class."""

    label: int
    rows: Integers
    draws: slice
    log_density: Floats  # (row, draw)


@dataclass(frozen=True)
class Draws(ABC):
    """Draws of the class prior, each with a distribution for every class."""

    class_prior: Floats  # (draw, class)

    def __len__(self) -> int:
        return len(self.class_prior)

    @abstractmethod
    def take(self, draws: Integers | slice) -> Self: ...

    @abstractmethod
    def tiles(self, rows: Observations) -> Iterator[Tile]:
        """Every row under every draw of every class, in pieces of bounded size."""

    def thinned(self, most: int) -> Self:
        """At `most` so many draws, evenly spaced."""
        return self.take(slice(None, None, -(-len(self) // most)))

    def log_densities(self, rows: Observations) -> Floats:
        """(row, class, draw) log densities."""
        result = np.empty((len(rows), *self.class_prior.T.shape))
        for tile in self.tiles(rows):
            result[tile.rows, tile.label, tile.draws] = tile.log_density
        return result


@dataclass(frozen=True)
class ClassDraws(Draws, Saved, kind="class_draws"):
    """Gaussian classes, or Student-t classes with scale matrix `cov`, in the data's units."""

    STATE = {name: ("sample", *DIMS[name]) for name in ("class_prior", "mu", "cov")} | {
        "nu": ("sample", "class_label")
    }

    mu: Floats  # (draw, class, feature)
    cov: Floats  # (draw, class, feature, feature)
    nu: Floats | None  # (draw, class); infinite for a Gaussian

    @classmethod
    def of(cls, variables: Mapping[Any, Any]) -> Self:
        """From arrays whose first axes are chain and draw."""
        prior, mu, cov = (flattened(variables[name]) for name in ("class_prior", "mu", "cov"))
        if "nu" not in variables:
            return cls(prior, mu, cov, None)
        nu = flattened(variables["nu"]).reshape(len(mu), -1)
        return cls(prior, mu, cov, np.broadcast_to(nu, prior.shape).copy())

    def take(self, draws: Integers | slice) -> Self:
        nu = None if self.nu is None else self.nu[draws]
        return type(self)(self.class_prior[draws], self.mu[draws], self.cov[draws], nu)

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
        for block in row_blocks(len(rows), rows.shape[1] ** 2):
            distinct, which = np.unique(pairs[block], return_inverse=True)
            roots = np.linalg.cholesky(self.cov[np.unravel_index(distinct, self.class_prior.shape)])
            rows[block] = np.matvec(roots[which], rows[block])
        if self.nu is not None:
            nu = np.minimum(self.nu[draw, label].reshape(-1, 1), 1e12)
            rows *= np.sqrt(nu / np.maximum(rng.chisquare(nu), 1 / FARTHEST))
        return self.mu[draw, label] + rows.reshape(*draw.shape, -1)

    def tiles(self, rows: Observations) -> Iterator[Tile]:
        shown = np.flatnonzero(~np.isnan(rows.at_limits).all(axis=0))
        shown = shown if len(shown) else np.zeros(1, dtype=int)
        rows = rows.select(shown)
        for k in range(self.mu.shape[1]):
            for draws in row_blocks(len(self), len(shown) ** 2 // 2):
                mu = self.mu[draws, k][:, shown]
                cov = self.cov[draws, k][:, shown[:, None], shown]
                nu = None if self.nu is None else np.minimum(self.nu[draws, k], 1e8)
                for own, log_density in _OneClass(mu, cov, nu).log_densities(rows):
                    yield Tile(k, own, draws, log_density)


class _OneClass:
    """Draws of one class, in units in which their matrices are well conditioned."""

    def __init__(self, mu: Floats, cov: Floats, nu: Floats | None) -> None:
        self.centre = np.median(mu, axis=0)
        self.nu = nu
        self.scale = np.sqrt(np.median(cov.diagonal(axis1=1, axis2=2), axis=0))
        cov = cov / np.outer(self.scale, self.scale)
        self.mu = (mu - self.centre) / self.scale
        self.precision = np.linalg.inv(cov)
        self.log_det = np.linalg.slogdet(cov).logabsdet

    def log_densities(self, rows: Observations) -> Iterator[tuple[Integers, Floats]]:
        """Some rows at a time, with their (row, draw) log densities."""
        Z = ((rows.X - self.centre) / self.scale).clip(-FARTHEST, FARTHEST)
        missing = np.isnan(rows.X)
        log_units = 2 * ~missing @ np.log(self.scale)[:, None]
        for own, distance in self._distances(Z, np.flatnonzero(~missing.any(axis=1))):
            yield own, self._log_density(distance, log_units[own[0]], Z.shape[1])
        for given in given_observed(Z, self.mu, self.precision[None]):  # each draw as a class
            own = given.rows
            size = Z.shape[1] - missing[own].sum(axis=1)
            distance = given.distance[0]
            found = self._log_density(
                distance.T, log_units[own] + given.log_det[0].T, size[:, None]
            )
            if rows.bounds is not None:
                bounds = (rows.bounds[:, own] - self.centre) / self.scale
                bounds = bounds[:, np.arange(len(own)), given.missing][:, :, None, None]
                df = None if self.nu is None else self.nu[:, None] + size
                scale = given.scale * (1 if df is None else (df - size + distance) / df)
                found += condition_on_ranges(given.mean, scale, bounds, df)[0][0].T
            yield own, found

    def _distances(self, Z: Floats, rows: Integers) -> Iterator[tuple[Integers, Floats]]:
        """Squared Mahalanobis distances of complete rows under all draws.

        z'Pz - 2 z'Pm + m'Pm is linear in the products z_i z_j, so one matrix product gives all.
        """
        first, second = np.triu_indices(Z.shape[1])
        pull = np.matvec(self.precision, self.mu)
        squares = self.precision[:, first, second] * (1 + (first != second))
        coefficients = np.column_stack([squares, -2 * pull, np.vecdot(pull, self.mu)]).T
        for block in row_blocks(len(rows), 3 * max(coefficients.shape), at_least=16):
            own = rows[block]
            z = Z[own]
            terms = np.column_stack([z[:, first] * z[:, second], z, np.ones(len(z))])
            distance = terms @ coefficients
            yield own, np.maximum(distance, 0, out=distance)

    def _log_density(self, distance: Floats, more_log_det: Floats, size: Floats | int) -> Floats:
        """A Student-t with known mean is the predictive whose scale matrix is nu times its own."""
        df = np.ones(1) if self.nu is None else self.nu
        known = StudentT(df, mean_weight=np.array(1e300), divisor=df)
        log_det = self.log_det + size * np.log(df) + more_log_det
        return known.log_density(distance / df, log_det, size, plug_in=self.nu is None)


def label_paths(variables: Mapping[Any, Any]) -> Floats:
    """(draw, class, recorded label) probability of being of a class and recorded as a label."""
    class_prior = flattened(variables["class_prior"])
    same = np.eye(class_prior.shape[1])
    recorded_as = flattened(variables["recorded_as"]) if "recorded_as" in variables else same
    return class_prior[:, :, None] * recorded_as


def coordinates(rows: Rows) -> dict[str, list]:
    """The dimensions of draws, and of the PyMC models, for these rows."""
    labels = list(rows.labels)
    coords: dict[str, list] = {
        "class_label": labels,
        "class_label_bis": labels,
        **feature_coordinates(rows.features, rows.levels),
        "category": [rows.features[at] for at in np.flatnonzero(rows.level_counts).tolist()],
        "row": list(range(len(rows))),
    }
    return {name: values for name, values in coords.items() if values}


def flattened(values: Any) -> Floats:
    """With chain and draw as one axis."""
    values = np.asarray(values)
    return values.reshape(-1, *values.shape[2:])
