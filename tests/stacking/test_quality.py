"""The default model's quality on small tables must not fall."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import datasets
from sklearn.metrics import log_loss

from bayes_pp import BayesianDiscriminant
from bayes_pp.stacking import constants, learning

MOST_LOG_LOSS = 0.134  # 2.5% over the 0.131 that was measured


def simulated(kind):
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = rng.normal(size=(1000, 8))
    if kind == "correlated":
        return X + 4 * rng.normal(size=(1000, 1)) + 1.1 * np.outer(y, [1, -1] * 4), y
    if kind == "skewed":
        return np.exp(X + 1.2 * y[:, None]), y
    return X, ((X[:, 0] > -0.5) & (X[:, 1] > -0.5)).astype(int)


@pytest.fixture(scope="module")
def tables():
    real = [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer]
    made = map(simulated, ("correlated", "skewed", "threshold"))
    return [*(load(return_X_y=True) for load in real), *made]


def typical_log_loss(tables):
    """The geometric mean over the tables, each trained on 12 and on 30 rows a class."""
    losses = []
    for X, y in tables:
        for size in (12, 30):
            found = []
            for rng in map(np.random.default_rng, range(4)):
                train = np.concatenate(
                    [rng.permutation(np.flatnonzero(y == k))[:size] for k in set(y)]
                )
                test = np.setdiff1d(np.arange(len(y)), train)
                fitted = BayesianDiscriminant().fit(X[train], y[train])
                found.append(log_loss(y[test], fitted.predict_proba(X[test])))
            losses.append(np.mean(found))
    return np.exp(np.log(losses).mean())


def test_the_log_loss_does_not_rise(tables):
    assert typical_log_loss(tables) < MOST_LOG_LOSS


def test_that_limit_is_missed_without_the_refinements(tables, monkeypatch):
    for name, off in {"LABEL_TILT": 0, "FEATURE_TILT": 0, "ROOT": 1.0}.items():
        monkeypatch.setattr(constants, name, off)
    monkeypatch.setattr(learning, "FURTHER_MEMBERS", learning.FURTHER_MEMBERS[:1])
    assert typical_log_loss(tables) > 1.05 * MOST_LOG_LOSS


def test_plain_members_do_not_stand_alone_on_features_that_are_not_gaussian():
    """They were off by 0.15 here, with intervals that held a third of the true risks."""
    rng = np.random.default_rng(74)
    slopes = 0.7 * rng.normal(size=5)

    def sample(n):
        continuous = rng.uniform(-1.7, 1.7, n), rng.normal(size=n), rng.gamma(4, 0.5, n) - 2
        X = np.column_stack([*continuous, rng.random(n) < 0.4, rng.poisson(2, n) / 1.4])
        risk = expit(X @ slopes - 0.5 - 1.4 * slopes[4])
        return X, rng.random(n) < risk, risk

    X, y, _ = sample(15_000)
    new, _, risk = sample(300)
    lower, upper = BayesianDiscriminant().fit(X, y).predict_proba_interval(new)[:, 1].T
    assert np.mean((lower <= risk) & (risk <= upper)) > 0.85
    assert np.mean(upper - lower) < 0.15
