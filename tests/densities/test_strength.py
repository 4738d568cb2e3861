"""The `auto` prior's strength, which the training rows choose."""

import numpy as np
import pytest
from scipy import stats

from bayes_pp import BayesianDiscriminant, Prior
from bayes_pp.densities.gaussian.strength import held_out_log_odds, log_marginal_likelihood


def spectra(rows, channels, seed, peak=0.01):
    """Baseline and gain vary far more than the small peak that tells the classes apart."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    at = np.linspace(0, 1, channels)
    nuisance = np.array([at**0, at, at**2, np.sin(5 * at), np.exp(-((at - 0.5) ** 2) / 0.02)])
    peaks = np.exp(-((at - np.array([[0.3], [0.5], [0.7]])) ** 2) / 0.002)
    noise = rng.normal(0, peak / 10, (rows, channels))
    return rng.normal(size=(rows, 5)) @ nuisance + peak * peaks[y] + noise, y


def strength(X, y, **options):
    return BayesianDiscriminant("lda").fit(X, y, **options).member().prior.covariance_weight


@pytest.mark.parametrize("missing", [0, 0.01])
@pytest.mark.parametrize("channels", [60, 200])
@pytest.mark.parametrize("model", ["lda", "qda"])
def test_spectra_are_told_apart(model, channels, missing):
    X, y = spectra(45, channels, seed=0)
    X[np.random.default_rng(2).random(X.shape) < missing] = np.nan
    assert BayesianDiscriminant(model).fit(X, y).score(*spectra(150, channels, seed=1)) > 0.97


@pytest.mark.parametrize("channels", [60, 500])
def test_the_default_model_finds_a_peak_that_every_fixed_ridge_blurs(channels):
    fitted = BayesianDiscriminant().fit(*spectra(45, channels, seed=0, peak=0.001))
    assert fitted.score(*spectra(150, channels, seed=1, peak=0.001)) > 0.97


def test_independent_noisy_features_keep_a_strong_prior():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    assert strength(rng.normal(size=(40, 36)) + 0.3 * y[:, None], y) > 36 / 4


def test_the_strength_depends_only_on_the_sufficient_statistics():
    X, y = spectra(30, 20, seed=0)
    rng = np.random.default_rng(0)
    expected = strength(X, y)
    assert expected < 1
    in_other_units = X[:, ::-1] * rng.lognormal(0, 5, 20) + 1
    assert strength(in_other_units, 2 - y) == pytest.approx(expected, rel=1e-4)
    in_parts = BayesianDiscriminant("lda").partial_fit(X[:9], y[:9]).partial_fit(X[9:], y[9:])
    assert in_parts.member().prior.covariance_weight == pytest.approx(expected, rel=1e-6)
    weights = rng.integers(1, 4, 30)
    repeated = strength(X.repeat(weights, axis=0), y.repeat(weights))
    assert strength(X, y, sample_weight=weights) == pytest.approx(repeated, rel=1e-6)


@pytest.mark.parametrize("ridge", [1.0, 100.0])
def test_the_estimated_log_odds_are_those_of_new_rows(ridge):
    rng = np.random.default_rng(0)
    y = np.arange(560) % 2
    errors = []
    for _ in range(40):
        X = rng.normal(size=(560, 20)) + 0.4 * y[:, None]
        prior = Prior(0, 1, mean_weight=0.001, covariance_weight=ridge)
        fitted = BayesianDiscriminant("lda", prior).fit(X[:60], y[:60])
        log_odds = np.diff(fitted.predict_log_proba(X[60:]))[:, 0] * (2 * y[60:] - 1)
        mean, variance = held_out_log_odds(fitted.fitted_.statistics, 58, 20, np.array([ridge]))
        errors.append([mean.mean() - log_odds.mean(), variance.mean() ** 0.5 / log_odds.std()])
    differences, ratios = np.transpose(errors)
    assert abs(differences.mean()) < 3 * stats.sem(differences)
    assert ratios.mean() == pytest.approx(1, abs=0.2)  # the formula is of first order in 1 / rows


def test_the_marginal_likelihood_is_a_product_of_student_t_predictions():
    X = np.random.default_rng(0).normal(size=(6, 3))
    strengths = np.array([0.1, 2.0, 30.0])
    expected = [
        sum(
            stats.multivariate_t.logpdf(
                X[row], shape=(m * np.eye(3) + X[:row].T @ X[:row]) / (m + 2 + row), df=m + 2 + row
            )
            for row in range(6)
        )
        for m in strengths
    ]
    found = log_marginal_likelihood(np.linalg.eigvalsh(X.T @ X), 6, strengths)
    np.testing.assert_allclose(np.diff(found), np.diff(expected))


def test_the_ridge_has_no_effect_on_many_rows():
    rng = np.random.default_rng(0)
    y = np.arange(100_000) % 2
    X = rng.multivariate_normal([0, 0], [[1, 0.999], [0.999, 1]], len(y)) + np.outer(y, [0, 0.06])
    auto = BayesianDiscriminant("lda").fit(X, y).predict_proba(X[:100])
    flat = BayesianDiscriminant("lda", "reference").fit(X, y).predict_proba(X[:100])
    np.testing.assert_allclose(auto, flat, atol=0.005)
