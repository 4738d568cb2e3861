"""An ordered category keeps its order wherever people see it, and nowhere else."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from bayes_pp import BayesianDiscriminant, evaluate, load, plots, read_table, score

GRADES = ["none", "mild", "severe"]
DOSES = ["low", "medium", "high"]
rng = np.random.default_rng(0)
codes = rng.choice(3, 120, p=[0.5, 0.3, 0.2])
X = pd.DataFrame(rng.normal(size=(120, 2)) + codes[:, None], columns=["a", "b"])
plain = np.array(GRADES)[codes]
y = pd.Series(pd.Categorical(plain, [*GRADES, "fatal"], ordered=True), name="grade")


@pytest.mark.parametrize("labels", [y, pl.Series(plain, dtype=pl.Enum(GRADES))])
@pytest.mark.parametrize("design", [{}, {"cv": 3}, {"cv": "loo"}, {"test": (X[:30] + 1, y[:30])}])
def test_a_result_is_the_same_but_for_its_order(labels, design):
    rule = BayesianDiscriminant("lda", prior="reference")
    ordered, unordered = (
        evaluate(rule, X, one, random_state=0, **design) for one in (labels, plain)
    )
    assert ordered.ordered
    assert ordered.labels == GRADES
    np.testing.assert_array_equal(ordered.confusion, unordered.confusion[np.ix_(*[[1, 0, 2]] * 2)])
    assert ordered.log_loss.estimate == pytest.approx(unordered.log_loss.estimate)


def test_any_classifier_gets_ordered_results():
    ordered, unordered = (
        evaluate(LogisticRegression(), X, one, random_state=0) for one in (y, plain)
    )
    assert ordered.labels == GRADES
    assert ordered.log_loss.estimate == pytest.approx(unordered.log_loss.estimate)


def test_scikit_learn_still_sees_sorted_classes(tmp_path):
    rule = BayesianDiscriminant("lda")
    np.testing.assert_array_equal(
        *(cross_val_predict(rule, X, one, method="predict_proba") for one in (y, plain))
    )
    assert rule.fit(X, plain).class_order_ is None
    rule.fit(X, y).save(tmp_path / "model.nc")
    assert rule.classes_.tolist() == sorted(GRADES)
    assert load(tmp_path / "model.nc").class_order_.tolist() == GRADES


def test_reference_levels_and_plots_follow_the_order():
    table = X.assign(dose=pd.Categorical(np.resize(DOSES, 120), DOSES, ordered=True))
    fitted = evaluate(BayesianDiscriminant("lda"), table, y, random_state=0).classifier
    formula = fitted.coefficients()
    assert formula.baseline == "none"
    assert formula.table.loc["mild"].index[-2:].tolist() == ["dose=medium", "dose=high"]
    assert fitted.canonical().centres.index.tolist() == GRADES
    axes = plots.decision_regions(fitted, table, y, features=["a", "dose"], ax=Figure())
    assert [text.get_text() for text in axes.get_legend().get_texts()[:3]] == GRADES
    assert [text.get_text() for text in axes.get_yticklabels()] == DOSES


def test_a_file_that_declares_an_order_keeps_it(tmp_path):
    X.assign(grade=y).to_parquet(tmp_path / "grades.parquet")
    table = read_table(tmp_path / "grades.parquet", label="grade")
    assert table.classes == GRADES
    assert evaluate(BayesianDiscriminant("lda"), table.X, table.y).labels == GRADES


def test_score_reads_sorted_columns_and_shows_the_order():
    proba = BayesianDiscriminant("lda").fit(X, y).predict_proba(X)
    ordered, unordered = score(y, proba), score(plain, proba)
    assert (ordered.ordered, unordered.ordered) == (True, False)
    assert ordered.labels == GRADES
    assert ordered.log_loss.estimate == pytest.approx(unordered.log_loss.estimate)


def test_a_given_fit_brings_its_order():
    fitted = BayesianDiscriminant("lda").fit(X[::2], y[::2])
    bare, declared = (evaluate(fitted, X[1::2], one[1::2], refit=False) for one in (plain, y))
    assert bare.ordered
    assert bare.labels == GRADES
    np.testing.assert_array_equal(bare.confusion, declared.confusion)
    new_class = np.where(codes == 0, "other", plain)
    assert evaluate(fitted, X, new_class, refit=False).labels == [*GRADES, "other"]
