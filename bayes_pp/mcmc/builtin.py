"""The built-in PyMC models, in standard units. `whitened/` holds what makes them fast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pymc as pm

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Integers
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.gaussian.priors import Prior, explicit_prior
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


@dataclass(frozen=True)
class Hyperprior:
    """What a `Prior` says of a pooled model. The rest has a weak prior in standard units."""

    given: NormalWishart | None = None  # as for `lda`, in the data's units
    stated: tuple[str, ...] = ()  # which of its fields count
    pooling: float | None = None  # the prior median
    nu: float | None = None  # the prior mean

    @classmethod
    def of(cls, prior: Any, classes: list, features: Sequence[str], kept: Integers) -> Self:
        """From the classifier's `prior`, for those of its `features` that are `kept`."""
        if not isinstance(prior, Prior):
            return cls()
        given = explicit_prior(prior.conjugate_part(), "lda", classes, features).select(kept)
        if not given.diagonal.all():
            raise InputError("This model needs every variance of its prior to be above zero.")
        stated = ("mean", "mean_weight") * (prior.mean is not None)
        stated += ("dof", "scale") * (prior.covariance is not None)
        return cls(given, ("class_counts", *stated), prior.pooling, prior.nu)

    def shared_prior(self, data: TrainingData) -> NormalWishart:
        """In standard units. The weak one expects the identity, with half a row a feature."""
        ones = np.ones(data.n_classes)
        size = data.n_features
        mean = np.zeros((len(ones), size))
        scale = np.eye(size)[None] * size / 2
        weak = NormalWishart(
            "lda", ones, mean, MEAN_WEIGHT * ones, np.array([1.5 * size + 1]), scale
        )
        given = weak if self.given is None else in_standard_units(self.given, data)
        return replace(weak, **{name: getattr(given, name) for name in self.stated})


WEAK = Hyperprior()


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
