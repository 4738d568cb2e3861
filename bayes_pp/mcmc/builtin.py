"""The built-in PyMC models, in standard units. `whitened/` holds what makes them fast."""

import numpy as np
import pymc as pm

from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.mcmc.beliefs import WEAK, Hyperprior
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.whitened.classes import (
    InverseWishart,
    Normal,
    dirichlet,
    in_standard_units,
    observe_classes,
    shared_covariance,
)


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
    data: TrainingData, beliefs: Hyperprior = WEAK, heavy_tails: bool = False
) -> pm.Model:
    """Class covariances drawn around a shared one, which is worth `pooling` rows to each.

    With `heavy_tails` it is `student-t`.
    """
    size = data.n_features
    prior = beliefs.shared_prior(data)
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        class_prior = dirichlet(data, "class_prior", prior.class_counts)
        shared = shared_covariance(data, InverseWishart(prior.dof, prior.scale), heavy_tails)
        pooling = pm.LogNormal("pooling", np.log(beliefs.pooling or 4.0 * size), 1.5)
        cov = InverseWishart(size + 1 + pooling, (size + 1 + pooling) * shared)
        mu = Normal(prior.mean, cov, prior.mean_weight)
        nu = pm.Gamma("nu", 2.0, 2 / (beliefs.nu or 20.0)) if heavy_tails else None
        observe_classes(data, class_prior, mu, nu)
    return model


def categories_alone(data: TrainingData) -> pm.Model:
    """Every model gets the categories' probabilities, so only the labels are left."""
    with pm.Model(coords=data.coords) as model:
        data.observe_labels(dirichlet(data, "class_prior", np.ones(data.n_classes)))
    return model
