"""Held-out predictions, and how much independent evidence they hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_pp.classifier.decisions import SUM_TOLERANCE
from bayes_pp.core.codes import MISSING
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import positions_of
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate

# Under cross-validation the test rows also train the fits, so the errors are not independent.
# Variances grow by 1 + correction * (rows tested / rows trained on). Nadeau and Bengio (2003) have
# a correction of 1; these were chosen on pilot runs of the coverage study.
SCORE_CORRECTION = 1 / 3
DIFFERENCE_CORRECTION = 0.5
CLASS_CORRECTION = 1.75  # a fit's errors shift between the classes far more than their total moves
# Groups whose rows are taken to be wholly alike, before the test rows have their say.
ALIKE_GROUPS = 0.25
ALL = slice(None)

type Entries = Integers | slice


def named_index(data: Any) -> Any:
    index = getattr(data, "index", None)
    return None if getattr(index, "name", None) is None else index


def prevalence_shares(labels: list[Any], prevalence: Any) -> Floats:
    """(label,) shares, checked."""
    name = "`prevalence`"
    if not isinstance(prevalence, Mapping):
        raise InputError(f"{name} must give each class's share; one number serves two classes.")
    shares = np.zeros(len(labels))
    shares[positions_of(prevalence, labels, name)] = list(prevalence.values())
    if not (np.all(shares >= 0) and abs(shares.sum() - 1) < SUM_TOLERANCE):
        raise InputError(f"The shares in {name} must be at least 0 and sum to 1.")
    return shares / shares.sum()


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a rule said of the test rows, with one entry for each time that a row was predicted.

    Every metric is a function of this. A unit is what counts as one independent observation: a
    group, or else a row with all its repeats.

    Attributes
    ----------
    labels : list
        The classes.
    truth, predicted : ndarray of shape (entry,)
        Positions in `labels`; -1 where the rule declined.
    proba : ndarray of shape (entry, label), or None
        The probabilities.
    rows : ndarray of shape (entry,)
        Positions in the data from which the test rows came.
    units : ndarray of shape (entry,), or None
        Each entry's unit; None if every entry is its own.
    test_to_train : float
        Rows tested over rows trained on, under cross-validation; 0 on a holdout.
    index : pandas.Index or None
        The data's index, if it has a name.
    fits : ndarray of shape (entry,), or None
        The fit that made each prediction; None if there is one.
    marker : ndarray of shape (entry,), or None
        A raw score, higher for the positive class.
    may_decline : bool
        Whether the rule can abstain.
    positive : int or None
        The position of the class to detect.
    costs : ndarray of shape (true, decided), or None
        The price of each decision.
    prevalence : dict or None
        The given {label: share}.
    ordered : bool
        Whether `labels` run from the lowest class to the highest.
    sets : ndarray of bool, of shape (entry, label), or None
        The classes that were not ruled out.
    cells : ndarray of shape (row,), or None
        Only in a `condensed` copy: the entry that stands for each row.
    counts : ndarray of shape (entry,), or None
        There too: how many rows each entry stands for.

    Examples
    --------
    >>> from bayes_pp import score
    >>> score(["a", "b", "b"], ["a", None, "a"]).predictions.predicted.tolist()
    [0, -1, 0]
    """

    labels: list[Any]
    truth: Integers
    predicted: Integers
    proba: Floats | None
    rows: Integers
    units: Integers | None = None
    test_to_train: float = 0.0
    index: Any = None
    fits: Integers | None = None
    marker: Floats | None = None
    may_decline: bool = False
    positive: int | None = None
    costs: Floats | None = None
    prevalence: Mapping[Any, float] | None = None
    ordered: bool = False
    sets: Mask | None = None
    cells: Integers | None = None
    counts: Floats | None = None

    @cached_property
    def condensed(self) -> "Predictions":
        """The decisions with one entry for each cell of the confusion matrix, if rows are units.

        :meta private:
        """
        if self.units is not None or not self.decides:
            return self
        width = len(self.labels) + 1
        cells = self.truth * width + self.predicted + 1
        counts = np.bincount(cells)
        filled = np.flatnonzero(counts)
        return replace(
            self,
            truth=filled // width,
            predicted=filled % width - 1,
            proba=None,
            marker=None,
            cells=(np.cumsum(counts > 0) - 1)[cells],
            counts=counts[filled].astype(float),
        )

    @cached_property
    def frequencies(self) -> Floats:
        """(entry,) how many rows each stands for, which is 1 unless they are `condensed`."""
        return np.ones(len(self.truth)) if self.counts is None else self.counts

    @cached_property
    def shares(self) -> Floats | None:
        """(label,) the given prevalence."""
        return None if self.prevalence is None else prevalence_shares(self.labels, self.prevalence)

    @cached_property
    def correct(self) -> Mask:
        """(entry,) whether the decision is right."""
        return self.truth == self.predicted

    @cached_property
    def answered(self) -> Mask:
        """(entry,) whether the rule gave a decision."""
        return self.predicted != MISSING

    @property
    def decides(self) -> bool:
        """False for a marker without a threshold."""
        return self.marker is None or bool(self.answered.any())

    @cached_property
    def n_rows(self) -> int:
        """The number of distinct rows."""
        if self.units is None:
            return len(self.rows)
        return int(np.count_nonzero(np.bincount(self.rows)))

    @cached_property
    def class_counts(self) -> Floats:
        """(label,) the entries of each true class."""
        return np.bincount(self.truth, self.counts, len(self.labels)).astype(float)

    @property
    def event(self) -> int | None:
        """The class that curves are of, which is the positive one, or else the second of two."""
        return 1 if self.positive is None and len(self.labels) == 2 else self.positive

    @property
    def probabilities(self) -> Floats:
        """`proba`, for a metric that needs it.

        :meta private:
        """
        assert self.proba is not None
        return self.proba

    def scores(self, label: Any) -> Any:
        """(entry,) what ranks the rows for the class at this position, or None.

        :meta private:
        """
        return self.marker if self.proba is None else self.proba[:, label]

    def of_truth(self, values: np.ndarray) -> np.ndarray:
        """(entry,) the true class's column of (entry, label) `values`.

        :meta private:
        """
        return values[np.arange(len(values)), self.truth]

    @cached_property
    def weights(self) -> Floats:
        """(entry,) what gives the classes their `shares`; all 1 without them."""
        if self.shares is None:
            return np.ones(len(self.truth))
        return (self.shares * len(self.rows) / np.maximum(self.class_counts, 1))[self.truth]

    @cached_property
    def absent(self) -> Estimate | None:
        """What stands for a metric at the given prevalence, if a class in it has no test row."""
        lacking = self.shares is not None and (self.shares > 0) & (self.class_counts == 0)
        if labels := [self.labels[code] for code in np.flatnonzero(lacking)]:
            return Estimate(None, withheld=f"there is no test row of {listing(labels)}")
        return None

    def per_repeat(self, entries: Mask) -> float:
        """How many of `entries` hold, averaged over repeats; an int wherever it is whole.

        :meta private:
        """
        average = int(np.count_nonzero(entries)) * self.n_rows / len(self.rows)
        return int(average) if average.is_integer() else average

    def efficiency(self, correction: float = SCORE_CORRECTION) -> float:
        """What one unit is worth in independent test rows: the inverse variance inflation.

        :meta private:
        """
        return 1 / (1 + correction * self.test_to_train)

    def by_unit(self, values: Floats, entries: Entries = ALL) -> Floats:
        """(unit,) sums of `values`, which belong to `entries`.

        :meta private:
        """
        if self.units is not None:
            return np.bincount(self.units[entries], values, self.n_units)
        if not isinstance(entries, slice):
            values = np.bincount(entries, values, len(self.truth))
        return values if self.cells is None else values[self.cells]

    @cached_property
    def n_units(self) -> int:
        """The number of units.

        :meta private:
        """
        return len(self.truth) if self.units is None else int(self.units.max()) + 1

    def effective_size(
        self,
        weights: Floats,
        values: Floats | None = None,
        entries: Entries = ALL,
        correction: float = SCORE_CORRECTION,
    ) -> float:
        """How many independent rows a weighted mean over `entries` is worth.

        This is Kish's size, (sum w)^2 / sum w^2, with each unit's weights added up first. Given
        the `values`, from -1 to 1, it grows by the ratio of their total variance to their
        variance between groups.

        :meta private:
        """
        if self.units is None:
            counted = weights * self.frequencies[entries]
            return self.efficiency(correction) * float(counted.sum() ** 2 / (counted @ weights))
        totals = self.by_unit(weights, entries)
        size = float(totals.sum() ** 2 / (totals @ totals))
        if values is None:
            return self.efficiency(correction) * size
        # Repeats of one row are no further evidence, so only differences between rows count.
        rows = self.rows[entries]
        values = np.bincount(rows, values)[rows] / np.bincount(rows)[rows]
        centred = values - np.average(values, weights=weights)
        between = np.sum(self.by_unit(weights * centred, entries) ** 2)
        total = totals @ self.by_unit(weights * centred**2, entries)
        prior = ALIKE_GROUPS * (totals @ totals) / size
        gain = float((total + prior) / (between + prior))
        return self.efficiency(correction) * min(
            size * gain, float(np.count_nonzero(np.bincount(rows)))
        )

    def unit_means(self, values: Floats, among: Mask | None = None) -> tuple[Floats, Floats]:
        """Each unit's mean of `values`, and its weight; weights sum to the effective size.

        :meta private:
        """
        if self.units is None:
            kept = ALL if among is None else among
            return values[kept], self.efficiency() * self.frequencies[kept]
        weights = np.ones(len(values)) if among is None else among.astype(float)
        sizes = self.by_unit(weights)
        sums = self.by_unit(weights * values)[sizes > 0]
        sizes = sizes[sizes > 0]
        return sums / sizes, sizes * (self.efficiency() * sizes.sum() / (sizes @ sizes))
