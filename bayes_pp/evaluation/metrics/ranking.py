"""The area under the ROC curve, with its interval.

Two fits score on scales of their own, and each leans away from the rows that it lacked. So a row
is ranked only against rows that the same fit scored.
"""

from functools import partial

import numpy as np

from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, beta_rate
from bayes_pp.evaluation.metrics.predictions import Predictions


def _wins(scores: Floats, is_member: Mask) -> Floats:
    """(row,) how many rows of the other kind each is ranked rightly against; a tie counts half."""
    order = np.argsort(scores)
    ordered = scores[order]
    member = is_member[order]
    members_below = np.cumsum(member, dtype=float)
    below = np.arange(1.0, len(order) + 1)
    if (tied := ordered[1:] == ordered[:-1]).any():
        ends = np.append(np.flatnonzero(~tied), len(order) - 1)
        sizes = np.diff(ends, prepend=-1)
        members_below, below = (
            np.repeat(each[ends] - np.diff(each[ends], prepend=0) / 2, sizes)
            for each in (members_below, below)
        )
    wins = np.empty(len(order))
    wins[order] = np.where(member, below, np.count_nonzero(member)) - members_below
    return wins


def _area(scores: Floats, is_member: Mask, fits: list[Integers | slice]) -> tuple[float, Floats]:
    """One class's area, and each row's influence on it (DeLong and others, 1988); or NaN."""
    wins, rivals = np.empty((2, len(scores)))
    for entries in fits:
        member = is_member[entries]
        members = np.count_nonzero(member)
        wins[entries] = _wins(scores[entries], member)
        rivals[entries] = np.where(member, len(member) - members, members)
    if not (pairs := rivals.sum() / 2):
        return np.nan, rivals
    area = wins.sum() / 2 / pairs
    return area, (wins - area * rivals) / pairs


def auc(held: Predictions) -> Estimate:
    """The area under the ROC curve of the positive class; without one, the mean over classes.

    Ties count half. The posterior is a Beta on the size that DeLong's variance implies. That
    variance is zero when no pair is misordered, so it is shrunk towards that of random scores.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves. Biometrics 44.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> result = score(truth, risk, positive=1)
    >>> result.auc
    0.954 [0.908, 0.982]
    """
    folds: list[Integers | slice] = [slice(None)]
    if held.fits is not None:
        order = np.argsort(held.fits, kind="stable")
        folds = [*np.split(order, np.bincount(held.fits).cumsum()[:-1])]
    labels = np.flatnonzero(held.class_counts).tolist() if held.event is None else [held.event]
    areas = []
    influence = np.zeros(len(held.truth))
    for label in labels:
        own, effect = _area(held.scores(label), held.truth == label, folds)
        areas += [] if np.isnan(own) else [own]
        influence += effect
    if not areas:
        return Estimate(None, withheld="no fit was tested on both a class and another")
    area = float(np.mean(areas))
    influence /= len(areas)
    kinds = held.truth if held.event is None else (held.truth == held.event).astype(np.intp)
    size = _size(held, kinds, area, influence, len(areas))
    return beta_rate(area, size, partial(held.by_unit, influence))


def _size(
    held: Predictions, kinds: Integers, area: float, influence: Floats, n_areas: int
) -> float:
    """The number of trials at which a share has the variance of this area."""
    counts = np.bincount(kinds)
    present = np.flatnonzero(counts)
    spread = area * (1 - area)
    sizes = counts.astype(float)
    n = len(present) ** 2 / float(np.sum(1 / counts[present]))
    if held.units is not None:
        placements = influence * counts[kinds]
        placements *= np.sqrt(spread) / (placements.std() or 1)
        n = held.effective_size(1 / counts[kinds], placements, correction=0)
        sizes[present] = [held.effective_size((kinds == k) * 1.0, correction=0) for k in present]
    corrected = held.by_unit(influence * np.sqrt(sizes / np.maximum(sizes - 1, 1))[kinds])
    # A class of one unit shows no variance of its own.
    lone = np.count_nonzero(sizes[present] < 1.5) * spread / (3 * n_areas**2)
    uninformative = 2 / 3 * len(present) / (len(present) - 1)
    size = n * (n * spread + 1) / (n**2 * (corrected @ corrected + lone) + uninformative)
    return float(size) * held.efficiency()
