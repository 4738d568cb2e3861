"""Weights count cases, so each row is repeated as often as it counts, before anything else."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from bayes_pp.classifier.training import checked_weights
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room

MAX_CASES = 10_000_000


def as_cases(sample_weight: Any, *columns: Any) -> list[Any]:
    """The columns with a row for each case. The first has a row for each weight.

    A column is an array, a table, a dict of those, or an option that holds no rows.
    """
    if sample_weight is None:
        return list(columns)
    weights: Any = checked_weights(sample_weight, _length(columns[0]))
    counts = weights.round()
    if (fractions := weights[np.abs(weights - counts) > 1e-6]).size:
        raise InputError(
            f"A weight is {fractions[0]:g}, but weights count cases and must be whole numbers. "
            "Survey or importance weights would give wrong intervals. For other class shares, "
            "leave the weights out and give `prevalence=`."
        )
    if not 0 < counts.sum() <= MAX_CASES:
        raise InputError(
            f"The weights count {counts.sum():,.0f} cases. Give from 1 to {MAX_CASES:,}."
        )
    return [_repeated(each, counts.astype(np.intp)) for each in columns]


def _length(column: Any) -> int:
    return column.shape[0] if hasattr(column, "shape") else len(column)


def _repeated(column: Any, counts: np.ndarray) -> Any:
    if isinstance(column, Mapping):
        return {name: _repeated(each, counts) for name, each in column.items()}
    if isinstance(column, str) or not hasattr(column, "__len__"):
        return column
    if _length(column) != len(counts):
        raise InputError(
            f"There are {len(counts):,} weights for {_length(column):,} rows. Give one a row."
        )
    width = np.prod(getattr(column, "shape", ())[1:])
    require_room(counts.sum() * width, "A row for each case", "Use a sample of the cases.")
    if hasattr(column, "iloc") and column.ndim == 2 and column.index.is_unique:
        from bayes_pp.classifier.columns import notes_of

        judged, _ = notes_of(column)
        if not judged:  # once repeated, the rows' names would pass for subjects
            column = column.set_axis(range(len(column)))
    return _safe_indexing(column, np.repeat(np.arange(len(counts)), counts))
