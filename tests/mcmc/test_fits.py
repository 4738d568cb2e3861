import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine
from xarray import DataTree

from bayes_pp import BayesianDiscriminant, InputError, Prior, load
from bayes_pp.core.observations import Observations
from bayes_pp.densities.sampled import effective_draws
from bayes_pp.mcmc import Diagnostics
from benchmarks.calibration import data_sets, flagged_labels, outlier_pcc

BRIEF = {"chains": 2, "tune": 200, "draws": 250}


def test_hierarchical_converges_on_penguins_and_integrates_correctly():
    X, y = data_sets()["penguins"]
    classifier = BayesianDiscriminant("hierarchical", random_state=0).fit(X, y)
    assert classifier.diagnostics_.converged
    posterior, rows = classifier.fitted_.stack.posterior.density, X.to_numpy()[::5]
    plain = posterior.draws
    joint = np.exp(plain.log_densities(Observations(rows))) * plain.class_prior.T
    ratio_of_averages = joint.mean(axis=2) / joint.mean(axis=2).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(classifier.predict_proba(X[::5]), ratio_of_averages, atol=0.01)
    assert (
        classifier.effective_draws(X[::5]).mean()
        > effective_draws(plain, Observations(rows)).mean()
    )


def test_pooling_follows_the_rows(short_fit):
    X, y = np.random.default_rng(0).normal(size=(120, 3)), np.arange(120) % 3
    alike, unlike = (
        short_fit("hierarchical", rows, y)
        .fitted_.stack.posterior.trace["posterior"]["pooling"]
        .median()
        for rows in (X, X * 3.0 ** y[:, None])
    )
    assert alike > 10 * unlike


@pytest.mark.filterwarnings("ignore::bayes_pp.mcmc.ConvergenceWarning")
def test_student_t_shrugs_off_outliers_where_qda_does_not():
    assert np.subtract(*outlier_pcc("student-t", 0, BRIEF)) < 0.02
    assert np.subtract(*outlier_pcc("qda", 0)) > 0.05


@pytest.mark.filterwarnings("ignore::bayes_pp.mcmc.ConvergenceWarning")
def test_label_noise_finds_planted_labels(iris):
    wrong, flagged = flagged_labels(*iris, 0, BRIEF)
    assert flagged[wrong].sum() >= 13
    assert flagged[~wrong].sum() <= 3


@pytest.mark.parametrize("name", ["lkj", "factor"])
def test_research_models_classify_wine(name, short_fit, request):
    X, y = load_wine(return_X_y=True)
    classifier = short_fit(request.config.rootpath / "models" / f"{name}.py", X[::2], y[::2])
    assert classifier.score(X[1::2], y[1::2]) > 0.92


def test_the_pooled_models_take_the_users_prior(gaussian_classes, short_fit, tmp_path):
    X, y = gaussian_classes(sizes=(5, 5), features=2)
    prior = Prior([7, -7], [4.0, 900.0], 1e6, 1e6, class_counts={0: 1e4, 1: 1}, pooling=1e7, nu=0.5)
    fitted = short_fit("student-t", X, y, prior=prior)
    fitted.save(tmp_path / "model.nc")
    assert (load(tmp_path / "model.nc").prior.pooling, fitted.prior_) == (1e7, "own")
    mean = fitted.sample_posterior(120, 1)["posterior"].to_dataset().mean(("chain", "draw"))
    np.testing.assert_allclose(mean["mu"], [[7, -7]] * 2, atol=0.05)
    np.testing.assert_allclose(mean["cov"][0].to_numpy().diagonal(), [4, 900], rtol=0.02)
    assert mean["class_prior"][0] > 0.99 and mean["nu"] < 2

    partial = short_fit("hierarchical", X + 1e3, y, prior=Prior(pooling=1e6))
    partial.save(tmp_path / "model.nc")
    assert load(tmp_path / "model.nc").prior.mean is None
    draws = partial.sample_posterior(120, 1)["posterior"]
    np.testing.assert_allclose(draws["cov"][:, :, 0], draws["cov"][:, :, 1], rtol=0.05, atol=0.05)
    assert abs(draws["mu"].mean() - 1e3) < 2


@pytest.mark.parametrize(
    ("model", "prior", "message"),
    [
        ("qda", Prior(pooling=3), "needs a mean and a covariance"),
        ("hierarchical", Prior(nu=3), "for student-t"),
        ("hierarchical", Prior(pooling=-1), "pooling must be a number above 0"),
        ("hierarchical", Prior(mean_weight=3), "needs the mean"),
        ("student-t", "reference", "sets its own priors"),
    ],
)
def test_a_prior_setting_is_never_ignored(model, prior, message, iris):
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant(model, prior).fit(*iris)


