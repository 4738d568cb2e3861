"""Training on incomplete rows."""

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from bayes_pp import BayesianDiscriminant, InputError
from bayes_pp.densities.gaussian.missing import _solved_without

MODELS = ["qda", "lda", "naive", "stacked"]


def test_monotone_gaps_give_the_closed_form_estimates():
    """With only the second feature missing, maximum likelihood is a regression (Anderson, 1957)."""
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    X = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 4000)
    X[X[:, 0] > 0.3, 1] = np.nan  # at random given the first feature, but not completely
    found = BayesianDiscriminant("qda", "reference").fit(X, y).fitted_.stack.density.statistics
    first, second = X[y == 0].T
    seen = ~np.isnan(second)
    line = np.polynomial.Polynomial.fit(first[seen], second[seen], 1)
    variance = line(first).var() + (second - line(first))[seen].var()
    assert np.nanmean(second) < -0.4
    assert found.means[0, 1] == pytest.approx(line(first).mean(), abs=1e-4)
    assert found.scatter[0, 1, 1] / found.counts[0] == pytest.approx(variance, rel=2e-3)


@pytest.mark.parametrize("model", MODELS[:3])
def test_empty_rows_inform_the_class_prior_alone(gaussian_classes, model):
    X, y = gaussian_classes()
    padded = BayesianDiscriminant(model).fit(np.r_[X, np.full((40, 3), np.nan)], np.r_[y, [0] * 40])
    counts = {0: 49 / 93, 1: 13 / 93, 2: 31 / 93}
    plain = BayesianDiscriminant(model, class_prior=counts).fit(X, y)
    np.testing.assert_allclose(padded.predict_proba(X), plain.predict_proba(X), atol=1e-10)


def test_gaps_widen_the_posterior(gaussian_classes):
    spreads = [
        BayesianDiscriminant("qda", random_state=0)
        .fit(*gaussian_classes((200, 200), features=6, gaps=gaps))
        .sample_posterior()["posterior"]["mu"]
        .std(["chain", "draw"])
        .mean()
        for gaps in (0, 0.4)
    ]
    assert 1.15 < spreads[1] / spreads[0] < 1.45


def test_incomplete_rows_beat_filled_in_means():
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    X = rng.normal(size=(1200, 1)) + 0.2 * rng.normal(size=(1200, 6)) + np.outer(y, [0.3, -0.3] * 3)
    X[rng.random(X.shape) < 0.3] = np.nan
    ours, filled = (
        log_loss(y[100:], one.fit(X[:100], y[:100]).predict_proba(X[100:]))
        for one in (BayesianDiscriminant(), make_pipeline(SimpleImputer(), BayesianDiscriminant()))
    )
    assert ours < 0.6 * filled


@pytest.mark.parametrize("model", MODELS)
def test_awkward_gaps_give_usable_probabilities(gaussian_classes, model):
    X, y = gaussian_classes((1, 4, 12), features=5, gaps=0.3)
    X[:, 0], X[y == 1, 1], X[0] = np.nan, np.nan, np.nan
    X[:, 2] = np.where(np.isnan(X[:, 2]), np.nan, 0.1)
    classifier = BayesianDiscriminant(model).fit(X, y)
    assert classifier.features_used_ == ["1", "3", "4"]
    np.testing.assert_allclose(classifier.predict_proba(X).sum(axis=1), 1)
    np.testing.assert_allclose(classifier.predict_proba(X[:1]), [[0.1, 0.25, 0.65]])


@pytest.mark.parametrize("model", ["lda", "stacked"])
def test_wide_data_with_gaps_stay_calibrated(model):
    rng, y = np.random.default_rng(0), np.arange(224) % 2
    X = rng.normal(size=(224, 2)) @ rng.normal(size=(2, 110)) + rng.normal(size=(224, 110))
    X += 0.45 * y[:, None]
    gappy = np.where(rng.random((24, 110)) < 0.2, np.nan, X[:24])
    full, partial = (
        log_loss(y[24:], BayesianDiscriminant(model).fit(train, y[:24]).predict_proba(X[24:]))
        for train in (X[:24], gappy)
    )
    assert partial < min(1.5 * full, np.log(2))


@pytest.mark.parametrize("gaps", [0.05, 0.5])
def test_wide_fills_are_ridge_regressions_on_the_other_rows(gaps):
    rng = np.random.default_rng(0)
    rows, gone = rng.normal(size=(12, 60)), rng.random(60) < gaps
    gram = rows @ rows.T + 30 * np.eye(12)
    slopes = _solved_without(3, gram, np.linalg.inv(gram), rows[:, gone])
    others = np.delete(rows, 3, axis=0)
    ridge = Ridge(30, fit_intercept=False).fit(others[:, ~gone], others[:, gone])
    expected = ridge.predict(rows[3:4, ~gone]).ravel()
    np.testing.assert_allclose(rows[3, ~gone] @ rows[:, ~gone].T @ slopes, expected)


@pytest.mark.parametrize("features", [50, 110])
def test_constants_and_copies_do_not_change_how_gaps_are_filled(gaussian_classes, features):
    X, y = gaussian_classes((20, 20), features, gaps=0.1)
    padded = np.c_[X, np.ones((40, 60))]
    weighted = BayesianDiscriminant("qda").fit(X, y, sample_weight=3)
    tiled = BayesianDiscriminant("qda").fit(np.tile(padded, (3, 1)), np.tile(y, 3))
    np.testing.assert_allclose(
        tiled.predict_log_proba(padded[:4]), weighted.predict_log_proba(X[:4]), atol=1e-6
    )
    assert weighted.predict_proba_interval(np.full((1, features), np.nan)).min() > 0.35


def test_reference_needs_enough_observed_cells(iris):
    X, y = iris[0].copy(), iris[1]
    X[3:50, 2] = np.nan
    with pytest.raises(InputError, match="no proper posterior: class '0'"):
        BayesianDiscriminant("qda", "reference").fit(X, y)


def test_partial_fit_refuses_gaps_by_name(gaussian_classes):
    with pytest.raises(InputError, match="complete rows"):
        BayesianDiscriminant("qda").partial_fit(*gaussian_classes(gaps=0.1))


@pytest.mark.parametrize("model", MODELS)
def test_a_feature_that_one_class_lacks_still_separates_the_others(model):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    X = rng.normal(size=(90, 2)) + np.array([[0, -3], [0, 3], [2, 40]])[y]
    X[y == 2, 1] = np.nan
    classifier = BayesianDiscriminant(model).fit(X, y)
    low, high, far, unknown = classifier.predict_proba([[2, -3], [2, 3], [2, 40], [2, np.nan]])
    assert low[0] > 10 * low[1]
    assert high[1] > 10 * high[0]
    np.testing.assert_allclose([low[2], high[2], far[2]], unknown[2], atol=0.1)
