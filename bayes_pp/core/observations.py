"""Rows of measurements and categories, with their gaps and detection limits."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from operator import not_
from typing import Self

import numpy as np

from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask

type LevelNames = tuple[tuple[str, ...], ...]  # of each feature; a measurement has none
type ValueLabels = Mapping[str, Mapping[str, str]]  # {feature: {code: level}}


@dataclass(frozen=True)
class Schema(Saved, kind="schema"):
    """The columns of the training table, by which later tables are read."""

    STATE = {
        "names": (),
        "named": (),
        "levels": (),
        "floors": ("feature",),
        "all_names": (),
        "missing": (),
        "non_detect": (),
        "value_labels": (),
        "class_codes": (),
        "label": (),
    }

    names: tuple[str, ...]  # of the features
    named: bool  # False for an array, whose columns go by position
    levels: LevelNames
    floors: Floats  # (feature,) the smallest training value, which "<LOD" is below; NaN if unknown
    all_names: tuple[str, ...] = ()  # with the columns that were left out, if there are any
    missing: tuple[str, ...] = ()  # missing-value codes that were found, and not named
    non_detect: tuple[str, ...] = ()  # further words for below the detection limit
    value_labels: ValueLabels = field(default_factory=dict)
    class_codes: dict[str, str] = field(default_factory=dict)  # the label's own {code: class}
    label: str = ""  # its column's name, if it had one

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that `fit` saw."""
        return self.all_names or self.names

    @property
    def positions(self) -> Integers:
        """(feature,) where each stands among the `columns`."""
        return np.flatnonzero(np.isin(self.columns, self.names))

    @property
    def measurements(self) -> tuple[str, ...]:
        return tuple(compress(self.names, map(not_, self.levels)))


@dataclass(frozen=True)
class Observations:
    """`X` holds measurements, and for a category the position of the level. NaN is unknown.

    A value beyond a detection limit is NaN too, so whatever ignores `bounds` sees a gap.
    """

    X: Floats  # (row, feature)
    # (2, row, feature): lower and upper, of which at most one is finite. None if all are infinite.
    bounds: Floats | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def has_missing(self) -> bool:
        return math.isnan(np.vdot(self.X, self.X))  # one pass of BLAS

    @property
    def censored(self) -> Mask:
        if self.bounds is None:
            return np.zeros(self.X.shape, dtype=bool)
        return np.isfinite(self.bounds).any(axis=0)

    @cached_property
    def at_limits(self) -> Floats:
        """`X` with each censored value at its limit."""
        if self.bounds is None:
            return self.X
        lower, upper = self.bounds
        return np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper, self.X))

    def take(self, rows: Integers | Mask | slice) -> Self:
        bounds = None if self.bounds is None else self.bounds[:, rows]
        return replace(self, X=self.X[rows], bounds=bounds)

    def select(self, features: Integers) -> Self:
        """Some of the features; their positions ascend."""
        if len(features) == self.X.shape[1]:
            return self
        bounds = None if self.bounds is None else self.bounds[..., features]
        return replace(self, X=self.X.take(features, axis=1), bounds=bounds)

    def hiding(self, hidden: Mask) -> Self:
        """With gaps in the (feature,) or (row, feature) cells that are `hidden`."""
        bounds = None if self.bounds is None else np.where(hidden, NO_BOUNDS, self.bounds)
        return replace(self, X=np.where(hidden, np.nan, self.X), bounds=bounds)

    def placed(self, features: Integers, size: int) -> "Observations":
        """The inverse of `select`: among `size` features, of which the others are gaps."""
        X, bounds = np.full((len(self), size), np.nan), None
        X[:, features] = self.X
        if self.bounds is not None:
            bounds = np.tile(NO_BOUNDS, (1, *X.shape))
            bounds[..., features] = self.bounds
        return Observations(X, bounds=bounds)


NO_BOUNDS = np.array([-np.inf, np.inf])[:, None, None]


@dataclass(frozen=True)
class Rows(Observations):
    """Observations with their classes, to learn from."""

    y: Integers  # (row,) positions in `labels`
    weights: Floats | None  # (row,) positive frequencies; None means one each
    labels: tuple[str, ...]
    features: tuple[str, ...]
    levels: LevelNames = field(default=(), kw_only=True)  # empty if all are measurements
    # (row,) who was measured. Only the rows that the stack's members learn from say so.
    subjects: Integers | None = field(default=None, kw_only=True)

    @property
    def unlabelled(self) -> Observations:
        return Observations(self.X, bounds=self.bounds)

    @cached_property
    def frequencies(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def subject_codes(self) -> Integers:
        """(row,) `subjects`, or else each row as its own."""
        return np.arange(len(self.y)) if self.subjects is None else self.subjects

    @property
    def class_counts(self) -> Floats:
        return np.bincount(self.y, self.weights, minlength=len(self.labels)).astype(float)

    @cached_property
    def level_counts(self) -> Integers:
        """(feature,) zero for a measurement."""
        return np.array([len(own) for own in self.levels] or np.zeros(self.X.shape[1]), dtype=int)

    def take(self, rows: Integers | Mask | slice) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        bounds = None if self.bounds is None else self.bounds[:, rows]
        subjects = None if self.subjects is None else self.subjects[rows]
        return replace(
            self, X=self.X[rows], bounds=bounds, y=self.y[rows], weights=weights, subjects=subjects
        )

    def select(self, features: Integers) -> Self:
        if len(features) == self.X.shape[1]:
            return self
        chosen = features.tolist()
        names = tuple(self.features[index] for index in chosen)
        levels = self.levels and tuple(self.levels[index] for index in chosen)
        return replace(super().select(features), features=names, levels=levels)


def by_pattern(missing: Mask) -> Iterator[tuple[Integers, Integers]]:
    """The rows that lack the same features, with the features that they have."""
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(missing, axis=1)):
        alike.setdefault(pattern.tobytes(), []).append(row)
    for rows in alike.values():
        yield np.array(rows), np.flatnonzero(~missing[rows[0]])
