"""Which values and features a model can use."""

import warnings
from collections.abc import Sequence

import numpy as np

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.exact.missing import available_statistics, observed_counts
from bayes_pp.exact.wide import Statistics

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
    gaps = abs(means - means[:1]).max(axis=0, initial=0)
    spread = np.maximum(np.sqrt(statistics.diagonal.max(axis=0).clip(0)), gaps)
    tiny = (spread > 0) & (spread < 1 / _LARGEST)
    if tiny.any():
        names = listing(features[position] for position in np.flatnonzero(tiny).tolist())
        raise InputError(f"The values of {names} are too small to square. Change their units.")
    return spread > 0


def seen_in_every_class(rows: Rows, candidates: Mask) -> Integers:
    """A class that never shows a feature has no mean for it, and one cannot be made up."""
    seen = observed_counts(rows)[:, candidates] > 0
    everywhere = seen[seen.any(axis=1)].all(axis=0)
    positions = np.flatnonzero(candidates)
    if not everywhere.all():
        names = listing(rows.features[position] for position in positions[~everywhere])
        warnings.warn(f"Left out {names}: missing from every row of some class.", stacklevel=2)
    return positions[everywhere]


def features_that_vary(rows: Rows) -> Integers:
    require_usable_values(rows.X, rows.features)
    return np.flatnonzero(varying(available_statistics(rows), rows.features))
