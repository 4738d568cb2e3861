"""Posterior draws of one row's Gaussian log densities, without drawing a covariance matrix.

A Gaussian log density depends on a Wishart precision only through its determinant and one
quadratic form, and Bartlett's decomposition gives both from a few chi-square variates.

Arrays are (class, row, draw). Random numbers are (class, 1, draw), so that all rows share them.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, ndtri_exp, polygamma

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.family import Family, FullFamily, NaiveFamily

_EXACT_FACTORS = 12  # of a determinant; the sum of the other factors' logarithms is close to normal


def log_density_draws(
    family: Family, X: Floats, assigned: Mask, rng: np.random.Generator
) -> Floats:
    """Of complete rows, up to a term that is common to the classes.

    The parameters come from the posterior that also holds the row, in the class `assigned` to it.
    """
    if not X.shape[1]:
        return np.zeros(assigned.shape)
    df = family.student.df[0, ..., None]
    mean_weight = family.student.mean_weight[0, ..., None]
    precisions = family.precisions[0, ..., None]
    if isinstance(family, NaiveFamily):
        logs = np.log(precisions).sum(axis=1, keepdims=True) / 2
        for distance in (family.squares(X) * precisions).swapaxes(0, 1):
            logs = logs + _own_covariance(distance[..., None], 1, df, mean_weight, assigned, rng)
        return logs
    residuals = family.whitened(X) * np.sqrt(precisions)
    if family.shared:
        lengths = _shared_lengths(family, residuals, assigned, rng)
        return -_squared_distance(lengths, family.features, mean_weight + assigned, rng) / 2
    distance = np.square(residuals).sum(axis=1)[..., None]
    logs = _own_covariance(distance, family.features, df, mean_weight, assigned, rng)
    return logs - family.log_det[0, ..., None] / 2


def range_variance(log_probability: Floats, observed: Integers, counts: Floats) -> Floats:
    """(class, row) variance of the log probability of a row's censored ranges (delta method).

    The ranges count as one normal tail, whose z-score rests on a regression on the row's
    `observed` features, fitted to the class's `counts` rows.
    """
    log_probability = log_probability.clip(-50, -1e-30)
    z = ndtri_exp(log_probability)
    squared_slope = np.exp(-(z**2) - 2 * log_probability) / (2 * np.pi)
    return squared_slope * (1 + observed + z**2 / 2) / (counts[:, None] + 1)


def _own_covariance(
    distance: Floats,
    size: int,
    df: Floats,
    mean_weight: Floats,
    assigned: Mask,
    rng: np.random.Generator,
) -> Floats:
    """Log densities, up to a constant and -log |scale| / 2, where each class has its own scale."""
    shape = (len(assigned), 1, assigned.shape[2])

    def log_density(distance: Floats, df: Floats, mean_weight: Floats) -> Floats:
        along_residual = _chi_square(df + size - 1, shape, rng)
        log_det = np.log(along_residual) + _log_chi_squares(df, size - 1, shape, rng)
        length = np.sqrt(distance) * np.sqrt(along_residual)
        return (log_det - _squared_distance(length, size, mean_weight, rng)) / 2

    # The row draws the mean towards itself, and multiplies the scale's determinant by `growth`.
    discount = mean_weight / (mean_weight + 1)
    growth = 1 + discount * distance
    with_row = log_density(discount**2 * distance / growth, df + 1, mean_weight + 1)
    without_row = log_density(distance, df, mean_weight)
    return np.where(assigned, with_row - np.log(growth) / 2, without_row)


def _shared_lengths(
    family: FullFamily, residuals: Floats, assigned: Mask, rng: np.random.Generator
) -> Floats:
    """Mahalanobis lengths of (class, feature, row) whitened residuals, under drawn precisions."""
    classes, _, draws = assigned.shape
    mean_weight = family.student.mean_weight[0]
    # Only the span of a row's residuals matters: (row, class, at most as many coordinates).
    vectors = np.linalg.qr(residuals.transpose(2, 1, 0), mode="r").mT
    rank = vectors.shape[2]
    bartlett = np.tril(rng.standard_normal((draws, rank, rank)), -1)
    dof = family.student.df.item() + family.features - np.arange(rank)
    bartlett[:, range(rank), range(rank)] = np.sqrt(_chi_square(dof, (draws, rank), rng))
    lengths = np.empty(assigned.shape)
    for k in np.flatnonzero(assigned.any(axis=(1, 2))):
        row, draw = np.nonzero(assigned[k])
        discount = mean_weight[k] / (mean_weight[k] + 1)
        own = vectors[:, k : k + 1]
        root = np.sqrt(1 + discount * np.square(own).sum(axis=2, keepdims=True))
        # Whiten again, by the scale matrix that has gained discount * own' own.
        updated = vectors - discount / (root * (root + 1)) * (vectors @ own.mT) * own
        updated[:, k] *= discount
        for block in row_blocks(len(draw), 3 * classes * rank):
            drawn = updated[row[block]] @ bartlett[draw[block]]
            lengths[:, row[block], draw[block]] = np.sqrt(np.einsum("nkr,nkr->kn", drawn, drawn))
    return lengths


def _squared_distance(
    length: Floats, size: int, mean_weight: Floats, rng: np.random.Generator
) -> Floats:
    """To a drawn class mean, given the `length` to the posterior mean."""
    shape = (len(length), 1, length.shape[2])
    along = length + rng.standard_normal(shape) / np.sqrt(mean_weight)
    return np.square(along) + _chi_square(size - 1, shape, rng) / mean_weight


def _log_chi_squares(
    first: Floats, count: int, shape: tuple[int, int, int], rng: np.random.Generator
) -> Floats:
    """Sum of the logs of `count` chi-squares with first, first + 1, ... degrees of freedom."""
    dof = first + np.arange(count)[:, None]
    exact = dof[:, :_EXACT_FACTORS]
    factors = _chi_square(exact, (shape[0], exact.shape[1], shape[2]), rng)
    halves = dof[:, _EXACT_FACTORS:] / 2
    mean = (digamma(halves) + np.log(2)).sum(axis=1, keepdims=True)
    variance = polygamma(1, halves).sum(axis=1, keepdims=True)
    return np.log(factors).sum(axis=1, keepdims=True) + rng.normal(mean, np.sqrt(variance), shape)


def _chi_square(dof: ArrayLike, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Unlike NumPy's, this allows zero degrees of freedom."""
    return 2 * rng.standard_gamma(np.asarray(dof) / 2, shape)
