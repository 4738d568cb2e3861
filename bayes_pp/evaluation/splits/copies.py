"""Rows that are copies of each other, told apart from rows that tie by chance.

Coarse data that tie in every column also tie, far more often, in half of the columns. So the
chance of a tie is estimated from each half, among rows that are not alike, and a class holds
copies if its ties are many more than that explains.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.utils import _safe_indexing

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.codes import factorise
from bayes_pp.core.types import Floats, Integers

DEPENDENCE = 10  # ties may be this much commoner than if the two halves were independent
MARGIN = 3  # on natural ties that were counted: between classes, or within one table
SIGNIFICANCE = 0.001
GLANCE = 4  # columns that tell most tables' rows apart
FIRST_ROWS = 100  # from which they are picked
MOST_SORTED = 2_000  # rows from which a column's resolution is read


def find_copies(tables: Sequence[Any], y: Integers) -> Integers | None:
    """(row,) over one table, or two stacked: a number, from 0, that only copies share. Or None."""
    if _differ_at_a_glance(tables) or (cells := _cells(tables)) is None:
        return None
    X = _numbers(cells)
    halves = np.array_split(np.flatnonzero((X[0] != X).any(axis=0)), 2)
    prints = np.column_stack([_fingerprints(X[:, half], half) for half in halves])
    _, examples, pattern = np.unique(prints.sum(axis=1), return_index=True, return_inverse=True)
    if len(examples) == len(X):
        return None
    steps = _steps(X[examples[:MOST_SORTED]])
    overall = np.maximum(_tie_rates(prints[examples]), [steps[half].prod() for half in halves])
    disputed = np.bincount(pattern, y != y[examples][pattern]) > 0
    owner = np.arange(len(X))
    side = (owner >= np.shape(tables[0])[0]).astype(np.intp)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        own, first, place, times = np.unique(pattern[rows], True, True, True)
        chance = np.maximum(_tie_rates(prints[examples[own]]), overall).prod()
        chance = min(DEPENDENCE * chance, MARGIN * _tie_rate_within(pattern[rows], side[rows]))
        expected = chance * len(rows) * (len(rows) - 1) / 2
        expected += MARGIN * times[disputed[own]].sum()
        repeated = (times - 1)[~disputed[own]].sum()
        if repeated and special.gammainc(repeated, expected) < SIGNIFICANCE:  # Poisson's tail
            owner[rows] = rows[first][place]
    return None if _all_differ(owner) else np.unique(owner, return_inverse=True)[1]


def joined(groups: Integers | None, copies: Integers) -> Integers:
    """(row,) units that keep both each group and each row's copies together."""
    if groups is None:
        return copies
    from scipy.sparse.csgraph import connected_components

    size = groups.max() + copies.max() + 2
    links = sparse.coo_array((np.ones(len(groups)), (groups, size - 1 - copies)), (size, size))
    return np.unique(connected_components(links)[1][groups], return_inverse=True)[1]


def leaders(units: Integers, rng: np.random.Generator) -> Integers:
    """(row,) one row of the same unit, drawn at random."""
    order = rng.permutation(len(units))
    return order[np.unique(units[order], return_index=True)[1]][units]


def _differ_at_a_glance(tables: Sequence[Any]) -> bool:
    """Whether a few varied columns already tell all rows apart, which spares reading the rest."""
    if not all(
        len(getattr(each, "shape", ())) == 2 and not sparse.issparse(each) for each in tables
    ):
        return False
    start = _numbers(np.asarray(_safe_indexing(tables[0], slice(0, FIRST_ROWS))))
    ordered = np.sort(start, axis=0)
    varied = np.argsort((ordered[1:] == ordered[:-1]).sum(axis=0))[:GLANCE].tolist()
    cells = _cells([_safe_indexing(each, varied, axis=1) for each in tables])
    return cells is not None and _all_differ(_fingerprints(_numbers(cells)))


def _cells(tables: Sequence[Any]) -> NDArray[Any] | None:
    """(row, column), or None if the rows have no common shape."""
    try:
        parts = [_summed(each) if sparse.issparse(each) else np.asarray(each) for each in tables]
        cells = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return cells.reshape(len(cells), -1)
    except (TypeError, ValueError):
        return None


def _summed(table: Any) -> Floats:
    """A random sum over each half of a sparse table's columns, which ties where that half does."""
    size = table.shape[1]
    halves = np.eye(2)[np.arange(size) * 2 // size]
    return table.tocsr().sorted_indices() @ (halves * np.random.default_rng(0).random((size, 1)))


def _numbers(cells: NDArray[Any]) -> Floats:
    """Floats whose bits are equal where the cells are. Text becomes its level's number."""
    if cells.dtype.kind in "biuf":
        return np.where(np.isnan(cells), np.inf, cells + np.float64(0))
    numbers = np.empty(cells.shape)
    for place, column in enumerate(cells.T):
        try:
            numbers[:, place] = column.astype(float)
        except (TypeError, ValueError):
            numbers[:, place] = factorise(list(map(str, column)), "X")[1]
    return _numbers(numbers)


def _fingerprints(X: Floats, columns: Integers | None = None) -> NDArray[np.uint64]:
    """(row,) 64 bits that add up over columns; `columns` says which of the table's these are."""
    columns = np.arange(X.shape[1]) if columns is None else columns
    factors = np.random.default_rng(0).integers(2**64, size=columns.max(initial=0) + 1, dtype="u8")
    bits = (X[block].astype(float).view(np.uint64) for block in row_blocks(*X.shape))
    return np.concatenate([(each ^ (each >> 32)) @ (factors[columns] | 1) for each in bits])


def _all_differ(values: NDArray[Any]) -> bool:
    return bool(np.diff(np.sort(values)).all())


def _tie_rates(prints: NDArray[np.uint64]) -> Floats:
    """(half,) the share of pairs of these rows that tie."""
    times = [np.unique_counts(half).counts for half in prints.T]
    return np.array([each @ (each - 1) for each in times]) / max(len(prints) ** 2 - len(prints), 1)


def _tie_rate_within(pattern: Integers, side: Integers) -> float:
    """The share of pairs on one side that tie, which ties between two sides should not pass."""
    times, sizes = np.unique_counts(2 * pattern + side).counts, np.bincount(side)
    return float((times @ (times - 1) + 2) / max(sizes @ (sizes - 1), 1))


def _steps(X: Floats) -> Floats:
    """(column,) the chance of a tie if values fell evenly on the column's finest grid."""
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.diff(np.sort(X, axis=0), axis=0)
    real = np.isfinite(gaps) & (gaps > 0)
    return 1 / (1 + gaps.sum(axis=0, where=real) / gaps.min(axis=0, where=real, initial=np.inf))
