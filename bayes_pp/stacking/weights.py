"""Weights for the stack's members, from the log score of held-out labels (Yao et al., 2018)."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, softmax

from bayes_pp.core.density import normalise
from bayes_pp.core.types import Floats
from bayes_pp.stacking import constants
from bayes_pp.stacking.held_out import HeldOut

_LOG_TEMPERATURES = np.linspace(-1.2, 1.4, 27)
_LOG_POWERS = np.linspace(-1.5, 1, 6)


def fit_weights(held: HeldOut, prior: Floats, feature_scores: Floats) -> Floats:
    """(member,) weights, some of them zero, under a `prior` that is tilted to the better members.

    `feature_scores` are the held-out log densities of the first members, which are the plain ones.
    """
    of_truth = held.of_truth(held.probabilities)
    label_scores = np.log(of_truth + 0.02) @ held.label_weights  # one bad miss must not rule out
    tilt = constants.LABEL_TILT * label_scores / np.sqrt(held.label_weights.sum())
    plain = len(feature_scores)
    tilt[:plain] += np.log(0.2 + 0.8 * plain * softmax(constants.FEATURE_TILT * feature_scores))
    return _thinned(stacking_weights(of_truth, held.label_weights, softmax(np.log(prior) + tilt)))


def stacking_weights(
    probabilities: Floats, frequencies: Floats, prior: Floats, steps: int = 80
) -> Floats:
    """The posterior mode by EM, for (member, row) probabilities of the true labels."""
    weights = (prior + 0.1 / len(prior)) / 1.1
    for _ in range(steps):
        counts = weights * (probabilities @ (frequencies / (weights @ probabilities)))
        counts += constants.PRIOR_LABELS * prior
        weights = counts / counts.sum()
    return weights


def fit_temperature(held: HeldOut, weights: Floats) -> float:
    """The power that calibrates the pooled likelihood, at its logarithm's posterior mean."""
    pooled = held.log_likelihood(weights)
    return float(_power(held, pooled, _LOG_TEMPERATURES, constants.TEMPERATURE_SD))


def fit_powers(held: HeldOut) -> tuple[HeldOut, Floats]:
    """The members' probabilities with each likelihood calibrated alone, and their powers."""
    logs = np.log(held.probabilities / held.class_prior + 1e-300)
    powers = _power(held, logs, _LOG_POWERS, constants.POWER_SD)
    probabilities = normalise(powers[:, None, None] * logs, held.class_prior)
    return replace(held, probabilities=probabilities), powers


def _power(held: HeldOut, logs: Floats, grid: Floats, deviation: float) -> Floats:
    """(...,) for (..., class, row) log likelihoods, under a normal prior on the `grid` of logs."""
    scores = np.array([held.log_scores(power * logs) for power in np.exp(grid)])
    log_posterior = (scores @ held.unseen_weights).T - (grid / deviation) ** 2 / 2
    return np.exp(softmax(log_posterior, axis=-1) @ grid)


def prefer_plain(
    held: HeldOut, weights: Floats, temperature: float, feature_scores: Floats, rows: int
) -> tuple[Floats, float]:
    """With many `rows`, the plain members that fit best stand alone unless clearly beaten.

    They are hard to beat if the classes are Gaussian, while a rare class leaves the labels' score
    noisy. Returns the weights and the temperature to use.
    """
    plain = np.pad(_thinned(softmax(feature_scores)), (0, len(weights) - len(feature_scores)))
    gains = held.log_scores(temperature * held.log_likelihood(weights))
    gains -= np.log(plain @ held.of_truth(held.probabilities))
    standard_error = np.linalg.norm((gains - gains.mean()) * held.label_weights)
    needed = min(np.log(rows / constants.MANY_ROWS), 2) * min(float(standard_error), 3)
    return (plain, 1.0) if gains @ held.label_weights < needed else (weights, temperature)


def log_bayes_factor(held: HeldOut, weights: Floats, temperature: float) -> float:
    """The stack's held-out log score over that of the null member, discounted for few labels."""
    pooled = held.log_likelihood(weights)
    gains = held.log_scores(temperature * pooled) - held.log_scores(np.zeros_like(pooled))
    trust = 1 / (1 + (constants.HALF_TRUSTED_LABELS / held.unseen_weights.sum()) ** 2)
    return float(trust * gains @ held.unseen_weights)


def with_null(weights: Floats, evidence: float, class_counts: Floats) -> Floats:
    """The weights, and last the null member's: its posterior given the log Bayes factor against it.

    That is capped, so that members which are sure of the rarest class can still name it.
    """
    posterior = expit(logit(constants.NULL_PRIOR) - evidence)
    odds = class_counts.min() / class_counts.max()
    null = min(posterior, constants.NULL_MOST, constants.NULL_PER_ODDS * odds)
    null *= null > constants.DROPPED
    return np.append((1 - null) * weights, null)


def _thinned(weights: Floats) -> Floats:
    """Without the lightest members. Those of equal weight stay or go together."""
    ascending = np.sort(weights)
    lightest_kept = ascending[np.searchsorted(ascending.cumsum(), constants.DROPPED)]
    kept = weights * (weights > lightest_kept * (1 - 1e-6))
    return kept / kept.sum()
