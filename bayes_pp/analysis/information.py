"""What measuring a missing feature is expected to tell about the class."""

from dataclasses import replace

import numpy as np
from scipy.special import entr, softmax

from bayes_pp.analysis.evidence import in_blocks
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import normalise
from bayes_pp.core.observations import LevelNames, Observations, by_pattern
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Mask
from bayes_pp.stacking.stack import Stack

_CELLS = 24  # into which a measurement's range is cut
_REFINEMENTS = 2
_SIMULATED = 20  # rows of each class, for a first idea of the ranges
_REACH = 6.0  # standard deviations
_WORTH_FACTORISING = 4  # rows that lack the same features


def expected_information(
    stack: Stack, rows: Observations, levels: LevelNames, class_prior: Floats | None, plug_in: bool
) -> Floats:
    """(row, feature) mutual information of the class and each missing value, in bits."""
    missing = np.isnan(rows.at_limits)
    bits = np.zeros(missing.shape)
    if not missing.any():
        return bits
    prior = stack.prior(class_prior)
    labels = np.arange(len(prior)).repeat(_SIMULATED)[None]
    (simulated,) = stack.feature_model.simulate(labels, np.random.default_rng(0))
    scores = np.sinh(np.linspace(-1, 1, _CELLS + 1) * np.arcsinh(_REACH))
    edges = simulated.mean(axis=0) + scores[:, None] * simulated.std(axis=0)
    groups = [one for one in by_pattern(missing) if len(one[0]) >= _WORTH_FACTORISING]
    rest = np.setdiff1d(range(len(rows)), [row for alike, _ in groups for row in alike])
    before = normalise(in_blocks(stack, rows, plug_in), prior)
    tasks = [
        (alike, observed, feature)
        for alike, observed in [*groups, (rest, np.arange(len(levels)))]
        for feature in np.flatnonzero(missing[alike].any(axis=0))
    ]
    for alike, observed, feature in track(tasks, len(tasks), "Weighing measurements"):
        features = np.union1d(observed, [feature])
        marginal = stack.marginal(features)
        column = features == feature
        lacking = alike[missing[alike, feature]]
        for block in row_blocks(len(lacking), _CELLS * (len(levels) + len(prior)) // 3):
            at = lacking[block]
            part = rows.take(at).select(features)
            values, chances = _predictive(
                marginal.member(),
                part,
                column,
                before[:, at],
                levels[feature],
                edges[:, feature],
            )
            logs = _log_likelihood(marginal, part, column, values, plug_in)
            after = softmax(logs + np.log(prior[..., None].clip(1e-300)), axis=0)
            gain = entr(np.vecdot(after, chances)) - np.vecdot(entr(after), chances)
            bits[at, feature] = gain.sum(axis=0).clip(0) / np.log(2)
    return bits


def _predictive(
    member: Stack, rows: Observations, column: Mask, proba: Floats, levels: tuple, edges: Floats
) -> tuple[Floats, Floats]:
    """(row, cell) values that `column` may take, and their chances given (class, row) `proba`.

    The row's other features may leave a measurement a narrow range, so the grid is refined.
    """
    edges = np.tile(np.arange(len(levels) + 1) - 0.5 if levels else edges, (len(rows), 1))
    for _ in range(_REFINEMENTS + 1):
        values = (edges[:, 1:] + edges[:, :-1]) / 2
        logs = _log_likelihood(member, rows, column, values, False) + np.log(np.diff(edges))
        chances = np.einsum("kn,knc->nc", proba, softmax(logs, axis=2))
        if levels:
            break
        edges = _refined(edges, chances)
    return values, chances


def _log_likelihood(
    stack: Stack, rows: Observations, column: Mask, values: Floats, plug_in: bool
) -> Floats:
    """(class, row, cell) with each of the (row, cell) `values` in `column`."""
    copies = rows.take(np.arange(len(rows)).repeat(values.shape[1]))
    filled = replace(copies, X=np.where(column, values.reshape(-1, 1), copies.X))
    return in_blocks(stack, filled, plug_in).reshape(-1, *values.shape)


def _refined(edges: Floats, chances: Floats) -> Floats:
    """Edges spaced by the root of the density, which also serves its tails and rare classes."""
    spread = np.pad(chances, ((0, 0), (1, 1)))
    spread = chances + 0.05 * (spread[:, 2:] + spread[:, :-2]) + 1e-12
    mass = np.sqrt(spread * np.diff(edges)).cumsum(axis=1)
    mass = np.pad(mass / mass[:, -1:], ((0, 0), (1, 0)))
    wanted = np.linspace(2e-3, 1 - 2e-3, _CELLS + 1)
    return np.array([np.interp(wanted, *one) for one in zip(mass, edges, strict=True)])
