"""The one door: users' tables as observations, with the columns matched by name."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_array

from bayes_pp.core.blocks import column_extreme
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import NO_BOUNDS, Observations, Schema
from bayes_pp.core.types import Floats, Integers

if TYPE_CHECKING:  # plain arrays need neither pandas nor Arrow
    from pandas import DataFrame

    from bayes_pp.core.cells.levels import Levels
    from bayes_pp.core.cells.numbers import Notation


def training_observations(
    X: Any, classes: Integers, labels: Sequence[Any], kept: Integers | slice, missing: Any
) -> tuple[Schema, Observations]:
    """The schema and the `kept` rows of a table, all of whose rows have `classes` of `labels`."""
    names, table = column_names(X), _numbers_or_frame(X)
    require_one_a_row(len(classes), len(table))
    size = table.shape[1]
    schema = Schema(
        names or positional_names(size), names is not None, ((),) * size, np.full(size, np.nan)
    )
    if isinstance(table, np.ndarray):
        rows = Observations(_without_codes(table[kept].astype(float, copy=False), missing))
        return replace(schema, floors=column_extreme(np.fmin, rows.X)), rows
    table = table if isinstance(kept, slice) else table.iloc[kept]
    schema, table, positions = _learn_columns(table, schema, classes[kept], labels, missing)
    rows, floors = _read(table, schema, missing, positions)
    return replace(schema, floors=floors), rows


def observations(X: Any, schema: Schema, missing: Any) -> Observations:
    """New rows, with all the schema's columns. An array keeps its dtype, to spare a copy."""
    if isinstance(X, Observations):  # read once, for several questions
        return X
    names, count = column_names(X), len(schema.names)
    by_name = names is not None and schema.named
    table = _numbers_or_frame(_chosen(X, names, schema.names) if by_name else X, any(schema.levels))
    if table.shape[1] != count:
        raise InputError(
            f"X has {table.shape[1]} features, but BayesianDiscriminant is expecting {count} "
            "features as input."
        )
    if (names is not None) != schema.named and (names or schema.names) != positional_names(count):
        which = "X" if names is None else "The training table"
        warnings.warn(
            f"{which} does not have valid feature names, so the columns are matched by position.",
            stacklevel=4,
        )
    if isinstance(table, np.ndarray):
        return Observations(_without_codes(table, missing))
    return _read(table, schema, missing)[0]


def require_one_a_row(labels: int, rows: int) -> None:
    if labels != rows:
        raise InputError(f"y has {labels:,} values for {rows:,} rows. Give one a row.")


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


def gap_spellings(missing: Any) -> tuple[str, ...]:
    """The `missing` argument as text."""
    return (
        () if missing is None else tuple(map(str, [missing] if np.isscalar(missing) else missing))
    )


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


def _numbers_or_frame(X: Any, has_categories: bool = False) -> "np.ndarray | DataFrame":
    """An array if nothing but floats can be in X, or else a pandas frame."""
    if hasattr(X, "columns") and min(X.shape):
        if not hasattr(X, "iloc"):
            import narwhals

            frame = narwhals.from_native(X)
            is_plain = not has_categories and all(t.is_float() for t in frame.schema.values())
            return frame.to_numpy() if is_plain else frame.to_pandas()
        is_plain = not has_categories and all(t.kind == "f" for t in set(X.dtypes.tolist()))
        return X.to_numpy(float, na_value=np.nan) if is_plain else X
    try:
        numbers = as_numbers(X)
        if not has_categories:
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


def _notation(missing: Any) -> "Notation":
    from bayes_pp.core.cells.numbers import Notation

    return Notation(missing=gap_spellings(missing))


def _without_codes(numbers: np.ndarray, missing: Any) -> np.ndarray:
    if missing is None:
        return numbers
    codes = np.array(_notation(missing).gap_codes, np.result_type(numbers, np.float32))
    return np.where(np.isin(numbers, codes), np.nan, numbers)


def _judged(
    frame: "DataFrame", named: bool, classes: Integers, labels: Sequence[Any], missing: Any
) -> "dict[int, Levels | None]":
    """The columns that are features, by position, each with its levels if it is a category."""
    from bayes_pp.classifier.columns import Column

    kept: dict[int, Levels | None] = {}
    left_out, notation = defaultdict(list), _notation(missing)
    for at, (key, kind) in enumerate(frame.dtypes.items()):
        is_plain = kind.kind == "f"
        found = None if is_plain else Column(str(key), frame[key], notation).judge(classes, labels)
        if isinstance(found, str):
            left_out[found].append(str(key))
        else:
            kept[at] = found
    if left_out:
        told = ", ".join(f"{listing(names, 6)} ({why})" for why, names in left_out.items())
        if not (kept and named):
            raise InputError(f"X cannot be learned from with the columns {told}.")
        advice = "To use such a column, give it the type float or category."
        warnings.warn(f"Left out {told}. {advice}", stacklevel=6)
    return kept