def test_a_seed_reproduces_a_run_in_any_units(iris, short_fit):
    X, y = iris
    first = short_fit("hierarchical", X, y).predict_proba(X)
    assert (short_fit("hierarchical", X, y).predict_proba(X) == first).all()
    assert (short_fit("hierarchical", X, y, random_state=1).predict_proba(X) != first).any()
    moved = np.c_[X * [1e-9, 1e9, 1, 1] + [0, 0, 1e6, 0], np.full(len(y), 0.1)]
    np.testing.assert_allclose(
        short_fit("hierarchical", moved, y).predict_proba(moved), first, atol=0.02
    )


def test_degenerate_rows_give_probabilities(iris, short_fit):
    X, y = iris[0][:101], iris[1][:101]  # the last class has one row
    X = np.c_[X[:, :2], X[:, 0] + X[:, 1], y * X[:, 2]]
    probabilities = short_fit("hierarchical", X, y).predict_proba(np.r_[X, X * 1e6])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_interval_draws_average_to_the_prediction(heavy_tailed):
    classifier, X, _ = heavy_tailed
    stack = classifier.fitted_.stack
    assert classifier.diagnostics_.converged
    for setting in ("estimated", "equal"):
        rule = classifier.with_class_prior(setting)
        drawn = rule.sample_proba(X)["posterior"]["class_probability"]
        np.testing.assert_allclose(drawn.mean(["chain", "draw"]), rule.predict_proba(X), atol=0.01)
        alone = rule.sample_proba(X[5:6])["posterior"]["class_probability"]
        np.testing.assert_allclose(alone, drawn[:, :, 5:6])
    np.testing.assert_allclose(classifier.predict_proba(X[:1])[0], stack.class_probabilities)
    np.testing.assert_allclose(
        softmax(classifier.predict_log_proba(X), axis=1), classifier.predict_proba(X)
    )


def test_no_more_draws_are_returned_than_were_made(heavy_tailed):
    assert heavy_tailed[0].sample_posterior(10, 2)["sample_stats"]["diverging"].shape == (2, 10)
    with pytest.warns(UserWarning, match="no more are returned"):
        assert heavy_tailed[0].sample_posterior(5000)["posterior"]["nu"].shape == (4, 1000)


def test_a_saved_fit_predicts_without_pymc(heavy_tailed, tmp_path):
    classifier, X, _ = heavy_tailed
    classifier.save(tmp_path / "model.nc")
    script = (
        "import sys, bayes_pp; print(bayes_pp.load('model.nc').predict_proba("
        f"[{X[-1].tolist()}]).tolist()); assert 'pytensor' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True
    )
    np.testing.assert_allclose(
        json.loads(done.stdout), classifier.predict_proba(X[-1:]), rtol=1e-12
    )


def test_nothing_goes_to_standard_output(iris, short_fit, capfd):
    short_fit("hierarchical", *iris, sampler={"chains": 1, "draws": 20, "progress": True})
    assert capfd.readouterr().out == ""


NOISE = np.random.default_rng(0).normal(size=(4, 1000))


@pytest.mark.parametrize(
    ("values", "divergences", "predictive_draws", "problem"),
    [
        (NOISE, 0, 1000, None),
        (NOISE, 1, 1000, "divergences"),
        (NOISE + np.eye(4, 1), 0, 1000, "R-hat"),
        (NOISE[:, :80], 0, 1000, "effective draws"),
        (NOISE.cumsum(axis=1)[:1], 0, 1000, "R-hat"),
        (NOISE * 0, 0, 1000, "R-hat"),
        (NOISE * np.nan, 0, 1000, "R-hat"),
        (NOISE, 0, 2, "dominate"),
    ],
)
def test_diagnostics(values, divergences, predictive_draws, problem):
    diverging = np.arange(values.size).reshape(values.shape) < divergences
    dims = ("chain", "draw")
    trace = DataTree.from_dict(
        {"posterior/mu": (dims, values), "sample_stats/diverging": (dims, diverging)}
    )
    found = Diagnostics.of(trace, predictive_draws)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["converged"] == (not problem)
    assert ("DID NOT CONVERGE" in str(found)) == bool(problem)
    assert not problem or problem in " ".join(found.problems)
