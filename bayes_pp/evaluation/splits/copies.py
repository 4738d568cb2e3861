"""The rows of a user's table that are copies of each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.codes import factorise
from bayes_pp.core.copies import classes_with_copies
from bayes_pp.core.types import Floats, Integers

GLANCE = 4  # columns that tell most tables' rows apart
FIRST_ROWS = 100  # from which they are picked


def find_copies(tables: Sequence[Any], y: Integers) -> Integers | None:
    """(row,) over one table, or two stacked: a number, from 0, that only copies share. Or None."""
    if _differ_at_a_glance(tables) or (X := _stacked(tables)) is None:
        return None
    _, first, patterns = np.unique(_fingerprints(X), return_index=True, return_inverse=True)
    if len(first) == len(y):
        return None
    rows = np.arange(len(y))
    source = (rows >= np.shape(tables[0])[0]).astype(np.intp)
    copied = classes_with_copies(X, patterns, y, tables=source)
    # A copy that was given another label still goes with its original.
    is_copy = (np.bincount(patterns, copied[y]) > 0)[patterns]
    owner = np.where(is_copy, first[patterns], rows)
    return np.unique(owner, return_inverse=True)[1] if is_copy.any() else None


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
    X = _stacked([_safe_indexing(each, varied, axis=1) for each in tables])
    return X is not None and bool(np.diff(np.sort(_fingerprints(X))).all())


def _stacked(tables: Sequence[Any]) -> Any:
    """One dense or sparse (row, column) matrix, or None if the rows have no common shape."""
    try:
        if any(map(sparse.issparse, tables)):
            return sparse.vstack([sparse.csr_array(each) for each in tables]).sorted_indices()
        parts = [np.asarray(each) for each in tables]
        cells = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return _numbers(cells.reshape(len(cells), -1))
    except (TypeError, ValueError):
        return None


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


def _fingerprints(X: Any) -> NDArray[Any]:
    """(row,) a hash of each row."""
    rng = np.random.default_rng(0)
    if sparse.issparse(X):
        return X @ rng.random(X.shape[1])
    factors = rng.integers(2**64, size=X.shape[1], dtype="u8") | 1
    bits = (X[block].astype(float).view(np.uint64) for block in row_blocks(*X.shape))
    return np.concatenate([(each ^ (each >> 32)) @ factors for each in bits])
