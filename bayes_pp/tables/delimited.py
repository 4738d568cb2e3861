"""Text files: finding the separator, and reading every row or naming the line that prevents it."""

import csv
import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayes_pp.core.cells.numbers import Notation, decimal_mark, is_number, is_word
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Integers
from bayes_pp.core.wording import counted
from bayes_pp.tables.grid import Block, Grid, Hints
from bayes_pp.tables.layout import find_layout
from bayes_pp.tables.records import QUOTED, Record, records, sample, usual_width

BLOCK_BYTES = 2**21
_SEPARATORS = "\t;|,"  # in order of preference, where they fit equally well
_ONE_COLUMN = "\x1f"
_MOST_LINES_IN_A_CELL = 1_000


def open_delimited(path: Path, source: str, hints: Hints, encoding: str) -> Grid:
    head = _head(path, encoding)
    separator, sampled = _find_separator(head)
    sampled = _without_doubled_tabs(sampled) if separator == "\t" else sampled
    width = usual_width(sampled)
    for record in sampled:
        _refuse_hidden_rows(record, separator, width, source)
    header, first_line, notices, turned = find_layout(sampled, hints, source, "line")
    rows = [r.cells for r in sampled if r.line >= first_line and len(r.cells) == len(header)]
    proven = decimal_mark(cell for cells in rows for cell in cells[:100])
    notation = hints.notation(proven, points_may_group=separator in ";\t")
    markers, worded = _markers_and_words(rows, notation)
    padded = _is_padded(head, separator)
    text = _Text(
        path,
        encoding,
        source,
        first_line,
        len(header),
        separator,
        padded,
        notation,
        markers,
        worded,
    )
    likely = int(1.3 * len(rows) * path.stat().st_size / sum(len(r.text) + 1 for r in sampled))
    grid = Grid(source, header, notation, "line", notices, read=text.read, likely_rows=likely)
    grid.looks_transposed = turned
    return grid


def transposed(grid: Grid, hints: Hints, scratch: Path) -> Grid:
    """A table with a sample in each column, written out and read back as any other text is."""
    cells = grid.whole(as_typed=grid.names)
    with scratch.open("w", encoding="utf-8", newline="") as file:
        separator = ";" if grid.notation.points_may_group else ","
        writer = csv.writer(file, delimiter=separator)
        for name, first in zip(grid.names, grid.header, strict=True):
            writer.writerow([first, *cells.text(name).to_pylist()])
    hints = replace(hints, transpose=False, header=hints.header is not False)
    turned = open_delimited(scratch, grid.source, hints, "utf-8")
    return replace(
        turned,
        unit="transposed row",
        notices=grid.notices + turned.notices,
        assumed_encoding=grid.assumed_encoding,
    )


def _without_doubled_tabs(sampled: list[Record]) -> list[Record]:
    """Empty cells are only alignment if the rows differ in nothing else."""
    rows = [record for record in sampled if len(record.cells) > 1]
    if len({row.filled for row in rows}) == 1 < len({len(row.cells) for row in rows}):
        return [record._replace(cells=_filled(record.cells)) for record in sampled]
    return sampled


def _markers_and_words(rows: list[list[str]], notation: Notation) -> tuple[list[str], set[int]]:
    """How these rows spell missing values, and the columns with more than those and numbers."""
    cells = pa.array([cell for row in rows for cell in row], pa.string())
    is_marker = pc.is_in(cells, pa.array(notation.missing_spellings))
    # Each spelling costs Arrow memory for each column; one that comes later is read as text.
    markers = {"", "NA", "NaN", *notation.missing, *cells.filter(is_marker).unique().to_pylist()}
    number = rf"^ *[-+]?\d*[{notation.decimal or '.'}]?\d+([eE][-+]?\d+)? *$"
    others = np.flatnonzero(pc.invert(pc.or_(pc.match_substring_regex(cells, number), is_marker)))
    return list(markers), set((others % len(rows[0])).tolist()) if rows else set()


def _blocks(path: Path, encoding: str, size: int, first_line: int = 1) -> Iterator[str]:
    """Whole lines, which end in LF, and outside quotes."""
    with path.open(encoding=encoding) as file:
        deque(islice(file, first_line - 1), 0)
        while text := file.read(size) + file.readline():
            lines = [text]
            in_quotes = '"' in text and text.count('"') % 2
            for line in islice(file, _MOST_LINES_IN_A_CELL if in_quotes else 0):
                lines.append(line)
                if line.count('"') % 2:
                    break
            text = "".join(lines)
            yield text if len(text) > size and text.endswith("\n") else text.rstrip("\n") + "\n"


def _head(path: Path, encoding: str) -> str:
    head = ""
    for block in _blocks(path, encoding, 2**14):
        head += block
        if head.count("\n") >= (8 if len(head) > 2**18 else 20 if len(head) > 2**15 else 300):
            break
    return head or "\n"


def _is_padded(head: str, separator: str) -> bool:
    return separator == " " or re.search(f'{re.escape(separator)} +"[^"]', head) is not None


def _unpadded(text: str, separator: str) -> str:
    """Without the spaces that align columns, or that stand before a quote."""
    pattern = rf"({QUOTED})|({re.escape(separator)}) +({QUOTED})"
    if separator == " ":
        text = text.replace("\t", " ")
        pattern = r'(?m)("[^"\n]*")|^ +| +$|( ) +()'
    return pc.replace_substring_regex(text, pattern, r"\1\2\3").as_py()


