"""Weights for the stack's members, from the log score of held-out labels (Yao et al., 2018)."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.posterior import normalise
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.distinct import evenly, row_ranks
from bayes_pp.exact.held_out import held_out_log_density
from bayes_pp.exact.posterior import AutoPriors, ExactPosterior
from bayes_pp.exact.wide import Statistics

_FOLDS = 10
_PSEUDO_ROWS = 2.0  # spread over the members: small weights insure against confident errors
_WEIGHT_STEPS = 100
_TALL = 10_000  # distinct rows

# Held-out rows: their weights, and by (member, row) the probability and log density of their class.
type Scores = tuple[Floats, Floats, Floats]


def learn_weights(
    stack: ExactPosterior, rows: Rows, groups: Integers | None, refit: Callable[[Rows], Statistics]
) -> ExactPosterior:
    """`stack` with its weights learned. `refit` gives the statistics of some of the rows."""
    assert isinstance(stack.priors, AutoPriors)
    ranks = row_ranks(rows)
    distinct = int(ranks.max()) + 1
    most = int(np.clip(distinct // 10, 1000, 5000))
    if groups is None and not np.isnan(rows.X).any():
        parts = list(_leave_one_out(stack, rows, ranks, most))
    else:
        parts = list(_folds(stack, rows, ranks, ranks if groups is None else groups, most, refit))
    nothing = np.empty((len(stack.member_weights), 0))
    frequencies, probabilities, log_densities = (
        np.concatenate(arrays, axis=-1)
        for arrays in zip((nothing[0], nothing, nothing), *parts, strict=True)
    )
    weights = stacking_weights(probabilities, frequencies)
    # Label weights say little about which member describes the features, so that is chosen apart.
    full = [stack.priors.recipes[index].structure != "naive" for index, _ in stack.priors.places]
    fit = np.where(full, log_densities @ frequencies, -np.inf)
    density_priors = stack.priors.take([int(np.argmax(fit > fit.max() - 1e-3))])
    if distinct >= _TALL and len(frequencies):
        kept, weights = _thinned(probabilities, frequencies, weights)
        return replace(
            stack,
            priors=stack.priors.take(kept),
            member_weights=weights,
            density_priors=density_priors,
        )
    return stack.reweighted(weights, density_priors)


def stacking_weights(probabilities: Floats, frequencies: Floats) -> Floats:
    """Mixture weights by EM, for (member, row) probabilities of the true labels."""
    members = len(probabilities)
    weights, total = np.full(members, 1 / members), frequencies.sum() + _PSEUDO_ROWS
    for _ in range(_WEIGHT_STEPS):
        claimed = weights * (probabilities @ (frequencies / (weights @ probabilities)))
        weights = (claimed + _PSEUDO_ROWS / members) / total
    return weights


def _thinned(
    probabilities: Floats, frequencies: Floats, weights: Floats
) -> tuple[Integers, Floats]:
    """Few members that score as well as all: with this many rows, the score can tell.

    The member that is least sure of the true labels stays, as insurance.
    """

    def loss(members: Integers | slice, weights: Floats) -> float:
        return -np.average(np.log(weights @ probabilities[members]), weights=frequencies)

    allowed = 1.005 * loss(slice(None), weights) + 1e-4
    kept, thinned = np.array([np.argmin(probabilities @ frequencies), np.argmax(weights)]), weights
    for _ in weights:
        kept = np.unique(kept)
        thinned = stacking_weights(probabilities[kept], frequencies)
        if loss(kept, thinned) <= allowed:
            return kept, thinned
        gain = weights * (probabilities @ (frequencies / (thinned @ probabilities[kept])) - 1)
        gain[kept] = -np.inf
        kept = np.append(kept, np.argmax(gain))
    return np.arange(len(weights)), weights


def _leave_one_out(
    stack: ExactPosterior, rows: Rows, ranks: Integers, most: int
) -> Iterator[Scores]:
    """Leave out each distinct row with all its copies."""
    assert isinstance(stack.priors, AutoPriors)
    held = _distinct(rows, ranks, most)
    # The only row of a class cannot be predicted, whatever the member.
    held = held.take(held.frequencies < stack.label_counts[held.y] * (1 - 1e-9))
    shares = [recipe.pooled_share(stack.priors.spread) for recipe in stack.priors.recipes]

    def scored(block: slice) -> Scores:
        part = held.take(np.arange(block.start, block.stop))
        y, weights = part.y, part.frequencies
        densities = [
            held_out_log_density(family, X, y, weights, share)[0]
            for (family, X), share in zip(stack.views(part.X), shares, strict=True)
        ]
        return _scores(np.concatenate(densities), stack.class_counts_without(y, weights), part)

    return map_blocks(scored, row_blocks(len(held.y), stack.numbers_per_row, at_least=16))


def _folds(
    stack: ExactPosterior,
    rows: Rows,
    ranks: Integers,
    groups: Integers,
    most: int,
    refit: Callable[[Rows], Statistics],
) -> Iterator[Scores]:
    """Refit without each fold of whole groups, until `most` rows are scored."""
    assert isinstance(stack.priors, AutoPriors)
    first = np.full(groups.max() + 1, ranks.max() + 1)
    np.minimum.at(first, groups, ranks)
    # Dealing the groups in the order of their rows spreads each class over the folds.
    order = np.lexsort((np.bincount(groups, (ranks + 1) * rows.frequencies), first))
    folds = (np.argsort(order) % _FOLDS)[groups]
    for fold in np.unique(folds):
        kept = rows.take(folds != fold)
        inside = (folds == fold) & (kept.class_counts[rows.y] > 0)
        if most <= 0 or not inside.any():
            continue
        held = _distinct(rows.take(inside), np.unique(ranks[inside], return_inverse=True)[1], most)
        statistics, most = refit(kept), most - len(held.y)
        priors = replace(stack.priors, spread=stack.priors.spread.for_part(statistics))
        without = replace(
            stack, label_counts=kept.class_counts, statistics=statistics, priors=priors
        )
        for block in row_blocks(len(held.y), without.numbers_per_row, at_least=16):
            part = held.take(np.arange(block.start, block.stop))
            yield _scores(without.log_density(part.X, False), without.class_counts[:, None], part)


def _distinct(rows: Rows, ranks: Integers, most: int) -> Rows:
    """At most `most` distinct rows, each weighted by all its copies."""
    frequencies = np.bincount(ranks, rows.frequencies)
    examples = np.empty(len(frequencies), dtype=int)
    examples[ranks] = np.arange(len(ranks))
    chosen = evenly(len(examples), most)
    return replace(rows.take(examples[chosen]), weights=frequencies[chosen])


def _scores(log_density: Floats, class_counts: Floats, held: Rows) -> Scores:
    truth = (slice(None), held.y, np.arange(len(held.y)))
    of_truth = log_density[truth]
    probabilities = normalise(log_density, class_counts)[truth]
    return held.frequencies, np.maximum(probabilities, 1e-30), of_truth
