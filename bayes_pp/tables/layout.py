"""Where the table starts among titles, comments and units, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayes_pp.core.cells.kinds import LABEL_NAME, is_named
from bayes_pp.core.cells.numbers import is_missing, is_number, is_word
from bayes_pp.core.errors import InputError
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.records import Record, usual_width

_ENDS = 20  # columns at either end of a wide table say as much as all of it


class Layout(NamedTuple):
    header: list[str]
    first_line: int  # of the data
    notices: list[str]
    looks_transposed: bool


def find_layout(records: Sequence[Record], hints: Hints, source: str, unit: str) -> Layout:
    """`records` are the first that hold anything. `unit` is what their lines are called."""
    if not records:
        raise InputError(f"{source} is empty. Export it again.")
    body = _Body(records)
    headings: list[Record] = []
    for before, record in pairwise([Record(-1, []), *records]):
        fits = len(body.aligned(record)) == body.width and 2 * record.filled > body.filled
        if fits and hints.transpose:  # any row below may be that of the labels
            headings.append(record)
            break
        if headings:
            if not (fits and body.is_units(record)):
                break
            headings.append(record)
        elif fits and hints.header is not False:
            named = hints.expected and set(record.cells).issuperset(hints.expected)
            if hints.header or named or body.is_header(record, f"{source}, {unit}"):
                headings.append(record)
                continue
            if before.line == record.line - 1 and not before.is_comment:
                # Names of another width, which is then reported.
                headings = [before] if sum(map(is_word, before.cells)) > 1 else []
            break
        elif fits or body.is_data(record):
            break
    last = headings[-1] if headings else None
    first_line = last.line + 1 + last.text.count("\n") if last else record.line
    header = max(headings, key=lambda r: len(set(filter(is_word, r.cells[:100]))), default=None)
    notices = []
    if above := [r for r in records if r.line < first_line and r is not header]:
        more = f" and {len(above) - 1} more" if len(above) > 1 else ""
        text = " ".join(filter(None, above[0].cells))[:40]
        notices.append(f"Skipped {unit} {above[0].line} ({text!r}){more} above the data.")
    if not header:
        notices.append("The first row is data, so the columns are column_1, column_2 and so on.")
    names = body.aligned(header) if header else [""] * body.width
    return Layout(names, first_line, notices, body.looks_transposed())


class _Body:
    """The sampled rows of the usual width, and which of their columns hold numbers."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.width = width = usual_width(records)
        self.rows = [record for record in records if len(record.cells) == width]
        self.filled = max(record.filled for record in self.rows)
        ends = sorted({*range(width)[:_ENDS], *range(width)[-_ENDS:]})
        self.columns = {at: [row.cells[at].strip() for row in self.rows] for at in ends}
        self.numeric = [at for at, cells in self.columns.items() if _holds_numbers(cells[:60])]
        self.worded = [at for at in ends if at not in self.numeric]

    def aligned(self, record: Record) -> list[str]:
        """A header's cells above their columns. R leaves out the one above its row names."""
        cells = record.cells
        names = self.columns[0]
        if len(cells) == self.width - 1:
            if not any(self.columns[self.width - 1]):
                return [*cells, ""]
            if len(set(names)) == len(names) and not any("." in name for name in names):
                return ["", *cells]
        return cells if any(cells[self.width :]) else cells[: self.width]

    def recurs(self, record: Record) -> bool:
        """Whether the row has a word that comes again below it, as a label does."""
        cells = {cell.strip() for cell in record.cells if not is_missing(cell)}
        below = (row for row in self.rows if row.line > record.line)
        return any(row.cells[at].strip() in cells for row in below for at in self.worded)

    def looks_transposed(self) -> bool:
        """Whether only the first column has words, but for a row of labels."""
        if self.worded != [0]:
            return False
        for name, *cells in (row.cells for row in self.rows):
            is_label = is_named(LABEL_NAME, name) or name.lower() == "group"
            if 1 < len(set(cells)) <= len(cells) / 2 and (is_label or all(map(is_word, cells))):
                return True
        return False

    def is_units(self, record: Record) -> bool:
        """Or a second row of names; as against mistyped data."""
        cells = [self.aligned(record)[at] for at in self.numeric]
        figures = any(re.match(r"[\s<>~+-]*[.,]?\d(?!.*[^\W\d])", cell) for cell in cells)
        return any(map(is_word, cells)) and not figures and not self.recurs(record)

    def is_data(self, record: Record) -> bool:
        """Whether a sparse or ragged row at the top is more than a title."""
        numbers = sum(map(is_number, record.cells))
        words = sum(map(is_word, record.cells))
        return not record.is_comment and (numbers > words or (numbers > 0 and self.recurs(record)))

    def is_header(self, record: Record, place: str) -> bool:
        """Judge the first full row, whose names may be numbers, such as wavelengths."""
        cells = [cell.strip() for cell in self.aligned(record)]
        above_numbers = [cells[at] for at in self.numeric]
        labels = [at for at in self.worded if 4 * len(set(self.columns[at])) <= len(self.rows)]
        if labels and above_numbers in ([], [""]):  # at most the row numbers, which have no name
            # A name may be one of its column's answers, but few are.
            return 2 * sum(self.columns[at].count(cells[at]) > 1 for at in labels) <= len(labels)
        has_words = any(map(is_word, above_numbers))
        has_numbers = any(map(is_number, above_numbers))
        if self.recurs(record) and (has_numbers or not has_words):
            return False
        if not self.numeric or has_words:
            return True
        if any(is_named(LABEL_NAME, cells[at]) for at in self.columns):
            return True
        plain = [c for c in above_numbers[:_ENDS] if c.replace(".", "", 1).isdecimal()]
        steps = np.diff(np.array(plain, float)).round(6)
        if len(set(steps)) == 1 and steps[0] and (len(steps) > 2 or plain == ["0", "1", "2"]):
            return True
        if any(is_word(cells[at]) for at in labels) or abs(np.sign(steps).sum()) == len(steps) > 7:
            raise InputError(
                f"{place} {record.line}: {', '.join(cells)[:50]!r} may be column names or data. "
                f"Say which with `header=True` or `header=False`."
            )
        return False


def _holds_numbers(cells: Sequence[str]) -> bool:
    words = Counter(filter(is_word, cells[1:]))
    has_labels = any(count > 2 for count in words.values())
    return sum(map(is_number, cells)) >= max(words.total(), 1) and not has_labels
