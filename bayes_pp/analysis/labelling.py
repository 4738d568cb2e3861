"""Which rows to label next: those in most doubt, and unlike each other."""

import numpy as np

from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.indicators import indicated, indicator_columns

MOST_CHOSEN = 1_000
CANDIDATES = 5_000  # the rows in most doubt, among which the choice is made
LEAST_DOUBT = 0.01  # so that a sure row still teaches more than a near copy of a chosen one
NEAR = 0.1  # the share of pairs of rows that count as near each other


def most_informative(rows: Observations, sizes: Integers, proba: Floats, n: int) -> Integers:
    """Up to `n` positions, given each feature's number of levels and (row, class) probabilities.

    Each choice discounts the other rows' doubt by their likeness to it. A row counts for the
    share of its values that are known, since an empty one is in doubt and teaches nothing.
    """
    second, first = np.sort(proba, axis=1)[:, -2:].T
    known = 1 - np.isnan(rows.at_limits).mean(axis=1)
    doubt = (1 - (first - second) + LEAST_DOUBT) * known
    candidates = np.argsort(-doubt, kind="stable")[:CANDIDATES]
    doubt = doubt[candidates]
    points = _standard_ranks(indicator_columns(rows.take(candidates), *indicated(sizes)).at_limits)
    some = points[:: len(points) // 200 + 1]
    pairs = np.concatenate([_squared_distances(some, point) for point in some])
    width = max(np.quantile(pairs, NEAR), NEAR * pairs.mean(), 1e-9)
    chosen = []
    for _ in range(min(n, len(candidates))):
        best = doubt.argmax()
        chosen.append(best)
        doubt *= -np.expm1(-_squared_distances(points, points[best]) / width)
        doubt /= max(doubt.max(), 1e-300)
        doubt[chosen] = -1
    return candidates[chosen]


def _standard_ranks(X: Floats) -> Floats:
    """In which neither units nor skew matter. A missing value is at the centre."""
    from scipy.stats import rankdata

    ranks = rankdata(X, axis=0, nan_policy="omit")
    centred = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    return centred / (centred.std(axis=0) + 1e-9)


def _squared_distances(points: Floats, point: Floats) -> Floats:
    differences = points - point
    return np.vecdot(differences, differences)
