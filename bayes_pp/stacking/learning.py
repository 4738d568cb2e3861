"""Fit the stack: its members, their held-out scores, and what those decide."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.density import Density
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows, by_pattern
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import option
from bayes_pp.densities.gaussian.shrinkage import CLASS_COUNT
from bayes_pp.densities.growing import grow
from bayes_pp.densities.indicators import Indicators, indicated, indicator_rows
from bayes_pp.densities.together import Together
from bayes_pp.densities.unshown import guarded
from bayes_pp.stacking import members
from bayes_pp.stacking.calibration import calibration_curve
from bayes_pp.stacking.folds import Deal
from bayes_pp.stacking.stack import Stack, tails_of
from bayes_pp.stacking.weights import (
    PATTERN_ROWS,
    ROOT,
    HeldOut,
    log_bayes_factor,
    weigh,
    with_null,
)

SAMPLE = 5_000  # rows that are scored, and from which all but the plain members learn
TREE_ROWS = 10_000  # trees times rows: few rows are cheap, and need more trees
MOST_CLASSES = 100  # beyond this, only the plain members take part
SHARED_LOG_ODDS = 1.5
PLAIN_WEIGHT, FOREST_WEIGHT = 5.0, 2.0  # in the prior, where a line of FLEXIBLE has 1


@dataclass(frozen=True)
class Scored:
    density: Density
    held_out: Floats  # (member, class, row of the sample) log densities
    prior_weights: Floats  # (member,)


def fit_stack(rows: Rows, groups: Integers | None) -> Stack:
    """The default model, of features that all vary."""
    deal, counts = Deal.of(rows, groups), rows.class_counts
    classes, measured = len(counts), int((rows.level_counts == 0).sum())
    size = min(measured, len(deal.rows) + classes)
    require_room(
        20 * classes * size**2,
        f"A stack over {classes:,} classes in {size:,} dimensions",
        f"Use one model, such as {option('model', 'lda')}, or fewer features.",
    )
    settings = members.PLAIN_WIDE if measured > 10 * len(deal.rows) else members.PLAIN
    fit_plain = partial(members.plain_members, settings=settings if measured else settings[:1])
    plain = guarded(fit_plain(deal.rows if deal.whole else rows), rows)
    even = np.full(plain.shape[0], 1 / plain.shape[0])
    sample = deal.sample(_sample_size(classes, int(rows.level_counts.sum())))
    folds = sample.scoring_folds()
    class_prior = (counts + CLASS_COUNT) / (counts + CLASS_COUNT).sum()
    null = members.null_member(sample.rows)
    if not folds:
        if groups is not None:
            warnings.warn(
                "No class has two groups, so the stack's weights stay even.", stacklevel=2
            )
        cautious = plain.take(np.array([len(even) - 1]))
        weights = with_null(even, 0, class_prior)
        density = Together((plain, null))
        return Stack(density, weights, counts, counts + CLASS_COUNT, describer=cautious, root=ROOT)

    wider = [(~np.isin(deal.units, sample.units[~kept]), held) for kept, held in folds]
    held_out, plain_by_fold = _cross_fitted(fit_plain, deal.rows, sample.rows, wider)
    parts = [Scored(plain, held_out, PLAIN_WEIGHT * even)]
    if classes <= MOST_CLASSES and rows.X.shape[1]:
        parts += [_flexible(sample.rows, folds), _forest(sample)]

    scored = np.any([held for _, held in folds], axis=0)
    held, feature_scores = _held_out(parts, sample, scored, counts)
    # Most plain members give each class its own covariance, which a rare class can fit by chance.
    feature_scores += SHARED_LOG_ODDS * np.array(
        [one["model"] == "lda" for one in plain.describe()]
    )
    prior_weights = np.concatenate([part.prior_weights for part in parts])
    weights, temperature = weigh(held, prior_weights, feature_scores, len(deal.rows))
    weights = with_null(weights, log_bayes_factor(held, weights, temperature), class_prior)
    # The weights judge only the labels, so the features choose their own describer.
    feature_scores[_is_vague(plain, counts)] = -np.inf
    describer = np.array([np.argmax(feature_scores > feature_scores.max() - 1e-3)])
    tails = np.ones(len(scored))
    for density, (_, at) in zip(plain_by_fold, folds, strict=True):
        own = sample.rows.take(at)
        by_class = tails_of(density.take(describer), own.unlabelled)
        # A row is judged against its own class, but flagged only if unlike every class.
        tails[at] = np.sqrt(by_class[own.y, np.arange(len(own))]) * np.sqrt(by_class.max(axis=0))
    return Stack(
        Together((*(part.density for part in parts), null)).take(np.flatnonzero(weights)),
        weights[weights > 0],
        counts,
        counts + CLASS_COUNT,
        temperature,
        plain.take(describer),
        calibration_curve(
            tails[scored & ~sample.lone], sample.rows.frequencies[scored & ~sample.lone]
        ),
        root=ROOT,
    )


def _is_vague(plain: Density, counts: Floats) -> list[bool]:
    """Whether a member has a covariance that rests on under 10 rows, real or of its prior.

    That class's tails would be so heavy that hardly any row is atypical of it.
    """
    return [
        one["model"] != "lda" and one["strength"] + counts.min() < 10 for one in plain.describe()
    ]


def _sample_size(classes: int, levels: int) -> int:
    """Each row of the sample holds a score for every class, and an indicator for every level."""
    return min(SAMPLE, 400_000 // classes, max(10_000_000 // (levels + 1), 1000))


def _held_out(
    parts: list[Scored], deal: Deal, scored: Mask, counts: Floats
) -> tuple[HeldOut, Floats]:
    """All members' held-out scores, and the plain ones' total log density of the features."""
    sample = deal.rows
    y, weights = sample.y[scored], sample.frequencies[scored]
    log_densities = np.concatenate([part.held_out.compress(scored, axis=2) for part in parts])
    unseen = ~deal.lone[scored]
    scores = log_densities[: len(parts[0].held_out), y, np.arange(len(y))] @ (weights * unseen)
    stands_for = (counts / sample.class_counts)[y]  # a large class is only sampled
    class_prior = (counts + CLASS_COUNT) / (counts + CLASS_COUNT).sum()
    stands_for /= stands_for.min()
    priors = _prior_given_missingness(sample.take(scored), weights * stands_for, class_prior)
    return HeldOut(log_densities, y, deal.cases[scored] * stands_for, priors), scores


def _prior_given_missingness(rows: Rows, frequencies: Floats, class_prior: Floats) -> Floats:
    """(class, row) the class shares among the other rows that lack the same features.

    Scored under these, a member gains nothing by favouring the class that is measured more often.
    """
    if not rows.has_gaps:
        return class_prior[:, None]
    own = (rows.y == np.arange(len(class_prior))[:, None]) * frequencies
    counts = PATTERN_ROWS * class_prior[:, None] - own
    for alike, _ in by_pattern(np.isnan(rows.at_limits)):
        counts[:, alike] += own[:, alike].sum(axis=1, keepdims=True)
    return counts / counts.sum(axis=0)


def _cross_fitted(
    fit: Callable[[Rows], Density], rows: Rows, sample: Rows, folds: list[tuple[Mask, Mask]]
) -> tuple[Floats, list[Density]]:
    """Log densities of the `sample`, and the fits. A fold marks some `rows` and some `sample`."""

    def refitted(fold: tuple[Mask, Mask]) -> tuple[Density, Floats]:
        kept, held = rows.take(fold[0]), sample.unlabelled.take(fold[1])
        density = guarded(fit(kept), kept)
        blocks = row_blocks(len(held), density.numbers_per_row, at_least=16)
        return density, np.concatenate(
            [density.log_density(held.take(at)) for at in blocks], axis=2
        )

    fits, parts = zip(*map_blocks(refitted, folds, threaded=rows.X.size > 20_000), strict=True)
    held_out = np.zeros((*parts[0].shape[:2], len(sample)))
    for part, (_, held) in zip(parts, folds, strict=True):
        held_out[..., held] = part
    return held_out, list(fits)


def _flexible(rows: Rows, folds: list[tuple[Mask, Mask]]) -> Scored:
    density = guarded(members.flexible_members(rows), rows)
    held_out = _cross_fitted(members.flexible_members, rows, rows, folds)[0]
    return Scored(density, held_out, members.prior_weights(density))


def _forest(sample: Deal) -> Scored:
    """Each tree leaves out a quarter of the units, so the forest needs no refit."""
    rng, rows = np.random.default_rng(0), sample.rows
    trees = int(np.clip(TREE_ROWS // len(rows), 32, 64))
    in_bag = np.array([kept for _ in range(trees // 4) for kept, _ in sample.folds(4, rng)])
    sizes = rows.level_counts
    coded = indicator_rows(rows) if sizes.any() else rows
    owners = indicated(sizes)[0]  # many levels must not crowd out the rest
    forest = grow(coded, in_bag, np.float_power(np.bincount(owners)[owners], -0.75), rng)
    unseen = ~in_bag | in_bag.all(axis=0)  # a row that every tree saw is never scored
    density = guarded(Indicators(forest, sizes) if sizes.any() else forest, rows)
    even = np.full(forest.shape[0], FOREST_WEIGHT / forest.shape[0])
    return Scored(density, forest.log_average(coded, unseen), even)
