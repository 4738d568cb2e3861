"""Gaussian classes on many sets of features, by the formulas of `gaussian/conditional.py`.

A small set is built up from nothing, with the scale matrix. A large one is what remains of all
features once the others are eliminated from the inverse scale matrix. So no more than half of the
features are ever factorised.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bayes_pp.core.compiled import compiled
from bayes_pp.core.observations import NO_BOUNDS, Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.conditional import bounds_and_sides
from bayes_pp.densities.gaussian.family import FullFamily

_FAR = 1e7  # a squared distance from which subtracting would lose too many digits
_fused = partial(compiled, fastmath={"reassoc", "contract"})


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


@_fused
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
        set_log_det = _whiten(square, count, white, width) + subtract * whole_log_det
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
                log_det += _whiten(square, gaps, local, classes + ranges)
            if ranges:
                _cross_products(local, gaps, classes, ranges, covariance)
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
                    out[k, at, row] += _in_ranges(scores, covariance, ranges, df, lacking, square)


@_fused
def _eliminate(matrix: Floats, last: int, share: float) -> None:
    """Take a `share` of what variable `last` explains from those before it: lower triangle."""
    for i in range(last):
        slope = share * matrix[last, i] / matrix[last, last]
        for j in range(i + 1):
            matrix[i, j] -= slope * matrix[last, j]


@_fused
def _whiten(matrix: Floats, size: int, columns: Floats, width: int) -> float:
    """Divide the `columns` by a root of the matrix, which is used up. Give its log determinant."""
    log_det = 0.0
    for last in range(size - 1, -1, -1):
        _eliminate(matrix, last, 1.0)
        log_det += math.log(matrix[last, last])
        for i in range(last):
            slope = matrix[last, i] / matrix[last, last]
            for j in range(width):
                columns[i, j] -= slope * columns[last, j]
        inverse = 1 / math.sqrt(matrix[last, last])
        for j in range(width):
            columns[last, j] *= inverse
    return log_det


@_fused
def _cross_products(table: Floats, rows: int, start: int, size: int, out: Floats) -> None:
    """The lower triangle of the inner products of `size` columns from `start` on."""
    for i in range(size):
        for j in range(i + 1):
            out[i, j] = 0.0
    for row in range(rows):
        line = table[row, start:]
        for i in range(size):
            factor = line[i]
            if factor != 0:
                for j in range(i + 1):
                    out[i, j] += factor * line[j]


@_fused
def _in_ranges(
    scores: Floats, covariance: Floats, size: int, df: float, order: Integers, work: Floats
) -> float:
    """The log probability that standardised values lie below `scores`: `condition_on_ranges`."""
    for i in range(size):  # the least probable is last, and goes first
        place = i
        score = scores[i]
        while place and scores[place - 1] <= score:
            scores[place] = scores[place - 1]
            order[place] = order[place - 1]
            place -= 1
        scores[place] = score
        order[place] = i
    for i in range(size):
        scores[i] *= math.sqrt(covariance[order[i], order[i]])
        for j in range(i + 1):
            work[i, j] = covariance[max(order[i], order[j]), min(order[i], order[j])]
    total = 0.0
    for last in range(size - 1, -1, -1):
        inverse = 1 / math.sqrt(work[last, last])
        z = scores[last] * inverse
        total += _log_student_cdf(z, df)
        if last:
            z = min(max(z, -1e3), 1e3)
            hazard = _hazard(z)
            for i in range(last):
                scores[i] += hazard * inverse * work[last, i]
            _eliminate(work, last, min(max(hazard * (hazard + z), 0.0), 1 - 1e-6))
    return total


@_fused
def _hazard(z: float) -> float:
    """The standard normal density over its distribution function."""
    if z > -30:
        return math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2))
    return -z - 1 / (z + 2 / (z + 3 / (z + 4 / z)))  # Laplace's continued fraction


@_fused
def _log_student_cdf(t: float, df: float) -> float:
    """`student.log_cdf`, in which SciPy would take most of the time. Gaussian if `df` is inf."""
    if df < np.inf:
        growth = math.log1p(t * t / df)
        if df < 30 or growth > 0.3:
            return _log_heavy_tail(t, df)
        # The normal score with the same probability (Hill, 1970, Algorithm 395).
        y = (df - 0.5) * growth
        b = 48 * (df - 0.5) ** 2
        correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b)
        t = math.copysign(math.sqrt(y) * (1 + (correction + y + 3) / b), t)
    if t > -30:
        return math.log(math.erfc(-t / math.sqrt(2)) / 2)
    return -t * t / 2 - math.log(math.sqrt(2 * math.pi) * _hazard(t))


@_fused
def _log_heavy_tail(t: float, df: float) -> float:
    """By the hypergeometric series of the incomplete beta function, from the nearer end."""
    x = df / (df + t * t)
    central = x > 0.75
    first = 0.5 if central else df / 2
    ratio = 1 - x if central else x
    total = term = 1 / first
    step = 0
    while term > 1e-14 * total:
        term *= ratio * (df / 2 + 0.5 + step) / (first + 1 + step)
        total += term
        step += 1
    log_beta = math.lgamma(df / 2) + math.lgamma(0.5) - math.lgamma(df / 2 + 0.5)
    log_half = df / 2 * math.log(x) + math.log(math.sqrt(1 - x) * total / 2) - log_beta
    if central:
        return math.log(0.5 + math.copysign(math.exp(log_half), t))
    return log_half if t < 0 else math.log1p(-math.exp(log_half))
