"""One order for a set of rows, whatever order they came in."""

from dataclasses import replace
from itertools import chain

import numpy as np

from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers


def row_ranks(rows: Rows, *keys: Floats) -> Integers:
    """Rank the distinct rows by class, then by `keys`, then by each feature. Copies share a rank.

    Each column sorts only the rows that are still tied, so measurements take one or two sorts.
    """
    order = np.argsort(rows.y.astype(np.uint16), kind="stable")
    starts = np.r_[True, np.diff(rows.y[order]) != 0]
    bounds = () if rows.bounds is None else chain(*rows.bounds.mT)
    for column in chain(keys, rows.X.T, bounds):
        tied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
        if not len(tied):
            break
        values = np.fmin(column[order[tied]], np.inf)  # gaps last
        within = np.argsort(values)
        runs = starts[tied].cumsum()[within]
        within = within[np.argsort(runs.astype(np.min_scalar_type(runs.max())), kind="stable")]
        order[tied], values = order[tied[within]], values[within]
        starts[tied[1:]] |= values[1:] != values[:-1]
    ranks = np.empty_like(order)
    ranks[order] = starts.cumsum() - 1
    return ranks


def distinct(rows: Rows, ranks: Integers) -> tuple[Integers, Floats]:
    """A row for each rank, in their order, and the weight of all its copies."""
    frequencies = np.bincount(ranks, rows.weights).astype(float)
    examples = np.empty(len(frequencies), dtype=int)
    examples[ranks] = np.arange(len(ranks))
    return examples, frequencies


def merged_copies(rows: Rows) -> Rows:
    examples, frequencies = distinct(rows, row_ranks(rows))
    return replace(rows.take(examples), weights=frequencies)
