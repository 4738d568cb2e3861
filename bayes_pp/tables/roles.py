"""Which column is the label, and which are features, when the user has not said."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import Labels
from bayes_pp.tables.names import DATE_NAME, IDENTIFIER_NAME, LABEL_NAME, is_named, placeholder
from bayes_pp.tables.numbers import Parsed, is_word

_SAMPLE_ROWS = 2_000
_GAP_CODES = (-999, -9999, -99999)


def label_candidates(free: Sequence[str]) -> list[str]:
    """The columns that may be the label even if they hold numbers. The last may be empty."""
    return [*free[-2:], *(name for name in free[:-2] if is_named(LABEL_NAME, name))]


def choose_label(cells: Cells, free: Sequence[str], candidates: Sequence[str]) -> str:
    """The last column, unless another is plainly the label. Two likely ones stop the run."""
    source = cells.grid.source
    if not free:
        raise InputError(
            f"{source} has no column left for the label. Name it with {option('label')}."
        )
    if [name for name in candidates if is_named(LABEL_NAME, name)] == [free[-1]]:
        return free[-1]
    text = {field.name for field in cells.table.schema if field.type == pa.string()}
    names = text.union(candidates)
    if len(cells) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(cells), _SAMPLE_ROWS, replace=False))
        cells = Cells(cells.grid, cells.table.select(list(names)).take(rows), cells.rows[rows])
    columns = [Labels.read(cells, name) for name in free if name in names]
    possible = [labels for labels in columns if _could_be_classes(labels)]
    named = [labels.column for labels in possible if is_named(LABEL_NAME, labels.column)]
    worded = [labels.column for labels in possible if any(map(is_word, labels.counts))]
    last = next((labels for labels in reversed(columns) if labels.counts), columns[-1])
    if last.column in named or (last.column in worded and not named):
        return last.column
    likely = named or worded
    ends_file = not set(cells.grid.names[cells.grid.names.index(last.column) :]).difference(free)
    if any(labels is last for labels in possible) and (ends_file or not named):
        likely = [*likely, last.column]
    if len(likely) == 1:
        if likely[0] != last.column:
            notice = f"Took {likely[0]!r} as the label; {option('label')} names another."
            cells.grid.notices.append(notice)
        return likely[0]
    if likely:
        raise InputError(
            f"{source}: the label could be any of {listing(likely)}. "
            f"Name it, as in {option('label', likely[0])}."
        )
    return last.column


def _could_be_classes(labels: Labels) -> bool:
    if is_named(DATE_NAME, labels.column) or is_named(IDENTIFIER_NAME, labels.column):
        return False
    counts = labels.counts
    repeated = len(counts) > 1 and counts.total() > max(len(counts), len(labels.codes) / 4)
    return (repeated or is_named(LABEL_NAME, labels.column)) and labels.objection() is None


def reason_to_leave_out(cells: Cells, name: str, parsed: Parsed, labels: Labels) -> str | None:
    """Why a column is no feature. One that is mostly numbers is, so that a typo is reported."""
    has_fractions = any(value % 1 > 0 for value in parsed.values[:20].tolist())
    if has_fractions and not np.count_nonzero(parsed.words):
        return None
    values = parsed.values[~np.isnan(parsed.values)]
    if parsed.words.any():
        words = cells.text(name).filter(parsed.words)
        few_numbers = len(np.unique(values)) <= max(len(pc.unique(words)), 2)
        if len(values) < len(words) and few_numbers:
            example = words[0].as_py().strip()[:20]
            # "5.1 cm" looks like a number to its owner, so it is shown.
            return f"text, such as {example!r}" if re.match(r"\W*\d", example) else "text"
    if not len(values):
        return "empty"
    if np.any(values != np.round(values)):
        return None
    if is_named(DATE_NAME, name) and values.min() > 1000:
        return "a date"
    if _counts_rows(values, cells, name, labels):
        return "a row counter"
    if _codes_labels(parsed.values, labels):
        return "a code for the label"
    return "an identifier" if is_named(IDENTIFIER_NAME, name) and name != "NO" else None  # a gas


def refuse_gap_codes(cells: Cells, name: str, values: Floats) -> None:
    """Taken as a measurement, one -999 would swamp its column."""
    lowest = np.fmin.reduce(values)
    if lowest in _GAP_CODES and not np.any((values > lowest) & (values < lowest / 10)):
        gap, real = option("missing", f"{lowest:g}"), option("include", name)
        complaint = f"looks like a code for a gap. Use {gap} if it is, or else {real}."
        cells.refuse(values == lowest, name, complaint)


def _codes_labels(values: Floats, labels: Labels) -> bool:
    """Whether each class has one number of its own, as in `target` beside `species`."""
    classes = len(labels.counts)
    if not 1 < classes <= len(values) / 6 or len(np.unique(values)) != classes:
        return False
    return bool((pd.Series(values).groupby(labels.to_series()).nunique(dropna=False) == 1).all())


def _counts_rows(values: Floats, cells: Cells, name: str, labels: Labels) -> bool:
    """In a file that was ever sorted by class, a counter gives the answer away."""
    rows, steps = len(values), np.diff(values)
    if max(np.sum(steps == 1), np.sum(steps == -1)) >= 0.75 * rows and np.ptp(values) >= 5:
        return True
    first = name == cells.grid.names[0]
    if first and rows >= 20 and np.all(steps > 0):
        # A measurement by which the file was sorted rises unevenly, and mixes the classes.
        even = np.unique(steps, return_counts=True)[1].max() >= rows / 3
        if even or np.count_nonzero(np.diff(labels.codes)) < 2 * len(labels.counts):
            return True
    unnamed = first and name == placeholder(0) and any(cells.grid.header)
    shuffled = rows >= 12 and np.ptp(values) == rows - 1
    return (unnamed or shuffled) and len(np.unique(values)) == rows
