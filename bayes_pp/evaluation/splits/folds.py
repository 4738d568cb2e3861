"""Seeded, stratified splits that keep each group on one side.

They are written here because importing scikit-learn's takes longer than a whole evaluation.
"""

import copy
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Integers


@dataclass(frozen=True)
class TrainTestSplit:
    test: Integers
    chosen: Integers | None = None  # the training rows, unless they are simply all the others

    def train(self, n_rows: int) -> Integers:
        return np.delete(np.arange(n_rows), self.test) if self.chosen is None else self.chosen

    def n_train(self, n_rows: int) -> int:
        return n_rows - len(self.test) if self.chosen is None else len(self.chosen)


def require_count(value: Any, name: str, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` is {value!r}. Give a whole number, {least} or more.")


def strata(y: Integers, units: Integers) -> Integers:
    """(unit,) the commonest label of each unit; units are numbered consecutively from 0."""
    size = y.max() + 1
    cells, counts = np.unique(units * size + y, return_counts=True)
    commonest_last = cells[np.lexsort((counts, cells // size))]
    ends = np.flatnonzero(np.diff(commonest_last // size, append=-1))
    return commonest_last[ends] % size


def shuffled_ranks(stratum: Integers, rng: np.random.Generator) -> Integers:
    """(unit,) a random place, from 0, within the unit's stratum."""
    shuffled = rng.permutation(len(stratum))
    order = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    ranks = np.empty(len(stratum), dtype=np.intp)
    ranks[order] = np.arange(len(stratum)) - np.searchsorted(stratum[order], stratum[order])
    return ranks


def holdout(y: Integers, units: Integers, test: Any, rng: np.random.Generator) -> TrainTestSplit:
    """`test` is a share or a number of the units. Every stratum keeps a unit for training."""
    stratum = strata(y, units)
    total = len(stratum)
    sizes = np.bincount(stratum)
    if isinstance(test, Integral) and not isinstance(test, bool) and 0 < int(test) < total:
        wanted = int(test)
    elif isinstance(test, Real) and 0 < float(test) < 1:
        wanted = max(round(float(test) * total), 1)
    else:
        raise InputError(
            f"`test` is {test!r}. Give a share between 0 and 1, a number under {total:,}, "
            "or a separate test set."
        )
    ranks = shuffled_ranks(stratum, rng)
    place = (ranks + 0.5) / sizes[stratum] + 1e-12 * rng.random(total)
    spare = np.flatnonzero(ranks < sizes[stratum] - 1)
    if not len(spare):
        raise InputError(
            "No class has a row or group to spare for testing. Give more of them, and check that "
            "`y` holds classes, not a measurement."
        )
    tested = spare[np.argsort(place[spare])[:wanted]]
    return TrainTestSplit(np.flatnonzero(np.isin(units, tested)))


def _by_fold(fold: Integers) -> list[TrainTestSplit]:
    order = np.argsort(fold, kind="stable")
    stops = np.bincount(fold).cumsum().tolist()
    return [TrainTestSplit(order[start:stop]) for start, stop in pairwise([0, *stops])]


def k_fold(y: Integers, units: Integers, k: int, rng: np.random.Generator) -> list[TrainTestSplit]:
    """Assign the units to `k` folds, one stratum after another."""
    stratum = strata(y, units)
    if k > len(stratum):
        raise InputError(
            f"{k:,} folds need as many rows or groups, and there are {len(stratum):,}. "
            "Use fewer folds, or leave one out."
        )
    sizes = np.bincount(stratum)
    fold = ((np.cumsum(sizes) - sizes)[stratum] + shuffled_ranks(stratum, rng)) % k
    return _by_fold(fold[units])


def inner_folds(
    y: Integers, units: Integers, most: int, seed: int
) -> list[tuple[Integers, Integers]]:
    """(train, test) positions for a cross-validation within some rows, in up to `most` folds."""
    distinct, units = np.unique(units, return_inverse=True)
    k = max(min(most, len(distinct)), 2)
    splits = k_fold(y, units, k, np.random.default_rng(seed))
    return [(split.train(len(y)), split.test) for split in splits]


def leave_one_out(units: Integers) -> list[TrainTestSplit]:
    if not units.max():
        raise InputError("Leaving one out needs at least two rows or groups. Give more of them.")
    return _by_fold(units)


def seed_splitter(splitter: Any, seed: int) -> Any:
    """A copy that is seeded, if the splitter takes a seed and has none."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed
    return splitter


def from_splitter(
    cv: Any, X: Any, y: Any, groups: Any, units: Integers, leader: Integers, seed: int
) -> list[TrainTestSplit]:
    """A scikit-learn splitter's splits, or a list of (train, test), checked for leaks.

    Each row goes where its `leader` goes, which keeps copies together.
    """
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise InputError(
            f"`cv` is {cv!r}. Give a number of folds, 'loo' or, in Python, a splitter."
        )
    pairs = seed_splitter(cv, seed).split(X, y, groups) if hasattr(cv, "split") else cv
    positions = np.arange(len(units))
    has_copies = not np.array_equal(leader, positions)
    splits = []
    for train, test in pairs:
        if not (len(train) and len(test)):
            raise InputError("A split of cv has no training or no test rows. Give it both.")
        train, test = positions[train], positions[test]
        if np.isin(units[test], units[train]).any():
            raise InputError(
                "cv puts the same row or group on both sides of a split. Give a number of folds, "
                "or a splitter that respects groups, such as StratifiedGroupKFold."
            )
        if has_copies:
            train, test = (np.flatnonzero(np.isin(leader, side)) for side in (train, test))
        is_rest = np.array_equal(train, TrainTestSplit(test).train(len(units)))
        splits += (
            [TrainTestSplit(test, None if is_rest else train)] if len(train) and len(test) else []
        )
    if not splits:
        raise InputError("cv gave no splits. Give a number of folds, 'loo' or a fresh splitter.")
    return splits
