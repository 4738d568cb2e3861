"""Costs, prevalence and log loss: the headline and the figures answer what was asked."""

import json

import numpy as np
import pytest
from scipy import special
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import RidgeClassifier

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, score
from bayes_pp.evaluation.metrics.metric import METRICS

RNG = np.random.default_rng(0)
TRUTH = (RNG.random(600) < 0.3).astype(int)
X = RNG.normal(size=(600, 2)) + 0.8 * TRUTH[:, None]
FIRST, SECOND = special.expit(X.T - 1)
COSTS = {(1, 0): 10}


def test_with_costs_the_verdict_is_on_cost():
    rules = {"plain": BayesianDiscriminant("lda"), "wary": BayesianDiscriminant("lda", costs=COSTS)}
    result = compare(rules, X, TRUTH, random_state=0)
    assert result.difference("plain", "wary").winner == "plain"
    assert result.winner == "wary"
    assert result.headline.startswith("Expected cost: wary is better.")
    assert result["wary"].headline.startswith("Expected cost")


def test_costs_that_differ_are_not_compared():
    rules = {str(cost): BayesianDiscriminant("lda", costs={(1, 0): cost}) for cost in (2, 9)}
    result = compare(rules, X, TRUTH, random_state=0)
    assert result.decisive == "pcc"
    assert "costs differ" in result.notes[0]
    assert compare(rules, X, TRUTH, costs=COSTS, random_state=0).winner == "9"


@pytest.mark.parametrize("rule", [LDA(), RidgeClassifier()])
def test_any_classifier_takes_costs(rule):
    result = evaluate(rule, X, TRUTH, costs=COSTS, random_state=0)
    rows, fitted = result.predictions.rows, result.classifier
    if hasattr(rule, "predict_proba"):
        said = fitted.predict_proba(X[rows])[:, 1] > 1 / 11
    else:
        said = fitted.predict(X[rows])
    expected = np.mean((said != TRUTH[rows]) * (1 + 9 * TRUTH[rows]))
    assert result.expected_cost.estimate == pytest.approx(expected)


def test_every_figure_is_at_the_given_prevalence():
    result = score(TRUTH, FIRST, costs={(1, 0): 2}, prevalence=0.02)
    said = FIRST > 1 / 3
    given = {"sample_weight": np.where(TRUTH, 0.02 / TRUTH.mean(), 0.98 / (1 - TRUTH.mean()))}
    expected = {
        "precision": metrics.precision_score(TRUTH, said, **given),
        "ppv": metrics.precision_score(TRUTH, said, **given),
        "npv": metrics.precision_score(TRUTH, said, pos_label=0, **given),
        "f1": metrics.f1_score(TRUTH, said, **given),
        "pcc_at_prevalence": metrics.accuracy_score(TRUTH, said, **given),
        "log_loss": metrics.log_loss(TRUTH, FIRST, **given),
        "brier": metrics.brier_score_loss(TRUTH, FIRST, **given),
        "expected_cost": np.mean(given["sample_weight"] * (said != TRUTH) * (1 + TRUTH)),
    }
    for name, value in expected.items():
        found = result.metric(name)
        assert found.estimate == pytest.approx(value), name
        assert found.lower < value < found.upper, name


def test_no_false_alarm_among_a_few_does_not_make_a_rare_call_sure():
    truth = np.arange(60) < 30
    found = score(truth, truth, prevalence=0.01).ppv
    assert found.estimate == found.upper == 1
    assert found.lower < 0.15


def test_log_loss_finds_what_plugging_in_costs():
    """Its true log loss is higher by more than 1 here; see docs/coverage.md."""
    wine, kind = load_wine(return_X_y=True)
    rng, names = np.random.default_rng(0), ("plug-in", "predictive")
    rules = {name: BayesianDiscriminant("qda", prior="reference", rule=name) for name in names}
    results = []
    for seed in range(12):
        rows = np.ravel([rng.choice(np.flatnonzero(kind == k), 20, False) for k in range(3)])
        results.append(compare(rules, wine[rows], kind[rows], cv=10, random_state=seed))
    found = [each for each in results if each.differences("log_loss")[0].winner == "predictive"]
    assert len(found) >= 9
    for result in found:
        assert result.winner or "Log loss: predictive is better" in result.headline


def test_a_sharp_rule_does_not_win_by_errors_that_are_not_in_the_sample():
    truth = np.arange(40) % 2
    rules = {"sharp": np.where(truth, 1 - 1e-9, 1e-9), "cautious": np.where(truth, 0.85, 0.15)}
    assert score(truth, rules).difference("sharp", "cautious", "log_loss").winner is None


def test_a_label_that_both_rules_rule_out_hides_no_gain():
    truth, wrong = np.zeros(100, int), np.arange(100) < 20
    good = np.tile([0.95, 0.05, 1e-15], (100, 1))
    poor = np.where(wrong[:, None], [0.1, 0.9, 1e-4], [0.95, 0.05, 1e-4])
    result = score(truth, {"good": good, "poor": poor}, labels=[0, 1, 2])
    assert result.difference("good", "poor", "log_loss").winner == "good"


def test_an_extreme_difference_is_inside_its_interval():
    found = score([1] * 20, {"right": [1] * 20, "wrong": [0] * 20})
    assert found.difference("right", "wrong").upper == 1
    assert found.difference("wrong", "right").lower == -1


@pytest.mark.parametrize(
    "metric",
    [
        name
        for name, each in METRICS.items()
        if each.needs not in ("abstention", "sets") and each.ideal is None
    ],
)
def test_a_paired_difference_follows_the_bootstrap(metric):
    options = {"positive": 1, "costs": {(1, 0): 2}}
    options |= {"prevalence": 0.4} if metric == "pcc_at_prevalence" else {}
    other = (FIRST + SECOND) / 2
    result = score(TRUTH, {"a": FIRST, "b": other}, **options)
    found, rng = result.difference("a", "b", metric), np.random.default_rng(1)

    def gap(rows):
        a, b = (score(TRUTH[rows], each[rows], **options) for each in (FIRST, other))
        return a.metric(metric).estimate - b.metric(metric).estimate

    assert found.estimate == pytest.approx(gap(slice(None)))
    spread = np.std([gap(rng.integers(600, size=600)) for _ in range(60)])
    # Sixty resamples give a standard deviation to within 9%.
    assert found.upper - found.lower == pytest.approx(3.92 * spread, rel=0.3)
    assert result.difference("b", "a", metric).p_better == pytest.approx(1 - found.p_better)
    assert (found.label == 1) == (METRICS[metric].by_class)
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_metric_of_one_class_needs_its_class():
    result = score(TRUTH, {"a": FIRST, "b": SECOND})
    assert "Recall of 0" in result.difference("a", "b", "recall", label=0).verdict
    with pytest.raises(InputError, match="label=1"):
        result.difference("a", "b", "recall")


def test_a_group_is_worth_more_where_its_rows_differ():
    right = np.random.default_rng(0).random(400) < 0.7
    options = [{}, {"groups": np.arange(400) // 8}, {"groups": np.argsort(np.argsort(right)) // 8}]
    found = [score(np.ones(400, bool), right, **each).pcc for each in options]
    alone, loose, alike = (each.upper - each.lower for each in found)
    assert alone <= loose < 1.25 * alone
    assert alike == pytest.approx(np.sqrt(8) * alone, rel=0.05)
