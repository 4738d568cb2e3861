"""Fit the stack: its members, their held-out scores, and what those decide."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.density import Density
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.ensemble import Ensemble
from bayes_pp.densities.gaussian.shrinkage import CLASS_COUNT
from bayes_pp.densities.growing import grow
from bayes_pp.densities.indicators import Indicators, indicated, indicator_rows
from bayes_pp.densities.unobserved import with_unobserved
from bayes_pp.stacking import constants, members
from bayes_pp.stacking.baseline import Baseline
from bayes_pp.stacking.calibration import calibrated, calibration_curve
from bayes_pp.stacking.folds import Fold, InnerFolds
from bayes_pp.stacking.held_out import HeldOut
from bayes_pp.stacking.stack import Stack, tails_of
from bayes_pp.stacking.unlabelled import PreparedRows
from bayes_pp.stacking.weights import (
    fit_powers,
    fit_temperature,
    fit_weights,
    log_bayes_factor,
    prefer_plain,
    with_null,
)

type Fit = Callable[[Rows], Density]


@dataclass(frozen=True)
class Candidates:
    """Members that were fitted together, before any is dropped."""

    density: Density
    held_out: Floats  # (member, class, row of the sample) log densities
    prior_weights: Floats  # (member,)


def fit_stack(rows: Rows, groups: Integers | None, unlabelled: Observations | None = None) -> Stack:
    """The default model, of features that all vary. docs/method.md explains each step."""
    inner = InnerFolds.of(rows, groups)
    sample = inner.sample(_sample_size(rows))
    fit_plain = _plain_fit(inner.rows)
    plain = with_unobserved(fit_plain(inner.rows if inner.whole else rows), rows)
    null = members.null_member(sample.rows)
    counts = rows.class_counts
    stack = partial(
        Stack, label_counts=counts, class_counts=counts + CLASS_COUNT, root=constants.ROOT
    )
    if not sample.folds:
        if groups is not None:
            warnings.warn("No class has two groups, so the stack stays cautious.", stacklevel=2)
        weights = with_null(_spread(1, plain), 0, counts + CLASS_COUNT)
        cautious = plain.take(np.array([plain.shape[0] - 1]))
        return stack(*_with_weight((plain, null), weights), reference_member=cautious)

    plain_held_out, plain_by_fold = _cross_fit(fit_plain, inner.rows, sample)
    candidates = [Candidates(plain, plain_held_out, _spread(constants.PLAIN_WEIGHT, plain))]
    if len(counts) <= constants.MOST_CLASSES and rows.X.shape[1]:
        candidates += [fit(sample) for fit in FURTHER_MEMBERS]
        if unlabelled is not None:
            candidates.append(_semi_supervised(sample, unlabelled))
    held = HeldOut.of(np.concatenate([one.held_out for one in candidates]), sample, counts)

    powers = None
    if len(inner.rows) < constants.FEW_ROWS:
        held, powers = fit_powers(held)

    feature_scores = _feature_scores(candidates[0], sample)
    prior = np.concatenate([one.prior_weights for one in candidates])
    weights = fit_weights(held, prior, feature_scores)
    temperature = fit_temperature(held, weights)
    size = len(inner.rows)
    if size >= constants.MANY_ROWS and _may_be_gaussian(sample.rows):
        weights, temperature = prefer_plain(held, weights, temperature, feature_scores, size)
    evidence = log_bayes_factor(held, weights, temperature)
    weights = with_null(weights, evidence, counts + CLASS_COUNT)

    reference = _reference_member(plain, feature_scores, counts)
    curve, tails = _calibration([fit.take(reference) for fit in plain_by_fold], sample)
    atypicality = 1 - calibrated(tails, curve)
    return stack(
        *_with_weight((*(one.density for one in candidates), null), weights),
        temperature=temperature,
        powers=None if powers is None else np.append(powers, 1)[weights > 0],
        reference_member=plain.take(reference),
        calibration=curve,
        baseline=_baseline(held, weights, temperature, atypicality, sample),
    )


def _sample_size(rows: Rows) -> int:
    """Each row of the sample holds a score for every class, and an indicator for every level."""
    for_classes = 400_000 // len(rows.labels)
    for_levels = max(10_000_000 // int(rows.level_counts.sum() + 1), 1000)
    return min(constants.MOST_SAMPLED_ROWS, for_classes, for_levels)


def _plain_fit(rows: Rows) -> Fit:
    """What fits the plain members that suit a table of this shape, if they fit in memory."""
    classes = len(rows.labels)
    measured = int((rows.level_counts == 0).sum())
    size = min(measured, len(rows) + classes)
    require_room(
        20 * classes * size**2,
        f"A stack over {classes:,} classes in {size:,} dimensions",
        "Use one model, such as `model='lda'`, or fewer features.",
    )
    settings = members.PLAIN_WIDE if measured > 10 * len(rows) else members.PLAIN
    return partial(members.plain_members, settings=settings if measured else settings[:1])


def _cross_fit(fit: Fit, rows: Rows, sample: InnerFolds) -> tuple[Floats, list[Density]]:
    """The `sample`'s held-out log densities, and each fold's fit to the other subjects' `rows`."""

    def refit(fold: Fold) -> tuple[Density, Floats]:
        is_trained = np.ones(rows.subject_codes.max() + 1, dtype=bool)
        is_trained[sample.rows.subject_codes] = fold.train
        train = rows.take(is_trained[rows.subject_codes])
        test = sample.rows.unlabelled.take(fold.test)
        density = with_unobserved(fit(train), train)
        blocks = row_blocks(len(test), density.numbers_per_row, at_least=16)
        return density, np.dstack([density.log_density(test.take(block)) for block in blocks])

    refits = map_blocks(refit, sample.folds, threaded=rows.X.size > 20_000)
    fits, parts = zip(*refits, strict=True)
    held_out = np.zeros((*parts[0].shape[:2], len(sample.rows)))
    for part, fold in zip(parts, sample.folds, strict=True):
        held_out[..., fold.test] = part
    return held_out, list(fits)


