"""Rows simulated from posterior draws, and how a fitted rule fares on them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import clone

from bayes_pp.classifier.choice import exact_settings
from bayes_pp.core.observations import NO_BOUNDS, Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.fitting import decisions

NUMBERS_PER_BATCH = 2_000_000
USUAL_FEATURES = 20
MISSING_COST = 20  # of a row with missing values, over a complete one
LEAST_EFFORT = 0.2
DRAWS_COST = 100  # of averaging a sampler's draws, over a closed form
BOOTSTRAP_DRAWS = 10  # from the posterior of each bootstrap fit
MOST_BOOTSTRAPPED_ROWS = 20_000  # with more training rows than this, optimism is negligible
NEAREST_TO_CERTAIN = 5e-4


@dataclass(frozen=True)
class ClassRates:
    """(draw, class) shares of the simulated rows."""

    right: Floats
    answered: Floats

    def pcc(self, shares: Floats) -> Floats:
        """(draw,) among the answered rows, where the classes have these shares."""
        answered = (self.answered * shares).sum(axis=1)
        return (self.right * shares).sum(axis=1) / np.maximum(answered, 1e-300)


def class_shares(rule: Any, draws: int, rng: np.random.Generator) -> Floats:
    """(draw, class) from the posterior of the class prior."""
    return rng.dirichlet(rule.fitted_.stack.class_counts, draws)


def rows_required(rule: Any) -> int:
    """The fewest training rows at which the corrected interval was seen to cover.

    Over many measurements, chance differences between the classes add up. Every posterior draw is
    then easy to classify, and a bootstrap from those draws cannot see the optimism.
    """
    size = sum(not levels for levels in rule.fitted_.levels)
    if size <= USUAL_FEATURES:
        return 0
    return size * {"lda": 1, "naive": 4}.get(rule.model_, 4 * size)


def effort(rule: Any, like: Observations | None) -> float:
    """The share of the usual draws, and of their rows, where each row costs more to classify."""
    cost = len(rule.features_used_) * (MISSING_COST if like is not None and like.has_gaps else 1)
    cost *= 1 if rule.diagnostics_ is None else DRAWS_COST
    return float(np.clip(np.sqrt(USUAL_FEATURES / max(cost, 1)), LEAST_EFFORT, 1))


def simulate(
    rule: Any, draws: int, rows: int, rng: np.random.Generator, like: Observations | None = None
) -> ClassRates:
    """Let the rule classify about `rows` rows from each of `draws` posterior draws.

    They get the missing values and detection limits of the rows `like`.
    """
    fitted = rule.fitted_
    sizes = _test_sizes(rule, rows)
    shares = []
    truth = np.repeat(np.arange(len(sizes)), sizes)
    step = max(NUMBERS_PER_BATCH // (len(truth) * len(rule.fitted_.schema.names)), 1)
    if fitted.indicators.columns:  # the model itself says what is missing
        like = None
    for start in range(0, draws, step):
        labels = np.tile(truth, (min(step, draws - start), 1))
        X = fitted.stack.feature_model.simulate(labels, rng).reshape(labels.size, -1)
        seen = Observations(X) if like is None else _as_recorded(X, like, rng)
        shares.append(_judged(rule, fitted.as_given(seen), sizes))
    return ClassRates(*np.concatenate(shares, axis=1))


def _as_recorded(X: Floats, like: Observations, rng: np.random.Generator) -> Observations:
    """Missing where random rows of `like` are, and censored at each feature's median bounds."""
    if not like.has_gaps:
        return Observations(X)
    gaps = np.isnan(like.at_limits)[rng.integers(len(like), size=len(X))]
    if like.bounds is None:
        return Observations(X).hiding(gaps)
    highest, lowest = np.ma.median(np.ma.masked_invalid(like.bounds), axis=1).filled(np.nan)
    beyond = np.array([highest < X, lowest > X])
    bounds = np.where(beyond, np.array([highest, lowest])[:, None], NO_BOUNDS)
    bounds[0, beyond[1]] = -np.inf
    return Observations(np.where(beyond.any(axis=0), np.nan, X), bounds=bounds).hiding(gaps)


def _test_sizes(rule: Any, rows: int) -> Integers:
    return np.ceil(rows * rule.fitted_.stack.class_probabilities).astype(int).clip(min=20)


def _judged(rule: Any, table: Any, sizes: Integers) -> Floats:
    """(2, draw, class) shares right and answered, of one draw's rows after another's."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    decided = decisions(rule.predict(table), list(rule.classes_)).reshape(-1, len(truth))
    hits = np.stack([decided == truth, decided >= 0])
    return np.add.reduceat(hits, np.cumsum(sizes) - sizes, axis=2, dtype=int) / sizes


def _probit(pcc: Any) -> Any:
    return special.ndtri(np.clip(pcc, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))


def calibrated(pcc: Floats, errors: Floats) -> Floats:
    """Draws of PCC, moved by the mean of the bootstrap's errors and at least as spread as they."""
    scores = _probit(pcc)
    if not len(errors) or np.ptp(scores) < 1e-12:
        return pcc
    stretch = max(errors.std(ddof=1) * np.sqrt(1 + 1 / len(errors)) / scores.std(), 1)
    return special.ndtr(scores.mean() - errors.mean() + stretch * (scores - scores.mean()))


def bootstrap_optimism(rule: Any, resamples: int, rows: int, rng: np.random.Generator) -> Floats:
    """(resample,) how much such a posterior overstates its rule's PCC, on the probit scale.

    The rule is tuned to the rows that also centre the posterior, and a vague prior does not undo
    that. So this is a parametric bootstrap: take a draw as the truth, fit to a training set
    simulated from it, and hold what that fit's posterior claims against what it achieves.
    """
    counts = np.maximum(rule.fitted_.stack.label_counts.round(), 1).astype(int)
    if counts.sum() > MOST_BOOTSTRAPPED_ROWS:
        return np.empty(0)
    fresh = clone(rule).set_params(**exact_settings(rule.model_), missing=None)
    sizes = _test_sizes(rule, 2 * rows)
    claimed = []
    achieved = []
    labels = np.concatenate([np.repeat(np.arange(len(sizes)), each) for each in (counts, sizes)])
    for _ in range(resamples):
        (X,) = rule.fitted_.stack.feature_model.simulate(labels[None], rng)
        training, tested = map(rule.fitted_.table, np.split(X, [counts.sum()]))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unseen levels
            fresh.fit(training, np.repeat(rule.classes_, counts))
            truth = ClassRates(*_judged(fresh, tested, sizes))
        own = simulate(fresh, BOOTSTRAP_DRAWS, rows // 5, rng)
        claimed.append(own.pcc(class_shares(fresh, BOOTSTRAP_DRAWS, rng)))
        achieved.append(truth.pcc(class_shares(rule, 1, rng)))
    return _probit(np.mean(claimed, axis=1)) - _probit(np.ravel(achieved))
