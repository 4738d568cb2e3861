"""What the sampler needs from a back end."""

from typing import Protocol

import numpy as np
from nutpie.sample import CompiledModel
from xarray import DataTree

from bayes_pp.core.types import Floats


class Backend(Protocol):
    """One model with its rows, ready to be sampled."""

    name: str

    @property
    def gains_from_threads(self) -> bool: ...

    def for_nutpie(self) -> CompiledModel: ...

    def variables(self, posterior: DataTree) -> dict[str, Floats]:
        """(chain, draw, ...) values of the reported variables, from what nutpie returned."""


def jittered(start: Floats, seed: int) -> Floats:
    """Where a chain begins."""
    return start + np.random.default_rng(seed).uniform(-1, 1, len(start))
