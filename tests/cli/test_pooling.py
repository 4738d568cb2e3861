from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def sites(iris):
    iris["site"] = np.tile(["north", "south", "east"], 50)
    return iris


def test_by_reaches_every_way_of_measuring(run, sites):
    sites[::2].to_csv("train.csv", index=False)
    sites[1::2].assign(said="setosa").to_csv("test.csv", index=False)
    model = "--label species --model lda --exclude site"
    run(f"fit train.csv {model} -o model.nc")
    saved = run("evaluate test.csv --label species --fitted model.nc --by site --json").json["by"]
    trained = run(f"evaluate train.csv {model} --test test.csv --by site --json").json["by"]
    assert saved["pooled"][0]["new"] == trained["pooled"][0]["new"]
    assert saved["results"]["north"]["n_test"] == 25
    out = run("score test.csv --truth species --predicted said --by site").out
    assert "A new subgroup" in out


def test_internal_external_validation(run, sites):
    sites.to_csv("all.csv", index=False)
    line = "compare all.csv --label species --model lda,qda --groups site --by site --cv loo --json"
    found = run(line).json
    assert "site" not in found["features"]
    assert found["by"]["pooled"][0]["pair"] == ["qda", "lda"]


def test_several_data_sets_are_measured_alike_and_pooled(run):
    found = run("evaluate iris wine --model lda --json --report page.html").json
    assert found["results"]["wine"]["pcc"] == run("evaluate wine --model lda --json").json["pcc"]
    assert "over 2 data sets" in found["headline"]
    assert 'alt="PCC, by data set"' in Path("page.html").read_text(encoding="utf-8")
    assert "in a new data set" in run("compare iris wine --model lda,qda").out
    assert "once" in run("evaluate iris iris", status=2).err
    assert "for one data set" in run("evaluate iris wine --by site", status=2).err
