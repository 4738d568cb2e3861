"""Draws of one row's P(class | x, parameters), without drawing a covariance matrix.

The row is evidence about the parameters too. So each draw picks the row's class from the
predictive probabilities, then parameters from the posterior updated with the row in that class.
The mean of the draws is then the predictive probability.

A Gaussian log density depends on a Wishart precision only through its determinant and one
quadratic form, and Bartlett's decomposition gives both from a few chi-square variates.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, polygamma, softmax

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats, Mask
from bayes_pp.densities.gaussian.family import Family, FullFamily, NaiveFamily

_EXACT_FACTORS = 12


def probability_draws(
    family: Family,
    X: Floats,
    predictive: Floats,
    class_weights: Floats,
    learned_prior: bool,
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    """(draw, class, row) for complete rows, whose `predictive` probabilities are (class, row).

    `class_weights` are Dirichlet counts if `learned_prior`, or else fixed probabilities. All
    rows share the random numbers, so a row's draws do not depend on its neighbours.
    """
    classes = len(class_weights)
    strata = (np.arange(draws) + rng.random(draws))[:, None, None] / draws
    picked = (strata > predictive.cumsum(axis=0)[:-1]).sum(axis=1, keepdims=True)
    joins = picked == np.arange(classes)[:, None]
    prior = class_weights[:, None]
    if learned_prior:
        prior = _chi_square(2 * prior, (draws, classes, 1), rng) + joins * _chi_square(
            2, (draws, 1, 1), rng
        )
    df, mean_weight = family.certainty.df[0], family.certainty.mean_weight[0]
    if not getattr(family, "features", X.shape[1]):
        log_density = np.zeros(joins.shape)
    elif isinstance(family, NaiveFamily):
        distances = (family.squares(X) * family.precisions[0, ..., None]).transpose(1, 0, 2)
        log_density = np.log(family.precisions[0]).sum(axis=1, keepdims=True) / 2
        for distance in distances:
            log_density = log_density + _own_covariance(distance, 1, df, mean_weight, joins, rng)
    else:
        residuals = family.whitened(X) * np.sqrt(family.precisions[0, ..., None])
        if family.shared:
            log_density = _shared_covariance(family, residuals, df.item(), joins, rng)
        else:
            distance, size = np.square(residuals).sum(axis=1), family.features
            log_density = _own_covariance(distance, size, df, mean_weight, joins, rng)
            log_density -= family.log_det[0] / 2
    with np.errstate(divide="ignore"):
        return softmax(log_density + np.log(prior), axis=1)


def _own_covariance(
    distance: Floats,
    size: int,
    df: Floats,
    mean_weight: Floats,
    joins: Mask,
    rng: np.random.Generator,
) -> Floats:
    """Log densities, up to a constant and -log |scale| / 2, where each class has its own scale."""
    shape, discount = (*joins.shape[:2], 1), mean_weight / (mean_weight + 1)
    growth = 1 + discount * distance
    cases = []
    for extra, far, change in (
        (0, distance, 0.0),
        (1, discount**2 * distance / growth, np.log(growth)),
    ):
        along = _chi_square(df + extra + size - 1, shape, rng)
        log_det = np.log(along) + _log_chi_squares(df + extra, size - 1, shape, rng)
        square = _around_mean(np.sqrt(far) * np.sqrt(along), size, mean_weight + extra, rng)
        cases.append((log_det - change - square) / 2)
    return np.where(joins, cases[1], cases[0])


def _shared_covariance(
    family: FullFamily, residuals: Floats, df: float, joins: Mask, rng: np.random.Generator
) -> Floats:
    """Log densities, up to a term common to the classes, from whitened (class, feature, row)."""
    (draws, classes, _), mean_weight = joins.shape, family.certainty.mean_weight[0]
    # Only the span of a row's residuals matters: (row, class, at most as many coordinates).
    vectors = np.linalg.qr(residuals.transpose(2, 1, 0), mode="r").mT
    rank = vectors.shape[2]
    bartlett = np.tril(rng.standard_normal((draws, rank, rank)), -1)
    dof = df + family.features - np.arange(rank)
    np.einsum("sii->si", bartlett)[:] = np.sqrt(_chi_square(dof, (draws, rank), rng))
    lengths = np.empty(joins.shape)
    for k in np.flatnonzero(joins.any(axis=(0, 2))):
        draw, row = np.nonzero(joins[:, k])
        discount, own = mean_weight[k] / (mean_weight[k] + 1), vectors[:, k : k + 1]
        root = np.sqrt(1 + discount * np.square(own).sum(axis=2, keepdims=True))
        # Whiten again, by the scale matrix that has gained discount * own' own.
        updated = vectors - discount / (root * (root + 1)) * (vectors @ own.mT) * own
        updated[:, k] *= discount
        for block in row_blocks(len(draw), 3 * classes * rank):
            drawn = updated[row[block]] @ bartlett[draw[block]]
            lengths[draw[block], :, row[block]] = np.sqrt(np.einsum("nkr,nkr->nk", drawn, drawn))
    return -_around_mean(lengths, family.features, mean_weight + joins, rng) / 2


def _around_mean(
    length: Floats, size: int, mean_weight: Floats, rng: np.random.Generator
) -> Floats:
    """Squared distance to a drawn class mean, given the `length` to the posterior mean."""
    shape = (*length.shape[:2], 1)
    along = length + rng.standard_normal(shape) / np.sqrt(mean_weight)
    return np.square(along) + _chi_square(size - 1, shape, rng) / mean_weight


def _log_chi_squares(
    first: Floats, count: int, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Sum of the logs of `count` chi-squares with first, first + 1, ... degrees of freedom."""
    dof = first + np.arange(count)
    exact, rest = dof[:, :_EXACT_FACTORS], dof[:, _EXACT_FACTORS:] / 2
    total = np.log(_chi_square(exact, (*shape[:2], exact.shape[1]), rng)).sum(axis=2, keepdims=True)
    # The later terms are each close to normal, and their sum closer still.
    mean = (digamma(rest) + np.log(2)).sum(axis=1, keepdims=True)
    return total + rng.normal(mean, np.sqrt(polygamma(1, rest).sum(axis=1, keepdims=True)), shape)


def _chi_square(dof: ArrayLike, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Unlike NumPy's, this allows zero degrees of freedom."""
    return 2 * rng.standard_gamma(np.asarray(dof) / 2, shape)
