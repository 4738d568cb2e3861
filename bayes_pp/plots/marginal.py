"""A fitted classifier seen through two of its features, with the others integrated out."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.posterior import ExactPosterior

DRAWS = 400


@dataclass(frozen=True)
class Shapes:
    """Posterior draws of each class's distribution in a plane."""

    mu: Floats  # (draw, class, 2)
    cov: Floats  # (draw, class, 2, 2); the scale matrix if `nu` is given
    nu: Floats | None  # (draw, class or 1), for Student-t classes


class Marginal:
    """`pair` holds positions in `features_used_`, and points are (point, 2) in that order."""

    def __init__(self, classifier: BayesianDiscriminant, pair: Integers) -> None:
        self._classifier, self._pair = copy.copy(classifier), pair
        self._classifier.columns_, self._classifier.n_features_in_ = None, len(classifier.used_)
        self._classifier.used_ = np.arange(len(classifier.used_))

    def narrowed(self) -> "Marginal":
        """The same, with an exact posterior cut down to the pair: wide data then costs no more."""
        posterior, kept = self._classifier.posterior_, np.sort(self._pair)
        if not isinstance(posterior, ExactPosterior):
            return self
        classifier, density = copy.copy(self._classifier), posterior.density_priors
        classifier.used_ = kept
        classifier.posterior_ = replace(
            posterior,
            features=tuple(posterior.features[position] for position in kept),
            statistics=posterior.statistics.select(kept),
            priors=posterior.priors.select(kept),
            density_priors=density and density.select(kept),
        )
        return Marginal(classifier, np.argsort(self._pair))

    def probabilities(self, points: Floats, rule: str) -> Floats:
        """(point, class)."""
        # The textbook's divisor, n - 1, is no posterior mean, and narrowing would change it.
        textbook = rule == "plug-in" and self._classifier.prior == "reference"
        view = self if textbook else self.narrowed()
        return view._at(points, copy.copy(view._classifier).set_params(rule=rule).predict_proba)

    def intervals(self, points: Floats, draws: int) -> Floats:
        """(point, class, 2)."""
        view = self.narrowed()
        return view._at(points, partial(view._classifier.predict_proba_interval, draws=draws))

    def _at(self, points: Floats, answer: Callable[[Floats], Floats]) -> Floats:
        size, parts = self._classifier.n_features_in_, []
        for block in row_blocks(len(points), size):
            rows = np.full((len(points[block]), size), np.nan)
            rows[:, self._pair] = points[block]
            parts.append(answer(rows))
        return np.concatenate(parts)

    def shapes(self) -> Shapes:
        """For a stack, those of the member that best describes the features."""
        view = self.narrowed()
        posterior, sampled = view._classifier.posterior_, view._classifier.diagnostics_
        if isinstance(posterior, ExactPosterior):
            posterior = posterior.density_model
        chains, draws = (sampled.chains, sampled.draws) if sampled else (1, DRAWS)
        rng = np.random.default_rng(0)
        drawn = posterior.sample(chains, draws, rng)["posterior"].to_dataset()
        drawn = drawn.isel(feature=view._pair, feature_bis=view._pair)
        total, chosen = chains * draws, rng.permutation(chains * draws)[:DRAWS]
        return Shapes(
            drawn["mu"].to_numpy().reshape(total, -1, 2)[chosen],
            drawn["cov"].to_numpy().reshape(total, -1, 2, 2)[chosen],
            drawn["nu"].to_numpy().reshape(total, -1)[chosen] if "nu" in drawn else None,
        )
