"""Predictions from stored draws. This module does not need PyMC."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from bayes_pp.core.types import Floats, Mask
from bayes_pp.mcmc.diagnostics import Diagnostics
from bayes_pp.mcmc.draws import ClassDraws, patterns

if TYPE_CHECKING:
    from xarray import DataTree

SIMULATED_ROWS = 20_000
INTERVAL_NUMBERS = 3_000_000


@dataclass(frozen=True)
class SampledPosterior:
    """A stack of one member, known through NUTS draws."""

    trace: "DataTree"  # posterior and sample_stats
    integrated: ClassDraws | None  # a new row's distribution, if the model integrated some out
    diagnostics: Diagnostics
    # Under the reference prior, plugging in the mean precision gives the textbook rule.
    textbook: bool = False

    @property
    def draws(self) -> ClassDraws:
        return ClassDraws.of(self.trace["posterior"].data_vars)

    @property
    def predictive(self) -> ClassDraws:
        return self.draws if self.integrated is None else self.integrated

    @property
    def member_weights(self) -> Floats:
        return np.ones(1)

    @property
    def class_probabilities(self) -> Floats:
        return self.draws.class_prior.mean(axis=0)

    @property
    def numbers_per_row(self) -> int:
        # Draws are visited in tiles of a fixed size, so they do not count here.
        return 4 * sum(self.trace["posterior"]["mu"].shape[2:])

    def log_density(self, X: Floats, plug_in: bool) -> Floats:
        """Times the mean class prior, this is E[class_prior x density]: a ratio of averages."""
        draws = self.draws.averaged(self.textbook) if plug_in else self.predictive
        return (_log_moments(draws, X)[0] - np.log(draws.class_prior.sum(axis=0))[:, None])[None]

    def effective_draws(self, X: Floats) -> Floats:
        return effective_draws(self.predictive, X)

    def probability_draws(
        self, X: Floats, class_prior: Floats | None, draws: int, seed: int
    ) -> Floats:
        """Stored draws, resampled by how well each explains the row (Bayes' rule for x)."""
        stored, rng = self.draws, np.random.default_rng(seed)
        positions = (rng.permutation(draws) + rng.random()) / draws
        with np.errstate(divide="ignore"):
            log_prior = np.log(
                stored.class_prior.T if class_prior is None else class_prior[:, None]
            )
        result = np.empty((draws, len(log_prior), len(X)))
        step = max(1, INTERVAL_NUMBERS // stored.class_prior.size)
        for start in range(0, len(X), step):
            for row, joint in enumerate(stored.log_densities(X[start : start + step]), start):
                joint += log_prior
                joint = np.exp(joint - joint.max())
                evidence = joint.sum(axis=0)
                cumulative = evidence.cumsum()
                chosen = cumulative.searchsorted(positions * cumulative[-1])
                result[:, :, row] = (joint[:, chosen] / evidence[chosen]).T
        return result

    def atypicality(self, X: Floats) -> Floats:
        """The share of simulated new members that lie nearer than the row to the class's mean."""
        predictive, rng = self.predictive, np.random.default_rng(0)
        mean, groups = predictive.averaged(), patterns(X)
        result = np.zeros((mean.mu.shape[1], len(X)))
        sources = np.arange(SIMULATED_ROWS) * len(predictive) // SIMULATED_ROWS
        for k, (mu, cov) in enumerate(zip(mean.mu[0], mean.cov[0], strict=True)):
            scale = np.sqrt(cov.diagonal())
            members = (predictive.simulate(sources, np.array(k), rng) - mu) / scale
            for seen, own in (group for group in groups if group[0].any()):
                correlation = (cov / np.outer(scale, scale))[np.ix_(seen, seen)]
                whiten = np.linalg.inv(np.linalg.cholesky(correlation)).T
                usual = np.sort(np.linalg.norm(members[:, seen] @ whiten, axis=1))
                distance = np.linalg.norm(((X[own] - mu) / scale)[:, seen] @ whiten, axis=1)
                result[k, own] = usual.searchsorted(distance) / SIMULATED_ROWS
        return result

    def is_atypical(self, X: Floats, level: float) -> Mask:
        return self.atypicality(X) > level

    def sample(self, chains: int, draws: int, rng: np.random.Generator) -> "DataTree":
        """The first `draws` of the first `chains`. NUTS is not run again, nor a draw repeated."""
        sampled = self.diagnostics
        if chains > sampled.chains or draws > sampled.draws:
            warnings.warn(
                f"NUTS made {sampled.chains} chains of {sampled.draws:,} draws, and no more are "
                f"returned. For more, fit with sampler={{'chains': {chains}, 'draws': {draws}}}.",
                stacklevel=3,
            )
        return self.trace.isel(chain=slice(chains), draw=slice(draws)).copy(deep=True)


def effective_draws(draws: ClassDraws, X: Floats) -> Floats:
    """(row,) Kish's count for the average over draws, weighted by the classes' probabilities."""
    total, squares = _log_moments(draws, X)
    return (softmax(total, axis=0) * np.exp(2 * total - squares)).sum(axis=0)


def _log_moments(draws: ClassDraws, X: Floats) -> Floats:
    """(2, class, row) logs of the sums over draws of class_prior x density, and of its square."""
    log_prior = np.log(np.maximum(draws.class_prior.T, np.finfo(float).tiny))
    moments = np.full((2, len(log_prior), len(X)), -np.inf)
    for tile in draws.tiles(X):
        terms = tile.log_density + log_prior[tile.label, tile.draws]
        top = terms.max(axis=1)
        terms -= top[:, None]
        np.exp(terms, out=terms)
        sums = np.log([terms.sum(axis=1), np.vecdot(terms, terms)]) + np.outer([1, 2], top)
        so_far = moments[:, tile.label]
        so_far[:, tile.rows] = np.logaddexp(so_far[:, tile.rows], sums)
    return moments
