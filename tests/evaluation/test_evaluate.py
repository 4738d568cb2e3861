import datetime
import subprocess
import sys
from enum import Enum
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, learning_curve

X, y = load_iris(return_X_y=True)
NAMES = ["a", "b", "c", "d"]
TEXTBOOK = BayesianDiscriminant("qda", prior="reference", rule="plug-in", class_prior="equal")
Colour = Enum("Colour", "RED GREEN BLUE")


class Spy(ClassifierMixin, BaseEstimator):
    """Fails if it is asked about a value of the first column that it was trained on."""

    def fit(self, X, y, groups=None):
        self.classes_, self.seen_, self.groups_ = np.unique(y), X[:, 0], groups
        return self

    def predict(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return np.full(len(X), self.classes_[0])


class Unconverged(LDA):
    def fit(self, X, y):
        self.diagnostics_ = SimpleNamespace(converged=False, to_dict=lambda: {"r_hat": 1.3})
        return super().fit(X, y)


def width(found):
    return found.upper - found.lower


def test_the_textbook_example():
    """Martinez and Martinez's set-up; the counts are those of R's MASS 7.3-58.2."""
    sepals, species = X[50:, :2], y[50:]
    holdout = evaluate(TEXTBOOK, sepals[::2], species[::2], test=(sepals[1::2], species[1::2]))
    assert (holdout.n_correct, holdout.n_test, holdout.n_train) == (37, 50, 50)
    left_out = evaluate(TEXTBOOK, sepals, species, cv="loo")
    assert (left_out.n_correct, left_out.n_test, left_out.n_train) == (68, 100, 99)


@pytest.mark.parametrize(
    "classifier",
    [
        TEXTBOOK,
        BayesianDiscriminant("lda", prior="reference", costs={(1, 2): 9}, abstain_below=0.9),
        BayesianDiscriminant("naive"),
        make_pipeline(StandardScaler(), LDA()),
    ],
)
def test_leave_one_out_equals_refitting(classifier):
    some = slice(None, None, 4)
    held = evaluate(classifier, X[some], y[some], cv="loo").predictions
    refitted = evaluate(make_pipeline(classifier), X[some], y[some], cv="loo").predictions
    expected = cross_val_predict(
        classifier, X[some], y[some], cv=LeaveOneOut(), method="predict_proba"
    )
    assert held.proba == pytest.approx(expected, abs=1e-9)
    assert np.array_equal(held.predicted, refitted.predicted)


def test_the_closed_form_fits_only_the_ten_folds_that_rank_and_reading_fits_nothing(monkeypatch):
    fit, sizes = BayesianDiscriminant.fit, []
    monkeypatch.setattr(
        BayesianDiscriminant, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y)
    )
    result = evaluate(TEXTBOOK, X, y, cv=LeaveOneOut())
    assert result.n_correct == 146
    assert [size for size in sizes if size < 150] == [135] * 10
    sizes.clear()
    assert result.auc.estimate == result.ranked_on.auc.estimate > 0.99
    assert result.text(full=True) and not sizes


def test_a_holdout_is_stratified_seeded_and_fitted_on_a_clone():
    classifier = LDA()
    result = evaluate(classifier, X, y, test=0.2, random_state=3)
    rows = result.predictions.rows
    assert np.bincount(y[rows]).tolist() == [10, 10, 10]
    assert not hasattr(classifier, "classes_")
    by_hand = LDA().fit(np.delete(X, rows, axis=0), np.delete(y, rows))
    assert result.predictions.proba == pytest.approx(by_hand.predict_proba(X[rows]))
    assert np.array_equal(evaluate(LDA(), X, y, test=30, random_state=3).predictions.rows, rows)
    assert not np.array_equal(evaluate(LDA(), X, y, test=30, random_state=4).predictions.rows, rows)


