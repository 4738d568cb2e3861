"""A likelihood of the user's own predicts as itself."""

import pickle
import subprocess
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from scipy.special import log_softmax, logsumexp, softmax

from bayes_pp import BayesianDiscriminant, InputError, load
from bayes_pp.cli import main
from bayes_pp.mcmc.backends.interpreted import interpreted

MODELS = Path(__file__).parents[2] / "models"
BRIEF = {"chains": 3, "tune": 100, "draws": 150}


def corners(size, seed):
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], (size, 2))
    X = pd.DataFrame((signs + rng.normal(0, 0.4, (size, 2))) * [1, 100], columns=["a", "b"])
    return X, (signs.prod(axis=1) > 0).astype(int)


def counts(size, seed):
    rng, y = np.random.default_rng(seed), np.arange(size) % 2
    return rng.negative_binomial(4, 4 / (4 + np.array([[0.5, 20], [3, 8]])[y])).astype(float), y


@pytest.fixture(scope="module")
def xor():
    X, y = corners(100, 0)
    classifier = BayesianDiscriminant(
        MODELS / "mixture.py", sampler={"backend": "tape", "chains": 2}
    )
    return classifier.set_params(random_state=0).fit(X, y), X, y


def test_a_mixture_solves_the_four_corners(xor):
    assert xor[0].diagnostics_.converged
    assert xor[0].score(*corners(1000, 1)) > 0.97
    assert xor[0].set_params(rule="plug-in").score(*corners(1000, 1)) > 0.96
    xor[0].set_params(rule="predictive")


def test_it_predicts_and_scores_as_scipy_does(xor):
    classifier, X, y = xor
    tree, own = classifier.log_likelihood(X, y, "joint"), classifier.fitted_.stack.density
    centre, scale, draws = own.layout.centre, own.layout.scale, own.measurements.predictive
    share, mean, cov = (draws.values[name] for name in ("share", "mean", "cov"))
    mean, spread = centre + scale * mean, scale * np.sqrt(cov.diagonal(axis1=-2, axis2=-1))
    parts = stats.norm.pdf(0.3, mean[..., 0], spread[..., 0]) * share.mT
    expected = (draws.class_prior * parts.sum(axis=1)).mean(axis=0)
    found = classifier.predict_proba(pd.DataFrame({"a": [0.3], "b": [np.nan]}))[0]
    np.testing.assert_allclose(found, expected / expected.sum())

    k, row = y[5], X.iloc[5]
    parts = [
        stats.multivariate_normal.logpdf(row, mean[0, j, k], cov[0, j, k] * np.outer(scale, scale))
        for j in range(2)
    ]
    expected = logsumexp(parts, b=share[0, k]) + np.log(draws.class_prior[0, k])
    assert float(tree["log_likelihood"]["y"][0, 0, 5]) == pytest.approx(expected)
    few = tree.isel(draw=slice(3))
    with interpreted():
        by_pymc = pm.compute_log_likelihood(
            few, model=classifier.to_pymc(X, y), extend_inferencedata=False, progressbar=False
        )
    np.testing.assert_allclose(by_pymc["x"] + by_pymc["y"], few["log_likelihood"]["y"], atol=1e-8)


def test_it_is_checked_as_itself(xor):
    classifier, X, y = xor
    gaussian = BayesianDiscriminant("qda", random_state=0).fit(X, y)
    kurtosis = [
        one.predictive_check(X, y, 50).xs("kurtosis", level="statistic")["p_value"]
        for one in (classifier, gaussian)
    ]
    assert kurtosis[0].between(0.02, 0.98).all() and (kurtosis[1] > 0.99).all()
    assert classifier.prior_predictive(X, y, 5)["prior_predictive"]["x"].shape == (1, 5, 100, 2)
    new, labels = corners(400, 2)
    own_class = classifier.atypicality(new)[np.arange(400), labels]
    assert own_class.mean() == pytest.approx(0.5, abs=0.08)
    assert classifier.is_atypical(pd.DataFrame({"a": [1, 6], "b": [100, 0]})).tolist() == [0, 1]
    lower, upper = classifier.predict_proba_interval(new[:20]).T
    assert (upper - lower).max() > 0.01
    with interpreted(), classifier.to_pymc(X, y):
        drawn = pm.sample_posterior_predictive(classifier.sample_posterior(5, 1), progressbar=False)
    x = drawn["posterior_predictive"]["x"].to_numpy()
    assert ((x.prod(axis=-1) > 0) == y).mean() > 0.9


