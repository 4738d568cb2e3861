"""Units, degenerate data and scikit-learn's own checks."""

import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import ThreadpoolController

from bayes_pp import BayesianDiscriminant, InputError, Prior

MODELS = ["qda", "lda", "naive", "stacked"]


@parametrize_with_checks([BayesianDiscriminant(model) for model in MODELS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(
    st.sampled_from(MODELS),
    st.sampled_from([3, 110]),
    st.sampled_from([1e-9, -1, 1e9]),
    st.sampled_from([0, 1e6]),
    st.integers(0, 99),
)
def test_units_origin_and_constants_change_nothing(
    gaussian_classes, model, size, scale, shift, seed
):
    X, y = gaussian_classes(features=size, seed=seed)
    changed = np.c_[X, np.full(len(X), 0.1)]
    changed[:, 0] = (X[:, 0] + shift) * scale
    changed[1::2, -1] = 7.0  # the constant may differ in new rows
    plain, other = (
        BayesianDiscriminant(model).fit(rows[::2], y[::2]).predict_proba(rows[1::2])
        for rows in (X, changed)
    )
    np.testing.assert_allclose(other, plain, atol=1e-7 if shift else 1e-8)


DEGENERATE = {
    "collinear": lambda X, y: (np.c_[X, X @ [1, 2, 3], X[:, 0]], y),
    "constant in one class": lambda X, y: (np.c_[X, X[:, 0] ** 2 * (y > 0)], y),
    "constant within classes": lambda X, y: (np.c_[X, y], y),
    "class of one row": lambda X, y: (X[7:], y[7:]),
    "one row a class": lambda X, y: (X[[0, 10, 30]], y[[0, 10, 30]]),
    "more features than rows": lambda X, y: (np.sin(X @ np.arange(180).reshape(3, 60)), y),
    "far more features": lambda X, y: (np.sin(X @ np.arange(900).reshape(3, 300)), y),
    "all constant": lambda X, y: (np.ones_like(X), y),
    "all rows twice": lambda X, y: (np.r_[X, X], np.r_[y, y]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("model", MODELS)
def test_degenerate_data_give_finite_answers(gaussian_classes, model, case):
    X, y = DEGENERATE[case](*gaussian_classes())
    classifier = BayesianDiscriminant(model).fit(X, y)
    rows = np.r_[X[:3], X[:3] + 1e6 * (X.std(axis=0) + 1)]
    for rule in ("predictive", "plug-in"):
        probabilities = classifier.set_params(rule=rule).predict_proba(rows)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert np.isfinite(classifier.predict_log_proba(rows)).all()
    for bounded in (
        classifier.atypicality(rows),
        classifier.predict_proba_interval(rows, draws=20),
    ):
        assert ((bounded >= 0) & (bounded <= 1)).all()


@pytest.mark.parametrize(
    ("case", "named"),
    [
        ("collinear", "'0' has collinear"),
        ("constant in one class", "'0' has a feature that does not vary"),
        ("class of one row", "'0' has too few rows"),
        ("far more features", "'0' has too few rows"),
    ],
)
def test_improper_reference_names_the_class_and_the_way_out(gaussian_classes, case, named):
    with pytest.raises(InputError, match=f"{named}.*prior='auto'"):
        BayesianDiscriminant("qda", "reference").fit(*DEGENERATE[case](*gaussian_classes()))


@given(st.sampled_from(MODELS), st.integers(0, 99))
def test_weights_are_repeated_rows(gaussian_classes, model, seed):
    X, y = gaussian_classes(seed=seed, gaps=0.1 * (seed % 4 == 0))
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    weighted = BayesianDiscriminant(model).fit(X, y, weights)
    repeated = BayesianDiscriminant(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)


@given(
    st.sampled_from(MODELS[:3]),
    st.sampled_from(["auto", "reference", Prior(1e6, 2.0)]),
    st.integers(2, 50),
)
def test_partial_fit_equals_one_fit(gaussian_classes, model, prior, batches):
    X, y = gaussian_classes()
    X, stepwise = X + 1e6, BayesianDiscriminant(model, prior)
    for batch in np.array_split(np.arange(len(y)), batches):
        stepwise.partial_fit(X[batch], y[batch], classes=[0, 1, 2])
    whole = BayesianDiscriminant(model, prior).fit(X, y)
    np.testing.assert_allclose(stepwise.predict_proba(X), whole.predict_proba(X), atol=1e-7)


def test_collinear_features_survive_a_billion_rows(gaussian_classes):
    X, y = gaussian_classes()
    collinear = np.c_[X, X[:, 0] + X[:, 1]]
    first, second = (
        BayesianDiscriminant("qda").fit(collinear[::step], y[::step], 2e7).predict_proba(collinear)
        for step in (1, -1)
    )
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_partial_fit_adds_to_a_wide_fit(gaussian_classes):
    X, y = gaussian_classes(features=110)
    stepwise = BayesianDiscriminant("qda").fit(X[::2], y[::2]).partial_fit(X[1::2], y[1::2])
    whole = BayesianDiscriminant("qda").fit(X, y)
    np.testing.assert_allclose(stepwise.predict_log_proba(X), whole.predict_log_proba(X), atol=1e-7)


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_wide_data_never_need_a_covariance_matrix():
    X, y = np.random.default_rng(0).normal(size=(200, 5000)), np.arange(200) % 4
    assert peak_megabytes(lambda: BayesianDiscriminant().fit(X, y).predict_proba(X)) < 190


def test_prediction_never_copies_its_whole_input(gaussian_classes):
    X, y = gaussian_classes((50, 50), features=40)
    frame = pd.DataFrame(np.tile(X.astype("float32"), (10_000, 1)))
    classifier = BayesianDiscriminant("lda").fit(pd.DataFrame(X), y)
    reversed_columns = frame.iloc[:, ::-1]
    assert peak_megabytes(lambda: classifier.predict_proba(reversed_columns)) < 150


def test_intervals_of_many_classes_stay_small():
    X, y = np.random.default_rng(0).normal(size=(600, 120)), np.arange(600) % 120
    classifier = BayesianDiscriminant("lda").fit(X, y)
    assert peak_megabytes(lambda: classifier.predict_proba_interval(X[:1])) < 150


def test_the_exact_path_never_imports_pymc():
    script = """
import sys, numpy, bayes_pp
X, y = numpy.random.rand(30, 2), numpy.arange(30) % 2
result = bayes_pp.evaluate(bayes_pp.BayesianDiscriminant(), X, y)
result.summary(), result.classifier.sample_posterior(10)
assert not {"pymc", "pytensor"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_prediction_leaves_the_thread_limit_alone_beside_other_threads(gaussian_classes):
    X, y = gaussian_classes((30_000, 30_000), features=20)
    classifier, done = BayesianDiscriminant("qda").fit(X, y), threading.Event()
    blas = ThreadpoolController().select(user_api="blas")

    def limit_and_restore():
        while not done.wait(0.001):
            with blas.limit(limits=1):
                done.wait(0.003)

    with blas.limit(limits=2):
        other = threading.Thread(target=limit_and_restore)
        other.start()
        for _ in range(15):
            classifier.predict_proba(X)
        done.set()
        other.join()
        classifier.predict_proba(X)
        assert {library["num_threads"] for library in blas.info()} == {2}


def test_trees_take_rows_of_gaps_in_little_memory():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 3))
    classifier = BayesianDiscriminant().fit(X, (abs(X) < 0.7).all(axis=1) ^ (np.arange(1500) < 99))
    assert any("trees" in kind for kind in classifier.stack_summary())
    assert peak_megabytes(lambda: classifier.predict_proba(X * np.nan)) < 60
