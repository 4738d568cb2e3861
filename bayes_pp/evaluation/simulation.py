"""Rows simulated from posterior draws, and how a fitted rule fares on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import clone

from bayes_pp.classifier.choice import exact_settings
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.fitting import decisions

NUMBERS_PER_BATCH = 2_000_000
REHEARSAL_DRAWS = 10
MOST_REHEARSED_ROWS = 20_000  # with more training rows than this, optimism is negligible
NEAREST_TO_CERTAIN = 5e-4


@dataclass(frozen=True)
class Outcome:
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


def simulate(rule: Any, draws: int, rows: int, rng: np.random.Generator) -> Outcome:
    """Let the rule classify about `rows` rows from each of `draws` posterior draws."""
    sizes, model = _test_sizes(rule, rows), rule.fitted_.stack.feature_model
    truth = np.repeat(np.arange(len(sizes)), sizes)
    step = max(NUMBERS_PER_BATCH // (len(truth) * rule.n_features_in_), 1)
    batches = (np.tile(truth, (min(step, draws - start), 1)) for start in range(0, draws, step))
    shares = [_judged(rule, rule, model.simulate(labels, rng), sizes) for labels in batches]
    return Outcome(*np.concatenate(shares, axis=1))


def _test_sizes(rule: Any, rows: int) -> Integers:
    return np.ceil(rows * rule.fitted_.stack.class_probabilities).astype(int).clip(min=20)


def _judged(rule: Any, source: Any, X: Floats, sizes: Integers) -> Floats:
    """(2, draw, class) shares right and answered, of (draw, row, feature) rows from `source`."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    said = rule.predict(source.fitted_.table(X.reshape(len(X) * len(truth), -1)))
    decided = decisions(said, list(rule.classes_)).reshape(-1, len(truth))
    hits = np.stack([decided == truth, decided >= 0])
    return np.add.reduceat(hits, np.cumsum(sizes) - sizes, axis=2, dtype=int) / sizes


def _probit(pcc: Any) -> Any:
    return special.ndtri(np.clip(pcc, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))


def calibrated(pcc: Floats, errors: Floats) -> Floats:
    """Draws of PCC, moved by the mean of the rehearsals' errors and at least as spread as they."""
    scores = _probit(pcc)
    if not len(errors) or np.ptp(scores) < 1e-12:
        return pcc
    stretch = max(errors.std(ddof=1) * np.sqrt(1 + 1 / len(errors)) / scores.std(), 1)
    return special.ndtr(scores.mean() - errors.mean() + stretch * (scores - scores.mean()))


def rehearse(rule: Any, rehearsals: int, rows: int, rng: np.random.Generator) -> Floats:
    """(rehearsal,) how much such a posterior overstates its rule's PCC, on the probit scale.

    The rule is tuned to the rows that also centre the posterior, and a vague prior does not undo
    that. So this is a parametric bootstrap: take a draw as the truth, fit to a training set
    simulated from it, and hold what that fit's posterior claims against what it achieves.
    """
    counts = np.maximum(rule.fitted_.stack.label_counts.round(), 1).astype(int)
    if counts.sum() > MOST_REHEARSED_ROWS:
        return np.empty(0)
    fresh = clone(rule).set_params(**exact_settings(rule.model_), missing=None)
    sizes, claimed, achieved = _test_sizes(rule, 2 * rows), [], []
    labels = np.concatenate([np.repeat(np.arange(len(sizes)), each) for each in (counts, sizes)])
    for _ in range(rehearsals):
        X = rule.fitted_.stack.feature_model.simulate(labels[None], rng)
        fresh.fit(rule.fitted_.table(X[0, : counts.sum()]), np.repeat(rule.classes_, counts))
        own = simulate(fresh, REHEARSAL_DRAWS, rows // 5, rng)
        claimed.append(own.pcc(class_shares(fresh, REHEARSAL_DRAWS, rng)))
        truth = Outcome(*_judged(fresh, rule, X[:, counts.sum() :], sizes))
        achieved.append(truth.pcc(class_shares(rule, 1, rng)))
    return _probit(np.mean(claimed, axis=1)) - _probit(np.ravel(achieved))