def _flexible(sample: InnerFolds) -> Candidates:
    density = with_unobserved(members.flexible_members(sample.rows), sample.rows)
    held_out, _ = _cross_fit(members.flexible_members, sample.rows, sample)
    return Candidates(density, held_out, members.prior_weights(density))


def _forest(sample: InnerFolds) -> Candidates:
    """Each tree leaves out a quarter of the subjects, so the forest needs no refit."""
    rng = np.random.default_rng(0)
    rows = sample.rows
    trees = int(np.clip(constants.TREE_ROWS // len(rows), 32, 64))
    in_bag = np.array([fold.train for _ in range(trees // 4) for fold in sample.split(4, rng)])
    sizes = rows.level_counts
    coded = indicator_rows(rows) if sizes.any() else rows
    owners = indicated(sizes)[0]
    chances = np.float_power(np.bincount(owners)[owners], -0.75)  # or many levels would crowd in
    forest = grow(coded, in_bag, chances, rng)
    held_out = forest.log_average(coded, ~in_bag | sample.lone)
    density = with_unobserved(Indicators(forest, sizes) if sizes.any() else forest, rows)
    return Candidates(density, held_out, _spread(constants.FOREST_WEIGHT, forest))


FURTHER_MEMBERS = [_flexible, _forest]


def _semi_supervised(sample: InnerFolds, unlabelled: Observations) -> Candidates:
    prepared = PreparedRows.of(sample.rows, unlabelled, _sample_size(sample.rows))
    density = with_unobserved(prepared.members(prepared.labelled), sample.rows)
    held_out, _ = _cross_fit(prepared.members, prepared.labelled, sample)
    return Candidates(density, held_out, prepared.prior_weights(held_out, sample))


def _spread(weight: float, density: Density) -> Floats:
    """(member,) equal parts of the `weight`."""
    return np.full(density.shape[0], weight / density.shape[0])


def _with_weight(parts: tuple[Density, ...], weights: Floats) -> tuple[Density, Floats]:
    """The members that have any weight, and their weights."""
    kept = np.flatnonzero(weights)
    return Ensemble(parts).take(kept), weights[kept]


def _feature_scores(plain: Candidates, sample: InnerFolds) -> Floats:
    """(member,) log posterior odds, from the density of the held-out rows in their own classes."""
    unseen = np.flatnonzero(sample.scored & ~sample.lone)
    scores = plain.held_out[:, sample.rows.y[unseen], unseen] @ sample.rows.frequencies[unseen]
    is_shared = np.array([one["model"] == "lda" for one in plain.density.describe()])
    return scores + constants.SHARED_LOG_ODDS * is_shared


def _may_be_gaussian(rows: Rows) -> bool:
    """Whether every measurement passes Jarque and Bera's test within the classes."""
    is_censored = (np.isnan(rows.X) & ~np.isnan(rows.at_limits)).any(axis=0)
    X = rows.X[:, (rows.level_counts == 0) & ~is_censored]
    seen = ~np.isnan(X)
    belongs = (rows.y == np.arange(len(rows.labels))[:, None]).astype(float)
    counts = np.maximum(belongs @ seen, 1)
    residuals = np.nan_to_num(X - (belongs @ np.nan_to_num(X) / counts)[rows.y])
    z = residuals / np.sqrt(belongs @ np.square(residuals) / counts + 1e-300)[rows.y]
    squares = np.square(z)
    n = counts.sum(axis=0)
    skewness = (squares * z).sum(axis=0) / n
    kurtosis = np.square(squares).sum(axis=0) / n - 3
    return bool((n * (skewness**2 / 6 + kurtosis**2 / 24) < constants.NOT_GAUSSIAN).all())


def _reference_member(plain: Density, feature_scores: Floats, counts: Floats) -> Integers:
    """(1,) the member that best fits the features, since the weights judge only the labels.

    A class's covariance must rest on enough rows, real or of its prior. Otherwise its tails would
    be so heavy that hardly any row is atypical of it.
    """
    fewest = constants.FEWEST_REFERENCE_ROWS - counts.min()
    is_vague = [one["model"] != "lda" and one["strength"] < fewest for one in plain.describe()]
    scores = np.where(is_vague, -np.inf, feature_scores)
    return np.flatnonzero(scores >= scores.max() - 1e-3)[:1]


def _calibration(fits: list[Density], sample: InnerFolds) -> tuple[Floats | None, Floats]:
    """The curve that calibrates tail probabilities, and each row's largest of them.

    They are from each fold's reference member.
    """
    tails = np.ones(len(sample.rows))
    largest = tails.copy()
    for density, fold in zip(fits, sample.folds, strict=True):
        test = sample.rows.take(fold.test)
        by_class = tails_of(density, test.unlabelled)
        # A row is judged against its own class, but flagged only if unlike every class.
        own = by_class[test.y, np.arange(len(test))]
        largest[fold.test] = by_class.max(axis=0)
        tails[fold.test] = np.sqrt(own) * np.sqrt(largest[fold.test])
    unseen = sample.scored & ~sample.lone
    return calibration_curve(tails[unseen], sample.rows.frequencies[unseen]), largest


def _baseline(
    held: HeldOut, weights: Floats, temperature: float, atypicality: Floats, sample: InnerFolds
) -> Baseline | None:
    """The last of the `weights` is the null member's, whose probabilities are the prior's."""
    null = np.broadcast_to(held.class_prior, held.probabilities[:1].shape)
    held = replace(held, probabilities=np.concatenate([held.probabilities, null]))
    logs = temperature * held.log_likelihood(weights)
    scored = sample.scored
    return Baseline.of(logs.T, held.y, sample.label_weights[scored], atypicality[scored])
