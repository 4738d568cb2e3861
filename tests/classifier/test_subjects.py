"""One decision from a subject's rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from bayes_pp import BayesianDiscriminant, InputError, load
from bayes_pp.stacking.subjects import subject_log_likelihood

MEANS = np.array([[0.0, 0, 0], [1.2, 0, 0]])  # only the first feature separates the classes


def visits(correlation, subjects=150, size=4, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(subjects), size)
    shared = np.sqrt(correlation) * rng.normal(size=(subjects, 3))[groups]
    own = np.sqrt(1 - np.asarray(correlation)) * rng.normal(size=(len(groups), 3))
    return MEANS[groups % 2] + shared + own, groups % 2, groups


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
def test_the_rule_is_exact_for_equicorrelated_gaussian_rows(correlation):
    X, _, _ = visits(correlation, subjects=1)
    logs = np.column_stack([multivariate_normal(mean).logpdf(X) for mean in MEANS])
    joint = np.kron(correlation + (1 - correlation) * np.eye(4), np.eye(3))
    exact = [multivariate_normal(np.tile(mean, 4), joint).logpdf(X.ravel()) for mean in MEANS]
    found = subject_log_likelihood(logs, np.zeros(4, int), correlation)[0]
    np.testing.assert_allclose(softmax(found), softmax(exact))


@pytest.mark.parametrize("correlation", [0, 0.4, 1, [0.8, 0, 0], [0.1, 1, 1]])
@pytest.mark.parametrize("subjects", [300, 3000])
def test_the_correlation_is_that_of_what_separates_the_classes(correlation, subjects):
    X, y, groups = visits(correlation, subjects)
    clf = BayesianDiscriminant("lda").fit(X, y, groups=groups)
    assert clf.intraclass_correlation_ == pytest.approx(np.ravel(correlation)[0], abs=0.09)


def test_many_features_do_not_hide_the_correlation():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 5)
    X = 2 * rng.normal(size=(30, 60))[groups] + rng.normal(size=(150, 60))
    clf = BayesianDiscriminant("lda").fit(X, groups % 2, groups=groups)
    assert clf.intraclass_correlation_ == pytest.approx(0.8, abs=0.15)


@pytest.mark.parametrize("subjects", [40, 800])
def test_the_order_of_the_rows_does_not_matter(subjects):
    X, y, groups = visits(0.5, subjects)
    order = np.random.default_rng(0).permutation(len(y))
    one = BayesianDiscriminant("lda").fit(X, y, groups=groups)
    other = BayesianDiscriminant("lda").fit(X[order], y[order], groups=-groups[order])
    assert one.intraclass_correlation_ == pytest.approx(other.intraclass_correlation_)


def test_a_subject_has_one_answer_and_the_prior_counts_once(tmp_path):
    X, y, groups = visits(0.4, 40)
    frame = pd.DataFrame(X, columns=list("abc")).assign(patient=[f"p{one}" for one in groups])
    with pytest.warns(UserWarning, match="patient"):
        clf = BayesianDiscriminant(class_prior="equal").fit(frame, y)
    proba = clf.predict_proba(frame, groups="patient")
    np.testing.assert_allclose(proba, proba[::4].repeat(4, axis=0))
    rare = clf.with_class_prior({0: 0.9, 1: 0.1}).predict_proba(frame, groups=groups)
    np.testing.assert_allclose(rare[:, 1] / rare[:, 0], proba[:, 1] / proba[:, 0] / 9)
    assert (clf.predict(frame, groups=groups) == proba.argmax(axis=1)).all()
    alone = clf.predict_proba(frame, groups=range(len(y)))
    np.testing.assert_allclose(alone, clf.predict_proba(frame))
    clf.save(tmp_path / "model.nc")
    np.testing.assert_allclose(load(tmp_path / "model.nc").predict_proba(frame, groups), proba)


def test_an_empty_row_changes_nothing():
    X, y, groups = visits(0.6, 40)
    clf = BayesianDiscriminant().fit(X, y, groups=groups)
    both = clf.predict_proba([X[0], [np.nan] * 3], groups=[7, 7])
    np.testing.assert_allclose(both, clf.predict_proba(X[[0, 0]]))


def test_without_replicates_in_training_the_rows_count_as_one():
    X, y, _ = visits(0, 40)
    old = load(Path(__file__).parents[1] / "storage" / "format_1" / "stacked.nc")
    assert old.intraclass_correlation_ is None
    clf = BayesianDiscriminant("lda").fit(X, y, groups=range(len(y)))
    with pytest.warns(UserWarning, match="count as one row"):
        proba = clf.predict_proba(X[[0, 0, 0]], groups=[1, 1, 1])
    np.testing.assert_allclose(proba, clf.predict_proba(X[[0, 0, 0]]))


@pytest.mark.parametrize(
    ("groups", "words"), [([1], "1 values for 2"), ([1, None], "missing"), ("id", "no column")]
)
def test_bad_groups_are_refused(groups, words):
    X, y, _ = visits(0, 10)
    with pytest.raises(InputError, match=words):
        BayesianDiscriminant("lda").fit(X, y).predict_proba(X[:2], groups)


@pytest.mark.parametrize("dtype", ["int64", "UInt64"])
def test_long_numbers_keep_their_subjects_apart(dtype):
    X, y, groups = visits(0.5, subjects=20)
    frame = pd.DataFrame(X, columns=list("abc")).assign(patient=pd.array(groups + 2**60, dtype))
    fit = BayesianDiscriminant("lda").fit(frame, y, groups="patient")
    expected = BayesianDiscriminant("lda").fit(X, y, groups=groups).predict_proba(X, groups)
    np.testing.assert_allclose(fit.predict_proba(frame, "patient"), expected)
