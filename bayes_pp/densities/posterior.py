"""The posterior of a density's parameters: draws, estimates, the prior and the sampler's record.

Prediction needs none of it, so a new kind of density needs no posterior. `posterior_of` is the one
place that knows which kinds have one.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.core.density import Density, Marginal, Parameters
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room_for_draws
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.categorical import Categorical
from bayes_pp.densities.diagnostics import Diagnostics
from bayes_pp.densities.draws import ClassDraws
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.gaussian.density import Gaussians
from bayes_pp.densities.own import Own
from bayes_pp.densities.product import Product
from bayes_pp.densities.sampled import Sampled, effective_draws
from bayes_pp.densities.unobserved import UnobservedInClass

if TYPE_CHECKING:
    from xarray import DataTree

type Variables = Mapping[Any, Any]  # by name, arrays whose first axes are chain and draw


@dataclass(frozen=True)
class Posterior(ABC):
    """Of one member. Its parameters are the variables of DIMS and LEVEL_DIMS, in the data's units.

    A subclass gives those of the measurements, and the categories' are added here.
    """

    density: Any  # of the measurements
    trace: "DataTree | None" = None  # the draws and statistics of NUTS, if that ran
    diagnostics: Diagnostics | None = None
    categories: Categorical | None = None
    measured: Integers | None = None  # the positions of the measurements, if there are categories
    own_variables: tuple[str, ...] = ()  # those that a user's likelihood takes

    @property
    def is_elliptical(self) -> bool:
        """Whether the classes are Gaussian or Student-t, so that `draw` gives `mu` and `cov`."""
        return not self.own_variables

    @property
    def prior(self) -> NormalWishart | None:
        """That of the measurements, if it is conjugate."""
        return None

    def draw(self, draws: int, rng: np.random.Generator) -> Parameters:
        """Each parameter, with the draws on its first axis."""
        drawn = self._draw(draws, rng)
        if self.categories:
            drawn["level_probability"] = self.categories.draw_shares(draws, rng)
        return drawn

    def estimates(self) -> Parameters:
        """The values that the plug-in rule uses, as one draw."""
        estimates = self._estimates()
        if self.categories:
            estimates["level_probability"] = self.categories.shares[None]
        return estimates

    def log_densities(self, variables: Variables, rows: Observations) -> Floats:
        """(row, class, draw) of the rows' measurements, under draws of the posterior or prior."""
        return ClassDraws.of(variables).log_densities(self._measurements(rows))

    def simulate(
        self, variables: Variables, X: Floats, y: Integers, rng: np.random.Generator
    ) -> Floats:
        """(draw, row, measurement) under each draw, given the classes `y` and categories in `X`."""
        return ClassDraws.of(variables).simulate(np.arange(len(y))[:, None], y, rng)

    def effective_draws(self, rows: Observations) -> Floats:
        """(row,) how many draws each row's prediction effectively rests on."""
        if self.trace is None:
            raise InputError("Exact predictions use no draws. This is for models fitted by NUTS.")
        return effective_draws(self.density.predictive, self._measurements(rows))

    @abstractmethod
    def _draw(self, draws: int, rng: np.random.Generator) -> Parameters: ...

    def _estimates(self) -> Parameters:
        drawn = self._draw(1000, np.random.default_rng(0))
        return {name: values.mean(axis=0, keepdims=True) for name, values in drawn.items()}

    def _measurements(self, rows: Observations) -> Observations:
        return rows if self.measured is None else rows.select(self.measured)


class ConjugatePosterior(Posterior):
    """Normal-inverse-Wishart, in closed form."""

    @property
    def prior(self) -> NormalWishart:
        return self.density.conjugate_prior()

    def _draw(self, draws: int, rng: np.random.Generator) -> Parameters:
        require_room_for_draws(draws, *self.density.shape[1:])
        return self.density.normal_wishart.draw(draws, rng)

    def _estimates(self) -> Parameters:
        """The posterior means. Under the reference prior, the textbook's unbiased covariance."""
        posterior = self.density.normal_wishart
        _, classes, size = self.density.shape
        divisor = posterior.dof - self.prior.proper * (posterior.matrix_size + 1)
        cov = (posterior.scale.T / divisor).T
        if cov.ndim == 2:  # only variances
            cov = cov[..., None] * np.eye(size)
        return {"mu": posterior.mean[None], "cov": np.broadcast_to(cov, (1, classes, size, size))}


class SampledPosterior(Posterior):
    """NUTS draws of Gaussian or Student-t classes."""

    def _draw(self, draws: int, rng: np.random.Generator) -> Parameters:
        stored = self.density.draws
        chosen = stored.take(np.resize(rng.permutation(len(stored)), draws))
        drawn = {"mu": chosen.mu, "cov": chosen.cov, "nu": chosen.nu}
        return {name: values for name, values in drawn.items() if values is not None}


class OwnPosterior(Posterior):
    """NUTS draws of a user's likelihood, whose variables are only in `trace`."""

    def log_densities(self, variables: Variables, rows: Observations) -> Floats:
        return self.density.draws_in(variables).log_densities(rows)

    def simulate(
        self, variables: Variables, X: Floats, y: Integers, rng: np.random.Generator
    ) -> Floats:
        return self.density.draws_in(variables).simulated(X, np.arange(len(y)), y, rng)

    def effective_draws(self, rows: Observations) -> Floats:
        return effective_draws(self.density.measurements.predictive, rows)

    def _draw(self, draws: int, rng: np.random.Generator) -> Parameters:
        return {}


class MarginalPosterior(Posterior):
    """The block of another posterior's `mu` and `cov` that concerns some of the features."""

    def _draw(self, draws: int, rng: np.random.Generator) -> Parameters:
        return self._narrowed(self._whole.draw(draws, rng))

    def _estimates(self) -> Parameters:
        return self._narrowed(self._whole.estimates())

    @property
    def _whole(self) -> Any:
        return posterior_of(self.density.inner)

    def _narrowed(self, drawn: Parameters) -> Parameters:
        kept = self.density.features
        return drawn | {"mu": drawn["mu"][..., kept], "cov": drawn["cov"][..., kept[:, None], kept]}


def posterior_of(density: Density) -> Posterior | None:
    """That of the first member; None unless its parameters are in the data's own units."""
    match density:
        case Gaussians():
            return ConjugatePosterior(density)
        case Sampled():
            return SampledPosterior(density, density.tree, density.checks)
        case Own():
            variables = tuple(density.arguments.values())
            return OwnPosterior(density, density.tree, density.checks, own_variables=variables)
        case Product(second=Categorical() as categories) if first := posterior_of(density.first):
            measured = np.flatnonzero(~density.in_second)
            return replace(first, categories=categories, measured=measured)
        case UnobservedInClass():
            return posterior_of(density.inner)
        case Marginal() if whole := posterior_of(density.inner):
            return MarginalPosterior(density, own_variables=whole.own_variables)
    return None