def _find_separator(head: str) -> tuple[str, list[Record]]:
    """The one that gives rows of one width, with the most numbers in them; and those rows."""

    def split(mark: str) -> list[Record]:
        return sample(records(_unpadded(head, mark) if _is_padded(head, mark) else head, mark))

    samples = {mark: split(mark) if mark in head else [] for mark in [*_SEPARATORS, " "]}
    fits = {mark: _fit(rows) for mark, rows in samples.items()}
    best = max(_SEPARATORS, key=fits.__getitem__)
    if fits[" "] and (not fits[best] or _splits_only_values(best, samples[" "])):
        best = " "
    return (best, samples[best]) if fits[best] else (_ONE_COLUMN, split(_ONE_COLUMN))


def _fit(sampled: Sequence[Record]) -> float:
    width = usual_width(sampled)
    rows = [record.cells for record in sampled if len(record.cells) == width]
    if width < 2:
        return 0.0
    cells = [cell for row in rows[-20:] for cell in row[:50]]
    return len(rows) / len(sampled) * (0.1 + sum(map(is_number, cells)) / len(cells))


def _splits_only_values(separator: str, spaced: Sequence[Record]) -> bool:
    """Whether, in rows split at spaces, the separator is part of values, as in 7,5 or "a;b"."""
    cells = [cell for record in spaced[-20:] for cell in record.cells[:50]]
    mark = re.escape(separator)
    beside_number = re.compile(rf"\d{mark}|{mark}[\d.-]|{mark}$")
    separates = any(is_word(cell) and beside_number.search(cell) for cell in cells)
    return separator != "\t" and not separates and 3 * sum(map(is_number, cells)) >= len(cells)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _refuse_hidden_rows(record: Record, separator: str, width: int, source: str) -> None:
    if record.hides_rows(separator, width):
        raise InputError(
            f'{source}, line {record.line}: a quote (") is not closed on its line, and would '
            "swallow the rows below it. Close or remove it."
        )


@dataclass(frozen=True)
class _Text:
    path: Path
    encoding: str
    source: str
    first_line: int
    width: int
    separator: str
    padded: bool
    notation: Notation
    markers: list[str]  # of missing values
    worded: set[int]

    def read(self, as_typed: Collection[int]) -> Iterator[Block]:
        """The next blocks are parsed while one is used, which Arrow's own threads do not do."""
        as_text = self.worded.union(as_typed)
        size = BLOCK_BYTES * min(1 + self.width // 50, 8)  # each block costs time per column
        line = self.first_line
        workers = min(os.cpu_count() or 1, 4)
        parsing: deque[Future[Block]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for text in _blocks(self.path, self.encoding, size, line):
                data = (_unpadded(text, self.separator) if self.padded else text).encode()
                count = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
                lines = np.arange(line, line + count)
                line += int(count)
                parsing.append(pool.submit(self._block, data, lines, as_text))
                if len(parsing) > workers:
                    yield parsing.popleft().result()
            yield from (each.result() for each in parsing)

    def _block(self, data: bytes, lines: Integers, as_text: Collection[int]) -> Block:
        with suppress(pa.ArrowInvalid):
            return self._rows(data, lines, as_text)
        rows = [r for r in records(data.decode(), self.separator, lines[0]) if self._is_row(r)]
        data = "".join(f"{self._mended(row)}\n" for row in rows).encode()
        return self._rows(data, np.array([row.line for row in rows], int), as_text)

    def _rows(self, data: bytes, lines: Integers, as_text: Collection[int]) -> Block:
        """Raises ArrowInvalid unless there is one row of the right width for each of `lines`."""
        notation = self.notation
        columns = range(self.width)
        as_text = columns if notation.points_may_group and b"." in data else as_text
        types = {str(at): pa.string() if at in as_text else pa.float64() for at in columns}
        # An added empty row is lost if the last line leaves a quote open.
        ended = data + self.separator.encode() * (self.width - 1) + b"\n"
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(ended),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(ended) + 1, column_names=list(types)
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, ignore_empty_lines=self.width > 1
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    null_values=self.markers,
                    decimal_point=notation.decimal or ".",
                ),
            )
        except pa.ArrowInvalid as error:
            if "conversion error" not in str(error):
                raise
            return self._rows(data, lines, columns)
        if len(table) != len(lines) + 1:
            raise pa.ArrowInvalid("Rows and lines differ in number.")
        return Block.of(table[:-1], as_text, lines)

    def _is_row(self, record: Record) -> bool:
        _refuse_hidden_rows(record, self.separator, self.width, self.source)
        if len(record.cells) == self.width:
            return True
        is_remark = record.is_comment and not any(map(is_number, record.cells))
        return record.filled > 0 and not is_remark

    def _mended(self, record: Record) -> str:
        """The row without trailing separators or doubled tabs."""
        cells = record.cells
        width = self.width
        if len(cells) == width:
            return record.text
        if len(cells) > width and not _filled(cells[width:]):
            cells = cells[:width]
        elif self.separator == "\t" and record.filled == width:
            cells = _filled(cells)
        else:
            remedy = (
                "Remove the extra separator, or put quotes round a value that holds one."
                if len(cells) > width
                else "Add a separator for each empty cell, or remove the line."
            )
            raise InputError(
                f"{self.source}, line {record.line}: {record.text[:60]!r} has "
                f"{counted(len(cells), 'cell')} where the table has {width}. {remedy}"
            )
        return self.separator.join('"{}"'.format(cell.replace('"', '""')) for cell in cells)
