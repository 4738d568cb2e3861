from dataclasses import replace

import numpy as np
import pytest
from bayes_pp.densities.gaussian.stacking import stacking_weights
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import log_loss

from bayes_pp import BayesianDiscriminant
from bayes_pp.core.observations import Rows
from bayes_pp.densities.gaussian.held_out import held_out_log_density
from bayes_pp.densities.gaussian.statistics import class_statistics
from bayes_pp.stacking.folds import row_ranks


def weight_of(stack, words):
    return sum(weight for kind, weight in stack.stack_summary().items() if words in kind)


def test_downdates_equal_refitting_at_a_frozen_scale(gaussian_classes):
    X, y = gaussian_classes((5, 7, 9))
    weights = np.random.default_rng(0).integers(1, 4, len(y)).astype(float)
    stack = BayesianDiscriminant().fit(X, y, weights).posterior_
    rows, spread = Rows(X, y, weights, stack.labels, stack.features), stack.priors.spread
    held_out = np.concatenate(
        [
            held_out_log_density(family, X, y, weights, recipe.pooled_share(spread))[0]
            for family, recipe in zip(stack.families, stack.priors.recipes, strict=True)
        ]
    )
    for row in range(0, len(y), 4):
        others = class_statistics(rows.take(np.arange(len(y)) != row))
        refitted = replace(stack, statistics=others).log_density(X[[row]], plug_in=False)
        # The prior mean's thousandth of a row tilts the downdate's direction that little.
        np.testing.assert_allclose(held_out[..., row], refitted[..., 0], atol=2e-3)


def test_weights_maximise_the_penalised_log_score():
    rng = np.random.default_rng(0)
    probabilities, frequencies = rng.beta(2, 1, (6, 40)), rng.integers(1, 4, 40)

    def loss(weights):
        return -frequencies @ np.log(weights @ probabilities) - 2 * np.log(weights).mean()

    best = softmax(minimize(lambda logits: loss(softmax(logits)), np.zeros(6)).x)
    np.testing.assert_allclose(stacking_weights(probabilities, frequencies), best, atol=2e-3)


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
    assert weight_of(unequal, "per-class") > 0.8
    narrow = noise[:, :1] + 0.02 * noise + np.outer(y, [0, 0.04, -0.04, 0])
    assert weight_of(BayesianDiscriminant().fit(narrow, y), "little shrinkage") > 0.8
    assert sum(unequal.stack_summary().values()) == pytest.approx(1)


def test_groups_keep_replicates_out_of_the_weights(gaussian_classes):
    X, y = gaussian_classes((510, 510), features=12)
    train = np.r_[0:10, 510:520].repeat(5)
    replicates = X[train] + 0.02 * np.random.default_rng(0).normal(size=(100, 12))
    test = np.setdiff1d(np.arange(len(y)), train)
    leaky, grouped = (
        log_loss(
            y[test],
            BayesianDiscriminant().fit(replicates, y[train], groups=groups).predict_proba(X[test]),
        )
        for groups in (None, train)
    )
    assert grouped < np.log(2) < leaky


def test_tall_data_keep_few_members_at_no_loss(gaussian_classes):
    X, y = gaussian_classes((12_000, 12_000), features=6)
    stack, qda = (BayesianDiscriminant(model).fit(X[::2], y[::2]) for model in ("stacked", "qda"))
    assert len(stack.members_) < 12
    ours, true_model = (log_loss(y[1::2], one.predict_proba(X[1::2])) for one in (stack, qda))
    assert ours < 1.02 * true_model


def test_another_prior_runs_one_model_and_says_so(iris):
    classifier = BayesianDiscriminant(prior="reference").fit(*iris)
    assert classifier.describe() == "qda, reference prior, predictive rule, exact posterior"
    assert classifier.stack_summary() == {}
    assert not hasattr(classifier, "partial_fit")
