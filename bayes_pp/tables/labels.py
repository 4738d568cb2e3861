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
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.names import clean
from bayes_pp.tables.numbers import is_gap, is_number

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_NO_ANSWER = re.compile(r"NA|N/A|n/a|<NA>|NaN|nan|\?|#.+")  # Na, null and - are likelier classes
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
                        f"is spelt almost like {usual!r}. Use {option('spellings', 'merge')} if "
                        f"they are one class, or {option('spellings', 'keep')} if they are two.",
                    )
                merged[other] = usual
                cells.grid.notices.append(f"Read the label {other!r} as {usual!r}.")
        return Labels(self.column, [merged.get(value, value) for value in self.values], self.codes)

    def without_gaps(self, cells: Cells, known: Sequence[str] = ()) -> "Labels":
        """NA can be a class, but beside two real ones it may be a gap, and plainly so if rare."""
        counts, gaps = self.counts, set()
        markers = [v for v in counts if is_gap(v) and v.lower() != "none" and v not in known]
        real = {value: count for value, count in counts.items() if value not in markers}
        coded = all(map(is_number, real))
        for marker in markers if len({*real, *known}) > 1 else []:
            rare = counts[marker] <= counts.total() / 10
            leave_out, keep = option("missing", marker), option("spellings", "keep")
            if _NO_ANSWER.fullmatch(marker) and (rare or coded or known):
                gaps.add(marker)
                notice = f"Read {marker!r} in {self.column!r} as a gap; {keep} makes it a class."
            else:
                notice = f"Read {marker!r} as a class; {leave_out} leaves its rows out."
                if known or coded or 2 * counts[marker] <= max(real.values()):
                    remedy = f"Use {leave_out} to leave such rows out, or {keep} if it is a class."
                    complaint = f"may be a class or a missing label. {remedy}"
                    cells.refuse(self.among([marker]), self.column, complaint)
            cells.grid.notices.append(notice)
        return Labels(self.column, ["" if v in gaps else v for v in self.values], self.codes)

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
                f"{source}: the column {self.column!r} is empty. "
                f"Name the labels with {option('label')}."
            )
        if objection := self.objection():
            raise InputError(
                f"{source}: the column {self.column!r} {objection}. "
                f"Name the column of classes with {option('label')}."
            )


def _without_zeros(label: str) -> str:
    """A gap in a column of codes makes pandas write 1 as 1.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def _gist(label: str) -> str:
    text = unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", label)).casefold()
    text = _without_zeros(" ".join(text.split())).rstrip(".") or text
    return re.sub(r"^0+(?=\d+$)", "", text)
