"""Held-out predictions, and how much independent evidence they hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_pp.core.codes import MISSING
from bayes_pp.core.types import Floats, Integers, Mask

# Under cross-validation the test rows also train the fits, so the errors are not independent.
# Variances grow by 1 + share * (rows tested / rows trained on). A share of 1 is the correction
# of Nadeau and Bengio (2003), which differences need; one rule's own scores need less.
DIFFERENCE_SHARE = 1.0
SCORE_SHARE = 1 / 3


def named_index(data: Any) -> Any:
    index = getattr(data, "index", None)
    return None if getattr(index, "name", None) is None else index


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry for each time a row was predicted."""

    labels: list[Any]
    truth: Integers  # (entry,) positions in `labels`
    predicted: Integers  # (entry,) positions in `labels`; -1 where the rule declined
    proba: Floats | None  # (entry, label)
    rows: Integers  # (entry,) positions in the data from which the test rows came
    units: Integers | None = None  # (entry,) subject, or row if rows repeat; None: independent
    reuse: float = 0.0  # rows tested / rows trained on under cross-validation; 0 on a holdout
    index: Any = None  # the data's pandas index, if it has a name; `rows` are positions in it

    @cached_property
    def correct(self) -> Mask:
        return self.truth == self.predicted

    @cached_property
    def answered(self) -> Mask:
        return self.predicted != MISSING

    @cached_property
    def n_rows(self) -> int:
        """Distinct rows."""
        return int(np.count_nonzero(np.bincount(self.rows)))

    def per_repeat(self, entries: Mask) -> float:
        """How many of `entries` hold, averaged over repeats; an int wherever it is whole."""
        average = int(np.count_nonzero(entries)) * self.n_rows / len(self.rows)
        return int(average) if average.is_integer() else average

    def label_at(self, code: int) -> Any:
        return None if code == MISSING else self.labels[code]

    def row_name(self, entry: int) -> Any:
        """What the user calls the entry's row."""
        row = int(self.rows[entry])
        return row if self.index is None else self.index[row : row + 1].tolist()[0]

    def worth(self, share: float = SCORE_SHARE) -> float:
        """What one unit is worth, in independent test rows."""
        return 1 / (1 + share * self.reuse)

    def by_unit(self, values: Floats) -> Floats:
        """Sums over each unit's entries."""
        return values if self.units is None else np.bincount(self.units, values)

    def effective_size(self, weights: Floats) -> float:
        """Kish's effective sample size of a weighted mean, a unit's entries counting as one."""
        totals = self.by_unit(weights)
        return float(self.worth() * totals.sum() ** 2 / (totals @ totals))

    def effective_sizes(self, category: Integers, size: int, entries: Integers) -> Floats:
        """`effective_size` of each category at once, where `entries[i]` is in `category[i]`."""
        totals = np.bincount(category, minlength=size).astype(np.float64)
        if self.units is None:
            return self.worth() * totals
        cells, counts = np.unique(self.units[entries] * size + category, return_counts=True)
        squares = np.bincount(cells % size, counts**2, size)
        return self.worth() * totals**2 / np.maximum(squares, 1)

    def unit_means(
        self, values: Floats, among: Mask | None = None, share: float = SCORE_SHARE
    ) -> tuple[Floats, Floats]:
        """Each unit's mean of `values`, and its weight; weights sum to the effective size."""
        weights = np.ones(len(values)) if among is None else among.astype(float)
        sizes, sums = self.by_unit(weights), self.by_unit(weights * values)
        sizes, sums = sizes[sizes > 0], sums[sizes > 0]
        return sums / sizes, sizes * (self.worth(share) * sizes.sum() / (sizes @ sizes))
