"""The prior settings of `hierarchical` and `student-t`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Integers
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.gaussian.priors import Prior, explicit_prior
from bayes_pp.densities.gaussian.shrinkage import MEAN_WEIGHT
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.whitened.classes import in_standard_units


@dataclass(frozen=True)
class Hyperprior:
    """What the user's `Prior` says. Whatever it leaves out has a weak prior in standard units."""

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
