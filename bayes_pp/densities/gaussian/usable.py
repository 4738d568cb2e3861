"""Which values and features a model can use."""

from collections.abc import Sequence

import numpy as np

from bayes_pp.core.blocks import column_extreme
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.wide import Statistics

_LARGEST = 1e150  # squares must neither overflow nor vanish


def require_usable_values(X: Floats, features: Sequence[str], first_row: int = 0) -> None:
    unusable = abs(X) > _LARGEST
    if unusable.any():
        row, column = np.argwhere(unusable)[0]
        what = "infinity" if np.isinf(X[row, column]) else "a value too large to square"
        raise InputError(
            f"X holds {what} in {listing([features[column]])}, row {first_row + row} (counting "
            "from 0). Correct it, or mark it as missing with NaN."
        )


def varying(statistics: Statistics, features: Sequence[str]) -> Mask:
    """The features that are not constant; the statistics of a constant one are exact."""
    means = statistics.means[statistics.counts > 0]
    differences = abs(means - means[:1]).max(axis=0, initial=0)
    spread = np.maximum(np.sqrt(statistics.diagonal.max(axis=0).clip(0)), differences)
    return _large_enough(spread, features)


def features_that_vary(rows: Rows) -> Integers:
    """The positions of the features that are not constant, in rows of any kind."""
    X = rows.at_limits
    lowest = column_extreme(np.fmin, X)
    highest = column_extreme(np.fmax, X)
    if (np.fmax(-lowest, highest) > _LARGEST).any():
        require_usable_values(X, rows.features)
    return np.flatnonzero(_large_enough(highest - lowest, rows.features))


def _large_enough(spread: Floats, features: Sequence[str]) -> Mask:
    tiny = (spread > 0) & (spread < 1 / _LARGEST)
    if tiny.any():
        names = listing(features[position] for position in np.flatnonzero(tiny).tolist())
        raise InputError(f"The values of {names} are too small to square. Change their units.")
    return spread > 0
