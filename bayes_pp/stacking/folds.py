"""Which rows are held out to weigh the stack, whatever their order and units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayes_pp.core.copies import are_copied
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import canonical_ranks, distinct
from bayes_pp.core.types import Floats, Integers, Mask

FOLDS = 5
MOST_ROWS = 100_000
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 1_000, 100


@dataclass(frozen=True)
class Deal:
    """Distinct rows in canonical order, whose subjects are held out whole."""

    rows: Rows  # without groups, a subject is a distinct row with its copies
    cases: Floats  # (row,) how many independent labels it stands for
    whole: bool = True  # False for a sample

    @classmethod
    def of(cls, rows: Rows, groups: Integers | None) -> Self:
        examples, weights = distinct(rows, canonical_ranks(rows, groups))
        independent = np.zeros(len(examples), dtype=bool)
        if groups is None and weights.max() > 1:
            # Leaving out all of such independent cases would leave only their rivals.
            independent = ~are_copied(rows.take(examples), weights)
            parts = np.where(independent, weights.round().clip(1, FOLDS), 1).astype(int)
            examples = examples.repeat(parts)
            independent = independent.repeat(parts)
            weights = (weights / parts).repeat(parts)
        chosen = _evenly(rows.y[examples], MOST_ROWS)
        taken = replace(
            rows.take(examples[chosen]),
            weights=None if (weights == 1).all() else weights[chosen],
            subjects=np.arange(len(chosen)) if groups is None else groups[examples[chosen]],
        )
        return cls(taken, _cases(taken, independent[chosen]), len(chosen) == len(examples))

    @property
    def units(self) -> Integers:
        assert self.rows.subjects is not None
        return self.rows.subjects

    def sample(self, most: int) -> "Deal":
        if len(self.rows) <= most:
            return self
        chosen = _evenly(self.rows.y, most)
        return Deal(self.rows.take(chosen), self.cases[chosen], False)

    def scoring_folds(self) -> list[tuple[Mask, Mask]]:
        """As many of the folds as it takes to score enough rows, of every class.

        The first also scores the `lone` rows, which it has seen. Otherwise nothing would reward a
        member for naming their class.
        """
        chosen, scored = [], np.zeros(len(self.rows.labels))
        for kept, held in self.folds(FOLDS):
            if held.any():
                chosen.append((kept, held if chosen else held | self.lone))
            scored += np.bincount(self.rows.y[held], minlength=len(scored))
            if scored.sum() >= _ENOUGH_ROWS and scored.min() >= _ENOUGH_OF_A_CLASS:
                break
        return chosen

    def folds(
        self, count: int, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[Mask, Mask]]:
        """The rows to fit and the rows to score in each fold; `rng` shuffles the units.

        Every fold leaves out equally many units of a class, some of them unscored. With many
        features a member can lean heavily to the smaller class, and would look right if that were
        always the class of the rows held out.
        """
        strata = [own if rng is None else rng.permutation(own) for own in self._strata]
        count = min(count, max(map(len, strata), default=0))
        left_out, scored = np.zeros((2, count, self.units.max() + 1), dtype=bool)
        for own in strata:
            places = np.arange(-(-len(own) // count) * count)
            left_out[places % count, own[places % len(own)]] = True
            scored[places[: len(own)] % count, own] = True
        y = self.rows.y
        for kept, held in zip(~left_out[:, self.units], scored[:, self.units], strict=True):
            yield kept, held & (np.bincount(y, kept)[y] > 0)

    @cached_property
    def lone(self) -> Mask:
        """(row,) whether its subject is the only one of its class, and so is never held out."""
        return ~np.isin(self.units, np.concatenate([[], *self._strata]))

    @cached_property
    def _strata(self) -> list[Integers]:
        """The units by the class of their first row, in order. A lone unit cannot be held out."""
        first = np.sort(np.unique(self.units, return_index=True)[1])
        units = np.split(self.units[first], np.flatnonzero(np.diff(self.rows.y[first])) + 1)
        return [own for own in units if len(own) > 1]


def _evenly(y: Integers, most: int) -> Integers:
    """About `most` evenly spaced positions among rows sorted by class; small ones stay whole."""
    if len(y) <= most:
        return np.arange(len(y))
    sizes = np.diff(np.flatnonzero(np.diff(y, prepend=-1, append=-1)))
    ascending = np.sort(sizes)
    caps = (most - ascending.cumsum() + ascending) // np.arange(len(sizes), 0, -1)
    taken = np.minimum(sizes, max(caps.max(), 2))
    parts = zip(sizes.cumsum() - sizes, sizes, taken, strict=True)
    return np.concatenate(
        [at + (2 * np.arange(n) + 1) * size // max(2 * n, 1) for at, size, n in parts]
    )


def _cases(rows: Rows, independent: Mask) -> Floats:
    """A subject's rows share one label, unless they are `independent` or of several classes."""
    subjects, weights = rows.subjects, rows.frequencies
    assert subjects is not None
    one_class = np.empty(subjects.max() + 1, dtype=int)
    one_class[subjects] = rows.y
    mixed = np.bincount(subjects, rows.y != one_class[subjects]) > 0
    shares = weights / np.bincount(subjects, weights)[subjects]
    return np.where(independent | mixed[subjects], weights, shares)
