"""The posterior of one batch: the known classes' shares, and the share that fits none of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from bayes_pp.analysis.shares import hamiltonian
from bayes_pp.analysis.shares.mixture import ShareModel, in_cells
from bayes_pp.core.types import Floats
from bayes_pp.stacking.baseline import LEVELS, Baseline
from bayes_pp.stacking.stack import Stack

UNKNOWN_PRIOR = 0.2, 2.0  # a Beta: most batches hold next to none, and some hold many
PROPOSALS = 20_000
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
    rough = _most_likely(*in_cells(logs, weights * np.where(unusual.any(axis=0), 1e-9, 1)))
    size = 1 / float(rough**2 @ (1 / sizes))
    by_level = [
        _unknown(weights @ flagged, weights.sum(), rate, size, rng)
        for flagged, rate in zip(unusual, rates @ rough, strict=True)
    ]
    level = int(np.argmax([max(surely(draws), NEGLIGIBLE) for draws in by_level]))
    unknown = by_level[level]
    if surely(unknown) <= NEGLIGIBLE:
        return unknown, weights
    # Nothing tells which unusual rows are known, so each class's other rows stand for its own.
    usual = (1 - rates[level]).clip(0.5)
    return unknown, weights * np.where(
        unusual[level], 1e-9, (usual @ rough / usual)[logs.argmax(axis=1)]
    )


def _most_likely(scores: Floats, counts: Floats) -> Floats:
    """(class,) shares by EM, with the scores taken as they are (Saerens et al., 2002)."""
    shares = np.ones(scores.shape[1])
    for _ in range(30):
        shares = shares * (counts / (scores @ shares) @ scores) + 0.5
        shares /= shares.sum()
    return shares


def _unknown(
    unusual: float, total: float, rate: float, size: float, rng: np.random.Generator
) -> Floats:
    """Draws of the unknown share.

    Unknown rows are unusual, and known ones are so at a `rate` that `size` baseline rows showed.
    So the batch's rate is unknown + (1 - unknown) rate. The draws are resampled by importance.
    """
    unknown = rng.beta(*UNKNOWN_PRIOR, PROPOSALS)
    overall = rng.beta(unusual + 1, max(total - unusual, 0) + 1, PROPOSALS)
    unknown[0] = overall[0] / 2  # so that one is possible
    of_known = (overall - unknown) / (1 - unknown)
    possible = of_known > 0
    unknown = unknown[possible]
    of_known = of_known[possible]
    logs = rate * size * np.log(of_known) + ((1 - rate) * size + 10) * np.log1p(-of_known)
    chances = softmax(logs - np.log1p(-unknown))
    return rng.choice(unknown, hamiltonian.CHAINS * hamiltonian.DRAWS, p=chances)


def _excess_impurity(scores: Floats, counts: Floats, baseline: Baseline) -> float:
    """By how many standard errors the rows are harder to tell apart than the baseline's.

    Hybrids are, and so are rows that lack features. The measure is the scores' Gini impurity.
    """
    sizes = baseline.counts.sum(axis=0)
    shares = _most_likely(scores, counts)
    impurity = 1 - np.square(baseline.scores).sum(axis=1)
    means = impurity @ baseline.counts / sizes
    variances = impurity**2 @ baseline.counts / sizes - means**2 + 0.01
    excess = np.average(1 - np.square(scores).sum(axis=1), weights=counts) - shares @ means
    variance = variances @ (shares / counts.sum() + shares**2 / sizes) + 0.01**2
    return float(excess / np.sqrt(variance))
