"""What each source's estimate says of its true value, on the scale where sources are pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.pooling.grids import invert

NEWTON_STEPS = 6
LONGEST_STEP = 2.0  # logits
FEWEST_TRIALS = 0.1


def _normal_rule(size: int) -> tuple[Floats, Floats]:
    """Nodes and weights that average over a standard normal."""
    nodes, weights = hermegauss(size)
    return nodes, weights / weights.sum()


def _moments(estimates: Sequence[Any], link: Any = np.positive) -> tuple[Floats, Floats]:
    """(source,) mean and variance of each posterior."""
    nodes, weights = _normal_rule(21)
    values = link([each.quantile(special.ndtr(nodes)) for each in estimates])
    means = values @ weights
    return means, (values - means[:, None]) ** 2 @ weights


def _log(values: Any) -> Floats:
    """A posterior's far tail may touch 0."""
    return np.log(np.maximum(values, 1e-3 * np.median(values, axis=-1, keepdims=True)))


@dataclass(frozen=True)
class NormalLikelihood:
    """(source,) `values` that are normal about the true ones, with known standard `errors`."""

    values: Floats
    errors: Floats

    @classmethod
    def of(cls, estimates: Sequence[Estimate]) -> Self:
        values = np.array([each.estimate for each in estimates], dtype=float)
        means, variances = _moments(estimates)
        return cls(np.where(np.isfinite(values), values, means), np.sqrt(variances))

    @classmethod
    def of_logs(cls, estimates: Sequence[Estimate]) -> Self:
        """The posterior's centre stands in for an estimate of 0 or infinity."""
        means, variances = _moments(estimates, _log)
        with np.errstate(divide="ignore"):
            logs = np.log(np.array([each.estimate for each in estimates], dtype=float))
        # The log of an unbiased estimate is too low by half its variance.
        return cls(np.where(np.isfinite(logs), logs + variances / 2, means), np.sqrt(variances))

    def log_marginal(self, mu: Floats, tau: Floats) -> Floats:
        """(..., source) log likelihoods, with each true value integrated out."""
        variance = self.errors**2 + tau**2
        return -((self.values - mu) ** 2 / variance + np.log(variance)) / 2

    def true_value(self, source: int, mu: Floats, tau: Floats, scores: Floats) -> Floats:
        """(draw,) one source's posterior given `mu` and `tau`, at these normal scores."""
        error = self.errors[source]
        trust = tau**2 / (tau**2 + error**2)
        return mu + trust * (self.values[source] - mu) + np.sqrt(trust) * error * scores


@dataclass(frozen=True)
class BinomialLikelihood:
    """(source,) `hits` in `trials`, whose logits are pooled. Neither need be whole.

    Unlike a normal approximation, this stays right for a source without a single error.
    """

    hits: Floats
    trials: Floats

    @classmethod
    def of(cls, estimates: Sequence[Estimate]) -> Self:
        """The trials are those of the Beta posterior, so they allow for groups and folds."""
        means, variances = _moments(estimates)
        trials = np.maximum(means * (1 - means) / variances - 3, FEWEST_TRIALS)
        return cls(trials * [each.estimate for each in estimates], trials)

    @property
    def values(self) -> Floats:
        """Rough logits, which only tell where to look."""
        return special.logit((self.hits + 0.5) / (self.trials + 1))

    @property
    def errors(self) -> Floats:
        return np.sqrt(1 / (self.hits + 0.5) + 1 / (self.trials - self.hits + 0.5))

    def log_marginal(self, mu: Floats, tau: Floats) -> Floats:
        """As in `NormalLikelihood`, by adaptive Gauss-Hermite quadrature."""
        mode, width = self._peak(mu, tau)
        terms = [
            np.log(weight) + node**2 / 2 + self._log_joint(mode + width * node, mu, tau)
            for node, weight in zip(*_normal_rule(7), strict=True)
        ]
        peak = np.max(terms, axis=0)
        return peak + np.log(np.exp(terms - peak).sum(axis=0) * width / tau)

    def true_value(self, source: int, mu: Floats, tau: Floats, scores: Floats) -> Floats:
        own = BinomialLikelihood(self.hits[source], self.trials[source])
        mode, width = own._peak(mu, tau)
        grid = mode[:, None] + width[:, None] * np.linspace(-6, 6, 37)
        return invert(grid, own._log_joint(grid, mu[:, None], tau[:, None]), scores)

    def _log_joint(self, logit: Floats, mu: Floats, tau: Floats) -> Floats:
        softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
        return self.hits * logit - self.trials * softplus - ((logit - mu) / tau) ** 2 / 2

    def _peak(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats]:
        """The mode of the true logit, and the standard deviation that its curvature implies."""
        mode = mu + (self.values - mu) * tau**2 / (tau**2 + self.errors**2)
        for _ in range(NEWTON_STEPS):
            share = special.expit(mode)
            slope = self.hits - self.trials * share - (mode - mu) / tau**2
            curvature = self.trials * share * (1 - share) + tau**-2
            mode = mode + np.clip(slope / curvature, -LONGEST_STEP, LONGEST_STEP)
        return mode, curvature**-0.5
