"""Labels and groups of any type as integer codes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import MAX_CLASSES
from bayes_pp.core.types import Integers

MISSING = -1


def as_column(values: Any, name: str) -> NDArray[Any]:
    """One value per row. A list keeps its items' types, where NumPy would make them all text."""
    listed = isinstance(values, list | tuple)
    if listed and not (values and isinstance(values[0], list | np.ndarray)):
        return np.fromiter(values, dtype=object, count=len(values))
    column = np.asarray(values)
    if np.ma.is_masked(values):
        column = np.where(values.mask, np.array(None), column)
    if column.ndim == 2 and column.shape[1] == 1:
        return column[:, 0]
    if column.ndim != 1:
        raise InputError(f"{name} has shape {column.shape}. Give one value for each row.")
    return column


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    # NaN differs from itself, and comparing pandas' NA gives NA.
    same = value == value
    return value is None or not isinstance(same, bool | np.bool_) or not same


def factorise(values: Any, name: str) -> tuple[list[Any], Integers]:
    """The distinct values, and each row's position among them; None, NaN and '' are MISSING."""
    column = as_column(values, name)
    if column.dtype.kind == "i" and len(column) and 0 <= column.min() <= column.max() < len(column):
        seen = np.bincount(column) > 0
        distinct, codes = np.flatnonzero(seen).tolist(), (seen.cumsum() - 1)[column]
    elif column.dtype.kind in "biufMm":
        found = np.unique(column)
        distinct = list(found) if column.dtype.kind in "Mm" else found.tolist()
        codes = np.searchsorted(found, column)
    else:
        items = column.tolist()
        positions = {item: position for position, item in enumerate(dict.fromkeys(items))}
        distinct = [item.item() if isinstance(item, np.generic) else item for item in positions]
        codes = np.fromiter(map(positions.__getitem__, items), np.intp, len(items))
    present = np.array([not _is_missing(value) for value in distinct], dtype=bool)
    if present.all():
        return distinct, codes
    kept = [value for value, keep in zip(distinct, present, strict=True) if keep]
    return kept, np.where(present, present.cumsum() - 1, MISSING)[codes]


def factorise_complete(values: Any, name: str, n_rows: int | None) -> tuple[list[Any], Integers]:
    """The sorted distinct values and the codes of a column that must have a value in every row."""
    distinct, codes = factorise(values, name)
    if n_rows is not None and len(codes) != n_rows:
        raise InputError(f"{name} has {len(codes):,} values for {n_rows:,} rows. Give one a row.")
    if not len(codes):
        raise InputError(f"{name} is empty. Give at least one row.")
    if missing := np.count_nonzero(codes == MISSING):
        raise InputError(f"{name} is missing in {missing:,} of the rows. Leave those rows out.")
    ordered = _sorted(distinct)
    return ordered, recode(codes, distinct, ordered)


def _sorted(values: Iterable[Any]) -> list[Any]:
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)


def merge_labels(*collections: Iterable[Any]) -> list[Any]:
    """The sorted union. Labels that differ only in type would all count as errors, so refuse."""
    labels = _sorted(dict.fromkeys(label for labels in collections for label in labels))
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"There are {len(labels):,} different labels, over the limit of {MAX_CLASSES:,}. "
            "Check that they are classes, not measurements or identifiers."
        )
    spelled: dict[str, Any] = {}
    for label in labels:
        whole = isinstance(label, float) and label.is_integer()
        twin = spelled.setdefault(str(int(label) if whole else label), label)
        if twin is not label:
            raise InputError(f"The labels {twin!r} and {label!r} differ in type. Use one type.")
    return labels


def recode(codes: Integers, old: Sequence[Any], new: Sequence[Any]) -> Integers:
    """Positions in `old` as positions in `new`; MISSING stays so."""
    if old == new:
        return codes
    positions = {label: position for position, label in enumerate(new)}
    return np.array([*(positions[label] for label in old), MISSING])[codes]


def label_array(labels: Sequence[Any]) -> NDArray[Any]:
    """The labels in their natural dtype, which scikit-learn needs, or else as objects."""
    kinds = {type(label) for label in labels}
    if len(kinds) == 1 and kinds <= {bool, int, float, str, np.datetime64, np.timedelta64}:
        return np.array(labels)
    return np.fromiter(labels, dtype=object, count=len(labels))


def json_label(label: Any) -> Any:
    finite = isinstance(label, float) and np.isfinite(label)
    return label if finite or type(label) in (bool, int, str, type(None)) else str(label)
