"""How often a verdict on log loss finds a gain that is there, and names one that is not."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import optimize, special, stats

from bayes_pp import BayesianDiscriminant, InputError, compare
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation import Comparison
from bayes_pp.evaluation.metrics.losses import log_losses, surprise
from benchmarks.coverage.populations import Population, QuickRule
from benchmarks.panel import data

GAIN_HEADER = ["data", "rows a class", "true gain", "`compare` finds it", "corrected t-test"]
EQUAL_HEADER = ["data", "rows a class", "`compare` names a winner", "corrected t-test"]
# Data sets, and how many of their first features are used.
REAL = {"iris": 4, "wine": 13, "crabs": 5, "Pima": 7, "ais": 11, "skulls": 4, "breast cancer": 10}
# Classes, features, PCC and heavy tails.
SIMULATED = [(2, 6, 0.8, False), (3, 10, 0.9, False), (2, 8, 0.8, True)]
SAMPLES, TRUTH_FITS, FOLDS = 200, 200, 10
LEAST_GAIN = 1.2


@dataclass(frozen=True)
class Problem:
    name: str
    X: Floats
    y: Integers
    size: int

    def draw(self, rng: np.random.Generator, share: float = 1.0) -> Integers:
        size = round(self.size * share)
        members = (np.flatnonzero(self.y == label) for label in np.unique(self.y))
        return np.concatenate([rng.choice(own, size, replace=False) for own in members])

    def fresh(self, rule: Any, rng: np.random.Generator) -> Iterator[tuple[Floats, ...]]:
        """Fit to a fold's worth of rows: the other rows' probabilities, labels and weights."""
        for _ in range(TRUTH_FITS):
            train = self.draw(rng, 1 - 1 / FOLDS)
            rest = rng.permutation(np.setdiff1d(np.arange(len(self.y)), train))[:500]
            with suppress(InputError):  # coarse measurements can leave a covariance singular
                proba = rule.fit(self.X[train], self.y[train]).predict_proba(self.X[rest])
                yield proba, self.y[rest], 1 / np.bincount(self.y[rest])[self.y[rest]]

    def comparisons(self, rules: dict[str, Any], rng: np.random.Generator) -> Iterator[Comparison]:
        for _ in range(SAMPLES):
            rows = self.draw(rng)
            with suppress(InputError):
                result = compare(
                    rules, self.X[rows], self.y[rows], cv=FOLDS, random_state=rng, n_jobs=1
                )
                yield from [] if result.failures else [result]

    def gain(self) -> float:
        """The plug-in rule's true log loss less the predictive rule's."""
        rules = plug_in_and_predictive().values()
        plug_in, predictive = (
            _true_loss(self.fresh(rule, np.random.default_rng(0))) for rule in rules
        )
        return plug_in(1) - predictive(1)

    def hardest(self) -> Self:
        """With as many rows as leave the gain above LEAST_GAIN."""
        larger = replace(self, size=self.size + 1)
        return larger.hardest() if larger.gain() > LEAST_GAIN else self


class Tempered(QuickRule):
    """Plug-in LDA with its log odds multiplied by `sharpness`."""

    def __init__(self, sharpness: float = 1.0) -> None:
        super().__init__()
        self.sharpness = sharpness

    def predict_proba(self, X: Floats) -> Floats:
        return _tempered(super().predict_proba(X), self.sharpness)


def _tempered(proba: Floats, sharpness: float) -> Floats:
    return special.softmax(sharpness * np.log(np.maximum(proba, 1e-300)), axis=1)


def problems(rng: np.random.Generator) -> Iterator[Problem]:
    for name, features in REAL.items():
        X, y = data(name)
        yield Problem(name, X[:, :features], y, features + 3).hardest()
    for classes, features, target, heavy in SIMULATED:
        population = Population.random(classes, features, 1, heavy, rng).at_pcc(target, rng)
        y = population.labels(5_000, rng)
        name = f"{'heavy-tailed' if heavy else 'Gaussian'}, {classes} classes, {features} features"
        yield Problem(name, population.rows(y, rng), y, features + 3).hardest()


def _true_loss(fresh: Iterator[tuple[Floats, ...]]) -> Callable[[float], float]:
    proba, y, weights = map(np.concatenate, zip(*fresh, strict=True))
    weights /= weights.sum()
    return lambda sharpness: weights @ surprise(_tempered(proba, sharpness)[np.arange(len(y)), y])


def plug_in_and_predictive() -> dict[str, Any]:
    rules = "plug-in", "predictive"
    return {rule: BayesianDiscriminant("qda", prior="reference", rule=rule) for rule in rules}


def sharp_and_cautious(problem: Problem, rng: np.random.Generator) -> dict[str, Any]:
    """One rule twice as sharp as is best, and one as much too cautious as loses the same."""
    loss = _true_loss(problem.fresh(Tempered(), rng))
    best = optimize.minimize_scalar(loss, bounds=(0.01, 10), method="bounded").x
    level = min(loss(2 * best), (loss(best) + loss(0)) / 2)
    ends = {"sharp": (best, 2.01 * best), "cautious": (0, best)}
    return {
        name: Tempered(optimize.brentq(lambda sharpness: loss(sharpness) - level, *between))
        for name, between in ends.items()
    }


def t_test(result: Comparison) -> str | None:
    """The winner by Nadeau and Bengio's corrected t-test on the folds' mean log losses."""
    (first, one), (second, other) = ((n, e.predictions) for n, e in result.evaluations.items())
    gaps = log_losses(one) - log_losses(other)
    means = np.bincount(one.fits, gaps) / np.bincount(one.fits)
    error = np.sqrt((1 / FOLDS + 1 / (FOLDS - 1)) * means.var(ddof=1))
    if abs(means.mean()) <= stats.t.ppf(0.975, FOLDS - 1) * error:
        return None
    return second if means.mean() > 0 else first


def _shares(results: Iterator[Comparison], counted: set[str]) -> Floats:
    winners = [(each.differences("log_loss")[0].winner, t_test(each)) for each in results]
    return np.mean([[name in counted for name in both] for both in winners], axis=0)


def tables(rng: np.random.Generator) -> tuple[list[list[str]], list[list[str]]]:
    gains, equal, found, false = [], [], [], []
    for problem in problems(rng):
        rules, start = plug_in_and_predictive(), [problem.name, str(problem.size)]
        found.append(_shares(problem.comparisons(rules, rng), {"predictive"}))
        gains.append([*start, f"{problem.gain():.1f}", *(f"{p:.0%}" for p in found[-1])])
        rules = sharp_and_cautious(problem, rng)
        false.append(_shares(problem.comparisons(rules, rng), set(rules)))
        equal.append([*start, *(f"{p:.0%}" for p in false[-1])])
    gains.append(["**average**", "", "", *(f"{p:.1%}" for p in np.mean(found, axis=0))])
    equal.append(["**average**", "", *(f"{p:.1%}" for p in np.mean(false, axis=0))])
    return gains, equal
