"""fit and predict."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_pp import BayesianDiscriminant, load
from bayes_pp.tables import delimited

FEATURES = ["sl", "sw", "pl", "pw"]
PROBABILITIES = ["p_setosa", "p_versicolor", "p_virginica"]


@pytest.fixture
def model(run, iris):
    run("fit iris.csv --model qda -o model.nc")
    return BayesianDiscriminant("qda").fit(iris[FEATURES], iris.species)


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str, "note": str}, keep_default_na=False)


def test_rows_keep_their_order_and_other_columns(run, iris, model, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    new = iris.sample(frac=1, random_state=0)[FEATURES[::-1]].reset_index(drop=True)
    new.iloc[3, 1], new.iloc[4], new.iloc[5] = np.nan, np.nan, 90.0
    notes = ["NA", "1.50", 'two\nlines, "quoted"', "-4", "", "é"] * 25
    new = new.assign(id=[f"{number:04}" for number in range(150)], note=notes)
    new.rename(columns=str.upper).rename(columns={"ID": "id", "NOTE": "note"}).to_csv(
        "new.csv", index=False
    )
    ran = run("predict model.nc new.csv")
    found = table(ran.out)
    assert list(found) == ["id", "note", "predicted", *PROBABILITIES, "atypical", "atypicality"]
    assert found[["id", "note"]].equals(new[["id", "note"]])
    np.testing.assert_allclose(found[PROBABILITIES], model.predict_proba(new[FEATURES]), atol=1e-12)
    assert list(found.predicted) == list(model.predict(new[FEATURES]))
    assert found.atypical[5]
    assert list(found.atypical) == list(model.is_atypical(new[FEATURES]))
    least = model.atypicality(new[FEATURES]).min(axis=1)
    np.testing.assert_allclose(found.atypicality, least, atol=1e-12)
    assert "Classified 150 rows" in ran.err


def test_empty_row_keeps_its_place_when_nothing_else_names_it(run, model):
    Path("new.csv").write_text("sl,sw,pl,pw\n5,3.4,1.5,.2\n,,,\n6.5,3,5.5,2\n")
    found = table(run("predict model.nc new.csv").out)
    np.testing.assert_allclose(found.p_setosa, [1, 1 / 3, 0], atol=1e-3)
    run("fit iris.csv --features pl --model lda -o one.nc")
    Path("new.csv").write_text("pl\n1.4\n\n6\n\n")
    found = table(run("predict one.nc new.csv").out)
    np.testing.assert_allclose(found.p_setosa, [1, 1 / 3, 0], atol=1e-3)


def test_decisions_change_without_a_refit(run, iris, model):
    shares = {"setosa": 0.1, "versicolor": 0.1, "virginica": 0.8}
    flags = "--class-prior setosa=.1,versicolor=.1,virginica=.8 --abstain-below 0.9 --intervals"
    run(f"predict model.nc iris.csv {flags} --keep-features -o out.parquet")
    found = pd.read_parquet("out.parquet")
    expected = model.with_class_prior(shares).predict_proba(iris[FEATURES])
    np.testing.assert_allclose(found[PROBABILITIES], expected, atol=1e-12)
    assert list(found.predicted.isna()) == list(expected.max(axis=1) < 0.9)
    assert (found.lower_virginica <= found.upper_virginica).all()
    assert list(found.sl.astype(float)) == list(iris.sl)


def test_fit_prints_the_weights_only_on_request(run):
    assert "What the stack relies on" not in run("fit iris -o model.nc").out
    assert "What the stack relies on" in run("fit iris -o model.nc --full").out


def test_weights_are_frequencies(run, iris):
    counts = np.arange(150) % 3
    iris.assign(n=counts).to_csv("counted.csv", index=False)
    found = run("fit counted.csv --weights n -o model.nc --json").json
    assert found["features"] == FEATURES
    repeated = iris.loc[iris.index.repeat(counts)]
    expected = BayesianDiscriminant().fit(repeated[FEATURES], repeated.species)
    X = iris[FEATURES]
    np.testing.assert_allclose(
        load("model.nc").predict_proba(X), expected.predict_proba(X), atol=1e-6
    )


def test_no_spreadsheet_runs_the_output_and_score_reads_it_back(run, iris):
    odd = iris.replace({"setosa": "=1+1", "versicolor": "-ve"}).assign(note="@SUM(A1)")
    odd.rename(columns={"note": "+note"}).to_csv("odd.csv", index=False)
    run("fit odd.csv --model lda -o model.nc")
    run("predict model.nc odd.csv -o out.csv")
    cells = pd.read_csv("out.csv", header=None, dtype=str).to_numpy().ravel()
    assert not any(cell[0] in "=+-@" for cell in cells)
    found = run("score out.csv --truth species --predicted predicted --json").json
    assert (found["labels"], found["n_correct"]) == (["-ve", "=1+1", "virginica"], 147)


def test_model_from_python_with_bare_arrays(run, iris):
    fitted = BayesianDiscriminant("lda").fit(iris[FEATURES].to_numpy(), np.arange(150) // 50)
    fitted.save("bare.nc")
    assert "--features" in run("predict bare.nc iris.csv", status=2).err
    found = table(run("predict bare.nc iris.csv --features sl,sw,pl,pw --costs 1:2=1").out)
    assert list(found.predicted) == list(fitted.predict(iris[FEATURES].to_numpy()))


@pytest.mark.parametrize("fault", ["5,oops,1,1,x", "5,3,1,x", "5,3,1,1,1,x"])
def test_late_fault_leaves_the_old_output_whole(run, model, monkeypatch, fault):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    Path("new.csv").write_text(Path("iris.csv").read_text() + fault + "\n")
    Path("out.csv").write_text("old")
    before = set(Path().iterdir())
    assert "line 152" in run("predict model.nc new.csv -o out.csv", status=2).err
    assert (Path("out.csv").read_text(), set(Path().iterdir())) == ("old", before)


def test_features_are_never_matched_by_position(run, iris, model):
    iris[FEATURES].to_csv("bare.csv", index=False, header=False)
    assert "no header" in run("predict model.nc bare.csv", status=2).err
    iris.rename(columns={"pw": "pw2"}).to_csv("other.csv", index=False)
    assert "feature 'pw'" in run("predict model.nc other.csv", status=2).err


@pytest.mark.parametrize(
    "line",
    [
        "fit iris.csv -o ./iris.csv",
        "fit soft.csv -o hard.csv",
        "fit iris --prior iris.csv -o soft.csv",
        "predict model.nc iris.csv -o soft.csv",
        "predict model.nc iris.csv -o model.nc",
        "evaluate iris --test iris.csv --report hard.csv",
        "compare iris --model qda,iris.csv --report iris.csv",
        "score iris.csv --truth species --predicted sl --report iris.csv",
        "fit - -o iris.csv",
    ],
)
def test_no_output_overwrites_an_input(run, model, monkeypatch, line):
    Path("soft.csv").symlink_to("iris.csv")
    Path("hard.csv").hardlink_to("iris.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with Path("iris.csv").open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert "would overwrite" in run(line, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Иванов", "cp1251"), ("Ђорђе", "cp1251"), ("山田、太郎", "shift_jis"), ("Zoë €", "cp1252")],
)
def test_copied_text_comes_back_as_typed(run, iris, model, name, encoding):
    iris.assign(who=name).to_csv("new.csv", index=False, encoding=encoding)
    assert "was assumed" in run("predict model.nc new.csv -o out.csv").err
    assert set(pd.read_csv("out.csv", encoding=encoding).who) == {name}
    assert set(table(run(f"predict model.nc new.csv --encoding {encoding}").out).who) == {name}


def test_gap_codes_categories_and_limits_reach_predict(run, iris):
    odd = iris.assign(pot=np.arange(150) % 3 + 1, pw=iris.pw.mask(iris.pw < 0.3).fillna(-1))
    odd = odd.assign(pw=odd.pw.astype(object).replace(-1, "<0.3"), sl=[-999, *iris.sl[1:]])
    odd.to_csv("odd.csv", index=False)
    run("fit odd.csv --missing=-999 --categorical pot --model lda -o model.nc")
    X = odd.drop(columns="species").astype({"pot": "category"}).assign(sl=[None, *iris.sl[1:]])
    expected = BayesianDiscriminant("lda").fit(X, iris.species).predict_proba(X)
    odd.assign(pot=[*odd.pot[:-1], 9.0]).to_csv("new.csv", index=False)
    ran = run("predict model.nc new.csv")
    np.testing.assert_allclose(table(ran.out)[PROBABILITIES][:-1], expected[:-1], atol=1e-12)
    assert ran.err.count("no '9' in 'pot'") == 1
