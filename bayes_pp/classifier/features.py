"""Users' arrays and data frames as observations, with the columns matched by name."""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_array

from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.observations import NO_BOUNDS, Observations, Schema
from bayes_pp.core.types import Integers

if TYPE_CHECKING:  # plain arrays need neither pandas nor Arrow
    from pandas import DataFrame

    from bayes_pp.core.cells.cells import Cells
    from bayes_pp.core.cells.door import Roles


def frame_cells(
    X: Any, missing: Any = None, non_detect: Any = None, with_index: bool = True
) -> "Cells | None":
    """A data frame as the door takes it, or None for anything else."""
    if column_names(X) is None or not min(X.shape):
        return None
    from bayes_pp.classifier.columns import as_cells
    from bayes_pp.core.cells.numbers import Notation

    notation = Notation(missing=as_texts(missing), non_detect=as_texts(non_detect))
    return as_cells(numbers_or_frame(X, as_frame=True), notation, with_index)


def judge_frame(
    cells: "Cells", classes: Integers, labels: Sequence[Any], groups: Any, include: Any = None
) -> "Roles":
    """The door's verdict. `groups` are a column's name, (row,) values, False or None."""
    from bayes_pp.core.cells.door import judge
    from bayes_pp.core.cells.levels import Levels

    header = cells.grid
    subject = groups if isinstance(groups, str) else None
    for name in {*as_texts(include), *as_texts(subject)}.difference(header.names):
        raise InputError(f"X has no column {name!r}. {suggestion(name, header.names)}")
    if subject:
        groups = cells.text(subject).to_numpy()
    if groups is not None and groups is not False:
        groups = factorise_complete(groups, "groups", len(cells))[1]
    names = [name for name in header.names if name != subject]
    named = Levels("y", list(map(str, labels)), classes)
    roles = judge(cells, names, named, groups, {*header.judged, *as_texts(include)})
    roles.subject = subject or roles.subject
    header.notices.append(roles.features_notice)
    return roles


def spelling_question(cells: "Cells", y: Any, labels: Sequence[Any]) -> str:
    """About labels that may be one class, unless their type or the reader has settled that."""
    from bayes_pp.core.cells.levels import Levels

    kind = str(getattr(y, "dtype", "")).lower()
    if cells.grid.judged or kind.startswith(("categor", "enum")):
        return ""
    words = [label for label in labels if isinstance(label, str)]
    for other, usual in Levels("y", words, np.arange(len(words))).misspelt():
        return (
            f"The label {other!r} is spelt almost like {usual!r}. "
            "Spell them alike, or give y the category type if they differ."
        )
    return ""


def observations(X: Any, schema: Schema, missing: Any) -> Observations:
    """New rows, with all the schema's columns. An array keeps its dtype, to spare a copy."""
    if isinstance(X, Observations):  # read once, for several questions
        return X
    names = column_names(X)
    if names is not None and schema.named:
        X = _chosen(X, names, schema.names)
    table = numbers_or_frame(X, as_frame=any(schema.levels))
    width = len(schema.columns)
    if table.shape[1] == width > len(schema.names):
        table = table.take(schema.positions, axis=1)
    if table.shape[1] != len(schema.names):
        raise InputError(
            f"X has {table.shape[1]} features, but BayesianDiscriminant is expecting {width} "
            "features as input."
        )
    if (names is not None) != schema.named and (names or schema.columns) != positional_names(width):
        which = "X" if names is None else "The training table"
        warnings.warn(
            f"{which} does not have valid feature names, so the columns are matched by position.",
            stacklevel=4,
        )
    missing = (*as_texts(missing), *schema.missing)
    if cells := frame_cells(table, missing, schema.non_detect, with_index=False):
        return read_rows(cells, cells.grid.names, schema)
    return Observations(without_codes(table, missing))


def read_rows(
    cells: "Cells",
    columns: Sequence[str],
    schema: Schema,
    spellings: str | None = None,
    warn: bool = True,
) -> Observations:
    """The schema's features, which stand in these `columns`."""
    plain = [
        not own and n not in cells.texts for n, own in zip(columns, schema.levels, strict=True)
    ]
    numbers = cells.finite(list(compress(columns, plain)))
    if all(plain):
        return Observations(numbers)
    X = np.empty((len(cells), len(columns)), order="F")
    X[:, plain] = numbers
    bounds = None
    for at in np.flatnonzero(np.logical_not(plain)).tolist():
        name = schema.names[at]
        if known := schema.levels[at]:
            levels = cells.category(
                columns[at], known, schema.value_labels.get(name, {}), spellings
            )
            unseen = sorted(levels.counts.keys() - known)
            if columns[at] not in cells.grid.categories and _are_codes(list(levels.counts), known):
                raise InputError(
                    f"{name!r} holds the codes {listing(unseen, 3)}, but the model knows "
                    f"{listing(known, 3)}. Write the values as in the training rows."
                )
            if warn and unseen:
                warnings.warn(
                    f"The model knows no {listing(unseen, 3)} in {name!r}, which too few training "
                    "rows had, so that counts as missing.",
                    stacklevel=2,
                )
            X[:, at] = levels.positions(known, np.nan)
            continue
        parsed = cells.checked(columns[at])
        X[:, at] = np.where(parsed.censored, np.nan, parsed.values)
        limits = np.where(np.isnan(parsed.values), schema.floors[at], parsed.limits)
        for side, beyond in enumerate([parsed.above, parsed.below]):
            if (stated := beyond & ~np.isnan(limits)).any():
                bounds = np.tile(NO_BOUNDS, (1, *X.shape)) if bounds is None else bounds
                bounds[side, stated, at] = limits[stated]
    return Observations(X, bounds=bounds)


