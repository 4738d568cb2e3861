"""Text files. pandas reads the regular part quickly; the csv module mends or reports the rest."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa

from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import counted
from bayes_pp.tables.grid import Columns, Grid, Hints, by_column
from bayes_pp.tables.layout import Record, find_layout
from bayes_pp.tables.numbers import count_bytes, decimal_mark, is_number
from bayes_pp.tables.regular import Irregular, RegularText
from bayes_pp.tables.separators import find_separator, open_quote, records


def open_delimited(path: Path, source: str, hints: Hints) -> Grid:
    """`path` holds UTF-8."""
    separator, sampled = find_separator(path, source)
    layout = find_layout(sampled, hints, source, "line")
    data = (record.cells[:100] for record in sampled if record.line >= layout.first_line)
    proven = decimal_mark(cell for cells in data for cell in cells)
    notation = hints.notation(proven, points_may_group=separator in ";\t")
    text = _Text(path, separator, layout.first_line, len(layout.header), notation, source)

    def read(as_typed: Collection[int], at_once: bool) -> Iterator[Columns]:
        done = 0
        for columns in text.read_any({*as_typed, *layout.worded}, at_once):
            text.check_quotes(columns, done)
            done += len(columns[0])
            yield columns

    return Grid(source, layout.header, read, text.place, notation, layout.notices)


@dataclass(frozen=True)
class _Text(RegularText):
    source: str

    def read_any(self, text: Collection[int], at_once: bool) -> Iterator[Columns]:
        done = 0
        with suppress(Irregular):
            for columns in self.read(text, at_once):
                done += len(columns[0])
                yield columns
            return
        yield from by_column((row.cells for row in islice(self._rows(), done, None)), self.width)

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).line}"

    def _rows(self) -> Iterator[Record]:
        expected = self.first_line
        for record in records(self.path, self.source, self.separator):
            line, cells = record
            if line < self.first_line:
                continue
            if self.width == 1:  # where an empty line is an empty cell
                yield from (Record(empty, [""]) for empty in range(expected, line))
                expected = line + 1 + cells[0].count("\n")
            if len(cells) == self.width:
                yield record
            elif len(cells) > self.width and not "".join(cells[self.width :]).strip():
                yield Record(line, cells[: self.width])
            elif record.filled and (not record.is_comment or any(map(is_number, cells))):
                if any("\n" in cell and self.separator in cell for cell in cells):
                    raise open_quote(self.source, f"line {line}")
                remedy = (
                    "Remove the extra separator, or put quotes round a value that holds one."
                    if len(cells) > self.width
                    else "Add a separator for each empty cell, or remove the line."
                )
                raise InputError(
                    f"{self.source}, line {line}: {self.separator.join(cells)[:60]!r} has "
                    f"{counted(len(cells), 'cell')} where the table has {self.width}. {remedy}"
                )

    def check_quotes(self, columns: Columns, start: int) -> None:
        """A quote that is never closed swallows the rows below it without a parser's notice."""
        for column in columns:
            if pa.types.is_string(column.type) and count_bytes(column, "\r\n"):
                for row, cell in enumerate(column.to_pylist(), start):
                    if self._holds_rows(cell):
                        raise open_quote(self.source, self.place(row))

    def _holds_rows(self, cell: str) -> bool:
        """As against a remark of several lines."""
        lines = cell.splitlines()
        parts = self.separator.join(lines).split(self.separator)
        if len(lines) < 2 or len(parts) <= self.width:
            return False
        alike = len(lines) > 2 and all(
            line.count(self.separator) == self.width - 1 for line in lines[1:-1]
        )
        return alike or 4 * sum(map(is_number, parts)) >= len(parts)
