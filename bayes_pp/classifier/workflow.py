"""Predictive checks and pointwise log-likelihoods of a fitted classifier."""

import warnings
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from bayes_pp.classifier.base import Base
from bayes_pp.classifier.features import matched
from bayes_pp.classifier.plan import require_choice
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Seed
from bayes_pp.mcmc.posterior import SampledPosterior

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

    from bayes_pp.classifier.estimator import BayesianDiscriminant


class Workflow(Base):
    """The Bayesian workflow. A stack is not one model of the features, so `member()` stands in.

    `draws` is per chain. A NUTS fit gives its stored draws, up to that many.
    """

    def prior_predictive(
        self, X: Any, y: Any, draws: int = 400, random_state: Seed = None
    ) -> "DataTree":
        """Data sets like the training rows `X`, `y`, simulated from the prior, in one chain."""
        from xarray import DataTree

        from bayes_pp.mcmc.checks import observed, replicates
        from bayes_pp.mcmc.contract import prior_draws

        rows, rng = self._rows(X, y), self._generator(random_state)
        prior = prior_draws(self._one_model().to_pymc(X, y), rows, draws, rng)
        simulated = replicates(prior, rows, rng)
        groups = {"prior": prior, "prior_predictive": simulated, "observed_data": observed(rows)}
        return DataTree.from_dict(groups)

    def posterior_predictive(
        self, X: Any, y: Any, draws: int = 100, random_state: Seed = None
    ) -> "DataTree":
        """The posterior, with one replicate of `X` given its labels, and of `y`, for each draw."""
        from bayes_pp.mcmc.checks import observed, replicates

        rows, rng = self._rows(X, y), self._generator(random_state)
        tree = self._draws(draws, rng)
        tree["posterior_predictive"] = replicates(tree["posterior"].to_dataset(), rows, rng)
        tree["observed_data"] = observed(rows)
        return tree

    def predictive_check(
        self, X: Any, y: Any, draws: int = 250, random_state: Seed = None
    ) -> "DataFrame":
        """Each class's spread, kurtosis and correlation beside their posterior predictive range.

        A `p_value`, the share of replicates above the observed value, near 0 or 1 shows a misfit.
        """
        from pandas import DataFrame

        from bayes_pp.mcmc.checks import shape_statistics

        tree = self.posterior_predictive(X, y, draws, random_state)
        real, simulated = tree["observed_data"], tree["posterior_predictive"]["x"].to_numpy()
        lines = []
        for k, label in enumerate(self.classes_):
            own = real["y"].to_numpy() == k
            if own.sum() < 4:  # too few rows to have a shape
                continue
            replicated = shape_statistics(simulated[:, :, own])
            for name, value in shape_statistics(real["x"].to_numpy()[own]).items():
                lower, upper = np.quantile(replicated[name], [0.025, 0.975])
                lines.append((label, name, value, lower, upper, np.mean(replicated[name] >= value)))
        columns = ["label", "statistic", "observed", "lower", "upper", "p_value"]
        return DataFrame(lines, columns=columns).set_index(columns[:2])

    def log_likelihood(
        self, X: Any, y: Any, score: str = "labels", draws: int = 1000, random_state: Seed = None
    ) -> "DataTree":
        """The posterior with the training rows' log-likelihoods, for `az.loo` and `az.compare`.

        `score="labels"` is log p(label | features), which judges the classifier. `"joint"` is
        log p(label, features), which judges the whole model, in the data's units.
        """
        from bayes_pp.mcmc.checks import observed, pointwise_log_likelihood

        require_choice("score", score, ("labels", "joint"))
        rows = self._rows(X, y)
        if self.model_ == "stacked":
            warnings.warn(
                "A stack has no likelihood of its own, so these are those of its `member()`. "
                "To judge the stack itself, use bayes_pp.compare with cv=.",
                stacklevel=2,
            )
        tree = self._draws(draws, self._generator(random_state))
        values = pointwise_log_likelihood(tree["posterior"].to_dataset(), rows, score == "joint")
        tree["log_likelihood"] = values.to_dataset(name="y").assign_attrs(score=score)
        tree["observed_data"] = observed(rows)
        return tree

    def effective_draws(self, X: Any) -> Floats:
        """(row,) how many NUTS draws each row's prediction effectively rests on."""
        posterior = self._fitted()
        if not isinstance(posterior, SampledPosterior):
            raise InputError("Exact predictions use no draws. This is for models fitted by NUTS.")
        numbers = matched(X, self.columns_, self.n_features_in_)
        return posterior.effective_draws(numbers[:, self.used_].astype(float))

    def _one_model(self) -> "BayesianDiscriminant":
        whole = cast("BayesianDiscriminant", self)
        return whole.member() if self.model_ == "stacked" else whole

    def _draws(self, draws: int, rng: np.random.Generator) -> "DataTree":
        sampled = self.diagnostics_
        draws, chains = (min(draws, sampled.draws), sampled.chains) if sampled else (draws, 4)
        return self._one_model().sample_posterior(draws, chains, rng)
