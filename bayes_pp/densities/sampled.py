"""Predictions from stored draws. This module does not need PyMC."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Density, Description
from bayes_pp.core.observations import Observations, by_pattern
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.diagnostics import Diagnostics
from bayes_pp.densities.draws import ClassDraws, Draws

if TYPE_CHECKING:
    from xarray import DataTree

SIMULATED_ROWS = 20_000


class FromDraws(Density):
    """A density that is known through NUTS draws."""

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

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        """Times the mean class prior, this is E[class_prior x density]: a ratio of averages."""
        draws = self.plugged_in if plug_in else self.predictive
        total = _log_moments(draws, rows)[0]
        return (total - np.log(draws.class_prior.sum(axis=0))[:, None])[None]

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        """Stored draws, resampled by the row's density in the class assigned to it."""
        stored = self.draws
        draws = assigned.shape[2]
        positions = (rng.permutation(draws) + rng.random()) / draws
        logs = np.empty(assigned.shape)
        for block in row_blocks(len(rows), stored.class_prior.size // 4):
            found = np.maximum(stored.log_densities(rows.take(block)), -1e300)
            for row, shares in enumerate(softmax(found, axis=2), block.start):
                # Each class's shares sum to 1, so class k takes up the range from k to k + 1.
                places = assigned[:, row].argmax(axis=0) + positions
                chosen = shares.cumsum().searchsorted(places) % len(stored)
                logs[:, row] = np.log(shares[:, chosen] + 1e-300)
        return logs


@dataclass(frozen=True)
class Sampled(FromDraws, kind="sampled"):
    """Gaussian or Student-t classes."""

    STATE = dict.fromkeys(("tree", "integrated", "checks", "textbook"), ())

    tree: "DataTree"  # posterior and sample_stats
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

    def tail(self, rows: Observations) -> Floats:
        """The share of simulated new rows that lie farther than the row from the class mean."""
        X = rows.X
        predictive = self.predictive
        rng = np.random.default_rng(0)
        mean = predictive.averaged()
        groups = [(own, seen) for own, seen in by_pattern(np.isnan(X)) if len(seen)]
        result = np.zeros((mean.mu.shape[1], len(X)))
        sources = np.arange(SIMULATED_ROWS) * len(predictive) // SIMULATED_ROWS
        for k, (mu, cov) in enumerate(zip(mean.mu[0], mean.cov[0], strict=True)):
            scale = np.sqrt(cov.diagonal())
            simulated = (predictive.simulate(sources, np.array(k), rng) - mu) / scale
            for own, seen in groups:
                correlation = (cov / np.outer(scale, scale))[np.ix_(seen, seen)]
                whiten = np.linalg.inv(np.linalg.cholesky(correlation)).T
                usual = np.sort(np.linalg.norm(simulated[:, seen] @ whiten, axis=1))
                distance = np.linalg.norm(((X[own] - mu) / scale)[:, seen] @ whiten, axis=1)
                result[k, own] = usual.searchsorted(distance) / SIMULATED_ROWS
        return 1 - result


def effective_draws(draws: Draws, rows: Observations) -> Floats:
    """(row,) Kish's count for the average over draws, weighted by the classes' probabilities."""
    total, squares = _log_moments(draws, rows)
    return (softmax(total, axis=0) * np.exp(2 * total - squares)).sum(axis=0)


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
