import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_pp import InputError, score

TRUTH = ["b", "a", "b", "a"]
PROBA = np.array([[0.2, 0.8], [0.9, 0.1], [0.6, 0.4], [0.7, 0.3]])


@pytest.mark.parametrize(
    ("y_pred", "options"),
    [
        (PROBA, {}),
        (PROBA.tolist(), {}),
        (PROBA[:, 1], {}),
        (PROBA[:, 0], {"labels": ["b", "a"]}),
        (PROBA[:, ::-1], {"labels": ["b", "a"]}),
        (pd.DataFrame(PROBA), {}),
        (pd.DataFrame(PROBA[:, ::-1], columns=["b", "a"]), {}),
        (pl.DataFrame({"b": PROBA[:, 1], "a": PROBA[:, 0]}), {}),
    ],
)
def test_probabilities_in_every_form(y_pred, options):
    result = score(TRUTH, y_pred, **options)
    assert result.n_correct == 3
    assert result.predictions.proba == pytest.approx(PROBA)


@pytest.mark.parametrize(
    "declining",
    [
        ["b", None, "a", "a"],
        pd.Series(["b", None, "a", "a"]),
        pd.Series(["b", pd.NA, "a", "a"], dtype="string"),
        pd.Categorical(["b", None, "a", "a"]),
        pl.Series(["b", None, "a", "a"]),
    ],
)
def test_a_missing_prediction_is_declined(declining):
    result = score(TRUTH, declining, costs={("b", "a"): 6})
    assert (result.n_correct, result.n_answered, result.n_test) == (2, 3, 4)
    assert result.pcc.estimate == 2 / 3
    assert result.answered.estimate == 0.75
    assert result.expected_cost.estimate == pytest.approx(2)
    assert "75.0% of rows answered" in result.headline


def test_whole_floats_are_labels():
    assert score([0, 1, 2], np.array([0.0, 1.0, np.nan])).n_correct == 2


def test_certain_probabilities_are_read_once_their_classes_are_named():
    assert score([1, 2], [0.0, 1.0], labels=[1, 2]).n_correct == 2


def test_costs_decide_from_probabilities():
    assert score(TRUTH, PROBA, costs={("b", "a"): 2}).n_correct == 4


def test_declining_everything_is_explained():
    result = score(TRUTH, [None] * 4, costs={})
    assert result.pcc.estimate is None
    assert "declined every row" in result.headline
    assert list(result.summary().index) == ["answered"]


def test_absent_and_unknown_classes_are_explained():
    result = score(["a", "a", "c"], PROBA[:3], labels=["a", "b"])
    assert result.labels == ["a", "b", "c"]
    assert result.n_correct == 1
    assert "No test row is of class 'b'" in result.notes[0]
    assert "'c'" in result.notes[1]
    assert "no test row of 'b'" in result.pcc_at({"a": 0.5, "b": 0.5}).withheld


@pytest.mark.parametrize(
    ("y_true", "y_pred", "options", "message"),
    [
        ([], [], {}, "empty"),
        (["a", None], ["a", "a"], {}, "missing in 1"),
        (TRUTH, ["a"], {}, "one for each row"),
        ([1, 2], ["1", "2"], {}, "both as text"),
        (TRUTH, [0, 1, 0, 1], {}, "both as text"),
        ([1, 2], [0.0, 1.0], {}, "only 0 and 1"),
        ([1, 2], [1, "2"], {}, "differ in type"),
        (TRUTH, PROBA * 100, {}, "sum to 1"),
        (TRUTH, PROBA * np.nan, {}, "Row 0"),
        (TRUTH, PROBA, {"labels": ["a", "a"]}, "twice"),
        (TRUTH, PROBA, {"labels": ["x", "y"]}, "none of the classes"),
        (["a", "b", "c", "a"], PROBA, {}, "2 columns"),
        (["a", "b", "c", "a"], PROBA[:, 1], {}, "needs two classes"),
        (TRUTH, pd.DataFrame(PROBA, columns=["p", "q"]), {}, "none of the classes"),
        (np.arange(2000), np.arange(2000), {}, "over the limit"),
        (TRUTH, TRUTH, {"groups": [1, 2]}, "groups has 2"),
        (TRUTH, TRUTH, {"costs": {("a", "z"): 1}}, "'z', which is not a class"),
        (TRUTH, TRUTH, {"prevalence": {"a": 0.9, "b": 0.9}}, "sum to 1"),
    ],
)
def test_bad_input_names_the_cause(y_true, y_pred, options, message):
    with pytest.raises(InputError, match=message):
        score(y_true, y_pred, **options)


def test_labels_stay_text():
    hostile = "<script>\x1b[31m"
    result = score([hostile, "b"], {hostile: [hostile, "b"], "other": ["b", "b"]})
    for shown in result, result[hostile]:
        assert "<script>" not in shown.html(full=True)
        assert "\x1b" not in shown.text(full=True)


def test_many_classes_list_the_commonest_confusions():
    truth = np.arange(260) % 26
    shown = repr(score(truth, np.where(truth == 3, 7, truth)))
    assert shown.splitlines()[-1].split() == ["3", "7", "10"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.data(), st.integers(1, 12), st.booleans())
def test_any_small_input_gives_strict_json_and_explains_every_gap(data, n, grouped):
    def column(*values):
        return data.draw(st.lists(st.sampled_from(values), min_size=n, max_size=n))

    rules = {
        "labels": column(0, 1, 2, None),
        "sure": column([1.0, 0, 0], [0, 1.0, 0]),
        "unsure": column([0.5, 0.5, 0], [0.2, 0.3, 0.5]),
    }
    groups = column("x", "y", "z") if grouped else None
    result = score(column(0, 1, 2), rules, labels=[0, 1, 2], groups=groups, costs={(0, 1): 3})
    json.dumps(result.to_dict(full=True), allow_nan=False)
    for each in result.evaluations.values():
        assert "nan" not in each.text(full=True).split()
        for found in each.metrics(full=True).values():
            assert found.withheld or found.lower < found.upper


HEALTH = np.array(["ill", "well"] * 20)
RISK = np.where(HEALTH == "ill", 0.6, 0.1) + np.arange(40) / 200


@pytest.mark.parametrize("labels", [None, ["ill", "well"], ["well", "ill"]])
def test_one_column_is_of_the_positive_class_in_any_order_of_labels(labels):
    assert score(HEALTH, RISK, labels=labels, positive="ill").auc.estimate == 1


def test_score_takes_false_for_no_groups():
    assert score(HEALTH, HEALTH, groups=False).design.n_groups is None


def test_a_chosen_threshold_near_one_is_not_rounded_to_one():
    result = score(HEALTH, 1 - (1 - RISK) / 1e4, positive="ill", threshold="youden")
    shown = float(result.headline.split("at least ")[1].rstrip("."))
    assert 1 - shown == pytest.approx(1 - result.threshold, rel=0.02)
