"""The area under the ROC curve, with its interval."""

import numpy as np

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, beta_rate
from bayes_pp.evaluation.metrics.predictions import DIFFERENCE_SHARE, Predictions
from bayes_pp.evaluation.metrics.rates import class_counts


def _share_below(scores: Floats, others: Floats) -> Floats:
    """The share of the sorted `others` below each score, ties counting half."""
    below = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return below / (2 * len(others))


def _area(scores: Floats, is_member: Mask) -> tuple[float, Floats]:
    """One class's area, and each row's influence on it (DeLong and others, 1988)."""
    order = np.argsort(scores)
    members, others = order[is_member[order]], order[~is_member[order]]
    placements = _share_below(scores[members], scores[others])
    area, influence = placements.mean(), np.empty(len(scores))
    influence[members] = (placements - area) / len(members)
    influence[others] = (1 - _share_below(scores[others], scores[members]) - area) / len(others)
    return area, influence


def auc(predictions: Predictions, proba: Floats) -> Estimate:
    """Each class against the rest, averaged over the classes that have a test row.

    The posterior is a Beta on the size that DeLong's variance implies. That variance is zero when
    no pair is misordered, so it is shrunk towards the one that uninformative scores have.
    """
    truth, counts = predictions.truth, class_counts(predictions)
    present = np.flatnonzero(counts)
    if len(present) < 2:
        return Estimate(None, withheld="the test rows are all of one class")
    ranked = present[1:] if len(counts) == 2 else present
    total, influence = 0.0, np.zeros(len(truth))
    for label in ranked:
        own, effect = _area(proba[:, label], truth == label)
        total += own
        influence += effect / len(ranked)
    area, worth = total / len(ranked), predictions.worth()
    spread = area * (1 - area)
    sizes = predictions.effective_sizes(truth, len(counts), np.arange(len(truth))) / worth
    unbiased = np.sqrt(sizes / np.maximum(sizes - 1, 1))[truth]
    variance = np.sum(predictions.by_unit(influence * unbiased) ** 2)
    # A class of one unit shows no variance of its own.
    variance += np.count_nonzero(sizes[present] < 1.5) * spread / (3 * len(ranked) ** 2)
    n = predictions.effective_size(1 / counts[truth]) / worth
    uninformative = 2 / 3 * len(present) / (len(present) - 1)
    size = n * (n * spread + 1) / (n**2 * variance + uninformative)
    # Pooling the folds' scores adds noise that one fit's scores lack.
    return beta_rate(area, size * predictions.worth(DIFFERENCE_SHARE))
