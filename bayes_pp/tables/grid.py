"""What every file format is turned into: named columns of cells, read a block at a time."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import option
from bayes_pp.tables.names import Names, find, split, unique_names
from bayes_pp.tables.numbers import Notation, Parsed

type Source = str | os.PathLike[str]
type Columns = Sequence[pa.Array]

CELLS_PER_BLOCK = 500_000


@dataclass(frozen=True)
class Hints:
    """What the user says about a file where the file itself is ambiguous."""

    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    missing: Names | None = None
    spellings: str | None = None
    expected: Sequence[str] = ()  # column names, which tell a header of numbers from data

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} takes '.' or ',', not {self.decimal!r}.")
        if self.spellings not in (None, "merge", "keep"):
            raise InputError(
                f"{option('spellings')} takes 'merge' or 'keep', not {self.spellings!r}."
            )

    def notation(self, proven: str | None = ".", points_may_group: bool = False) -> Notation:
        decimal = self.decimal or proven
        missing = tuple(split(self.missing))
        return Notation(decimal, bool(self.decimal), missing, points_may_group and not decimal)


@dataclass
class Grid:
    """An open table. A column is text, or numbers where there is no doubt about any of them."""

    source: str
    header: Sequence[str]  # as typed; all empty if the file has none
    read: Callable[[Collection[int], bool], Iterator[Columns]]  # with the arguments of `blocks`
    place: Callable[[int], str]  # where a data row stands in the file, such as "line 7"
    notation: Notation
    notices: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return unique_names(self.header)

    def find(self, typed: Names | None) -> list[str]:
        return find(split(typed, self.names), self.names, "column", self.source)

    def blocks(self, as_typed: Collection[str], at_once: bool = False) -> Iterator["Cells"]:
        """Columns named in `as_typed` keep their spelling: 007 does not become 7."""
        start, wanted = 0, set(as_typed)
        positions = [at for at, name in enumerate(self.names) if name in wanted]
        for columns in self.read(positions, at_once):
            rows = np.arange(start, start := start + len(columns[0]))
            if len(rows):
                yield Cells(self, pa.table(list(columns), names=self.names), rows)
        if not start:
            raise self.no_rows()

    def whole(self, as_typed: Collection[str]) -> "Cells":
        table = pa.concat_tables(block.table for block in self.blocks(as_typed, at_once=True))
        cells = Cells(self, table, np.arange(len(table))).without_blank_rows()
        if not len(cells):
            raise self.no_rows()
        return cells

    def no_rows(self) -> InputError:
        return InputError(f"{self.source} has column names but no rows. Export it again.")


@dataclass(frozen=True)
class Cells:
    """Some rows of a grid."""

    grid: Grid
    table: pa.Table
    rows: Integers  # their positions in the grid

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.rows + 1, name="data row")

    def text(self, name: str) -> pa.ChunkedArray:
        cells = self.table[name]
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
        return pc.cast(cells, pa.string()).fill_null("")

    def keep(self, rows: Mask) -> Self:
        if rows.all():
            return self
        return replace(self, table=self.table.filter(rows), rows=self.rows[rows])

    def without_blank_rows(self) -> Self:
        blank = np.ones(len(self), bool)
        for name in self.grid.names:
            cells = self.table[name]
            if pa.types.is_string(cells.type):
                blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), ""))
            else:
                blank &= np.asarray(pc.is_null(cells, nan_is_null=True))
            if not blank.any():
                break
        return self.keep(~blank)

    def parse(self, names: Sequence[str]) -> Iterator[Parsed]:
        """Each column as numbers, in turn. Tall columns are worth a thread each."""
        columns = (self.table[name] for name in names)
        if len(self) < 50_000:
            yield from map(self.grid.notation.parse, columns)
        else:
            with ThreadPoolExecutor(pa.cpu_count()) as pool:
                yield from pool.map(self.grid.notation.parse, columns)

    def numbers(self, names: Sequence[str]) -> Floats:
        """(row, column) numbers, with NaN in the gaps."""
        values = np.empty((len(names), len(self)))
        for target, name, parsed in zip(values, names, self.parse(names), strict=True):
            target[:] = self.checked(name, parsed)
        return values.T

    def checked(self, name: str, parsed: Parsed, otherwise: str = "") -> Floats:
        """The values of a column in which every cell must be a finite number or a gap."""
        if not any(map(np.count_nonzero, (parsed.words, parsed.doubtful, np.isinf(parsed.values)))):
            return parsed.values
        remedy = f"Correct it, or pass it to {option('missing')} if it marks a gap{otherwise}."
        self.refuse(parsed.words, name, f"is not a number. {remedy}")
        self.refuse(np.isinf(parsed.values), name, f"is infinite. {remedy}")
        self.refuse(
            parsed.doubtful,
            name,
            "may be a fraction or thousands. Name the decimal mark: "
            f"{option('decimal', '.')} or {option('decimal', ',')}",
        )
        return parsed.values

    def refuse(self, faulty: Mask, name: str, complaint: str) -> None:
        """Stop at the first faulty cell, if there is one."""
        if faulty.any():
            row = int(faulty.argmax())
            value = self.text(name)[row].as_py()
            shown = repr(value if len(value) < 60 else value[:57] + "...")
            place = self.grid.place(int(self.rows[row]))
            raise InputError(f"{self.grid.source}, {place}, column {name!r}: {shown} {complaint}")


def by_column(rows: Iterable[Sequence[str]], width: int) -> Iterator[Columns]:
    for batch in batched(rows, max(CELLS_PER_BLOCK // width, 100)):
        yield [pa.array(column, pa.string()) for column in zip(*batch, strict=True)]
