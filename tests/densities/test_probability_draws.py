"""`sample_proba`, and the intervals that are its quantiles."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from bayes_pp import BayesianDiscriminant, InputError

MODELS = ["stacked", "qda", "lda", "naive"]


def draws_of(classifier, X, **options):
    values = classifier.sample_proba(X, **options)["posterior"]["class_probability"].to_numpy()
    return values.reshape(-1, *values.shape[2:])


@pytest.fixture(scope="module")
def table():
    """Three classes, with a category, missing values and a detection limit."""
    rng = np.random.default_rng(0)
    y = np.arange(75) % 3
    X = pd.DataFrame(rng.normal(size=(75, 3)) + y[:, None] * [1, -0.5, 0.7], columns=list("abc"))
    X["a"] = X["a"].mask(rng.random(75) < 0.15)
    X["c"] = [str(value) if value > 0 else "<0" for value in X["c"]]
    X["site"] = np.where(rng.random(75) < 0.2 + 0.3 * y, "north", "south")
    return X, y


@pytest.mark.parametrize("class_prior", ["estimated", {0: 0.8, 1: 0.2, 2: 0.0}])
@pytest.mark.parametrize("model", MODELS)
def test_draws_have_the_predicted_mean_and_interval(table, model, class_prior):
    X, y = table
    classifier = BayesianDiscriminant(model, class_prior=class_prior).fit(X, y)
    new = X[:20]
    drawn = draws_of(classifier, new)
    mean = classifier.predict_proba(new)
    np.testing.assert_allclose(drawn.sum(axis=2), 1)
    assert (abs(drawn.mean(axis=0) - mean) < 4.5 * stats.sem(drawn) + 1e-3).all()
    lower, upper = np.quantile(drawn, [0.025, 0.975], axis=0, method="hazen")
    expected = np.stack([np.minimum(lower, mean), np.maximum(upper, mean)], axis=-1)
    found = classifier.predict_proba_interval(new, draws=4000)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert abs(classifier.predict_proba_interval(new) - expected).mean() < 0.01
    for row in (0, 7, 11):
        np.testing.assert_allclose(draws_of(classifier, new[row : row + 1])[:, 0], drawn[:, row])


def test_one_category_has_the_posterior_of_the_table_of_counts():
    """Against Dirichlet draws, each weighted by the probability that it gives the row."""
    X = pd.DataFrame({"site": list("aaaaabbc" + "abbbbbccc")})
    classifier = BayesianDiscriminant("lda", random_state=0).fit(X, [0] * 8 + [1] * 9)
    posterior = classifier.sample_posterior(10_000)["posterior"]
    joint = (posterior["class_prior"] * posterior["level_probability"][..., 0]).to_numpy()
    weights = joint.sum(axis=2) / joint.sum()
    for bound, level in zip(
        classifier.predict_proba_interval(X[:1], 0.8, 20_000)[0, 0], (0.1, 0.9), strict=True
    ):
        below = joint[..., 0] / joint.sum(axis=2) < bound
        assert weights[below].sum() == pytest.approx(level, abs=0.011)


def test_a_censored_row_has_about_the_interval_of_reweighted_draws(gaussian_classes):
    X, y = gaussian_classes((30, 30), 1)
    classifier = BayesianDiscriminant("qda", random_state=0).fit(X, y)
    limit = np.quantile(X, 0.3)
    posterior = classifier.sample_posterior(5000)["posterior"]
    deviation = np.sqrt(posterior["cov"][..., 0, 0])
    joint = posterior["class_prior"] * stats.norm.cdf(limit, posterior["mu"][..., 0], deviation)
    evidence = joint.sum("class_label").to_numpy()
    shares = joint[..., 0].to_numpy() / evidence
    expected = np.quantile(shares, [0.025, 0.975], weights=evidence, method="inverted_cdf")
    row = np.array([[f"<{limit}"]], dtype=object)
    found = classifier.predict_proba_interval(row, draws=20_000)[0, 0]
    np.testing.assert_allclose(found, expected, atol=0.2 * np.ptp(expected))  # the delta method


def test_a_stacks_intervals_narrow_and_cover_a_logistic_truth():
    rng = np.random.default_rng(0)
    widths = []
    for size in (100, 4000):
        found = []
        for _ in range(6):
            X = rng.normal(size=(size + 200, 5))
            X[:, 3] = np.exp(X[:, 3] / 2)
            X[:, 4] = X[:, 4] > 0.5
            risk = expit(X @ rng.normal(0, 0.7, 5) - 0.5)
            y = rng.random(len(X)) < risk
            classifier = BayesianDiscriminant().fit(X[200:], y[200:])
            lower, upper = classifier.predict_proba_interval(X[:200])[:, 1].T
            covered = (lower <= risk[:200]) & (risk[:200] <= upper)
            found.append([covered.mean(), np.mean(upper - lower)])
        coverage, width = np.transpose(found)
        assert coverage.mean() > 0.95 - 3 * stats.sem(coverage)
        widths.append(width.mean())
    assert widths[1] < 0.4 * widths[0]


def test_a_stacks_intervals_ignore_the_order_of_the_classes(table):
    X, y = table
    forward = BayesianDiscriminant().fit(X, y)
    backward = BayesianDiscriminant().fit(X, 2 - y)
    bounds = backward.predict_proba_interval(X)[:, ::-1]
    np.testing.assert_allclose(forward.predict_proba_interval(X), bounds, atol=1e-4)


def test_arviz_reads_the_draws(table):
    import arviz as az

    X, y = table
    tree = BayesianDiscriminant().fit(X, np.array(list("pqr"))[y]).sample_proba(X[:2], 500)
    summary = az.summary(tree)
    assert "class_probability[1, q]" in summary.index
    assert summary["r_hat"].max() < 1.01


def test_bad_requests_are_refused(table):
    classifier = BayesianDiscriminant("lda").fit(*table)
    with pytest.raises(InputError, match="1 or more"):
        classifier.sample_proba(table[0], draws=0)
    with pytest.raises(InputError, match="fewer draws"):
        classifier.sample_proba(table[0], draws=10**7)
