"""The fast predictive code against plain dense formulas and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

from bayes_pp import BayesianDiscriminant, Prior

SINGLE = ["qda", "lda", "naive"]


def dense_probabilities(model, prior, X, y, new, rule="predictive"):
    """Textbook updates, one class and one row at a time. `prior` None is the reference."""
    labels, d = np.unique(y), X.shape[1]
    size = 1 if model == "naive" else d

    def field(name, k):
        value = getattr(prior, name)
        return value[k] if isinstance(value, dict) else value

    parts = []
    for k in labels:
        own = X[y == k]
        n, mean = len(own), own.mean(axis=0)
        scatter = (own - mean).T @ (own - mean)
        if prior is None:
            parts.append([n, mean, n, n - 1, scatter])
            continue
        kappa, gap = field("mean_weight", k), mean - field("mean", k)
        scatter = scatter + kappa * n / (kappa + n) * np.outer(gap, gap)
        centre = mean - kappa / (kappa + n) * gap
        parts.append([n + field("class_counts", k), centre, kappa + n, n, scatter])
    total_dof, total_scatter = sum(p[3] for p in parts), sum(p[4] for p in parts)
    scores = np.zeros((len(new), len(labels)))
    for k, (count, mean, kappa, dof, scale) in enumerate(parts):
        if model == "lda":
            dof, scale = total_dof, total_scatter
        divisor = dof
        if prior is not None:
            strength, expected = field("covariance_weight", k), field("covariance", k)
            scale = scale + strength * (np.diag(expected) if expected.ndim == 1 else expected)
            divisor, dof = dof + strength, dof + size + 1 + strength
        df = dof - size + 1
        for i, x in enumerate(new):
            seen = np.flatnonzero(~np.isnan(x))
            scores[i, k] = np.log(count)
            for part in seen[:, None] if model == "naive" else [seen] * bool(len(seen)):
                block = scale[np.ix_(part, part)]
                if rule == "plug-in":
                    density = stats.multivariate_normal(mean[part], block / divisor)
                else:
                    density = stats.multivariate_t(mean[part], block * (1 + 1 / kappa) / df, df)
                scores[i, k] += density.logpdf(x[part])
    return softmax(scores, axis=1)


def own_prior(model):
    matrix = np.array([[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 0.7]])
    by_class = model != "lda"
    return Prior(
        mean={0: np.zeros(3), 1: np.ones(3), 2: np.array([-1.0, 0, 2])},
        covariance={0: matrix, 1: 2 * matrix, 2: np.ones(3)} if by_class else matrix,
        mean_weight={0: 0.5, 1: 2, 2: 4},
        covariance_weight={0: 1.5, 1: 3, 2: 9} if by_class else 2.5,
        class_counts={0: 10, 1: 1, 2: 0.5},
    )


@pytest.mark.parametrize("rule", ["predictive", "plug-in"])
@pytest.mark.parametrize("kind", ["reference", "own", "auto"])
@pytest.mark.parametrize("model", SINGLE)
def test_unequal_classes_match_scipy_with_and_without_gaps(gaussian_classes, model, kind, rule):
    X, y = gaussian_classes()
    new = gaussian_classes((4, 4, 4), seed=1, gaps=0.35)[0]
    new[0] = np.nan
    prior = own_prior(model) if kind == "own" else kind
    classifier = BayesianDiscriminant(model, prior, rule).fit(X, y)
    explicit = (
        {"reference": None, "own": prior}.get(kind) if kind != "auto" else classifier.member().prior
    )
    for rows in (new, X[::5]):
        expected = dense_probabilities(model, explicit, X, y, rows, rule)
        np.testing.assert_allclose(classifier.predict_proba(rows), expected, atol=1e-11)
        np.testing.assert_allclose(classifier.predict_log_proba(rows), np.log(expected), atol=1e-9)


def test_auto_prior_is_as_documented(gaussian_classes):
    X, y = gaussian_classes()
    scatter = sum(np.cov(X[y == k].T) * ((y == k).sum() - 1) for k in range(3))
    rows, d = len(y) - 3, 3
    diagonal = np.diag((scatter.diagonal() + X.var(axis=0)) / (rows + 1))
    ridge = BayesianDiscriminant("lda").fit(X, y).member().prior.covariance_weight
    g = 2 * ridge / (2 * ridge + rows)
    for model, strength, expected in [
        ("qda", 5 * d, (1 - g) * scatter / rows + g * diagonal),
        ("lda", ridge, diagonal),
        ("naive", 10, diagonal.diagonal()),
    ]:
        prior = BayesianDiscriminant(model).fit(X, y).member().prior
        assert prior.covariance_weight == strength
        np.testing.assert_allclose(prior.covariance, expected)
        np.testing.assert_allclose(prior.mean, X.mean(axis=0))


@pytest.mark.parametrize("features", [3, 20, 120])
def test_stack_is_the_tempered_average_of_its_members(gaussian_classes, features):
    X, y = gaussian_classes((6, 9, 12), features)
    new = gaussian_classes((2, 2, 2), features, seed=1)[0]
    new[:2, 1] = new[1, 2] = np.nan
    stack, mixed, prior = BayesianDiscriminant().fit(X, y), 0, np.array([7, 10, 13]) / 30
    for index, described in enumerate(stack.members_):
        member = stack.member(index)
        if member.model != "stacked":
            member = BayesianDiscriminant(member.model, member.prior).fit(X, y)
        logs = described["power"] * (member.predict_log_proba(new) - np.log(prior))
        mixed = mixed + described["weight"] * softmax(logs + np.log(prior), axis=1) ** 0.5
    tempered = softmax(
        stack.fitted_.stack.temperature * np.log(mixed**2 / prior) + np.log(prior), 1
    )
    np.testing.assert_allclose(stack.predict_proba(new), tempered, atol=1e-8)


@pytest.mark.parametrize("rule", ["predictive", "plug-in"])
@pytest.mark.parametrize("model", ["qda", "lda"])
def test_more_features_than_rows_match_the_dense_formulas(gaussian_classes, model, rule):
    X, y = gaussian_classes((5, 7, 9), 130)
    new = gaussian_classes((2, 2, 1), 130, seed=1)[0]
    new[0, ::3] = new[1, 5:] = new[2] = np.nan
    classifier = BayesianDiscriminant(model, rule=rule).fit(X, y)
    expected = dense_probabilities(model, classifier.member().prior, X, y, new, rule)
    np.testing.assert_allclose(classifier.predict_log_proba(new), np.log(expected), atol=1e-8)


def test_shared_covariance_keeps_its_accuracy_beside_a_remote_class(gaussian_classes):
    X, y = gaussian_classes()
    X[y == 0] += 1e7
    found = BayesianDiscriminant("lda", "reference").fit(X, y).predict_proba(X[y > 0])
    np.testing.assert_allclose(found, dense_probabilities("lda", None, X, y, X[y > 0]), atol=1e-7)


@pytest.mark.parametrize("model", [*SINGLE, "stacked"])
def test_blocks_and_threads_change_nothing(gaussian_classes, model):
    X, y = gaussian_classes((20_000, 30_000, 10_000), 12)
    classifier = BayesianDiscriminant(model).fit(X, y)
    some = slice(None, None, 997)
    whole = classifier.predict_proba(X)[some]
    np.testing.assert_allclose(whole, classifier.predict_proba(X[some]), atol=1e-12)
    if model != "stacked":
        expected = dense_probabilities(model, classifier.member().prior, X, y, X[some])
        np.testing.assert_allclose(whole, expected, atol=1e-9)


@given(
    st.sampled_from(SINGLE),
    st.sampled_from(["reference", "own"]),
    st.integers(0, 999),
    st.booleans(),
)
def test_closed_form_leave_one_out_equals_refitting(gaussian_classes, model, kind, seed, plug_in):
    X, y = gaussian_classes((6, 7, 10), seed=seed)
    prior = own_prior(model) if kind == "own" else kind
    classifier = BayesianDiscriminant(model, prior, "plug-in" if plug_in else "predictive")
    refitted = [
        classifier.fit(np.delete(X, row, 0), np.delete(y, row)).predict_proba(X[[row]])[0]
        for row in range(len(y))
    ]
    np.testing.assert_allclose(classifier.leave_one_out_proba(X, y), refitted, atol=1e-9)


def test_leave_one_out_declines_where_it_would_not_equal_refitting(gaussian_classes):
    X, y = gaussian_classes()
    assert BayesianDiscriminant("qda").leave_one_out_proba(X, y) is None
    spike = np.c_[X, np.arange(len(y)) == 0]  # constant once its first row is out
    assert BayesianDiscriminant("lda", "reference").leave_one_out_proba(spike, y) is None
