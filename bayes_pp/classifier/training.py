"""Labels, weights and groups of the training rows."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import MAX_CLASSES
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers


@dataclass(frozen=True)
class Training:
    rows: Rows
    classes: np.ndarray
    groups: Integers | None


def checked_training(
    X: np.ndarray,
    features: tuple[str, ...],
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    classes: np.ndarray | None = None,
) -> Training:
    """Rows of weight zero are left out. With `classes`, the labels must be among them."""
    if y is None:
        raise InputError("BayesianDiscriminant requires y to be passed, but the target y is None.")
    y = as_column(y, "y", len(X))
    groups = None if groups is None else as_column(groups, "groups", len(X))
    weights = _frequencies(sample_weight, len(X))
    if weights is not None and not weights.all():
        kept = weights > 0
        X, y, weights = X[kept], y[kept], weights[kept]
        groups = None if groups is None else groups[kept]
    found, codes = encode(y, "y")
    if classes is None:
        classes = checked_classes(found)
    else:
        positions = {label: position for position, label in enumerate(classes)}
        unknown = [label for label in found if label not in positions]
        if unknown:
            raise InputError(f"y holds {listing(unknown)}, but the classes are {listing(classes)}.")
        codes = np.array([positions[label] for label in found])[codes]
    rows = Rows(X.astype(float, copy=False), codes, weights, tuple(map(str, classes)), features)
    return Training(rows, classes, None if groups is None else encode(groups, "groups")[1])


def checked_classes(classes: np.ndarray) -> np.ndarray:
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise InputError(
            "Unknown label type: y is continuous, like a measurement. Give class labels; "
            "if these numbers are labels, pass them as text."
        )
    if len(classes) < 2:
        raise InputError(f"y holds one class only, {listing(classes)}. Give at least two.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y holds {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that it is the label column, not an identifier."
        )
    if len(set(map(str, classes))) < len(classes):
        raise InputError(f"y spells a class in two types: {listing(classes)}. Convert it to text.")
    return classes


def as_column(values: Any, name: str, rows: int | None = None) -> np.ndarray:
    # NumPy would turn a list of text with a NaN or a number in it into text throughout.
    mixed = isinstance(values, list | tuple) and len({type(value) for value in values}) > 1
    column = np.asarray(values)
    if mixed and column.dtype.kind == "U":
        column = np.asarray(values, dtype=object)
    if column.ndim != 1:
        try:
            column = column_or_1d(column, warn=True)
        except ValueError as error:
            raise InputError(f"{name} must be one value a row. {error}") from error
    if rows is not None and len(column) != rows:
        raise InputError(f"X has {rows:,} rows but {name} has {len(column):,}. They must match.")
    return column


def encode(values: np.ndarray, name: str) -> tuple[np.ndarray, Integers]:
    """The sorted distinct values, and the position of each value among them."""
    if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < 2**16:
        present = np.bincount(values.astype(np.intp, copy=False)) > 0
        codes = (present.cumsum() - 1)[values]
        return np.flatnonzero(present).astype(values.dtype), codes
    if values.dtype.kind != "O":
        distinct = np.unique(values)
        _require_present(distinct, name)
        return distinct, np.searchsorted(distinct, values)
    found = sorted(set(values), key=str)
    _require_present(found, name)
    with suppress(TypeError):  # values with no order of their own keep that of their text
        found = sorted(found)
    positions = {value: position for position, value in enumerate(found)}
    codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
    return np.fromiter(found, object, len(found)), codes


def _require_present(distinct: Any, name: str) -> None:
    for value in distinct:
        equal = value == value  # false for NaN; pandas' NA gives NA again
        if value is None or not (equal is True or equal is np.True_):
            raise InputError(f"{name} has missing values (None or NaN). Leave those rows out.")
        if isinstance(value, float | np.floating) and np.isinf(value):
            raise InputError(f"{name} contains infinity. Correct those rows.")


def _frequencies(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows.")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError("sample_weight must be finite and not negative: it counts rows.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a positive weight.")
    return np.broadcast_to(weights, rows).copy()
