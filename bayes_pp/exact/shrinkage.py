"""The `auto` priors, which take their scale from the training rows (empirical Bayes)."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.exact.conjugate import NormalWishart, Structure, matrix_size, pooled
from bayes_pp.exact.family import Family, FullFamily, ridge_family, single_family
from bayes_pp.exact.statistics import ClassStatistics
from bayes_pp.exact.wide import Span, Statistics

MEAN_WEIGHT = 0.001
CLASS_COUNT = 1.0


@dataclass(frozen=True)
class Spread:
    """The location and scale of the training rows."""

    centre: Floats  # (feature,) grand mean
    variances: Floats  # (feature,) within classes, with one row's worth of the total variance
    sizes: Floats  # (class,) a class's variances relative to those, as a geometric mean
    residual_rows: float  # rows, less one for each class mean

    @classmethod
    def of(cls, statistics: Statistics) -> Self:
        counts, means, diagonal = statistics.counts, statistics.means, statistics.diagonal
        rows, own_rows = counts.sum() or 1.0, np.maximum(counts - 1, 0)
        centre, within = counts @ means / rows, diagonal.sum(axis=0)
        total = (within + counts @ np.square(means - centre)) / rows
        variances = (within + total) / (own_rows.sum() + 1)
        ratios = (diagonal / variances + 2) / (own_rows[:, None] + 2)
        sizes = np.exp(np.log(ratios).sum(axis=1) / max(len(centre), 1))
        return cls(centre, variances, sizes, max(float(own_rows.sum()), 1.0))

    def select(self, features: Integers) -> Self:
        return replace(self, centre=self.centre[features], variances=self.variances[features])

    def for_part(self, statistics: Statistics) -> Self:
        """For some of the rows, in which a feature may no longer vary: the scale is kept."""
        rows = np.maximum(statistics.counts - 1, 0).sum()
        return replace(self, residual_rows=max(float(rows), 1.0))

    def standardised(self, size: int) -> Self:
        return replace(self, centre=np.zeros(size), variances=np.ones(size))


@dataclass(frozen=True)
class Recipe:
    """Priors that expect multiples of one target covariance.

    The target is the pooled covariance, moved the share `shrinkage` of the way to its diagonal.
    """

    structure: Structure
    shrinkage: float
    strengths: Floats  # (member,) how many rows the expectation is worth
    widenings: Floats  # (member,) the multiple
    own_size: Mask  # (member,) whether the multiple also follows each class's size

    @classmethod
    def single(cls, structure: Structure, shrinkage: float, strength: float) -> Self:
        return cls(structure, shrinkage, np.array([strength]), np.ones(1), np.zeros(1, bool))

    def take(self, members: Integers | Mask | list[int]) -> Self:
        names = ("strengths", "widenings", "own_size")
        return replace(self, **{name: getattr(self, name)[members] for name in names})

    def prior(self, statistics: ClassStatistics, spread: Spread) -> NormalWishart:
        """The prior of the first member."""
        return self._added_to(self._empty_prior(statistics, spread), statistics, spread)

    def family(self, statistics: ClassStatistics, spread: Spread) -> Family:
        base = self._empty_prior(statistics, spread).update(statistics)
        if len(self.strengths) == 1:
            return single_family(self._added_to(base, statistics, spread))
        target = self._target(statistics, spread)
        return ridge_family(base, target, self._ridges(spread), self.strengths)

    def family_in(self, span: Span, spread: Spread) -> Family:
        statistics = span.statistics
        unit = spread.standardised(statistics.means.shape[1])
        family = self.family(statistics, unit)
        assert isinstance(family, FullFamily)
        outside = pooled(self.structure, statistics.scatter[:, -1, -1])
        outside = outside + self._ridges(unit) * self._target(statistics, unit)[-1, -1]
        log_det = family.log_det + span.log_det_outside(outside)[..., None]
        return replace(family, log_det=log_det, features=len(span.variances))

    def pooled_share(self, spread: Spread) -> Floats:
        """(member, class or 1) multiple of the pooled scatter in the prior's scale."""
        return self._ridges(spread) * (1 - self.shrinkage) / spread.residual_rows

    def _ridges(self, spread: Spread) -> Floats:
        sizes = spread.sizes if self.structure != "lda" else np.ones(1)
        return (self.strengths * self.widenings)[:, None] * sizes ** self.own_size[:, None]

    def _target(self, statistics: ClassStatistics, spread: Spread) -> Floats:
        if self.structure == "naive":
            return spread.variances
        within = statistics.scatter.sum(axis=0) / spread.residual_rows
        return (1 - self.shrinkage) * within + np.diag(self.shrinkage * spread.variances)

    def _empty_prior(self, statistics: ClassStatistics, spread: Spread) -> NormalWishart:
        """The prior at a strength of zero."""
        (classes, features), naive = statistics.means.shape, self.structure == "naive"
        matrices = 1 if self.structure == "lda" else classes
        return NormalWishart(
            self.structure,
            np.full(classes, CLASS_COUNT),
            np.tile(spread.centre, (classes, 1)),
            np.full(classes, MEAN_WEIGHT),
            np.full(matrices, matrix_size(self.structure, features) + 1.0),
            np.zeros((matrices, features) if naive else (matrices, features, features)),
        )

    def _added_to(
        self, base: NormalWishart, statistics: ClassStatistics, spread: Spread
    ) -> NormalWishart:
        ridge = np.multiply.outer(self._ridges(spread)[0], self._target(statistics, spread))
        return replace(base, dof=base.dof + self.strengths[0], scale=base.scale + ridge)


@dataclass(frozen=True)
class AutoPriors:
    """The members' priors, in the order of their weights."""

    spread: Spread
    recipes: tuple[Recipe, ...]

    @property
    def class_counts(self) -> Floats:
        return np.full(len(self.spread.sizes), CLASS_COUNT)

    def select(self, features: Integers) -> Self:
        return replace(self, spread=self.spread.select(features))

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each member's recipe, and its position there."""
        return [(r, m) for r, one in enumerate(self.recipes) for m in range(len(one.strengths))]

    def take(self, members: Iterable[int]) -> Self:
        places, positions = self.places, defaultdict(list)
        for recipe, position in (places[member] for member in members):
            positions[recipe].append(position)
        return replace(self, recipes=tuple(self.recipes[r].take(m) for r, m in positions.items()))


def auto_recipe(structure: Structure, spread: Spread) -> Recipe:
    """The `auto` prior of a single model."""
    features = max(len(spread.variances), 1)
    if structure == "qda":
        shrinkage = features / (features + 2 * spread.residual_rows)
        # On millions of rows that would sink below rounding error, and collinear features fail.
        shrinkage = min(max(shrinkage, 1e-9 * spread.residual_rows / features), 1.0)
        return Recipe.single(structure, shrinkage, 4.0 * features)
    return Recipe.single(structure, 1.0, features / 2 if structure == "lda" else 10.0)
