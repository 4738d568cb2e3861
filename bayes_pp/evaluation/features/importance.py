"""`importance`: what each feature is worth on held-out rows, and the few that are enough."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Seed
from bayes_pp.evaluation import workers
from bayes_pp.evaluation.features import trials
from bayes_pp.evaluation.features.result import Importance, Performance, Worth
from bayes_pp.evaluation.features.trials import Decided, Fold, Trial, concatenated
from bayes_pp.evaluation.jobs import held_out
from bayes_pp.evaluation.metrics import losses, rates
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.paired import pcc_difference
from bayes_pp.evaluation.metrics.predictions import (
    DIFFERENCE_CORRECTION,
    SCORE_CORRECTION,
    Predictions,
)
from bayes_pp.evaluation.results.comparison import DEFAULT_ROPE, check_rope
from bayes_pp.evaluation.splits.schedule import Schedule, make_schedule


def importance(
    classifier: BayesianDiscriminant,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    rope: float = DEFAULT_ROPE,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Importance:
    """What held-out log loss and PCC owe to each feature, and the shortest list that will do.

    A feature is taken away by integrating it out, and a list is judged by a fit to it. `rope` is
    the largest loss, in PCC and in log loss, that is of no practical importance to the shortlist.
    The other parameters are those of `evaluate`.
    """
    if not isinstance(classifier, BayesianDiscriminant):
        raise InputError(
            f"importance integrates features out, which a {type(classifier).__name__} cannot. "
            "Give a BayesianDiscriminant."
        )
    check_rope(rope)
    workers.check_jobs(n_jobs)
    schedule = make_schedule(
        X, y, test=None, cv=cv, repeats=repeats, groups=groups, random_state=random_state
    ).for_rule(classifier)
    sample, rule = schedule.training, clone(classifier).set_params(abstain_below=None)
    everyone = np.arange(len(sample.codes))
    whole = Trial.of(rule, sample, everyone, everyone[:1], schedule.seed)
    if not (size := len(whole.everything)):
        raise InputError("No feature varies, so none can tell the classes apart.")
    require_room(
        len(schedule.rows)
        * (len(sample.labels) + 2)
        * (min(size, trials.MOST_RANKED) + len(trials.SIZES)),
        "The held-out probabilities without each feature",
        "Use fewer repeats or rows.",
    )
    jobs = [
        (rule, sample, split.train(len(everyone)), split.test, size, rope, seed)
        for split, seed in zip(schedule.splits, schedule.seeds, strict=True)
    ]
    folds = list(track(workers.run(trials.try_fold, jobs, n_jobs), len(jobs), "Fitting", progress))
    return _gathered(schedule, folds, whole, rope)


def _gathered(schedule: Schedule, folds: list[Fold], whole: Trial, rope: float) -> Importance:
    names, lengths = whole.rule.features_used_, trials.lengths_below(len(whole.everything))
    listed = {
        size: concatenated(fold.by_length[size] for fold in folds) for size in [*lengths, None]
    }
    everything = _held(schedule, listed[None])
    ranked = _held(schedule, concatenated(fold.ranked for fold in folds))
    often = Counter(name for fold in folds for name in fold.credits)
    worth = {
        name: _worth(schedule, folds, ranked, name)
        for name in names
        if len(names) <= trials.MOST_RANKED or 2 * often[name] >= len(folds)
    }
    short = whole.first(trials.shortest([(listed.__getitem__, schedule.truth)], lengths, rope))
    return Importance(
        features=dict(sorted(worth.items(), key=lambda item: -(item[1].credit.estimate or 0))),
        shortlist=[names[at] for at in short],
        short=_performance(_held(schedule, concatenated(fold.short for fold in folds)), everything),
        by_length={
            len(names) if size is None else size: _performance(_held(schedule, answers), everything)
            for size, answers in listed.items()
        },
        fold_shortlists=[fold.shortlist for fold in folds],
        classifier=whole.rule,
        design=schedule.design,
        n_test=everything.n_rows,
        diagnostics=[*(fold.diagnostics for fold in folds), whole.rule.diagnostics_],
        remarks=schedule.remarks,
    )


def _held(schedule: Schedule, answers: Decided) -> Predictions:
    return held_out(schedule, answers.predicted, answers.proba)


def _worth(schedule: Schedule, folds: list[Fold], ranked: Predictions, name: str) -> Worth:
    """A fit in which the feature took no part loses nothing without it."""
    without = _held(schedule, concatenated(fold.without.get(name, fold.ranked) for fold in folds))
    credits = [fold.credits.get(name, np.zeros(len(fold.ranked.predicted))) for fold in folds]
    # Both answers come from one fit, so their difference varies as little as one rule's score.
    one_fit = replace(
        ranked, test_to_train=ranked.test_to_train * SCORE_CORRECTION / DIFFERENCE_CORRECTION
    )
    lost = _rise(without, ranked), pcc_difference(one_fit, without)
    return Worth(_mean(ranked, np.concatenate(credits)), *lost)


def _mean(held: Predictions, gains: Floats) -> Estimate:
    """Half a pseudo-row each way stands for a gain or loss as large as any that was seen."""
    reach = abs(held.unit_means(gains)[0]).max()
    if reach < 1e-9:
        return Estimate(0.0, withheld="no probability changes")
    return replace(losses.mean_loss(held, gains, [(-reach, 0.5), (reach, 0.5)]), kind="eti")


def _rise(fewer: Predictions, more: Predictions) -> Estimate:
    """Of the log loss."""
    rise = losses.log_losses(fewer) - losses.log_losses(more)
    return _mean(more, rise)


def _performance(held: Predictions, everything: Predictions) -> Performance:
    log_loss = losses.log_loss(held)
    lost = _rise(held, everything), pcc_difference(everything, held)
    return Performance(rates.pcc(held), log_loss, *lost)
