"""Features that are unobserved, or nearly so, in the training rows of some class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bayes_pp.core.density import Density, Wrapper
from bayes_pp.core.observations import Observations, Rows, by_pattern
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.missing import available_statistics, informative, observed_counts

# A Gaussian class is equally sure of all its means, which is far from true of one that rests on
# few values, in a small share of the class's rows.
_LEAST_SHARE = 0.25
_FEWEST_VALUES = 4
_FEWEST_IF_ALIKE = 12  # unless their mean is this many standard errors from the other classes':
_STANDARD_ERRORS = 3.5


@dataclass(frozen=True)
class UnobservedInClass(Wrapper, kind="unshown"):
    """Such a feature separates the classes that observed it, and is no evidence about the others.

    In a class that `lacks` it, its density given the row's other features is that of the mixture
    of the classes that observed it. So nothing rests on an imputed mean.
    """

    STATE = {"inner": (), "lacks": ("class_label", "feature"), "counts": ("class_label",)}

    lacks: Mask
    counts: Floats

    def inside(self, rows: Observations) -> Observations:
        by_all = self.lacks.all(axis=0)
        return rows.hiding(by_all) if by_all.any() else rows

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        rows = self.inside(rows)
        whole = self.inner.log_density(rows, plug_in)
        return self.filled_in(
            whole, lambda hidden: self.inner.log_density(rows.hiding(hidden), plug_in)
        )

    def filled_in(self, whole: Floats, hiding: Callable[[Mask], Floats]) -> Floats:
        """The log density, from those of `inner`: on all features, and `hiding` some."""
        result = whole.copy()
        for classes, hidden in self._patterns():
            without = hiding(hidden)
            observing = ~self.lacks[:, hidden].any(axis=1)
            if not observing.any():
                observing = ~self.lacks[:, hidden].all(axis=1)
            weights = (self.counts + 1)[observing, None]
            with_them = logsumexp(whole[:, observing], axis=1, b=weights, keepdims=True)
            without_them = logsumexp(without[:, observing], axis=1, b=weights, keepdims=True)
            result[:, classes] = without[:, classes] + with_them - without_them
        return result

    def tail(self, rows: Observations) -> Floats:
        rows = self.inside(rows)
        tails = self.inner.tail(rows)
        for classes, hidden in self._patterns():
            tails[classes] = self.inner.tail(rows.hiding(hidden))[classes]
        return tails

    def marginal(self, features: Integers) -> Density:
        inner = self.inner.marginal(features)
        lacks = self.lacks[:, features]
        return UnobservedInClass(inner, lacks, self.counts) if lacks.any() else inner

    def _patterns(self) -> Iterator[tuple[Integers, Mask]]:
        lacks = self.lacks & ~self.lacks.all(axis=0)
        for classes, _ in by_pattern(lacks):
            if lacks[classes[0]].any():
                yield classes, lacks[classes[0]]


def with_unobserved(density: Density, rows: Rows) -> Density:
    """`density`, fitted to `rows`, inside `UnobservedInClass` if a class lacks a feature."""
    if not rows.has_missing:
        return density
    seen = observed_counts(rows)
    counts = rows.class_counts
    too_few = seen < np.minimum(_FEWEST_VALUES, _LEAST_SHARE * counts)[:, None]
    sure_as = informative(rows).class_counts
    few = seen < np.minimum(_FEWEST_IF_ALIKE, _LEAST_SHARE * sure_as)[:, None]
    if few.any():
        few &= ~_differs_clearly(rows, seen)
    lacks = ((seen == 0) | too_few | few) & seen.any(axis=0)
    return UnobservedInClass(density, lacks, counts) if lacks.any() else density


def _differs_clearly(rows: Rows, seen: Floats) -> Mask:
    """(class, feature) by a z test. A category passes: its posterior knows how few it has seen."""
    statistics = available_statistics(rows)
    total = seen.sum(axis=0) + 1e-300
    centre = (seen * statistics.means).sum(axis=0) / total
    variance = statistics.diagonal.sum(axis=0) / statistics.counts.sum()
    by_chance = _STANDARD_ERRORS**2 * variance * (1 - seen / total)
    return (seen * (statistics.means - centre) ** 2 > by_chance) | (rows.level_counts > 0)
