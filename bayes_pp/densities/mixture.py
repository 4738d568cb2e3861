"""Classes that are not one Gaussian: each is a mixture of subclasses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_pp.core.density import Density, Description, Wrapper, normalise
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers

FEWEST_ROWS = 3  # the mean of fewer would give a training row away
_STEPS = 3


@dataclass(frozen=True)
class Mixture(Wrapper, kind="mixture"):
    """The classes of `inner` are the subclasses."""

    STATE = {"inner": (), "owners": ("subclass",), "shares": ("subclass",)}

    owners: Integers  # ascending, and with every class among them
    shares: Floats  # of the owner's rows

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.inner.shape[0], int(self.owners[-1]) + 1, self.inner.shape[2]

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        parts = self.inner.log_density(rows, plug_in)
        top = parts.max(axis=1, keepdims=True)
        parts -= top
        return np.log(self._belongs @ np.exp(np.maximum(parts, -700, out=parts), out=parts)) + top

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        picked = np.searchsorted(self.shares.cumsum(), labels + rng.uniform(1e-9, 1, labels.shape))
        return self.inner.simulate(picked.clip(max=len(self.shares) - 1), rng)

    def describe(self) -> list[Description]:
        most = int(np.bincount(self.owners).max())
        words = "several clusters a class" if most > 1 else "shared covariance"
        return [one | {"kind": words, "subclasses": most} for one in self.inner.describe()]

    def marginal(self, features: Integers) -> Density:
        return replace(self, inner=self.inner.marginal(features))

    def variance(self, rows: Observations) -> Floats:
        claims = normalise(self.inner.log_density(rows), self.shares[:, None]) + 1e-100
        owns = self._belongs > 0
        return owns @ (claims**2 * self.inner.variance(rows)) / (owns @ claims) ** 2

    @cached_property
    def _belongs(self) -> Floats:
        """(class, subclass) shares."""
        return (self.owners == np.arange(self.shape[1])[:, None]) * self.shares


def subclasses(rows: Rows, standardised: Floats, most: int) -> tuple[Integers, Integers]:
    """Each row's subclass, and each subclass's class, by k-means within the classes.

    The rows are complete, distinct and sorted by class. The seeds are evenly spaced among them.
    """
    sizes = np.bincount(rows.y, minlength=len(rows.labels))
    counts = np.clip(sizes // FEWEST_ROWS, 1, most)
    owners = np.repeat(np.arange(len(sizes)), counts)
    places = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    seeds = (sizes.cumsum() - sizes)[owners] + (2 * places + 1) * sizes[owners] // (
        2 * counts[owners]
    )
    centres = standardised.take(seeds, axis=0, mode="clip")
    barred = np.where(rows.y[:, None] == owners, 0, np.inf)
    for step in range(_STEPS + 1):
        # Rounded, so that the features' units cannot break a tie.
        distances = (np.vecdot(centres, centres) - 2 * standardised @ centres.T).round(6) + barred
        nearest = distances.argmin(axis=1)
        held = np.bincount(nearest, minlength=len(owners))
        if step < _STEPS:
            means = (nearest == np.arange(len(owners))[:, None]) @ standardised
            centres = np.where(held[:, None], means / np.maximum(held, 1)[:, None], centres)
    largest = np.lexsort((held, owners))[counts.cumsum() - 1]
    kept = held >= FEWEST_ROWS
    kept[largest] = True
    return distances[:, kept].argmin(axis=1), owners[kept]
