"""What the stack's members said of rows that they had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_pp.core.density import normalise
from bayes_pp.core.observations import Rows, by_pattern
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.shrinkage import CLASS_COUNT
from bayes_pp.stacking import constants
from bayes_pp.stacking.folds import InnerFolds
from bayes_pp.stacking.stack import pool


@dataclass(frozen=True)
class HeldOut:
    probabilities: Floats  # (member, class, row)
    class_prior: Floats  # (class, row or 1) under which those were found
    y: Integers
    label_weights: Floats  # (row,) how many independent labels it stands for
    unseen_weights: Floats  # the same, but 0 for the rows of a lone subject, which were trained on

    @classmethod
    def of(cls, log_densities: Floats, sample: InnerFolds, class_counts: Floats) -> Self:
        """From (member, class, row of the `sample`) log densities."""
        scored = sample.scored
        rows = sample.rows.take(scored)
        stands_for = class_counts / sample.rows.class_counts  # a large class is only sampled
        weights = sample.label_weights[scored] * stands_for[rows.y] / stands_for.min()
        prior = _prior_given_missingness(rows, weights)
        probabilities = normalise(log_densities.compress(scored, axis=2), prior)
        return cls(probabilities, prior, rows.y, weights, weights * ~sample.lone[scored])

    def of_truth(self, probabilities: Floats) -> Floats:
        """(..., row) the true classes' entries of (..., class, row) probabilities."""
        return np.maximum(probabilities[..., self.y, np.arange(len(self.y))], 1e-30)

    def log_likelihood(self, weights: Floats) -> Floats:
        """(class, row) of the members, pooled with these weights, before any temperature."""
        return pool(self.probabilities, weights, constants.ROOT) - np.log(self.class_prior)

    def log_scores(self, log_likelihood: Floats) -> Floats:
        """(row,) log probability of the true class, given a (class, row) log likelihood."""
        return np.log(self.of_truth(normalise(log_likelihood.copy(), self.class_prior)))


def _prior_given_missingness(rows: Rows, weights: Floats) -> Floats:
    """(class, row or 1) the class shares among the other rows that lack the same features.

    Scored under these, a member gains nothing by favouring the class that is measured more often.
    Missingness that a category spells out is evidence like any other, and so is left to them.
    """
    own = (rows.y == np.arange(len(rows.labels))[:, None]) * weights
    counts = own.sum(axis=1, keepdims=True) + CLASS_COUNT
    if rows.has_missing:
        missing = np.isnan(rows.at_limits)
        binary = {(column != column[0]).tobytes() for column in rows.X.T[rows.level_counts == 2]}
        missing &= [(column != column[0]).tobytes() not in binary for column in missing.T]
        counts = constants.PATTERN_LABELS * counts / counts.sum() - own
        for alike, _ in by_pattern(missing):
            counts[:, alike] += own[:, alike].sum(axis=1, keepdims=True)
    return counts / counts.sum(axis=0)
