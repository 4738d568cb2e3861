"""Which densities the stack holds. The same rows in another fold must give as many members."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from bayes_pp.core.density import Density, Wrapper
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import canonical_order
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.ensemble import Ensemble
from bayes_pp.densities.gaussian.density import Gaussians
from bayes_pp.densities.gaussian.fitting import shared_completion, shared_statistics
from bayes_pp.densities.gaussian.missing import Completed
from bayes_pp.densities.gaussian.shrinkage import ODDS, PooledScale, Setting, Shrinkage, auto_prior
from bayes_pp.densities.gaussian.statistics import ClassStatistics
from bayes_pp.densities.gaussian.usable import features_that_vary
from bayes_pp.densities.gaussian.wide import Statistics
from bayes_pp.densities.indicators import Indicators, indicator_rows
from bayes_pp.densities.mixture import Mixture, subclasses
from bayes_pp.densities.product import with_categories
from bayes_pp.densities.subset import Subset, subset
from bayes_pp.densities.warp import Warp, choose_warp, warped
from bayes_pp.stacking import constants


def per_class(shrinkage: float, strengths: tuple[float, ...] = (1, 10, 300)) -> list[Setting]:
    """A covariance for each class: at each strength, and once more with its own size."""
    plain: list[Setting] = [("qda", shrinkage, strength, 1.0, False) for strength in strengths]
    return [*plain, ("qda", shrinkage, 30, 1.0, True)]


def shared(odds: Floats) -> list[Setting]:
    """One covariance for all classes, at each strength per row."""
    return [("lda", 1.0, strength, 1.0, False) for strength in odds.tolist()]


INDEPENDENT: list[Setting] = [("naive", 1.0, 10, 1.0, False), ("naive", 1.0, 2, 1.0, False)]
PLAIN_WIDE = [*shared(ODDS), INDEPENDENT[0]]
PLAIN = [*per_class(0.001), *per_class(0.3, (10,)), *PLAIN_WIDE]


def gaussians(
    statistics: Statistics, settings: list[Setting], floors: Floats | float = 0
) -> Gaussians:
    """Strengths are per row for `lda`. Other strong ones grow past 50 rows in every class."""
    spread = PooledScale.of(statistics, floors)
    growth = max(float(statistics.counts.min()) / 50, 1)
    grown: list[Setting] = []
    for structure, shrinkage, strength, widening, own_size in settings:
        factor = spread.residual_rows if structure == "lda" else growth if strength > 10 else 1.0
        grown.append((structure, shrinkage, strength * factor, widening, own_size))
    return Gaussians(statistics, Shrinkage.of(spread, grown))


def plain_members(rows: Rows, settings: list[Setting]) -> Density:
    """Gaussian classes of the measurements as they are, times independent categories."""

    def fit(measurements: Rows) -> Density:
        return _reaching_auto_ridge(gaussians(shared_statistics(measurements), settings))

    return on_varying(rows, lambda varying: with_categories(varying, fit))


def _reaching_auto_ridge(fitted: Gaussians) -> Gaussians:
    """Lower the weakest `lda` ridge to the one that `lda` alone would choose, if that is less.

    Spectra can differ in directions so narrow that every fixed ridge blurs them.
    """
    prior = fitted.prior
    assert isinstance(prior, Shrinkage)
    weakest = np.flatnonzero(prior.structures == "lda")[:1]
    if fitted.shape[2] < constants.SPECTRUM_FEATURES or not len(weakest):
        return fitted
    ridge = auto_prior("lda", fitted.statistics, prior.spread).strengths
    strengths = prior.strengths.copy()
    strengths[weakest] = np.minimum(strengths[weakest], ridge)
    return replace(fitted, prior=replace(prior, strengths=strengths))


def null_member(rows: Rows) -> Density:
    """The model in which no feature says anything about the class."""
    none = np.arange(0)
    return Subset(plain_members(rows.select(none), INDEPENDENT[:1]), none, rows.X.shape[1])


@dataclass(frozen=True)
class Prepared:
    """Rows with their categories as indicators and their skew removed, for FLEXIBLE to model."""

    rows: Rows  # distinct, in canonical order
    floors: Floats  # (feature,) the least variance that a prior expects
    candidates: int  # how many features these were chosen from

    @property
    def informative_share(self) -> float:
        """The share of features that separate the classes better than noise would among so many."""
        if not self.candidates:
            return 1
        # The separation of a noise feature has a beta distribution; Bonferroni's bound at 0.1.
        classes = len(self.rows.labels)
        residual = max(self.rows.frequencies.sum() - classes, 1)
        chance = betaincinv((classes - 1) / 2, residual / 2, 1 - 0.1 / self.candidates)
        return float(np.mean(self._separation > chance))

    def gaussians(self, settings: list[Setting], share: float = 1) -> Density:
        """Of the `share` of the features that best separate the classes."""
        chosen = self._best(share)
        fitted = gaussians(self._completed.statistics.select(chosen), settings, self.floors[chosen])
        return self._among_all(fitted.concealing(binary=self.floors[chosen] > 0), chosen)

    def mixture(self, most: int, share: float = 1) -> Density:
        """Up to `most` subclasses a class, with one covariance."""
        chosen = self._best(share, at_least=2)
        X = self._completed.X[:, chosen]
        weights = self.rows.frequencies
        floors = self.floors[chosen]
        centre = X.sum(axis=0) / len(X)
        centred = X - centre
        deviations = np.sqrt(np.maximum(np.square(centred).sum(axis=0) / len(X), floors))
        belongs, owners = subclasses(self.rows, centred / deviations, most)
        membership = (belongs == np.arange(len(owners))[:, None]) * weights
        counts = membership.sum(axis=1) + 1e-100
        means = centre + membership @ centred / counts[:, None]
        residuals = X - means[belongs]
        scatter = (residuals.T * weights) @ residuals
        if self.rows.has_missing:
            scatter += self._completed.added[chosen[:, None], chosen]
        binary = floors > 0
        scatter *= binary == binary[:, None]  # or a cluster's one exception would give a row away
        statistics = ClassStatistics(counts, means, scatter[None])
        inner = gaussians(statistics, shared(ODDS[[1]]), 0.05 * deviations**2)
        shares = counts / np.bincount(owners, counts)[owners]
        return self._among_all(Mixture(inner, owners, shares), chosen)

    @cached_property
    def _completed(self) -> Completed:
        return shared_completion(self.rows, self.floors)

    @cached_property
    def _separation(self) -> Floats:
        return _separation(self.rows)

    def _best(self, share: float, at_least: int = 1) -> Integers:
        count = max(round(share * len(self.floors)), at_least)
        if count >= len(self.floors):
            return np.arange(len(self.floors))
        return _largest(self._separation, count, self.rows)

    def _among_all(self, density: Density, chosen: Integers) -> Density:
        return subset(density, chosen, len(self.floors), "the most informative features")


# A new kind of member is one more line. Each line has the same share of the prior weight.
FLEXIBLE: list[Callable[[Prepared], Density]] = [
    lambda data: data.gaussians(shared(ODDS[1:])),
    lambda data: data.gaussians(INDEPENDENT),
    lambda data: data.gaussians(
        [*per_class(0.02, (3,)), *shared(ODDS[[1, 3]])], data.informative_share
    ),
    lambda data: Ensemble(tuple(data.gaussians(per_class(0.1), share) for share in (0.1, 0.33))),
    lambda data: Ensemble((data.mixture(4, 0.33), data.mixture(10, 0.5), data.mixture(6))),
]


def flexible_members(rows: Rows) -> Density:
    """The members of FLEXIBLE, as one density of the rows' own features."""

    def fit(coded: Rows, candidates: int = 0) -> Density:
        if coded.X.shape[1] > constants.MOST_FEATURES:
            best = _largest(_separation(coded), constants.MOST_FEATURES, coded)
            return Subset(fit(coded.select(best), coded.X.shape[1]), best, coded.X.shape[1])
        warp = choose_warp(coded)
        X = coded.at_limits
        lowest = np.fmin.reduce(X)
        highest = np.fmax.reduce(X)
        binary = ~((lowest < X) & (highest > X)).any(axis=0)
        floors = binary * constants.BINARY_VARIANCE * (highest - lowest) ** 2
        prepared = Prepared(warped(coded, *warp), floors, candidates or len(floors))
        return Warp(Ensemble(tuple(member(prepared) for member in FLEXIBLE)), *warp)

    return _as_indicators(rows, lambda coded: on_varying(coded, fit))


