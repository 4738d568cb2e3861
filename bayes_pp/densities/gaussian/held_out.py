"""Leave-one-out densities in closed form.

Without a row x, its class's scale matrix loses s (x - mean)(x - mean)', where s = w / (w - 1) and
the mean is worth w rows. So under a fixed prior each refit is a rank-one downdate: the determinant
is multiplied by 1 - s distance, and the Sherman-Morrison formula gives the new distances.
"""

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.density import Gaussians
from bayes_pp.densities.gaussian.family import Family, FullFamily
from bayes_pp.densities.gaussian.student import StudentT

_TINY = 1e-12
_NEARLY_SINGULAR = 1e-6


def leave_one_out_log_density(density: Gaussians, rows: Rows, plug_in: bool) -> Floats | None:
    """(class, row) for complete training rows; None if a refit loses a class or is singular."""
    (family,) = density.families
    if rows.class_counts.min() < 2 or family.student.df.min() <= 1:
        return None
    blocks = row_blocks(len(rows), density.numbers_per_row)
    found = list(map_blocks(lambda at: _without(family, rows.X[at], rows.y[at], plug_in), blocks))
    parts, left = zip(*found, strict=True)
    return np.concatenate(parts, axis=2)[0] if min(left) > _NEARLY_SINGULAR else None


def _without(family: Family, X: Floats, y: Integers, plug_in: bool) -> tuple[Floats, float]:
    """(1, class, row) log densities, and the least share of a determinant that is left."""
    student = family.student
    mean_weight = student.mean_weight[0, y, 0]
    stretch = mean_weight / (mean_weight - 1)  # s

    # `own` is the distance to the row's own class before it leaves: (member, factor, row), where
    # a naive density has a factor for each feature, and the others just one.
    if isinstance(family, FullFamily):
        log_density, own = _other_classes(family, X, y, stretch, plug_in)
        log_det = _of_own_class(family.log_det, y)
        size = family.features
    else:
        log_density = family.log_density(Observations(X), plug_in)
        precisions = family.precisions[:, y].mT
        own = np.square(X - family.means[y]).T * precisions
        log_det = -np.log(precisions)
        size = 1

    left = np.maximum(1 - stretch * own, _TINY)
    df = _of_own_class(student.df, y) - 1
    divisor = _of_own_class(student.divisor, y) - 1
    without = StudentT(df, mean_weight - 1, divisor)
    factors = without.log_density(stretch**2 * own / left, log_det + np.log(left), size, plug_in)
    log_density[:, y, np.arange(len(y))] = factors.sum(axis=1)
    return log_density, float(left.min(initial=1.0))


def _other_classes(
    family: FullFamily, X: Floats, y: Integers, stretch: Floats, plug_in: bool
) -> tuple[Floats, Floats]:
    """Log densities that hold for every class but the row's own, and the distance to that one."""
    student = family.student
    log_det = family.log_det
    distance = family.distances(X)
    own = distance[:, y, np.arange(len(y))][:, None]
    if family.shared:  # or else the other classes never saw the row
        to_own = family.whitening @ (X - family.means[y]).T
        left = np.maximum(1 - stretch * own, _TINY)
        distance += family.inner(family.whitened(X) * to_own) ** 2 * stretch / left
        student = StudentT(student.df - 1, student.mean_weight, student.divisor - 1)
        log_det = log_det + np.log(left)
    return student.log_density(distance, log_det, family.features, plug_in), own


def _of_own_class(by_class: Floats, y: Integers) -> Floats:
    """(member, class or 1, 1) to (member, 1, row or 1)."""
    return by_class if by_class.shape[1] == 1 else by_class[:, y, 0][:, None]
