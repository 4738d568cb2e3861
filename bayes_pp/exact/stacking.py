"""Weights for the stack's members, from the log score of held-out labels (Yao et al., 2018)."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.posterior import normalise
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.exact.folds import balanced_folds, distinct_rows, remoteness, row_ranks
from bayes_pp.exact.held_out import held_out_log_density
from bayes_pp.exact.marginal import has_gaps
from bayes_pp.exact.posterior import ExactPosterior
from bayes_pp.exact.shrinkage import AutoPriors, auto_recipe
from bayes_pp.exact.wide import Statistics

_FOLDS = 5
_PSEUDO_ROWS = 2.0  # spread over the members: small weights insure against confident errors
_ENOUGH_TO_THIN = 500  # distinct rows; from here on thinning cost nothing on new rows

# Held-out rows: their weights, and by (member, row) the probability and log density of their class.
type Scores = tuple[Floats, Floats, Floats]


def learn_weights(
    stack: ExactPosterior, rows: Rows, groups: Integers | None, refit: Callable[[Rows], Statistics]
) -> ExactPosterior:
    """`stack` with its weights learned. `refit` gives the statistics of some of the rows."""
    priors = stack.priors
    assert isinstance(priors, AutoPriors)
    ranks, complete = row_ranks(rows, remoteness(rows.X, priors.spread)), not has_gaps(rows.X)
    distinct = int(ranks.max()) + 1
    most = int(np.clip(distinct // 10, 1000, 5000))
    classes, features = stack.statistics.means.shape
    # With more features than rows in a class, one row less tips the balance; see balanced_folds.
    if groups is None and complete and features < distinct / classes:
        parts = list(_leave_one_out(stack, rows, ranks, most))
    else:
        parts = list(_folds(stack, rows, ranks, ranks if groups is None else groups, most, refit))
    if not parts:  # no row can be held out, so the weights stay even
        if groups is not None:
            warnings.warn(
                "No class has two groups, so the stack's weights stay even.", stacklevel=2
            )
        plain = replace(priors, recipes=(auto_recipe("qda", priors.spread),))
        return stack.reweighted(stack.member_weights, plain)
    frequencies, probabilities, log_densities = (
        np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)
    )
    weights = stacking_weights(probabilities, frequencies)
    # Label weights say little about which member describes the features, so that is chosen apart.
    full = [priors.recipes[index].structure != "naive" for index, _ in priors.places]
    fit = np.where(full, log_densities @ frequencies, -np.inf)
    density_priors = priors.take([int(np.argmax(fit > fit.max() - 1e-3))])
    if distinct < _ENOUGH_TO_THIN:
        return stack.reweighted(weights, density_priors)
    kept, weights = _thinned(probabilities, frequencies, weights)
    return replace(
        stack, priors=priors.take(kept), member_weights=weights, density_priors=density_priors
    )


def stacking_weights(probabilities: Floats, frequencies: Floats, steps: int = 100) -> Floats:
    """Mixture weights by EM, for (member, row) probabilities of the true labels."""
    members = len(probabilities)
    weights, total = np.full(members, 1 / members), frequencies.sum() + _PSEUDO_ROWS
    for _ in range(steps):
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

    allowed = 1.005 * loss(slice(None), weights) + 1 / len(frequencies)
    kept, thinned = np.array([np.argmin(probabilities @ frequencies), np.argmax(weights)]), weights
    for _ in weights:
        kept = np.unique(kept)
        thinned = stacking_weights(probabilities[kept], frequencies, steps=30)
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
    held = distinct_rows(rows, ranks, np.ones(len(ranks), dtype=bool), most)
    # The only row of a class cannot be predicted, whatever the member.
    held = held.take(held.frequencies < stack.label_counts[held.y] * (1 - 1e-9))
    shares = [recipe.pooled_share(stack.priors.spread) for recipe in stack.priors.recipes]

    def scored(block: slice) -> Scores:
        part = held.take(block)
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
    """Refit without each fold of whole groups, until about `most` rows are scored."""
    priors, folds = stack.priors, []
    assert isinstance(priors, AutoPriors)
    for kept, scored in balanced_folds(rows, ranks, groups, _FOLDS):
        held = distinct_rows(rows, ranks, scored, most)
        if len(held.y):
            folds.append((kept, held))
        if (most := most - len(held.y)) <= 0:
            break

    def scored_fold(fold: tuple[Mask, Rows]) -> list[Scores]:
        kept, held = rows.take(fold[0]), fold[1]
        statistics = refit(kept)
        part = replace(priors, spread=priors.spread.for_part(statistics))
        without = replace(stack, label_counts=kept.class_counts, statistics=statistics, priors=part)
        blocks = map(held.take, row_blocks(len(held.y), without.numbers_per_row, at_least=16))
        counts = without.class_counts[:, None]
        return [_scores(without.log_density(one.X, False), counts, one) for one in blocks]

    return chain.from_iterable(map_blocks(scored_fold, folds, threaded=rows.X.shape[1] > 16))


def _scores(log_density: Floats, class_counts: Floats, held: Rows) -> Scores:
    truth = (slice(None), held.y, np.arange(len(held.y)))
    of_truth = log_density[truth]
    probabilities = normalise(log_density, class_counts)[truth]
    return held.frequencies, np.maximum(probabilities, 1e-30), of_truth
