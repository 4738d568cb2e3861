"""Simulated rows whose classes are no further apart than the evidence supports."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from bayes_pp.analysis.moments import Moments
from bayes_pp.core.types import Floats, Integers

FEWEST_FEATURES = 20  # from which to learn how large true differences are
_RATIOS = np.r_[0, np.geomspace(0.1, 1e4, 21)]  # of a true difference's variance to its error's
_STEPS = 200


@dataclass(frozen=True)
class Simulator:
    """Under a vague prior, chance differences between class means add up over many features, and
    every posterior draw is easy to classify. With few rows a feature, the measurements' means are
    therefore drawn under a prior that is learned from all of them (empirical Bayes).
    """

    moments: Moments
    measured: Integers  # those whose means are drawn so
    means: Floats  # (class, measurement)
    errors: Floats  # (class, measurement) their posterior standard deviations
    deviations: Floats  # (measurement,) within a class

    @classmethod
    def of(cls, moments: Moments) -> Self:
        counts = moments.stack.label_counts.clip(1)
        measured = np.flatnonzero([not own for own in moments.levels])
        if len(measured) < max(FEWEST_FEATURES, counts.sum() / 4) or not moments.are_parameters:
            return cls(moments, measured[:0], *np.empty((3, 0)))
        means, variances, _ = moments.marginal(measured).each_alone()
        centre = moments.class_shares @ means
        kept = _kept(counts @ np.square(means - centre) / variances, len(counts) - 1)
        errors = np.sqrt(kept * variances / counts[:, None])
        return cls(moments, measured, centre + kept * (means - centre), errors, np.sqrt(variances))

    def __call__(self, labels: Integers, rng: np.random.Generator) -> Floats:
        """As `Density.simulate`, where every draw has the same labels."""
        X = self.moments.stack.feature_model.simulate(labels, rng)
        for label, (means, errors) in enumerate(zip(self.means, self.errors, strict=True)):
            own = np.flatnonzero(labels[0] == label)
            cells = np.ix_(np.arange(len(X)), own, self.measured)
            spread = np.hypot(errors, self.deviations / np.sqrt(len(own)))
            wanted = rng.normal(means, spread, (len(X), 1, len(means)))
            X[cells] += wanted - X[cells].mean(axis=1, keepdims=True)
        return X


def _kept(squares: Floats, dof: int) -> Floats:
    """(feature,) the expected share of a difference that is real. `squares` are chi-square under
    chance; the mixture of their true scales is found by expectation-maximisation."""
    scales, prior = 1 + _RATIOS[:, None], np.full(len(_RATIOS), 1 / len(_RATIOS))
    likelihood = softmax(-(squares / scales + dof * np.log(scales)) / 2, axis=0)
    for _ in range(_STEPS):
        posterior = prior[:, None] * likelihood
        posterior /= posterior.sum(axis=0)
        prior = posterior.mean(axis=1)
    return _RATIOS / (1 + _RATIOS) @ posterior
