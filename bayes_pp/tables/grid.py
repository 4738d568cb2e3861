"""What every file format is turned into: named columns of cells, read a block at a time."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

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
from bayes_pp.tables.names import Names, find, split, unique_names

type Source = str | os.PathLike[str]


class Block(NamedTuple):
    """Some rows. A column is text, or floats where there is no doubt about any of them."""

    texts: dict[int, pa.ChunkedArray]  # by position
    floats: Floats  # (column, row) of the other columns
    places: Integers  # where each row stands in the file

    @classmethod
    def of(cls, table: pa.Table, as_text: Collection[int], places: Integers) -> "Block":
        numeric = table.select([at for at in range(table.num_columns) if at not in as_text])
        batches = numeric.to_batches() if numeric.num_columns else []
        parts = [np.asarray(b.to_tensor(null_to_nan=True, row_major=False)).T for b in batches]
        empty = np.empty((numeric.num_columns, len(table)))
        floats = parts[0] if len(parts) == 1 else np.hstack(parts or [empty])
        return cls({at: table.column(at) for at in as_text}, floats, places)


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
    transpose: bool = False
    non_detect: Names | None = None

    def __post_init__(self) -> None:
        for name, allowed in [("decimal", (".", ",")), ("spellings", ("merge", "keep"))]:
            if (value := getattr(self, name)) not in (None, *allowed):
                choices = " or ".join(map(repr, allowed))
                raise InputError(f"`{name}` takes {choices}, not {value!r}.")

    def notation(self, proven: str | None = None, points_may_group: bool = False) -> Notation:
        decimal = self.decimal or proven
        return Notation(
            decimal,
            stated=bool(self.decimal),
            missing=tuple(split(self.missing)),
            points_may_group=points_may_group and not decimal,
            non_detect=tuple(split(self.non_detect)),
        )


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
    dates: Collection[str] = ()  # or dates and times
    weights: str | None = None  # the column that it says counts its rows
    orders: dict[str, list[str]] = field(default_factory=dict)  # the levels of ordinal categories
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # {column: {code: label}}
    looks_transposed: bool = False
    assumed_encoding: str | None = None
    likely_rows: int = 0  # or rather more

    @cached_property
    def names(self) -> list[str]:
        typed = Counter(filter(None, map(str.strip, self.header)))
        if repeated := [name for name, count in typed.items() if count > 1]:
            self.notices.append(
                f"Several columns are named {listing(repeated, 3)}; # numbers them."
            )
        return unique_names(self.header)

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
        wanted = set(as_typed)
        start = 0
        for block in self.read({at for at, name in enumerate(self.names) if name in wanted}):
            rows = start + np.arange(len(block.places))
            start += len(rows)
            texts = {self.names[at]: column for at, column in block.texts.items()}
            if len(rows):
                yield Cells(self, texts, block.floats, rows, block.places)
        if not start:
            raise self._no_rows()

    def whole(self, as_typed: Collection[str]) -> "Cells":
        """Numbers go to their place as they come, so that they are not held twice."""
        texts: dict[str, list[pa.Array]] = {}
        places = []
        floats = np.empty((0, 0))
        rows = 0
        for block in self.blocks(as_typed):
            if rows and block.texts.keys() != texts.keys():
                return self.whole({*texts, *block.texts})
            end = rows + len(block)
            if end > floats.shape[1]:
                larger = np.empty((len(block.floats), max(2 * end, self.likely_rows)))
                larger[: len(floats), :rows] = floats[:, :rows]
                floats = larger
            floats[:, rows:end] = block.floats
            rows = end
            places.append(block.places)
            for name, text in block.texts.items():
                texts.setdefault(name, []).extend(text.chunks)
        joined = {name: pa.chunked_array(chunks) for name, chunks in texts.items()}
        cells = Cells(self, joined, floats[:, :rows], np.arange(rows), np.hstack(places))
        cells = cells.without_blank_rows()
        if not len(cells):
            raise self._no_rows()
        return cells

    def _no_rows(self) -> InputError:
        return InputError(f"{self.source} has column names but no rows. Export it again.")


@dataclass(frozen=True)
class Cells:
    """Some rows of a grid."""

    grid: Grid
    texts: dict[str, pa.ChunkedArray]
    floats: Floats  # (column, row) of the other columns
    rows: Integers  # their positions in the grid
    places: Integers  # and in the file
    _levels: dict[str, Levels] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.rows + 1, name="data row")

    @cached_property
    def categories(self) -> set[str]:
        """The columns that do not hold measurements."""
        notation = self.grid.notation
        worded = (n for n, text in self.texts.items() if not holds_measurements(text, notation))
        return {*self.grid.categories, *worded}

    @cached_property
    def _positions(self) -> dict[str, int]:
        numeric = (name for name in self.grid.names if name not in self.texts)
        return {name: at for at, name in enumerate(numeric)}

    def column(self, name: str) -> pa.ChunkedArray:
        if name in self.texts:
            return self.texts[name]
        return pa.chunked_array([self.floats[self._positions[name]]])

    def text(self, name: str) -> pa.ChunkedArray:
        return self.texts[name] if name in self.texts else as_text(self.column(name))

    def levels(self, name: str) -> Levels:
        if name not in self._levels:
            self._levels[name] = Levels.of(name, self.text(name), self.grid.notation.missing)
        return self._levels[name]

    def parse(self, name: str) -> Parsed:
        return self.grid.notation.parse(self.column(name))

    def matrix(self, names: Sequence[str]) -> Floats:
        """(row, column) values of columns that are not text, copied only where they must be."""
        chosen = [self._positions[name] for name in names]
        values = self.floats if chosen == list(range(len(self.floats))) else self.floats[chosen]
        codes = self.grid.notation.gap_codes
        return (np.where(np.isin(values, codes), np.nan, values) if codes else values).T

    def keep(self, rows: Mask) -> "Cells":
        if rows.all():
            return self
        texts = {name: text.filter(rows) for name, text in self.texts.items()}
        return Cells(self.grid, texts, self.floats[:, rows], self.rows[rows], self.places[rows])

    @cached_property
    def head(self) -> "Cells":
        """Enough rows to rule out most of what a column could be."""
        if len(self) <= SAMPLE_ROWS:
            return self
        rows = slice(SAMPLE_ROWS)
        texts = {name: text[rows] for name, text in self.texts.items()}
        return Cells(self.grid, texts, self.floats[:, rows], self.rows[rows], self.places[rows])

    def without_blank_rows(self) -> "Cells":
        numbers = map(np.isnan, self.floats)
        texts = (pc.equal(pc.utf8_trim_whitespace(text), "") for text in self.texts.values())
        blank = np.ones(len(self), bool)
        for empty in chain(numbers, texts):
            if not (blank := blank & np.asarray(empty)).any():
                return self
        return self.keep(~blank)

    def checked(self, name: str, otherwise: str = "") -> Parsed:
        """A column in which every cell must be a finite number, a detection limit or missing."""
        parsed = self.parse(name)
        for faulty, complaint in parsed.faults(otherwise):
            self.refuse(faulty, name, complaint)
        return parsed

    def numbers(self, names: Sequence[str]) -> Floats:
        """(row, column) exact numbers, with NaN where one is missing."""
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
