"""The one CSV parser, which is Arrow's, and the two ways in which it is asked."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

SAMPLE_ROWS = 300
QUOTED = r'"(?:[^"]|"")*"'


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]
    text: str = ""

    @property
    def filled(self) -> int:
        return len(self.cells) - list(map(str.strip, self.cells)).count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].lstrip().startswith(("#", "```"))

    def hides_rows(self, separator: str, width: int) -> bool:
        """Whether a stray quote has swallowed lines, as against a remark of several lines."""
        if "\n" not in self.text:
            return False
        mark = re.escape(separator)
        cell = f'(?:{QUOTED} *|(?!")[^{mark}\n]*)'
        rows = sum(line.count(separator) >= width - 1 for line in self.text.split("\n"))
        return rows > (len(self.cells) == width) or not re.fullmatch(
            f"{cell}(?:{mark}{cell})*", self.text
        )


def parse(
    data: bytes,
    separator: str,
    types: dict[str, pa.DataType],
    misfit: Any = None,
    **conversion: Any,
) -> pa.Table:
    """Rows of one width. `misfit` is told of any other; without it, that is an error."""
    return pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=list(types)
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=len(types) > 1, invalid_row_handler=misfit
        ),
        pyarrow.csv.ConvertOptions(column_types=types, **conversion),
    )


def records(text: str, separator: str, line: int = 1) -> list[Record]:
    """Rows of any width, from text that starts at `line` and ends with a line end."""
    one_column, widths = {"cell": pa.string()}, []

    def note(row: Any) -> str:
        widths.append(row.actual_columns - 1)
        return "skip"

    # With a cell added to each line, no row fits one column, so Arrow reports every width.
    if len(parse(text.replace("\n", f"{separator}\n").encode(), separator, one_column, note)):
        widths.append(1)  # but for one that starts with a quote which is never closed
    # With a line end for each separator, every cell is a row.
    flat = parse(
        text.replace("\n", "\r\n").replace(separator, "\r").encode(), separator, one_column
    )[0]
    if '"' in text:
        flat = pc.replace_substring(pc.replace_substring(flat, "\r\n", "\n"), "\r", separator)
    cells, lines, found = iter(flat.to_pylist()), iter(text.split("\n")), []
    for width in [*widths[:-1], None]:
        row = list(islice(cells, width))
        span = 1 + "".join(row).count("\n")
        found.append(Record(line, row, "\n".join(islice(lines, span))))
        line += span
    return found


def sample(found: Iterable[Record]) -> list[Record]:
    """The first records that hold anything: enough of them to judge the whole."""
    return list(islice((record for record in found if record.filled), SAMPLE_ROWS))


def usual_width(found: Sequence[Record]) -> int:
    widths = Counter(len(r.cells) for r in [r for r in found if not r.is_comment] or found)
    # Many short lines of details above a wide table must not outvote it, nor one long line any.
    return max(widths, key=lambda width: ((widths[width] - 0.9) * min(width, 20), width), default=0)
