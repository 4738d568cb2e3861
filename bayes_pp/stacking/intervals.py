"""Posterior draws of each row's class probabilities, and the intervals that are their quantiles.

A row x is evidence about the parameters too, so the posterior given x is a mixture over the row's
unknown class. Each draw therefore

1. assigns the row a class, by its predictive probabilities;
2. draws the likelihoods and the class prior from the posterior that holds the row in that class;
3. applies Bayes' rule.

The mean of the draws is then the predictive probability, whatever the likelihoods' distribution.
A single model draws its own likelihoods. A stack has no joint posterior, so its are gamma variates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayes_pp.core.density import normalise
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.stacking import constants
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
            usual = STACK_DRAWS if stack.is_stacked else SINGLE_DRAWS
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
        return _by_row(drawn / drawn.sum(axis=0, dtype=float), order)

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
        pooled = stack.pool_members(members.copy(), rows)
        mean = normalise(pooled.copy(), stack.prior(self.class_prior))
        # Of the class prior: a Dirichlet is gamma variates over their sum.
        variance = (self.class_prior is None) / stack.class_counts[:, None]
        if not stack.is_stacked:
            order = np.indices(mean.shape)[0]
            assigned = self._assign(mean)
            logs = stack.density.log_ratio_draws(rows, assigned, np.random.default_rng(self.seed))
            with np.errstate(divide="ignore"):
                logs += np.log(mean)[..., None]
            weights = np.exp(logs - logs.max(axis=0), out=logs)
        else:
            # The classes take their random numbers in an order that their names do not affect.
            order = mean.argsort(axis=0)
            variance = variance + _pooled_variance(stack, members, pooled, rows)
            variance = np.take_along_axis(variance, order, axis=0)
            mean = np.take_along_axis(mean, order, axis=0)
            assigned = self._assign(mean)
            weights = mean[..., None].astype(np.float32)
        drawn = gamma_ratios(variance, assigned, self._normals, self._exponentials)
        drawn *= weights
        drawn /= drawn.sum(axis=0)
        return mean, order, drawn

    def _assign(self, probabilities: Floats) -> Mask:
        """(class, row, draw) whether the draw assigns the row to the class."""
        below = self._uniforms[0] < probabilities[:-1].cumsum(axis=0)[..., None]
        return np.diff(below, axis=0, prepend=False, append=True)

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
        """The likeliest class comes last, and takes the first and most even coordinates."""
        return ndtri(self._uniforms[-2:0:-2])

    @cached_property
    def _exponentials(self) -> Floats:
        return -np.log(self._uniforms[-1:0:-2])


def gamma_ratios(variance: Floats, assigned: Mask, normals: Floats, exponentials: Floats) -> Floats:
    """(class, row, draw) gamma variates of mean 1 and a (class, row) `variance`, in float32.

    Their shape is 1 / variance, and grows by 1 where the row is `assigned`. A variate of the
    larger shape is nearly a normal's cube (Wilson and Hilferty, 1931), and times a uniform to the
    power `variance` it has the smaller shape. So all rows can share their random numbers.
    """
    variance = variance[..., None].astype(np.float32)
    spread = variance / (9 * (1 + variance))
    root = np.sqrt(spread) * normals.astype(np.float32)
    root += 1 - spread
    np.maximum(root, 0.01, out=root)
    ratios: Floats = np.multiply(exponentials.astype(np.float32), ~assigned)
    ratios *= -variance
    np.exp(ratios, out=ratios)
    for factor in (root, root, root, 1 + variance):
        ratios *= factor
    return ratios


def _pooled_variance(stack: Stack, members: Floats, pooled: Floats, rows: Observations) -> Floats:
    """(class, row) relative variance of a stack's likelihood.

    `members` and `pooled` are the log likelihoods of the members and of the stack. The first is
    overwritten.
    """
    class_prior = stack.class_probabilities[:, None]
    training_rows = stack.label_counts.sum()
    within = np.tensordot(stack.weights, stack.density.variance(rows), 1).clip(0)
    within *= 1 + constants.SELECTION_ROWS / training_rows

    # About the variance of the members' log odds, but from the roots of their probabilities, so
    # that it does not matter how firmly each rules a class out.
    each = normalise(members, class_prior) + 1e-30
    mean = np.tensordot(stack.weights, each, 1)
    mean_root = np.tensordot(stack.weights, np.sqrt(each), 1)
    between = 4 * np.log(np.maximum(mean / mean_root**2, 1)) / (1 - mean + 1e-9).clip(1e-9)

    # The temperature scales the log likelihoods, so its doubt grows with their square.
    probabilities = normalise(pooled.copy(), class_prior)
    logs = np.log(probabilities / class_prior + 1e-30)
    centred = logs - (probabilities * logs).sum(axis=0)
    of_temperature = centred**2 / (1 - probabilities + 1e-9)
    misfit = constants.MISFIT * (stack.temperature != 1)
    of_temperature *= constants.TEMPERATURE_ROWS / training_rows + misfit

    variance = within + constants.DISAGREEMENT * between + of_temperature
    return variance / (1 + variance / constants.MOST_VARIANCE)


def _by_row(values: Floats, order: Integers) -> Floats:
    """(class, row, ...) values whose classes stand in `order`, as (row, class, ...)."""
    return values[order.argsort(axis=0).T, np.arange(order.shape[1])[:, None]]
