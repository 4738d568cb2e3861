"""`importance`: what each feature is worth on held-out rows, and the few that are enough."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.decisions import decide
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Seed
from bayes_pp.evaluation import workers
from bayes_pp.evaluation.features.result import Importance, Performance, Worth
from bayes_pp.evaluation.features.trials import (
    LENGTHS,
    MOST_RANKED,
    FoldResult,
    Trial,
    shortest,
    try_fold,
)
from bayes_pp.evaluation.jobs import held_out
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.losses import log_loss, log_losses, mean_loss
from bayes_pp.evaluation.metrics.paired import pcc_difference
from bayes_pp.evaluation.metrics.predictions import (
    DIFFERENCE_CORRECTION,
    SCORE_CORRECTION,
    Predictions,
)
from bayes_pp.evaluation.metrics.rates import pcc
from bayes_pp.evaluation.results.comparison import DEFAULT_ROPE, check_rope
from bayes_pp.evaluation.splits.plan import ValidationPlan, make_plan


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
    """Measure what each feature is worth on held-out rows, and find the shortest list that will do.

    A feature is taken away by integrating it out. The shortlist is scored by a fit to it.

    Parameters
    ----------
    classifier : BayesianDiscriminant
        It is cloned, and left untouched.
    X : table of shape (row, feature)
    y : array of shape (row,)
    cv : int, "loo" or splitter, default 10
        The cross-validation.
    rope : float, default 0.01
        The largest loss, in PCC and in log loss, that is of no practical importance.
    repeats, groups, random_state, n_jobs, progress
        As in `evaluate`.

    Returns
    -------
    Importance

    References
    ----------
    The credits are SAGE values: Covert, Lundberg and Lee (2020). Understanding global feature
    contributions with additive importance measures. NeurIPS 33.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, importance, read_table
    >>> iris = read_table("iris")
    >>> result = importance(BayesianDiscriminant("lda"), iris.X, iris.y, cv=2, random_state=0)
    >>> sorted(list(result.features)[:2])
    ['petal_length', 'petal_width']
    """
    if not isinstance(classifier, BayesianDiscriminant):
        raise InputError(
            f"importance integrates features out, which a {type(classifier).__name__} cannot. "
            "Give a BayesianDiscriminant."
        )
    check_rope(rope)
    workers.check_jobs(n_jobs)
    plan = make_plan(
        X, y, cv=cv, repeats=repeats, groups=groups, random_state=random_state
    ).for_rule(classifier)
    sample = plan.training
    rule = clone(classifier).set_params(abstain_below=None)
    rows = np.arange(len(sample.codes))
    whole = Trial(rule, sample, rows, rows[:1], plan.seed)
    size = len(whole.fitted.used)
    if not size:
        raise InputError("No feature varies, so none can tell the classes apart.")
    lengths = [length for length in LENGTHS if length < size]
    require_room(
        len(plan.rows) * (len(sample.labels) + 2) * (min(size, MOST_RANKED) + len(LENGTHS)),
        "The held-out probabilities without each feature",
        "Use fewer repeats or rows.",
    )
    jobs = [
        (rule, sample, split.train(len(rows)), split.test, lengths, rope, seed)
        for split, seed in zip(plan.splits, plan.seeds, strict=True)
    ]
    folds = list(track(workers.run(try_fold, jobs, n_jobs), len(jobs), "Fitting", progress))
    return _gathered(plan, folds, whole, lengths, rope)


def _gathered(
    plan: ValidationPlan, folds: list[FoldResult], whole: Trial, lengths: list[int], rope: float
) -> Importance:
    def pooled(by_fold: Any) -> Predictions:
        proba = np.concatenate(list(by_fold))
        return held_out(plan, decide(proba, whole.costs, None), proba)

    names = whole.fitted.features
    listed = {size: pooled(fold.by_length[size] for fold in folds) for size in [*lengths, None]}
    ranked = pooled(fold.ranked for fold in folds)
    # Both answers come from one fit, so their difference varies as little as one rule's score.
    ratio = ranked.test_to_train * SCORE_CORRECTION / DIFFERENCE_CORRECTION
    one_fit = replace(ranked, test_to_train=ratio)
    worth = {}
    for name in names:
        if len(names) <= MOST_RANKED or np.mean([name in fold.credits for fold in folds]) >= 0.5:
            # A fit in which the feature took no part loses nothing without it.
            without = pooled(fold.without.get(name, fold.ranked) for fold in folds)
            credits = [fold.credits.get(name, np.zeros(len(fold.ranked))) for fold in folds]
            credit = _mean(ranked, np.concatenate(credits))
            worth[name] = Worth(credit, _rise(without, ranked), pcc_difference(one_fit, without))
    losses = {size: np.array([log_losses(held), ~held.correct]) for size, held in listed.items()}
    length = shortest(losses, rope)
    return Importance(
        features=dict(sorted(worth.items(), key=lambda item: -(item[1].credit.estimate or 0))),
        shortlist=[names[at] for at in whole.first(length)],
        short=_performance(pooled(fold.short for fold in folds), listed[None]),
        by_length={
            len(names) if size is None else size: _performance(held, listed[None])
            for size, held in listed.items()
        },
        fold_shortlists=[fold.shortlist for fold in folds],
        classifier=whole.rule,
        design=plan.design,
        n_test=ranked.n_rows,
        diagnostics=[*(fold.diagnostics for fold in folds), whole.rule.diagnostics_],
        remarks=plan.remarks,
    )


def _mean(held: Predictions, gains: Floats) -> Estimate:
    """The prior is half an observation at plus and at minus the largest gain that was seen."""
    reach = abs(held.unit_means(gains)[0]).max()
    if reach < 1e-9:
        return Estimate(0.0, withheld="no probability changes")
    return replace(mean_loss(held, gains, [(-reach, 0.5), (reach, 0.5)]), kind="eti")


def _rise(fewer: Predictions, more: Predictions) -> Estimate:
    """Of the log loss."""
    return _mean(more, log_losses(fewer) - log_losses(more))


def _performance(held: Predictions, everything: Predictions) -> Performance:
    return Performance(
        pcc(held), log_loss(held), _rise(held, everything), pcc_difference(everything, held)
    )
