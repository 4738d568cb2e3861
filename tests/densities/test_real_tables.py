"""Categories and censored values against SciPy and the truth of simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import softmax

from bayes_pp import BayesianDiscriminant

MODELS = ["qda", "lda", "naive", "stacked"]


def below(X, limits):
    return np.where(limits > X, np.array([f"<{one}" for one in limits], dtype=object), X)


def predictive(classifier, k):
    """Class k's Student-t, from the explicit posterior."""
    density = classifier.fitted_.stack.density
    posterior = density.conjugate_prior().update(density.statistics)
    matrix = min(k, len(posterior.dof) - 1)
    df = posterior.dof[matrix] - posterior.matrix_size + 1
    scale = posterior.scale[matrix] * (1 + 1 / posterior.mean_weight[k]) / df
    return posterior.mean[k], scale, df


@pytest.mark.parametrize("model", ["qda", "lda"])
@pytest.mark.parametrize("cell", ["<-0.3", ">0.4"])
def test_one_limit_is_the_integral_over_its_range(gaussian_classes, model, cell):
    classifier = BayesianDiscriminant(model, class_prior="equal").fit(*gaussian_classes())
    limit, steps = float(cell[1:]), np.r_[0, np.geomspace(1e-5, 1e3, 20_000)]
    grid = limit + (steps if cell[0] == ">" else -steps)
    points, masses = np.c_[np.full(len(grid), 0.7), grid], []
    for k in range(3):
        mean, scale, df = predictive(classifier, k)
        along = stats.multivariate_t(mean[[0, 2]], scale[np.ix_([0, 2], [0, 2])], df).pdf(points)
        masses.append(np.trapezoid(along, steps))
    found = classifier.predict_proba(np.array([[0.7, np.nan, cell]], dtype=object))
    np.testing.assert_allclose(found[0], masses / np.sum(masses), atol=1e-6)


@pytest.mark.parametrize("model", ["qda", "naive"])
def test_several_limits_are_close_to_the_joint_probability(gaussian_classes, model):
    classifier = BayesianDiscriminant(model, class_prior="equal").fit(*gaussian_classes())
    limits, masses = np.array([0.1, -0.4, 0.5]), []
    for k in range(3):
        mean, scale, df = predictive(classifier, k)
        if model == "naive":
            masses.append(stats.t(df, mean, np.sqrt(scale)).cdf(limits).prod())
        else:
            masses.append(stats.multivariate_t(mean, scale, df, seed=0).cdf(limits))
    found = classifier.predict_proba(below(np.full((1, 3), -9), limits))[0]
    np.testing.assert_allclose(
        found, masses / np.sum(masses), atol=0.01 if model == "qda" else 1e-9
    )


@pytest.mark.parametrize("model", ["qda", "naive"])
def test_censored_training_gives_the_tobit_estimates(model):
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    x = rng.normal(2, 1.5, 2000) + y
    found = BayesianDiscriminant(model, "reference").fit(below(x[:, None], [1.5]), y)
    own = x[y == 0]

    def loss(at):
        law = stats.norm(at[0], np.exp(at[1]))
        return -np.where(own < 1.5, law.logcdf(1.5), law.logpdf(own)).sum()

    mean, log_deviation = optimize.minimize(loss, [2, 0]).x
    statistics = found.fitted_.stack.density.statistics
    assert statistics.means[0, 0] == pytest.approx(mean, abs=2e-3)
    assert statistics.diagonal[0, 0] / 1000 == pytest.approx(np.exp(2 * log_deviation), rel=5e-3)


@pytest.mark.parametrize("model", MODELS)
def test_class_means_are_recovered_without_the_bias_of_half_the_limit(model):
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    X = rng.multivariate_normal([10] * 3, 0.4 * np.eye(3) + 0.6, 1200) + y[:, None]
    limits, truth = np.quantile(X, 0.3, axis=0), [X[y == k].mean(axis=0) for k in (0, 1)]
    ours, halved = (
        BayesianDiscriminant(model).fit(one, y).sample_posterior(200, 1, 0)["posterior"]["mu"]
        for one in (below(X, limits), np.where(limits > X, limits / 2, X))
    )
    assert abs(ours.mean(["chain", "draw"]) - truth).max() < 0.08
    assert abs(halved.mean(["chain", "draw"]) - truth).max() > 1


@pytest.mark.parametrize("size", [2, 130])
@pytest.mark.parametrize("model", MODELS)
def test_a_class_that_is_wholly_below_a_limit_is_told_by_that(model, size):
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.normal(size=(80, size))
    X[:, 0] += 14 * y
    X = below(X, [7] + [-9] * (size - 1))
    classifier = BayesianDiscriminant(model).fit(X[:40], y[:40])
    assert classifier.score(X[40:], y[40:]) >= (1 if size == 2 or model == "stacked" else 0.8)
    assert np.isfinite(classifier.predict_proba_interval(X[:4])).all()


