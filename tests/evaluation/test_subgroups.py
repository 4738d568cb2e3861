import json

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from bayes_pp import (
    BayesianDiscriminant,
    InputError,
    compare,
    evaluate,
    meta_analysis,
    score,
    write_report,
)

RNG = np.random.default_rng(0)
SITE = np.repeat(["north", "south", "east", "west"], [60, 50, 40, 50])
Y = np.arange(200) % 2
X = pd.DataFrame(
    RNG.normal(size=(200, 2)) + 2.0 * (Y * (SITE != "west"))[:, None], columns=["a", "b"]
)
NORTH = SITE == "north"


def same(one, other):
    assert one.metrics(full=True).keys() == other.metrics(full=True).keys()
    for name, value in one.metrics(full=True).items():
        assert value.to_dict() == pytest.approx(other.metric(name).to_dict()), name


def test_a_subgroup_is_scored_as_its_rows_alone():
    risk = GaussianNB().fit(X, Y).predict_proba(X)[:, 1]
    options = {"positive": 1, "threshold": 0.3}
    pairs = np.arange(200) // 2
    result = score(Y, risk, by=SITE, groups=pairs, **options)
    same(result.by["north"], score(Y[NORTH], risk[NORTH], groups=pairs[NORTH], **options))
    same(result, score(Y, risk, groups=pairs, **options))
    assert meta_analysis(result.by).differing["west"] == "below"
    assert "Below the average: 'west'" in result.text()
    assert json.loads(json.dumps(result.to_dict(True), allow_nan=False))["by"]["results"]["east"]


@pytest.mark.parametrize("sites", [SITE, np.where(NORTH, "north", np.arange(200) // 6)])
def test_internal_external_validation_is_a_holdout_of_each_site(sites):
    result = evaluate(GaussianNB(), X, Y, groups=sites, by=sites, cv="loo", positive=1)
    alone = evaluate(GaussianNB(), X[~NORTH], Y[~NORTH], test=(X[NORTH], Y[NORTH]), positive=1)
    same(result.by["north"], alone)


def test_a_fitted_model_or_a_test_set_takes_the_column_by_name():
    fitted = GaussianNB().fit(X[::3], Y[::3])
    rest = np.arange(200) % 3 > 0
    table = X.assign(site=SITE)[rest]
    given = evaluate(fitted, table, Y[rest], refit=False, by="site")
    trained = evaluate(GaussianNB(), X[::3], Y[::3], test=(table, Y[rest]), by="site")
    same(given.by["north"], trained.by["north"])
    assert given.by["north"].n_test == 40


def test_weights_count_cases_and_a_missing_subgroup_is_kept():
    result = score([1, 1, 1, 1], [1, 0, 1, 0], sample_weight=[8, 2, 3, 4], by=["a", "a", None, ""])
    assert {name: each.n_correct for name, each in result.by.items()} == {"a": 8, "(missing)": 3}


def test_rules_are_compared_in_each_subgroup_and_reported(tmp_path):
    rules = {"naive": GaussianNB(), "lda": BayesianDiscriminant("lda")}
    result = compare(rules, X, Y, cv=4, repeats=2, by=np.char.add("<b>", SITE), random_state=0)
    assert sum(each["lda"].n_correct for each in result.by.values()) == result["lda"].n_correct
    assert result["lda"].by["<b>east"] is result.by["<b>east"]["lda"]
    for shown in (result, meta_analysis(result.by)):
        write_report(shown, tmp_path / "page.html")
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert 'alt="PCC, lda - naive, by subgroup"' in page
        assert "&lt;b&gt;east" in page
        assert "<b>" not in page


def test_subgroups_of_one_class_still_print():
    text = score(Y, 0.2 + 0.5 * Y, positive=1, by=Y).text(full=True)
    assert "no fit was tested on both a class and another" in text
    healthy = score([0, 0], [0, 1], positive=1)
    assert healthy.lr_negative.withheld == healthy.sensitivity.withheld


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "c"}, "no column"),
        ({"by": SITE[:5]}, "5 values for 200 rows"),
        ({"by": np.zeros(200)}, "2 to 200"),
        ({"by": SITE, "groups": np.arange(200) % 20, "per_group": True}, "same value"),
    ],
)
def test_bad_subgroups_are_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(GaussianNB(), X, Y, **options)


@pytest.mark.parametrize("name", ["kappa", "balanced_accuracy"])
def test_a_subgroup_of_one_class_is_left_out_of_what_needs_two(name):
    called = (X["a"] > 1).astype(int)
    result = score(Y, called, by=np.where(NORTH & (Y == 1), "ward", SITE))
    pooled = meta_analysis(result.by, name)
    assert "one class" in pooled.each["ward"].withheld
    assert "ward" not in pooled.differing


def test_empty_cells_join_a_subgroup_that_is_called_missing():
    result = score(Y, Y, by=["a", "b", None, "(missing)"] * 50)
    assert [each.n_test for each in result.by.values()] == [100, 50, 50]


def test_subgroups_stand_in_natural_order():
    result = score(Y, Y, by=["site 10", None, "Site 9", "annex"] * 50)
    assert [*result.by] == ["annex", "Site 9", "site 10", "(missing)"]


@pytest.mark.parametrize("said", [X["a"] > 1, {"a": X["a"] > 1, "b": X["a"] > 1.1}])
def test_sites_that_are_the_groups_are_answered_pooled(said):
    result = score(Y == 1, said, groups=SITE, by=SITE)
    assert result.headline == meta_analysis(result.by).headline
    assert all("subgroup" in section.title for section in result.sections()[1:])
    assert "All rows together" in result.text(full=True)
    wards = np.char.add(SITE, np.where(np.arange(200) % 4 < 2, " 1", " 2"))
    nested = score(Y == 1, said, groups=SITE, by=wards)
    assert nested.headline == score(Y == 1, said, groups=SITE).headline


def test_a_pooled_title_says_if_it_is_at_a_given_prevalence():
    result = score(Y == 1, X["a"] > 1, by=SITE, prevalence=0.05)
    assert meta_analysis(result.by, "ppv").title == "PPV at the given prevalence"
