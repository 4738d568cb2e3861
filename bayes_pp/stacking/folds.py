"""The inner folds, whose held-out rows weigh the stack."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayes_pp.core.copies import are_copied
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import canonical_ranks, distinct
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.stacking import constants


class Fold(NamedTuple):
    train: Mask
    test: Mask


@dataclass(frozen=True)
class InnerFolds:
    """Distinct rows in canonical order, whose subjects are held out whole.

    A subject is a group. Without groups it is a row with its copies.
    """

    rows: Rows
    label_weights: Floats  # (row,) how many independent labels it stands for
    whole: bool  # False for a sample

    @classmethod
    def of(cls, rows: Rows, groups: Integers | None) -> Self:
        examples, weights = distinct(rows, canonical_ranks(rows, groups))
        independent = np.zeros(len(examples), dtype=bool)
        if groups is None and weights.max() > 1:
            # Rows that tie by chance go to several folds, or only their rivals would be left.
            independent = ~are_copied(rows.take(examples), weights)
            parts = np.where(independent, weights.round().clip(1, constants.FOLDS), 1).astype(int)
            examples = examples.repeat(parts)
            independent = independent.repeat(parts)
            weights = (weights / parts).repeat(parts)
        chosen = _evenly(rows.y[examples], constants.MOST_PLAIN_ROWS)
        taken = replace(
            rows.take(examples[chosen]),
            weights=None if (weights == 1).all() else weights[chosen],
            subjects=None if groups is None else groups[examples[chosen]],
        )
        return cls(taken, _label_weights(taken, independent[chosen]), len(chosen) == len(examples))

    def sample(self, most: int) -> "InnerFolds":
        """About `most` evenly spaced rows."""
        if len(self.rows) <= most:
            return self
        chosen = _evenly(self.rows.y, most)
        rows = replace(self.rows, subjects=self.rows.subject_codes).take(chosen)
        return InnerFolds(rows, self.label_weights[chosen], whole=False)

    @cached_property
    def folds(self) -> list[Fold]:
        """As many folds as it takes to score enough rows, of every class.

        The first also scores the `lone` rows, which it has seen. Otherwise nothing would reward a
        member for naming their class.
        """
        chosen: list[Fold] = []
        scored = np.zeros(len(self.rows.labels))
        for train, test in self.split(constants.FOLDS):
            if test.any():
                chosen.append(Fold(train, test if chosen else test | self.lone))
            scored += np.bincount(self.rows.y[test], minlength=len(scored))
            if scored.sum() >= constants.ENOUGH_ROWS and min(scored) >= constants.ENOUGH_OF_A_CLASS:
                break
        return chosen

    @cached_property
    def scored(self) -> Mask:
        """(row,) whether one of the `folds` tests it."""
        return np.any([fold.test for fold in self.folds], axis=0)

    @cached_property
    def lone(self) -> Mask:
        """(row,) whether its subject is the only one of its class, and so is never held out."""
        return ~np.isin(self.rows.subject_codes, np.concatenate([[], *self._strata]))

    def split(self, count: int, rng: np.random.Generator | None = None) -> Iterator[Fold]:
        """Up to `count` stratified folds; `rng` shuffles the subjects.

        Every fold leaves out equally many subjects of a class, some of them untested. With many
        features a member can lean heavily to the smaller class, and would look right if that were
        always the class of the rows held out.
        """
        subjects = self.rows.subject_codes
        strata = [own if rng is None else rng.permutation(own) for own in self._strata]
        count = min(count, max(map(len, strata), default=0))
        left_out, tested = np.zeros((2, count, subjects.max() + 1), dtype=bool)
        for own in strata:
            places = np.arange(-(-len(own) // count) * count)
            left_out[places % count, own[places % len(own)]] = True
            tested[places[: len(own)] % count, own] = True
        for train, test in zip(~left_out[:, subjects], tested[:, subjects], strict=True):
            class_is_trained = np.bincount(self.rows.y, train) > 0
            yield Fold(train, test & class_is_trained[self.rows.y])

    @cached_property
    def _strata(self) -> list[Integers]:
        """The subjects by the class of their first row, in order, but for the lone ones."""
        subjects = self.rows.subject_codes
        first = np.sort(np.unique(subjects, return_index=True)[1])
        strata = np.split(subjects[first], np.flatnonzero(np.diff(self.rows.y[first])) + 1)
        return [own for own in strata if len(own) > 1]


def _evenly(y: Integers, most: int) -> Integers:
    """About `most` evenly spaced positions among rows sorted by class; small ones stay whole."""
    if len(y) <= most:
        return np.arange(len(y))
    edges = np.flatnonzero(np.diff(y, prepend=-1, append=-1))
    sizes = np.diff(edges)
    ascending = np.sort(sizes)
    caps = (most - ascending.cumsum() + ascending) // np.arange(len(sizes), 0, -1)
    taken = np.minimum(sizes, max(caps.max(), 2))
    parts = zip(edges, sizes, taken, strict=False)
    return np.concatenate([at + (2 * np.arange(n) + 1) * size // (2 * n) for at, size, n in parts])


def _label_weights(rows: Rows, independent: Mask) -> Floats:
    """The rows' weights, scaled within each class to sum to its number of independent labels.

    A subject's rows share one label, unless they are `independent` or of several classes.
    """
    subjects = rows.subject_codes
    weights = rows.frequencies
    some_class = np.empty(subjects.max() + 1, dtype=int)
    some_class[subjects] = rows.y
    has_several = np.bincount(subjects, rows.y != some_class[subjects]) > 0
    shares = weights / np.bincount(subjects, weights)[subjects]
    labels = np.where(independent | has_several[subjects], weights, shares)
    return weights * np.bincount(rows.y, labels)[rows.y] / rows.class_counts[rows.y]
