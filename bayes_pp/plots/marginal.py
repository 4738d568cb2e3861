"""A fitted classifier seen through two of its features, with the others integrated out."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.decisions import fixed_class_prior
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


@dataclass(frozen=True)
class _View:
    """A classifier, and where the plane's two features stand among its `size`."""

    classifier: BayesianDiscriminant
    pair: Integers
    size: int

    def rows(self, points: Floats) -> Floats:
        rows = np.full((len(points), self.size), np.nan)
        rows[:, self.pair] = points
        return rows

    def narrowed(self) -> "_View":
        """An exact posterior cut down to the pair, so that wide data costs no more."""
        posterior, kept = self.classifier.posterior_, np.sort(self.pair)
        if not isinstance(posterior, ExactPosterior):
            return self
        classifier, density = copy.copy(self.classifier), posterior.density_priors
        classifier.posterior_ = replace(
            posterior,
            features=tuple(posterior.features[position] for position in kept),
            statistics=posterior.statistics.select(kept),
            priors=posterior.priors.select(kept),
            density_priors=density and density.select(kept),
        )
        return _View(classifier, np.argsort(self.pair), 2)


class Marginal:
    """`pair` holds positions in `features_used_`, and points are (point, 2) in that order."""

    def __init__(self, classifier: BayesianDiscriminant, pair: Integers) -> None:
        self._whole = _View(classifier, pair, len(classifier.used_))
        self._narrow = self._whole.narrowed()
        self._classifier = self._narrow.classifier

    @property
    def regrets(self) -> Floats:
        """Costs less each true class's lowest: the same decisions, and never negative."""
        costs = self._classifier.cost_matrix()
        if costs is None:
            return 1 - np.eye(len(self._classifier.classes_))
        return costs - costs.min(axis=1, keepdims=True)

    def probabilities(self, points: Floats, rule: str) -> Floats:
        """(point, class)."""
        # The textbook's divisor, n - 1, is no posterior mean, and narrowing would change it.
        textbook = rule == "plug-in" and self._classifier.prior == "reference"
        view = self._whole if textbook else self._narrow
        classifier = copy.copy(view.classifier)
        classifier.rule = rule
        answer, numbers = classifier._probabilities(), classifier.posterior_.numbers_per_row
        blocks = row_blocks(len(points), numbers, at_least=64)
        return np.concatenate([answer(view.rows(points[block])) for block in blocks])

    def agreement(self, points: Floats, draws: int) -> Floats:
        """(point,) the posterior probability of the decision that is most often the best."""
        classifier, regrets = self._classifier, self.regrets
        prior = fixed_class_prior(classifier.class_prior, classifier.classes_)
        shares = np.empty(len(points))
        for block in row_blocks(len(points), draws * len(regrets) // 8):
            rows = self._narrow.rows(points[block])
            drawn = classifier.posterior_.probability_draws(rows, prior, draws, seed=0)
            best = (regrets.T @ drawn).argmin(axis=1)
            shares[block] = [np.bincount(votes).max() / len(best) for votes in best.T]
        return shares

    def shapes(self) -> Shapes:
        """For a stack, those of the member that best describes the features."""
        posterior, sampled = self._classifier.posterior_, self._classifier.diagnostics_
        if isinstance(posterior, ExactPosterior):
            posterior = posterior.density_model
        chains, draws = (sampled.chains, sampled.draws) if sampled else (1, DRAWS)
        rng = np.random.default_rng(0)
        drawn = posterior.sample(chains, draws, rng)["posterior"].to_dataset()
        drawn = drawn.isel(feature=self._narrow.pair, feature_bis=self._narrow.pair)
        total, chosen = chains * draws, rng.permutation(chains * draws)[:DRAWS]
        return Shapes(
            drawn["mu"].to_numpy().reshape(total, -1, 2)[chosen],
            drawn["cov"].to_numpy().reshape(total, -1, 2, 2)[chosen],
            drawn["nu"].to_numpy().reshape(total, -1)[chosen] if "nu" in drawn else None,
        )
