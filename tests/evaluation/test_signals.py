"""A result says so when one feature, or what is missing, gives the label away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.dummy import DummyClassifier

from bayes_pp import BayesianDiscriminant, compare, evaluate, importance, write_report
from bayes_pp.evaluation.signals import label_signals
from bayes_pp.evaluation.splits.sample import Sample

LDA = BayesianDiscriminant("lda")


def signals(X, y, groups=None):
    return label_signals(Sample.of(X, y, groups), LDA)


def noise(rows=100, seed=0, classes=("no", "yes")):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["age", "dose", "protein"])
    return X, np.resize(classes, rows)


def test_every_result_names_a_feature_that_gives_the_label(tmp_path):
    X, y = noise()
    X["dose"] += 20 * (y == "yes")
    X.loc[0, "dose"] = 20
    rules = {"ours": LDA, "guess": DummyClassifier()}
    given = evaluate(BayesianDiscriminant().fit(X, y), X, y, refit=False)
    for result in given, evaluate(LDA, X, y), compare(rules, X, y), importance(LDA, X, y, cv=2):
        first_lines = next(part for part in result.sections() if part.kind == "headline").lines
        assert sum(line.startswith("'dose' alone all but gives") for line in first_lines) == 1
    write_report(result, tmp_path / "page.html")
    assert "alone all but gives" in (tmp_path / "page.html").read_text().split("</header>")[0]


@pytest.mark.parametrize("rows", [60, 50_000])
def test_the_classes_may_lie_in_any_order_along_it(rows):
    X, y = noise(rows, classes=("a", "b", "c"))
    X["age"] += 30 * (y == "a") - 30 * (y == "c")
    X["ward"] = pd.Categorical(np.where(y == "b", "north", y))
    assert signals(X, y)[0].startswith("Each of 'age', 'ward' alone")
    assert signals(X.to_numpy()[:, :3].astype(float), y)[0].startswith("'x0' alone")


def test_ordinary_tables_and_chance_get_no_remark():
    assert signals(*load_iris(return_X_y=True)) == signals(*load_wine(return_X_y=True)) == ()
    rng = np.random.default_rng(0)
    assert signals(rng.normal(size=(10, 5_000)), np.arange(10) % 2) == ()
    subjects = np.arange(6).repeat(30)
    replicates = rng.normal(size=(6, 50))[subjects] + 0.001 * rng.normal(size=(180, 50))
    assert signals(replicates, subjects % 2, subjects) == ()


def test_values_that_are_missing_at_random_get_no_remark():
    rng = np.random.default_rng(0)
    remarks = 0
    for _ in range(300):
        rows = rng.integers(10, 200)
        X = rng.normal(size=(rows, 10))
        X[rng.random(X.shape) < rng.uniform(0, 0.6, 10)] = np.nan
        remarks += len(signals(X, rng.choice(3, rows, p=[0.7, 0.2, 0.1])))
    assert remarks <= 2  # 0.3 are expected


def test_a_result_says_what_is_missing_by_class_and_what_it_is_worth():
    X, y = noise()
    X.loc[(y == "yes") & (X.index < 80) | (X.index == 0), "protein"] = np.nan
    (remark,) = evaluate(LDA, X, y).notes
    assert remark.startswith("'protein' is missing by class: in 80% of 'yes' and 2% of 'no'.")
    assert "balanced accuracy of 0.89" in remark
    assert "missing_indicators=True" in remark
    coded = BayesianDiscriminant("lda", missing=[-9], missing_indicators=True)
    (remark,) = evaluate(coded, X.fillna(-9), y).notes
    assert "missing by class" in remark
    assert "missing_indicators" not in remark


def test_a_value_below_the_limit_is_not_missing():
    X, y = noise()
    X["protein"] = X["protein"].astype(object).mask((y == "yes") & (X.index < 70), "<LOD")
    assert signals(X, y) == ()


@pytest.mark.parametrize("seed", range(5))
def test_a_code_for_the_label_with_a_few_mistakes_is_named(seed):
    y = np.arange(80) % 2
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(80, 3)), columns=["a", "b", "c"])
    X["arm"] = np.where(np.arange(80) < 3, 1 - y, y)
    result = evaluate(BayesianDiscriminant("lda"), X, y, random_state=seed)
    assert "'arm' alone all but gives the label" in str(result)
