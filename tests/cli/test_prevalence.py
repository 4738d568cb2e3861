import numpy as np
import pandas as pd

from bayes_pp import load


def test_the_command_gives_the_librarys_shares(run, iris):
    run("fit iris.csv -o model.nc")
    batch = iris[:100].assign(week=["01", "02"] * 50, plant=np.arange(100) // 4)
    batch.to_csv("batch.csv", index=False)
    found = run("prevalence model.nc batch.csv --by week --groups plant --json -o rows.csv").json
    expected = load("model.nc").estimate_prevalence(batch, groups="plant", by="week")
    assert found["by"]["01"]["n_subjects"] == 25
    for label, share in expected.by["02"].prevalence.items():
        assert abs(found["by"]["02"]["prevalence"][label]["estimate"] - share.estimate) < 0.01
    rows = pd.read_csv("rows.csv", dtype={"week": str})
    assert rows["week"].tolist() == batch["week"].tolist()
    np.testing.assert_allclose(rows.filter(like="p_"), expected.proba, atol=0.01)
    assert "overwrite" in run("prevalence model.nc batch.csv -o batch.csv", status=2).err
    assert "no column" in run("prevalence model.nc batch.csv --by month", status=2).err


def test_an_absent_class_is_announced_in_the_terminal_and_the_report(run, iris, tmp_path):
    run("fit iris.csv --classes versicolor,virginica -o model.nc")
    assert "not a mixture" in run("prevalence model.nc iris.csv --report page.html").out
    assert "not a mixture" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_predict_does_not_offer_its_decisions_as_the_shares(run, iris):
    run("fit iris.csv --model lda -o model.nc")
    said = run("predict model.nc iris.csv").err
    assert "setosa" not in said
    assert "bayes-pp prevalence" in said
