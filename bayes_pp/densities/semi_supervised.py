"""Members that have also learned from rows without labels."""

from dataclasses import dataclass

import numpy as np

from bayes_pp.core.density import Density, Description, Wrapper, normalise, qualified
from bayes_pp.core.observations import NO_BOUNDS, Observations, Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.mixture import FEWEST_SUBJECTS

SHARE_ROWS = 10.0  # what the labelled rows' class shares are worth to those of the others
CENSORED_VALUES = "_beyond_limit_unlabelled"  # NUTS draws each of theirs; no file may hold them


@dataclass(frozen=True)
class SemiSupervised(Wrapper, kind="semi_supervised"):
    """It changes no density, and only says how the members came about."""

    STATE = {"inner": ()}

    def describe(self) -> list[Description]:
        members = qualified(self.inner.describe(), "with unlabelled rows")
        return [one | {"unlabelled": True} for one in members]

    def marginal(self, features: Integers) -> Density:
        return SemiSupervised(self.inner.marginal(features))


def share_prior(class_counts: Floats) -> Floats:
    """(class,) Dirichlet counts for the class shares among the unlabelled rows."""
    return 1 + SHARE_ROWS * class_counts / class_counts.sum()


def responsibilities(log_density: Floats, class_counts: Floats, frequencies: Floats) -> Floats:
    """(class, row) the expectation step: how much of each unlabelled row each class gets.

    A class gets nothing if that would be under three rows in effect (by Kish's count), since a
    saved model would then give them away.
    """
    shares = normalise(log_density, class_counts[:, None])
    shares *= frequencies
    squares = np.vecdot(shares, shares) + 1e-300
    shares[np.square(shares.sum(axis=1)) < FEWEST_SUBJECTS * squares] = 0
    return shares


def with_assigned(rows: Rows, others: Observations, y: Integers, weights: Floats) -> Rows:
    """The rows, followed by the `others` in the classes `y`."""
    X = np.vstack([rows.X, others.X])
    bounds = None
    if rows.bounds is not None or others.bounds is not None:
        bounds = np.hstack([_bounds(rows), _bounds(others)])
    y = np.r_[rows.y, y]
    weights = np.r_[rows.frequencies, weights]
    return Rows(X, y, weights, rows.labels, rows.features, bounds=bounds, levels=rows.levels)


def as_one_class(rows: Observations, like: Rows) -> Rows:
    """Unlabelled rows, for whatever takes `Rows`, with the features of those they are `like`."""
    y = np.zeros(len(rows), dtype=int)
    return Rows(rows.X, y, None, ("",), like.features, bounds=rows.bounds, levels=like.levels)


def _bounds(rows: Observations) -> Floats:
    return np.broadcast_to(NO_BOUNDS, (2, *rows.X.shape)) if rows.bounds is None else rows.bounds
