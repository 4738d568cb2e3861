"""The one test of whether equal rows are copies or chance ties."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

from bayes_pp import evaluate
from bayes_pp.classifier.repeats import find_copies
from bayes_pp.core.copies import are_copied
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import merged_copies


def copied_noise(mislabelled, times=2, rows=60):
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(rows, 5)).round(2), (times, 1))
    y = np.tile(np.arange(rows) % 2, times)
    y[:mislabelled] ^= 1
    return X, y


@pytest.mark.parametrize(("mislabelled", "times", "rows"), [(3, 2, 8), (10, 2, 60), (8, 10, 10)])
def test_mislabelled_copies_stay_with_their_originals(mislabelled, times, rows):
    X, y = copied_noise(mislabelled, times, rows)
    assert find_copies([X], y).tolist() == [*range(rows)] * times


def test_mislabelled_copies_do_not_flatter_a_rule():
    result = evaluate(KNeighborsClassifier(1), *copied_noise(8), cv=10, random_state=0)
    assert result.pcc.lower < 0.5 < result.pcc.upper


def test_rows_that_share_the_values_of_a_site_are_no_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 4)).repeat(25, axis=0)
    assert find_copies([X], rng.integers(2, size=200)) is None


def test_a_common_row_of_zeros_is_no_copy():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = rng.exponential(size=(3000, 6)) * (rng.random((3000, 6)) < 0.05 + 0.6 * y[:, None])
    assert find_copies([X], y) is None


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(2, 12), st.integers(0, 60))
def test_the_order_and_units_of_columns_and_the_names_of_classes_change_nothing(seed, size, copies):
    rng = np.random.default_rng(seed)
    rows = np.r_[np.arange(80), rng.integers(80, size=copies)]
    X = pd.get_dummies(pd.DataFrame(rng.integers(3, size=(80, size))).astype(str)).to_numpy(float)
    X = X[rows]
    y = rng.integers(3, size=80)[rows]
    changed = X[:, rng.permutation(X.shape[1])] * rng.choice([-4, 0.5], X.shape[1])
    assert np.array_equal(find_copies([X], y), find_copies([changed], 2 - y))


def test_the_stack_tells_a_bootstrap_sample_from_coarse_rows():
    def share_copied(X, y):
        rows = merged_copies(Rows(X, y, None, ("a", "b", "c"), ("x",) * X.shape[1]))
        return are_copied(rows, rows.weights).mean()

    X, y = load_iris(return_X_y=True)
    drawn = np.random.default_rng(0).integers(150, size=150)
    assert share_copied(X[drawn], y[drawn]) == 1
    assert share_copied(X.round(), y) == 0
