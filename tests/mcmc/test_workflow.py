import re

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayes_pp import BayesianDiscriminant, InputError, Prior
from bayes_pp.mcmc.backends.interpreted import interpreted

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter")
PRIOR = Prior(mean=0.0, covariance=[1.0, 4.0, 9.0], mean_weight=0.25, covariance_weight=20)


def test_loo_of_the_labels_equals_refitting(gaussian_classes):
    X, y = gaussian_classes()
    classifier = BayesianDiscriminant("qda", PRIOR, random_state=0).fit(X, y)
    refitted = np.log(classifier.leave_one_out_proba(X, y)[np.arange(len(y)), y])
    found = az.loo(classifier.log_likelihood(X, y), pointwise=True).elpd_i
    np.testing.assert_allclose(found, refitted, atol=0.08)


def test_the_joint_score_matches_scipy(heavy_tailed):
    classifier, X, y = heavy_tailed
    tree = classifier.log_likelihood(X, y, score="joint", draws=5)
    draw, units = tree["posterior"].to_dataset().isel(chain=1, draw=3), np.array([1e-6, 1, 1e6])
    x, k = X[-1], y[-1]
    shape = draw["cov"][k].to_numpy() / np.outer(units, units)
    expected = stats.multivariate_t.logpdf(
        x / units, draw["mu"][k] / units, shape, float(draw["nu"])
    )
    expected += np.log(float(draw["class_prior"][k]))
    assert float(tree["log_likelihood"]["y"][1, 3, -1]) == pytest.approx(expected)
    assert tree["log_likelihood"].attrs["score"] == "joint"


@pytest.mark.parametrize("score", ["labels", "joint"])
def test_compare_prefers_correlations_on_iris(score, iris):
    fits = {m: BayesianDiscriminant(m, random_state=0).fit(*iris) for m in ("naive", "qda")}
    ranking = az.compare({m: fit.log_likelihood(*iris, score) for m, fit in fits.items()})
    assert list(ranking.index) == ["qda", "naive"]


def test_a_stacks_scores_equal_refitting_without_the_row(gaussian_classes):
    X, y = gaussian_classes((6, 6))
    expected = [
        BayesianDiscriminant()
        .fit(np.delete(X, row, axis=0), np.delete(y, row))
        .predict_log_proba(X[row : row + 1])[0, y[row]]
        for row in range(len(y))
    ]
    tree = BayesianDiscriminant().fit(X, y).log_likelihood(X, y)
    np.testing.assert_allclose(az.loo(tree, pointwise=True).elpd_i, expected, atol=1e-6)
    assert "member" not in tree.attrs


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_replicates_do_not_flatter_a_stacks_scores(jitter):
    rng = np.random.default_rng(0)
    subjects = np.arange(12).repeat(4)
    X = rng.normal(size=(12, 6))[subjects] + jitter * rng.normal(size=(48, 6))
    y = subjects % 2
    y[-4:] = 2  # a class of one subject
    tree = (
        BayesianDiscriminant().fit(X, y).log_likelihood(X, y, groups=subjects if jitter else None)
    )
    assert -5 < tree["log_likelihood"]["y"].mean() < np.log(0.5)


def test_a_stacks_labels_are_its_own_where_no_gaussian_fits():
    X = np.random.default_rng(0).uniform(0, 4, (120, 1))
    y = X[:, 0].astype(int) % 2
    stack = BayesianDiscriminant(random_state=0).fit(X, y)
    fits = {"member": stack.member(), "stack": stack}
    ranking = az.compare({name: fit.log_likelihood(X, y) for name, fit in fits.items()})
    assert list(ranking.index) == ["stack", "member"]
    replicated = stack.posterior_predictive(X, y, 250)["posterior_predictive"]["y"]
    expected = stack.predict_proba(X)[:, 1]
    np.testing.assert_allclose(
        replicated.mean(["chain", "draw"]), expected, atol=4 * 0.5 / 1000**0.5
    )


def test_a_stack_says_that_a_member_stands_in(iris):
    stack = BayesianDiscriminant(random_state=0).fit(*iris)
    assert "covariance" in stack.log_likelihood(*iris, "joint", 5).attrs["member"]
    assert stack.prior_predictive(*iris, draws=5)["prior_predictive"]["x"].shape == (1, 5, 150, 4)


def test_all_that_concerns_a_stacks_features_is_of_one_named_member(iris, tmp_path):
    stack = BayesianDiscriminant(random_state=0).fit(*iris)
    kind = stack.fitted_.stack.feature_model.describe()[0]["kind"]
    draws = stack.sample_posterior()
    assert draws["posterior"].equals(stack.member().sample_posterior()["posterior"])
    stack.save(tmp_path / "model.nc")
    for result in (
        draws,
        stack.summary(["mu"]),
        stack.predictive_check(*iris, draws=5),
        stack.prior_predictive(*iris, draws=5)["prior_predictive"],
        stack.posterior_predictive(*iris, draws=5)["posterior_predictive"],
        az.from_netcdf(tmp_path / "model.nc")["posterior"],
    ):
        assert result.attrs["member"] == kind
        assert kind in repr(result) and kind in result._repr_html_()
    model = stack.to_pymc(*iris)
    assert model.member == kind and kind in model.str_repr() and kind in model._repr_latex_()
    assert "member" not in stack.member().sample_posterior().attrs


