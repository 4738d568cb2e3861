"""Users' arrays and data frames as observations, with the columns matched by name."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_array

from bayes_pp.core.blocks import column_extreme
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import NO_BOUNDS, Observations, Schema
from bayes_pp.core.types import Floats, Integers

if TYPE_CHECKING:  # plain arrays need neither pandas nor Arrow
    from pandas import DataFrame

    from bayes_pp.classifier.columns import FrameCells
    from bayes_pp.core.cells.door import Roles
    from bayes_pp.core.cells.levels import Levels
    from bayes_pp.core.cells.numbers import Notation

FEWEST_SUBJECTS = 3  # a level that fewer hold would name them in a saved model
_NO_LEVELS = ("(rare)",)  # keeps a category one, though none of its levels may be stored


def frame_cells(X: Any, missing: Any = None) -> "FrameCells | None":
    """A data frame as the door takes it, or None for anything else."""
    if not hasattr(X, "columns") or not min(getattr(X, "shape", (0,))):
        return None
    from bayes_pp.classifier.columns import FrameCells

    column_names(X)  # refuses repeated names
    return FrameCells(_numbers_or_frame(X, as_frame=True), _notation(missing))


def judged(
    cells: "FrameCells", classes: Integers, labels: Sequence[Any], groups: Any, include: Any
) -> "Roles":
    """The door's verdict on a frame whose rows have `classes` of `labels`."""
    from bayes_pp.core.cells.levels import Levels

    require_one_a_row(len(classes), len(cells))
    return cells.roles(Levels("y", list(map(str, labels)), classes), groups, as_texts(include))


def training_observations(
    X: Any,
    classes: Integers,
    labels: Sequence[Any],
    weights: Floats | None,
    groups: Any,
    missing: Any = None,
    include: Any = None,
) -> tuple[Schema, Observations, Integers | None]:
    """The schema, observations and groups of a table's rows, but for those of weight zero."""
    names = column_names(X)
    table = _numbers_or_frame(X, as_frame=names is not None)
    require_one_a_row(len(classes), len(table))
    columns = names or positional_names(table.shape[1])
    kept = rows_with_weight(weights)
    if isinstance(table, np.ndarray):
        rows = Observations(_without_codes(table[kept].astype(float, copy=False), missing))
        schema = Schema(columns, False, ((),) * len(columns), column_extreme(np.fmin, rows.X))
        return schema, rows, group_codes(groups, len(table), kept)
    if not isinstance(kept, slice):
        groups = groups if np.ndim(groups) == 0 else group_codes(groups, len(table), kept)
        table = table.iloc[kept]
    cells = frame_cells(table, missing)
    assert cells is not None
    if names is None:  # an array's numbers stay as they are, also beside text
        include = [name for name in columns if name not in cells.texts]
    roles = judged(cells, classes[kept], labels, groups, include)
    _warn_of(roles)
    categories = cells.chosen_categories(roles)
    weights = None if weights is None else weights[kept]
    levels = {
        name: _common_levels(*category, weights, roles.groups)
        for name, category in categories.items()
    }
    schema = Schema(
        tuple(roles.features),
        names is not None,
        tuple(levels.get(name, ()) for name in roles.features),
        np.full(len(roles.features), np.nan),
        all_names=columns if len(roles.features) < len(columns) else (),
        missing=tuple(dict.fromkeys(roles.missing)),
        value_labels=cells.value_labels(levels),
    )
    if roles.missing:
        cells.notation = _notation((*as_texts(missing), *schema.missing))
    numbered = {name: found.numbered(levels[name]) for name, (found, _) in categories.items()}
    rows, floors = _read(cells, schema, numbered)
    return replace(schema, floors=floors), rows, roles.groups


def rows_with_weight(weights: Floats | None) -> Integers | slice:
    return slice(None) if weights is None or weights.all() else np.flatnonzero(weights)


def group_codes(groups: Any, rows: int, kept: Integers | slice) -> Integers | None:
    if groups is None or groups is False:
        return None
    if isinstance(groups, str):
        raise InputError(f"`groups` is {groups!r}, but X has no column names. Give one a row.")
    return np.unique(factorise_complete(groups, "groups", rows)[1][kept], return_inverse=True)[1]


