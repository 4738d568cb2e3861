"""What measuring a missing feature is expected to tell about the class."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr, softmax

from bayes_pp.analysis.evidence import in_blocks
from bayes_pp.core.density import normalise
from bayes_pp.core.observations import LevelNames, Observations, by_pattern
from bayes_pp.core.types import Floats
from bayes_pp.stacking.stack import Stack

_CELLS = 24  # into which a measurement's range is cut
_REFINEMENTS = 2
_SIMULATED = 20  # rows of each class, for a first idea of the ranges
_REACH = 6.0  # standard deviations
_WORTH_FACTORISING = 4  # rows with the same gaps
_NUMBERS = 2_000_000


def expected_information(
    stack: Stack, rows: Observations, levels: LevelNames, class_prior: Floats | None, plug_in: bool
) -> Floats:
    """(row, feature) mutual information of the class and each gap, given the row, in bits."""
    gaps, bits = np.isnan(rows.at_limits), np.zeros(rows.X.shape)
    if not gaps.any():
        return bits
    prior = stack.prior(class_prior)
    labels = np.arange(len(prior)).repeat(_SIMULATED)[None]
    simulated = stack.feature_model.simulate(labels, np.random.default_rng(0))[0]
    edges = simulated.mean(axis=0)[:, None] + np.outer(
        simulated.std(axis=0), np.sinh(np.linspace(-1, 1, _CELLS + 1) * np.arcsinh(_REACH))
    )
    groups = [one for one in by_pattern(gaps) if len(one[0]) >= _WORTH_FACTORISING]
    rest = np.setdiff1d(np.arange(len(rows)), [row for alike, _ in groups for row in alike])
    now = normalise(in_blocks(stack, rows, plug_in), prior)
    step = _NUMBERS // (_CELLS * (gaps.shape[1] + len(prior))) + 1
    for alike, observed in [*groups, (rest, np.arange(gaps.shape[1]))]:
        for feature in np.flatnonzero(gaps[alike].any(axis=0)):
            features, lacking = np.union1d(observed, [feature]), alike[gaps[alike, feature]]
            smaller, column = stack.marginal(features), int(features.searchsorted(feature))
            for part in np.split(lacking, range(step, len(lacking), step)):
                trial = _Trial(smaller, rows.take(part).select(features), column, now[:, part])
                outcomes = trial.outcomes(len(levels[feature]), edges[feature])
                bits[part, feature] = trial.information(*outcomes, prior, plug_in)
    return bits


@dataclass(frozen=True)
class _Trial:
    """Rows that lack one feature, tried with values in its place."""

    stack: Stack
    rows: Observations
    column: int
    now: Floats  # (class, row) probabilities without it

    def outcomes(self, levels: int, edges: Floats) -> tuple[Floats, Floats]:
        """(row, cell) values that the feature may take, and their probabilities.

        The row's other features may leave it a narrow range, so the cells close in on that.
        """
        if levels:
            values = np.tile(np.arange(levels, dtype=float), (len(self.rows), 1))
            return values, self._chances(values, np.ones(values.shape))
        edges = np.tile(edges, (len(self.rows), 1))
        for _ in range(_REFINEMENTS + 1):
            values, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
            chances = self._chances(values, widths)
            edges = _closer(edges, chances)
        return values, chances

    def information(self, values: Floats, chances: Floats, prior: Floats, plug_in: bool) -> Floats:
        after = normalise(in_blocks(self.stack, self._with(values), plug_in), prior)
        after = after.reshape(-1, *values.shape)
        left = np.vecdot(entr(after).sum(axis=0), chances)
        return np.maximum(entr(np.vecdot(after, chances)).sum(axis=0) - left, 0) / np.log(2)

    def _chances(self, values: Floats, widths: Floats) -> Floats:
        logs = in_blocks(self.stack.member(), self._with(values), False).reshape(-1, *values.shape)
        by_class = softmax(logs + np.log(widths), axis=2)
        return np.einsum("kn,knc->nc", self.now, by_class)

    def _with(self, values: Floats) -> Observations:
        copies = self.rows.take(np.arange(len(values)).repeat(values.shape[1]))
        X = copies.X.copy()
        X[:, self.column] = values.ravel()
        return replace(copies, X=X)


def _closer(edges: Floats, chances: Floats) -> Floats:
    """Edges spaced by the root of the density, which also serves its tails and rare classes."""
    spread = np.pad(chances, ((0, 0), (1, 1)))
    spread = chances + 0.05 * (spread[:, 2:] + spread[:, :-2]) + 1e-12
    mass = np.sqrt(spread * np.diff(edges)).cumsum(axis=1)
    mass = np.pad(mass / mass[:, -1:], ((0, 0), (1, 0)))
    wanted = np.linspace(2e-3, 1 - 2e-3, _CELLS + 1)
    return np.array([np.interp(wanted, *one) for one in zip(mass, edges, strict=True)])
