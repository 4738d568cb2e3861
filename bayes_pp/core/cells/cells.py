"""A table as typed cells, whether it came from a file or from a data frame."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import chain, compress, count, filterfalse
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.cells.kinds import holds_measurements
from bayes_pp.core.cells.levels import Levels, plain
from bayes_pp.core.cells.numbers import Notation, Parsed
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_few_levels
from bayes_pp.core.types import Floats, Integers, Mask


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Missing values are empty. A duration keeps its units, and a whole number all its digits."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        column = column.cast(pa.float64()) if kind == pa.float16() else column
        column = pc.if_else(pc.is_nan(column), None, column)
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(whole, column, None).cast(pa.int64())
        column = pc.coalesce(digits.cast(pa.string()), column.cast(pa.string()))
    elif pa.types.is_nested(kind) or re.search("binary|duration|extension", str(kind)):
        cells = ["" if cell is None else str(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([cells], pa.string())
    return column.cast(pa.string()).fill_null("")


@dataclass
class Header:
    """What a table says about itself."""

    source: str  # a file's name, or "X"
    header: Sequence[str]  # the names as typed; all empty if the table has none
    notation: Notation
    unit: str = "row"  # what its places count
    notices: list[str] = field(default_factory=list)
    _: KW_ONLY
    is_frame: bool = False
    index: Collection[str] = ()  # the columns that name its rows
    categories: Collection[str] = ()  # those that are categories by their type
    dates: Collection[str] = ()  # or dates and times
    judged: Collection[str] = ()  # or that the door has already found to be features
    orders: dict[str, list[str]] = field(default_factory=dict)  # the levels of ordinal categories
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # {column: {code: label}}

    @cached_property
    def names(self) -> list[str]:
        return list(self.header)

    @cached_property
    def unnamed(self) -> set[str]:
        if all(map(str.strip, self.header)):
            return set()
        pairs = zip(self.names, self.header, strict=True)
        return {name for name, typed in pairs if not typed.strip()}


@dataclass(frozen=True)
class Cells:
    """Some rows of a table."""

    grid: Header
    texts: dict[str, pa.ChunkedArray]
    floats: Floats  # (column, row) of the other columns
    rows: Integers  # their positions in the table
    places: Any  # and what a user calls them: a file's line numbers, or a frame's index
    _levels: dict[str, Levels] = field(default_factory=dict, init=False)
    _parsed: dict[tuple[str, Notation], Parsed] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def categories(self) -> set[str]:
        """The columns that do not hold measurements."""
        notation = self.grid.notation
        declared = {
            *self.grid.categories,
            *(name for name in self.grid.dates if name in self.texts),
        }
        others = (name for name in self.texts if name not in declared)
        return declared | {n for n in others if not holds_measurements(self.texts[n], notation)}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self._numeric, count()))

    @cached_property
    def _numeric(self) -> list[str]:
        return self.numeric(self.grid.names)

    def numeric(self, names: Iterable[str]) -> list[str]:
        """Those of the columns that are not text."""
        return list(filterfalse(self.texts.__contains__, names) if self.texts else names)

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
        notation = self.grid.notation
        if (name, notation) not in self._parsed:
            self._parsed[name, notation] = notation.parse(self.column(name))
        return self._parsed[name, notation]

    def values(self, name: str) -> Floats:
        """(row,) numbers or limits, and NaN for anything else."""
        return self.parse(name).values if name in self.texts else self.matrix([name])[:, 0]

    def matrix(self, names: Sequence[str]) -> Floats:
        """(row, column) values of columns that are not text, copied only where they must be."""
        values = self.floats
        if names != self._numeric:
            values = values[[self._positions[name] for name in names]]
        codes = self.grid.notation.missing_codes
        return (np.where(np.isin(values, codes), np.nan, values) if codes else values).T

    def keep(self, rows: Mask) -> "Cells":
        if rows.all():
            return self
        texts = {name: text.filter(rows) for name, text in self.texts.items()}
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

    def measurements(self, name: str) -> Parsed:
        """The same for a feature."""
        if self.grid.is_frame:
            return self.checked(name, ", or give the column the category type")
        return self.checked(name, ", or name the column in `categorical=` or `exclude=`")

    def finite(self, names: Sequence[str]) -> Floats:
        """The `matrix`, in which no value may be infinite."""
        values = self.matrix(names)
        for name in compress(names, np.isinf(values).any(axis=0)):
            self.checked(name)
        return values

    def category(
        self, name: str, known: Sequence[str], codes: Mapping[str, str], spellings: str | None
    ) -> Levels:
        """A feature's levels, beside those `known` so far, for which `codes` may stand."""
        spellings = "keep" if name in self.grid.categories else spellings
        levels = self.levels(name).as_category(spellings == "keep", known).decoded(codes)
        if not known:
            require_few_levels(name, len(levels.counts))
        return self.settled(levels, spellings, known)

    def settled(self, levels: Levels, spellings: str | None, known: Sequence[str]) -> Levels:
        """One spelling for each value: a `known` one if there is one, or else the commonest."""
        remedy = (
            "Use `spellings='merge'` if they are the same, or `spellings='keep'` if they differ."
        )
        if self.grid.is_frame:
            remedy = "Spell them alike, or give the column the category type if they differ."
        merged = {} if spellings == "keep" else dict(levels.misspelt(known))
        for other, usual in merged.items():
            if spellings != "merge" and plain(other) != plain(usual):
                complaint = f"is spelt almost like {usual!r}. {remedy}"
                self.refuse(levels.among([other]), levels.column, complaint)
            self.grid.notices.append(f"Read {other!r} in {levels.column!r} as {usual!r}.")
        return levels.renamed(merged)

    def numbers(self, names: Sequence[str]) -> Floats:
        """(row, column) exact numbers, with NaN where one is missing."""
        columns = [self.checked(name) for name in names]
        for name, parsed in zip(names, columns, strict=True):
            self.refuse(parsed.censored, name, "is a limit. Give a number.")
        return np.column_stack([parsed.values for parsed in columns])

    def place(self, rows: Mask) -> str:
        """Where the first of these rows stands in the file."""
        return f"{self.grid.unit} {self.places[rows.argmax()]}"

    def first(self, rows: Mask, name: str) -> str:
        """The first of these cells of a column, with its place."""
        value = self.text(name)[int(rows.argmax())].as_py()
        shown = value if len(value) < 60 else value[:57] + "..."
        return f"{self.grid.source}, {self.place(rows)}, column {name!r}: {shown!r}"

    def refuse(self, faulty: Mask, name: str, complaint: str) -> None:
        """Stop at the first faulty cell, if there is one."""
        if faulty.any():
            raise InputError(f"{self.first(faulty, name)} {complaint}")