def test_a_class_of_one_row_stays_in_training():
    result = evaluate(DummyClassifier(), X[:101], y[:101], test=0.9, random_state=0)
    assert result.classifier.classes_.tolist() == [0, 1, 2]
    assert "No test row is of class '2'" in result.notes[-1]


def test_a_label_never_seen_in_training_counts_as_an_error():
    result = evaluate(LDA(), X[50:], y[50:], test=(X[:60], y[:60]))
    assert (result.n_correct, result.n_test) == (10, 60)
    assert result.predictions.proba[:, 0].max() == 0
    assert "never saw" in result.notes[-1]


@pytest.mark.parametrize("options", [{}, {"cv": 3}, {"cv": KFold(3, shuffle=True)}])
def test_a_seed_reaches_everything_random(options):
    def run(seed):
        guesser = make_pipeline(StandardScaler(), DummyClassifier(strategy="uniform"))
        result = evaluate(guesser, X, y, random_state=seed, **options)
        return result, result.predictions.predicted.tolist()

    assert run(1)[1] == run(1)[1] != run(2)[1]
    unseeded, guesses = run(None)
    assert run(unseeded.design.seed)[1] == guesses


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_test_columns_are_matched_by_name(table):
    frame = table(dict(zip(NAMES, X.T, strict=True)))
    expected = evaluate(LDA(), X, y, test=(X, y))
    result = evaluate(LDA(), frame, y, test=(frame[NAMES[::-1]], y))
    assert result.features == NAMES
    assert result.predictions.proba == pytest.approx(expected.predictions.proba)
    assert evaluate(LDA(), frame, y, cv=3, random_state=0).pcc.estimate > 0.9
    with pytest.raises(InputError, match="lack the column 'a'"):
        evaluate(LDA(), frame, y, test=(frame[NAMES[1:]], y))


def test_test_labels_in_another_coding_are_refused():
    with pytest.raises(InputError, match="both as text"):
        evaluate(LDA(), X, y, test=(X, np.array(["x", "y", "z"])[y]))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["x", "y", "z"])[y],
        pd.Series(y, index=np.arange(150)[::-1], dtype="category"),
        pl.Series(y).cast(pl.String),
        y.astype(object),
        y.astype(float).tolist(),
        [datetime.date(2020, 1, 1 + code) for code in y],
        np.datetime64("2020-01-01", "ns") + y,
        [list(Colour)[code] for code in y],
        [("k", int(code)) for code in y],
    ],
)
def test_any_label_type(labels):
    result = evaluate(BayesianDiscriminant("lda", prior="reference"), X, labels, test=(X, labels))
    assert result.n_correct == 147
    assert set(result.labels) == set(labels)


def test_a_classifier_without_probabilities():
    result = evaluate(RidgeClassifier(), X, y, cv=KFold(5))
    assert result.n_correct == np.sum(cross_val_predict(RidgeClassifier(), X, y, cv=KFold(5)) == y)
    assert "no probabilities" in result.log_loss.withheld
    assert result.to_dict(full=True)["calibration"] is None


def test_costs_and_abstention_are_reported():
    rule = BayesianDiscriminant("lda", costs={(2, 1): 5}, abstain_below=0.6)
    result = evaluate(rule, X[:, :2], y, random_state=0)
    rows = result.predictions.rows
    said = result.classifier.predict(X[rows, :2])
    pairs = [(true, label) for true, label in zip(y[rows], said, strict=True) if label is not None]
    assert result.n_answered == len(pairs) < result.n_test
    assert result.pcc.estimate == pytest.approx(np.mean([a == b for a, b in pairs]))
    costs = [5 if pair == (2, 1) else pair[0] != pair[1] for pair in pairs]
    assert result.expected_cost.estimate == pytest.approx(np.mean(costs))
    assert list(result.summary().index) == ["pcc", "answered", "expected_cost"]


