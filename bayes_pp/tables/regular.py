"""The quick way through a text file in which every line has the right number of cells."""

import io
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.tables.grid import Columns
from bayes_pp.tables.numbers import COMMON_GAPS, Notation, count_bytes

BLOCK_BYTES = 2**22
WIDE, WIDE_BYTES = 500, 2**26  # columns; and a size past which they are long enough for pandas


class Irregular(Exception):
    """The rest of the file needs reading line by line."""


@dataclass(frozen=True)
class RegularText:
    path: Path
    separator: str
    first_line: int
    width: int
    notation: Notation

    def read(self, text: Collection[int], at_once: bool) -> Iterator[Columns]:
        """Columns as numbers where all their cells are plain ones, except those in `text`."""
        with self.path.open(encoding="utf-8", newline="") as lines:
            above = list(islice(lines, self.first_line - 1))
            spaced_quotes = f'{self.separator} "' in lines.read(2**16)
        if self.separator == " " or self.width == 1 or any(line.count('"') % 2 for line in above):
            raise Irregular
        start = len("".join(above).encode())
        options: dict[str, Any] = {"skipinitialspace": spaced_quotes}
        if at_once:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                columns = self._parse(start, set(text), options | {"skiprows": len(above)})
            yield columns
            return
        options["low_memory"] = False
        with ThreadPoolExecutor(1) as pool:  # parse the next block while this one is used
            previous = None
            for block in self._bytes(start):
                parsing = pool.submit(self._parse, block, set(text), options)
                if previous:
                    yield previous.result()
                previous = parsing
            if previous:
                yield previous.result()

    def _bytes(self, part: bytes | int) -> Iterator[bytes]:
        """The given block, or all blocks from the given offset, cut at line ends."""
        if isinstance(part, bytes):
            yield part
            return
        size = BLOCK_BYTES * min(1 + self.width // 100, 4)  # each block costs time per column
        with self.path.open("rb") as file:
            file.seek(part)
            while block := file.read(size) + file.readline():
                yield block

    def _parse(self, part: bytes | int, text: set[int], options: dict[str, Any]) -> Columns:
        is_small = isinstance(part, bytes) or self.path.stat().st_size < WIDE_BYTES
        if self.width >= WIDE and is_small and (columns := self._parse_wide(part, text)):
            return columns
        if self.notation.points_may_group and any(b"." in block for block in self._bytes(part)):
            text = set(range(self.width))
        gaps = {at: COMMON_GAPS for at in range(self.width) if at not in text}
        try:
            frame = pd.read_csv(
                io.BytesIO(part) if isinstance(part, bytes) else self.path,
                sep=self.separator,
                header=None,
                compression=None,
                decimal=self.notation.decimal or ".",
                dtype=dict.fromkeys(text, "str"),
                na_values=gaps,
                keep_default_na=False,
                **options,
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            raise Irregular from None
        if frame.shape[1] != self.width:
            raise Irregular
        mixed = {at for at, kind in enumerate(frame.dtypes) if kind.kind not in "if"}
        if mixed - text:
            return self._parse(part, text | mixed, options)
        columns = [
            pa.array(cells).cast(pa.string()) if at in text else _numbers(cells)
            for at, cells in frame.items()
        ]
        # pandas pads a short line without a word, which leaves a separator unaccounted for.
        last = columns[-1]
        if pc.any(pc.is_nan(last) if self.width - 1 in gaps else pc.equal(last, "")).as_py():
            blocks = (np.frombuffer(block, np.uint8) for block in self._bytes(part))
            separators = sum(np.count_nonzero(block == ord(self.separator)) for block in blocks)
            quoted = sum(count_bytes(columns[at], self.separator) for at in text)
            if separators - quoted != len(frame) * (self.width - 1):
                raise Irregular
        return columns

    def _parse_wide(self, part: bytes | int, text: set[int]) -> Columns | None:
        """Plain numbers are converted as one column, since pandas is slow to set up many."""
        lines = [line.decode() for block in self._bytes(part) for line in block.splitlines()]
        rows = pc.split_pattern(pa.array(filter(None, lines), pa.string()), self.separator)
        if set(pc.list_value_length(rows).to_pylist()) != {self.width}:
            return None
        words = {at: pc.list_element(rows, at) for at in text}
        words = {at: pc.replace_substring_regex(words[at], '^"([^"]*)"$', r"\1") for at in text}
        if any(count_bytes(cells, '"') for cells in words.values()):
            return None
        numeric = np.tile([at not in text for at in range(self.width)], len(rows))
        parsed = self.notation.parse_plain(pa.chunked_array([rows.flatten().filter(numeric)]))
        if parsed is None:
            return None
        numbers = iter(parsed.values.reshape(len(rows), -1).T.copy())
        return [words[at] if at in text else pa.array(next(numbers)) for at in range(self.width)]


def _numbers(cells: pd.Series) -> pa.Array:
    values = cells.to_numpy(float)
    values.flags.writeable = True  # the frame is dropped, so its memory is handed on uncopied
    return pa.array(values)
