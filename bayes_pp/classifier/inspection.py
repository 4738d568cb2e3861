"""A look inside a fitted classifier: its draws, its prior and the members of its stack."""

import copy
from collections import Counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayes_pp.classifier.base import Base
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Seed
from bayes_pp.exact.members import describe_members
from bayes_pp.exact.posterior import ExactPosterior
from bayes_pp.exact.priors import as_prior
from bayes_pp.exact.shrinkage import AutoPriors

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree


class Inspection(Base):
    def describe(self) -> str:
        """One line on the model, prior, rule and engine that ran."""
        members = len(self._fitted().member_weights)
        model = f"stacked ({members} members)" if self.model_ == "stacked" else self.model_
        engine = "exact posterior" if self.inference_ == "exact" else "sampled by NUTS"
        return f"{model}, {self.prior_} prior, {self.rule} rule, {engine}"

    def sample_posterior(
        self, draws: int = 1000, chains: int = 4, random_state: Seed = None
    ) -> "DataTree":
        """Draws of class_prior[class_label], mu[class_label, feature] and cov[class_label, feature, feature_bis].

        They are in the data's units, for `features_used_`. A stack draws a member by its weight
        first, and records it as `member`. The seed defaults to the classifier's own.
        """
        posterior = self._fitted()
        if not all(isinstance(count, int | np.integer) and count > 0 for count in (draws, chains)):
            raise InputError(f"draws and chains must be 1 or more; got {draws!r} and {chains!r}.")
        rng = self._generator(random_state)
        if not len(self.used_):
            raise InputError("No feature varies in the training rows, so there is nothing to draw.")
        return posterior.sample(chains, draws, rng)

    def summary(self, var_names: list[str] | None = None, **options: Any) -> "DataFrame":
        """ArviZ's summary of the posterior draws, with 95% highest-density intervals."""
        import arviz

        sampled = getattr(self._fitted(), "trace", None)
        draws = (self.sample_posterior() if sampled is None else sampled)["posterior"].to_dataset()
        shown = [
            name
            for name, values in draws.items()
            if name != "member" and not str(name).startswith("_") and "row" not in values.dims
        ]
        kind = "stats" if sampled is None else "all"
        options = {"ci_kind": "hdi", "ci_prob": 0.95, "kind": kind} | options
        with np.errstate(divide="ignore", invalid="ignore"):  # R-hat of the zeros in a covariance
            return arviz.summary(draws, var_names or shown, **options)

    @property
    def members_(self) -> list[dict[str, Any]]:
        """The weight and settings of each member of the stack; empty for a single model."""
        posterior = self.posterior_
        if self.model_ != "stacked" or not isinstance(posterior, ExactPosterior):
            return []
        assert isinstance(posterior.priors, AutoPriors)
        return describe_members(posterior.priors, posterior.member_weights)

    def stack_summary(self) -> dict[str, float]:
        """The members' weights, summed by kind in plain words, heaviest first."""
        self._fitted()
        totals: Counter[str] = Counter()
        for member in self.members_:
            totals[member["kind"]] += member["weight"]
        return dict(totals.most_common())

    def member(self, index: int | None = None) -> Self:
        """A member of the stack, as a fitted single model with an explicit `Prior`.

        By default, the one that best predicts held-out features: the stack's weights only judge
        labels. For a single model with the `auto` prior, this spells that prior out.
        """
        posterior = self._fitted()
        if not (isinstance(posterior, ExactPosterior) and isinstance(posterior.priors, AutoPriors)):
            raise InputError('Only an exact model with prior="auto" has members.')
        members = len(posterior.member_weights)
        if index is not None and not -members <= index < members:
            raise InputError(f"There are {members} members, so no member {index}.")
        alone = posterior.density_model if index is None else posterior.member(index)
        hyperparameters, single = alone.member_prior(0), copy.copy(self)
        single.model = single.model_ = hyperparameters.structure
        single.prior = as_prior(hyperparameters, list(self.classes_), self.used_, self._features)
        single.prior_, single.posterior_ = "own", alone
        return single
