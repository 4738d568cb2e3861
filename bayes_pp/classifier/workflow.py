"""A fitted classifier's PyMC model, its predictive checks and its log-likelihoods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from xarray import DataTree

from bayes_pp.analysis import checks
from bayes_pp.analysis.posterior import member_name, name_member
from bayes_pp.classifier.choice import MODELS, Choice
from bayes_pp.classifier.fitted import Fitted
from bayes_pp.core.density import Density
from bayes_pp.core.observations import Rows
from bayes_pp.densities.own import Own

if TYPE_CHECKING:
    import pymc


@dataclass(frozen=True)
class Workflow:
    """Of the one model that describes the features: for a stack, its `member()`."""

    choice: Callable[[], Choice]  # a loaded model's settings may name a function that is gone
    fitted: Fitted
    rows: Rows  # with the features that take part
    rng: np.random.Generator

    def prior_predictive(self, draws: int) -> DataTree:
        from bayes_pp.mcmc.readable import prior_draws

        arguments = self._own.arguments.values() if self._own else ()
        prior = prior_draws(self._model(), self.rows, arguments, draws, self.rng)
        tree = DataTree.from_dict({"prior": prior})
        return self._named(checks.with_replicates(tree, "prior", self.rows, self._own, self.rng))

    def posterior_predictive(self, draws: int) -> DataTree:
        tree = self._draws(draws)
        return self._named(
            checks.with_replicates(tree, "posterior", self.rows, self._own, self.rng)
        )

    def log_likelihood(self, score: str, draws: int) -> DataTree:
        """With the log prior too, for the training rows, from which a prior takes its units.

        A file that only a saved model names is not run for it.
        """
        tree = checks.with_log_likelihood(self._draws(draws), self.rows, self._own, score)
        trained_on = np.allclose(self.rows.class_counts, self.fitted.stack.label_counts)
        if trained_on and (self.fitted.model in MODELS or not self.fitted.without_code):
            from bayes_pp.mcmc.readable import log_prior

            tree["log_prior"] = log_prior(self._model(), tree["posterior"].to_dataset())
        return self._named(tree)

    def _named(self, tree: DataTree) -> DataTree:
        return name_member(tree, member_name(self.fitted.stack))

    @property
    def _own(self) -> Own | None:
        source = self.fitted.stack.density.source
        return source if isinstance(source, Own) else None

    def _model(self) -> "pymc.Model":
        fitted = self.fitted
        if fitted.inference == "exact":
            return model_of_member(fitted.stack.feature_model, self.rows)
        return self.choice().model_of(self.rows, fitted.schema, fitted.classes)

    def _draws(self, draws: int) -> DataTree:
        sampled = self.fitted.stack.density.source.diagnostics
        draws, chains = (min(draws, sampled.draws), sampled.chains) if sampled else (draws, 4)
        return self.fitted.posterior(chains, draws, self.rng)


def model_of_member(density: Density, rows: Rows) -> "pymc.Model":
    from bayes_pp.mcmc.readable import member_model

    return member_model(density, rows)
