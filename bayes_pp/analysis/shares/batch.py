"""The posterior of one batch: the known classes' shares, and the share that fits none of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaln, softmax

from bayes_pp.analysis.shares import hamiltonian
from bayes_pp.analysis.shares.mixture import ShareModel, in_cells, most_likely
from bayes_pp.core.types import Floats
from bayes_pp.stacking.baseline import LEVELS, Baseline
from bayes_pp.stacking.stack import Stack

UNKNOWN_PRIOR = 0.1  # a in Beta(a, 1): most batches hold next to none, and some hold many
PRIOR_UNUSUAL = 2.0  # rows, with as many usual ones as give a level's nominal rate
GRID = 2000
MISMATCH = 3.5  # standard errors
MISMATCH_IF_INCOMPLETE = 1.5  # since missing values make it likely
NEGLIGIBLE = 0.005  # an unknown share


@dataclass(frozen=True)
class BatchPosterior:
    model: ShareModel
    known_shares: Floats  # (draw, class), among the subjects of known classes
    unknown: Floats  # (draw,)
    is_mismatched: bool  # the scores are not those of any mixture of the baseline's

    @classmethod
    def of(
        cls,
        stack: Stack,
        logs: Floats,
        atypicality: Floats,
        weights: Floats,
        is_incomplete: bool,
        rng: np.random.Generator,
    ) -> Self:
        """From (row, class) log likelihoods. The `weights` of a subject's rows sum to 1."""
        baseline = stack.baseline
        unknown, weights = _set_aside(stack, logs, atypicality, weights, rng)
        scores, counts = in_cells(logs, weights)
        limit = MISMATCH_IF_INCOMPLETE if is_incomplete else MISMATCH
        is_mismatched = baseline is not None and _excess_impurity(scores, counts, baseline) > limit
        if baseline is None or is_mismatched:
            model = ShareModel.tempered(scores, counts, stack.label_counts)
        else:
            model = ShareModel.of(scores, counts, baseline)
        return cls(model, model.sample(rng), unknown, is_mismatched)

    @property
    def shares(self) -> Floats:
        """(draw, class), of the whole batch."""
        return self.known_shares * (1 - self.unknown[:, None])


def surely(draws: Floats) -> float:
    """The share that nearly all draws exceed."""
    return float(np.quantile(draws, 0.025))


def _set_aside(
    stack: Stack, logs: Floats, atypicality: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws of the unknown share, and the rows' weights among the known classes."""
    baseline = stack.baseline
    sizes = stack.label_counts + 0.5 if baseline is None else baseline.counts.sum(axis=0)
    rates = np.outer(1.5 * (1 - LEVELS), sizes > 0) if baseline is None else baseline.unusual
    unusual = atypicality > LEVELS[:, None]
    rough = most_likely(*in_cells(logs, weights * np.where(unusual.any(axis=0), 1e-9, 1)))
    size = 1 / float(rough**2 @ (1 / sizes))
    worth = size + PRIOR_UNUSUAL / (1 - LEVELS)
    expected = (size * rates @ rough + PRIOR_UNUSUAL) / worth
    by_level = [
        _unknown(weights @ flagged, weights @ ~flagged, rate, rows, rng)
        for flagged, rate, rows in zip(unusual, expected, worth, strict=True)
    ]
    # Taking whichever level finds more would overstate the share, so the lower must surely do so.
    far, near = by_level
    level = int(surely(near) > (np.median(far) if surely(far) > NEGLIGIBLE else NEGLIGIBLE))
    unknown = by_level[level]
    if surely(unknown) <= NEGLIGIBLE:
        return unknown, weights
    # Nothing tells which unusual rows are known, so each class's other rows stand for its own.
    usual = (1 - rates[level]).clip(0.5)
    return unknown, weights * np.where(
        unusual[level], 1e-9, (usual @ rough / usual)[logs.argmax(axis=1)]
    )


def _unknown(
    unusual: float, usual: float, rate: float, size: float, rng: np.random.Generator
) -> Floats:
    """Draws of the unknown share, from a grid.

    Unknown rows are unusual, and known ones are so at a `rate` that `size` rows showed. So the
    batch's rate is unknown + (1 - unknown) rate. With a Beta of that mean and variance, the count
    of `unusual` rows is beta-binomial.
    """
    edges = np.sin(np.linspace(0, np.pi / 2, GRID + 1)) ** 2  # finer at both ends
    unknown = edges[:-1]
    mean = unknown + (1 - unknown) * rate
    concentration = mean * (size + 1) / ((1 - unknown) * rate) - 1
    a = concentration * mean
    b = concentration - a
    prior = np.diff(edges**UNKNOWN_PRIOR)
    chances = softmax(np.log(prior) + betaln(a + unusual, b + usual) - betaln(a, b))
    return rng.choice(unknown, hamiltonian.CHAINS * hamiltonian.DRAWS, p=chances)


def _excess_impurity(scores: Floats, counts: Floats, baseline: Baseline) -> float:
    """By how many standard errors the rows are harder to tell apart than the baseline's.

    Hybrids are, and so are rows that lack features. The measure is the scores' Gini impurity.
    """
    sizes = baseline.counts.sum(axis=0)
    shares = most_likely(scores, counts)
    impurity = 1 - np.square(baseline.scores).sum(axis=1)
    means = impurity @ baseline.counts / sizes
    variances = impurity**2 @ baseline.counts / sizes - means**2 + 0.01
    excess = np.average(1 - np.square(scores).sum(axis=1), weights=counts) - shares @ means
    variance = variances @ (shares / counts.sum() + shares**2 / sizes) + 0.01**2
    return float(excess / np.sqrt(variance))
