"""Sets of classes, and the evidence between two of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax
from sklearn.datasets import load_iris

from bayes_pp import BayesianDiscriminant, InputError
from bayes_pp.classifier.sets import mid_p_values

X, Y = load_iris(return_X_y=True)
X = X[:, :2]
CLF = BayesianDiscriminant("lda").fit(X, Y)


@given(arrays(float, (3, 5), elements=st.integers(-4, 4)))
def test_mid_p_values_follow_their_definition(logs):
    for p, found in zip(softmax(logs, axis=1), mid_p_values(logs), strict=True):
        assert found == pytest.approx([p[p < own].sum() + p[p == own].sum() / 2 for own in p])


@pytest.mark.parametrize("classes", [2, 10, 50])
@pytest.mark.parametrize("separation", [1, 2])
def test_true_likelihoods_cover_for_any_number_of_classes(classes, separation):
    rows = np.random.default_rng(0).normal(size=(5000, classes)) + separation * np.eye(classes)[0]
    assert 0.885 < np.mean(mid_p_values(separation * rows)[:, 0] > 0.1) < 0.98


def test_a_rare_class_is_covered_too():
    rng = np.random.default_rng(0)
    y = (np.arange(6000) % 20 == 0).astype(int)
    rows = rng.normal(size=(6000, 2)) + y[:, None]
    sets = BayesianDiscriminant().fit(rows[:1000], y[:1000]).predict_set(rows[1000:], 0.9)
    assert sets[y[1000:] == 1, 1].mean() > 0.9 and sets.sum(axis=1).mean() < 1.8


def test_sets_are_nested_and_hold_the_decision():
    skewed = CLF.with_class_prior({0: 0, 1: 0.97, 2: 0.03})
    small, large = skewed.predict_set(X, 0.3), skewed.predict_set(X, 0.99)
    assert (small <= large).all() and (small < large).any()
    assert small[np.arange(150), skewed.predict(X)].all() and not large[:, 0].any()


def test_an_empty_row_rules_nothing_out():
    assert BayesianDiscriminant().fit(X[:120], Y[:120]).predict_set([[np.nan] * 2], 0.6).all()


@pytest.mark.parametrize("prob", [0, 1, 90, "0.9", np.nan])
def test_a_bad_level_is_refused(prob):
    with pytest.raises(InputError, match="between 0 and 1"):
        CLF.predict_set(X, prob)


def test_explain_weighs_any_two_classes():
    why = CLF.with_class_prior({0: 0.5, 1: 0.4, 2: 0.1}).explain(X[::10], between=(2, 0))
    proba = CLF.with_class_prior("equal").predict_proba(X[::10])
    np.testing.assert_allclose(why["likelihood_ratio"], proba[:, 2] / proba[:, 0])
    np.testing.assert_allclose(why["evidence"].sum("feature"), np.log(why["likelihood_ratio"]))
    np.testing.assert_allclose(why["log_odds"], np.log(why["likelihood_ratio"] / 5))
    assert (why["for"] == 2).all() and (why["against"] == 0).all() and why["likeliest"][0] == 0


@pytest.mark.parametrize("between", [(1, 1), (0, 1, 2), "01", 1, (0, 7)])
def test_between_takes_two_classes(between):
    with pytest.raises(InputError, match="between"):
        CLF.explain(X[:1], between=between)
