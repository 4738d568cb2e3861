"""What an engine hands the classifier."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from bayes_pp.core.types import Floats, Mask

if TYPE_CHECKING:
    from xarray import DataTree

DIMS = {
    "class_prior": ["class_label"],
    "mu": ["class_label", "feature"],
    "cov": ["class_label", "feature", "feature_bis"],
}


class Posterior(Protocol):
    """A fitted stack of members; a single model is a stack of one.

    `X` is a block of rows, (row, feature), in the data's units, and NaN is integrated out.
    Implementations are frozen dataclasses of arrays, plain values, DataTrees and other such
    dataclasses, which is what lets them be saved without pickle.
    """

    @property
    def member_weights(self) -> Floats:
        """(member,), summing to 1."""

    @property
    def class_probabilities(self) -> Floats:
        """(class,) posterior mean of the class prior."""

    @property
    def numbers_per_row(self) -> int:
        """About how many floats `log_density` holds at once for each row; sizes the blocks."""

    def log_density(self, X: Floats, plug_in: bool) -> Floats:
        """(member, class, row) log class-conditional densities, as a new array."""

    def probability_draws(
        self, X: Floats, class_prior: Floats | None, draws: int, seed: int
    ) -> Floats:
        """(draw, class, row) draws of P(class | x, parameters), whose mean is the predictive.

        `class_prior` replaces the posterior over the class prior. With the same seed, a row's
        draws do not depend on the other rows of the block. Only each class's own distribution
        is meant, not the joint one.
        """

    def atypicality(self, X: Floats) -> Floats:
        """(class, row) probability that a new member of the class is more typical than the row."""

    def is_atypical(self, X: Floats, level: float) -> Mask:
        """`atypicality(X) > level`, which an engine may know at less cost."""

    def sample(self, chains: int, draws: int, rng: np.random.Generator) -> "DataTree":
        """Labelled draws: a `posterior` group with at least the variables in DIMS."""


def normalise(log_density: Floats, class_weights: Floats) -> Floats:
    """Bayes' rule: turn (member, class, row) log densities into class probabilities, in place.

    `class_weights`, (class, row or 1), are proportional to the class prior.
    """
    with np.errstate(divide="ignore"):
        log_density += np.log(class_weights)
    log_density -= log_density.max(axis=1, keepdims=True)
    probabilities = np.exp(log_density, out=log_density)
    probabilities *= 1 / probabilities.sum(axis=1, keepdims=True)
    return probabilities
