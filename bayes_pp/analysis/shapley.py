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
    """Sets of features, each paired with its complement. The single features come first.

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
        mass = 1 / (possible * (features - possible))  # the Shapley kernel's, of each size
        count = max(pairs - features, features)
        at = (mass / mass.sum()).cumsum().searchsorted((np.arange(count) + 0.5) / count)
        drawn = rng.random((count, features)).argsort(axis=1) < possible[at, None]
        weights = np.repeat(
            [2 / (features * (features - 1)), mass.sum() / count], [features, count]
        )
        return cls(np.concatenate([singles, drawn]), weights, np.arange(len(weights)) >= features)

    @property
    def sets(self) -> Mask:
        """(set, feature) the empty set and the `members`, then the complements of those."""
        sets = np.pad(self.members, ((1, 0), (0, 0)))
        return np.concatenate([sets, ~sets])

    def shares(self, values: Floats, known: Mask) -> tuple[Floats, Floats]:
        """(row, feature) Shapley values, and their Monte Carlo standard errors.

        `values` is (set, row), for `sets`. A feature that is not `known` in a row gets nothing:
        the weights are a mixture of independent coin tosses, so they hold for any subset too.
        """
        contrasts = np.subtract(*np.split(values, 2))
        shares, errors = np.zeros((2, *known.shape))
        root = np.sqrt(self.weights)[:, None]
        for rows, features in by_pattern(~known):
            if not (size := len(features)):
                continue
            total = -contrasts[0, rows]
            members = self.members[:, features]
            filled = members.mean(axis=1, keepdims=True)
            # What depends on a set's size alone moves no share, but would add noise.
            by_size = (2 * filled - 1) ** (2 * np.arange(_SIZE_TERMS) + 1)
            design = root * np.hstack([members - filled, by_size])
            response = root * (contrasts[1:, rows] / 2 - (filled - 0.5) * total)
            solver = np.linalg.pinv(design, rtol=1e-9)
            fit = solver @ response
            cells = np.ix_(rows, features)
            shares[cells] = (fit[:size] + total / size).T
            # The HC3 standard errors of the regression.
            leverage = np.vecdot(design, solver.T)[:, None]
            residuals = (
                self.sampled[:, None] * (response - design @ fit) / (1 - leverage).clip(1e-3)
            )
            errors[cells] = np.sqrt(solver[:size] ** 2 @ residuals**2).T
        return shares, errors