def test_prior_predictive_has_the_priors_variance(gaussian_classes):
    X, y = gaussian_classes()
    tree = BayesianDiscriminant("qda", PRIOR, random_state=0).fit(X, y).prior_predictive(X, y)
    variance = tree["prior_predictive"]["x"].var(("chain", "draw", "row"))
    np.testing.assert_allclose(variance, np.array([1, 4, 9]) * (1 + 1 / 0.25), rtol=0.15)
    assert float(tree["prior_predictive"]["y"].mean()) == pytest.approx(1, abs=0.1)


def test_an_improper_prior_cannot_be_simulated(iris):
    with pytest.raises(InputError, match="improper"):
        BayesianDiscriminant("qda", "reference").fit(*iris).prior_predictive(*iris)


def test_replicates_keep_the_gaps(heavy_tailed):
    classifier, X, y = heavy_tailed
    replicated = classifier.posterior_predictive(X, y, draws=3)["posterior_predictive"]["x"]
    assert (np.isnan(replicated.to_numpy()) == np.isnan(X)).all()
    assert classifier.predictive_check(X, y)["p_value"].between(0.005, 0.995).all()


@pytest.mark.parametrize("values", [0, 1])
def test_the_check_leaves_out_a_feature_that_a_class_lacks(values):
    X, y = np.random.default_rng(0).normal(size=(80, 3)), np.arange(80) // 40
    X[40 + values :, 2] = np.nan
    check = BayesianDiscriminant("lda", random_state=0).fit(X, y).predictive_check(X, y)
    spread = np.sqrt(X[40:, :2].std(axis=0).prod())
    assert check.loc[(1, "spread"), "observed"] == pytest.approx(spread)
    assert check["p_value"].between(0.005, 0.995).all()


def test_the_check_finds_what_a_model_leaves_out(iris, gaussian_classes):
    naive = BayesianDiscriminant("naive", random_state=0).fit(*iris).predictive_check(*iris)
    assert (naive.xs("correlation", level="statistic")["p_value"] < 0.01).all()
    X, y = np.random.default_rng(0).standard_t(3, size=(200, 3)), np.arange(200) % 2
    gaussian = BayesianDiscriminant("qda", random_state=0).fit(X, y).predictive_check(X, y)
    assert (gaussian.xs("kurtosis", level="statistic")["p_value"] < 0.01).all()


def test_label_noise_scores_the_recorded_labels(iris, short_fit, request):
    X, y = iris[0], iris[1].copy()
    y[0] = 2
    classifier = short_fit(request.config.rootpath / "models" / "label_noise.py", X, y)
    tree = classifier.log_likelihood(X, y)
    wrong_by_chance = np.log(tree["posterior"]["error_rate"] / 2)
    np.testing.assert_allclose(tree["log_likelihood"]["y"][..., 0], wrong_by_chance, atol=1e-6)


def test_every_standard_call_works_on_the_pymc_model(iris, short_fit, request):
    X, y = iris[0][::5, :2], iris[1][::5]
    for source in ("hierarchical", request.config.rootpath / "models" / "lkj.py"):
        classifier = short_fit(source, X, y)
        with pm.Model():  # an open block of the caller's stays out of it
            model, tree = classifier.to_pymc(X, y), classifier.sample_posterior(4, 1)
        fixed = {"class_prior": np.array([1.0, 0, 0])}
        with interpreted():
            pm.compute_log_likelihood(tree, model=model.copy(), progressbar=False)
            pm.stats.compute_log_prior(tree, model=model, progressbar=False)
            assert not pm.draw(pm.do(model, fixed)["y"]).any()
            assert len(pm.observe(model, fixed).free_RVs) == len(model.free_RVs) - 1
        assert "class_prior -> y" in model.to_graphviz().source
        ours = classifier.log_likelihood(X, y, "joint", draws=4)
        np.testing.assert_allclose(
            sum(tree["log_likelihood"].values()), ours["log_likelihood"]["y"]
        )
        assert set(ours["log_prior"]) == set(tree["log_prior"])


def test_prior_sensitivity_finds_a_prior_that_fights_the_rows(gaussian_classes):
    X, y = gaussian_classes(sizes=(30, 30), features=1)
    weak, stubborn = (
        az.psense_summary(
            BayesianDiscriminant("lda", prior, random_state=0)
            .fit(X, y)
            .log_likelihood(X, y, "joint"),
            var_names="mu",
        )["prior"]
        for prior in ("auto", Prior(mean=4.0, covariance=1.0, mean_weight=30))
    )
    assert weak.max() < 0.05 < stubborn.min()


def test_the_summary_keeps_its_digits(iris):
    summary = (
        BayesianDiscriminant("lda", random_state=0).fit(iris[0] + 185, iris[1]).summary(["mu"])
    )
    assert re.search(r"190\.0\d+ +0\.07\d+ +189\.8\d+ +190\.1\d+", str(summary))


def test_other_rows_are_scored_without_a_log_prior(iris):
    tree = BayesianDiscriminant("qda", "reference").fit(*iris).log_likelihood(iris[0][:2], [0, 0])
    assert tree["log_likelihood"]["y"].shape == (4, 1000, 2) and "log_prior" not in tree.children


def test_refusals(iris):
    classifier = BayesianDiscriminant("lda").fit(*iris)
    with pytest.raises(InputError, match="Did you mean 'labels'"):
        classifier.log_likelihood(*iris, score="label")
    with pytest.raises(InputError, match="use no draws"):
        classifier.effective_draws(iris[0])
