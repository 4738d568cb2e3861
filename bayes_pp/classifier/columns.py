"""A pandas frame's columns: as the door takes them, and as categories and measurements."""

import json
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.door import Header, Roles, judge
from bayes_pp.core.cells.levels import BLANK, Levels
from bayes_pp.core.cells.numbers import Notation, Parsed
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.limits import require_few_levels
from bayes_pp.core.observations import ValueLabels
from bayes_pp.core.types import Floats, Mask

_FEATURES, _VALUE_LABELS = "bayes_pp.features", "bayes_pp.value_labels"


def mark_as_judged(frame: pd.DataFrame, value_labels: ValueLabels) -> None:
    """Note in `frame.attrs` that its columns are features, so that no fit judges them again.

    In a few of its rows, a real feature can look like an identifier or a copy of the label.
    The notes are JSON, since pandas would copy a list at every step.
    """
    names = [*map(str, frame.columns.tolist()), *_index_names(frame)]
    frame.attrs[_FEATURES] = json.dumps(names)
    frame.attrs[_VALUE_LABELS] = json.dumps(value_labels)


def value_labels_of(frame: pd.DataFrame) -> ValueLabels:
    return json.loads(frame.attrs.get(_VALUE_LABELS, "{}"))


def _index_names(frame: pd.DataFrame) -> list[str]:
    return ["index" if name is None else str(name) for name in frame.index.names]


