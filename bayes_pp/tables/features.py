"""A file's features as a data frame of numbers, detection limits and categories."""

import math
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import compress, starmap

import numpy as np
import pandas as pd

from bayes_pp.core.limits import require_few_levels
from bayes_pp.core.observations import ValueLabels
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import settled

type Known = Mapping[str, Sequence[str]]  # the categories, with the levels known so far


def read_known_features(
    cells: Cells,
    columns: list[str],
    features: list[str],
    levels: Known,
    spellings: str | None,
    value_labels: ValueLabels,
) -> pd.DataFrame:
    """The `features` of a training table or a model, from the `columns` of another file."""
    own = {c: levels[f] for c, f in zip(columns, features, strict=True) if f in levels}
    codes = {c: value_labels.get(f, {}) for c, f in zip(columns, features, strict=True)}
    return read_features(cells, columns, own, spellings, codes).set_axis(features, axis=1)


def read_features(
    cells: Cells,
    names: list[str],
    categories: Known,
    spellings: str | None,
    value_labels: ValueLabels,
    unasked: Container[str] = (),
) -> pd.DataFrame:
    """An error in a column that is a feature by default, `unasked`, offers to exclude it."""
    plain = [name for name in names if name not in cells.texts and name not in categories]
    values, others = cells.matrix(plain), {}
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    for name in compress(plain, np.isinf(lowest) | np.isinf(highest)):
        _measurement(cells, name, name in unasked)
    for name in names:
        if name in categories:
            others[name] = _category(
                cells, name, categories[name], spellings, value_labels.get(name, {})
            )
        elif name in cells.texts:
            others[name] = _measurement(cells, name, name in unasked)
    frame = pd.DataFrame(values, cells.index, plain, copy=False)
    if not others:
        return frame
    return pd.concat([frame, pd.DataFrame(others, cells.index, copy=False)], axis=1)[names]


def _category(
    cells: Cells, name: str, known: Sequence[str], spellings: str | None, codes: Mapping[str, str]
) -> pd.Categorical:
    levels = cells.levels(name).as_category(spellings == "keep", known).decoded(codes)
    levels = settled(levels, cells, spellings, known)
    if not known:
        require_few_levels(name, len(levels.counts))
    order = cells.grid.orders.get(name, ())
    present = list(dict.fromkeys([*known, *levels.in_order(order)]))
    return pd.Categorical.from_codes(
        levels.positions(present), present, bool(order), validate=False
    )


def _measurement(cells: Cells, name: str, unasked: bool) -> Floats | pd.Series:
    """Floats, or objects if there are limits among them."""
    otherwise = f", or name the column in {option('categorical')} or {option('exclude')}"
    parsed = cells.checked(name, otherwise if unasked else "")
    if not (censored := parsed.censored).any():
        return parsed.values
    column = parsed.values.astype(object)
    limits = zip(parsed.signs[censored].tolist(), parsed.values[censored].tolist(), strict=True)
    column[censored] = list(starmap(_spelt, limits))
    return pd.Series(column, cells.index, dtype=object, copy=False)


@lru_cache(1000)
def _spelt(sign: str, limit: float) -> str:
    return "<LOD" if math.isnan(limit) else f"{sign}{limit:.15g}"
