"""A batch as a mixture of the classes' scores: the density ratio model of Qin (1999).

The cells of the batch and of the baseline are the points on which every class has its
distribution. A class gives a cell a common mass times its own score there, to a power. The
common mass is the empirical one, tilted by an offset for each class.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayes_pp.analysis.shares import hamiltonian
from bayes_pp.core.types import Floats
from bayes_pp.stacking.baseline import Baseline, as_scores, cell_means

if TYPE_CHECKING:
    import pymc

# Chosen on the development data of benchmarks/panel.py.
LABEL_WORTH = 0.3  # of a held-out score, which is of a fold's fit and helped to choose the model
MOST_PER_LABEL = 100  # subjects that a batch counts for, per baseline subject of one class
MOST_PER_ROW = 0.55  # without a baseline, per training row
POWER_SD = 0.6  # of its logarithm
OFFSET_SD = 0.4
MOST_CELLS = 400


@dataclass(frozen=True)
class ShareModel:
    logs: Floats  # (class, cell) log scores
    batch: Floats  # (cell,) counts
    labelled: Floats | None  # (class, cell) counts; without them the scores are taken as they are

    @classmethod
    def of(cls, scores: Floats, counts: Floats, baseline: Baseline) -> Self:
        """From the batch's cells.

        A far larger batch than the baseline would outvote it wherever the model is slightly off.
        """
        size = 1 / np.mean(1 / baseline.counts.sum(axis=0))
        counts = counts * min(MOST_PER_LABEL * size / counts.sum(), 1)
        return cls(
            np.log(np.vstack([scores, baseline.scores]).T).copy(),
            np.pad(counts, (0, len(baseline.scores))),
            np.vstack([0 * scores, LABEL_WORTH * baseline.counts]).T,
        )

    @classmethod
    def tempered(cls, scores: Floats, counts: Floats, label_counts: Floats) -> Self:
        """Without a baseline, the batch counts for fewer rows than trained the classifier."""
        most = MOST_PER_ROW * len(label_counts) / np.mean(1 / (label_counts + 0.5))
        return cls(np.log(scores.T), counts / (1 + counts.sum() / most), None)

    def sample(self, rng: np.random.Generator) -> Floats:
        """(draw, class) shares."""
        classes = len(self.logs)
        # From equal shares, a large batch can lead to a false mode, of low power and wrong shares.
        logits = np.log(most_likely(np.exp(self.logs.T), self.batch))
        start = np.pad(logits - logits.mean(), (0, 0 if self.labelled is None else classes + 1))
        shares = np.exp(hamiltonian.sample(self.log_density, start, rng)[:, :classes])
        return shares / shares.sum(axis=1, keepdims=True)

    def log_density(self, point: Floats) -> tuple[Floats, Floats]:
        """That of `to_pymc`, with its gradient.

        A (chain, size) point holds the shares' logits, then the offsets and the power's logarithm
        in units of their priors. The logits' mean, which changes nothing, is a standard normal.
        """
        classes = len(self.logs)
        logits = point[:, :classes]
        others = point[:, classes:]
        shares = np.exp(logits)
        shares /= shares.sum(axis=1, keepdims=True)
        if self.labelled is None:
            mixed = shares @ np.exp(self.logs)
            value = np.log(mixed) @ self.batch
            by_share = shares * (self.batch / mixed @ np.exp(self.logs.T))
            by_others = others
        else:
            value, by_share, by_others = self._likelihood(shares, others)
        mean = logits.mean(axis=1)
        value += np.log(shares).sum(axis=1) - (mean**2 + np.square(others).sum(axis=1)) / 2
        by_share += 1
        by_logit = by_share - shares * by_share.sum(axis=1, keepdims=True) - mean[:, None] / classes
        return value, np.hstack([by_logit, by_others - others])

    @cached_property
    def _totals(self) -> tuple[Floats, Floats, float]:
        """The counts by cell, the baseline's by class, and the sum of its own log scores."""
        assert self.labelled is not None
        by_cell = self.batch + self.labelled.sum(axis=0)
        return by_cell, self.labelled.sum(axis=1), (self.labelled * self.logs).sum()

    def _likelihood(self, shares: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
        """Its logarithm, and the gradients by the shares' logarithms and by the `others`."""
        counts, sizes, own = self._totals
        power = np.exp(POWER_SD * others[:, -1])
        ratios = np.exp(power[:, None, None] * self.logs)
        expected = self.batch.sum() * shares
        tilts = (expected + sizes) * np.exp(OFFSET_SD * others[:, :-1])
        tilted = np.vecmat(tilts, ratios)
        mass = counts / tilted
        totals = np.matvec(ratios, mass)
        mixed = np.vecmat(shares / totals, ratios)
        value = np.log(mixed) @ self.batch - np.log(tilted) @ counts
        value += power * own - np.log(totals) @ sizes

        by_mixed = self.batch / mixed
        assigned = shares / totals * np.matvec(ratios, by_mixed)
        by_totals = -(assigned + sizes) / totals
        by_tilted = -mass * (1 + np.vecmat(by_totals, ratios) / tilted)
        by_tilts = tilts * np.matvec(ratios, by_tilted)
        ratios *= self.logs
        by_power = own + np.vecdot(np.vecmat(shares / totals, ratios), by_mixed)
        by_power += np.vecdot(np.vecmat(tilts, ratios), by_tilted)
        by_power += np.vecdot(np.vecmat(by_totals, ratios), mass)
        by_others = np.column_stack([OFFSET_SD * by_tilts, POWER_SD * power * by_power])
        return value, assigned + by_tilts * expected / (expected + sizes), by_others

    def to_pymc(self, labels: list[str]) -> "pymc.Model":
        import pymc as pm

        with pm.Model(coords={"class_label": labels}) as model:
            shares = pm.Dirichlet("known_shares", np.ones(len(labels)), dims="class_label")
            by_class = np.exp(self.logs)
            if self.labelled is not None:
                counts, sizes, _ = self._totals
                power = pm.LogNormal("power", 0, POWER_SD)
                offsets = pm.Normal("offset", 0, OFFSET_SD, dims="class_label")
                ratios = pm.math.exp(power * self.logs)
                tilts = (self.batch.sum() * shares + sizes) * pm.math.exp(offsets)
                by_class = ratios * counts / (tilts @ ratios)
                by_class /= by_class.sum(axis=1, keepdims=True)
                pm.Potential("baseline", (self.labelled * pm.math.log(by_class)).sum())
            pm.Potential("batch", self.batch @ pm.math.log(shares @ by_class))
        return model


def most_likely(scores: Floats, counts: Floats) -> Floats:
    """(class,) shares by EM, with the scores taken as they are (Saerens et al., 2002)."""
    shares = np.ones(scores.shape[1])
    for _ in range(30):
        shares = shares * (counts / (scores @ shares) @ scores) + 0.5
        shares /= shares.sum()
    return shares


def in_cells(logs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Mean scores and counts, of the rows with the same two likeliest classes and like odds."""
    scores = as_scores(logs)
    classes = logs.shape[1]
    ranked = scores.argsort(axis=1)[:, -2:]
    second, first = np.take_along_axis(scores, ranked, axis=1).T
    rivals = classes if classes**2 < MOST_CELLS else 1
    steps = np.clip(MOST_CELLS // (classes * rivals), 4, 24)
    keys = (ranked[:, 1] * rivals + ranked[:, 0] % rivals) * (steps + 1)
    return cell_means(scores, weights, keys + np.floor(steps * np.sqrt(second / first)))[:2]
