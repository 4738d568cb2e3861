"""evaluate, compare and score."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from bayes_pp import BayesianDiscriminant, Prior, evaluate, rows_needed

TEXTBOOK = "--classes versicolor,virginica --features sl,sw --prior reference --rule plug-in"


def test_textbook_counts(run, iris):
    """Martinez and Martinez's example; the counts were computed with R's MASS."""
    iris[::2].to_csv("train.csv", index=False)
    iris[1::2].iloc[:, ::-1].to_csv("test.csv", index=False)
    found = run(f"evaluate train.csv --test test.csv {TEXTBOOK} --json").json
    assert (found["n_correct"], found["n_test"], found["n_train"]) == (37, 50, 50)
    assert (found["features"], found["labels"]) == (["sl", "sw"], ["versicolor", "virginica"])
    interval = [found["pcc"][end] for end in ("lower", "estimate", "upper")]
    np.testing.assert_allclose(interval, [0.610, 0.74, 0.846], atol=0.002)
    shown = run(f"evaluate iris.csv --cv loo --class-prior equal {TEXTBOOK}").out
    assert "68 of 100" in shown
    assert "qda" in shown


def test_training_rows_in_the_test_file_are_noticed(run, iris):
    iris[::2].to_csv("train.csv", index=False)
    iris[1::2].to_csv("fresh.csv", index=False)
    iris[:40].to_csv("mixed.csv", index=False)
    assert not run("evaluate train.csv --test fresh.csv --json").json["notes"]
    assert (
        "20 test rows equalled"
        in run("evaluate train.csv --test mixed.csv --json").json["notes"][0]
    )


def test_a_diagnostic_test(run, iris):
    iris[50:].assign(low=-iris["pw"], p=iris["pl"] / 7).to_csv("two.csv", index=False)
    start = "score two.csv --truth species --positive virginica --json"
    found = run(f"{start} --marker pw --threshold 1.8 --prevalence 0.1 --report a.html").json
    assert (found["sensitivity"]["estimate"], found["specificity"]["estimate"]) == (0.9, 0.98)
    assert found["ppv"]["estimate"] == pytest.approx(0.09 / (0.09 + 0.018))
    both = run(f"{start} --marker pw,low --direction low=lower --report b.html").json
    assert (both["decisive"], both["differences"][0]["estimate"]) == ("auc", 0)
    assert all("ROC curve for virginica" in Path(f"{name}.html").read_text() for name in "ab")
    assert run(f"{start} --predicted p --threshold youden").json["auc"]["estimate"] > 0.9
    options = "--features sl,sw --model lda --positive virginica --threshold 0.2"
    assert "Diagnostic accuracy" in run(f"evaluate two.csv {options}").out
    assert "differences in sensitivity" in run(f"compare two.csv {options} --full").out
    assert "--positive virginica" in run("score two.csv --truth species --marker pw", status=2).err


def test_rerun_agrees_and_seed_matters(run):
    first = run("evaluate iris --full")
    assert first.out == run("evaluate iris --full").out != run("evaluate iris --full --seed 1").out
    assert "Read 150 rows" in first.err
    assert "What the stack relies on" in first.out


def test_options_reach_the_library(run, iris):
    prior = {"mean": 4, "covariance": [1, 2, 3, 4], "covariance_weight": 30}
    Path("prior.json").write_text(json.dumps(prior))
    iris.assign(pot=np.arange(150) // 3).to_csv("pots.csv", index=False)
    found = run(
        "evaluate pots.csv --json --full --model lda --prior prior.json --cv 4 --repeats 2 "
        "--groups pot --seed 3 --class-prior setosa=1/2,versicolor=0.25,virginica=.25 "
        "--costs virginica:versicolor=5 --abstain-below 0.6 "
        "--prevalence setosa=0.1,versicolor=0.1,virginica=0.8"
    ).json
    rule = BayesianDiscriminant(
        "lda",
        prior=Prior(**prior),
        class_prior={"setosa": 0.5, "versicolor": 0.25, "virginica": 0.25},
        costs={("virginica", "versicolor"): 5},
        abstain_below=0.6,
    )
    expected = evaluate(
        rule,
        iris.iloc[:, :4],
        iris.species,
        cv=4,
        repeats=2,
        groups=(np.arange(150) // 3).astype(str),
        prevalence={"setosa": 0.1, "versicolor": 0.1, "virginica": 0.8},
        random_state=3,
    ).to_dict(full=True)
    for name in ["pcc", "log_loss", "answered", "expected_cost", "pcc_at_prevalence"]:
        assert found[name]["estimate"] == pytest.approx(expected[name]["estimate"])


def test_extras(run):
    found = run("evaluate iris --model qda --check-model --width 0.05 --learning-curve --json").json
    assert found["rows_needed"]["rows"] == rows_needed(0.05, found["pcc"]["lower"])
    assert found["model_pcc"]["pcc"]["estimate"] > 0.85
    assert set(found["learning_curve"]["pcc"]) == {"plug-in", "predictive"}


def test_nuts_that_has_not_converged_says_so(run):
    line = "evaluate iris --features petal_length,petal_width --inference nuts"
    ran = run(f"{line} --draws 12 --tune 20 --chains 2 --json", status=3)
    assert ran.json["converged"] is False
    assert "qda" in ran.json["model"]
    assert "did not converge" in ran.err


def test_slip_in_own_model_names_its_line(run):
    Path("own.py").write_text("def model(data):\n    print('building')\n    return undefined\n")
    ran = run("evaluate iris --model own.py", status=2)
    assert all(part in ran.err for part in ["own.py", "line 3", "'undefined'"])
    assert not ran.out


def test_compare(run, iris):
    found = run("compare iris --classes versicolor,virginica --json").json
    assert list(found["rules"]) == ["textbook", "plug-in", "predictive", "stacked"]
    few = run("compare iris --test-size 141 --json").json
    assert list(few["failures"]) == ["textbook"]
    found = run("compare iris.csv --model lda,naive --cv 5 --classes versicolor,virginica --json")
    assert list(found.json["rules"]) == ["lda", "naive"]
    assert found.json["disagreements"]
    for disputed in found.json["disagreements"]:
        assert iris.species[disputed["row"] - 1] == disputed["truth"]


def test_report_can_repeat_the_run(run, iris):
    run("evaluate iris.csv --model qda --report page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "bayes-pp evaluate iris.csv --model qda" in page
    assert hashlib.sha256(Path("iris.csv").read_bytes()).hexdigest() in page


def test_labels_stay_text(run, iris):
    names = {"setosa": "=1+1", "versicolor": "<b>[red]$x_$", "virginica": "a\x1b[2Jb"}
    iris.replace(names).to_csv("odd.csv", index=False)
    ran = run("evaluate odd.csv --model qda --costs", "=1+1:<b>[red]$x_$=2")
    for text in ran.out, ran.err:
        assert "<b>[red]$x_$" in text
        assert "\x1b" not in text


@pytest.fixture
def scored(run):
    rng = np.random.default_rng(0)
    sick = rng.random(60)
    frame = pd.DataFrame({"truth": np.where(rng.random(60) < sick, "sick", "well")})
    frame = frame.assign(p_well=1 - sick, p_sick=sick, risk=sick, always="well")
    frame["said"] = np.where(sick > 0.5, "sick", "well")
    frame.to_csv("scored.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "columns", ["p_well,p_sick", "p_sick", "p_well", "risk --probability-of sick"]
)
def test_score_probabilities(run, scored, columns):
    found = run(f"score scored.csv --truth truth --predicted {columns} --full --json").json
    assert found["n_correct"] == (scored.said == scored.truth).sum()
    expected = log_loss(scored.truth, scored[["p_sick", "p_well"]])
    assert found["log_loss"]["estimate"] == pytest.approx(expected)


def test_score_labels(run, scored):
    found = run("score scored.csv --truth truth --predicted said,always --json").json
    assert found["rules"]["always"]["n_correct"] == (scored.truth == "well").sum()
    assert [each["row"] - 1 for each in found["disagreements"]] == list(
        np.flatnonzero(scored.said == "sick")
    )
    Path("two.csv").write_text("y,one,two,rest\n1,.9,.4,.1\n0,.2,.1,.8\n")
    found = run("score two.csv --truth y --predicted one,two --json").json
    assert [rule["n_correct"] for rule in found["rules"].values()] == [2, 1]
    run("score two.csv --truth y --predicted one,rest", status=2)
    Path("codes.csv").write_text("y,guess\n1,1.0\n0,0.0\n1,\n1,0.0\n")
    found = run("score codes.csv --truth y --predicted guess --json").json
    assert (found["n_correct"], found["n_answered"], found["n_test"]) == (2, 3, 4)
    asked = run("score scored.csv --truth truth --predicted risk", status=2)
    assert "--probability-of" in asked.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate irsi", "Did you mean 'iris'?"),
        ("evaluate iris --label specis", "Did you mean 'species'?"),
        ("evaluate iris --label petal_width", "is a measurement"),
        ("evaluate iris --classes setosa", "class"),
        ("evaluate iris --model qad", "'qda'"),
        ("evaluate iris --model nowhere.py", "nowhere.py"),
        ("evaluate iris --prior flat", "auto, reference"),
        ("evaluate iris --prior iris.csv", "not JSON"),
        ("evaluate iris --cv 5 --test-size 0.3", "Give one of them"),
        ("evaluate iris --cv ten", "number of folds"),
        ("evaluate iris --repeats 3", "--cv"),
        ("evaluate iris --test-size 1.5", "--test-size"),
        ("evaluate iris --class-prior setosa", "setosa=1/3"),
        ("evaluate iris --costs setosa:virginca=2", "Did you mean 'virginica'?"),
        ("evaluate iris --prior reference --test-size 141", "--prior auto"),
        ("evaluate iris --report nowhere/page.html", "folder"),
        ("evaluate iris --report iris.csv", ".html"),
        ("fit iris -o iris.csv", ".nc"),
        ("evaluate iris --label sepal_width", "with --label."),
        ("compare iris --rule plug-in", "--model lda,qda"),
        ("predict iris.csv iris.csv", "iris.csv"),
    ],
)
def test_mistakes_get_a_short_message(run, iris, line, message):
    ran = run(line, status=2)
    assert message in ran.err.partition("Error: ")[2]
    assert not ran.out


def test_replicates_of_noise_score_as_noise(run):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(16, 10)), 5, axis=0) + rng.normal(size=(80, 10)) / 10
    frame = pd.DataFrame(X).add_prefix("x").assign(subject_id=np.arange(80) // 5)
    frame.assign(kind=np.repeat(["a", "b"], 40)).to_csv("noise.csv", index=False)
    found = run("evaluate noise.csv --model lda --json").json
    assert (found["label"], found["pcc"]["lower"] < 0.5) == ("kind", True)
    assert "--no-groups" in found["notices"][0]
    assert "'kind'" in run("evaluate noise.csv --model lda --no-groups").out
    pd.read_csv("noise.csv").assign(said="a").to_csv("said.csv", index=False)
    line = "score said.csv --truth kind --predicted said --json"
    assert run(line).json["pcc"]["lower"] < run(f"{line} --no-groups").json["pcc"]["lower"] - 0.05
    once = pd.read_csv("noise.csv")[::5]
    once.to_csv("same.csv", index=False)
    once.drop(columns="subject_id").to_csv("bare.csv", index=False)
    assert "in both" in run("evaluate noise.csv --test same.csv", status=2).err
    assert "--no-groups" in run("evaluate noise.csv --test bare.csv", status=2).err
