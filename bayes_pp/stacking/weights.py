"""Weights for the stack's members, from the log score of held-out labels (Yao et al., 2018)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bayes_pp.core.density import normalise
from bayes_pp.core.types import Floats, Integers

PSEUDO_ROWS = 8.0  # what the prior weights are worth: small weights insure against confident errors
TILT = 1.2
DROPPED = 0.03  # the lightest members, with this much weight in all, are not worth their time
_TEMPERATURES = np.linspace(-0.7, 0.9, 17)  # their logarithms
_TEMPERATURE_SD = 0.3
MANY_ROWS = 500


@dataclass(frozen=True)
class HeldOut:
    """What each member said of rows that it had not seen."""

    probabilities: Floats  # (member, class, row)
    y: Integers
    frequencies: Floats  # how many training rows each stands for
    class_prior: Floats

    @cached_property
    def of_truth(self) -> Floats:
        return np.maximum(self.probabilities[:, self.y, np.arange(len(self.y))], 1e-30)

    def tempered(self, weights: Floats) -> tuple[float, float]:
        """The posterior mean of the pooled likelihood's power, and the log score there."""
        prior = self.class_prior[:, None]
        pooled = np.log(np.tensordot(weights, self.probabilities, 1) / prior + 1e-300)
        each = normalise(np.exp(_TEMPERATURES)[:, None, None] * pooled, prior)
        scores = np.log(each[:, self.y, np.arange(len(self.y))] + 1e-300) @ self.frequencies
        belief = scores - (_TEMPERATURES / _TEMPERATURE_SD) ** 2 / 2
        belief = np.exp(belief - belief.max())
        mean = belief @ _TEMPERATURES / belief.sum()
        return float(np.exp(mean)), float(np.interp(mean, _TEMPERATURES, scores))


def weigh(held: HeldOut, prior: Floats, fit: Floats, rows: float) -> tuple[Floats, float]:
    """The members' weights, some of them zero, and the temperature.

    `fit` is the held-out log density of the features, for the first members: the plain ones.
    With many `rows`, those that fit best are hard to beat if the classes are Gaussian, while a
    rare class leaves the labels' score noisy. They then stand alone unless the stack is clearly
    better.
    """
    # Members that score well alone get more of the prior weight.
    alone = np.log(held.of_truth + 0.02) @ held.frequencies * TILT / np.sqrt(held.frequencies.sum())
    prior = prior * np.exp(alone - alone.max())
    weights = stacking_weights(held.of_truth, held.frequencies, prior / prior.sum())
    weights = _thinned(weights)
    temperature, score = held.tempered(weights)
    if rows < MANY_ROWS:
        return weights, temperature
    plain = _thinned(np.pad(softmax(fit), (0, len(weights) - len(fit))))
    gains = np.log(weights @ held.of_truth / (plain @ held.of_truth))
    gain = score - np.log(plain @ held.of_truth) @ held.frequencies
    noise = np.sqrt(np.square(gains - gains.mean()) @ held.frequencies**2)
    if gain < min(np.log(rows / MANY_ROWS), 2.0) * min(noise, 3.0):
        return plain, 1.0
    return weights, temperature


def stacking_weights(
    probabilities: Floats, frequencies: Floats, prior: Floats, steps: int = 50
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
