"""The contract of a class density, p(x | class)."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayes_pp.core.observations import LevelNames, Observations, by_pattern
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask

DIMS = {
    "class_prior": ["class_label"],
    "mu": ["class_label", "feature"],
    "cov": ["class_label", "feature", "feature_bis"],
}
LEVEL_DIMS = {"level_probability": ["class_label", "level"]}

type Description = dict[str, Any]  # a member's "kind" in plain words, and its settings
type Parameters = dict[str, np.ndarray]  # each with the draws on its first axis


class Density(Saved, ABC):
    """A fitted density for every class, in one or more variants that share their work: members.

    A density is a frozen dataclass that writes the four abstract methods. The others then work for
    a density of one member; override them only to be faster or more exact. What concerns the
    parameters is not here, but in `densities.posterior`.
    """

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """How many members, classes and features."""

    @abstractmethod
    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        """(member, class, row), as a new array, up to a term that is common to the classes.

        Missing values are integrated out, and a censored value counts as the probability of its
        range. `plug_in` uses point estimates where the default averages over the posterior.
        """

    @abstractmethod
    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        """(draw, row, feature) rows of the classes `labels`, (draw, row), from the first member.

        The rows of a draw share their parameters. A feature that is not modelled is NaN.
        """

    @abstractmethod
    def describe(self) -> list[Description]:
        """For each member, its "kind" in plain words and any settings."""

    def take(self, members: Integers) -> "Density":
        """Some of the members; their positions ascend."""
        return self

    def marginal(self, features: Integers) -> "Density":
        """The density of some of the features; their positions ascend."""
        return Marginal(self, features)

    def variance(self, rows: Observations) -> Floats:
        """(member, class, row) about how much the log density varies over the posterior."""
        return np.zeros((*self.shape[:2], len(rows)))

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        """(class, row, draw) log p(x | class, parameters) / p(x | class), of the first member.

        The parameters come from the posterior that also holds the row, in the class `assigned` to
        it in that draw. A term that is common to the classes may be left out. A row's draws must
        not depend on the other rows. By default they are normal, with the `variance`.
        """
        normals = rng.standard_normal((len(assigned), 1, assigned.shape[2]))
        return log_normal_ratios(self.variance(rows)[0], assigned, normals)

    @property
    def numbers_per_row(self) -> int:
        """About how many floats `log_density` holds at once for each row; sizes the blocks."""
        members, classes, features = self.shape
        return 2 * (features + members * classes)

    def tail(self, rows: Observations) -> Floats:
        """(class, row) probability that a new row of the class is less typical.

        It is of the first member. By default it is a Monte Carlo p-value of the log density.
        """

        def score(asked: Observations, y: Integers) -> Floats:
            return self.log_density(asked)[0, y, np.arange(len(y))]

        return simulated_tail(rows, reference_sample(self), score)

    def largest_tail(self, rows: Observations) -> Floats:
        """(row,) the largest `tail` among the classes, which a density may know at less cost."""
        return self.tail(rows).max(axis=0)

    def is_beyond(self, rows: Observations, tail: float) -> Mask:
        """`self.tail(rows) < tail`, which a density may know at less cost."""
        return self.tail(rows) < tail


@dataclass(frozen=True)
class Wrapper(Density):
    """Another density, seen through a change of the features."""

    inner: Density

    def inside(self, rows: Observations) -> Observations:
        """The rows as `inner` takes them."""
        return rows

    def outside(self, X: Floats) -> Floats:
        """The inverse of `inside`, for (..., feature) values."""
        return X

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.inner.shape

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        return self.inner.log_density(self.inside(rows), plug_in)

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        return self.outside(self.inner.simulate(labels, rng))

    def describe(self) -> list[Description]:
        return self.inner.describe()

    def take(self, members: Integers) -> Self:
        return replace(self, inner=self.inner.take(members))

    def variance(self, rows: Observations) -> Floats:
        return self.inner.variance(self.inside(rows))

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        return self.inner.log_ratio_draws(self.inside(rows), assigned, rng)

    @property
    def numbers_per_row(self) -> int:
        return self.inner.numbers_per_row + self.shape[2]

    def tail(self, rows: Observations) -> Floats:
        return self.inner.tail(self.inside(rows))


@dataclass(frozen=True)
class Marginal(Wrapper, kind="marginal"):
    """Some features of any density: the others count as missing."""

    STATE = {"inner": (), "features": ("feature",)}

    features: Integers

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.inner.shape[:2], len(self.features))

    def inside(self, rows: Observations) -> Observations:
        return rows.placed(self.features, self.inner.shape[2])

    def outside(self, X: Floats) -> Floats:
        return X[..., self.features]


def feature_coordinates(features: Sequence[str], levels: LevelNames) -> dict[str, list[str]]:
    """The coordinates of DIMS and LEVEL_DIMS that the features give."""
    named = dict(zip(features, levels or [()] * len(features), strict=True))
    measurements = [name for name, own in named.items() if not own]
    every_level = [f"{name}={level}" for name, own in named.items() for level in own]
    return {"feature": measurements, "feature_bis": measurements, "level": every_level}


def qualified(descriptions: list[Description], words: str) -> list[Description]:
    """The descriptions of a wrapped density, with `words` in place of the shrinkage."""
    if not words:
        return descriptions
    return [
        one | {"kind": re.sub(r", \w+ shrinkage", "", one["kind"]) + f", {words}"}
        for one in descriptions
    ]


def reference_sample(density: Density) -> Floats:
    """(class, row, feature) new rows of each class: 100 under each of 40 posterior draws."""
    rng = np.random.default_rng(0)
    by_class = [density.simulate(np.full((40, 100), k), rng) for k in range(density.shape[1])]
    return np.array([np.concatenate(drawn) for drawn in by_class])


def simulated_tail(
    rows: Observations, sample: Floats, score: Callable[[Observations, Integers], Floats]
) -> Floats:
    """(class, row) share of the class's `sample` that scores no higher than the row.

    `score(rows, y)` gives one number a row. The sample is scored without the values that the row
    lacks.
    """
    classes, size, features = sample.shape
    tails = np.empty((classes, len(rows)))
    for alike, observed in by_pattern(np.isnan(rows.X)):
        X = np.concatenate([sample, np.tile(rows.X[alike], (classes, 1, 1))], axis=1)
        asked = Observations(np.concatenate(X)).hiding(~np.isin(range(features), observed))
        scores = score(asked, np.arange(classes).repeat(X.shape[1])).round(9)
        for k, found in enumerate(scores.reshape(classes, -1)):
            tails[k, alike] = np.sort(found[:size]).searchsorted(found[size:], side="right") / size
    return tails


def log_normal_ratios(variance: Floats, assigned: Mask, normals: Floats) -> Floats:
    """`log_ratio_draws` for a log-normal likelihood, whose logarithm has a (class, row) `variance`.

    The ratio has mean 1, so its logarithm has mean -variance / 2. Weighting by the ratio, as
    assigning the row to the class does, moves that to +variance / 2.
    """
    deviation = np.sqrt(variance)[..., None]
    logs = np.where(assigned, deviation / 2, -deviation / 2)
    logs += normals
    logs *= deviation
    return logs


def normalise(log_density: Floats, class_weights: Floats) -> Floats:
    """Bayes' rule: turn (..., class, row) log densities into class probabilities, in place.

    `class_weights`, (class, row or 1), are proportional to the class prior.
    """
    with np.errstate(divide="ignore"):
        log_density += np.log(class_weights)
    if log_density.shape[-2] == 2:  # the logistic function, with half the exponentials
        with np.errstate(over="ignore", divide="ignore"):
            odds = np.exp(log_density[..., 0, :] - log_density[..., 1, :])
            np.divide(1, 1 + odds, out=log_density[..., 1, :])
            np.divide(1, 1 + 1 / odds, out=log_density[..., 0, :])
        return log_density
    log_density -= log_density.max(axis=-2, keepdims=True)
    probabilities = np.exp(log_density, out=log_density)
    probabilities *= 1 / probabilities.sum(axis=-2, keepdims=True)
    return probabilities
