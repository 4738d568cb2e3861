"""Why a row got its answer: each feature's weight of evidence."""

from functools import partial

import numpy as np

from bayes_pp.analysis.shapley import Coalitions
from bayes_pp.core.blocks import BLOCK_NUMBERS, map_blocks, row_blocks
from bayes_pp.core.observations import Observations
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.marginals.dispatch import Marginals, copies, marginals, set_by_set
from bayes_pp.stacking.stack import Stack

PAIRS = 512  # of complementary sets of features, at least
PAIRS_PER_FEATURE = 8
_WORTH_COMPILING = 7  # features; for fewer, loading the compiled loops would take longer
_MOST_ROWS = 256  # at a time, which leaves room in a block for many sets


def by_set(stack: Stack, rows: Observations, sets: Mask, plug_in: bool) -> Floats:
    """(class, set, row) log likelihoods from each of the (set, feature) `sets` of features."""
    density = stack.density
    members, classes, size = density.shape
    if size < _WORTH_COMPILING:
        log_densities: Marginals = partial(set_by_set, density, rows, plug_in)
    else:
        log_densities = marginals(density, rows, plug_in)

    def pooled(block: slice) -> Floats:
        logs = log_densities(sets[block])
        if stack.powers is not None:
            logs *= stack.powers[:, None, None]
        found = stack.pool_members(logs, copies(rows, sets[block]), plug_in)
        return found.reshape(classes, -1, len(rows))

    blocks = row_blocks(len(sets), len(rows) * (members * classes + size) // 2)
    return np.hstack(list(map_blocks(pooled, blocks, threaded=size >= _WORTH_COMPILING)))


def row_batches(stack: Stack, rows: Observations, sets: Mask) -> list[slice]:
    """Rows for `by_set` to take together: many share its factorisations, but fill memory."""
    members, classes, size = stack.density.shape
    numbers = classes * (members * size + len(sets)) // 8
    return row_blocks(len(rows), max(numbers, BLOCK_NUMBERS // _MOST_ROWS))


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
    batches = row_batches(stack, rows, sets)
    for block in track(batches, len(batches), "Explaining"):
        part = rows.take(block)
        found = by_set(stack, part, sets, plug_in)
        likeliest, against = np.take_along_axis(found, rivals[:, None, block], axis=0)
        known = ~np.isnan(part.at_limits)
        evidence[block], errors[block] = coalitions.shares(likeliest - against, known)
    return evidence, errors
