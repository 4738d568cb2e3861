"""A fit that is measured as it is, and headlines that say what was measured."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, load, score

FRAME, SPECIES = load_iris(return_X_y=True, as_frame=True)
X, y = FRAME.iloc[50:, :2], SPECIES[50:].to_numpy()
TRAINING = X[::2], y[::2]
X_NEW, Y_NEW = X[1::2] + 0.3, y[1::2]


@pytest.mark.parametrize("rule", [LDA(), BayesianDiscriminant("qda")])
def test_that_very_fit_is_measured_on_all_rows(rule):
    fitted = rule.fit(*TRAINING)
    result = evaluate(fitted, X_NEW.iloc[:, ::-1], Y_NEW, refit=False)
    assert (result.n_test, result.n_train, result.classifier) == (50, None, fitted)
    assert result.pcc.estimate == fitted.score(X_NEW, Y_NEW)
    expected = metrics.log_loss(Y_NEW, fitted.predict_proba(X_NEW))
    assert result.log_loss.estimate == pytest.approx(expected)
    assert "fresh copy" not in result.text()


def test_a_loaded_model_needs_a_choice(tmp_path):
    BayesianDiscriminant("lda").fit(*TRAINING).save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    with pytest.raises(InputError, match="refit=False"):
        evaluate(loaded, X_NEW, Y_NEW)
    with pytest.raises(InputError, match="refit=False"):
        compare({"saved": loaded, "lda": LDA()}, X_NEW, Y_NEW)
    assert evaluate(loaded, X_NEW, Y_NEW, refit=False).pcc.estimate == loaded.score(X_NEW, Y_NEW)
    assert evaluate(loaded, X_NEW, Y_NEW, refit=True).n_train == 25


def test_the_headline_says_when_a_fit_was_discarded():
    fitted = LDA().fit(*TRAINING)
    assert "fresh copy was trained" in evaluate(fitted, X, y).headline
    assert "fresh copy was trained" in compare({"a": fitted, "b": LDA()}, X, y).headline
    assert "fresh copy" not in evaluate(LDA(), X, y).headline
    assert "fresh copy" not in evaluate(FrozenEstimator(fitted), X, y).headline


def test_fits_that_know_other_classes_are_compared():
    rules = {"two": LDA().fit(*TRAINING), "three": LDA().fit(FRAME.iloc[::2, :2], SPECIES[::2])}
    result = compare(rules, X_NEW, Y_NEW, refit=False)
    two, three = (each.score(X_NEW, Y_NEW) for each in rules.values())
    assert result.difference("two", "three").estimate == pytest.approx(two - three)
    assert result["two"].labels == [0, 1, 2]


def test_a_threshold_for_a_given_fit_is_chosen_as_score_chooses_it():
    fitted = LDA().fit(*TRAINING)
    asked = {"positive": 2, "threshold": "youden"}
    found = evaluate(fitted, X_NEW, Y_NEW, refit=False, **asked)
    expected = score(Y_NEW, fitted.predict_proba(X_NEW), **asked)
    assert found.sensitivity.to_dict() == expected.sensitivity.to_dict()
    assert found.threshold == expected.threshold


def test_what_cannot_be_measured_as_it_is():
    fitted = LDA().fit(*TRAINING)
    with pytest.raises(InputError, match="needs a fitted classifier"):
        evaluate(LDA(), X, y, refit=False)
    with pytest.raises(InputError, match="all the rows"):
        evaluate(fitted, X, y, refit=False, cv=5)
    with pytest.raises(InputError, match="as in training"):
        evaluate(fitted, X, y.astype(str), refit=False)


@pytest.mark.parametrize(
    ("rule", "asked", "words"),
    [
        (LDA(), {}, "probability of 2 is at least 0.5."),
        (LDA(), {"threshold": 0.3}, "probability of 2 is at least 0.3."),
        (LDA(), {"costs": {(2, 1): 4}}, "probability of 2 is at least 0.2."),
        (BayesianDiscriminant("lda", costs={(1, 2): 3}), {}, "is at least 0.75."),
        (FixedThresholdClassifier(LDA(), threshold=0.1), {}, "own cut-off"),
    ],
)
def test_a_diagnostic_headline_gives_its_cut_off(rule, asked, words):
    assert words in evaluate(rule, X, y, positive=2, random_state=0, **asked).headline


@pytest.mark.parametrize(("sign", "direction"), [(1, "higher"), (-1, "lower")])
def test_an_aim_that_no_threshold_reaches(sign, direction):
    truth, grade = np.arange(60) % 2, sign * (np.arange(60) // 30)
    result = score(truth, marker=grade, direction=direction, threshold="specificity=0.9")
    assert "inf" not in result.text()
    assert "there is no cut-off" in result.headline
    assert result.sensitivity.estimate == 0


def test_compare_says_when_its_guard_is_why_it_cannot_tell():
    truth = np.arange(178) % 2
    sure = np.where(np.arange(178) == 0, 0.9, 1 - 1e-9)
    rules = {"sharp": np.where(truth, sure, 1 - sure), "mild": np.where(truth, 0.97, 0.03)}
    for others in ({}, {"twin": rules["mild"]}):
        result = score(truth, rules | others)
        assert result.difference("mild", "sharp", "log_loss").winner is None
        assert "On 177 of 178 rows sharp beats mild, but the interval guards" in result.headline
    noise = np.random.default_rng(0).uniform(0.3, 0.7, (2, 178))
    assert "guards" not in score(truth, dict(zip("ab", noise, strict=True))).text()


def test_a_site_with_cases_alone_gives_the_sensitivity():
    fitted = BayesianDiscriminant("lda").fit(*TRAINING)
    cases = Y_NEW == 2
    result = evaluate(fitted, X_NEW[cases], Y_NEW[cases], refit=False, positive=2)
    assert result.sensitivity.estimate == fitted.score(X_NEW[cases], Y_NEW[cases])
    assert "No test row is of class '1'" in result.notes[-1]
