"""Labels and categories stay text, as typed. Where two spellings may be one, the user decides."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.types import Floats, Integers, Mask

# Na, None and - are likelier to be answers.
NO_ANSWER = re.compile(r"NA|N/A|n/a|<NA>|NaN|nan|NULL|\?|#(N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?)")
BLANK = "(blank)"  # the other level of a column of ticks
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_FORMULA_GUARD = re.compile(r"^'(?=[-+=@])")  # as `predict` and spreadsheets write it


def clean(text: str) -> str:
    """Text without outer spaces and invisible padding, with each accent stored in one way."""
    return unicodedata.normalize("NFC", text).strip().strip("\0\ufeff\u200b").strip()


@lru_cache(1000)
def plain(value: str) -> str:
    """What programs write in several ways: 1 and 1.0, or True, TRUE and true."""
    if value.lower() in ("true", "false"):
        return value.capitalize()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", value)


@lru_cache(1000)
def _gist(value: str) -> str:
    text = unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", value)).casefold()
    text = plain(" ".join(text.split())).rstrip(".") or text
    return re.sub(r"^0+(?=\d+$)", "", text)


@dataclass(frozen=True)
class Levels:
    """A column of text, as its distinct values. The empty one means missing."""

    column: str
    values: list[str]
    codes: Integers

    @classmethod
    def of(cls, column: str, text: pa.ChunkedArray, missing: Iterable[str] = ()) -> Self:
        """Without outer spaces and formula guards, and with the `missing` spellings empty."""
        encoded = pc.dictionary_encode(text).combine_chunks()
        typed = encoded.dictionary.to_pylist()
        markers = set(map(plain, missing))
        tidy = {value: _FORMULA_GUARD.sub("", clean(value)) for value in typed}
        tidy |= {value: "" for value in typed if markers and plain(tidy[value]) in markers}
        return cls(column, typed, encoded.indices.to_numpy()).renamed(tidy)

    def renamed(self, names: Mapping[str, str]) -> Self:
        if all(name == value for value, name in names.items()):
            return self
        positions: dict[str, int] = {}
        moved = [positions.setdefault(names.get(v, v), len(positions)) for v in self.values]
        return type(self)(self.column, list(positions), np.array(moved, np.intp)[self.codes])

    def as_category(self, keep: bool = False, known: Sequence[str] = ()) -> Self:
        """With one spelling for what programs write in several. NA is missing, unless kept."""
        names = {value: plain(value) for value in self.values}
        if not keep:
            names |= {v: "" for v in self.values if NO_ANSWER.fullmatch(v) and v not in known}
        levels = self.renamed(names)
        return levels.with_blank() if BLANK in known else levels

    @property
    def is_tick_or_blank(self) -> bool:
        """Whether some rows have the one value that there is, and the others none."""
        return len(self.counts) == 1 and 1 < self.counts.total() < len(self.codes) - 1

    def decoded(self, value_labels: Mapping[str, str]) -> Self:
        """With each code replaced by its label, unless it is itself one of the labels."""
        labels = set(value_labels.values())
        return self.renamed({k: label for k, label in value_labels.items() if k not in labels})

    def stems(self, pattern: str) -> Self:
        """With each value cut to the group of a `pattern`, if there is one: P3_1 to P3."""
        if not pattern:
            return self
        match = re.compile(pattern).match
        return self.renamed({v: found[1] for v in self.values if (found := match(v))})

    def with_blank(self) -> Self:
        return self.renamed({"": BLANK})

    def in_order(self, order: Iterable[str] = ()) -> list[str]:
        """The values that occur: in a declared `order` as far as it goes, or else sorted."""
        declared = [value for value in map(plain, map(clean, order)) if value in self.counts]
        return list(dict.fromkeys(declared + sorted(self.counts)))

    @cached_property
    def counts(self) -> Counter[str]:
        sizes = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return Counter({v: size for v, size in zip(self.values, sizes, strict=True) if v and size})

    def positions(self, known: Sequence[str], otherwise: float = -1) -> np.ndarray:
        """(row,) where each row's value stands in `known`."""
        places = {value: place for place, value in enumerate(known)}
        return np.array([places.get(value, otherwise) for value in self.values])[self.codes]

    def among(self, wanted: Sequence[str]) -> Mask:
        return np.array([value in wanted for value in self.values], bool)[self.codes]

    def as_numbers(self) -> Floats:
        """(row,) codes, and NaN where the value is missing."""
        return np.where(self.among([""]), np.nan, self.codes)

    def keep(self, rows: Mask | Integers) -> Self:
        return type(self)(self.column, self.values, self.codes[rows])

    def misspelt(self, known: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
        """Each value that is almost a `known` or a commoner one, with that one."""
        usual = {_gist(value): value for value in reversed(known)}
        for value, _ in self.counts.most_common():
            if usual.setdefault(_gist(value), value) != value and value not in known:
                yield value, usual[_gist(value)]
