"""Weights count cases; several classes can be positive; the difference in net benefit."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.datasets import load_iris
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, score

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(2, size=80)
X = RNG.normal(size=(80, 2)) + TRUTH[:, None]
RISK, OTHER = special.expit(X.T - 0.5)
COUNTS = RNG.integers(4, size=80)
ROWS = np.repeat(np.arange(80), COUNTS)
IRIS, SPECIES = load_iris(return_X_y=True)


@pytest.mark.parametrize("index", [pd.RangeIndex(4, name="row"), ["TP", "FP", "FN", "TN"]])
def test_a_two_by_two_table(index):
    table = {"test": ["yes", "yes", "no", "no"], "disease": ["yes", "no", "yes", "no"]}
    counts = [90, 30, 10, 170]
    result = score(table["disease"], table["test"], sample_weight=counts, positive="yes")
    assert (result.sensitivity.estimate, result.specificity.estimate) == (0.9, 0.85)
    # Equal rows are separate cases here, so they are split, and each counts.
    cells = pd.DataFrame({"test": table["test"]}, index)
    rule = BayesianDiscriminant("naive")
    result = evaluate(rule, cells, table["disease"], sample_weight=counts, cv=5, random_state=0)
    assert (result.n_correct, result.n_test, result.design.n_groups) == (260, 300, None)


@pytest.mark.parametrize(
    "given",
    [
        lambda rows: {"y_pred": RISK[rows], "groups": rows // 3, "prevalence": 0.1},
        lambda rows: {"y_pred": {"a": list(RISK[rows]), "b": OTHER[rows]}, "positive": 1},
        lambda rows: {"marker": pd.DataFrame(X[rows]), "threshold": "youden"},
        lambda rows: {"marker": pd.Categorical(X[rows, 0].round(), ordered=True)},
    ],
)
def test_counts_score_as_their_rows(given):
    counted = score(TRUTH, sample_weight=COUNTS, **given(np.arange(80)))
    assert counted.text(full=True) == score(TRUTH[ROWS], **given(ROWS)).text(full=True)


def test_counts_are_evaluated_and_compared_as_their_rows():
    rules = {"naive": GaussianNB(), "lda": BayesianDiscriminant("lda")}
    counted = compare(rules, X, TRUTH, sample_weight=COUNTS, cv=3, random_state=0)
    assert counted.to_dict() == compare(rules, X[ROWS], TRUTH[ROWS], cv=3, random_state=0).to_dict()
    new = X + 0.1
    counted = evaluate(GaussianNB(), X, TRUTH, test=(new, TRUTH, None, COUNTS), random_state=0)
    plain = evaluate(GaussianNB(), X, TRUTH, test=(new[ROWS], TRUTH[ROWS]), random_state=0)
    assert counted.text() == plain.text()


def test_a_kernel_is_repeated_both_ways():
    counted = evaluate(SVC(kernel="precomputed"), X @ X.T, TRUTH, sample_weight=COUNTS, cv="loo")
    assert (
        counted.pcc.estimate
        == evaluate(SVC(kernel="linear"), X[ROWS], TRUTH[ROWS], cv="loo").pcc.estimate
    )


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 0.5], "whole numbers"), ([1, -1], "negative"), ([1], "shape"), ([1, 1e9], "10,000,000")],
)
def test_weights_that_are_no_counts_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        score([0, 1], [0, 1], sample_weight=weights)


@pytest.mark.parametrize("cv", [[(np.arange(40), np.arange(40, 80))], PredefinedSplit(TRUTH)])
def test_splits_by_position_do_not_fit_cases(cv):
    with pytest.raises(InputError, match="positions"):
        evaluate(GaussianNB(), X, TRUTH, sample_weight=COUNTS, cv=cv)


def test_several_positive_classes_count_as_one():
    proba = GaussianNB().fit(IRIS[:, :1], SPECIES).predict_proba(IRIS[:, :1])
    late = SPECIES > 0
    result = score(SPECIES, proba, positive=[1, 2], threshold=0.7, prevalence=0.1)
    merged = score(late, proba[:, 1:].sum(axis=1), threshold=0.7, prevalence=0.1)
    assert result.positive == "1 or 2"
    for name, found in merged.metrics(full=True).items():
        assert str(result.metric(name)) == str(found), name
    assert score([0, 1, 2], [[0.4, 0.3, 0.3]] * 3, positive=[1, 2]).sensitivity.estimate == 1
    called = proba.argmax(axis=1)
    found = score(SPECIES, called, positive={2, 1}).sensitivity.estimate
    assert found == np.mean(called[late] > 0)
    found = score(SPECIES, marker=IRIS[:, 0], positive=(1, 2)).auc.estimate
    assert found == pytest.approx(roc_auc_score(late, IRIS[:, 0]))


def test_a_threshold_is_chosen_for_several_positive_classes():
    options = {"positive": [0, 2], "threshold": "sensitivity=0.9", "cv": 3, "random_state": 0}
    result = evaluate(GaussianNB(), IRIS[:, :2], SPECIES, **options)
    assert result.sensitivity.estimate == pytest.approx(0.9, abs=0.07)
    assert result.confusion.sum(axis=1).tolist() == [50, 100]


@pytest.mark.parametrize("positive", [[], [0, 1, 2], [1, 7]])
def test_positive_classes_must_be_some_of_the_classes(positive):
    with pytest.raises(InputError, match="`positive`"):
        score(SPECIES, SPECIES, positive=positive)


def test_the_difference_in_net_benefit_is_paired():
    near = special.expit(special.logit(RISK) + 0.3 * X[:, 1])
    result = score(TRUTH, {"a": RISK, "b": near}, positive=1)
    found = result.net_benefit_difference("b", "a").band[0.5]
    first, second = (result[name].net_benefit.band[0.5] for name in "ab")
    assert found.estimate == pytest.approx(second.estimate - first.estimate)
    assert found.upper - found.lower < (first.upper - first.lower) / 1.5
    assert "Net benefit" in result.text(full=True)
    with pytest.raises(InputError, match="probabilities"):
        score(TRUTH, {"a": TRUTH, "b": RISK}).net_benefit_difference("a", "b")


def test_a_comparison_is_short_unless_asked():
    result = score(TRUTH, {"a": RISK, "b": OTHER}, positive=1)
    assert len(result.sections()) == 3
    assert all(part in result.text(full=True) for part in ("disagree on", "calibration slope"))
    margins = [result.difference("a", "b", name).rope for name in ("pcc", "brier", "lr_positive")]
    assert margins == [0.01, 0.005, 0.5]
