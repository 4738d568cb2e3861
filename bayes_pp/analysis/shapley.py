"""Shapley values: a total shared among features by what each adds, averaged over all orders."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import comb

from bayes_pp.core.observations import by_pattern
from bayes_pp.core.types import Floats, Mask

_SIZE_TERMS = 4


@dataclass(frozen=True)
class Coalitions:
    """Sets of features, each of which stands with its complement. The single features come first.

    Shapley values are a weighted regression on membership (Charnes and others, 1988). With the
    complements, that is exact for effects of up to two features at a time, whatever the sample.
    """

    members: Mask  # (pair, feature)
    weights: Floats  # (pair,)
    sampled: Mask  # (pair,) False where all sets of that size are present

    @classmethod
    def of(cls, features: int, pairs: int, rng: np.random.Generator) -> Self:
        """All sets, if about `pairs` allows; otherwise a sample of each size."""
        singles = np.eye(features, dtype=bool)
        if 2 ** min(features - 1, 62) <= pairs or features < 4:
            halves = (np.arange(2 ** (features - 1))[:, None] >> np.arange(features)) % 2 == 1
            sizes = halves.sum(axis=1)
            members = np.concatenate([singles, halves[(sizes > 1) & (sizes < features - 1)]])
            sizes = members.sum(axis=1)
            weights = 1 / (comb(features, sizes) * sizes * np.maximum(features - sizes, 1))
            return cls(members, weights, np.zeros(len(members), dtype=bool))
        possible = np.arange(2, features - 1)
        mass, count = 1 / (possible * (features - possible)), max(pairs - features, features)
        chances = mass / mass.sum()
        at = chances.cumsum().searchsorted((np.arange(count) + 0.5) / count)
        drawn = rng.random((count, features)).argsort(axis=1) < possible[at, None]
        weights = np.r_[
            np.full(features, 2 / (features * (features - 1))), mass[at] / (count * chances[at])
        ]
        return cls(np.concatenate([singles, drawn]), weights, np.arange(len(weights)) >= features)

    @property
    def sets(self) -> Mask:
        """(2 x pair, feature) the sets, then their complements."""
        return np.concatenate([self.members, ~self.members])

    def shares(self, values: Floats, totals: Floats, known: Mask) -> tuple[Floats, Floats]:
        """(row, feature) shares of the (row,) `totals`, and their Monte Carlo standard errors.

        `values` is (set, row), for `sets`. A feature that is not `known` in a row gets nothing:
        the weights are a mixture of independent coin tosses, so they hold for any subset too.
        """
        gaps = (values[: len(self.members)] - values[len(self.members) :]) / 2
        shares, errors = np.zeros((2, *known.shape))
        for rows, features in by_pattern(~known):
            if not len(features):
                continue
            members = self.members[:, features]
            filled = members.mean(axis=1, keepdims=True)
            design, beyond_even = members - filled, gaps[:, rows] - (filled - 0.5) * totals[rows]
            # What depends on a set's size alone moves no share, but would add noise.
            by_size = (2 * filled - 1) ** (2 * np.arange(_SIZE_TERMS) + 1)
            root = np.sqrt(self.weights)[:, None]
            design, beyond_even = root * np.hstack([design, by_size]), root * beyond_even
            solver = np.linalg.pinv(design, rtol=1e-9)
            fit, cells = solver @ beyond_even, np.ix_(rows, features)
            shares[cells] = (fit[: len(features)] + totals[rows] / len(features)).T
            leverage = np.vecdot(design, solver.T)[self.sampled, None]
            misses = (beyond_even - design @ fit)[self.sampled] / np.maximum(1 - leverage, 1e-3)
            errors[cells] = np.sqrt(solver[: len(features), self.sampled] ** 2 @ misses**2).T
        return shares, errors
