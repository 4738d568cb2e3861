"""The columns of a pandas frame that are not plain numbers: categories, limits and the rest."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.cells.numbers import Notation, Parsed
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import require_few_levels
from bayes_pp.core.types import Floats, Integers, Mask


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series
    notation: Notation

    @property
    def is_declared(self) -> bool:
        """A category by its type, whose levels are taken as they are."""
        return isinstance(self.cells.dtype, pd.CategoricalDtype) or self.cells.dtype.kind == "b"

    @property
    def is_judged(self) -> bool:
        kind = self.cells.dtype
        return isinstance(kind, pd.CategoricalDtype) and kind.categories.name == kinds.JUDGED

    def levels(self) -> Levels:
        return self._levels(self.cells)

    def judge(self, classes: Integers, labels: Sequence[Any]) -> Levels | str | None:
        """The levels of a category; or why it is left out; or None for a measurement."""
        cells = self.cells
        if cells.dtype.kind in "iu":
            distinct = len(cells.array.unique().dropna())
            if kinds.identifies(self.name, distinct):
                return "an identifier"
            may_copy = distinct == len(labels)
            return kinds.why_the_label(self.levels(), classes, labels) if may_copy else None
        if self.is_judged:
            levels = self.levels()
            return self._limited(levels) if levels.counts else None
        if cells.dtype.kind in "Mm":
            return kinds.DATE
        is_tall = len(cells) > kinds.SAMPLE_ROWS
        present = cells.dropna() if is_tall else cells
        try:
            sample = self._levels(present.iloc[kinds.sampled(len(present))] if is_tall else cells)
        except TypeError:
            return "neither numbers nor text"
        if not self.is_declared:
            if kinds.holds_measurements(_as_text(sample), self.notation):
                return None
            if reason := kinds.why_no_category(sample):
                return reason
        levels = self.levels() if is_tall else sample
        if self.is_declared:
            return kinds.why_not_as_declared(levels, classes, labels) or self._limited(levels)
        self._refuse_misspelt(levels, ())
        return kinds.why_uninformative(levels, classes) or levels

    def positions(self, known: Sequence[str]) -> Floats:
        """Of each row's level among the `known`. Any other is a gap."""
        levels = self._levels(self.cells, known)
        if unseen := [level for level in levels.counts if level not in known]:
            self._refuse_misspelt(levels, known)
            warnings.warn(
                f"The training rows have no {listing(sorted(unseen), 3)} in {self.name!r}, "
                "so that counts as a gap.",
                stacklevel=2,
            )
        return as_positions(levels, known)

    def measurements(self) -> Parsed:
        cells = self.cells.to_numpy(object, na_value=np.nan)
        try:  # numbers need no reading, and are most of a column with limits
            typed = np.fromiter(map(isinstance, cells, repeat(str)), bool, len(cells))
            numbers = np.where(typed, np.nan, cells).astype(float)
        except (TypeError, ValueError):
            typed, numbers = ~pd.isna(cells), np.full(len(cells), np.nan)
            cells = cells.astype(str)
        spelt = self.notation.parse(pa.chunked_array([cells[typed]], pa.string()))
        parsed = self.notation.parse(pa.chunked_array([numbers])).having(typed, spelt)
        remedy = ", or give the column the category type"
        for faulty, complaint in parsed.faults(remedy):
            self._refuse(faulty, complaint)
        return parsed

    def _levels(self, cells: pd.Series, known: Sequence[str] = ()) -> Levels:
        codes, values = cells.array.factorize()
        typed = Levels(self.name, ["", *map(str, values.tolist())], codes + 1)
        return typed.tidied(self.notation.missing).as_category(self.is_declared, known)

    def _limited(self, levels: Levels) -> Levels:
        require_few_levels(self.name, len(levels.counts))
        return levels

    def _refuse_misspelt(self, levels: Levels, known: Sequence[str]) -> None:
        for other, usual in () if self.is_declared else levels.misspelt(known):
            remedy = "Spell them alike, or give the column the category type if they differ."
            self._refuse(levels.among([other]), f"is spelt almost like {usual!r}. {remedy}")

    def _refuse(self, faulty: Mask, complaint: str) -> None:
        if faulty.any():
            ((row, cell),) = self.cells.iloc[[faulty.argmax()]].items()
            raise InputError(f"X, row {row}, column {self.name!r}: {cell!r:.60} {complaint}")


def as_positions(levels: Levels, known: Sequence[str]) -> Floats:
    positions = levels.positions(known)
    return np.where(positions < 0, np.nan, positions)


def as_judged(levels: Levels) -> pd.Categorical:
    known = sorted(levels.counts)
    return pd.Categorical.from_codes(levels.positions(known), pd.Index(known, name=kinds.JUDGED))


def _as_text(levels: Levels) -> pa.ChunkedArray:
    return pa.chunked_array([np.array(levels.values, object)[levels.codes]], pa.string())
