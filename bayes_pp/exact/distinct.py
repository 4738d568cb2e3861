"""An order of the rows that depends neither on how they came nor on their units."""

import numpy as np

from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Integers


def row_ranks(rows: Rows) -> Integers:
    """Rank the distinct rows by class, then feature by feature. Copies share a rank.

    Each feature sorts only the rows that are still tied, so measurements take one or two sorts.
    """
    order = np.argsort(rows.y, kind="stable")
    starts = np.r_[True, np.diff(rows.y[order]) != 0]
    for column in rows.X.T:
        tied = np.flatnonzero(~(starts & np.r_[starts[1:], True]))
        if not len(tied):
            break
        values = np.nan_to_num(column[order[tied]], nan=np.inf)
        within = np.argsort(values)
        within = within[np.argsort(starts.cumsum()[tied][within], kind="stable")]
        order[tied], values = order[tied[within]], values[within]
        starts[tied[1:]] |= values[1:] != values[:-1]
    ranks = np.empty_like(order)
    ranks[order] = starts.cumsum() - 1
    return ranks


def evenly(count: int, most: int) -> Integers:
    """At most `most` of `count` positions, evenly spaced."""
    size = min(count, most)
    return (2 * np.arange(size) + 1) * count // max(2 * size, 1)
