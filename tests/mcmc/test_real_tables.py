"""Categories and censored values under NUTS, and the PyMC models of the stack's members."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import optimize, stats

from bayes_pp import BayesianDiscriminant, InputError
from bayes_pp.mcmc.backends.interpreted import interpreted


def mixed(size=120, seed=0, limit=-np.inf):
    rng, y = np.random.default_rng(seed), np.arange(size) % 2
    X = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], size) + np.outer(y, [1, -0.5])
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    frame.insert(1, "site", np.array(list("pqr"))[rng.binomial(2, 0.3 + 0.4 * y)])
    frame["smokes"] = rng.random(size) < 0.3
    frame.loc[::11, "site"] = None
    if limit > -np.inf:
        frame["a"] = frame["a"].astype(object).where(X[:, 0] >= limit, f"<{limit}")
    return frame, y


def test_the_engines_agree_on_categories_and_limits():
    (X, y), new = mixed(limit=0), mixed(40, 1, limit=0)[0]
    exact = BayesianDiscriminant("lda", random_state=0).fit(X, y)
    nuts = BayesianDiscriminant("lda", inference="nuts", random_state=0).fit(X, y)
    assert nuts.diagnostics_.converged
    np.testing.assert_allclose(nuts.predict_proba(new), exact.predict_proba(new), atol=0.02)
    bounds = [one.predict_proba_interval(new) for one in (nuts, exact)]
    assert abs(bounds[0] - bounds[1]).mean() < 0.02
    assert nuts.effective_draws(new).min() > 1000
    sampled, drawn = (one.sample_posterior()["posterior"].to_dataset() for one in (nuts, exact))
    for name in drawn:
        error = (sampled[name] - drawn[name]).mean(("chain", "draw"))
        assert (abs(error) < 0.35 * sampled[name].std(("chain", "draw"))).all(), name


@pytest.mark.filterwarnings("ignore::bayes_pp.mcmc.ConvergenceWarning")
def test_censored_means_match_the_tobit_estimate_and_weights_are_copies():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    x, weights = rng.normal(size=100) + y, 1 + (np.arange(100) % 4 == 0) * 2
    X = np.where(x < 0.2, "<0.2", x.astype(object))[:, None]

    def loss(theta):
        law = stats.norm(theta[y], np.exp(theta[2]))
        return -weights @ np.where(x < 0.2, law.logcdf(0.2), law.logpdf(x))

    classifier = BayesianDiscriminant("lda", "reference", inference="nuts", random_state=0)
    mu = classifier.fit(X, y, weights).sample_posterior()["posterior"]["mu"].mean(("chain", "draw"))
    np.testing.assert_allclose(mu[:, 0], optimize.minimize(loss, [0, 1, 0]).x[:2], atol=0.03)
    with pytest.raises(InputError, match="whole numbers"):
        classifier.fit(X, y, weights * 1.5)


@pytest.mark.parametrize("limit", [-np.inf, 0])
def test_pymc_scores_a_mixed_table_as_we_do(limit):
    X, y = mixed(80, limit=limit)
    if limit == 0:
        X["c"] = np.where(np.arange(80) % 7, X["b"] + np.sin(np.arange(80)), np.nan)
        X["b"] = X["b"].astype(object).where(X["b"] < 0.3, ">0.3")
    classifier = BayesianDiscriminant("qda", random_state=0).fit(X, y)
    tree, model = classifier.log_likelihood(X, y, "joint", draws=4), classifier.to_pymc(X, y)
    options = {"model": model, "extend_inferencedata": False, "progressbar": False}
    with interpreted():
        likelihood = pm.compute_log_likelihood(tree, **options)
        prior = pm.stats.compute_log_prior(tree, **options)
        replicated = pm.sample_posterior_predictive(tree, **options)["posterior_predictive"]
    np.testing.assert_allclose(sum(likelihood.values()), tree["log_likelihood"]["y"], atol=1e-8)
    for name, values in prior.items():
        np.testing.assert_allclose(values, tree["log_prior"][name])
    ours = classifier.posterior_predictive(X, y)["posterior_predictive"]["levels"]
    for levels in (replicated["levels"], ours):
        site = levels.sel(category="site")
        assert site[..., y == 1].mean() > site[..., y == 0].mean() + 0.3


def test_replicates_are_censored_like_the_rows():
    X, y = mixed(limit=0)
    classifier = BayesianDiscriminant("qda", random_state=0).fit(X, y)
    tree = classifier.posterior_predictive(X, y)
    real, simulated = (
        tree[g]["x"].sel(feature="a") for g in ("observed_data", "posterior_predictive")
    )
    assert float((simulated == 0).mean()) == pytest.approx(float((real == 0).mean()), abs=0.05)
    assert classifier.predictive_check(X, y)["p_value"].between(0.01, 0.99).all()


def test_a_users_model_gets_categories_and_limits(short_fit, request):
    (X, y), new = mixed(limit=0), mixed(40, 1, limit=0)[0]
    classifier = short_fit(request.config.rootpath / "models" / "label_noise.py", X, y)
    expected = BayesianDiscriminant("lda").fit(X, y).predict_proba(new)
    assert abs(classifier.predict_proba(new) - expected).mean() < 0.06


def test_a_model_that_would_take_limits_for_gaps_is_refused():
    def model(data):
        with pm.Model(coords=data.coords) as built:
            mean = pm.Normal("_mean", dims=("class_label", "feature"))
            data.declare(pm.Dirichlet("class_prior", [1, 1]), mean, np.eye(2))
            pm.Potential("x", -((mean[data.y] - np.nan_to_num(data.X)) ** 2).sum() / 2)
        return built

    with pytest.raises(InputError, match="censored values for missing"):
        BayesianDiscriminant(model).fit(*mixed(limit=0))


def test_categories_alone_need_no_sampler():
    X, y = mixed()
    X = X[["site", "smokes"]]
    classifier = BayesianDiscriminant("hierarchical").fit(X, y)
    expected = BayesianDiscriminant("naive").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(classifier.predict_proba(X), expected)
    assert [rv.name for rv in classifier.to_pymc(X, y).observed_RVs] == ["y", "levels"]
    assert classifier.log_likelihood(X, y, draws=5)["log_likelihood"]["y"].shape == (4, 5, 120)


def test_only_the_gaussian_members_have_a_pymc_model():
    X, y = mixed(60)
    X["b"] = np.exp(2 * X["b"])
    stack, kinds = BayesianDiscriminant().fit(X, y), {}
    for index, member in enumerate(stack.members_):
        kinds.setdefault(member["kind"], index)
    assert len(kinds) > 4
    for kind, index in kinds.items():
        member = stack.member(index)
        if "trees" in kind or "subclasses" in stack.members_[index]:
            with pytest.raises(InputError, match="not a PyMC model"):
                member.to_pymc(X, y)
            continue
        model, inner = member.to_pymc(X, y), member.fitted_.stack.density
        while hasattr(inner, "inner") or hasattr(inner, "first"):
            inner = getattr(inner, "inner", None) or inner.first
        assert member.model != "stacked" or kind in model.str_repr()
        x, labels = (model.rvs_to_values[model[name]].data for name in ("x", "y"))
        seen = model["x_is_observed"].get_value() if "x_is_observed" in model.named_vars else x == x
        sizes, whole = np.bincount(labels), seen.all(axis=0)
        means = (labels == np.arange(len(sizes))[:, None]) @ x / sizes[:, None]
        error = abs(means - inner.statistics.means)[:, whole] / x.std(axis=0)[whole]
        assert not whole.any() or np.median(error) < 0.02
