"""The `auto` priors, which take their scale from the training rows (empirical Bayes)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from bayes_pp.core.density import Description
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.conjugate import NormalWishart, Structure, matrix_size, pooled
from bayes_pp.densities.gaussian.family import Family, FullFamily, ridge_family
from bayes_pp.densities.gaussian.statistics import ClassStatistics
from bayes_pp.densities.gaussian.strength import log_marginal_likelihood, ridge_strength
from bayes_pp.densities.gaussian.student import StudentT
from bayes_pp.densities.gaussian.wide import Span, Statistics

MEAN_WEIGHT = 0.001
CLASS_COUNT = 1.0
SHRINKAGES = np.array([0.001, 0.02, 0.1, 0.3, 0.6, 1.0])
ODDS = SHRINKAGES / np.maximum(1 - SHRINKAGES, 0.01)  # lda strength per row, to match those

type Setting = tuple[Structure, float, float, float, bool]  # see the fields of `Shrinkage`


@dataclass(frozen=True)
class PooledScale(Saved, kind="spread"):
    """The location and scale of the training rows, on which an `auto` prior is centred."""

    STATE = {
        "centre": ("feature",),
        "variances": ("feature",),
        "sizes": ("class_label",),
        "residual_rows": (),
    }

    centre: Floats  # the grand mean
    variances: Floats  # within classes, with one row's worth of the total variance
    sizes: Floats  # a class's variances relative to those, as a geometric mean
    residual_rows: float  # rows, less one for each class mean

    @classmethod
    def of(cls, statistics: Statistics, floors: Floats | float = 0.0) -> Self:
        """`floors` are the least variances."""
        counts = statistics.counts
        rows = counts.sum() or 1.0
        class_dof = np.maximum(counts - 1, 0)
        centre = counts @ statistics.means / rows
        diagonal = statistics.diagonal
        within = diagonal.sum(axis=0)
        dof = float(class_dof.sum())
        total = (within + counts @ np.square(statistics.means - centre)) / rows
        variances = np.maximum((within + total) / (dof + 1), floors)
        # Two rows' worth of prior draws each class's ratio towards 1.
        ratios = (diagonal / variances + 2) / (class_dof[:, None] + 2)
        sizes = np.exp(np.log(ratios).sum(axis=1) / max(len(centre), 1))
        return cls(centre, variances, sizes, max(dof, 1.0))

    def select(self, features: Integers) -> Self:
        return replace(self, centre=self.centre[features], variances=self.variances[features])

    def for_part(self, statistics: Statistics) -> Self:
        """The same scale, with the degrees of freedom of statistics that count for fewer rows."""
        rows = np.maximum(statistics.counts - 1, 0).sum()
        return replace(self, residual_rows=max(float(rows), 1.0))


@dataclass(frozen=True)
class Shrinkage(Saved, kind="shrinkage"):
    """For each member, cov ~ InverseWishart(d + 1 + strength, strength * multiple * target).

    The target is (1 - shrinkage) * pooled covariance + shrinkage * diag(variances). Neighbouring
    members with the same structure and shrinkage form a family, with one factorisation.
    """

    STATE = {"spread": (), "mean_weight": (), "class_count": ()} | dict.fromkeys(
        ("structures", "shrinkages", "strengths", "widenings", "own_size"), ("member",)
    )

    spread: PooledScale
    mean_weight: float  # how many rows the grand mean is worth to each class mean
    class_count: float
    structures: np.ndarray
    shrinkages: Floats
    strengths: Floats  # how many rows the expected covariance is worth
    widenings: Floats  # the multiple
    own_size: Mask  # whether the multiple also follows each class's size

    @classmethod
    def of(cls, spread: PooledScale, settings: Sequence[Setting]) -> Self:
        return cls(spread, MEAN_WEIGHT, CLASS_COUNT, *map(np.array, zip(*settings, strict=True)))

    @property
    def class_counts(self) -> Floats:
        return np.full(len(self.spread.sizes), self.class_count)

    def select(self, features: Integers) -> Self:
        return replace(self, spread=self.spread.select(features))

    def take(self, members: Integers) -> Self:
        by_member = (name for name, dims in self.STATE.items() if dims)
        return replace(self, **{name: getattr(self, name)[members] for name in by_member})

    def explicit(self, statistics: ClassStatistics) -> NormalWishart:
        """The prior of the first member."""
        structure = self.structures[0].item()
        classes, features = statistics.means.shape
        target = self._target(0, statistics)
        target = np.diag(target) if target.ndim == 1 and structure != "naive" else target
        ridges = self._ridges(slice(1))[0]
        return NormalWishart(
            structure,
            self.class_counts,
            np.tile(self.spread.centre, (classes, 1)),
            np.full(classes, self.mean_weight),
            np.full(len(ridges), matrix_size(structure, features) + 1.0 + self.strengths[0]),
            np.multiply.outer(ridges, target),
        )

    def families(self, statistics: Statistics, span: Span | None = None) -> list[Family]:
        """With a `span`, the families of full matrices work in its coordinates."""
        return [
            self._family(run, statistics)
            if span is None or self.structures[run.start] == "naive"
            else self._family_in(run, span)
            for run in self._runs()
        ]

    def describe(self) -> list[Description]:
        return [self._description(member) for member in range(len(self.strengths))]

    def _runs(self) -> Iterator[slice]:
        """The members of each family."""
        stop = 0
        for _, run in groupby(zip(self.structures.tolist(), self.shrinkages.tolist(), strict=True)):
            start = stop
            stop += len(list(run))
            yield slice(start, stop)

    def _family(self, run: slice, statistics: Statistics) -> Family:
        """The same as `explicit(...).update(...)` for each member, without a matrix for each."""
        structure = self.structures.item(run.start)
        counts = statistics.counts
        weight = counts + self.mean_weight
        from_prior = self.mean_weight / weight
        offsets = statistics.means - self.spread.centre
        means = statistics.means - offsets * from_prior[:, None]
        # The outer product of this is what the prior mean adds to the scale matrix.
        pull = offsets * np.sqrt(counts * from_prior)[:, None]
        if structure == "naive":
            base = statistics.diagonal + pull * pull
        elif structure == "lda":
            base = (statistics.dense().scatter.sum(axis=0) + pull.T @ pull)[None]
        else:
            base = statistics.dense().scatter + pull[:, :, None] * pull[:, None]
        rows = (self.strengths[run, None] + pooled(structure, counts))[..., None]
        student = StudentT(rows + 2, weight[None, :, None], rows)
        target = self._target(run.start, statistics)
        return ridge_family(means, base, target, self._ridges(run), student)

    def _family_in(self, run: slice, span: Span) -> Family:
        """The same in the coordinates of a span, where the centre is 0 and the variances are 1."""
        statistics = span.statistics
        ones = np.ones(statistics.means.shape[1])
        unit = replace(self, spread=replace(self.spread, centre=0 * ones, variances=ones))
        family = unit._family(run, statistics)
        assert isinstance(family, FullFamily)
        outside = pooled(self.structures[run.start], statistics.scatter[:, -1, -1])
        outside = outside + self._ridges(run) * unit._target(run.start, statistics).flat[-1]
        log_det = family.log_det + span.log_det_outside(outside)[..., None]
        return replace(family, log_det=log_det, features=span.features)

    def _ridges(self, run: slice) -> Floats:
        """(member, class or 1) multiple of the target in the prior's scale matrix."""
        multiples = self.widenings[run, None]
        if self.structures[run][0] != "lda":
            multiples = multiples * self.spread.sizes ** self.own_size[run, None]
        return self.strengths[run, None] * multiples

    def _target(self, member: int, statistics: Statistics) -> Floats:
        """A matrix, or only its diagonal if that is all."""
        shrinkage = self.shrinkages[member]
        spread = self.spread
        if shrinkage == 1:
            return spread.variances
        within = statistics.dense().scatter.sum(axis=0) / spread.residual_rows
        return (1 - shrinkage) * within + np.diag(shrinkage * spread.variances)

    def _description(self, member: int) -> Description:
        model = self.structures[member].item()
        shrinkage = self.shrinkages[member].item()
        strength = self.strengths[member].item()
        return {
            "kind": self._in_words(model, shrinkage, strength),
            "model": model,
            "shrinkage": shrinkage,
            "strength": strength,
            "widening": self.widenings[member].item(),
            "own_size": self.own_size[member].item(),
        }

    def _in_words(self, structure: str, shrinkage: float, strength: float) -> str:
        if structure == "naive":
            return "independent features"
        rows = self.spread.residual_rows / (1 if structure == "lda" else len(self.spread.sizes))
        from_prior = strength / (strength + rows)
        sharing = "per-class" if from_prior < 0.5 else "mostly shared"
        diagonal = from_prior * shrinkage
        amount = "little" if diagonal < 0.05 else "some" if diagonal < 0.35 else "strong"
        return f"{'shared' if structure == 'lda' else sharing} covariance, {amount} shrinkage"


