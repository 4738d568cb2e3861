"""Classes that are not one Gaussian: each is a mixture of subclasses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_pp.core.density import Density, Description, Wrapper, normalise
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers

FEWEST_SUBJECTS = 3  # in a cluster or a box: the mean of fewer would give one away
_STEPS = 3  # of k-means: the mixture needs only rough clusters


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
        return self.mixed(self.inner.log_density(rows, plug_in))

    def mixed(self, parts: Floats) -> Floats:
        """The log densities of the classes, from those of the subclasses, which it overwrites."""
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

    log_ratio_draws = Density.log_ratio_draws  # those of `inner` are of the subclasses

    def variance(self, rows: Observations) -> Floats:
        claims = normalise(self.inner.log_density(rows), self.shares[:, None]) + 1e-100
        owns = self._belongs > 0
        return owns @ (claims**2 * self.inner.variance(rows)) / (owns @ claims) ** 2

    tail = Density.tail  # those of `inner` are by subclass

    @cached_property
    def _belongs(self) -> Floats:
        """(class, subclass) shares."""
        return (self.owners == np.arange(self.shape[1])[:, None]) * self.shares


def subclasses(rows: Rows, standardised: Floats, most: int) -> tuple[Integers, Integers]:
    """Each row's subclass, and each subclass's class, by k-means within the classes.

    The rows are distinct, and those of a class adjoin. The seeds are evenly spaced among them.
    A subclass of too few subjects is dissolved, unless it is the largest of its class.
    """
    sizes = np.bincount(rows.y, minlength=len(rows.labels))
    subjects = np.bincount(_pairs(rows, rows.y, len(sizes))[0], minlength=len(sizes))
    counts = np.maximum(np.minimum(subjects // FEWEST_SUBJECTS, most), 1)
    owners = np.repeat(np.arange(len(sizes)), counts)
    own = rows.y[:, None] == owners
    places = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    seeds = own.argmax(axis=0) + (2 * places + 1) * sizes[owners] // (2 * counts[owners])
    centres = standardised[seeds]
    barred = np.where(own, 0, np.inf)
    for step in range(_STEPS + 1):
        # Rounded, so that the features' units cannot break a tie.
        distances = (np.vecdot(centres, centres) - 2 * standardised @ centres.T).round(6) + barred
        nearest = distances.argmin(axis=1)
        if step < _STEPS:
            belongs = nearest == np.arange(len(owners))[:, None]
            held = belongs.sum(axis=1, keepdims=True)
            centres = np.where(held, belongs @ standardised / np.maximum(held, 1), centres)
    while True:
        effective = _effective_subjects(rows, nearest, len(owners))
        kept = effective >= FEWEST_SUBJECTS
        if not kept.all():
            largest = np.lexsort((effective, owners))[np.bincount(owners).cumsum() - 1]
            kept[largest] = True
        if kept.all():
            return nearest, owners
        kept |= effective > effective[~kept].min() + 0.5  # those may yet gain enough
        owners = owners[kept]
        distances = distances[:, kept]
        nearest = distances.argmin(axis=1)


def _pairs(rows: Rows, cluster: Integers, clusters: int) -> tuple[Integers, Floats]:
    """The cluster and the weight of each distinct pair of a subject and a cluster."""
    if rows.subjects is None:
        return cluster, rows.frequencies
    pairs, pair = np.unique(rows.subjects * clusters + cluster, return_inverse=True)
    return pairs % clusters, np.bincount(pair, rows.frequencies)


def _effective_subjects(rows: Rows, cluster: Integers, clusters: int) -> Floats:
    """(cluster,) Kish's effective number of subjects, which is near 1 if one outweighs the rest."""
    within, weights = _pairs(rows, cluster, clusters)
    squares = np.bincount(within, weights**2, clusters) + 1e-300
    return (np.bincount(within, weights, clusters) ** 2 / squares).round(6)
