"""A forest on many sets of features: one walk of each tree serves them all."""

from collections.abc import Callable

import numpy as np

from bayes_pp.core.compiled import compiled
from bayes_pp.core.observations import NO_BOUNDS, Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.forest import Forest


def forest_marginals(forest: Forest, rows: Observations) -> Callable[[Mask], Floats]:
    """With no feature, a tree gives its mean. Each split on a known value then shifts that."""
    splits = forest.threshold < np.inf
    low = forest.first_child.astype(np.intp)
    high = low + splits
    means = forest.ratios
    for _ in range(forest.depth):
        means = means[low] + forest.share_above[:, None] * (means[high] - means[low])
    start = means[: forest.trees].mean(axis=0)[:, None]
    shifts = (means[high] - means[low]) / forest.trees
    bounds = NO_BOUNDS if rows.bounds is None else rows.bounds
    least = np.fmax(rows.X, np.nextafter(bounds[0], np.inf), order="C")
    most = np.fmin(rows.X, bounds[1], order="C")
    nodes = forest.feature.astype(np.intp), forest.threshold, low, forest.share_above, shifts

    def answer(sets: Mask) -> Floats:
        shown = np.ascontiguousarray(sets.T, dtype=float)
        shifted = _walk(int(forest.trees), int(forest.depth), *nodes, least, most, shown)
        averages = start + shifted.transpose(1, 2, 0).reshape(len(start), -1)
        return forest.powers[:, None, None] * np.log(averages)

    return answer


@compiled
def _walk(
    trees: int,
    depth: int,
    feature: Integers,
    threshold: Floats,
    first_child: Integers,
    share_above: Floats,
    shifts: Floats,
    least: Floats,
    most: Floats,
    shown: Floats,
) -> Floats:
    """(row, class, set) sums of the shifts. A value lies between `least` and `most`."""
    sets = shown.shape[1]
    totals = np.zeros((len(least), shifts.shape[1], sets))
    waiting = np.zeros(depth + 2, np.intp)  # a stack of splits,
    reach = np.zeros((depth + 2, sets))  # with the share of the row that gets to each
    moved = np.zeros(sets)
    for row in range(len(least)):
        for root in range(trees):
            waiting[0] = root
            reach[0] = 1.0
            top = 0 if threshold[root] < np.inf else -1
            while top >= 0:
                node = waiting[top]
                cut = feature[node]
                share = share_above[node]
                above = least[row, cut] > threshold[node]
                known = above or most[row, cut] <= threshold[node]
                step = known * (above - share)
                for at in range(sets):
                    moved[at] = reach[top, at] * shown[cut, at] * step
                for label in range(shifts.shape[1]):
                    shift = shifts[node, label]
                    for at in range(sets):
                        totals[row, label, at] += moved[at] * shift
                low = first_child[node]
                if min(threshold[low], threshold[low + 1]) == np.inf:
                    top -= 1
                    continue
                for at in range(sets):
                    moved[at] += reach[top, at] * share
                if threshold[low] < np.inf:
                    for at in range(sets):
                        reach[top, at] -= moved[at]
                    waiting[top] = low
                    top += 1
                if threshold[low + 1] < np.inf:
                    for at in range(sets):
                        reach[top, at] = moved[at]
                    waiting[top] = low + 1
                    top += 1
                top -= 1
    return totals
