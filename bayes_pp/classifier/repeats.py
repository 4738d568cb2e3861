"""The rows of a user's table that are copies of each other."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.cells.subjects import classes_of_one_group
from bayes_pp.core.codes import factorise
from bayes_pp.core.copies import classes_with_copies
from bayes_pp.core.types import Floats, Integers

GLANCE = 4  # columns that tell most tables' rows apart
FIRST_ROWS = 100  # from which they are picked
MOST_KEYS = 2
KEY_ROWS = 2000  # in which keys are looked for
FEWEST_CASES = 10  # fewer distinct rows beside a key are rather sites beside a measurement


def find_copies(tables: Sequence[Any], y: Integers) -> Integers | None:
    """(row,) over one table, or two stacked: a number, from 0, that only copies share. Or None."""
    return copies_beside(key_columns(tables, y), tables, y)


def copies_beside(keys: list[int], tables: Sequence[Any], y: Integers) -> Integers | None:
    """`find_copies`, given the `key_columns`."""
    if keys:
        others = np.delete(np.arange(tables[0].shape[1]), keys).tolist()
        tables = [_safe_indexing(each, others, axis=1) for each in tables]
    return _equal_rows(tables, y)


def key_columns(tables: Sequence[Any], y: Integers) -> list[int]:
    """The columns, nearly all of whose values differ, that alone tell copied rows apart."""
    if not _are_dense(tables):
        return []
    rows = np.arange(len(y))
    if len(y) > KEY_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(y), KEY_ROWS, replace=False))
    size = tables[0].shape[0]
    parts = rows[rows < size], rows[rows >= size] - size
    glance = _stacked(list(map(partial(_take, width=GLANCE), tables, parts)))
    if glance is None or np.sum(_ties(glance) == 0) > MOST_KEYS:  # as in most measurements
        return []
    if (X := _stacked(list(map(_take, tables, parts)))) is None:
        return []
    ties = _ties(X)
    varied = ties.argsort(kind="stable")
    for count in range(1, MOST_KEYS + 1):
        if 2 * count >= len(ties) or ties[varied[count - 1]] > 0.1 * len(X):
            break
        if ties[varied[count]] <= ties[varied[count - 1]]:  # copies would tie in the next column
            continue
        copies = _equal_rows([X[:, varied[count:]]], y[rows])
        if copies is not None and copies.max() + 1 >= FEWEST_CASES:
            return [] if len(classes_of_one_group(copies, y[rows])) else varied[:count].tolist()
    return []


def _equal_rows(tables: Sequence[Any], y: Integers) -> Integers | None:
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


def _differ_at_a_glance(tables: Sequence[Any]) -> bool:
    """Whether a few varied columns already tell all rows apart, which spares reading the rest."""
    if not _are_dense(tables):
        return False
    start = _numbers(np.asarray(_safe_indexing(tables[0], slice(0, FIRST_ROWS))))
    varied = np.argsort(_ties(start))[:GLANCE].tolist()
    X = _stacked([_safe_indexing(each, varied, axis=1) for each in tables])
    return X is not None and bool(np.diff(np.sort(_fingerprints(X))).all())


def _take(table: Any, rows: Integers, width: int | None = None) -> Any:
    """Some rows of the first columns. scikit-learn's indexing would slow a small fit by a third."""
    if type(table) is np.ndarray:
        return table[rows, :width]
    if width:
        table = _safe_indexing(table, list(range(table.shape[1])[:width]), axis=1)
    return _safe_indexing(table, rows)


def _are_dense(tables: Sequence[Any]) -> bool:
    return all(len(getattr(X, "shape", ())) == 2 and not sparse.issparse(X) for X in tables)


def _ties(X: Floats) -> Integers:
    """(column,) how many values repeat an earlier one."""
    ordered = np.sort(X, axis=0)
    return (ordered[1:] == ordered[:-1]).sum(axis=0)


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
