"""Text files: CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayes_pp.core.errors import InputError
from bayes_pp.tables.grid import Columns, Grid, Hints, by_column
from bayes_pp.tables.layout import Record, find_layout, sample, usual_width
from bayes_pp.tables.numbers import decimal_mark, is_number, is_word

BLOCK_BYTES = 2**22
SEPARATORS = "\t;|,"  # in order of preference, where they fit equally well
ONE_COLUMN = "\x1f"


def open_delimited(path: Path, source: str, hints: Hints) -> Grid:
    """`path` holds UTF-8."""
    separator, records = _find_separator(path, source)
    layout = find_layout(records, hints, source, "line")
    with path.open(encoding="utf-8") as file:
        regular = separator != " " and f'{separator} "' not in file.read(2**16)
    text = _Text(path, source, separator, layout.first_line, len(layout.header), regular)
    data = (record.cells[:200] for record in records if record.line >= layout.first_line)
    proven = decimal_mark(cell for cells in data for cell in cells)
    notation = hints.notation(proven, points_may_group=separator in ";\t")
    return Grid(source, layout.header, text.read, text.place, notation, layout.notices)


def _records(path: Path, source: str, separator: str) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as file:
        lines = (
            (line.replace("\t", " ").strip(" \n") for line in file) if separator == " " else file
        )
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if cells:
                    yield Record(line, cells)
                line = reader.line_num + 1
        except csv.Error:
            raise _open_quote(source, f"line {line}") from None


def _find_separator(path: Path, source: str) -> tuple[str, list[Record]]:
    """The separator that gives rows of one width, with the most numbers in them."""
    samples = {}
    for separator in [*SEPARATORS, " "]:
        with suppress(InputError):  # a wide line is one huge cell under the wrong separator
            samples[separator] = sample(_records(path, source, separator))
    fits = {separator: _fit(samples.get(separator, [])) for separator in [*SEPARATORS, " "]}
    best = max(SEPARATORS, key=fits.__getitem__)
    if fits[" "] and (not fits[best] or (best == "," and _commas_are_decimal(samples[" "]))):
        best = " "
    if not fits[best]:
        return ONE_COLUMN, sample(_records(path, source, ONE_COLUMN))
    return best, samples[best]


def _fit(records: Sequence[Record]) -> float:
    width = usual_width(records) if records else 0
    rows = [record.cells for record in records if len(record.cells) == width]
    if width < 2:
        return 0.0
    cells = [cell for row in rows[-20:] for cell in row[:50]]
    return len(rows) / len(records) * (0.1 + sum(map(is_number, cells)) / len(cells))


def _commas_are_decimal(records: Sequence[Record]) -> bool:
    cells = [cell for record in records[-20:] for cell in record.cells if "," in cell]
    return not any(is_word(cell) and re.search(r"\d,|,\d|,$", cell) for cell in cells) and any(
        map(is_number, cells)
    )


@dataclass(frozen=True)
class _Text:
    path: Path
    source: str
    separator: str
    first_line: int
    width: int
    regular: bool  # within what Arrow's parser can read

    def read(self) -> Iterator[Columns]:
        """Arrow reads until it meets an odd line; the csv module mends or reports that line."""
        done = 0
        for columns in self._blocks():
            self._check_quotes(columns, done)
            done += len(columns[0])
            yield columns

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).line}"

    def _blocks(self) -> Iterator[Columns]:
        done = 0
        if self.regular:
            with suppress(pa.ArrowInvalid):
                for batch in self._open_with_arrow():
                    done += len(batch)
                    yield batch.columns
                return
        yield from by_column((row.cells for row in islice(self._rows(), done, None)), self.width)

    def _open_with_arrow(self) -> pa.RecordBatchReader:
        names = [str(position) for position in range(self.width)]
        return pyarrow.csv.open_csv(
            pa.OSFile(str(self.path)),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=self.first_line - 1, block_size=BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _rows(self) -> Iterator[Record]:
        for record in _records(self.path, self.source, self.separator):
            line, cells = record
            if line < self.first_line:
                continue
            if len(cells) == self.width:
                yield record
            elif len(cells) > self.width and not "".join(cells[self.width :]).strip():
                yield Record(line, cells[: self.width])
            elif record.filled and not (record.is_comment and record.filled == 1):
                if any("\n" in cell and self.separator in cell for cell in cells):
                    raise _open_quote(self.source, f"line {line}")
                remedy = (
                    "Remove the extra separator, or put quotes round a value that holds one."
                    if len(cells) > self.width
                    else "Add a separator for each empty cell, or remove the line."
                )
                raise InputError(
                    f"{self.source}, line {line}: {self.separator.join(cells)[:60]!r} has "
                    f"{len(cells)} cells where the table has {self.width}. {remedy}"
                )

    def _check_quotes(self, columns: Columns, start: int) -> None:
        """A quote that is never closed swallows the rows below it without a parser's notice."""
        for column in columns:
            if np.any(np.frombuffer(column.buffers()[2], np.uint8) == ord("\n")):
                for row, cell in enumerate(column.to_pylist(), start):
                    below = cell.partition("\n")[2]
                    parts = below.split(self.separator)
                    if len(parts) >= max(self.width, 2) and any(map(is_number, parts)):
                        raise _open_quote(self.source, self.place(row))


def _open_quote(source: str, place: str) -> InputError:
    return InputError(f'{source}, {place}: a quote (") is not closed. Close or remove it.')
