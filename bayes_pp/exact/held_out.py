"""Leave-one-out densities in closed form.

A row leaves its class's scatter, and any prior made from the pooled scatter, along one vector.
So each refit is a rank-one downdate, and the Sherman-Morrison formula gives its distances.
"""

from dataclasses import replace

import numpy as np

from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.density import Certainty
from bayes_pp.exact.family import Family, FullFamily

_TINY = 1e-12


def held_out_log_density(
    family: Family,
    X: Floats,
    y: Integers,
    weights: Floats,
    pooled_share: Floats,
    plug_in: bool = False,
) -> tuple[Floats, float]:
    """(member, class, row) log densities of complete training rows, each left out with its weight.

    Also returns the least share of a determinant that a downdate leaves: near zero, the refit
    is singular. `pooled_share` is (member, class or 1); see `Recipe.pooled_share`.
    """
    rows, mean_weight = np.arange(len(y)), family.certainty.mean_weight[0, y, 0]
    stretch = mean_weight / (mean_weight - weights)  # the class mean moves away from the row
    leaving, share = weights * stretch, pooled_share[..., None]
    if not isinstance(family, FullFamily):
        log_density = family.log_density(X, plug_in)
        precisions = family.precisions[:, y].mT  # (member, feature, row)
        own, log_det, size = np.square(X - family.means[y]).T * precisions, -np.log(precisions), 1
    else:
        size, log_det = family.features, _of_own_class(family.log_det, y)
        if family.shared or share.any():
            others = _without(family.certainty, weights) if family.shared else family.certainty
            distance, change, own = _downdated(family, X, y, leaving * (share + family.shared))
            log_density = others.log_density(distance, family.log_det + change, size, plug_in)
        else:
            distance = family.distances(X)
            own = distance[:, y, rows][:, None]
            log_density = family.certainty.log_density(distance, family.log_det, size, plug_in)

    left = np.maximum(1 - leaving * (1 + _of_own_class(share, y)) * own, _TINY)
    of_own = (_of_own_class(array, y) for array in vars(family.certainty).values())
    certainty = replace(_without(Certainty(*of_own), weights), mean_weight=mean_weight - weights)
    distance, log_det = stretch**2 * own / left, log_det + np.log(left)
    log_density[:, y, rows] = certainty.log_density(distance, log_det, size, plug_in).sum(axis=1)
    return log_density, float(left.min(initial=1.0))


def _downdated(
    family: FullFamily, X: Floats, y: Integers, leaving: Floats
) -> tuple[Floats, Floats, Floats]:
    """Distances and the change in log |scale| when each scale loses `leaving` times the outer
    square of the row's own residual; and that residual's distance before, (member, 1, row)."""
    to_each, to_own = family.whitened(X), family.whitening @ (X - family.means[y]).T
    own, cross = family.inner(to_own * to_own), family.inner(to_each * to_own)
    distance = family.inner(np.square(to_each, out=to_each))
    own_distance = distance[:, y, np.arange(len(y))][:, None]
    left = np.maximum(1 - leaving * own, _TINY)
    cross *= cross
    cross *= leaving / left
    distance += cross
    return distance, np.log(left, out=left), own_distance


def _without(certainty: Certainty, weights: Floats) -> Certainty:
    # Equal weights keep the gamma functions to one for each member and class.
    lost = weights[:1] if (weights == weights[0]).all() else weights
    return replace(certainty, df=certainty.df - lost, divisor=certainty.divisor - lost)


def _of_own_class(by_class: Floats, y: Integers) -> Floats:
    """(member, class or 1, 1) to (member, 1, row or 1)."""
    return by_class if by_class.shape[1] == 1 else by_class[:, y, 0][:, None]
