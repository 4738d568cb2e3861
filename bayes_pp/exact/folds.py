"""Which rows are held out to weigh the stack, whatever their order and units."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from bayes_pp.core.blocks import fill_blocks, row_blocks
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.exact.shrinkage import Spread


def row_ranks(rows: Rows, *keys: Floats) -> Integers:
    """Rank the distinct rows by class, then by `keys`, then by each feature. Copies share a rank.

    Each column sorts only the rows that are still tied, so measurements take one or two sorts.
    """
    order = np.argsort(rows.y.astype(np.uint16), kind="stable")
    starts = np.r_[True, np.diff(rows.y[order]) != 0]
    for column in chain(keys, rows.X.T):
        tied = np.flatnonzero(~(starts & np.r_[starts[1:], True]))
        if not len(tied):
            break
        values = np.nan_to_num(column[order[tied]], nan=np.inf)
        within = np.argsort(values)
        runs = starts[tied].cumsum()[within]
        within = within[np.argsort(runs.astype(np.min_scalar_type(runs.max())), kind="stable")]
        order[tied], values = order[tied[within]], values[within]
        starts[tied[1:]] |= values[1:] != values[:-1]
    ranks = np.empty_like(order)
    ranks[order] = starts.cumsum() - 1
    return ranks


def remoteness(X: Floats, spread: Spread) -> Floats:
    """A key that ignores the order, signs and units of the features, rounded above their noise."""

    def of(block: slice) -> Floats:
        squares = np.square(X[block] - spread.centre)
        return (np.fmax(squares, 0, out=squares) @ (1 / spread.variances)).round(6)

    key = np.empty(len(X))
    fill_blocks(key, of, row_blocks(len(X), 4 * X.shape[1]))
    return key


def merged_copies(rows: Rows) -> Rows:
    return distinct_rows(rows, row_ranks(rows), np.ones(len(rows.y), dtype=bool), len(rows.y))


def distinct_rows(rows: Rows, ranks: Integers, among: Mask, most: int) -> Rows:
    """At most `most` evenly spaced distinct rows, each weighted by all its copies."""
    positions = np.flatnonzero(among)
    frequencies = np.bincount(ranks[positions], rows.frequencies[positions])
    examples, present = np.empty(len(frequencies), dtype=int), np.flatnonzero(frequencies)
    examples[ranks[positions]] = positions
    size = min(len(present), most)
    chosen = present[(2 * np.arange(size) + 1) * len(present) // max(2 * size, 1)]
    return replace(rows.take(examples[chosen]), weights=frequencies[chosen])


def balanced_folds(
    rows: Rows, ranks: Integers, groups: Integers, count: int
) -> Iterator[tuple[Mask, Mask]]:
    """The rows to fit and the rows to score in each fold of whole groups.

    Every fold leaves out equally many groups of a class, some of them unscored. With many
    features a member can lean heavily to the smaller class, and would look right if that were
    always the class of the rows held out.
    """
    first, classes = np.full(groups.max() + 1, ranks.max()), np.full(groups.max() + 1, rows.y.max())
    np.minimum.at(first, groups, ranks)
    np.minimum.at(classes, groups, rows.y)
    order = np.lexsort((np.bincount(groups, (ranks + 1) * rows.frequencies), first))
    strata = [own for k in np.unique(classes) if len(own := order[classes[order] == k]) > 1]
    count = min(count, max(map(len, strata), default=0))
    for fold in range(count):
        left_out, scored = np.zeros((2, len(order)), dtype=bool)
        for own in strata:
            left_out[own[(fold + np.arange(0, len(own), count)) % len(own)]] = True
            scored[own[fold::count]] = True
        kept = ~left_out[groups]
        yield kept, scored[groups] & (np.bincount(rows.y, kept)[rows.y] > 0)
