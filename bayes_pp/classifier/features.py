"""The one door: users' tables as observations, with the columns matched by name."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Observations, Schema
from bayes_pp.core.types import Integers


def training_observations(
    X: Any, classes: Integers, kept: Integers | slice, missing: Any
) -> tuple[Schema, Observations]:
    """The schema and the `kept` rows of a training table, all of whose rows have `classes`."""
    names, numbers = column_names(X), as_numbers(X)
    require_one_a_row(len(classes), len(numbers))
    numbers, size = (
        _without_codes(numbers[kept].astype(float, copy=False), missing),
        numbers.shape[1],
    )
    schema = Schema(
        names or positional_names(size), names is not None, ((),) * size, np.fmin.reduce(numbers)
    )
    return schema, Observations(numbers)


def observations(X: Any, schema: Schema, missing: Any) -> Observations:
    """New rows, with all the schema's columns. An array keeps its dtype, to spare a copy."""
    numbers = matched(X, schema.names if schema.named else None, len(schema.names))
    return Observations(_without_codes(numbers, missing))


def require_one_a_row(labels: int, rows: int) -> None:
    if labels != rows:
        raise InputError(f"y has {labels:,} values for {rows:,} rows. Give one a row.")


def _without_codes(numbers: np.ndarray, missing: Any) -> np.ndarray:
    codes = [code for code in missing or () if not isinstance(code, str)]
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, as text."""
    if hasattr(X, "collect"):
        raise InputError("X is a lazy table. Call its collect() first.")
    columns = getattr(X, "column_names", getattr(X, "columns", None))
    if columns is None:
        return None
    names = tuple(map(str, columns))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"X has several columns named {listing(repeated)}. Rename them.")
    return names


def as_numbers(X: Any) -> np.ndarray:
    """A (row, feature) array of any numeric type, copied only where it must be."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if hasattr(X, "dtypes") and hasattr(X, "columns"):
        _require_numeric_columns(X)
    dtypes = list(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else [getattr(X, "dtype", None)]
    if any(isinstance(dtype, np.dtypes.ObjectDType) for dtype in dtypes):
        import pandas

        X = np.where(pandas.isna(X), np.nan, X)  # NumPy cannot convert pandas' NA
    try:
        return check_array(
            X, dtype=(np.float64, np.float32), ensure_all_finite=False, input_name="X"
        )
    except ValueError as error:
        raise InputError(f"X must be a table of numbers, one row a case. {error}") from error


def matched(X: Any, trained: tuple[str, ...] | None, count: int) -> np.ndarray:
    """`X` with the training columns in the training order. Other named columns are left out."""
    names = column_names(X)
    if names is not None and trained is not None and names != trained:
        positions = {name: position for position, name in enumerate(names)}
        absent = [name for name in trained if name not in positions]
        if absent:
            raise InputError(
                f"X lacks the training features {listing(absent)}; its columns are "
                f"{listing(names)}. The feature names should match those passed during fit."
            )
        order = [positions[name] for name in trained]
        X = X.iloc[:, order] if hasattr(X, "iloc") else X.select(list(trained))
    numbers = as_numbers(X)
    if numbers.shape[1] != count:
        raise InputError(
            f"X has {numbers.shape[1]} features, but BayesianDiscriminant is expecting {count} "
            "features as input."
        )
    if (names is None) != (trained is None) and (names or trained) != positional_names(count):
        which = "X" if names is None else "The training table"
        warnings.warn(
            f"{which} does not have valid feature names, so the columns are matched by position.",
            stacklevel=4,
        )
    return numbers


def positional_names(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _require_numeric_columns(frame: Any) -> None:
    import narwhals

    if hasattr(frame, "iloc"):  # pandas may hold numbers as objects
        inferred = zip(frame.columns, frame.infer_objects().dtypes, strict=True)
        other = [
            name
            for name, dtype in inferred
            if dtype.kind not in "fiub" and not _converts(frame[name])
        ]
    else:
        schema = narwhals.from_native(frame).schema
        plain = (narwhals.Boolean, narwhals.Unknown)
        other = [
            name for name, dtype in schema.items() if not dtype.is_numeric() and dtype not in plain
        ]
    if other:
        raise InputError(
            f"The columns {listing(other)} of X are not numbers. Leave them out or encode them; "
            "bayes_pp.read_table does the first for a file."
        )


def _converts(column: Any) -> bool:
    try:
        column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        return False
    return column.dtype.kind == "O"
