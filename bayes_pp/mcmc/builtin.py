"""The built-in PyMC models, in standard units. `whitened/` holds what makes them fast."""

import numpy as np
import pymc as pm

from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.gaussian.shrinkage import MEAN_WEIGHT
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.whitened.classes import (
    InverseWishart,
    Normal,
    dirichlet,
    in_standard_units,
    observe_classes,
    shared_covariance,
)

POOLING_PER_FEATURE = 4.0
NU = 20.0


def conjugate(data: TrainingData, prior: NormalWishart) -> pm.Model:
    """`qda`, `lda` or `naive`, under the prior that the exact engine uses."""
    prior = in_standard_units(prior, data)
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        class_prior = dirichlet(data, "class_prior", prior.class_counts)
        cov = InverseWishart(prior.dof, prior.scale, prior.structure)
        mu = Normal(prior.mean, cov, prior.mean_weight)
        observe_classes(data, class_prior, mu)
    return model


def hierarchical(
    data: TrainingData,
    prior: NormalWishart | None = None,
    pooling: float | None = None,
    nu: float | None = None,
) -> pm.Model:
    """Class covariances drawn around a shared one, which is worth `pooling` rows to each.

    `prior` is that of `lda`, and its covariance is the shared one. `pooling` is a prior median.
    With `nu`, the prior mean of their degrees of freedom, the classes are Student-t.
    """
    size = data.n_features
    prior = _weak_prior(data) if prior is None else in_standard_units(prior, data)
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        class_prior = dirichlet(data, "class_prior", prior.class_counts)
        shared = shared_covariance(data, InverseWishart(prior.dof, prior.scale), nu is not None)
        rows = pm.LogNormal("pooling", np.log(pooling or POOLING_PER_FEATURE * size), 1.5)
        cov = InverseWishart(size + 1 + rows, (size + 1 + rows) * shared)
        mu = Normal(prior.mean, cov, prior.mean_weight)
        observe_classes(data, class_prior, mu, pm.Gamma("nu", 2.0, 2 / nu) if nu else None)
    return model


def student_t(
    data: TrainingData,
    prior: NormalWishart | None = None,
    pooling: float | None = None,
    nu: float | None = None,
) -> pm.Model:
    return hierarchical(data, prior, pooling, nu or NU)


def _weak_prior(data: TrainingData) -> NormalWishart:
    """It expects the identity matrix, and is worth half a row for each feature."""
    ones, size = np.ones(data.n_classes), data.n_features
    mean, scale = np.zeros((len(ones), size)), np.eye(size)[None] * size / 2
    return NormalWishart("lda", ones, mean, MEAN_WEIGHT * ones, np.array([1.5 * size + 1]), scale)
