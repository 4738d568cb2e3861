"""Predictions from stored draws. This module does not need PyMC."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from bayes_pp.core.density import Density, Description, Parameters
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.diagnostics import Diagnostics
from bayes_pp.densities.draws import ClassDraws, Draws, patterns

if TYPE_CHECKING:
    from xarray import DataTree

SIMULATED_ROWS = 20_000
INTERVAL_NUMBERS = 3_000_000


class FromDraws(Density):
    """A density that is known through NUTS draws."""

    tree: "DataTree"  # posterior and sample_stats
    checks: Diagnostics

    @property
    @abstractmethod
    def draws(self) -> Draws: ...

    @property
    @abstractmethod
    def predictive(self) -> Draws:
        """The draws that a prediction averages."""

    @property
    @abstractmethod
    def plugged_in(self) -> Draws:
        """One draw, of point estimates."""

    @property
    def trace(self) -> "DataTree":
        return self.tree

    @property
    def diagnostics(self) -> Diagnostics:
        return self.checks

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        """Times the mean class prior, this is E[class_prior x density]: a ratio of averages."""
        draws = self.plugged_in if plug_in else self.predictive
        total = _log_moments(draws, rows)[0]
        return (total - np.log(draws.class_prior.sum(axis=0))[:, None])[None]

    def variance(self, rows: Observations) -> Floats:
        """Over the draws, each weighted by how well it explains the row."""
        draws, result = self.draws.thinned(1000), np.empty((len(rows), self.shape[1]))
        for block in _blocks(draws, rows):
            found = draws.log_densities(rows.take(block))
            weights = softmax(found, axis=2)
            result[block] = np.vecdot(weights, (found - np.vecdot(weights, found)[..., None]) ** 2)
        return result.T[None]

    def probability_draws(
        self, rows: Observations, class_weights: Floats, learned: bool, draws: int, seed: int
    ) -> Floats | None:
        """Stored draws, resampled by how well each explains the row (Bayes' rule for x)."""
        stored, rng = self.draws, np.random.default_rng(seed)
        positions = (rng.permutation(draws) + rng.random()) / draws
        with np.errstate(divide="ignore"):
            log_prior = np.log(stored.class_prior.T if learned else class_weights[:, None])
        result = np.empty((draws, len(log_prior), len(rows)))
        for block in _blocks(stored, rows):
            for row, joint in enumerate(stored.log_densities(rows.take(block)), block.start):
                joint += log_prior
                joint = np.exp(joint - joint.max())
                evidence = joint.sum(axis=0)
                cumulative = evidence.cumsum()
                chosen = cumulative.searchsorted(positions * cumulative[-1])
                result[:, :, row] = (joint[:, chosen] / evidence[chosen]).T
        return result


@dataclass(frozen=True)
class Sampled(FromDraws, kind="sampled"):
    """Gaussian or Student-t classes."""

    STATE = dict.fromkeys(("tree", "integrated", "checks", "textbook"), ())

    tree: "DataTree"
    integrated: ClassDraws | None  # a new row's distribution, if the model integrated some out
    checks: Diagnostics
    # Under the reference prior, plugging in the mean precision gives the textbook rule.
    textbook: bool = False

    @cached_property
    def draws(self) -> ClassDraws:
        return ClassDraws.of(self.tree["posterior"].data_vars)

    @property
    def predictive(self) -> ClassDraws:
        return self.draws if self.integrated is None else self.integrated

    @cached_property
    def plugged_in(self) -> ClassDraws:
        return self.draws.averaged(self.textbook)

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, self.draws.mu.shape[1], self.draws.mu.shape[2]

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        draw = rng.integers(len(self.draws), size=(len(labels), 1))
        return self.draws.simulate(draw, labels, rng)

    def describe(self) -> list[Description]:
        return [{"kind": "sampled by NUTS"}]

    def parameters(self, draws: int, rng: np.random.Generator) -> Parameters:
        chosen = self.draws.take(np.resize(rng.permutation(len(self.draws)), draws))
        return {"mu": chosen.mu, "cov": chosen.cov} | (
            {} if chosen.nu is None else {"nu": chosen.nu}
        )

    def tail(self, rows: Observations) -> Floats:
        """The share of simulated new members that lie farther than the row from the class mean."""
        X, predictive, rng = rows.X, self.predictive, np.random.default_rng(0)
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
        return 1 - result


def effective_draws(draws: Draws, rows: Observations) -> Floats:
    """(row,) Kish's count for the average over draws, weighted by the classes' probabilities."""
    total, squares = _log_moments(draws, rows)
    return (softmax(total, axis=0) * np.exp(2 * total - squares)).sum(axis=0)


def _blocks(draws: Draws, rows: Observations) -> list[slice]:
    step = max(1, INTERVAL_NUMBERS // draws.class_prior.size)
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def _log_moments(draws: Draws, rows: Observations) -> Floats:
    """(2, class, row) logs of the sums over draws of class_prior x density, and of its square."""
    log_prior = np.log(np.maximum(draws.class_prior.T, np.finfo(float).tiny))
    moments = np.full((2, len(log_prior), len(rows)), -np.inf)
    for tile in draws.tiles(rows):
        terms = tile.log_density + log_prior[tile.label, tile.draws]
        top = terms.max(axis=1)
        terms -= top[:, None]
        np.exp(terms, out=terms)
        sums = np.log([terms.sum(axis=1), np.vecdot(terms, terms)]) + np.outer([1, 2], top)
        so_far = moments[:, tile.label]
        so_far[:, tile.rows] = np.logaddexp(so_far[:, tile.rows], sums)
    return moments
