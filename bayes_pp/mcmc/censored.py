"""Each censored value is a parameter: how far it lies beyond its limit, in standard units.

That depth has an exponential prior only for PyMC to simulate from. Whoever scores the value adds
the depth to the log density, which cancels the prior.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.observations import Rows
from bayes_pp.densities.gaussian.gaps import limits_of
from bayes_pp.mcmc.density import UNREPORTED, Classes, held

BEYOND_LIMIT = "_beyond_limit"


def add_depths(rows: Rows) -> None:
    pm.Exponential(BEYOND_LIMIT, 1.0, shape=int(rows.censored.sum()))


def add_depths_that_follow(rows: Rows, classes: Classes) -> None:
    """The same variable, in coordinates that move with the class's mean and spread.

    Otherwise NUTS could move a mean only together with all its censored values.
    """
    assert rows.bounds is not None
    row, feature = np.nonzero(rows.censored)
    limit, side = map(held, limits_of(rows.bounds[:, row, feature]))
    own = held(rows.y[row]), held(feature)
    variances = pt.diagonal(classes.spread.cov, axis1=-2, axis2=-1) * np.ones((classes.count, 1))
    spread = pt.sqrt(variances)[own]
    usual = pt.softplus(side * (limit - classes.mean[own]) / spread) - 0.5
    free = 2 * (usual + pm.Flat(UNREPORTED + BEYOND_LIMIT, shape=len(row)))
    depth = pm.Deterministic(BEYOND_LIMIT, spread * pt.softplus(free) / 2)
    log_jacobian = pt.log(spread) - pt.softplus(-free)
    pm.Potential("_depth_prior", (log_jacobian - depth).sum())