class FrameCells:
    """The `Columns` of a pandas frame. An index that may name subjects counts among them."""

    def __init__(self, frame: pd.DataFrame, notation: Notation) -> None:
        self.frame = frame
        self.notation = notation
        self.positions = {str(key): at for at, key in enumerate(frame.columns.tolist())}
        types = dict(zip(self.positions, frame.dtypes.tolist(), strict=True))
        self.texts = {name for name, kind in types.items() if kind.kind not in "fiu"}
        self.declared = {
            n for n in self.texts if types[n].name == "category" or types[n].kind == "b"
        }
        self.dates = [name for name, kind in types.items() if kind.kind in "Mm"]
        self.index = {}
        for level, name in enumerate(_index_names(frame)):
            values = frame.index.get_level_values(level)
            counts_rows = values.name is None and values.dtype.kind in "iu"
            if not counts_rows and name not in types:
                self.index[name] = values
        self.texts.update(self.index)
        self._columns: dict[str, pd.Series] = {}
        self._levels: dict[str, Levels] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def keep(self, rows: Mask) -> Self:
        return self if rows.all() else type(self)(self.frame.iloc[rows], self.notation)

    def column(self, name: str) -> pd.Series:
        if name in self.index:
            return self.index[name].to_series()
        if name not in self._columns:
            self._columns[name] = self.frame[self.frame.columns[self.positions[name]]]
        return self._columns[name]

    @cached_property
    def categories(self) -> set[str]:
        return {name for name in self.texts if not self._holds_measurements(name)}

    def _holds_measurements(self, name: str) -> bool:
        if name in self.declared or name in self.index or name in self.dates:
            return False
        if len(self) <= kinds.SAMPLE_ROWS:
            sample = self.levels(name)
        else:
            present = self.column(name).dropna()
            sample = self._as_levels(name, present.iloc[kinds.sampled(len(present))])
        text = pa.chunked_array([np.array(sample.values, object)[sample.codes]], pa.string())
        return kinds.holds_measurements(text, self.notation)

    def levels(self, name: str) -> Levels:
        if name not in self._levels:
            self._levels[name] = self._as_levels(name, self.column(name))
        return self._levels[name]

    def _as_levels(self, name: str, cells: pd.Series) -> Levels:
        try:
            codes, values = cells.array.factorize()
        except (TypeError, NotImplementedError):  # lists, which are read as their text
            codes, values = cells.map(str).array.factorize()
        return Levels(name, ["", *map(str, values.tolist())], codes + 1).tidied(
            self.notation.missing
        )

    def matrix(self, names: Sequence[str]) -> Floats:
        """(row, column) values of columns that are stored as numbers."""
        chosen = [self.positions[name] for name in names]
        everything = chosen == list(range(len(self.positions)))
        numbers = self.frame if everything else self.frame.take(chosen, axis=1)
        values = numbers.to_numpy(float, na_value=np.nan)
        codes = self.notation.gap_codes
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def parse(self, name: str) -> Parsed:
        if name not in self.texts:
            values = self.column(name).to_numpy(float, na_value=np.nan)
            return self.notation.parse(pa.chunked_array([values]))
        cells = self.column(name).to_numpy(object, na_value=np.nan)
        try:  # numbers need no reading, and are most of a column with limits
            typed = np.fromiter(map(isinstance, cells, repeat(str)), bool, len(cells))
            numbers = np.where(typed, np.nan, cells).astype(float)
        except (TypeError, ValueError):
            typed = ~pd.isna(cells)
            numbers = np.full(len(cells), np.nan)
            cells = cells.astype(str)
        spelt = self.notation.parse(pa.chunked_array([cells[typed]], pa.string()))
        return self.notation.parse(pa.chunked_array([numbers])).having(typed, spelt)

    def refuse(self, faulty: Mask, name: str, complaint: str) -> None:
        """Stop at the first faulty cell, if there is one."""
        if faulty.any():
            ((row, cell),) = self.column(name).iloc[[faulty.argmax()]].items()
            raise InputError(f"X, row {row}, column {name!r}: {cell!r:.60} {complaint}")

    def roles(self, labels: Levels, groups: Any, include: Sequence[str]) -> Roles:
        """The door's verdict. `groups` are a column's name, (row,) values, False or None."""
        for name in [*include, *([groups] if isinstance(groups, str) else [])]:
            if name not in self.positions and name not in self.index:
                raise InputError(f"X has no column {name!r}. {suggestion(name, self.positions)}")
        judged = set(json.loads(self.frame.attrs.get(_FEATURES, "[]")))
        subject = None
        if isinstance(groups, str):
            subject, groups = groups, self.column(groups)
        elif (name := str(getattr(groups, "name", ""))) in self.positions and name not in judged:
            subject = name if np.array_equal(groups, self.column(name)) else None
        if groups is not None and groups is not False:
            groups = factorise_complete(groups, "groups", len(self))[1]
        names = [*self.positions, *(name for name in self.index if name not in judged)]
        keys = self.frame.columns
        header = Header(
            "X",
            [name for name in names if name != subject or name in include],
            include={*judged, *include},
            dates=self.dates,
            index=self.index,
            declared=self.declared,
            unnamed=self.positions if keys.equals(pd.RangeIndex(len(keys))) else (),
        )
        roles = judge(self, header, labels, groups)
        roles.left_out = {n: why for n, why in roles.left_out.items() if n not in self.index}
        roles.subject = subject or roles.subject
        return roles

    def category(self, name: str, known: Sequence[str], codes: Mapping[str, str]) -> Levels:
        """A column's levels, which `codes` may stand for. Text must not be spelt almost alike."""
        levels = self.levels(name).as_category(name in self.declared, known).decoded(codes)
        for other, usual in () if name in self.declared else levels.misspelt(known):
            remedy = "Spell them alike, or give the column the category type if they differ."
            self.refuse(levels.among([other]), name, f"is spelt almost like {usual!r}. {remedy}")
        return levels

    def chosen_categories(self, roles: Roles) -> dict[str, tuple[Levels, list[str]]]:
        """The features that are categories, each with its levels in order."""
        if not roles.features:
            raise InputError(f"X has no feature to learn from. {roles.features_notice}")
        found = {}
        for name in roles.features:
            if name in self.categories or name in roles.ticks:
                blank = [BLANK] if name in roles.ticks else []
                levels = self.category(name, blank, {})
                require_few_levels(name, len(levels.counts))
                kind = self.column(name).dtype
                order = map(str, kind.categories) if getattr(kind, "ordered", False) else blank
                found[name] = levels, levels.in_order(order)
        return found

    def without(self, roles: Roles) -> pd.DataFrame:
        """The frame without the columns that are no features."""
        if len(roles.features) == len(self.positions):
            return self.frame
        return self.frame.take([self.positions[name] for name in roles.features], axis=1)

    def features(self, roles: Roles) -> pd.DataFrame:
        """A frame of the features alone, which is marked as judged."""
        frame = self.without(roles).copy(deep=False)
        places = {name: at for at, name in enumerate(roles.features)}
        for name, (levels, order) in self.chosen_categories(roles).items():
            column = pd.Categorical.from_codes(levels.positions(order), order, ordered=True)
            frame.isetitem(places[name], column)
        mark_as_judged(frame, value_labels_of(self.frame))
        return frame

    def value_labels(self, levels: Mapping[str, Sequence[str]]) -> ValueLabels:
        """The codes that the frame's file declared for these levels."""
        return {
            name: {code: level for code, level in codes.items() if level in levels[name]}
            for name, codes in value_labels_of(self.frame).items()
            if name in levels
        }

    def level_positions(self, name: str, known: Sequence[str], codes: Mapping[str, str]) -> Floats:
        """(row,) where each row's level stands among the `known`. Any other is missing."""
        levels = self.category(name, known, codes)
        if unseen := [level for level in levels.counts if level not in known]:
            warnings.warn(
                f"The model knows no {listing(sorted(unseen), 3)} in {name!r}, which too few "
                "training rows had, so that counts as missing.",
                stacklevel=2,
            )
        return levels.numbered(known)

    def measurements(self, name: str) -> Parsed:
        """A column in which every cell must be a finite number, a limit or missing."""
        parsed = self.parse(name)
        for faulty, complaint in parsed.faults(", or give the column the category type"):
            self.refuse(faulty, name, complaint)
        return parsed
