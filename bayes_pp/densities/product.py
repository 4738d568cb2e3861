"""Measurements times categories: within a class, the two are independent."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_pp.core.density import Density, Description
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.categorical import Categorical


class Factorised(Density):
    """A product of densities with independent posteriors, so that their logarithms add up."""

    @abstractmethod
    def factors(self, rows: Observations) -> list[tuple[Density, Observations]]:
        """Each factor, with the rows as it takes them."""

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        return reduce(np.add, [part.log_density(own, plug_in) for part, own in self.factors(rows)])

    def variance(self, rows: Observations) -> Floats:
        return reduce(np.add, [part.variance(own) for part, own in self.factors(rows)])

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        logs = [part.log_ratio_draws(own, assigned, rng) for part, own in self.factors(rows)]
        return reduce(np.add, logs)


@dataclass(frozen=True)
class Product(Factorised, kind="product"):
    """Each member of `first` times the only member of `second`, which has the other features."""

    STATE = {"first": (), "second": (), "in_second": ("feature",)}

    first: Density
    second: Density
    in_second: Mask

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.first.shape[:2], len(self.in_second))

    def factors(self, rows: Observations) -> list[tuple[Density, Observations]]:
        return [
            (self.first, rows.select(np.flatnonzero(~self.in_second))),
            (self.second, rows.select(np.flatnonzero(self.in_second))),
        ]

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

    @property
    def numbers_per_row(self) -> int:
        return self.first.numbers_per_row + self.second.numbers_per_row

    def tail(self, rows: Observations) -> Floats:
        """Stouffer's method: the factors' normal scores, weighted by their observed features."""
        score = 0.0
        observed = 0
        for part, own in self.factors(rows):
            size = np.isfinite(own.X).sum(axis=1)
            score = score + np.sqrt(size) * ndtri(part.tail(own).clip(1e-300, 0.999))
            observed = observed + size
        return np.where(observed > 0, ndtr(score / np.sqrt(np.maximum(observed, 1))), 1.0)


def with_categories(rows: Rows, fit: Callable[[Rows], Density]) -> Density:
    """What `fit` makes of the measurements, times a categorical density of the other features."""
    is_category = rows.level_counts > 0
    if not is_category.any():
        return fit(rows)
    measurements = rows.select(np.flatnonzero(~is_category))
    categories = rows.select(np.flatnonzero(is_category))
    return Product(fit(measurements), Categorical.fit(categories), is_category)
