"""One decision for each group, and the coverage of sets."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, meta_analysis, score
from bayes_pp.evaluation.subjects import by_vote

RNG = np.random.default_rng(0)
GROUPS = RNG.permutation(np.arange(80).repeat(RNG.integers(1, 7, 80)))
Y = GROUPS % 2
X = Y[:, None] * 0.7 + 0.5 * RNG.normal(size=(80, 2))[GROUPS] + RNG.normal(size=(len(Y), 2))
NEW = GROUPS >= 40
FIRST = np.unique(GROUPS[NEW], return_index=True)[1]
LDA = BayesianDiscriminant("lda")


def on_new_subjects(rule, **options):
    test = X[NEW], Y[NEW], GROUPS[NEW]
    old = X[~NEW], Y[~NEW]
    return evaluate(rule, *old, groups=GROUPS[~NEW], test=test, per_group=True, **options)


@pytest.mark.parametrize(
    "rule",
    [
        LDA,
        make_pipeline(StandardScaler(), "passthrough", LDA),
        GridSearchCV(LDA, {"rule": ["predictive"]}, cv=2),
    ],
)
def test_ours_is_measured_as_it_predicts(rule):
    result = on_new_subjects(rule, sets=0.9)
    fitted = BayesianDiscriminant("lda").fit(X[~NEW], Y[~NEW], groups=GROUPS[~NEW])
    expected = score(Y[NEW][FIRST], fitted.predict_proba(X[NEW], GROUPS[NEW])[FIRST])
    assert result.n_test == 40 and "40 groups, each with one decision" in result.text()
    assert result.log_loss.estimate == pytest.approx(expected.log_loss.estimate)
    assert result.pcc.lower == pytest.approx(expected.pcc.lower)
    sizes = fitted.predict_set(X[NEW], 0.9, GROUPS[NEW])[FIRST].sum(axis=1)
    assert result.set_size.estimate == pytest.approx(sizes.mean())


def test_other_probabilities_are_averaged():
    result = on_new_subjects(LogisticRegression())
    means = pd.DataFrame(result.classifier.predict_proba(X[NEW])).groupby(GROUPS[NEW]).mean()
    assert result.n_correct == (means.idxmax(axis=1) == means.index % 2).sum()
    np.testing.assert_allclose(np.sort(result.predictions.proba[:, 1]), np.sort(means[1]))


def test_rows_vote_and_the_earliest_breaks_a_tie():
    found = by_vote(np.array([2, 0, 1, 0, 1, 1]), np.array([7, 3, 3, 7, 3, 9]))
    assert found.tolist() == [2, 1, 1, 2, 1, 1]


@pytest.mark.parametrize("design", [{"cv": 4, "repeats": 2}, {"cv": "loo"}])
def test_a_comparison_counts_subjects(design):
    rules = {"ours": LDA, "votes": RidgeClassifier()}
    result = compare(rules, X, Y, groups=GROUPS, per_group=True, random_state=0, **design)
    by_row = evaluate(LDA, X, Y, groups=GROUPS, random_state=0, **design)
    assert [each.n_test for each in result.evaluations.values()] == [80, 80]
    assert result["ours"].pcc.estimate > by_row.pcc.estimate
    assert result["ours"].auc.estimate > by_row.auc.estimate
    assert "80 groups" in result.text(full=True)


def test_a_threshold_is_chosen_for_subjects():
    result = on_new_subjects(LogisticRegression(), threshold="sensitivity=0.9", random_state=0)
    by_row = evaluate(
        LogisticRegression(), X, Y, groups=GROUPS, threshold="sensitivity=0.9", random_state=0
    )
    assert result.threshold > by_row.threshold  # averages vary less than rows do


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": np.where(GROUPS == 3, 2, GROUPS)}, "Group '?2'? has several labels"),
        ({}, "needs each row's subject"),
        ({"groups": GROUPS, "test": (X[:2] + 1, [0, 1], [-1, -1])}, "several labels"),
        ({"groups": GROUPS, "sample_weight": Y + 1}, "counts once"),
        ({"groups": GROUPS, "check_model": True}, "single rows"),
        ({"groups": GROUPS, "sets": 90}, "between 0 and 1"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        evaluate(LDA, X, Y, per_group=True, **options)


def test_sets_are_measured():
    fitted = BayesianDiscriminant("lda").fit(X[~NEW], Y[~NEW])
    result = evaluate(fitted, X[NEW], Y[NEW], refit=False, sets=0.85)
    sets = fitted.predict_set(X[NEW], 0.85)
    expected = score(Y[NEW], np.where(sets[np.arange(len(sets)), Y[NEW]], Y[NEW], 1 - Y[NEW]))
    assert result.set_coverage.lower == pytest.approx(expected.pcc.lower)
    assert result.class_coverage[1].upper == pytest.approx(expected.recall[1].upper)
    assert result.set_size.lower < sets.sum(axis=1).mean() < result.set_size.upper
    assert "85% of rows" in result.text() and "set_size" in result.idata["posterior"]
    assert json.loads(json.dumps(result.to_dict()))["set_prob"] == 0.85
    assert expected.set_coverage is None and "coverage" not in expected.text(full=True)
    with pytest.raises(InputError, match="needs a BayesianDiscriminant"):
        evaluate(LogisticRegression(), X, Y, sets=0.9)


def test_compare_measures_the_sets_of_the_rules_that_have_them():
    rules = {"lda": LDA, "naive": BayesianDiscriminant("naive"), "other": LogisticRegression()}
    result = compare(rules, X, Y, sets=0.9, random_state=0)
    alone = evaluate(LDA, X, Y, sets=0.9, random_state=0)
    assert result["lda"].set_size.estimate == alone.set_size.estimate
    assert result["other"].set_size is None
    gap = result["naive"].set_size.estimate - alone.set_size.estimate
    assert result.difference("naive", "lda", "set_size").estimate == pytest.approx(gap)
    assert "classes in a set" in result.text(full=True)
    json.dumps(result.to_dict(full=True))


def test_pooled_sets_hold_a_class_at_least():
    result = evaluate(LDA, X + 9 * Y[:, None], Y, sets=0.9, by=GROUPS < 40, random_state=0)
    assert meta_analysis(dict(result.by), metric="set_size").new.lower >= 1
