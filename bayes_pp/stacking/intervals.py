"""Bounds on one row's P(class | x, parameters) over the posterior."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, softmax

from bayes_pp.core.density import normalise
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Seed
from bayes_pp.stacking.stack import Stack, pool


@dataclass(frozen=True)
class Intervals:
    """With equal tails, widened where needed to hold the predictive probability."""

    stack: Stack
    class_prior: Floats | None
    prob: float
    draws: int
    seed: int

    @classmethod
    def of(
        cls, stack: Stack, class_prior: Floats | None, prob: float, draws: int | None, seed: Seed
    ) -> Self:
        if not 0 < prob <= 0.999:
            raise InputError(f"prob must be above 0 and at most 0.999; got {prob!r}.")
        draws = max(round(50 / (1 - prob)), 1000) if draws is None else int(draws)
        if not 10 <= draws <= 100_000:
            raise InputError(f"draws must be from 10 to 100,000; got {draws:,}.")
        # The draws only integrate, so even an unseeded classifier gives the same interval twice.
        fixed = abs(int(seed)) if isinstance(seed, int | np.integer) else 0
        return cls(stack, class_prior, prob, draws, fixed)

    @property
    def drawn(self) -> bool:
        """A single model's probabilities are drawn, where it can. A stack's need no draws."""
        return self.stack.describer is None

    @property
    def numbers_per_row(self) -> int:
        size = self.stack.density.numbers_per_row
        return (
            self.draws * len(self.stack.class_counts) // 2 + size // 8 if self.drawn else 3 * size
        )

    def __call__(self, rows: Observations) -> Floats:
        """(row, class, 2)."""
        mean, learned = self.stack.probabilities(rows, self.class_prior), self.class_prior is None
        bounds, left = np.empty((2, *mean.shape)), np.ones(len(rows), dtype=bool)
        plain = ~rows.censored.any(axis=1)  # a row's method must not depend on its neighbours
        if self.drawn and plain.any():
            weights = self.stack.class_counts if self.class_prior is None else self.class_prior
            asked = Observations(rows.X[plain]), weights, learned, self.draws, self.seed
            if (drawn := self.stack.density.probability_draws(*asked)) is not None:
                tail = max(round((1 - self.prob) / 2 * (self.draws + 1)) - 1, 0)
                bounds[..., plain], left = np.sort(drawn.T.copy()).T[[tail, -1 - tail]], ~plain
        if left.any():
            margins = _margins(self.stack, rows.take(left), learned, self.prob)
            bounds[..., left] = expit(_log_odds(mean[:, left]) + margins) * (mean[:, left] > 0)
        return np.stack([np.minimum(bounds[0], mean).T, np.maximum(bounds[1], mean).T], axis=-1)


def _margins(stack: Stack, rows: Observations, learned: bool, prob: float) -> Floats:
    """(2, class, row) offsets in log odds, which another class prior shifts as a whole.

    Each member has a normal margin from its own parameters. On either side, the margins are
    measured from the pooled value, so that disagreement between the members widens them.
    """
    each = normalise(stack.member_likelihoods(rows), stack.class_probabilities[:, None])
    variance = stack.density.variance(rows)
    if stack.powers is not None:  # a member that needed softening is no surer for it
        variance *= np.maximum(stack.powers, 1)[:, None, None] ** 2
    # The other classes count by their shares of the rest. The likeliest stands apart, for accuracy.
    likeliest = np.arange(each.shape[1])[:, None] == each.argmax(axis=1)[:, None]
    others = np.where(likeliest, 0, each + 1e-100)
    rest, parts = others.sum(axis=1, keepdims=True), others * others * variance
    total = (each * each * variance).sum(axis=1, keepdims=True)
    variance += np.where(
        likeliest,
        parts.sum(axis=1, keepdims=True) / rest**2,
        (total - parts) / np.maximum(1 - each, 0.5) ** 2,
    )
    width = ndtri((1 + prob) / 2)
    margin = width * np.sqrt(np.maximum(variance, 0))
    pooled = softmax(pool(each, stack.weights, stack.root), axis=0)
    apart = width * (_log_odds(each) - _log_odds(pooled))
    sides, squares = np.array([-1.0, 1.0])[:, None, None], np.empty((2, *pooled.shape))
    for square, side, own, whole in zip(
        squares, sides, (1 - each, each), (1 - pooled, pooled), strict=True
    ):
        reach = np.maximum(np.minimum(margin, _farthest(own, prob)) + side * apart, 0)
        square[:] = np.tensordot(stack.weights, reach * reach, 1) * max(stack.temperature, 1) ** 2
        np.minimum(square, _farthest(whole, prob) ** 2, out=square)
    # A mean probability near 0 or 1 is set by the doubtful tail, so most of the posterior lies
    # farther out (the probit approximation to the mean of a logit-normal).
    centre = stack.temperature * _log_odds(pooled)
    outward = np.maximum(sides * centre, 0) * (np.sqrt(1 + np.pi / 8 * squares / width**2) - 1)
    if learned:
        counts = stack.class_counts[:, None]
        quantiles = betaincinv(counts, counts.sum() - counts, (1 + sides * prob) / 2)
        squares += (_log_odds(quantiles) - _log_odds(counts / counts.sum())) ** 2
    return sides * (np.sqrt(squares) + outward)


def _farthest(probabilities: Floats, prob: float) -> Floats:
    """How far above its mean, in log odds, a probability's bound can lie (Markov's inequality)."""
    tail = (1 - prob) / 2
    return np.log((1 - probabilities + 1e-15) / np.maximum(tail - probabilities, 1e-30))


def _log_odds(probabilities: Floats) -> Floats:
    return logit(probabilities.clip(1e-15, 1 - 1e-15))