def judged_once(X: Any, classes: Integers, labels: Sequence[Any], missing: Any) -> Any:
    """A frame's features, in types that no fit judges again.

    In a few of its rows, a telling category can look like free text or a copy of the label.
    """
    if column_names(X) is None or isinstance(frame := _numbers_or_frame(X), np.ndarray):
        return X
    from bayes_pp.classifier.columns import as_judged

    kept = _judged(frame, True, classes, labels, missing)
    whole = {key: float for key, kind in frame.dtypes.items() if kind.kind in "iu"}
    judged = frame.astype(whole) if whole else frame.copy(deep=False)
    for at, levels in kept.items():
        if levels:
            judged.isetitem(at, as_judged(levels))
    return judged.take(list(kept), axis=1)


def replicates_in(X: Any) -> tuple[str, Integers, str] | None:
    """A frame's identifier that repeats, each row's subject (under 0 for a gap) and a notice."""
    if not hasattr(X, "columns") or not min(getattr(X, "shape", (0,))):
        return None
    from bayes_pp.classifier.columns import Column
    from bayes_pp.core.cells import kinds

    names = [str(name) for name in getattr(X, "column_names", X.columns)]
    if not (named := tuple(name for name in names if kinds.names_subjects(name))):
        return None
    frame = _numbers_or_frame(_chosen(X, names, named), has_categories=True)
    assert not isinstance(frame, np.ndarray)
    columns = (Column(str(key), cells, _notation(None)) for key, cells in frame.items())
    levels = (c.levels() for c in columns if c.cells.dtype.kind != "f" and not c.is_judged)
    if not (found := kinds.marks_replicates(levels, "X")):
        return None
    ids, notice = found
    return ids.column, np.where(ids.among([""]), -1 - np.arange(len(frame)), ids.codes), notice


def _learn_columns(
    frame: "DataFrame", schema: Schema, classes: Integers, labels: Sequence[Any], missing: Any
) -> tuple[Schema, "DataFrame", dict[str, Floats]]:
    """The schema and frame without what is left out, and the categories as positions."""
    from bayes_pp.classifier.columns import as_positions

    judged = _judged(frame, schema.named, classes, labels, missing)
    kept = {schema.names[at]: found for at, found in judged.items()}
    levels = {name: tuple(sorted(found.counts)) if found else () for name, found in kept.items()}
    positions = {name: as_positions(found, levels[name]) for name, found in kept.items() if found}
    learnt = Schema(tuple(kept), schema.named, tuple(levels.values()), schema.floors[: len(kept)])
    return learnt, _chosen(frame, schema.names, tuple(kept)), positions


def _read(
    frame: "DataFrame", schema: Schema, missing: Any, positions: Mapping[str, Floats] | None = None
) -> tuple[Observations, Floats]:
    """The rows and their floors. In training, the categories' `positions` are known already."""
    from bayes_pp.classifier.columns import Column

    X, bounds = np.empty(frame.shape, order="F"), None
    plain = np.array([kind.kind in "fiub" for kind in frame.dtypes.tolist()])
    plain &= [not levels for levels in schema.levels]
    numbers = frame if plain.all() else frame.take(np.flatnonzero(plain), axis=1)
    X[:, plain] = _without_codes(numbers.to_numpy(float, na_value=np.nan), missing)
    floors = schema.floors if positions is None else np.where(plain, np.fmin.reduce(X), np.nan)
    for at in np.flatnonzero(~plain).tolist():
        name, levels = schema.names[at], schema.levels[at]
        if positions and levels:
            X[:, at] = positions[name]
            continue
        column = Column(name, frame[frame.columns[at]], _notation(missing))
        if levels:
            X[:, at] = column.positions(levels)
            continue
        parsed = column.measurements()
        X[:, at] = np.where(parsed.censored, np.nan, parsed.values)
        if positions is not None:
            floors[at] = np.fmin.reduce(parsed.values)
        if parsed.censored.any():
            bounds = np.tile(NO_BOUNDS, (1, *X.shape)) if bounds is None else bounds
            limits = np.where(np.isnan(parsed.values), floors[at], parsed.values)
            for side, cells in zip(bounds[..., at], (parsed.above, parsed.below), strict=True):
                np.copyto(side, limits, where=cells & ~np.isnan(limits))
    bounds = bounds if bounds is not None and np.isfinite(bounds).any() else None
    return Observations(X, bounds=bounds), floors
