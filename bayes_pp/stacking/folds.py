"""Which rows are held out to weigh the stack, whatever their order and units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayes_pp.core.blocks import fill_blocks, row_blocks
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import distinct, row_ranks
from bayes_pp.core.types import Floats, Integers, Mask

FOLDS = 5
MOST_ROWS = 100_000
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 1_000, 100


@dataclass(frozen=True)
class Deal:
    """Rows sorted by class and then by remoteness, in units that are held out whole."""

    rows: Rows
    units: Integers  # (row,) a group, or else a distinct row with its copies
    whole: bool = True  # False for a sample

    @classmethod
    def of(cls, rows: Rows, groups: Integers | None) -> Self:
        ranks = row_ranks(rows, _remoteness(rows))
        if groups is not None:  # copies are merged only within a group
            ranks = np.unique(ranks * (groups.max() + 1) + groups, return_inverse=True)[1]
        examples, weights = distinct(rows, ranks)
        if groups is None and weights.max() > 1:
            # Leaving out all of such independent cases would leave only their rivals.
            most = np.where(_tied_by_chance(rows.take(examples)), FOLDS, 1)
            parts = np.clip(weights.round(), 1, most).astype(int)
            examples, weights = examples.repeat(parts), (weights / parts).repeat(parts)
        chosen = _evenly(rows.y[examples], MOST_ROWS)
        whole, examples, weights = len(chosen) == len(examples), examples[chosen], weights[chosen]
        dealt = replace(rows.take(examples), weights=None if (weights == 1).all() else weights)
        return cls(dealt, np.arange(len(dealt)) if groups is None else groups[examples], whole)

    def sample(self, most: int) -> "Deal":
        chosen = _evenly(self.rows.y, most)
        return (
            self
            if len(self.rows) <= most
            else Deal(self.rows.take(chosen), self.units[chosen], False)
        )

    def scoring_folds(self) -> list[tuple[Mask, Mask]]:
        """As many of the folds as it takes to score enough rows, of every class."""
        chosen, scored = [], np.zeros(len(self.rows.labels))
        for kept, held in self.folds(FOLDS):
            chosen += [(kept, held)] if held.any() else []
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
    def _strata(self) -> list[Integers]:
        """The units by the class of their first row, in order. A lone unit cannot be held out."""
        first = np.sort(np.unique(self.units, return_index=True)[1])
        units = np.split(self.units[first], np.flatnonzero(np.diff(self.rows.y[first])) + 1)
        return [own for own in units if len(own) > 1]


def _evenly(y: Integers, most: int) -> Integers:
    """About `most` evenly spaced positions in the sorted `y`; small classes stay whole."""
    if len(y) <= most:
        return np.arange(len(y))
    sizes = np.bincount(y)
    ascending = np.sort(sizes)
    caps = (most - ascending.cumsum() + ascending) // np.arange(len(sizes), 0, -1)
    taken = np.minimum(sizes, max(caps.max(), 2))
    parts = zip(sizes.cumsum() - sizes, sizes, taken, strict=True)
    return np.concatenate(
        [at + (2 * np.arange(n) + 1) * size // max(2 * n, 1) for at, size, n in parts]
    )


def _remoteness(rows: Rows) -> Floats:
    """A key that ignores the order, signs and units of the features, rounded above their noise."""
    X, weights = rows.X, rows.frequencies
    blocks, gaps = row_blocks(len(X), 4 * X.shape[1]), rows.has_gaps

    def squares(block: slice) -> Floats:
        residuals = X[block] - centre
        residuals *= residuals
        return np.fmax(residuals, 0, out=residuals) if gaps else residuals

    counts = np.maximum(weights @ ~np.isnan(X), 1e-300) if gaps else weights.sum()
    centre = weights @ (np.nan_to_num(X) if gaps else X) / counts
    variances = sum(weights[block] @ squares(block) for block in blocks) / counts
    # A feature that is known only by its limits has no spread but rounding error.
    precisions, key = 1 / (variances + 1e-24 * centre**2 + 1e-300), np.empty(len(X))
    fill_blocks(key, lambda block: (squares(block) @ precisions).round(6), blocks)
    return key


def _tied_by_chance(rows: Rows) -> Mask:
    """Which of these distinct rows recur as independent cases would, and not as copies."""
    if _is_coarse(rows):
        return np.ones(len(rows), dtype=bool)
    ranks = row_ranks(replace(rows, y=np.zeros_like(rows.y)))
    return np.bincount(ranks)[ranks] > 1  # a copy would have kept its class


def _is_coarse(rows: Rows) -> bool:
    """Whether the features of these distinct rows allow few others."""
    X = np.sort(rows.X[:: len(rows) // 2000 + 1], axis=0)
    steps = np.diff(X, axis=0)
    steps[steps == 0] = np.nan
    values = 1 + (steps > 0).sum(axis=0) + (np.isnan(X[-1]) & ~np.isnan(X[0]))
    # With few rows every feature has few values, so they must recur or be evenly spaced too.
    uneven = np.fmax.reduce(steps, initial=0) > 1.001 * np.fmin.reduce(steps, initial=np.inf)
    few = np.log(values).sum() < np.log(20 * len(rows))
    return bool(few and (values <= len(X) / 2)[uneven].all())
