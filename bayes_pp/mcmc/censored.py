"""Censored values in a PyMC model: as parameters under NUTS, or integrated out.

As a parameter, a value is its depth: how far it lies beyond its limit, in standard units. The
depth has an exponential prior only for PyMC to simulate from. Whoever scores the value adds the
depth to the log density, which cancels that prior.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.observations import Rows
from bayes_pp.densities.gaussian.conditional import bounds_and_sides
from bayes_pp.mcmc.density import UNREPORTED, Classes, Covariance, Tensor, held

BEYOND_LIMIT = "_beyond_limit"


def add_depths_that_follow(rows: Rows, classes: Classes) -> None:
    """Add the depths, in coordinates that move with the class's mean and spread.

    Otherwise NUTS could move a mean only together with all its censored values.
    """
    assert rows.bounds is not None
    row, feature = np.nonzero(rows.censored)
    limit, side = map(held, bounds_and_sides(rows.bounds[:, row, feature]))
    own = held(rows.y[row]), held(feature)
    variances = pt.diagonal(classes.spread.cov, axis1=-2, axis2=-1) * np.ones((classes.count, 1))
    spread = pt.sqrt(variances)[own]
    usual = pt.softplus(side * (limit - classes.mean[own]) / spread) - 0.5
    free = 2 * (usual + pm.Flat(UNREPORTED + BEYOND_LIMIT, shape=len(row)))
    depth = pm.Deterministic(BEYOND_LIMIT, spread * pt.softplus(free) / 2)
    log_jacobian = pt.log(spread) - pt.softplus(-free)
    pm.Potential("_depth_prior", (log_jacobian - depth).sum())


def log_probability_of_ranges(
    rows: Rows, x: Tensor, mean: Tensor, cov: Tensor, of_observed: Covariance
) -> Tensor:
    """(row,) log probability of the censored values' ranges, given the observed values.

    `x` holds each censored value at its limit. Each row has its Gaussian's `mean` and `cov`, and
    `of_observed` is that `cov` for its observed features. This is the exact engine's formula: exact
    for one range a row, and for several the approximation of Mendell and Elston (1974).
    """
    assert rows.bounds is not None
    # Each row's censored features come first. The rest is padding, whose side is 0.
    most = rows.censored.sum(axis=1).max()
    chosen = np.argsort(~rows.censored, axis=1, kind="stable")[:, :most]
    row = np.arange(len(rows))[:, None]
    sides = bounds_and_sides(rows.bounds)[1][row, chosen]
    observed = ~np.isnan(rows.X)

    # The Gaussian of the censored values, given the observed ones.
    whitened = ((x - mean) * observed)[:, None] @ of_observed.root
    loadings = (cov[row, chosen] * observed[:, None]) @ of_observed.root
    headroom = (x - mean)[row, chosen] - (loadings * whitened).sum(axis=-1)
    cov = cov[row[..., None], chosen[..., None], chosen[:, None]] - loadings @ loadings.mT
    cov = pt.where(sides[:, None] * sides[..., None] != 0, cov, np.eye(most))

    # The least probable range goes first, so the order of the features does not matter.
    scores = sides * headroom / pt.sqrt(pt.diagonal(cov, axis1=1, axis2=2))
    order = pt.argsort(pt.where(sides != 0, scores, np.inf), axis=1)
    ordered_sides = pt.as_tensor(sides)[row, order]
    headroom = headroom[row, order]
    cov = cov[row[..., None], order[..., None], order[:, None]]

    total = 0.0
    for j in range(most):
        side = ordered_sides[:, j]
        deviation = pt.sqrt(cov[:, j, j])
        z = side * headroom[:, j] / deviation
        log_cdf = pm.logcdf(pm.Normal.dist(), z)
        total += abs(side) * log_cdf
        # The moments of the others, given that this value lies in its range.
        hazard = abs(side) * pt.exp(pm.logp(pm.Normal.dist(), z) - log_cdf)
        slopes = cov[:, j] / deviation[:, None]
        headroom += (side * hazard)[:, None] * slopes
        cov -= (hazard * (hazard + z))[:, None, None] * slopes[:, None] * slopes[..., None]
    return total
