"""The names of the classes and the order of the table change no probability."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_pp import BayesianDiscriminant

SEEDS = st.integers(0, 2**32 - 1)


def table(rng, kind):
    """A frame, labels and groups. Coarse values make many rows and features tie."""
    size = int(rng.integers(20, 90))
    groups = rng.integers(size // 3, size=size)
    y = groups % 3 if kind == "groups" else rng.permutation(size) % 3
    X = rng.normal(size=(size, 5)) + 0.7 * y[:, None]
    frame = pd.DataFrame(X.round(0 if kind == "coarse" else 2), columns=list("abcde"))
    if kind in ("categories", "groups"):
        frame["site"] = pd.Categorical((y + rng.integers(2, size=size)) % 3)
        frame["smoker"] = X[:, 0] + rng.normal(size=size) > 1
        frame["b"] = frame["b"].mask(rng.random(size) < 0.1)
    if kind == "binary":
        frame = frame > 0.7
    if kind == "limits":
        frame[["a", "b"]] = frame[["a", "b"]].astype(str).mask(X[:, :2] < 0.3, "<LOD")
    return frame, y, groups if "groups" in kind else None


@pytest.mark.parametrize(
    "kind", ["coarse", "binary", "categories", "limits", "groups", "crossed groups"]
)
@settings(max_examples=3, deadline=None)
@given(SEEDS)
def test_class_names_and_the_order_of_rows_and_columns_change_nothing(kind, seed):
    rng = np.random.default_rng(seed)
    frame, y, groups = table(rng, kind)
    expected = BayesianDiscriminant().fit(frame, y, groups=groups).predict_proba(frame)
    names, rows = rng.permutation(3), rng.permutation(len(y))
    shuffled = frame.iloc[:, rng.permutation(frame.shape[1])]
    renamed = None if groups is None else -groups[rows]
    fitted = BayesianDiscriminant().fit(shuffled.iloc[rows], names[y[rows]], groups=renamed)
    np.testing.assert_allclose(fitted.predict_proba(shuffled)[:, names], expected, atol=1e-7)


@settings(max_examples=3, deadline=None)
@given(SEEDS)
def test_the_order_of_unnamed_columns_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    frame, y, _ = table(rng, "coarse")
    X, other = frame.to_numpy(), frame.to_numpy()[:, rng.permutation(5)]
    expected = BayesianDiscriminant().fit(X, y).predict_proba(X)
    found = BayesianDiscriminant().fit(other, y).predict_proba(other)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("kind", ["limits", "groups"])
@settings(max_examples=3, deadline=None)
@given(SEEDS)
def test_weights_equal_repeated_rows(kind, seed):
    rng = np.random.default_rng(seed)
    frame, y, groups = table(rng, kind)
    weights = rng.integers(1, 4, len(y))
    rows = np.arange(len(y)).repeat(weights)
    weighted = BayesianDiscriminant().fit(frame, y, weights, groups)
    repeated = BayesianDiscriminant().fit(
        frame.iloc[rows], y[rows], groups=None if groups is None else groups[rows]
    )
    np.testing.assert_allclose(
        weighted.predict_proba(frame), repeated.predict_proba(frame), atol=1e-7
    )
