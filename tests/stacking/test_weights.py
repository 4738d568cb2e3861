"""How the default model weights its members."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import log_loss

from bayes_pp import BayesianDiscriminant
from bayes_pp.core.density import normalise
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import row_ranks
from bayes_pp.stacking.constants import PRIOR_LABELS
from bayes_pp.stacking.held_out import HeldOut
from bayes_pp.stacking.weights import fit_powers, stacking_weights


def weight_of(stack, words):
    return sum(weight for kind, weight in stack.stack_summary().items() if words in kind)


def test_weights_maximise_the_penalised_log_score():
    rng = np.random.default_rng(0)
    probabilities, frequencies = rng.beta(2, 1, (6, 40)), rng.integers(1, 4, 40)

    prior = rng.dirichlet(np.ones(6))

    def loss(weights):
        return -frequencies @ np.log(weights @ probabilities) - PRIOR_LABELS * prior @ np.log(
            weights
        )

    best = softmax(minimize(lambda logits: loss(softmax(logits)), np.zeros(6)).x)
    np.testing.assert_allclose(
        stacking_weights(probabilities, frequencies, prior, steps=500), best, atol=2e-3
    )


@given(arrays(float, (12, 3), elements=st.sampled_from([0.0, 1.0, -2.5, np.nan])))
def test_ranks_are_those_of_sorting_whole_rows(X):
    y = np.arange(12) % 2
    expected = np.unique(np.c_[y, np.nan_to_num(X, nan=9)], axis=0, return_inverse=True)[1]
    assert (row_ranks(Rows(X, y, None, ("a", "b"), ("p", "q", "r"))) == expected).all()


@pytest.mark.parametrize(
    ("size", "gaps", "grouped"), [(15, 0, False), (15, 0.2, False), (15, 0, True), (4000, 0, False)]
)
def test_row_and_column_order_units_and_group_names_change_nothing(
    gaussian_classes, size, gaps, grouped
):
    X, y = gaussian_classes((size, size, size), gaps=gaps)
    X, order = X.round(2), np.random.default_rng(0).permutation(len(y))
    groups = np.arange(len(y)) // 3
    first = BayesianDiscriminant().fit(X, y, groups=groups if grouped else None)
    rescaled = X * [1e-9, 1, 1e9] + [0, 1e3, 0]
    if size < 100:  # among thousands, some rows tie in remoteness, and the columns break the tie
        rescaled = -rescaled[:, ::-1]
    second = BayesianDiscriminant().fit(
        rescaled[order], y[order], groups=-groups[order] if grouped else None
    )
    np.testing.assert_allclose(
        second.predict_proba(rescaled[:40]), first.predict_proba(X[:40]), atol=1e-8
    )


def test_weights_follow_the_truth():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    noise = rng.normal(size=(400, 4))
    unequal = BayesianDiscriminant().fit(noise * np.where(y[:, None], [3, 0.3, 1, 1], 1), y)
    assert weight_of(unequal, "per-class") + weight_of(unequal, "independent") > 0.6
    narrow = noise[:, :1] + 0.02 * noise + np.outer(y, [0, 0.04, -0.04, 0])
    assert weight_of(BayesianDiscriminant().fit(narrow, y), "little shrinkage") > 0.8
    assert sum(unequal.stack_summary().values()) == pytest.approx(1)


def test_groups_keep_replicates_out_of_the_weights(gaussian_classes):
    losses, train = [], np.r_[0:10, 510:520].repeat(5)
    for seed in range(4):
        X, y = gaussian_classes((510, 510), features=12, seed=seed)
        replicates = X[train] + 0.02 * np.random.default_rng(0).normal(size=(100, 12))
        test = np.setdiff1d(np.arange(len(y)), train)
        fits = [
            BayesianDiscriminant().fit(replicates, y[train], groups=one) for one in (None, train)
        ]
        losses.append([log_loss(y[test], one.predict_proba(X[test])) for one in fits])
    leaky, grouped = np.mean(losses, axis=0)
    assert grouped < np.log(2) < leaky


def test_tall_data_keep_few_members_at_no_loss(gaussian_classes):
    X, y = gaussian_classes((12_000, 12_000), features=6)
    stack, qda = (BayesianDiscriminant(model).fit(X[::2], y[::2]) for model in ("stacked", "qda"))
    assert len(stack.members_) < 12
    ours, true_model = (log_loss(y[1::2], one.predict_proba(X[1::2])) for one in (stack, qda))
    assert ours < 1.01 * true_model


def test_another_prior_runs_one_model_and_says_so(iris):
    classifier = BayesianDiscriminant(prior="reference").fit(*iris)
    assert classifier.describe() == "qda, reference prior, predictive rule, exact posterior"
    assert classifier.stack_summary() == {}
    assert not hasattr(classifier, "partial_fit")


def holdout_loss(make, rows, model="stacked"):
    (X, y), (new, truth) = make(rows), make(2000)
    return log_loss(truth, BayesianDiscriminant(model).fit(X, y).predict_proba(new))


@pytest.mark.parametrize(
    ("shape", "words"),
    [("skewed", "skew"), ("corners", "clusters"), ("noisy", "informative|trees")],
)
def test_members_for_other_shapes_beat_one_gaussian(shape, words):
    rng = np.random.default_rng(0)

    def make(rows):
        y, X = np.arange(rows) % 2, rng.normal(size=(rows, 150 if shape == "noisy" else 4))
        if shape == "corners":
            corner = rng.choice([-2, 2], (rows, 1))
            X[:, :2] += corner * np.where(y[:, None], [1, 1], [1, -1]) + 4 * np.sign(X[:, 2:3])
            return X[:, :2], y
        X[:, :2] += 1.8 * y[:, None]
        return np.exp(1.5 * X) if shape == "skewed" else X, y

    assert holdout_loss(make, 120) < 0.8 * min(
        holdout_loss(make, 120, one) for one in ("qda", "lda")
    )
    stack = BayesianDiscriminant().fit(*make(120))
    assert sum(weight_of(stack, word) for word in words.split("|")) > 0.5


def test_choosing_among_noise_earns_no_weight():
    """Were the held-out rows to help choose the features, this would be confidently wrong."""
    rng = np.random.default_rng(0)
    make = lambda rows: (rng.normal(size=(rows, 400)), np.arange(rows) % 2)  # noqa: E731
    assert np.mean([holdout_loss(make, 40) for _ in range(5)]) < 1.12 * np.log(2)


def test_a_table_of_few_distinct_rows_recovers_its_interaction():
    rng = np.random.default_rng(0)
    cells, chance = rng.integers(2, size=(2, 800)), np.array([[0.15, 0.8], [0.7, 0.25]])
    frame, y = pd.DataFrame(cells.T == 1, columns=["a", "b"]), rng.random(800) < chance[*cells]
    found = BayesianDiscriminant().fit(frame, y).predict_proba(frame)[:, 1]
    assert abs(found - chance[*cells]).max() < 0.1


def test_a_rare_class_is_found_as_by_the_true_model():
    found = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        y, truth = np.repeat([0, 1], [20_000, 20]), np.repeat([0, 1], [20_000, 2_000])
        X, new = (rng.normal(size=(len(one), 4)) + 2.25 * one[:, None] for one in (y, truth))
        for model in ("stacked", "lda"):
            proba = BayesianDiscriminant(model).fit(X, y).predict_proba(new)
            loss = log_loss(truth, proba, sample_weight=np.where(truth, 0.01, 1))
            found.append((loss, np.mean(proba[truth == 1, 1] > 0.5)))
    ours, true_model = np.reshape(found, (3, 2, 2)).mean(axis=0)
    assert ours[0] < 1.03 * true_model[0]
    assert ours[1] > true_model[1] - 0.03


@pytest.mark.parametrize("dtype", [float, "category"])
@pytest.mark.parametrize(
    "counts",
    [[[50, 10], [0, 40]], [[50, 0, 50], [0, 50, 0]], [[80, 10, 80, 10, 0], [10, 80, 10, 80, 20]]],
)
def test_a_table_of_counts_with_an_empty_cell_gives_its_shares(counts, dtype):
    counts = np.array(counts)
    y, x = np.nonzero(counts)
    X = pd.DataFrame({"answer": x + 1}).astype(dtype)
    stack = BayesianDiscriminant().fit(X, y, sample_weight=counts[y, x])
    assert stack.predict_proba(X) == pytest.approx((counts / counts.sum(axis=0)).T[x], abs=0.05)


def test_an_overconfident_member_gets_a_lower_power_than_a_timid_one():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 2
    exact = -((rng.normal(2 * y) - [[0], [2]]) ** 2) / 2
    prior = np.full((2, 1), 0.5)
    probabilities = normalise(np.array([3 * exact, exact, exact / 3]), prior)
    held, powers = fit_powers(HeldOut(probabilities, prior, y, np.ones(90), np.ones(90)))
    assert powers[0] < 0.7 < powers[1] < 1.4 < powers[2]
    gains = np.log(held.of_truth(held.probabilities) / held.of_truth(probabilities)).sum(axis=1)
    assert (gains[[0, 2]] > 1).all()