def auto_prior(structure: Structure, statistics: Statistics, spread: PooledScale) -> Shrinkage:
    """The `auto` prior of a single model, with the ridge that these statistics favour.

    `lda` adds that ridge to the pooled scatter. `qda` expects the covariance that `lda` would
    estimate with twice the ridge, since it uses the same rows again in the update.
    """
    if structure == "naive":
        return Shrinkage.of(spread, [("naive", 1.0, 10.0, 1.0, False)])
    features = max(len(spread.variances), 1)
    ridge = ridge_strength(_standardised(statistics, spread), spread.residual_rows, features)
    if structure == "lda":
        return Shrinkage.of(spread, [("lda", 1.0, ridge, 1.0, False)])
    return _qda_prior(spread, shrinkage=2 * ridge / (2 * ridge + spread.residual_rows))


def _qda_prior(spread: PooledScale, shrinkage: float) -> Shrinkage:
    features = max(len(spread.variances), 1)
    # On millions of rows the ridge would sink below rounding error, and collinear features fail.
    shrinkage = min(max(shrinkage, 1e-9 * spread.residual_rows / features), 1.0)
    return Shrinkage.of(spread, [("qda", shrinkage, 5.0 * features, 1.0, False)])


def _standardised(statistics: Statistics, spread: PooledScale) -> ClassStatistics:
    """Around the grand mean, in units of the prior's standard deviations."""
    if not isinstance(statistics, ClassStatistics):
        return Span.of(statistics, spread.centre, spread.variances).statistics
    deviations = np.sqrt(spread.variances)
    means = (statistics.means - spread.centre) / deviations
    scatter = statistics.scatter.sum(axis=0, keepdims=True) / deviations / deviations[:, None]
    return ClassStatistics(statistics.counts, means, scatter)


def filling_prior(statistics: ClassStatistics, spread: PooledScale) -> Shrinkage:
    """The prior under which a stack imputes: `qda`, at the shrinkage of most marginal likelihood.

    A fixed shrinkage would blur the narrow directions of correlated features.
    """
    spectrum = np.linalg.eigvalsh(_standardised(statistics, spread).scatter[0])
    evidence = log_marginal_likelihood(spectrum, spread.residual_rows, spread.residual_rows * ODDS)
    return _qda_prior(spread, SHRINKAGES[np.argmax(evidence)])
