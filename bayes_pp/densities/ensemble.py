"""The members of several densities, as one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_pp.core.density import Density, Description
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers


@dataclass(frozen=True)
class Ensemble(Density, kind="together"):
    """The members of the `parts`, one part after another."""

    STATE = {"parts": ()}

    parts: tuple[Density, ...]

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return (sum(part.shape[0] for part in self.parts), *self.parts[0].shape[1:])

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        return np.concatenate([part.log_density(rows, plug_in) for part in self.parts])

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        return self.parts[0].simulate(labels, rng)

    def describe(self) -> list[Description]:
        return [one for part in self.parts for one in part.describe()]

    def take(self, members: Integers) -> Density:
        kept = []
        for part in self.parts:
            own = members[(members >= 0) & (members < part.shape[0])]
            if len(own):
                kept.append(part.take(own))
            members = members - part.shape[0]
        return kept[0] if len(kept) == 1 else Ensemble(tuple(kept))

    def marginal(self, features: Integers) -> Density:
        return Ensemble(tuple(part.marginal(features) for part in self.parts))

    def variance(self, rows: Observations) -> Floats:
        return np.concatenate([part.variance(rows) for part in self.parts])

    @property
    def numbers_per_row(self) -> int:
        return max(part.numbers_per_row for part in self.parts) + self.shape[0] * self.shape[1]
