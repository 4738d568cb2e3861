"""Posterior draws of each row's class probabilities, and the intervals that are their quantiles.

A row x is evidence about the parameters too, so the posterior given x is a mixture over the row's
unknown class. Each draw therefore

1. assigns the row a class, by its predictive probabilities;
2. draws the likelihoods and the class prior from the posterior that holds the row in that class;
3. applies Bayes' rule.

The mean of the draws is then the predictive probability, whatever the likelihoods' distribution.
A single model draws its own likelihoods. A stack has no joint posterior, so its are log-normal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaincinv, ndtri

from bayes_pp.core.density import log_normal_ratios, normalise
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.stacking.stack import Stack

MOST_DRAWS = 100_000
# For a 95% interval. All of a stack's random numbers are Sobol points, so it needs fewer.
STACK_DRAWS = 256
SINGLE_DRAWS = 1024


@dataclass(frozen=True)
class ProbabilityDraws:
    """All rows share the random numbers, so a row's draws do not depend on the other rows."""

    stack: Stack
    class_prior: Floats | None  # None if it is estimated
    draws: int
    seed: int = 0

    @classmethod
    def for_interval(
        cls, stack: Stack, class_prior: Floats | None, prob: float, draws: int | None
    ) -> Self:
        """By default, with as many draws in each tail as a 95% interval has."""
        if not 0 < prob <= 0.999:
            raise InputError(f"prob must be above 0 and at most 0.999; got {prob!r}.")
        if draws is None:
            usual = SINGLE_DRAWS if stack.describer is None else STACK_DRAWS
            draws = max(round(usual * 0.05 / (1 - prob)), usual)
        if not 10 <= draws <= MOST_DRAWS:
            raise InputError(f"draws must be from 10 to {MOST_DRAWS:,}; got {draws:,}.")
        return cls(stack, class_prior, int(draws))

    @property
    def numbers_per_row(self) -> int:
        return self.draws * len(self.stack.class_counts) // 2 + self.stack.density.numbers_per_row

    def sample(self, rows: Observations) -> Floats:
        """(row, class, draw) probabilities."""
        _, order, drawn = self._draw(rows)
        return _by_row(drawn, order)

    def interval(self, rows: Observations, prob: float) -> Floats:
        """(row, class, 2) equal-tailed quantiles, widened if need be to hold the mean."""
        mean, order, drawn = self._draw(rows)
        drawn.sort()
        below, fraction = divmod(max((1 - prob) / 2 * self.draws - 0.5, 0), 1)
        neighbours = int(below) + np.arange(2)
        weights = np.array([1 - fraction, fraction])
        lower = np.minimum(drawn[..., neighbours] @ weights, mean)
        upper = np.maximum(drawn[..., -1 - neighbours] @ weights, mean)
        return _by_row(np.stack([lower, upper], axis=-1).clip(0, 1), order)

    def _draw(self, rows: Observations) -> tuple[Floats, Integers, Floats]:
        """The (class, row) mean and the (class, row, draw) draws, with their order of classes."""
        stack = self.stack
        members = stack.member_likelihoods(rows)
        mean = normalise(stack.pool_members(members.copy(), rows), stack.prior(self.class_prior))
        if stack.describer is None:
            order = np.indices(mean.shape)[0]
            assigned = self._assign(mean)
            logs = stack.density.log_ratio_draws(rows, assigned, np.random.default_rng(self.seed))
        else:
            # The classes take their random numbers in an order that their names do not affect.
            counts = np.broadcast_to(stack.class_counts[:, None], mean.shape)
            order = np.lexsort([mean, counts], axis=0)
            mean = np.take_along_axis(mean, order, axis=0)
            variance = np.take_along_axis(_pooled_variance(stack, members, rows), order, axis=0)
            assigned = self._assign(mean)
            logs = log_normal_ratios(variance, assigned, self._normals)
        if self.class_prior is None:
            logs += np.where(assigned, *self._log_prior_ratios)
        normalise(logs.swapaxes(0, 1), mean.T[..., None])
        return mean, order, logs

    def _assign(self, probabilities: Floats) -> Mask:
        """(class, row, draw) whether the draw assigns the row to the class."""
        below = self._uniforms[0] < probabilities.cumsum(axis=0)[..., None]
        below[-1] = True
        return np.diff(below, axis=0, prepend=False)

    @cached_property
    def _uniforms(self) -> Floats:
        """(1 + 2 x class, 1, draw) scrambled Sobol points, in random order."""
        from scipy.stats.qmc import Sobol

        rng = np.random.default_rng(self.seed + 1)
        sequence = Sobol(1 + 2 * len(self.stack.class_counts), rng=rng)
        points = sequence.random_base2((self.draws - 1).bit_length())[: self.draws]
        return rng.permutation(points).T[:, None].clip(1e-12).copy()

    @cached_property
    def _normals(self) -> Floats:
        return ndtri(self._uniforms[1 : 1 + len(self.stack.class_counts)])

    @cached_property
    def _log_prior_ratios(self) -> Floats:
        """(2, class, 1, draw) Dirichlet draws over their mean, with the row and without it."""
        counts = self.stack.class_counts
        counts = (counts if self.stack.describer is None else np.sort(counts))[:, None, None]
        gammas = gammaincinv([counts + 1, counts], self._uniforms[-len(counts) :])
        return np.log(gammas / counts + 1e-300)


def _pooled_variance(stack: Stack, members: Floats, rows: Observations) -> Floats:
    """(class, row) variance of the stack's log likelihood, from its `members`' log likelihoods."""
    within = np.tensordot(stack.weights, stack.density.variance(rows), 1)
    roots = np.sqrt(normalise(members, stack.class_probabilities[:, None]) + 1e-30)
    mean = np.tensordot(stack.weights, roots, 1)
    square = np.tensordot(stack.weights, roots**2, 1)
    between = 4 * np.log(np.maximum(square / mean**2, 1)) / (1 - square + 1e-9)
    return within + 0.6 * between


def _by_row(values: Floats, order: Integers) -> Floats:
    """(class, row, ...) values whose classes stand in `order`, as (row, class, ...)."""
    return values[order.argsort(axis=0).T, np.arange(order.shape[1])[:, None]]
