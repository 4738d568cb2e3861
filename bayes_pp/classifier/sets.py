"""The classes that a row's evidence cannot rule out."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.special import softmax

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats


def checked_level(prob: Any, name: str) -> float:
    if not (isinstance(prob, Real) and 0 < float(prob) < 1):
        raise InputError(f"`{name}` is {prob!r}. Give a probability between 0 and 1, such as 0.9.")
    return float(prob)


def mid_p_values(log_likelihood: Floats) -> Floats:
    """(row, class) the probability of the less likely classes, plus half that of equal ones.

    The classes are taken as equally common, so that a rare one is not ruled out for its rarity.
    If the likelihoods are right, the true class's value is then uniform, but for its steps.
    """
    from scipy.stats import rankdata

    probabilities = softmax(log_likelihood, axis=1).round(12)  # rounding error must not part a tie
    totals = np.pad(np.sort(probabilities, axis=1).cumsum(axis=1), [(0, 0), (1, 0)])
    below = np.take_along_axis(totals, rankdata(probabilities, "min", axis=1).astype(int) - 1, 1)
    up_to = np.take_along_axis(totals, rankdata(probabilities, "max", axis=1).astype(int), 1)
    return (below + up_to) / 2
