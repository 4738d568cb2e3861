"""Weights for the stack's members, from the log score of held-out labels (Yao et al., 2018)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from bayes_pp.core.density import normalise
from bayes_pp.core.types import Floats, Integers
from bayes_pp.stacking.stack import pool

PSEUDO_ROWS = 6.0  # what the prior weights are worth: small weights insure against confident errors
TILT = 0.9  # how far the prior weights lean to members that predict labels well alone
FIT_TILT = 0.2  # and among the plain ones, to those that fit the features
ROOT = 2.0
DROPPED = 0.05  # the lightest members, with this much weight in all, are not worth their time
MANY_ROWS = 500
NULL_PRIOR = 0.62
NULL_MOST = 0.7
SCEPTICISM = 10.0
PATTERN_ROWS = 10.0
# The logarithms of the powers that are tried, and the standard deviation of their normal prior.
_POOLED_POWERS = np.linspace(-1.2, 1.4, 27), 0.33


@dataclass(frozen=True)
class HeldOut:
    """What each member said of rows that it had not seen."""

    log_densities: Floats  # (member, class, row)
    y: Integers
    frequencies: Floats  # how many independent labels each stands for
    class_prior: Floats  # (class, row)

    def probabilities(self, log_likelihoods: Floats) -> Floats:
        """(..., class, row). Overwrites its argument."""
        return normalise(log_likelihoods, self.class_prior)

    def of_truth(self, probabilities: Floats) -> Floats:
        truth = self.y * len(self.y) + np.arange(len(self.y))
        return np.maximum(
            probabilities.reshape(*probabilities.shape[:-2], -1).take(truth, axis=-1), 1e-30
        )

    def power(self, log_likelihoods: Floats, grid: Floats, deviation: float) -> Floats:
        """The power that best calibrates each (..., class, row) likelihood: a posterior mean."""
        tried = (self.of_truth(self.probabilities(np.exp(one) * log_likelihoods)) for one in grid)
        scores = np.stack([np.log(one) @ self.frequencies for one in tried], axis=-1)
        return np.exp(softmax(scores - (grid / deviation) ** 2 / 2, axis=-1) @ grid)


def weigh(
    held: HeldOut, prior: Floats, feature_scores: Floats, rows: float
) -> tuple[Floats, float]:
    """The members' weights, some of them zero, and the temperature.

    `feature_scores` are the held-out log densities of the first members, which are the plain ones.
    With many `rows`, those that fit best are hard to beat if the classes are Gaussian, while a
    rare class leaves the labels' score noisy. They then stand alone unless the stack is clearly
    better.
    """
    n_plain = len(feature_scores)
    frequencies = held.frequencies
    each = held.probabilities(held.log_densities.copy())
    of_truth = held.of_truth(each)
    alone = np.log(of_truth + 0.02) @ frequencies * TILT / np.sqrt(frequencies.sum())
    alone[:n_plain] += np.log(0.2 + 0.8 * n_plain * softmax(FIT_TILT * feature_scores))
    weights = _thinned(stacking_weights(of_truth, frequencies, softmax(np.log(prior) + alone)))
    pooled = pool(each, weights, ROOT) - np.log(held.class_prior)
    temperature = float(held.power(pooled, *_POOLED_POWERS))
    if rows >= MANY_ROWS:
        plain = _thinned(softmax(feature_scores))
        theirs = plain @ held.of_truth(held.probabilities(held.log_densities[:n_plain].copy()))
        gains = np.log(held.of_truth(held.probabilities(temperature * pooled)) / theirs)
        noise = np.sqrt(np.square(gains - gains.mean()) @ frequencies**2)
        if gains @ frequencies < np.minimum(np.log(rows / MANY_ROWS), 2) * np.minimum(noise, 3):
            return np.pad(plain, (0, len(weights) - n_plain)), 1.0
    return weights, temperature


def log_bayes_factor(held: HeldOut, weights: Floats, temperature: float) -> float:
    """How much better the stack predicts the held-out labels than the class prior does."""
    each = held.probabilities(held.log_densities.copy())
    pooled = pool(each, weights, ROOT) - np.log(held.class_prior)
    prior = held.of_truth(np.broadcast_to(held.class_prior, pooled.shape))
    gains = np.log(held.of_truth(held.probabilities(temperature * pooled)) / prior)
    labels = held.frequencies.sum()
    return float(gains @ held.frequencies * labels**2 / (labels**2 + SCEPTICISM**2))


def with_null(weights: Floats, evidence: float, class_prior: Floats) -> Floats:
    """The weights, and last that of the null member, from the log Bayes factor against it.

    It is capped, so that members who are sure of the rarest class can still name it.
    """
    most = NULL_MOST * (class_prior.min() / class_prior.max()) ** (1 / ROOT)
    null = min(expit(logit(NULL_PRIOR) - evidence), most)
    null *= null > DROPPED
    return np.append((1 - null) * weights, null)


def stacking_weights(
    probabilities: Floats, frequencies: Floats, prior: Floats, steps: int = 80
) -> Floats:
    """Mixture weights by EM, for (member, row) probabilities of the true labels."""
    weights, total = (prior + 0.1 / len(prior)) / 1.1, frequencies.sum() + PSEUDO_ROWS
    for _ in range(steps):
        claimed = weights * (probabilities @ (frequencies / (weights @ probabilities)))
        weights = (claimed + PSEUDO_ROWS * prior) / total
    return weights


def _thinned(weights: Floats) -> Floats:
    ascending = np.sort(weights)
    lightest_kept = ascending[np.searchsorted(ascending.cumsum(), DROPPED)]
    kept = weights * (weights > lightest_kept * (1 - 1e-6))
    return kept / kept.sum()
