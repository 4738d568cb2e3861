"""--groups, --per-group, --sets and --between."""

import numpy as np
import pandas as pd
import pytest

from bayes_pp import load


@pytest.fixture
def plants(run, iris):
    frame = iris.assign(plant=[f"{row // 3:03}" for row in range(150)])
    frame["plant"] += frame["species"].str[:2]
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    frame.to_csv("plants.csv", index=False)
    run("fit plants.csv --label species --groups plant --features sl,sw --model lda -o m.nc")
    return frame


def test_predict_gives_the_answers_of_python(run, plants):
    said = run("predict m.nc plants.csv --groups plant --sets 0.95 -o out.csv").err
    found = pd.read_csv("out.csv")
    fitted = load("m.nc")
    np.testing.assert_allclose(found.filter(like="p_"), fitted.predict_proba(plants, "plant"))
    sets = fitted.predict_set(plants, 0.95, "plant")
    assert found["set"].tolist() == [" | ".join(fitted.classes_[kept]) for kept in sets]
    assert (found["set_size"] == sets.sum(axis=1)).all() and found["set_size"].max() > 1
    assert f"{plants['plant'].nunique()} subjects" in said


def test_between_gives_the_likelihood_ratio(run, plants):
    run("predict m.nc plants.csv --between virginica,setosa --class-prior equal -o out.csv")
    found = pd.read_csv("out.csv")
    np.testing.assert_allclose(found["likelihood_ratio"], found["p_virginica"] / found["p_setosa"])
    assert set(found["for"]) == {"virginica"}


@pytest.mark.parametrize("flags", ["--model lda --cv 3", "--fitted m.nc"])
def test_evaluate_counts_subjects(run, plants, flags):
    line = f"evaluate plants.csv --label species --groups plant --per-group --sets 0.8 {flags}"
    found = run(f"{line} --json --report page.html").json
    assert found["n_test"] == plants["plant"].nunique() and found["design"]["per_group"]
    assert found["set_coverage"]["estimate"] >= found["pcc"]["estimate"]


def test_compare_counts_subjects(run, plants):
    line = "compare plants.csv --label species --groups plant --per-group --model lda,qda --cv 3"
    assert f"{plants['plant'].nunique()} groups, each" in " ".join(run(line).out.split())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("predict m.nc plants.csv --groups plant --intervals", "single rows"),
        ("predict m.nc plants.csv --groups tree", "tree"),
        ("predict m.nc plants.csv --sets 90", "--sets is 90"),
        ("predict m.nc plants.csv --between setosa", "two different"),
        ("evaluate iris --per-group", "--groups"),
        ("evaluate plants.csv --label species --per-group --learning-curve", "single rows"),
    ],
)
def test_refusals(run, plants, line, words):
    assert words in run(line, status=2).err
