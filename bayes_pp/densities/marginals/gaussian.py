"""Gaussian classes on many sets of features, by the formulas of `gaussian/conditional.py`.

A small set is built up from nothing, with the scale matrix. A large one is what remains of all
features once the others are eliminated from the inverse scale matrix. So no more than half of the
features are ever factorised.
"""

import math
from collections.abc import Callable

import numpy as np

from bayes_pp.core.observations import NO_BOUNDS, Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.conditional import bounds_and_sides
from bayes_pp.densities.gaussian.family import FullFamily
from bayes_pp.densities.marginals.ranges import in_ranges
from bayes_pp.densities.marginals.triangular import cross_products, fused, whiten

_FAR = 1e7  # a squared distance from which subtracting would lose too many digits


def family_marginals(
    family: FullFamily, rows: Observations, plug_in: bool
) -> Callable[[Mask], Floats]:
    members, matrices, size = family.precisions.shape
    classes = len(family.means)
    missing = np.isnan(rows.X)
    absent = np.ascontiguousarray(np.argsort(~missing, axis=1, kind="stable"))
    bounds = np.broadcast_to(NO_BOUNDS, (2, *missing.shape)) if rows.bounds is None else rows.bounds
    limits, sides = map(np.ascontiguousarray, bounds_and_sides(bounds))
    residuals = np.where(missing, 0, rows.X - family.means[:, None])
    student = family.student
    shape = members, classes, size + 1
    constants = student.log_density(np.zeros(shape), np.zeros(1), np.arange(size + 1), plug_in)
    laws = np.dstack(np.broadcast_arrays(student.df, student.discount, student.divisor))
    laws = np.concatenate([np.broadcast_to(laws, (members, classes, 3)), constants], axis=2)
    colouring = np.linalg.inv(family.whitening)
    jobs = []
    for member, matrix in np.ndindex(members, matrices):
        own = slice(None) if family.shared else slice(matrix, matrix + 1)
        scale = colouring[matrix] / family.precisions[member, matrix] @ colouring[matrix].T
        precision = family.inverse_scales[member, matrix]
        columns = np.concatenate(residuals[own]).T
        gradients = precision @ columns
        distances = np.vecdot(gradients.T, columns.T)
        most_hidden = size // 2 if distances.max() * student.df.max() < _FAR else -1
        small = np.ascontiguousarray(np.hstack([np.eye(size), columns]))
        large = np.ascontiguousarray(np.hstack([precision, gradients]))
        whole = distances, float(family.log_det[member, matrix, 0]), most_hidden
        means = np.ascontiguousarray(family.means[own])
        jobs.append((scale, small, large, *whole, means, laws[member, own].copy()))
    cells = absent, missing.sum(axis=1), limits, sides

    def answer(sets: Mask) -> Floats:
        sets = np.ascontiguousarray(sets)
        found = np.empty((matrices * members, classes // matrices, len(sets), len(rows)))
        for job, out in zip(jobs, found, strict=True):
            _log_densities(sets, *job, *cells, bool(plug_in), out)
        return found.reshape(members, classes, -1)

    return answer


@fused
def _log_densities(
    sets: Mask,
    scale: Floats,
    small: Floats,  # (feature, feature + class * row) the identity, then the residuals
    large: Floats,  # the same, times the inverse scale matrix
    whole_distances: Floats,  # (class * row,) over all features
    whole_log_det: float,
    most_hidden: int,
    means: Floats,
    laws: Floats,  # by class: df, discount, divisor, then the log constant for each size
    absent: Integers,  # (row, feature) the positions of the missing features come first,
    absent_counts: Integers,  # and these are their numbers
    limits: Floats,
    sides: Floats,
    plug_in: bool,
    out: Floats,  # (class, set, row)
) -> None:
    """The log densities of the classes that share one scale matrix."""
    size, width = small.shape
    classes, _, rows = out.shape
    chosen = np.zeros(size, np.intp)
    lacking = np.zeros(size, np.intp)
    censored = np.zeros(size, np.intp)
    square = np.zeros((size, size))
    covariance = np.zeros((size, size))
    white = np.zeros((size, width))
    local = np.zeros((size, classes + size))
    scores = np.zeros(size)
    distances = np.zeros(classes * rows)
    for at in range(len(sets)):
        shown = 0
        for feature in range(size):
            shown += sets[at, feature]
        subtract = size - shown <= most_hidden
        source = large if subtract else small
        sign = -1.0 if subtract else 1.0
        count = 0
        for feature in range(size):
            if sets[at, feature] != subtract:
                chosen[count] = feature
                count += 1
        for i in range(count):
            line = chosen[i]
            for j in range(i + 1):
                square[i, j] = large[line, chosen[j]] if subtract else scale[line, chosen[j]]
            for j in range(width):
                white[i, j] = source[line, j]
        set_log_det = whiten(square, count, white, width) + subtract * whole_log_det
        for j in range(len(distances)):
            distances[j] = whole_distances[j] if subtract else 0.0
        for i in range(count):
            residuals = white[i, size:]
            for j in range(len(distances)):
                distances[j] += sign * residuals[j] ** 2

        for row in range(rows):
            # The set's inverse scale matrix at the row's missing features, beside its gradients.
            gaps = 0
            ranges = 0
            for i in range(absent_counts[row]):
                feature = absent[row, i]
                if sets[at, feature]:
                    lacking[gaps] = feature
                    gaps += 1
                    if sides[row, feature]:
                        censored[ranges] = feature
                        ranges += 1
            for i in range(gaps):
                for j in range(i + 1 + classes):
                    column = lacking[j - classes] if j >= classes else size + j * rows + row
                    total = 0.0
                    for p in range(count):
                        total += white[p, lacking[i]] * white[p, column]
                    total = large[lacking[i], column] - total if subtract else total
                    if j < classes:
                        local[i, j] = total
                    else:
                        square[i, j - classes] = total
                for j in range(ranges):
                    local[i, classes + j] = sides[row, censored[j]] * (censored[j] == lacking[i])
            log_det = set_log_det
            if gaps:
                log_det += whiten(square, gaps, local, classes + ranges)
            if ranges:
                cross_products(local, gaps, classes, ranges, covariance)
            observed = shown - gaps
            for k in range(classes):
                distance = distances[k * rows + row]
                for i in range(gaps):
                    distance -= local[i, k] ** 2
                distance = max(distance, 0.0)
                if plug_in:
                    df = np.inf
                    multiple = 1 / laws[k, 2]
                    fall = distance * laws[k, 2]
                else:
                    df = laws[k, 0] + observed
                    multiple = (1 / laws[k, 1] + distance) / df
                    fall = df * math.log(1 + laws[k, 1] * distance)
                out[k, at, row] = laws[k, 3 + observed] - (fall + log_det) / 2
                if ranges:
                    for j in range(ranges):
                        feature = censored[j]
                        margin = sides[row, feature] * (limits[row, feature] - means[k, feature])
                        for i in range(gaps):
                            margin += local[i, k] * local[i, classes + j]
                        scores[j] = margin / math.sqrt(multiple * covariance[j, j])
                    out[k, at, row] += in_ranges(scores, covariance, ranges, df, lacking, square)
