"""Measurements times categories: within a class, the two are independent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_pp.core.density import Density, Description, Parameters
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.categorical import Categorical


@dataclass(frozen=True)
class Product(Density, kind="product"):
    """Each member of `first` times the only member of `second`, which has the other features."""

    STATE = {"first": (), "second": (), "in_second": ("feature",)}

    first: Density
    second: Density
    in_second: Mask

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.first.shape[:2], len(self.in_second))

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        first, second = self._split(rows)
        return self.first.log_density(first, plug_in) + self.second.log_density(second, plug_in)

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        X = np.empty((*labels.shape, len(self.in_second)))
        X[..., ~self.in_second] = self.first.simulate(labels, rng)
        X[..., self.in_second] = self.second.simulate(labels, rng)
        return X

    def describe(self) -> list[Description]:
        if not self.first.shape[2]:
            return [one | self.second.describe()[0] for one in self.first.describe()]
        return self.first.describe()

    def take(self, members: Integers) -> Self:
        return replace(self, first=self.first.take(members))

    def marginal(self, features: Integers) -> Density:
        kept = np.isin(np.arange(len(self.in_second)), features)
        first = self.first.marginal(np.flatnonzero(kept[~self.in_second]))
        if not kept[self.in_second].any():
            return first
        second = self.second.marginal(np.flatnonzero(kept[self.in_second]))
        return Product(first, second, self.in_second[features])

    def variance(self, rows: Observations) -> Floats:
        first, second = self._split(rows)
        return self.first.variance(first) + self.second.variance(second)

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        first, second = self._split(rows)
        logs = self.first.log_ratio_draws(first, assigned, rng)
        return logs + self.second.log_ratio_draws(second, assigned, rng)

    @property
    def numbers_per_row(self) -> int:
        return self.first.numbers_per_row + self.second.numbers_per_row

    def tail(self, rows: Observations) -> Floats:
        """Adds the parts' normal scores, each counting for its observed features (Stouffer)."""
        score, observed = 0.0, 0
        for part, own in zip((self.first, self.second), self._split(rows), strict=True):
            size = np.isfinite(own.X).sum(axis=1)
            score = score + np.sqrt(size) * ndtri(part.tail(own).clip(1e-300, 0.999))
            observed = observed + size
        return np.where(observed > 0, ndtr(score / np.sqrt(np.maximum(observed, 1))), 1.0)

    def parameters(self, draws: int, rng: np.random.Generator) -> Parameters | None:
        first = self.first.parameters(draws, rng)
        return None if first is None else first | (self.second.parameters(draws, rng) or {})

    def estimates(self) -> Parameters | None:
        first = self.first.estimates()
        return None if first is None else first | (self.second.estimates() or {})

    @property
    def source(self) -> Density:
        return self.first.source

    def _split(self, rows: Observations) -> tuple[Observations, Observations]:
        first, second = np.flatnonzero(~self.in_second), np.flatnonzero(self.in_second)
        return rows.select(first), rows.select(second)


def with_categories(rows: Rows, fit: Callable[[Rows], Density]) -> Density:
    """What `fit` makes of the measurements, times a categorical density of the other features."""
    is_category = rows.level_counts > 0
    if not is_category.any():
        return fit(rows)
    measurements, categories = (rows.select(np.flatnonzero(m)) for m in (~is_category, is_category))
    return Product(fit(measurements), Categorical.fit(categories), is_category)