@pytest.mark.filterwarnings("ignore::bayes_pp.mcmc.ConvergenceWarning")
def test_parts_that_trade_places_between_chains_have_converged(tmp_path):
    symmetric = (MODELS / "mixture.py").read_text().replace("data.held(ends(data))", "0")
    (tmp_path / "symmetric.py").write_text(symmetric)
    classifier = BayesianDiscriminant(tmp_path / "symmetric.py", sampler=BRIEF, random_state=0)
    classifier.fit(*corners(100, 0))
    assert az.rhat(classifier.sample_posterior(150, 3), var_names="_mean")["_mean"].max() > 1.3
    assert classifier.diagnostics_.r_hat < 1.05


def test_a_saved_model_asks_for_its_file(xor, tmp_path, monkeypatch, capsys):
    classifier, X, _ = xor
    classifier.save(saved := tmp_path / "model.nc")
    script = (
        f"import sys, bayes_pp\ntry: bayes_pp.load({str(saved)!r})\n"
        "except bayes_pp.InputError as error: print(error, 'pytensor' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "'mixture.py'" in said and "model='FILE.py'" in said and said.endswith("False\n")
    expected = classifier.predict_proba(X)
    for again in (load(saved, MODELS / "mixture.py"), pickle.loads(pickle.dumps(classifier))):
        np.testing.assert_allclose(again.predict_proba(X), expected)

    edited = tmp_path / "edited.py"
    edited.write_text((MODELS / "mixture.py").read_text().replace("cov[j])", "2 * cov[j])"))
    for other, message in ((edited, "other densities"), (MODELS / "counts.py", "not the code")):
        with pytest.raises(InputError, match=message):
            load(saved, other)

    X.to_csv(new := tmp_path / "new.csv", index=False)
    for flags, status in (([], 2), (["--model", str(MODELS / "mixture.py")], 0)):
        out = ["-o", str(tmp_path / "out.csv")]
        monkeypatch.setattr("sys.argv", ["bayes-pp", "predict", str(saved), str(new), *out, *flags])
        with pytest.raises(SystemExit) as stop:
            main()
        assert (stop.value.code or 0) == status
        assert ("--model FILE.py" in " ".join(capsys.readouterr().err.split())) == bool(status)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["p_1"], expected[:, 1], atol=1e-5)


def test_counts_with_gaps_and_limits(short_fit):
    X, y = counts(200, 0)
    X[::7, 0] = np.nan
    classifier = short_fit(MODELS / "counts.py", X, y)
    draws = classifier.fitted_.stack.density.measurements.draws
    rate, shape = draws.values["rate"], draws.values["shape"][:, None]
    np.testing.assert_allclose(rate.mean(axis=0), [[0.5, 20], [3, 8]], rtol=0.25)
    first, second = (
        stats.nbinom(shape[..., j], shape[..., j] / (shape + rate)[..., j]) for j in (0, 1)
    )
    terms = [first.pmf(2) * second.pmf(9), second.pmf(9), first.cdf(1) * second.sf(12)]
    expected = softmax(np.log((terms * draws.class_prior).mean(axis=1)), axis=1)
    new = np.array([[2, 9], [np.nan, 9], ["<2", ">12"]], dtype=object)
    np.testing.assert_allclose(classifier.predict_proba(new), expected)
    for cell, tail in {">=3": 2, "≥3": 2, ">2.5": 2, ">150": 150, ">1000": 1000}.items():
        logs = logsumexp(second.logpmf(np.arange(tail + 1, tail + 600)[:, None, None]), axis=0)
        expected = log_softmax(logsumexp(logs, axis=0, b=draws.class_prior))
        found = classifier.predict_log_proba(np.array([[np.nan, cell]], dtype=object))
        np.testing.assert_allclose(found[0], expected, atol=0.01)
    inclusive, strict = np.array([[["<=1", 9], ["<=0", 9]], [["<2", 9], [0, 9]]], dtype=object)
    np.testing.assert_allclose(*map(classifier.predict_proba, (inclusive, strict)))
    assert classifier.is_atypical([[-1, 9]]).all()
    with pytest.raises(InputError, match=r"whole numbers, not \d+\.5"):
        classifier.fit(X + 0.5, y)