def prior_weights(flexible: Density) -> Floats:
    """1 for each line of FLEXIBLE, spread over its members."""
    if isinstance(flexible, Wrapper):
        return prior_weights(flexible.inner)
    assert isinstance(flexible, Ensemble)
    sizes = np.array([line.shape[0] for line in flexible.parts])
    return (1 / sizes).repeat(sizes)


def _as_indicators(rows: Rows, fit: Callable[[Rows], Density]) -> Density:
    sizes = rows.level_counts
    return Indicators(fit(indicator_rows(rows)), sizes) if sizes.any() else fit(rows)


def on_varying(rows: Rows, fit: Callable[[Rows], Density]) -> Density:
    """A fold may lack all the rows in which a feature varies."""
    varying = features_that_vary(rows)
    return subset(fit(rows.select(varying)), varying, rows.X.shape[1])


def _separation(rows: Rows) -> Floats:
    """(feature,) the share of the variance that lies between the classes."""
    seen = ~np.isnan(rows.at_limits)
    X = np.where(seen, rows.at_limits, 0)
    belongs = (rows.y == np.arange(len(rows.labels))[:, None]) * rows.frequencies
    counts = belongs @ seen
    centred = (X - rows.frequencies @ X / counts.sum(axis=0)) * seen
    between = (np.square(belongs @ centred) / np.maximum(counts, 1e-300)).sum(axis=0)
    # A feature with few values separates them by chance, so its missing ones count against it.
    share = between / (rows.frequencies @ np.square(centred)) * counts.sum(axis=0) / belongs.sum()
    return share.round(8)


def _largest(separation: Floats, count: int, rows: Rows) -> Integers:
    """The positions of the `count` best features. A tie goes by their canonical order."""
    order: Integers = np.argsort(-separation)
    if count < len(order) and separation[order[count - 1]] == separation[order[count]]:
        order = canonical_order(rows).features
        order = order[np.argsort(-separation[order], kind="stable")]
    return np.sort(order[:count])