def _warn_of(roles: "Roles") -> None:
    """`fit` cannot stop to ask inside a pipeline, so it says which reading it took."""
    notices = [roles.groups_notice, roles.features_notice, *roles.questions]
    if roles.groups_question:
        taken = f" This fit takes {roles.subject!r} as the groups." if roles.subject else ""
        notices.append(roles.groups_question + taken)
    if roles.missing:
        notices.append(f"This fit takes {listing(set(roles.missing))} as missing.")
    if any(notices):
        warnings.warn(" ".join(filter(None, notices)), stacklevel=6)


def _common_levels(
    levels: "Levels", order: list[str], weights: Floats | None, groups: Integers | None
) -> tuple[str, ...]:
    """Those of the levels in `order` that enough subjects hold. The others count as missing."""
    codes = levels.codes
    if groups is not None:
        codes = np.unique(groups * len(levels.values) + codes) % len(levels.values)
        weights = None
    elif weights is not None:
        weights = weights / min(weights.mean(), 1)
    held = np.bincount(codes, weights, len(levels.values)).round(6)
    subjects = dict(zip(levels.values, held, strict=True))
    return tuple(level for level in order if subjects[level] >= FEWEST_SUBJECTS) or _NO_LEVELS


def observations(X: Any, schema: Schema, missing: Any) -> Observations:
    """New rows, with all the schema's columns. An array keeps its dtype, to spare a copy."""
    if isinstance(X, Observations):  # read once, for several questions
        return X
    names = column_names(X)
    if names is not None and schema.named:
        X = _chosen(X, names, schema.names)
    table = _numbers_or_frame(X, as_frame=any(schema.levels))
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
    if isinstance(table, np.ndarray):
        return Observations(_without_codes(table, missing))
    from bayes_pp.classifier.columns import FrameCells

    if names is None or not schema.named:
        table = table.set_axis(schema.names, axis=1)
    return _read(FrameCells(table, _notation(missing)), schema)[0]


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


def _numbers_or_frame(X: Any, as_frame: bool = False) -> "np.ndarray | DataFrame":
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


def _notation(missing: Any) -> "Notation":
    from bayes_pp.core.cells.numbers import Notation

    return Notation(missing=as_texts(missing))


def _without_codes(numbers: np.ndarray, missing: Any) -> np.ndarray:
    if not as_texts(missing):
        return numbers
    codes = np.array(_notation(missing).gap_codes, np.result_type(numbers, np.float32))
    return np.where(np.isin(numbers, codes), np.nan, numbers)


def _read(
    cells: "FrameCells", schema: Schema, numbered: Mapping[str, Floats] | None = None
) -> tuple[Observations, Floats]:
    """The rows and their floors. In training, the categories are `numbered` already."""
    features = list(zip(schema.names, schema.levels, strict=True))
    plain = np.array([not levels and name not in cells.texts for name, levels in features])
    X = cells.matrix(list(compress(schema.names, plain)))
    if not plain.all():
        numbers, X = X, np.full((len(cells), len(plain)), np.nan, order="F")
        X[:, plain] = numbers
    floors = schema.floors if numbered is None else column_extreme(np.fmin, X)
    bounds = None
    for at in np.flatnonzero(~plain).tolist():
        name, levels = features[at]
        if levels and numbered:
            X[:, at] = numbered[name]
        elif levels:
            X[:, at] = cells.level_positions(name, levels, schema.value_labels.get(name, {}))
        else:
            parsed = cells.measurements(name)
            X[:, at] = np.where(parsed.censored, np.nan, parsed.values)
            if numbered is not None:
                floors[at] = np.fmin.reduce(parsed.values)
            limits = np.where(np.isnan(parsed.values), floors[at], parsed.limits)
            for side, beyond in enumerate([parsed.above, parsed.below]):
                if (known := beyond & ~np.isnan(limits)).any():
                    bounds = np.tile(NO_BOUNDS, (1, *X.shape)) if bounds is None else bounds
                    bounds[side, known, at] = limits[known]
    return Observations(X, bounds=bounds), floors