def test_a_site_shifts_the_means(short_fit):
    rng, y = np.random.default_rng(0), np.arange(240) % 2
    site, shifts = rng.integers(4, size=240), np.array([[-3, 1], [-1, -2], [1, 2], [3, -1.0]])
    X = pd.DataFrame(rng.normal(size=(240, 2)) + 2 * y[:, None] + shifts[site], columns=["a", "b"])
    X["site"] = np.array(list("wxyz"))[site]
    classifier = short_fit(MODELS / "site_effect.py", X[:120], y[:120])
    effect = classifier.sample_posterior(120, 1)["posterior"]["effect"].mean(("chain", "draw"))
    scale = classifier.fitted_.stack.density.layout.scale
    np.testing.assert_allclose(effect.sel(site=list("wxyz")) * scale, shifts, atol=0.5)
    blind = BayesianDiscriminant("lda").fit(X[:120], y[:120]).score(X[120:], y[120:])
    assert classifier.score(X[120:], y[120:]) > blind + 0.1
    with pytest.warns(UserWarning, match="'new'"):
        unseen = classifier.predict_proba(X[120:].assign(site="new"))
    assert unseen.max(axis=1).mean() < classifier.predict_proba(X[120:]).max(axis=1).mean() - 0.1
    replicated = classifier.posterior_predictive(X[:120], y[:120], 20)["posterior_predictive"]
    at_z = replicated["levels"].to_numpy()[..., 0] == 3
    assert replicated["x"].to_numpy()[at_z, 0].mean() == pytest.approx(4, abs=0.5)


def with_density(log_density):
    def model(data):
        with pm.Model(coords=data.coords) as built:
            class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes))
            mu = pm.Normal("mu", 0, 10, dims=("class_label", "feature"))
            other = pm.Normal("other")
            data.observe_density(class_prior, lambda rows, mu: log_density(rows, mu, other), mu=mu)
        return built

    return model


def laplace(rows, mu, _):
    return -abs(rows.values - mu[rows.y]).sum(axis=1)


@pytest.mark.parametrize(
    ("log_density", "message"),
    [
        (lambda rows, mu, _: laplace(rows, mu + rows.values.mean(axis=0), _), "among other rows"),
        (lambda rows, mu, other: laplace(rows, mu + other, None), "not one of its arguments"),
        (lambda rows, mu, _: rows.values - mu[rows.y], "one number a row"),
        (lambda rows, mu, _: rows.select(["x9"]), "No measurement 'x9'"),
    ],
)
def test_a_density_that_could_not_predict_as_it_trains_is_refused(log_density, message, iris):
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant(with_density(log_density)).fit(*iris)


def test_a_formula_never_sees_a_gap_or_a_limit_that_it_does_not_handle(iris, short_fit):
    classifier = short_fit(with_density(laplace), *iris)
    assert classifier.score(*iris) > 0.9
    with pytest.warns(UserWarning, match="No row can be flagged"):
        classifier.is_atypical(iris[0][:2])
    with pytest.raises(InputError, match="needs a `simulate`"):
        classifier.posterior_predictive(*iris)
    for cell, kind in ((np.nan, "missing"), ("<1", "censored")):
        with pytest.raises(InputError, match=f"does not deal with the {kind} values"):
            classifier.predict(np.array([[cell, 1, 1, 1]], dtype=object))


@pytest.mark.parametrize("name", ["lkj", "mixture"])
def test_a_model_with_correlations_takes_one_feature(iris, short_fit, name):
    X, y = iris[0][::3, 2:3], iris[1][::3]
    assert short_fit(MODELS / f"{name}.py", X, y).score(X, y) > 0.85
