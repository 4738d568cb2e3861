"""The classes' means and their pooled covariance, with categories as columns of 0 and 1."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Parameters
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import LevelNames, Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.indicators import indicator_columns
from bayes_pp.stacking.stack import Stack

LEVEL = 0.95
MOST_DRAWS = 4_000
FEWEST_DRAWS = 400
_SIMULATED_ROWS = 1_000  # of each class, in each draw
_AT_A_TIME = 50  # features, where each is judged alone


@dataclass(frozen=True)
class Moments:
    """Of the reference member. The measurements' columns come first.

    A category has a column for each level but its first, which is the baseline.
    """

    stack: Stack
    features: tuple[str, ...]
    levels: LevelNames

    @cached_property
    def owners(self) -> Integers:
        """(column,) the feature of each."""
        return np.r_[np.flatnonzero(self._sizes == 0), self._level_owners[self._later]]

    @cached_property
    def columns(self) -> list[str]:
        return [
            self.features[owner] + (f"={self.levels[owner][level]}" if level > 0 else "")
            for owner, level in zip(self.owners.tolist(), self._indicated.tolist(), strict=True)
        ]

    @property
    def class_shares(self) -> Floats:
        return self.stack.label_counts / self.stack.label_counts.sum()

    @property
    def are_parameters(self) -> bool:
        """Whether the model has means and covariances. If not, simulated rows give them."""
        return self.stack.posterior.is_elliptical

    @property
    def exist(self) -> bool:
        try:
            return bool(self.features) and (
                self.are_parameters or bool(self._simulated(1, np.random.default_rng(0)))
            )
        except InputError:  # the user gave no way to simulate
            return False

    def coded(self, rows: Observations) -> Observations:
        return indicator_columns(rows, self.owners, self._indicated)

    def marginal(self, features: Integers) -> Self:
        if len(features) == len(self.features):
            return self
        names, levels = zip(*((self.features[at], self.levels[at]) for at in features), strict=True)
        return type(self)(self.stack.member().marginal(features), names, levels)

    def estimates(self) -> Parameters:
        if not self.features:
            raise InputError("No feature varies in the training rows, so none tells the class.")
        if self.are_parameters:
            return self.stack.posterior.estimates()
        drawn = self._simulated(100, np.random.default_rng(0))
        return {name: one.mean(axis=0, keepdims=True) for name, one in drawn.items()}

    def draws(self, rng: np.random.Generator) -> Iterator[Parameters]:
        """Posterior draws in batches. There are fewer as the features, and so their cost, grow.

        Half the draws are corrected for the small-sample bias of the inverse covariance, so an
        interval spans the corrected and the uncorrected estimate.
        """
        classes = len(self.class_shares)
        size = len(self.owners)
        dof = max(self.stack.label_counts.sum() - classes, 2 * (size + 1))
        inflation = dof / (dof - size - 1)
        draws = int(np.clip(3e8 / (classes * size**3), FEWEST_DRAWS, MOST_DRAWS))
        draws = draws if self.are_parameters else FEWEST_DRAWS
        draw = self.stack.posterior.draw if self.are_parameters else self._simulated
        for block in row_blocks(draws, classes * size**2 // 8):
            count = block.stop - block.start
            drawn = draw(count, rng)
            if self.stack.is_stacked and drawn["mu"].size:
                drawn["cov"] = self._pooled.draw(count, rng)["cov"]
            yield drawn | {"cov": drawn["cov"] * np.resize([1, inflation], (count, 1, 1, 1))}

    def of(self, drawn: Parameters) -> tuple[Floats, Floats]:
        """(draw, class, column) means, and (draw, column, column) covariance within a class."""
        means = drawn["mu"]
        within = np.einsum("k,skij->sij", self.class_shares, drawn["cov"])
        if not self._sizes.any():
            return means, within
        shares = drawn["level_probability"][..., self._later]
        owners = self._level_owners
        spread = -(shares.mT * self.class_shares) @ shares
        spread *= owners[self._later] == owners[self._later, None]
        np.einsum("sii->si", spread)[:] += self.class_shares @ shares
        measured = means.shape[2]
        added = shares.shape[2]
        within = np.pad(within, ((0, 0), (0, added), (0, added)))
        within[:, measured:, measured:] = spread
        return np.concatenate([means, shares], axis=2), within

    def log_level_ratios(self, drawn: Parameters) -> tuple[Floats, Floats]:
        """(draw, class, indicator) log shares against the first level's, and the sum of those."""
        logs = np.log(drawn.get("level_probability", drawn["mu"][..., :0]).clip(1e-300))
        firsts = logs[..., ~self._later]
        against = logs - firsts.repeat(self._sizes[self._sizes > 0], axis=2)
        return against[..., self._later], firsts.sum(axis=2)

    def separations(self) -> Floats:
        """(feature,) variance between the classes over that within, for each feature alone."""
        shares = self.class_shares
        ratios = np.zeros(len(self.features))
        for start in range(0, len(ratios), _AT_A_TIME):
            features = np.arange(len(ratios))[start : start + _AT_A_TIME]
            part = self.marginal(features)
            (means,), (within,) = part.of(part.estimates())
            between = shares @ np.square(means - shares @ means)
            np.add.at(ratios, features[part.owners], between / within.diagonal())
        return ratios

    def _simulated(self, draws: int, rng: np.random.Generator) -> Parameters:
        """The variables of `Posterior.draw`, from many rows of each draw."""
        classes = len(self.class_shares)
        measured = self._sizes == 0
        found = []
        labels = np.arange(classes).repeat(_SIMULATED_ROWS)
        levels = np.concatenate([np.arange(size) for size in self._sizes])
        for block in row_blocks(draws, len(labels) * len(measured)):
            repeated = np.tile(labels, (block.stop - block.start, 1))
            X = self.stack.feature_model.simulate(repeated, rng)
            X = X.reshape(len(X), classes, _SIMULATED_ROWS, -1)
            mu = X[..., measured].mean(axis=2)
            left = X[..., measured] - mu[:, :, None]
            shares = (X[..., self._level_owners] == levels).mean(axis=2)
            found.append((mu, left.mT @ left / _SIMULATED_ROWS, shares.clip(1e-4, 1 - 1e-4)))
        joined = map(np.concatenate, zip(*found, strict=True))
        return dict(zip(("mu", "cov", "level_probability"), joined, strict=True))

    @cached_property
    def _pooled(self) -> NormalWishart:
        """A posterior of the pooled covariance, with only the rows' degrees of freedom.

        A stack's member may have a strong prior from those same rows, and so be too sure of it.
        """
        found = self.estimates()
        counts = self.stack.label_counts
        (mu,) = found["mu"]
        within = np.tensordot(self.class_shares, found["cov"][0], 1)
        dof = np.array([max(counts.sum() - len(counts), 1.5 * len(within) + 2)])
        return NormalWishart("lda", counts, mu, counts + 1, dof, dof * within[None])

    @cached_property
    def _sizes(self) -> Integers:
        return np.array([len(own) for own in self.levels], dtype=int)

    @cached_property
    def _level_owners(self) -> Integers:
        return np.arange(len(self._sizes)).repeat(self._sizes)

    @cached_property
    def _later(self) -> np.ndarray:
        """(level,) False for each category's first."""
        return np.diff(self._level_owners, prepend=-1) == 0

    @cached_property
    def _indicated(self) -> Integers:
        """(column,) the level, or -1 for a measurement."""
        levels = [level for size in self._sizes.tolist() for level in range(1, size)]
        return np.array([-1] * int((self._sizes == 0).sum()) + levels, dtype=int)


def with_interval(estimate: Floats, draws: Floats) -> dict[str, Floats]:
    """Flat columns for a table, with equal-tailed intervals."""
    lower, upper = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    return {"estimate": estimate.ravel(), "lower": lower.ravel(), "upper": upper.ravel()}
