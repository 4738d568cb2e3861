"""Labels stay text, as typed. Where two spellings may be one class, the user decides."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import MAX_CLASSES
from bayes_pp.core.types import Integers, Mask
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.names import clean
from bayes_pp.tables.numbers import is_gap, is_number

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_FORMULA_GUARD = re.compile(r"^'(?=[-+=@])")  # as `predict` and spreadsheets write it


@dataclass(frozen=True)
class Labels:
    """A column of text, as its distinct values. The empty one stands for no label."""

    column: str
    values: list[str]
    codes: Integers

    @classmethod
    def read(cls, cells: Cells, column: str) -> "Labels":
        encoded = pc.dictionary_encode(cells.text(column).combine_chunks())
        values = [clean(value) for value in encoded.dictionary.to_pylist()]
        values = [_FORMULA_GUARD.sub("", value) for value in values]
        missing = cells.grid.notation.missing
        values = ["" if value in missing else value for value in values]
        return cls(column, values, encoded.indices.to_numpy())

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        sizes = np.bincount(self.codes, minlength=len(self.values)).tolist()
        for value, size in zip(self.values, sizes, strict=True):
            if value and size:
                counts[value] += size
        return counts

    def among(self, wanted: Sequence[str]) -> Mask:
        chosen = set(wanted)
        return np.array([value in chosen for value in self.values], bool)[self.codes]

    def keep(self, rows: Mask) -> "Labels":
        return Labels(self.column, self.values, self.codes[rows])

    def to_series(self) -> pd.Series:
        return pd.Series(pd.array(self.values, dtype="str").take(self.codes), name=self.column)

    def objection(self) -> str | None:
        """Why these cannot be classes, if they cannot."""
        counts = self.counts
        distinct, rows = len(counts), counts.total()
        numbers = [value for value in counts if not is_gap(value)][:MAX_CLASSES]
        if numbers and sum(map(is_number, numbers)) > 0.9 * len(numbers):
            fractions = any(re.search(r"[.,]\d*[1-9]", value) for value in numbers)
            rare = sum(count <= 2 for count in counts.values())
            if fractions:
                measured = distinct > 12 or (distinct > 4 and 4 * rare >= distinct)
            else:
                measured = distinct > 12 and 5 * rare >= distinct
            if measured or distinct > MAX_CLASSES:
                return f"is a measurement, with {distinct:,} different numbers in {rows:,} rows"
        if distinct > MAX_CLASSES or distinct > max(10, 0.6 * rows):
            return f"has {distinct:,} different values in {rows:,} rows, too many for classes"
        return None

    def settled(self, cells: Cells, spellings: str | None, known: Sequence[str] = ()) -> "Labels":
        """One spelling for each class: a `known` one if there is one, or else the commonest."""
        if spellings == "keep":
            return self
        counts = self.counts
        alike = defaultdict(list)
        for value in dict.fromkeys([*known, *(value for value, _ in counts.most_common())]):
            alike[_gist(value)].append(value)
        merged = {}
        for usual, *others in alike.values():
            for other in (other for other in others if other not in known):
                if spellings != "merge" and _without_zeros(other) != _without_zeros(usual):
                    cells.refuse(
                        self.among([other]),
                        self.column,
                        f"is spelt almost like {usual!r}. Use --spellings merge if they are one "
                        "class, or --spellings keep if they are two.",
                    )
                merged[other] = usual
                cells.grid.notices.append(f"Read the label {other!r} as {usual!r}.")
        return Labels(self.column, [merged.get(value, value) for value in self.values], self.codes)

    def check_gap_markers(self, cells: Cells, known: Sequence[str] = ()) -> None:
        """NA can be a class, but a rare NA beside two real classes is more likely a gap."""
        counts = self.counts
        markers = [v for v in counts if is_gap(v) and v.lower() != "none" and v not in known]
        real = [count for value, count in counts.items() if value not in markers]
        for marker in markers if len(real) > 1 else []:
            if (
                known
                or 2 * counts[marker] <= max(real)
                or all(map(is_number, counts.keys() - markers))
            ):
                cells.refuse(
                    self.among([marker]),
                    self.column,
                    f"may be a class or a missing label. Use --missing={marker!r} to leave such "
                    "rows out, or --spellings keep if it is a class.",
                )
            cells.grid.notices.append(
                f"Read {marker!r} as a class; --missing={marker!r} leaves its rows out."
            )

    def note_typos(self, cells: Cells) -> None:
        counts = self.counts
        common = [value for value, count in counts.items() if count > 2]
        for lone in [value for value, count in counts.items() if count == 1][:3]:
            near = "".join(f" Is it {v!r}?" for v in difflib.get_close_matches(lone, common, n=1))
            place = cells.grid.place(int(cells.rows[self.among([lone]).argmax()]))
            cells.grid.notices.append(f"The class {lone!r} has one row only ({place}).{near}")

    def require_classes(self, source: str) -> None:
        if not self.counts:
            raise InputError(
                f"{source}: the column {self.column!r} is empty. Name the labels with --label."
            )
        if objection := self.objection():
            raise InputError(
                f"{source}: the column {self.column!r} {objection}. "
                "Name the column of classes with --label."
            )


def _without_zeros(label: str) -> str:
    """A gap in a column of codes makes pandas write 1 as 1.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def _gist(label: str) -> str:
    text = unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", label)).casefold()
    text = _without_zeros(" ".join(text.split())).rstrip(".") or text
    return re.sub(r"^0+(?=\d+$)", "", text)
