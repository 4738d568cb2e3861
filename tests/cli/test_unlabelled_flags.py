import io

import pandas as pd
import pytest

from bayes_pp import BayesianDiscriminant, load


@pytest.fixture
def few(iris):
    """Iris with every tenth label, also as few.csv."""
    frame = iris.assign(species=iris.species.where(iris.index % 10 == 0))
    frame.to_csv("few.csv", index=False)
    return frame


def test_fit_takes_the_rows_of_its_own_file_that_lack_a_label(run, few):
    assert "given as --unlabelled" in " ".join(run("fit few.csv -o plain.nc").err.split())
    fit = run("fit few.csv --unlabelled few.csv -o model.nc --json")
    assert "can learn" not in " ".join(fit.err.split())
    found = fit.json
    X = few.drop(columns="species")
    known = few.species.notna()
    expected = BayesianDiscriminant().fit(X[known], few.species[known], unlabelled=X[~known])
    assert found["unlabelled_weight"] == pytest.approx(expected.unlabelled_weight_)
    assert load("model.nc").predict_proba(X) == pytest.approx(expected.predict_proba(X))


def test_evaluate_and_compare_measure_them(run, few):
    few.drop(columns="species")[few.species.isna()].to_csv("more.csv", index=False)
    assert "unlabelled rows" in run("evaluate few.csv --unlabelled more.csv --model lda").out
    assert "lda + unlabelled" in run("compare few.csv --unlabelled more.csv --model lda").out
    refused = run("evaluate few.csv --unlabelled more.csv --learning-curve", status=2)
    assert "Leave out --unlabelled" in refused.err


def test_predict_names_the_rows_to_label(run, few):
    run("fit few.csv --model lda -o model.nc")
    found = pd.read_csv(io.StringIO(run("predict model.nc iris.csv --to-label 4").out))
    assert (found["data row"] - 1).tolist() == load("model.nc").rows_to_label(few, 4).tolist()


def test_a_row_that_has_a_label_is_not_chosen(run, few, iris):
    run("fit few.csv --model lda -o model.nc")
    chosen = load("model.nc").rows_to_label(few, 4)
    iris.assign(species=iris.species.where(iris.index.isin(chosen))).to_csv("next.csv", index=False)
    result = run("predict model.nc next.csv --to-label 4")
    found = pd.read_csv(io.StringIO(result.out))
    left = few.drop(chosen)
    assert list(found["data row"] - 1) == list(left.index[load("model.nc").rows_to_label(left, 4)])
    assert "of 146 in next.csv" in result.err


def test_the_test_rows_do_not_pass_for_unlabelled_ones(run, iris):
    assert "further rows" in run("evaluate iris.csv --unlabelled ./iris.csv", status=2).err
