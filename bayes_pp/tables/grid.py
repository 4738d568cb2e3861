"""What every file format is turned into: named columns of cells, read a block at a time."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayes_pp.core.cells.cells import Cells, Header
from bayes_pp.core.cells.numbers import Notation
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers
from bayes_pp.tables.names import Names, find, repeated, split, unique_names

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
class Grid(Header):
    """An open file."""

    _: KW_ONLY
    read: Callable[[Collection[int]], Iterator[Block]]  # with these columns as text
    weights: str | None = None  # the column that it says counts its rows
    looks_transposed: bool = False
    assumed_encoding: str | None = None
    likely_rows: int = 0  # or rather more

    @cached_property
    def names(self) -> list[str]:
        if twice := repeated(map(str.strip, self.header)):
            self.notices.append(f"Several columns are named {listing(twice, 3)}; # numbers them.")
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

    def blocks(self, as_typed: Collection[str]) -> Iterator[Cells]:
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

    def whole(self, as_typed: Collection[str]) -> Cells:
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
