"""Fit the stack: its members, their held-out scores, and what those decide."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.density import Density, normalise
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import option
from bayes_pp.densities.gaussian.shrinkage import CLASS_COUNT
from bayes_pp.densities.growing import TREES, grow
from bayes_pp.densities.indicators import indicator_rows
from bayes_pp.densities.together import Together
from bayes_pp.densities.unshown import guarded
from bayes_pp.stacking import members
from bayes_pp.stacking.calibration import calibration_curve
from bayes_pp.stacking.folds import FOLDS, Deal, evenly
from bayes_pp.stacking.stack import Stack
from bayes_pp.stacking.weights import HeldOut, weigh

SAMPLE = 6_000  # rows that are scored, and from which all but the plain members learn
MOST_CLASSES = 100  # beyond this, only the plain members take part
PLAIN_WEIGHT, FOREST_WEIGHT = 2.0, 2.0  # in the prior, where a line of FLEXIBLE has 1


@dataclass(frozen=True)
class Scored:
    density: Density
    held_out: Floats  # (member, class, row of the sample) log densities
    prior: Floats  # (member,) weights


def fit_stack(rows: Rows, groups: Integers | None) -> Stack:
    """The default model, of features that all vary."""
    classes, measured = len(rows.labels), int((rows.level_counts == 0).sum())
    deal, counts = Deal.of(rows, groups), rows.class_counts
    size = min(measured, len(deal.rows) + classes)
    require_room(
        20 * classes * size**2,
        f"A stack over {classes:,} classes in {size:,} dimensions",
        f"Use one model, such as {option('model', 'lda')}, or fewer features.",
    )
    places = evenly(deal.rows.y, min(SAMPLE, 400_000 // classes))
    sample, folds = deal.take(places), list(deal.folds(FOLDS))
    in_sample = [(kept[places], held[places]) for kept, held in folds]
    scored = np.zeros(len(places), dtype=bool) | np.any([held for _, held in in_sample], axis=0)

    settings = members.PLAIN_WIDE if measured > 10 * len(deal.rows) else members.PLAIN
    fit_plain = partial(members.plain_members, settings=settings if measured else settings[:1])
    whole = guarded(fit_plain(deal.rows if len(deal.rows) == len(rows) else _all(rows, deal)), rows)
    if not scored.any():
        if groups is not None:
            warnings.warn(
                "No class has two groups, so the stack's weights stay even.", stacklevel=2
            )
        even, last = (
            np.full(whole.shape[0], 1 / whole.shape[0]),
            np.array([min(members.CAUTIOUS, whole.shape[0] - 1)]),
        )
        return Stack(whole, even, counts, counts + CLASS_COUNT, describer=whole.take(last))

    training = [(kept, held) for (kept, _), (_, held) in zip(folds, in_sample, strict=True)]
    held_out, by_fold = _cross_fitted(fit_plain, deal.rows, sample.rows, training)
    parts = [Scored(whole, held_out, np.full(whole.shape[0], PLAIN_WEIGHT / whole.shape[0]))]
    if classes <= MOST_CLASSES and rows.X.shape[1]:
        parts += [_flexible(sample.rows, in_sample), _forest(sample)]

    # A scored row stands for its share of its class, and all for as much as a sample that size.
    y, weights = sample.rows.y[scored], sample.rows.frequencies[scored]
    stands_for = (counts / np.maximum(sample.rows.class_counts, 1e-300))[y]
    frequencies = weights * stands_for / stands_for.min()
    log_densities = np.concatenate([part.held_out[..., scored] for part in parts])
    fit = log_densities[: whole.shape[0], y, np.arange(len(y))] @ weights
    describer = np.array([np.argmax(fit > fit.max() - 1e-3)])  # the labels say little about that
    class_prior = (counts + CLASS_COUNT) / (counts + CLASS_COUNT).sum()
    held = HeldOut(normalise(log_densities, class_prior[:, None]), y, frequencies, class_prior)
    prior = np.concatenate([part.prior for part in parts])
    member_weights, temperature = weigh(held, prior, fit, len(deal.rows))

    tails = np.ones(len(places))
    for density, (_, at) in zip(by_fold, in_sample, strict=True):
        own = sample.rows.take(at)
        tails[at] = density.take(describer).tail(own.unlabelled)[own.y, np.arange(len(own))]
    kept = np.flatnonzero(member_weights)
    return Stack(
        Together(tuple(part.density for part in parts)).take(kept),
        member_weights[kept],
        counts,
        counts + CLASS_COUNT,
        temperature,
        whole.take(describer),
        calibration_curve(tails[scored], frequencies),
    )


def _all(rows: Rows, deal: Deal) -> Rows:
    """All the rows. The deal holds them with their copies merged, unless it is a sample."""
    return deal.rows if np.isclose(deal.rows.frequencies.sum(), rows.frequencies.sum()) else rows


def _cross_fitted(
    fit: Callable[[Rows], Density], rows: Rows, sample: Rows, folds: list[tuple[Mask, Mask]]
) -> tuple[Floats, list[Density]]:
    """Log densities of the `sample`, and the fits. A fold marks some `rows` and some `sample`."""

    def refitted(fold: tuple[Mask, Mask]) -> tuple[Density, Floats]:
        kept, held = rows.take(fold[0]), sample.unlabelled.take(fold[1])
        density = guarded(fit(kept), kept)
        blocks = (
            row_blocks(len(held), density.numbers_per_row, at_least=16)
            if len(held) > 100
            else [slice(None)]
        )
        return density, np.concatenate(
            [density.log_density(held.take(at)) for at in blocks], axis=2
        )

    fits, parts = zip(*map_blocks(refitted, folds, threaded=rows.X.size > 20_000), strict=True)
    held_out = np.zeros((*parts[0].shape[:2], len(sample)))
    for part, (_, held) in zip(parts, folds, strict=True):
        held_out[..., held] = part
    return held_out, list(fits)


def _flexible(rows: Rows, folds: list[tuple[Mask, Mask]]) -> Scored:
    prior: list[Floats] = []
    density = guarded(members.flexible_members(rows, prior), rows)
    held_out = _cross_fitted(members.flexible_members, rows, rows, folds)[0]
    return Scored(density, held_out, np.concatenate(prior))


def _forest(sample: Deal) -> Scored:
    """Each tree leaves out a quarter of the units, so the forest needs no refit."""
    rng, rows = np.random.default_rng(0), sample.rows
    in_bag = np.array([kept for _ in range(TREES // 4) for kept, _ in sample.folds(4, rng)])
    coded = indicator_rows(rows) if rows.level_counts.any() else rows
    forest = grow(coded, in_bag, rng)
    unseen = ~in_bag | in_bag.all(axis=0)  # a row that every tree saw is never scored
    density = guarded(members.as_indicators(rows, lambda _: forest), rows)
    prior = np.full(forest.shape[0], FOREST_WEIGHT / forest.shape[0])
    return Scored(density, forest.log_average(coded, unseen), prior)