@pytest.mark.parametrize("model", MODELS[:3])
def test_a_category_multiplies_in_its_dirichlet_predictive(gaussian_classes, model):
    X, y = gaussian_classes()
    site = np.where(np.random.default_rng(0).random(50) < 0.7, y, 0)
    frame = pd.DataFrame(X).assign(site=pd.Categorical(site))
    counts = pd.crosstab(y, site).to_numpy()
    counts = counts + 6 * (counts.sum(axis=0) + 0.5) / 51.5
    shares = counts / counts.sum(axis=1, keepdims=True)
    logs = BayesianDiscriminant(model).fit(X, y).predict_log_proba(X) + np.log(shares[:, site].T)
    classifier = BayesianDiscriminant(model, random_state=0).fit(frame, y)
    np.testing.assert_allclose(classifier.predict_proba(frame), softmax(logs, axis=1), atol=1e-10)
    drawn = classifier.sample_posterior()["posterior"]["level_probability"].mean(["chain", "draw"])
    np.testing.assert_allclose(drawn, shares, atol=0.01)


@pytest.mark.parametrize("columns", [["site", "smoker"], ["dose", "site", "smoker"]])
@pytest.mark.parametrize("model", MODELS)
def test_everything_works_with_categories_gaps_limits_and_weights(model, columns):
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    site = np.array(["north", "south", "east"])[np.where(rng.random(120) < 0.8, y, 2)]
    dose = below(rng.normal(y, 1)[:, None], [0])[:, 0]
    frame = pd.DataFrame({"dose": dose, "site": site, "smoker": rng.random(120) < 0.3 + 0.4 * y})
    frame = frame.assign(site=frame.site.mask(rng.random(120) < 0.1))[columns]
    weights = rng.integers(1, 3, 120)
    classifier = BayesianDiscriminant(model).fit(frame, y, weights)
    proba, bounds = classifier.predict_proba(frame), classifier.predict_proba_interval(frame)
    repeated = BayesianDiscriminant(model).fit(
        frame.loc[frame.index.repeat(weights)], y.repeat(weights)
    )
    np.testing.assert_allclose(repeated.predict_proba(frame), proba, atol=1e-8)
    assert classifier.score(frame, y) > 0.8
    assert (bounds[..., 0] <= proba).all()
    assert (proba <= bounds[..., 1]).all()
    assert classifier.is_atypical(frame).mean() < 0.05
    assert (
        BayesianDiscriminant(model).fit(frame, y, groups=np.arange(120) // 4).score(frame, y) > 0.8
    )
    assert "level_probability[0, site=east]" in classifier.summary().index


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("cells", [("<10", 10.0), ("ND", 0.5), (4.0, ">4")])
def test_a_limit_and_the_one_value_at_it_are_told_apart(model, cells):
    y = np.arange(100) % 2
    X = pd.DataFrame({"titre": np.array(cells, dtype=object)[y ^ (np.arange(100) < 10)]})
    probabilities = BayesianDiscriminant(model).fit(X, y).predict_proba(X[10:12])
    assert probabilities.diagonal() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sparse_classes", [[1], [0, 1]])
def test_a_stray_value_or_two_are_no_class_mean(model, sparse_classes):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X, new = rng.normal(size=(60, 3)) + np.outer(y, [2, 0, 0]), rng.normal(size=(20, 3))
    X[np.isin(y, sparse_classes) & (np.arange(60) >= 4), 1:] = np.nan
    classifier = BayesianDiscriminant(model).fit(X, y)
    without = classifier.predict_proba(new * [1, np.nan, np.nan])
    assert classifier.predict_proba(new) == pytest.approx(without)


def test_a_table_of_one_rare_flag_says_little():
    flag = (np.arange(40) == 7)[:, None] * 1.0
    classifier = BayesianDiscriminant().fit(flag, np.arange(40) % 2)
    assert classifier.predict_proba([[0.0]]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("model", MODELS)
def test_a_far_range_is_atypical_and_a_wide_one_is_not(gaussian_classes, model):
    X, y = gaussian_classes((30, 30))
    classifier, rows = BayesianDiscriminant(model).fit(X, y), np.tile(X[0], (4, 1)).astype(object)
    rows[:, 0] = [">1000", "<-1000", "<1000", np.nan]
    atypicality = classifier.atypicality(rows)
    assert classifier.is_atypical(rows).tolist() == [True, True, False, False]
    assert atypicality[:2].min() > 0.999
    assert atypicality[2] == pytest.approx(atypicality[3])
