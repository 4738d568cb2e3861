"""Keep a row and its copies on one side of a split, and say so."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from bayes_pp.classifier.repeats import find_copies
from bayes_pp.core.codes import merge_labels, recode
from bayes_pp.core.types import Integers
from bayes_pp.evaluation.splits import folds
from bayes_pp.evaluation.splits.folds import TrainTestSplit
from bayes_pp.evaluation.splits.sample import Sample, column_names, match_columns
from bayes_pp.evaluation.text import count

type Remarks = tuple[str, ...]


def joined(groups: Integers | None, copies: Integers) -> Integers:
    """(row,) units that keep both each group and each row's copies together."""
    if groups is None:
        return copies
    from scipy.sparse.csgraph import connected_components

    size = groups.max() + copies.max() + 2
    links = sparse.coo_array((np.ones(len(groups)), (groups, size - 1 - copies)), (size, size))
    return np.unique(connected_components(links)[1][groups], return_inverse=True)[1]


def leaders(units: Integers, rng: np.random.Generator) -> Integers:
    """(row,) one row of the same unit, drawn at random."""
    order = rng.permutation(len(units))
    return order[np.unique(units[order], return_index=True)[1]][units]


def with_copies(sample: Sample, copies: Integers) -> tuple[Sample, Remarks]:
    """The sample with each row's copies in one group, and a remark if that changes anything."""
    copies = np.unique(copies, return_inverse=True)[1]
    units = joined(sample.groups, copies)
    if units.max() == sample.units.max():
        return sample, ()
    repeated = len(copies) - int(copies.max()) - 1
    remark = (
        f"{count(repeated, 'row')} {'repeats' if repeated == 1 else 'repeat'} another more exactly "
        "than chance explains. A row and its copies stay on one side of every split, and count as "
        "one."
    )
    return replace(sample, groups=units), (remark,)


def apart(
    training: Sample, tested: Sample, seed: int, features: Any
) -> tuple[Sample, Sample, TrainTestSplit, Remarks]:
    """The one split of a given test set, with no row on one side that has a copy on the other."""
    labels = merge_labels(training.labels, tested.labels)
    n_train = len(training.codes)
    y = np.concatenate([recode(each.codes, each.labels, labels) for each in (training, tested)])
    train = np.arange(n_train)
    test = np.arange(len(tested.codes))
    remarks: list[str] = []
    tables = [features, match_columns(tested.X, column_names(features))]
    if (copies := find_copies(tables, y)) is not None:
        known, new = np.split(copies, [n_train])
        training, _ = with_copies(training, known)
        tested, said = with_copies(tested, new)
        remarks += said
        shared = np.intersect1d(known, new)
        if np.isin(new, known).all():
            remarks.append("Every test row is a training row, so the result flatters the rule.")
        elif len(shared):
            label = y[np.unique(copies, return_index=True)[1]]
            lost, had = (
                np.bincount(label[each], minlength=len(labels))
                for each in (shared, np.unique(known))
            )
            # The test rows stay as given, unless a class would lose most of its training rows.
            ranks = folds.shuffled_ranks(label[shared], np.random.default_rng(seed))
            stays = ranks < (lost - had // 2)[label[shared]]
            train = np.flatnonzero(~np.isin(known, shared[~stays]))
            test = np.flatnonzero(~np.isin(new, shared[stays]))
            n_copies = int(np.isin(new, known).sum())
            remarks.append(
                f"{count(n_copies, 'test row')} equalled a training row. To keep "
                f"them apart, {count(n_train - len(train), 'training row')} and "
                f"{count(len(new) - len(test), 'test row')} were left out."
            )
    return training, tested, TrainTestSplit(test, train), (*remarks,)
