"""A pandas frame as `Cells`, and the cells of any table as a frame of features."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_pp.core.cells.cells import Cells, Header, as_text
from bayes_pp.core.cells.numbers import Notation
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import ValueLabels

_NOTES = "bayes_pp"  # in a frame's attrs, as JSON, since pandas would copy a list at every step
_MOST_SCALE_POINTS = 11


def notes_of(frame: pd.DataFrame) -> tuple[list[str], dict[str, dict[str, str]]]:
    """The columns that the door has judged already, and the value labels of the frame's file."""
    return json.loads(frame.attrs.get(_NOTES, "[[], {}]"))


def as_cells(frame: pd.DataFrame, notation: Notation, with_index: bool = True) -> Cells:
    """An index that may name subjects counts among the columns."""
    judged, value_labels = notes_of(frame)
    places = frame.index
    levels = [
        level
        for level, name in enumerate(places.names if with_index and not judged else ())
        if name not in frame.columns and (name is not None or not _numbers_rows(frame))
    ]
    has_names = frame.columns.tolist() != list(range(frame.shape[1]))
    frame = frame.reset_index(levels) if levels else frame
    keys = frame.columns.tolist()
    names = list(map(str, keys))
    header = Header("X", names if has_names else [""] * len(names), notation, is_frame=True)
    header.names = names
    header.index = names[: len(levels)]
    header.judged = judged
    header.value_labels = value_labels
    categories = []
    dates = []
    texts = {}
    numeric = []
    kinds = frame.dtypes.tolist()
    long = _long_integers(frame, kinds)
    for at, kind in enumerate(kinds):
        if kind.kind in "fiu" and at not in long:
            numeric.append(at)
            continue
        name = names[at]
        texts[name] = _as_text(frame[keys[at]])
        if (kind.name == "category" and not _is_labelled_measurement(kind)) or kind.kind == "b":
            categories.append(name)
        if kind.kind in "Mm":
            dates.append(name)
        if getattr(kind, "ordered", False):
            header.orders[name] = list(map(str, kind.categories))
    header.categories = categories
    header.dates = dates
    numbers = (frame.take(numeric, axis=1) if texts else frame).to_numpy(float, na_value=np.nan)
    return Cells(header, texts, numbers.T, np.arange(len(frame)), places)


def _long_integers(frame: pd.DataFrame, kinds: list[Any]) -> set[int]:
    """The positions of columns whose last digits floats would lose, and so merge subjects."""
    integers = [at for at, kind in enumerate(kinds) if kind.kind in "iu" and kind.itemsize == 8]
    if not integers:
        return set()
    values = frame.take(integers, axis=1).to_numpy(float, na_value=0)
    return set(compress(integers, (abs(values) >= 2**53).any(axis=0)))


def _numbers_rows(frame: pd.DataFrame) -> bool:
    """Whether the index is of integers that repeat only with their rows, as after resampling."""
    index = frame.index
    if index.dtype.kind not in "iu":
        return False
    if index.is_unique:
        return True
    twins = frame.loc[index[index.duplicated()][0]]
    return twins.iloc[0].equals(twins.iloc[1])


def _is_labelled_measurement(kind: pd.CategoricalDtype) -> bool:
    """pandas reads a Stata or SPSS column of ages as a category if 999 is labelled "Declined"."""
    is_word = [isinstance(level, str) for level in kind.categories[:1000]]
    return len(is_word) > _MOST_SCALE_POINTS and 0 < sum(is_word) < len(is_word) / 3


def _as_text(column: pd.Series) -> pa.ChunkedArray:
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind == "M":
        return as_text(pa.chunked_array(pa.array(column.array), None))
    try:
        codes, values = column.array.factorize()
    except (TypeError, NotImplementedError):  # lists
        return _as_text(column.map(str).astype("str"))
    return pa.chunked_array([pa.array(["", *map(str, values.tolist())]).take(codes + 1)])


def as_frame(
    cells: Cells,
    features: Mapping[str, str],
    categories: Mapping[str, Sequence[str]],
    index: pd.Index,
    value_labels: ValueLabels,
    spellings: str | None = None,
) -> pd.DataFrame:
    """The {feature: column}s as floats, categories, and text such as <0.5 among numbers.

    `categories` gives the levels known so far. The frame's attrs say that its columns were judged:
    in a few of its rows, a real feature can look like an identifier or a copy of the label.
    """
    if not features:
        raise InputError(f"{cells.grid.source} has no feature. {' '.join(cells.grid.notices)}")
    plain = [
        f for f, column in features.items() if column not in cells.texts and f not in categories
    ]
    frame = pd.DataFrame(cells.finite([features[f] for f in plain]), index, plain, copy=False)
    others = {}
    for feature, column in features.items():
        if (known := categories.get(feature)) is not None:
            levels = cells.category(column, known, value_labels.get(feature, {}), spellings)
            order = cells.grid.orders.get(column, ())
            names = list(dict.fromkeys([*known, *levels.in_order(order)]))
            others[feature] = pd.Categorical.from_codes(levels.positions(names), names, bool(order))
        elif column in cells.texts:
            others[feature] = _with_limits(cells, column)
    if others:
        frame = pd.concat([frame, pd.DataFrame(others, index)], axis=1)[list(features)]
    frame.attrs[_NOTES] = json.dumps([list(features), value_labels])
    return frame


def _with_limits(cells: Cells, name: str) -> np.ndarray:
    """Floats, or objects if there are detection limits among them."""
    parsed = cells.measurements(name)
    if not (censored := parsed.censored).any():
        return parsed.values
    column = parsed.values.astype(object)
    column[censored] = list(map(_spelt, parsed.signs[censored].tolist(), column[censored]))
    return column


@lru_cache(1000)
def _spelt(sign: str, limit: float) -> str:
    return "<LOD" if math.isnan(limit) else f"{sign}{limit:.15g}"