def test_repeats_do_not_shrink_the_interval():
    once = evaluate(DummyClassifier(), X, y, cv=5, random_state=0)
    repeated = evaluate(DummyClassifier(), X, y, cv=5, repeats=10, random_state=0)
    assert (repeated.n_correct, repeated.n_test) == (50, 150)
    assert width(repeated.pcc) == pytest.approx(width(once.pcc))
    shuffled = evaluate(DummyClassifier(), X, y, cv=ShuffleSplit(50, test_size=0.2), random_state=0)
    assert width(shuffled.pcc) > 0.9 * width(once.pcc)


@pytest.mark.parametrize("options", [{}, {"cv": 5}, {"cv": "loo"}, {"cv": GroupKFold(3)}])
def test_a_group_stays_on_one_side(options):
    groups = np.arange(150) // 5
    result = evaluate(Spy(), groups[:, None], y, groups=groups, **options)
    assert result.design.n_groups * 5 == result.n_test


def test_groups_reach_fit_wherever_it_takes_them():
    groups = np.arange(150) // 5
    piped = evaluate(make_pipeline("passthrough", Spy()), groups[:, None], y, groups=groups)
    spy = piped.classifier[-1]
    assert np.array_equal(spy.groups_, spy.seen_)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=GroupKFold(3))
    assert evaluate(search, X, y, groups=groups, random_state=0).pcc.estimate > 0.8


def test_an_unconverged_fit_is_shown_first_everywhere():
    rules = {"fine": LDA(), "stuck": Unconverged()}
    for result, fits in [
        (evaluate(make_pipeline(StandardScaler(), Unconverged()), X, y), 1),
        (evaluate(Unconverged(), X, y, cv=3), 3),
        (compare(rules, X, y, cv=3), 3),
        (learning_curve(rules, X, y, sizes=[30, 60], cv=2, repeats=1), 4),
    ]:
        assert repr(result).startswith("WARNING")
        assert result._repr_html_().startswith('<div class="warning"')
        assert result.to_dict()["converged"] is False
        assert len(result.to_dict()["warnings"]) == fits
        assert "did not converge" in result.idata["posterior"].attrs["warning"]
    with pytest.warns(UserWarning, match="did not converge"):
        result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 0.3, "cv": 5}, "Both test and cv"),
        ({"test": 1.0}, "share between"),
        ({"test": 150}, "share between"),
        ({"test": (X[:, :2], y)}, "2 features"),
        ({"cv": 1}, "2 or more"),
        ({"cv": 151}, "fewer folds"),
        ({"cv": "leave"}, "'loo'"),
        ({"cv": 2.5}, "'loo'"),
        ({"repeats": 3}, "number of folds"),
        ({"cv": [(np.arange(100), np.arange(90, 150))]}, "both sides"),
        ({"cv": list(KFold(3).split(X)), "groups": np.arange(150) % 10}, "both sides"),
        ({"test": (X, y), "groups": y}, "groups_test"),
        ({"test": (X, y, y), "groups": y}, "in both"),
        ({"groups": y}, "to spare"),
        ({"random_state": -1}, "whole number"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"check_model": True}, "no posterior"),
        ({"y": y[:9]}, "9 values for 150"),
        ({"y": np.zeros(150)}, "one class"),
        ({"y": np.linspace(0, 1, 150)}, "measurement"),
        ({"classifier": LDA}, "not a classifier"),
        ({"classifier": LinearRegression()}, "regressor"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"classifier": LDA(), "X": X, "y": y} | options)


def test_the_headline_imports_nothing_heavy():
    code = """
import sys, numpy as np
from bayes_pp import BayesianDiscriminant, evaluate
X = np.random.default_rng(0).normal(size=(40, 2))
result = evaluate(BayesianDiscriminant(), X, np.arange(40) % 2)
repr(result), result.to_dict()
heavy = {"arviz", "xarray", "scipy.stats", "scipy.optimize", "pymc", "numba", "sklearn.metrics"}
print(*heavy & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
