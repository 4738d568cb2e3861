"""Where the table starts among titles, comments and units, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bayes_pp.core.cells.kinds import is_named
from bayes_pp.core.cells.numbers import is_gap, is_number, is_word
from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.names import LABEL_NAME
from bayes_pp.tables.records import Record

SAMPLE_ROWS = 300
SAMPLE_CELLS = 3_000


@dataclass(frozen=True)
class Layout:
    header: list[str]
    first_line: int  # of the data
    notices: list[str]


def sample(records: Iterable[Record]) -> list[Record]:
    """The first records that hold anything: enough of them to judge the whole."""
    taken: list[Record] = []
    cells = 0
    for record in records:
        if filled := record.filled:
            taken.append(record)
            cells += min(filled, SAMPLE_CELLS // 20)
        if len(taken) >= SAMPLE_ROWS or cells >= SAMPLE_CELLS:
            break
    return taken


def usual_width(records: Sequence[Record]) -> int:
    rows = [record for record in records if not record.is_comment] or records
    widths = Counter(len(record.cells) for record in rows)
    # Many short lines of details above a wide table must not outvote it, nor one long line any.
    return max(widths, key=lambda width: ((widths[width] - 0.9) * min(width, 20), width))


def find_layout(records: Sequence[Record], hints: Hints, source: str, unit: str) -> Layout:
    if not records:
        raise InputError(f"{source} is empty. Export it again.")
    body = _Body(records, source, unit)
    header, below = body.find_header(hints)
    above = [record for record in records if record.line < below and record is not header]
    notices = []
    if above:
        more = f" and {len(above) - 1} more" if len(above) > 1 else ""
        text = " ".join(cell for cell in above[0].cells if cell.strip())[:40]
        notices.append(f"Skipped {unit} {above[0].line} ({text!r}){more} above the data.")
    if header is None:
        notices.append("The first row is data, so the columns are column_1, column_2 and so on.")
    names = body.align(header) if header else [""] * body.width
    typed = Counter(name.strip() for name in names if name.strip())
    notices += [
        f"{count} columns are named {name!r}, so each name ends in # and its position."
        for name, count in typed.items()
        if count > 1
    ][:3]
    return Layout(names, below, notices)


class _Body:
    """The sampled rows of the usual width, and which of their columns hold numbers."""

    def __init__(self, records: Sequence[Record], source: str, unit: str) -> None:
        self.records, self.source, self.unit = records, source, unit
        self.width = usual_width(records)
        rows = [record.cells for record in records if len(record.cells) == self.width]
        # The two ends of a very wide table say as much as all of it.
        ends = sorted({*range(self.width)[:40], *range(self.width)[-40:]})
        self.columns = {at: [row[at].strip() for row in rows] for at in ends}
        self.numeric = [at for at, cells in self.columns.items() if _holds_numbers(cells)]
        self.categorical = [
            at
            for at, cells in self.columns.items()
            if at not in self.numeric and 4 * len(set(cells)) <= len(cells) and any(cells[1:])
        ]
        self.filled = max(record.filled for record in records if len(record.cells) == self.width)

    def align(self, record: Record) -> list[str]:
        """A header's cells above their columns. R leaves out the one above its row names."""
        cells = record.cells
        if len(cells) == self.width - 1 and any(self.columns[self.width - 1]):
            names = self.columns[0]
            if len(set(names)) == len(names) and not any("." in name for name in names):
                return ["", *cells]
        elif not any(self.columns[self.width - 1]) and len(cells) == self.width - 1:
            return [*cells, ""]
        return cells if any(cells[self.width :]) else cells[: self.width]

    def find_header(self, hints: Hints) -> tuple[Record | None, int]:
        """The header, if there is one, and the line at which the data start."""
        full = [
            record
            for record in self.records
            if 2 * record.filled > self.filled and len(self.align(record)) == self.width
        ]
        headings: list[Record] = []
        for record in full:
            signs = self._has_figures(record), self._recurs(record)
            if not self._is_wordy(record) or (any(signs) if headings else all(signs)):
                break  # data, if perhaps mistyped
            headings.append(record)
        if hints.header is not False and not headings:
            earlier = [r for r in self.records if r.line == full[0].line - 1 and not r.is_comment]
            if self._is_header(full[0], hints):
                headings = full[:1]
            elif earlier and sum(map(is_word, earlier[-1].cells)) > 1:
                headings = earlier[-1:]  # of another width, which is then reported
        start = headings[0] if headings and hints.header is not False else full[0]
        first = next((r for r in self.records if r.line < start.line and self._is_data(r)), start)
        if hints.header is False or not headings or (first is not start and self._recurs(first)):
            return None, first.line
        header = max(headings, key=lambda record: len(set(filter(is_word, record.cells))))
        last = headings[-1]
        return header, last.line + 1 + last.text.count("\n")

    def _is_wordy(self, record: Record) -> bool:
        cells = self.align(record)
        words = sum(is_word(cells[at]) for at in self.numeric)
        return words >= max(sum(is_number(cells[at]) for at in self.numeric), 1)

    def _is_data(self, record: Record) -> bool:
        """Of a row above the first full one: whether it has gaps or a slip, and is no title."""
        numbers, words = (sum(map(test, record.cells)) for test in (is_number, is_word))
        if len(record.cells) != self.width:
            return not record.is_comment and (numbers > words or self._recurs(record))
        has_number = any(is_number(record.cells[at]) for at in self.numeric)
        return (has_number or self._recurs(record)) and not self._is_wordy(record)

    def _has_figures(self, record: Record) -> bool:
        cells = self.align(record)
        return any(re.match(r"[\s<>~+-]*[.,]?\d", cells[at]) for at in self.numeric)

    def _recurs(self, record: Record) -> bool:
        """Whether the row has a word that comes again below it, as a label does."""
        below = [r.cells for r in self.records if r.line > record.line]
        cells = [cell.strip() for cell in self.align(record)]
        return any(
            row[at].strip() == cell
            for at in self.columns
            if at not in self.numeric
            for cell in (cells[at : at + 1] if len(cells) == self.width else cells[-1:])
            if not is_gap(cell)
            for row in below
            if len(row) == self.width
        )

    def _is_header(self, record: Record, hints: Hints) -> bool:
        """Judge a first row that has no words above the numbers, such as wavelengths."""
        cells = [cell.strip() for cell in self.align(record)]
        if hints.header or (hints.expected and set(cells).issuperset(hints.expected)):
            return True
        if self.width > 2 and record.cells == list(map(str, range(self.width))):
            return True  # as pandas numbers columns
        if self._recurs(record):
            return False
        if not self.numeric or any(is_word(cells[at]) for at in self.numeric):
            return True
        if any(is_named(LABEL_NAME, cells[at]) for at in self.columns):
            return True
        steps = _steps([cells[at] for at in self.numeric if at < 40])
        if len(steps) >= 3 and len(set(steps)) == 1 and steps[0] != 0:
            return True
        rising = len(steps) >= 8 and (min(steps) > 0 or max(steps) < 0)
        if rising or any(is_word(cells[at]) for at in self.categorical):
            raise InputError(
                f"{self.source}, {self.unit} {record.line}: {', '.join(cells)[:50]!r} may be "
                "column names or data. "
                f"Say which with {option('header', True)} or {option('header', False)}."
            )
        return False


def _holds_numbers(cells: Sequence[str]) -> bool:
    words = Counter(filter(is_word, cells[1:]))
    has_labels = any(count > 2 for count in words.values())
    return sum(map(is_number, cells)) >= max(words.total(), 1) and not has_labels


def _steps(cells: Sequence[str]) -> list[float]:
    values = [
        float(cell) for cell in cells if cell.isascii() and cell.replace(".", "", 1).isdigit()
    ]
    return [round(second - first, 6) for first, second in pairwise(values)]
