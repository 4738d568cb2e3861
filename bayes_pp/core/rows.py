"""Validated training rows, as the engines receive them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_pp.core.types import Floats, Integers, Mask


@dataclass(frozen=True)
class Rows:
    """Rows in the data's own units."""

    X: Floats  # (row, feature); NaN marks a missing value
    y: Integers  # (row,) positions in `labels`
    weights: Floats | None  # (row,) positive frequencies; None means one each
    labels: tuple[str, ...]
    features: tuple[str, ...]

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def class_counts(self) -> Floats:
        return np.bincount(self.y, self.frequencies, minlength=len(self.labels)).astype(float)

    def take(self, rows: Integers | Mask | slice) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)

    def select(self, features: Integers) -> Self:
        if len(features) == len(self.features):
            return self
        names = tuple(self.features[index] for index in features)
        return replace(self, X=self.X[:, features], features=names)
