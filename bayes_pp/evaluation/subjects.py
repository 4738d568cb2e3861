"""One answer for each subject, from a classifier that judges rows one by one."""

import numpy as np

from bayes_pp.core.types import Floats, Integers
from bayes_pp.stacking.subjects import sums_by


def averaged(values: Floats, subjects: Integers) -> Floats:
    """(row, class) the mean of the `values` of each row's subject."""
    return sums_by(values, subjects)[subjects] / np.bincount(subjects)[subjects, None]


def by_vote(decided: Integers, subjects: Integers) -> Integers:
    """(row,) the commonest decision of each row's subject; in a tie, the earliest row's."""
    _, pairs, counts = np.unique(
        np.column_stack([subjects, decided]), axis=0, return_inverse=True, return_counts=True
    )
    order = np.lexsort((-counts[pairs], subjects))
    return decided[order[np.searchsorted(subjects[order], subjects)]]
