"""A density of some features. The others are alike in all classes, and so cancel."""

from dataclasses import dataclass

import numpy as np

from bayes_pp.core.density import Density, Description, Wrapper, qualified
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers


@dataclass(frozen=True)
class Subset(Wrapper, kind="subset"):
    STATE = {"inner": (), "features": ("feature",), "size": (), "words": ()}

    features: Integers  # ascending
    size: int  # how many features there are in all
    words: str = ""  # how they were chosen

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.inner.shape[:2], self.size)

    def inside(self, rows: Observations) -> Observations:
        return rows.select(self.features)

    def outside(self, X: Floats) -> Floats:
        whole = np.full((*X.shape[:-1], self.size), np.nan)
        whole[..., self.features] = X
        return whole

    def describe(self) -> list[Description]:
        if not len(self.features):
            return [{"kind": "no feature (the class prior alone)", "model": "null"}] * self.shape[0]
        return qualified(self.inner.describe(), self.words)

    def marginal(self, features: Integers) -> Density:
        _, inner, outer = np.intersect1d(self.features, features, return_indices=True)
        return Subset(self.inner.marginal(inner), outer, len(features), self.words)


def subset(density: Density, features: Integers, size: int, words: str = "") -> Density:
    return density if len(features) == size else Subset(density, features, size, words)
