"""Canonical variates and the formula."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE

from bayes_pp import BayesianDiscriminant, InputError
from bayes_pp.densities.posterior import Posterior

# R's MASS 7.3-58.2, lda on iris.
MASS_LOADINGS = [
    [0.82937764, 1.53447307, -2.20121166, -2.81046031],
    [-0.024102149, -2.164521235, 0.931921210, -2.839187853],
]
MASS_SHARES = [0.991212605, 0.008787395]


def textbook():
    return BayesianDiscriminant("lda", prior="reference", rule="plug-in", random_state=0)


def test_the_variates_of_iris_are_those_of_mass():
    X, y = load_iris(return_X_y=True)
    classifier = textbook().fit(X, y)
    found = classifier.canonical()
    loadings = found.loadings["estimate"].to_numpy().reshape(2, 4)
    signs = np.sign(np.vecdot(loadings, MASS_LOADINGS))[:, None]
    np.testing.assert_allclose(signs * loadings, MASS_LOADINGS, atol=1e-7)
    np.testing.assert_allclose(found.shares["estimate"], MASS_SHARES, atol=1e-8)
    np.testing.assert_allclose(classifier.transform(X), (X - X.mean(axis=0)) @ loadings.T)
    for table in found.shares, found.loadings:
        assert table["estimate"].between(table["lower"], table["upper"]).all()


def test_eigenvalues_and_wilks_lambda_are_those_of_the_sums_of_squares(gaussian_classes):
    X, y = gaussian_classes((12, 30, 60), 4)
    found = textbook().fit(X, y).canonical(random_state=0)
    total = len(X) * np.cov(X.T, bias=True)
    within = sum(np.sum(y == k) * np.cov(X[y == k].T, bias=True) for k in np.unique(y))
    roots = np.sort(np.linalg.eigvals(np.linalg.solve(within, total - within)).real)[:-3:-1]
    np.testing.assert_allclose(found.eigenvalues["estimate"], roots)
    np.testing.assert_allclose(found.correlations["estimate"] ** 2, roots / (1 + roots))
    wilks = [np.linalg.det(within) / np.linalg.det(total), 1 / (1 + roots[1])]
    np.testing.assert_allclose(found.wilks_lambda["estimate"], wilks)
    for table in found.eigenvalues, found.correlations, found.wilks_lambda:
        assert table["estimate"].between(table["lower"], table["upper"]).all()


def test_unequal_classes_give_the_shares_of_scikit_learn(gaussian_classes):
    X, y = gaussian_classes((12, 30, 60, 9), 5)
    theirs = LinearDiscriminantAnalysis().fit(X, y).explained_variance_ratio_
    np.testing.assert_allclose(textbook().fit(X, y).canonical().shares["estimate"], theirs)


@pytest.mark.parametrize("model", ["stacked", "qda", "naive"])
def test_variates_ignore_units(mixed, model):
    X, y = mixed
    scaled = X.assign(size=X["size"] * 1e-9 + 1e-6, noise=X["noise"] * 1e9)
    one, other = (BayesianDiscriminant(model).fit(each, y) for each in (X, scaled))
    np.testing.assert_allclose(one.transform(X), other.transform(scaled), atol=1e-4)
    np.testing.assert_allclose(one.feature_importances_, other.feature_importances_, atol=1e-4)


def test_a_gap_or_limit_stands_at_its_expected_value():
    rng, y = np.random.default_rng(0), np.arange(40_000) % 2
    X = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], len(y)) + 0.3 * np.outer(y, [1, -1])
    classifier = textbook().fit(X, y)
    scores, near = classifier.transform(X)[:, 0], abs(X[:, 0] - 0.5) < 0.1
    found = classifier.transform(np.array([[0.5, np.nan], [0.5, "<0"]], dtype=object))[:, 0]
    expected = [scores[near].mean(), scores[near & (X[:, 1] < 0)].mean()]
    np.testing.assert_allclose(found, expected, atol=0.06)


def test_a_wide_table_keeps_its_telling_features():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, 700))
    X[:, 650] += 8 * y
    classifier = BayesianDiscriminant("lda").fit(X, y)
    assert classifier.feature_importances_.argmax() == 650
    assert np.corrcoef(classifier.transform(X)[:, 0], y)[0, 1] > 0.9
    with pytest.raises(InputError, match="up to 300 features"):
        classifier.coefficients()


@pytest.mark.parametrize("settings", [{}, {"prior": "reference"}, {"class_prior": "equal"}])
def test_the_printed_formula_gives_the_plug_in_probabilities(mixed, settings):
    X, y = mixed
    classifier = BayesianDiscriminant("lda", rule="plug-in", **settings).fit(X, y)
    X = X[X["dose"] != "<0.5"].dropna()
    formula = classifier.coefficients(baseline="b", random_state=0)
    terms = pd.get_dummies(X.astype({"dose": float, "smokes": str}), prefix_sep="=")
    scores = np.zeros((len(X), 3))
    for column, line in zip([0, 2], formula.lines, strict=True):
        first, *rest = line.split(" = ")[1].replace(" - ", " + -").split(" + ")
        products = (part.split(" * ") for part in rest)
        scores[:, column] = float(first) + sum(float(b) * terms[x.strip("[]")] for b, x in products)
    np.testing.assert_allclose(softmax(scores, axis=1), classifier.predict_proba(X), atol=0.005)


def test_coefficient_intervals_match_the_sampling_error():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    samples = rng.normal(size=(300, 400, 2)) * [1, 50] + np.outer(y, [1.5, 0])
    fits = [LinearDiscriminantAnalysis().fit(X, y) for X in samples]
    spread = np.std([[*fit.intercept_, *fit.coef_[0]] for fit in fits], axis=0)
    table = textbook().fit(samples[0], y).coefficients().table
    np.testing.assert_allclose((table["upper"] - table["lower"])[1:] / 3.92, spread[1:], rtol=0.2)


@pytest.mark.parametrize("model", ["stacked", "qda", "naive"])
def test_a_curved_rule_has_no_formula(mixed, model):
    with pytest.raises(InputError, match="not linear"):
        BayesianDiscriminant(model).fit(*mixed).coefficients()


def test_rfe_finds_the_telling_features_whatever_their_units():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = (rng.normal(size=(200, 6)) + np.outer(y, [0, 2, 0, 0, 1.5, 0])) * [1e-4, 1e4, 1, 1, 1e3, 1]
    chosen = RFE(BayesianDiscriminant("lda"), n_features_to_select=2).fit(X, y)
    assert np.flatnonzero(chosen.support_).tolist() == [1, 4]


def test_a_density_without_means_and_covariances_gets_its_variates_by_simulation(
    mixed, monkeypatch
):
    classifier = BayesianDiscriminant("qda", random_state=0).fit(*mixed)
    exact = classifier.canonical().loadings
    monkeypatch.setattr(Posterior, "is_elliptical", False)
    simulated = classifier.fit(*mixed).canonical().loadings
    assert not classifier.fitted_.moments.are_parameters
    ends = ["estimate", "lower", "upper"]
    assert (
        abs(simulated - exact)[ends].max(axis=1) < 0.2 * (exact["upper"] - exact["lower"])
    ).all()


def test_control_characters_in_names_are_spelled_out():
    X, y = load_iris(return_X_y=True)
    X, y = pd.DataFrame(X[:, :2], columns=["a\x1b[2J", "b"]), np.array(["\x1b[1m", "y", "z"])[y]
    classifier = textbook().fit(X, y)
    for text in repr(classifier.coefficients("z")), repr(classifier.canonical()):
        assert "\x1b" not in text and r"a\x1b[2J" in text
