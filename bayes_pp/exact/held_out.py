"""Leave-one-out densities in closed form.

A row leaves its class's scatter, and any prior made from the pooled scatter, along one vector.
So each refit is a rank-one downdate, and the Sherman-Morrison formula gives its distances.
"""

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
    known, share = family.certainty, pooled_share[..., None]
    mean_weight = known.mean_weight[0, y, 0]
    stretch = mean_weight / (mean_weight - weights)  # the class mean moves away from the row
    leaving = weights * stretch

    # `own` is the distance to the row's own class before it leaves: (member, factor, row), where
    # a naive density has a factor for each feature, and the others just one.
    if isinstance(family, FullFamily):
        log_density, own = _other_classes(family, X, y, weights, leaving, share, plug_in)
        log_det, size = _of_own_class(family.log_det, y), family.features
    else:
        log_density, precisions = family.log_density(X, plug_in), family.precisions[:, y].mT
        own, log_det, size = np.square(X - family.means[y]).T * precisions, -np.log(precisions), 1

    left = np.maximum(1 - leaving * (1 + _of_own_class(share, y)) * own, _TINY)
    without = Certainty(
        df=_of_own_class(known.df, y) - weights,
        mean_weight=mean_weight - weights,
        divisor=_of_own_class(known.divisor, y) - weights,
    )
    factors = without.log_density(stretch**2 * own / left, log_det + np.log(left), size, plug_in)
    log_density[:, y, np.arange(len(y))] = factors.sum(axis=1)
    return log_density, float(left.min(initial=1.0))


def _other_classes(
    family: FullFamily,
    X: Floats,
    y: Integers,
    weights: Floats,
    leaving: Floats,
    share: Floats,
    plug_in: bool,
) -> tuple[Floats, Floats]:
    """Log densities that hold for every class but the row's own, and the distance to that one."""
    certainty, log_det = family.certainty, family.log_det
    if not (family.shared or share.any()):  # the other classes never saw the row
        distance = family.distances(X)
        own = distance[:, y, np.arange(len(y))][:, None]
        return certainty.log_density(distance, log_det, family.features, plug_in), own

    to_each, to_own = family.whitened(X), family.whitening @ (X - family.means[y]).T
    along, cross = family.inner(to_own * to_own), family.inner(to_each * to_own)
    distance = family.inner(np.square(to_each, out=to_each))
    own = distance[:, y, np.arange(len(y))][:, None]
    lost = leaving * (share + family.shared)
    left = np.maximum(1 - lost * along, _TINY)
    distance += cross * cross * lost / left
    if family.shared:
        df, divisor = certainty.df - weights, certainty.divisor - weights
        certainty = Certainty(df, certainty.mean_weight, divisor)
    return certainty.log_density(distance, log_det + np.log(left), family.features, plug_in), own


def _of_own_class(by_class: Floats, y: Integers) -> Floats:
    """(member, class or 1, 1) to (member, 1, row or 1)."""
    return by_class if by_class.shape[1] == 1 else by_class[:, y, 0][:, None]
