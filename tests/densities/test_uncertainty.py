"""Posterior draws, per-row intervals and atypicality."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from bayes_pp import BayesianDiscriminant, InputError, Prior
from bayes_pp.core.observations import Observations

SINGLE = ["qda", "lda", "naive"]


def flat(tree, name):
    values = tree["posterior"][name].values
    return values.reshape(-1, *values.shape[2:])


def log_densities(tree, x):
    """(draw, class) Gaussian log densities of one row, up to a constant."""
    seen = np.flatnonzero(~np.isnan(x))
    gap, cov = x[seen] - flat(tree, "mu")[..., seen], flat(tree, "cov")[..., seen[:, None], seen]
    distance = np.einsum("ski,ski->sk", gap, np.linalg.solve(cov, gap[..., None])[..., 0])
    return -(distance + np.linalg.slogdet(cov)[1]) / 2


def test_draws_follow_scipys_distributions(gaussian_classes):
    X, y = gaussian_classes()
    tree = BayesianDiscriminant("qda", "reference").fit(X, y).sample_posterior(random_state=0)
    assert tree["posterior"]["cov"].dims == (
        "chain",
        "draw",
        "class_label",
        "feature",
        "feature_bis",
    )
    own = X[y == 1]
    scatter = np.cov(own.T) * 11
    theirs = stats.invwishart(11, scatter).rvs(4000, random_state=0)
    ours = flat(tree, "cov")[:, 1]
    mean = stats.t(9, own[:, 2].mean(), np.sqrt(scatter[2, 2] / 12 / 9))
    p_values = [stats.ks_2samp(ours[:, i, j], theirs[:, i, j]).pvalue for i, j in np.ndindex(3, 3)]
    p_values += [
        stats.kstest(flat(tree, "mu")[:, 1, 2], mean.cdf).pvalue,
        stats.kstest(flat(tree, "class_prior")[:, 1], stats.beta(12, 38).cdf).pvalue,
    ]
    assert min(p_values) > 0.001


@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("model", SINGLE)
def test_interval_matches_reweighted_parameter_draws(gaussian_classes, model, gap):
    """Given x, a parameter draw counts in proportion to p(x | parameters)."""
    X, y = gaussian_classes()
    x = np.array([0.3, np.nan if gap else -0.5, 1.2])
    classifier = BayesianDiscriminant(model, random_state=0).fit(X, y)
    tree = classifier.sample_posterior(10_000)
    joint = log_densities(tree, x) + np.log(flat(tree, "class_prior"))
    weights, probabilities = softmax(joint).sum(axis=1), softmax(joint, axis=1)
    noise = np.sqrt(np.square(weights).sum() + 1 / 20_000)
    np.testing.assert_allclose(
        weights @ probabilities, classifier.predict_proba([x])[0], atol=2 * noise
    )
    lower, upper = classifier.predict_proba_interval([x], prob=0.8, draws=20_000)[0].T
    for tail in (weights @ (probabilities < lower), weights @ (probabilities > upper)):
        np.testing.assert_allclose(tail, 0.1, atol=4 * 0.3 * noise)


@pytest.mark.parametrize("features", [4, 40, 150])
@pytest.mark.parametrize("model", SINGLE)
def test_probability_draws_average_to_the_predictive(gaussian_classes, model, features):
    X, y = gaussian_classes((7, 9, 14), features)
    new = gaussian_classes((1, 1, 1), features, seed=3)[0]
    classifier = BayesianDiscriminant(model).fit(X, y)
    draws = flat(classifier.sample_proba(new), "class_probability")
    error = 4.5 * draws.std(axis=0) / np.sqrt(4000) + 1e-3
    assert (abs(draws.mean(axis=0) - classifier.predict_proba(new)) < error).all()


def test_intervals_hold_the_estimate_narrow_with_data_and_ignore_neighbours(gaussian_classes):
    widths = []
    for size in (10, 1000):
        X, y = gaussian_classes((size, size), gaps=0.05)
        classifier, rows = BayesianDiscriminant().fit(X, y), X[:: size // 5]
        interval, estimate = classifier.predict_proba_interval(rows), classifier.predict_proba(rows)
        assert (interval[..., 0] <= estimate + 1e-12).all()
        assert (estimate <= interval[..., 1] + 1e-12).all()
        np.testing.assert_allclose(
            classifier.predict_proba_interval(rows[3:4]), interval[3:4], atol=1e-9
        )
        widths.append(np.diff(interval).mean())
    assert widths[1] < widths[0] / 3


def test_row_with_nothing_observed_has_the_class_priors_interval(gaussian_classes):
    classifier = BayesianDiscriminant().fit(*gaussian_classes())
    bounds = classifier.predict_proba_interval([[np.nan] * 3], draws=20_000)[0, 0]
    np.testing.assert_allclose(stats.beta(9, 44).cdf(bounds), [0.025, 0.975], atol=0.005)


@pytest.mark.parametrize("model", SINGLE)
def test_atypicality_is_uniform_for_new_members_of_a_class(gaussian_classes, model):
    X, y = gaussian_classes()
    classifier = BayesianDiscriminant(model, Prior(0, 1), random_state=0).fit(X, y)
    tree, rng = classifier.sample_posterior(), np.random.default_rng(1)
    noise = np.linalg.cholesky(flat(tree, "cov")[:, 0]) @ rng.normal(size=(4000, 3, 1))
    new = flat(tree, "mu")[:, 0] + noise[..., 0]
    new[::2, 1] = np.nan
    assert stats.kstest(classifier.atypicality(new)[:, 0], "uniform").pvalue > 0.001


@pytest.mark.parametrize("features", [3, 120])
@pytest.mark.parametrize("model", [*SINGLE, "stacked"])
def test_a_row_unlike_every_class_is_flagged(gaussian_classes, model, features):
    X, y = gaussian_classes((15, 15), features)
    rows = np.vstack([X[:3], X[:3] + 30, np.full(features, np.nan)])
    rows[[0, 3], 0] = np.nan
    classifier = BayesianDiscriminant(model).fit(X, y)
    assert classifier.is_atypical(rows).tolist() == [False] * 3 + [True] * 3 + [False]
    assert (
        classifier.is_atypical(rows, 0.3) == (classifier.atypicality(rows) > 0.3).all(axis=1)
    ).all()


def test_stack_intervals_cover_the_true_probability():
    covered, y = [], np.arange(40) % 2
    for seed in range(30):
        rng = np.random.default_rng(seed)
        gap = rng.normal(size=4)
        X = rng.normal(size=(40, 4)) + np.outer(y - 0.5, gap)
        stack = BayesianDiscriminant(class_prior="equal").fit(X[:30], y[:30])
        lower, upper = stack.predict_proba_interval(X[30:], draws=400)[:, 1].T
        truth = expit(X[30:] @ gap)
        covered.append(np.mean((lower <= truth) & (truth <= upper)))
    assert np.mean(covered) > 0.95 - 3 * stats.sem(covered)


def test_one_row_a_class_does_not_make_every_row_atypical(iris):
    X, y = iris
    assert BayesianDiscriminant().fit(X[::50], y[::50]).is_atypical(X).mean() < 0.25


def test_draws_that_cannot_fit_are_refused(gaussian_classes):
    X = np.random.default_rng(0).normal(size=(20, 2000))
    classifier = BayesianDiscriminant("qda").fit(X, np.arange(20) % 2)
    with pytest.raises(InputError, match="fewer draws"):
        classifier.sample_posterior()


def test_atypicality_keeps_its_word_on_heavy_tails():
    rng, flagged = np.random.default_rng(0), []
    for _ in range(12):
        y = np.arange(560) % 2
        X = rng.standard_t(3, (560, 12)) * rng.lognormal(0, 0.5, (560, 1)) + y[:, None]
        tails = BayesianDiscriminant().fit(X[:60], y[:60]).atypicality(X[60:])
        flagged.append(np.mean(tails[np.arange(500), y[60:]] > 0.95))
    assert 0.03 < np.mean(flagged) < 0.07


def test_a_clear_row_has_a_narrow_interval(iris):
    lower, upper = BayesianDiscriminant().fit(*iris).predict_proba_interval(iris[0][:5])[:, 0].T
    assert lower.min() > 0.9
    assert upper.max() <= 1


@pytest.mark.parametrize("model", ["qda", "lda", "naive"])
def test_the_variance_of_log_odds_is_near_that_of_draws(gaussian_classes, model):
    X, y = gaussian_classes((40, 60))
    classifier, rows = BayesianDiscriminant(model, random_state=0).fit(X, y), X[::9]
    tree = classifier.sample_posterior(2000)
    drawn = [np.diff(log_densities(tree, row)).std() for row in rows]
    variance = classifier.fitted_.stack.density.variance(Observations(rows))[0].sum(axis=0)
    np.testing.assert_allclose(np.sqrt(variance), drawn, rtol=0.3)
