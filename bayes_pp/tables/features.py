"""Which columns are features, and their cells as numbers, limits or categories."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.kinds import is_named
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import require_few_levels
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import settled

type Known = Mapping[str, Sequence[str]]  # the categories, with the levels known so far

_GAP_CODES = (-999, -9999, -99999)


def left_out(cells: Cells, labels: Levels, names: Sequence[str]) -> set[str]:
    """Those of the columns that are no features. A notice says why."""
    grid, reasons = cells.grid, defaultdict(list)
    named = {name for name, typed in zip(grid.names, grid.header, strict=True) if typed.strip()}
    for name in dict.fromkeys(names):
        reasons[_reason(cells, labels, name, name in named)].append(name)
    reasons.pop(None, None)
    out = {name for columns in reasons.values() for name in columns}
    reasons["empty"] = [name for name in reasons["empty"] if name in named]
    if told := [f"{listing(columns, 6)} ({why})" for why, columns in reasons.items() if columns]:
        grid.notices.append(f"Left out {', '.join(told[:8])}. {option('include')} adds a column.")
    return out


def _reason(cells: Cells, labels: Levels, name: str, is_named_in_file: bool) -> str | None:
    if name in cells.grid.index:
        return "the stored index"
    if name in cells.categories:
        sample = Levels.of(name, kinds.sample_of(cells.text(name)), cells.grid.notation.missing)
        if reason := kinds.why_no_category(sample := sample.as_category()):
            return reason
        levels = cells.levels(name).as_category() if len(cells) > kinds.SAMPLE_ROWS else sample
        return kinds.why_uninformative(levels, labels.codes)
    values = cells.parse(name).values
    present = np.isfinite(values)
    values, classes = values[present], labels.codes[present]
    if not len(values):
        return "empty"
    for pattern, least in (kinds.DATE_NAME, 1000), (kinds.TIME_NAME, 1e8):
        if values.min() > least and is_named(pattern, name):
            return kinds.DATE
    if np.any(values != np.round(values)):
        return None
    first = name == cells.grid.names[0]
    if _counts_rows(values, classes, first, any(cells.grid.header) and not is_named_in_file):
        return "a row counter"
    if kinds.restates(values, classes):
        return "a code for the label"
    if is_named(kinds.IDENTIFIER_NAME, name) and kinds.identifies(name, len(np.unique(values))):
        return "an identifier"
    if _may_identify(values, first, is_named_in_file):
        raise InputError(
            f"{cells.grid.source}: {name!r} may be an identifier, as nearly every row has a long "
            f"whole number of its own. Use {option('exclude', name)} if it is, or else "
            f"{option('include', name)}."
        )
    return None


def _counts_rows(values: Floats, classes: np.ndarray, first: bool, unnamed: bool) -> bool:
    """In a file that was ever sorted by class, a counter gives the answer away."""
    rows, steps = len(values), np.diff(values)
    if max(np.sum(steps == 1), np.sum(steps == -1)) >= 0.75 * rows and np.ptp(values) >= 5:
        # It may start again with each class. What starts more often is a week or a visit.
        return bool(rows <= (np.ptp(values) + 1) * len(np.unique(classes)))
    if first and rows >= 20 and np.all(steps > 0):
        # A measurement by which the file was sorted rises unevenly, and mixes the classes.
        even = np.unique(steps, return_counts=True)[1].max() >= rows / 3
        if even or np.count_nonzero(np.diff(classes)) < 2 * len(np.unique(classes)):
            return True
    shuffled = rows >= 12 and np.ptp(values) == rows - 1
    return ((first and unnamed) or shuffled) and len(np.unique(values)) == rows


def _may_identify(values: Floats, first: bool, named: bool) -> bool:
    values = values[kinds.sampled(len(values))]
    if len(values) < 10 or values.min() < 0 or len(np.unique(values)) < 0.85 * len(values):
        return False
    of_one_length = len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    if named:
        return bool(first and of_one_length and values.min() >= 1e5)
    return bool((first and np.median(values) >= 100) or (of_one_length and values.min() >= 1e4))


def _refuse_gap_code(cells: Cells, name: str, values: Floats) -> None:
    """Taken as a measurement, one -999 would swamp its column."""
    code = np.fmin.reduce(values)
    if code in _GAP_CODES and not np.any((values > code) & (values < code / 10)):
        gap, real = option("missing", f"{code:g}"), option("include", name)
        complaint = f"looks like a code for a gap. Use {gap} if it is, or else {real}."
        cells.refuse(values == code, name, complaint)


def read_known_features(
    cells: Cells, columns: list[str], features: list[str], levels: Known, spellings: str | None
) -> pd.DataFrame:
    """The `features` of a training table or a model, from the `columns` of another file."""
    own = {c: levels[f] for c, f in zip(columns, features, strict=True) if f in levels}
    return read_features(cells, columns, own, spellings).set_axis(features, axis=1)


def read_features(
    cells: Cells,
    names: list[str],
    categories: Known,
    spellings: str | None,
    unasked: Container[str] = (),
) -> pd.DataFrame:
    """Those that are features by default are `unasked`, and so are looked at more warily."""
    plain = [name for name in names if name not in cells.texts and name not in categories]
    values, others = cells.matrix(plain), {}
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    for name in compress(plain, (lowest <= max(_GAP_CODES)) | (highest == np.inf)):
        _measurement(cells, name, name in unasked)
    for name in names:
        if name in categories:
            others[name] = _category(cells, name, categories[name], spellings)
        elif name in cells.texts:
            others[name] = _measurement(cells, name, name in unasked)
    frame = pd.DataFrame(values, cells.index, plain, copy=False)
    if not others:
        return frame
    return pd.concat([frame, pd.DataFrame(others, cells.index, copy=False)], axis=1)[names]


def _category(cells: Cells, name: str, known: Sequence[str], spellings: str | None) -> Any:
    levels = cells.levels(name)
    levels = settled(levels.as_category(spellings == "keep", known), cells, spellings, known)
    if not known:
        require_few_levels(name, len(levels.counts))
    present = sorted({*levels.counts, *known})
    return pd.Categorical.from_codes(
        levels.positions(present), dtype=_kind(*present), validate=False
    )


@lru_cache(100)
def _kind(*levels: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(levels, name=kinds.JUDGED))


def _measurement(cells: Cells, name: str, unasked: bool) -> Floats | pd.Series:
    """Floats, or objects if there are limits among them."""
    otherwise = f", or name the column in {option('categorical')} or {option('exclude')}"
    parsed = cells.checked(name, otherwise if unasked else "")
    if unasked:
        _refuse_gap_code(cells, name, parsed.values)
    if not (censored := parsed.censored).any():
        return parsed.values
    typed, column = Levels.of(name, cells.text(name).filter(censored)), parsed.values.astype(object)
    limits = cells.grid.notation.parse(pa.chunked_array([typed.values]))
    spelt = [
        cell if np.isnan(limit) else f"{'<' if below else '>'}{limit:.15g}"
        for cell, limit, below in zip(typed.values, limits.values, limits.below, strict=True)
    ]
    column[censored] = np.array(spelt, object)[typed.codes]
    return pd.Series(column, cells.index, dtype=object, copy=False)