def _are_codes(values: Sequence[str], known: Sequence[str]) -> bool:
    """Whether several numbers stand where a category had only words."""
    are_numbers = all(map(str.isdecimal, values)) and not any(map(str.isdecimal, known))
    return are_numbers and min(len(values), len(known)) > 1


def subject_codes(X: Any, groups: Any, rows: int) -> Integers:
    """(row,) numbers from 0, given a value for each row or the name of a column of X."""
    return factorise_complete(column_or_values(X, groups, "groups"), "groups", rows)[1]


def column_or_values(X: Any, given: Any, argument: str) -> Any:
    """The column of X that a text names. Anything else is returned as it is."""
    if not isinstance(given, str):
        return given
    cells = frame_cells(X)
    if cells is None or given not in cells.grid.names:
        raise InputError(f"X has no column {given!r}. Give `{argument}` a value for each row.")
    return cells.text(given).to_numpy()


def require_one_a_row(labels: int, X: Any, name: str = "y") -> None:
    rows, *columns = getattr(X, "shape", None) or [len(X)]
    if labels == rows:
        return
    advice = "Give one a row."
    if columns in ([labels], [labels + 1]):  # one may hold the features' names
        advice = "The table looks transposed: if each column is a sample, give its transpose."
    raise InputError(f"{name} has {labels:,} values for {rows:,} rows. {advice}")


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, as text."""
    if hasattr(X, "collect"):
        raise InputError("X is a lazy table. Call its collect() first.")
    columns = getattr(X, "column_names", getattr(X, "columns", None))
    if columns is None:
        return None
    names = tuple(map(str, columns.tolist() if hasattr(columns, "tolist") else columns))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"X has several columns named {listing(repeated)}. Rename them.")
    return names


def positional_names(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def as_texts(given: Any) -> tuple[str, ...]:
    """An argument that takes None, one item or several."""
    if given is None:
        return ()
    return tuple(map(str, [given] if np.isscalar(given) else given))


def as_numbers(X: Any) -> np.ndarray:
    """A (row, feature) array of any numeric type, copied only where it must be."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if isinstance(getattr(X, "dtype", None), np.dtypes.ObjectDType):
        import pandas

        X = np.where(pandas.isna(X), np.nan, X)  # NumPy cannot convert pandas' NA
    try:
        return check_array(
            X, dtype=(np.float64, np.float32), ensure_all_finite=False, input_name="X"
        )
    except ValueError as error:
        raise InputError(f"X must be a table of numbers, one row a case. {error}") from error


def numbers_or_frame(X: Any, as_frame: bool = False) -> "np.ndarray | DataFrame":
    """An array if nothing but floats can be in X, or else a pandas frame."""
    if hasattr(X, "columns") and min(X.shape):
        if not hasattr(X, "iloc"):
            import narwhals

            frame = narwhals.from_native(X)
            is_plain = not as_frame and all(t.is_float() for t in frame.schema.values())
            return frame.to_numpy() if is_plain else frame.to_pandas()
        is_plain = not as_frame and all(t.kind == "f" for t in set(X.dtypes.tolist()))
        return X.to_numpy(float, na_value=np.nan) if is_plain else X
    try:
        numbers = as_numbers(X)
        if not as_frame:
            return numbers
    except InputError:
        cells = np.asarray(X, dtype=object)
        if cells.ndim != 2 or not any(isinstance(cell, str) for cell in cells.flat):
            raise
    import pandas

    return pandas.DataFrame(np.asarray(X, dtype=object)).infer_objects()


def _chosen(X: Any, names: Any, wanted: tuple[str, ...]) -> Any:
    """The `wanted` columns of a frame, in that order."""
    if names == wanted:
        return X
    positions = {name: position for position, name in enumerate(names)}
    if absent := [name for name in wanted if name not in positions]:
        raise InputError(
            f"X lacks the training features {listing(absent)}; its columns are "
            f"{listing(names)}. The feature names should match those passed during fit."
        )
    if hasattr(X, "iloc"):
        return X.take([positions[name] for name in wanted], axis=1)
    return X.select(list(wanted))


def without_codes(numbers: np.ndarray, missing: Any) -> np.ndarray:
    """With NaN for the missing-value codes."""
    if not as_texts(missing):
        return numbers
    from bayes_pp.core.cells.numbers import Notation

    codes = Notation(missing=as_texts(missing)).missing_codes
    return np.where(np.isin(numbers, codes), np.nan, numbers)
