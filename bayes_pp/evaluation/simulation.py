"""Rows simulated from posterior draws, and how a fitted rule fares on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import clone

from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.fitting import decisions
from bayes_pp.exact.conjugate import STRUCTURES

NUMBERS_PER_BATCH = 2_000_000
REHEARSAL_DRAWS = 10
MOST_REHEARSED_ROWS = 20_000  # with more training rows than this, optimism is negligible
NEAREST_TO_CERTAIN = 5e-4

type Parameters = dict[str, Floats]  # each with the draws on its first axis


def draw_parameters(rule: Any, draws: int, rng: np.random.Generator) -> Parameters:
    # A stack's weights judge labels alone, so its own draws need not resemble the features.
    model = rule.member() if rule.model_ == "stacked" else rule
    posterior = model.sample_posterior(draws=draws, chains=1, random_state=rng)["posterior"]
    return {
        name: posterior[name].to_numpy().reshape(-1, *posterior[name].shape[2:])
        for name in ("class_prior", "mu", "cov", "nu")
        if name in posterior
    }


def _class_rows(batch: Parameters, label: int, size: int, rng: np.random.Generator) -> Floats:
    """(draw, row, feature) rows of one class."""
    mean, cov = batch["mu"][:, label], batch["cov"][:, label]
    noise = rng.standard_normal((len(mean), size, mean.shape[1])) @ np.linalg.cholesky(cov).mT
    if "nu" in batch:
        nu = np.broadcast_to(batch["nu"].reshape(len(mean), -1), batch["class_prior"].shape)
        nu = nu[:, label, None, None]
        noise *= np.sqrt(nu / rng.chisquare(nu, (len(mean), size, 1)))
    return mean[:, None] + noise


def _rows(rule: Any, batch: Parameters, sizes: Integers, rng: np.random.Generator) -> Any:
    """`sizes` rows of each class from each draw in turn, with the columns that the rule knows."""
    by_class = [_class_rows(batch, label, size, rng) for label, size in enumerate(sizes)]
    X = np.zeros((len(batch["mu"]) * sizes.sum(), rule.n_features_in_))
    X[:, rule.used_] = np.concatenate(by_class, axis=1).reshape(len(X), -1)
    if not hasattr(rule, "feature_names_in_"):
        return X
    import pandas as pd

    return pd.DataFrame(X, columns=rule.feature_names_in_, copy=False)


@dataclass(frozen=True)
class Outcome:
    """(draw, class) shares of the simulated rows."""

    right: Floats
    answered: Floats

    def pcc(self, shares: Floats) -> Floats:
        """(draw,) among the answered rows, where the classes have these shares."""
        answered = (self.answered * shares).sum(axis=1)
        return (self.right * shares).sum(axis=1) / np.maximum(answered, 1e-300)


def simulate(rule: Any, parameters: Parameters, rows: int, rng: np.random.Generator) -> Outcome:
    """Let the rule classify about `rows` rows from each draw."""
    sizes = np.ceil(rows * parameters["class_prior"].mean(axis=0)).astype(int).clip(min=20)
    truth, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    step = max(NUMBERS_PER_BATCH // (len(truth) * rule.n_features_in_), 1)
    shares = []
    for start in range(0, len(parameters["mu"]), step):
        batch = {name: values[start : start + step] for name, values in parameters.items()}
        said = rule.predict(_rows(rule, batch, sizes, rng))
        decided = decisions(said, list(rule.classes_)).reshape(-1, len(truth))
        hits = np.stack([decided == truth, decided >= 0])
        shares.append(np.add.reduceat(hits, starts, axis=2, dtype=int) / sizes)
    return Outcome(*np.concatenate(shares, axis=1))


def _probit(pcc: Any) -> Any:
    return special.ndtri(np.clip(pcc, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))


def calibrated(pcc: Floats, errors: Floats) -> Floats:
    """Draws of PCC, moved by the mean of the rehearsals' errors and at least as spread as they."""
    scores = _probit(pcc)
    if not len(errors) or np.ptp(scores) < 1e-12:
        return pcc
    stretch = max(errors.std(ddof=1) * np.sqrt(1 + 1 / len(errors)) / scores.std(), 1)
    return special.ndtr(scores.mean() - errors.mean() + stretch * (scores - scores.mean()))


def _training_counts(rule: Any, shares: Floats) -> Integers:
    """Rows by class. A sampled posterior keeps none, but its class prior's spread tells them."""
    counts = getattr(rule.posterior_, "label_counts", None)
    if counts is None:
        mean = shares.mean(axis=0)
        counts = mean * (mean @ (1 - mean)) / max(shares.var(axis=0).sum(), 1e-12) - 1
    return np.maximum(np.round(counts), 1).astype(int)


def rehearse(
    rule: Any, parameters: Parameters, rehearsals: int, rows: int, rng: np.random.Generator
) -> Floats:
    """(rehearsal,) how much such a posterior overstates its rule's PCC, on the probit scale.

    The rule is tuned to the rows that also centre the posterior, and a vague prior does not undo
    that. So this is a parametric bootstrap: take a draw as the truth, fit to a training set
    simulated from it, and hold what that fit's posterior claims against what it achieves.
    """
    counts = _training_counts(rule, parameters["class_prior"])
    if counts.sum() > MOST_REHEARSED_ROWS:
        return np.empty(0)
    model = rule.model_ if rule.model_ in STRUCTURES else "stacked"
    fresh = clone(rule).set_params(model=model, inference="exact", sampler=None)
    claimed, achieved = [], []
    for draw in rng.choice(len(parameters["mu"]), rehearsals):
        truth = {name: parameters[name][[draw]] for name in ("class_prior", "mu", "cov")}
        fresh.fit(_rows(rule, truth, counts, rng), np.repeat(rule.classes_, counts))
        own = draw_parameters(fresh, REHEARSAL_DRAWS, rng)
        claimed.append(simulate(fresh, own, rows // 5, rng).pcc(own["class_prior"]))
        achieved.append(simulate(fresh, truth, 2 * rows, rng).pcc(truth["class_prior"]))
    return _probit(np.mean(claimed, axis=1)) - _probit(np.ravel(achieved))
