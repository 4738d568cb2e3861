"""Held-out predictions, and how much independent evidence they hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_pp.core.codes import MISSING
from bayes_pp.core.types import Floats, Integers, Mask

# Under cross-validation the test rows also train the fits, so the errors are not independent.
# Variances grow by 1 + share * (rows tested / rows trained on). A share of 1 is the correction
# of Nadeau and Bengio (2003); these were chosen on pilot runs of the coverage study.
SCORE_SHARE = 1 / 3
DIFFERENCE_SHARE = 0.5  # of PCC
CLASS_SHARE = 1.75  # a fit's errors shift between the classes far more than their total moves
# Groups whose rows are taken to be wholly alike, before the test rows have their say.
ALIKE_GROUPS = 0.25
ALL = slice(None)

type Entries = Integers | slice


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
    fits: Integers | None = None  # (entry,) the fit that made the prediction; None: all the same
    marker: Floats | None = None  # (entry,) a raw score, higher for the positive class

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

    @cached_property
    def class_counts(self) -> Floats:
        return np.bincount(self.truth, minlength=len(self.labels)).astype(float)

    def scores(self, label: int) -> Floats | None:
        """(entry,) what ranks the rows by how much they look like this class."""
        return self.marker if self.proba is None else self.proba[:, label]

    def weights(self, shares: Floats | None) -> Floats:
        """(entry,) what gives the classes these (label,) shares; all 1 without them."""
        if shares is None:
            return np.ones(len(self.truth))
        return (shares * len(self.truth) / np.maximum(self.class_counts, 1))[self.truth]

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

    def by_unit(self, values: Floats, entries: Entries = ALL) -> Floats:
        """(unit,) sums of `values`, which belong to `entries`."""
        if self.units is not None:
            return np.bincount(self.units[entries], values, self.n_units)
        if isinstance(entries, slice):
            return values
        return np.bincount(entries, values, len(self.truth))

    @cached_property
    def n_units(self) -> int:
        return len(self.truth) if self.units is None else int(self.units.max()) + 1

    def effective_size(
        self,
        weights: Floats,
        values: Floats | None = None,
        entries: Entries = ALL,
        share: float = SCORE_SHARE,
    ) -> float:
        """How many independent rows a weighted mean over `entries` is worth.

        This is Kish's size with each unit as one row. Given the `values`, from -1 to 1, a group
        is worth more as far as its rows differ in them.
        """
        totals = weights if self.units is None else self.by_unit(weights, entries)
        size = float(totals.sum() ** 2 / (totals @ totals))
        if values is None or self.units is None:
            return self.worth(share) * size
        # Repeats of one row are no further evidence, so only differences between rows count.
        rows = self.rows[entries]
        values = np.bincount(rows, values)[rows] / np.bincount(rows)[rows]
        centred = values - np.average(values, weights=weights)
        between = np.sum(self.by_unit(weights * centred, entries) ** 2)
        total = totals @ self.by_unit(weights * centred**2, entries)
        prior = ALIKE_GROUPS * (totals @ totals) / size
        gain = float((total + prior) / (between + prior))
        return self.worth(share) * min(size * gain, float(np.count_nonzero(np.bincount(rows))))

    def unit_means(self, values: Floats, among: Mask | None = None) -> tuple[Floats, Floats]:
        """Each unit's mean of `values`, and its weight; weights sum to the effective size."""
        weights = np.ones(len(values)) if among is None else among.astype(float)
        sizes, sums = self.by_unit(weights), self.by_unit(weights * values)
        sizes, sums = sizes[sizes > 0], sums[sizes > 0]
        return sums / sizes, sizes * (self.worth() * sizes.sum() / (sizes @ sizes))
