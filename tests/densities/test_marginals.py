"""Many sets of features at once give what hiding the other features gives."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_pp import BayesianDiscriminant
from bayes_pp.core.density import normalise
from bayes_pp.densities.marginals.dispatch import copies, marginals
from bayes_pp.densities.marginals.ranges import _log_student_cdf
from bayes_pp.stacking import constants


def table(rows, size=8):
    """With categories, missing values, bounds on both sides, and a feature that a class lacks."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 3
    Z = rng.normal(size=(rows, size)) + rng.normal(size=(rows, 1)) + rng.normal(size=(3, size))[y]
    X = pd.DataFrame(Z).add_prefix("x").astype(object)
    X.iloc[:, :3] = X.iloc[:, :3].mask(Z[:, :3] < -0.3, "<-0.3")
    X["x3"] = X["x3"].mask(Z[:, 3] > 0.5, ">0.5")
    X["x4"] = np.exp(Z[:, 4])
    X["x5"] = X["x5"].where(y > 0)
    X["site"] = np.array(list("abc"))[(y + (rng.random(rows) < 0.4)) % 3]
    return X.mask(rng.random(X.shape) < 0.1), y


def assert_as_if_hidden(classifier, X, plug_in=False):
    density = classifier.fitted_.stack.density
    rows = classifier.fitted_.observations(X, None)
    sets = np.random.default_rng(1).random((30, density.shape[2])) < np.linspace(0, 1, 30)[:, None]
    found = marginals(density, rows, plug_in)(sets)
    expected = density.log_density(copies(rows, sets), plug_in)
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], 1e-6, 1e-6)
    assert normalise(expected, np.ones((3, 1))).std() > 0.1


@pytest.mark.parametrize("plug_in", [False, True])
@pytest.mark.parametrize("rows", [24, 150])
def test_every_member_of_a_stack(monkeypatch, rows, plug_in):
    monkeypatch.setattr(constants, "DROPPED", 0)
    X, y = table(rows)
    assert_as_if_hidden(BayesianDiscriminant().fit(X, y), X[:20], plug_in)


@pytest.mark.parametrize("model", ["lda", "qda"])
@pytest.mark.parametrize(("prior", "shape"), [("reference", (60, 6)), ("auto", (15, 120))])
def test_the_textbook_prior_and_more_features_than_rows(model, prior, shape):
    rng = np.random.default_rng(0)
    y = np.arange(shape[0]) % 3
    X = rng.normal(size=shape) + y[:, None]
    new = np.where(rng.random((4, shape[1])) < 0.1, np.nan, X[:4] + rng.normal(size=shape[1]))
    assert_as_if_hidden(BayesianDiscriminant(model, prior=prior).fit(X, y), new)


def test_a_wild_value_does_not_spoil_the_sets_without_it():
    y = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, 6)) + y[:, None]
    classifier = BayesianDiscriminant("qda").fit(X, y)
    X[0, 2] = 1e9
    assert_as_if_hidden(classifier, X[:5])


@pytest.mark.parametrize("df", [2.5, 8, 29, 30, 100, 5000, np.inf])
def test_the_distribution_function_is_scipys(df):
    t = np.r_[np.linspace(-35, 35, 701), 1e-9]
    found = [_log_student_cdf(one, float(df)) for one in t]
    np.testing.assert_allclose(found, stats.t.logcdf(t, df), rtol=1e-7, atol=1e-8)
