"""Rows of text of any width, with their line numbers: for a sample, and for mending a block."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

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


def records(text: str, separator: str, line: int = 1) -> Iterator[Record]:
    """From text that starts at `line` and ends with a line end."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a stray quote makes one cell
    lines = text.split("\n")
    start = 0
    for cells in csv.reader((f"{each}\n" for each in lines[:-1]), delimiter=separator):
        end = start + 1 + "".join(cells).count("\n")
        yield Record(line + start, cells or [""], "\n".join(lines[start:end]))
        start = end


def sample(found: Iterable[Record]) -> list[Record]:
    """The first records that hold anything: enough of them to judge the whole."""
    return list(islice((record for record in found if record.filled), SAMPLE_ROWS))


def usual_width(found: Sequence[Record]) -> int:
    widths = Counter(len(r.cells) for r in [r for r in found if not r.is_comment] or found)
    # Many short lines of details above a wide table must not outvote it, nor one long line any.
    return max(widths, key=lambda width: ((widths[width] - 0.9) * min(width, 20), width), default=0)
