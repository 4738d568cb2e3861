"""Why a row got its answer: each feature's weight of evidence."""

from collections.abc import Iterator

import numpy as np

from bayes_pp.analysis.shapley import Coalitions
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Marginal
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.stacking.stack import Stack

PAIRS = 512  # of complementary sets of features, at least
PAIRS_PER_FEATURE = 8
_WORTH_FACTORISING = 8  # rows; for fewer, hiding values costs less than a marginal model


def by_set(stack: Stack, rows: Observations, sets: Mask, plug_in: bool) -> Iterator[Floats]:
    """(class, row) log likelihoods from each of the (set, feature) `sets` of features alone."""
    # A `Marginal` only hides values, so then one call may as well answer many sets.
    only_hides = isinstance(stack.density.marginal(np.arange(1)), Marginal)
    if len(rows) >= _WORTH_FACTORISING and not only_hides:
        yield from (given(stack, rows, np.flatnonzero(known), plug_in) for known in sets)
        return
    for block in row_blocks(len(sets), rows.X.size):
        copies = rows.take(np.tile(np.arange(len(rows)), len(sets[block])))
        found = in_blocks(stack, copies.hiding(~sets[block].repeat(len(rows), axis=0)), plug_in)
        yield from found.reshape(len(found), -1, len(rows)).swapaxes(0, 1)


def given(stack: Stack, rows: Observations, features: Integers, plug_in: bool) -> Floats:
    """(class, row) from some features, whose positions ascend, with the others integrated out."""
    if not len(features):
        return np.zeros((len(stack.class_counts), len(rows)))
    return in_blocks(stack.marginal(features), rows.select(features), plug_in)


def in_blocks(stack: Stack, rows: Observations, plug_in: bool) -> Floats:
    """(class, row) log likelihoods, in bounded memory."""
    blocks = row_blocks(len(rows), stack.density.numbers_per_row, at_least=16)
    return np.hstack([stack.log_likelihood(rows.take(block), plug_in) for block in blocks])


def weights_of_evidence(
    stack: Stack, rows: Observations, rivals: Integers, plug_in: bool, pairs: int | None
) -> tuple[Floats, Floats]:
    """(row, feature) shares of the log likelihood ratio of the (2, row) `rivals`, and their errors.

    All rows share their sets of features. So each marginal model is factorised once, and a row's
    result does not depend on the other rows.
    """
    size = rows.X.shape[1]
    evidence, errors = np.zeros((2, *rows.X.shape))
    if not size:
        return evidence, errors
    pairs = pairs or max(PAIRS, PAIRS_PER_FEATURE * size)
    coalitions = Coalitions.of(size, pairs, np.random.default_rng(0))
    sets = coalitions.sets
    # The blocks are large, since each factorises every marginal model anew.
    for block in row_blocks(len(rows), len(sets) // 10):
        part = rows.take(block)
        known = ~np.isnan(part.at_limits)
        distinct, which = np.unique(sets & known.any(axis=0), axis=0, return_inverse=True)
        cells = rivals[:, block], np.arange(len(part))
        found = by_set(stack, part, distinct, plug_in)
        ratios = np.array([np.subtract(*one[cells]) for one in found])[which]
        evidence[block], errors[block] = coalitions.shares(ratios, known)
    return evidence, errors
