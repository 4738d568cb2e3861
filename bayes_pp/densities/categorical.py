"""Independent categories, each with a Dirichlet posterior in each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from bayes_pp.core.density import Density, Description
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers, Mask

ROWS_PER_LEVEL = 2.0  # what the prior is worth; it expects the shares of all classes together


@dataclass(frozen=True)
class Categorical(Density, kind="categorical"):
    STATE = {"counts": ("class_label", "level"), "sizes": ("feature",)}

    counts: Floats  # Dirichlet counts, the prior's included; one feature's levels after another's
    sizes: Integers  # how many levels each feature has

    @classmethod
    def fit(cls, rows: Rows) -> Self:
        seen = level_frequencies(rows)
        return cls(seen + prior_counts(seen, rows.level_counts), rows.level_counts)

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, len(self.counts), len(self.sizes)

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        return self._summed(np.log(self.shares), rows)[None]

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        return drawn_levels(self.draw_shares(len(labels), rng), self.sizes, labels, rng)

    def describe(self) -> list[Description]:
        return [{"kind": "independent categories"}]

    def marginal(self, features: Integers) -> Density:
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return Categorical(self.counts[:, np.isin(owners, features)], self.sizes[features])

    def variance(self, rows: Observations) -> Floats:
        """That of the log-normal with the Dirichlet's mean and variance."""
        by_level = np.log1p(1 / self.counts) - np.log1p(1 / _totals(self.counts, self.sizes))
        return self._summed(by_level, rows)[None]

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        """A Dirichlet is gamma variates over their sum, and the row adds one to its level's."""
        classes, _, draws = assigned.shape
        logs = np.zeros(assigned.shape)
        for feature, counts in enumerate(np.split(self.counts, self.sizes.cumsum()[:-1], axis=1)):
            seen = ~np.isnan(rows.X[:, feature])
            level = rows.X[seen, feature].astype(int)
            gammas = rng.standard_gamma(counts[..., None], (*counts.shape, draws)) + 1e-300
            added = assigned[:, seen] * rng.standard_exponential((classes, 1, draws))
            drawn = (gammas[:, level] + added) / (gammas.sum(axis=1, keepdims=True) + added)
            mean = counts[:, level] / counts.sum(axis=1, keepdims=True)
            logs[:, seen] += np.log(drawn / mean[..., None])
        return logs

    @property
    def numbers_per_row(self) -> int:
        return (2 + len(self.counts)) * len(self.sizes)

    def tail(self, rows: Observations) -> Floats:
        """From a normal approximation to the log probability of a new row."""
        logs = np.log(self.shares)
        logs -= _totals(self.shares * logs, self.sizes)
        variance = self._summed(_totals(self.shares * logs**2, self.sizes), rows)
        score = self._summed(logs, rows) / np.sqrt(variance + 1e-12)
        return np.where(np.isnan(rows.X).all(axis=1), 1.0, ndtr(score))

    def draw_shares(self, draws: int, rng: np.random.Generator) -> Floats:
        """(draw, class, level) probabilities from the Dirichlet posterior."""
        gammas = rng.standard_gamma(self.counts, (draws, *self.counts.shape))
        return gammas / _totals(gammas, self.sizes)

    @cached_property
    def shares(self) -> Floats:
        """(class, level) posterior mean probabilities."""
        return self.counts / _totals(self.counts, self.sizes)

    def _summed(self, by_level: Floats, rows: Observations) -> Floats:
        """(class, row) sum over the levels that each row has."""
        padded = np.column_stack([by_level, np.zeros(len(by_level))])
        return padded.take(level_positions(rows.X, self.sizes).T, axis=1).sum(axis=1)


def drawn_levels(
    shares: Floats, sizes: Integers, labels: Integers, rng: np.random.Generator
) -> Floats:
    """(draw, row, feature) for (draw, row) `labels`, from (draw, class, level) `shares`."""
    X = np.empty((*labels.shape, len(sizes)))
    draw = np.arange(len(labels))[:, None]
    for feature, own in enumerate(np.split(shares, sizes.cumsum(), axis=2)[:-1]):
        below = own.cumsum(axis=2)[draw, labels, :-1]
        X[..., feature] = (below < rng.random((*labels.shape, 1))).sum(axis=2)
    return X


def level_positions(X: Floats, sizes: Integers) -> Integers:
    """(row, feature) positions among the levels of all features; one past the last if missing."""
    return np.fmin(X + (sizes.cumsum() - sizes), sizes.sum()).astype(np.intp)


def level_frequencies(rows: Rows) -> Floats:
    """(class, level) weight of the rows, for features that are all categories."""
    sizes = rows.level_counts
    classes = len(rows.labels)
    cells = level_positions(rows.X, sizes) * classes + rows.y[:, None]
    weights = rows.frequencies.repeat(len(sizes))
    counts = np.bincount(cells.ravel(), weights, minlength=(sizes.sum() + 1) * classes)
    return counts.reshape(-1, classes)[:-1].T


def prior_counts(frequencies: Floats, sizes: Integers) -> Floats:
    """(level,) Dirichlet counts of the prior, which every class shares."""
    pooled = frequencies.sum(axis=0) + 0.5
    return ROWS_PER_LEVEL * sizes.repeat(sizes) * pooled / _totals(pooled, sizes)


def _totals(by_level: Floats, sizes: Integers) -> Floats:
    """For each level, the sum over the levels of its feature."""
    return np.add.reduceat(by_level, sizes.cumsum() - sizes, axis=-1).repeat(sizes, axis=-1)
