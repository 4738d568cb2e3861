"""One kind of random generator from whatever scikit-learn users pass as a seed."""

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Seed


def generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, np.random.RandomState):
        seed = int(seed.randint(2**31))
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be a whole number of 0 or more; got {seed!r}."
        ) from error
