"""What every file format is turned into: named columns of cells, read a block at a time."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.cells.arrow import as_text
from bayes_pp.core.cells.kinds import SAMPLE_ROWS, holds_measurements
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.cells.numbers import Notation, Parsed
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import option
from bayes_pp.tables.names import Names, find, split, unique_names

type Source = str | os.PathLike[str]
# Some rows, and where each stands in the file. A column is text, or floats if none is in doubt.
type Block = tuple[pa.Table, Integers]


@dataclass(frozen=True)
class Hints:
    """What the user says about a file where the file itself is ambiguous."""

    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    missing: Names | None = None
    spellings: str | None = None
    encoding: str | None = None
    expected: Sequence[str] = ()  # column names, which tell a header of numbers from data

    def __post_init__(self) -> None:
        for name, allowed in [("decimal", (".", ",")), ("spellings", ("merge", "keep"))]:
            if (value := getattr(self, name)) not in (None, *allowed):
                choices = " or ".join(map(repr, allowed))
                raise InputError(f"{option(name)} takes {choices}, not {value!r}.")

    def notation(self, proven: str | None = None, points_may_group: bool = False) -> Notation:
        decimal = self.decimal or proven
        missing = tuple(split(self.missing))
        return Notation(decimal, bool(self.decimal), missing, points_may_group and not decimal)


@dataclass
class Grid:
    """An open table."""

    source: str
    header: Sequence[str]  # as typed; all empty if the file has none
    read: Callable[[Collection[int]], Iterator[Block]]  # with these columns as text
    notation: Notation
    unit: str = "row"  # what a block's places count
    notices: list[str] = field(default_factory=list)
    index: Collection[str] = ()  # the columns that the file says name its rows
    categories: Collection[str] = ()  # and those that it says are categories
    assumed_encoding: str | None = None

    @cached_property
    def names(self) -> list[str]:
        names, typed = unique_names(self.header), Counter(filter(None, map(str.strip, self.header)))
        if repeated := [name for name, count in typed.items() if count > 1]:
            self.notices.append(
                f"Several columns are named {listing(repeated, 3)}; # numbers them."
            )
        return names

    def find(self, typed: Names | None) -> list[str]:
        return find(split(typed, self.names), self.names, "column", self.source)

    def match(self, features: Sequence[str]) -> list[str]:
        """The columns that hold the features of a model or of another table."""
        if not any(self.header) and set(features).isdisjoint(self.names):
            raise InputError(
                f"{self.source} has no header, and columns are matched by name. "
                f"Add a first line that names {listing(features)}."
            )
        return find(features, self.names, "column for the feature", self.source)

    def blocks(self, as_typed: Collection[str]) -> Iterator["Cells"]:
        """Columns named in `as_typed` keep their spelling: 007 does not become 7."""
        start, wanted = 0, set(as_typed)
        for table, places in self.read({at for at, n in enumerate(self.names) if n in wanted}):
            rows = np.arange(start, start := start + len(table))
            if len(rows):
                yield Cells(self, table.rename_columns(self.names), rows, places)
        if not start:
            raise self._no_rows()

    def whole(self, as_typed: Collection[str]) -> "Cells":
        blocks: list[Cells] = []
        for block in self.blocks(as_typed):
            if blocks and block.texts != blocks[0].texts:
                return self.whole(block.texts | blocks[0].texts)
            blocks.append(block)
        table = pa.concat_tables(block.table for block in blocks)
        places = np.hstack([block.places for block in blocks])
        cells = Cells(self, table, np.arange(len(table)), places).without_blank_rows()
        if not len(cells):
            raise self._no_rows()
        return cells

    def _no_rows(self) -> InputError:
        return InputError(f"{self.source} has column names but no rows. Export it again.")


@dataclass(frozen=True)
class Cells:
    """Some rows of a grid."""

    grid: Grid
    table: pa.Table
    rows: Integers  # their positions in the grid
    places: Integers  # and in the file
    _levels: dict[str, Levels] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.rows + 1, name="data row")

    @cached_property
    def texts(self) -> set[str]:
        return set(compress(self.grid.names, map(pa.types.is_string, self.table.schema.types)))

    @cached_property
    def categories(self) -> set[str]:
        """The columns that do not hold measurements."""
        notation, table = self.grid.notation, self.table
        worded = (name for name in self.texts if not holds_measurements(table[name], notation))
        return {*self.grid.categories, *worded}

    def text(self, name: str) -> pa.ChunkedArray:
        return self.table[name] if name in self.texts else as_text(self.table[name])

    def levels(self, name: str) -> Levels:
        if name not in self._levels:
            self._levels[name] = Levels.of(name, self.text(name), self.grid.notation.missing)
        return self._levels[name]

    def parse(self, name: str) -> Parsed:
        return self.grid.notation.parse(self.table[name])

    def matrix(self, names: Sequence[str]) -> Floats:
        """(row, column) values of columns that are not text."""
        values, start = np.empty((len(self), len(names)), order="F"), 0
        for batch in self.table.select(names).to_batches() if names else []:
            rows = slice(start, start := start + len(batch))
            values[rows] = batch.to_tensor(null_to_nan=True, row_major=False)
        if codes := self.grid.notation.gap_codes:
            values[np.isin(values, codes)] = np.nan
        return values

    def keep(self, rows: Mask) -> "Cells":
        if rows.all():
            return self
        return Cells(self.grid, self.table.filter(rows), self.rows[rows], self.places[rows])

    @cached_property
    def head(self) -> "Cells":
        """Enough rows to rule out most of what a column could be."""
        first = slice(SAMPLE_ROWS)
        return Cells(self.grid, self.table[first], self.rows[first], self.places[first])

    def without_blank_rows(self) -> "Cells":
        blank = np.ones(len(self), bool)
        for name in self.grid.names:
            if name in self.texts:
                blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(self.table[name]), ""))
            else:
                blank &= np.isnan(self.table[name])
            if not blank.any():
                break
        return self.keep(~blank)

    def checked(self, name: str, otherwise: str = "") -> Parsed:
        """A column in which every cell must be a finite number, a limit or a gap."""
        parsed = self.parse(name)
        for faulty, complaint in parsed.faults(otherwise):
            self.refuse(faulty, name, complaint)
        return parsed

    def numbers(self, names: Sequence[str]) -> Floats:
        """(row, column) exact numbers, with NaN in the gaps."""
        columns = [self.checked(name) for name in names]
        for name, parsed in zip(names, columns, strict=True):
            self.refuse(parsed.censored, name, "is a limit. Give a number.")
        return np.column_stack([parsed.values for parsed in columns])

    def place(self, rows: Mask) -> str:
        """Where the first of these rows stands in the file."""
        return f"{self.grid.unit} {self.places[rows.argmax()]}"

    def refuse(self, faulty: Mask, name: str, complaint: str) -> None:
        """Stop at the first faulty cell, if there is one."""
        if faulty.any():
            value = self.text(name)[int(faulty.argmax())].as_py()
            shown = repr(value if len(value) < 60 else value[:57] + "...")
            place = f"{self.grid.source}, {self.place(faulty)}, column {name!r}"
            raise InputError(f"{place}: {shown} {complaint}")
