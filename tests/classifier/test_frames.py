"""Categories, detection limits and columns that stay out, in data frames."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayes_pp import BayesianDiscriminant, InputError, evaluate, load

RNG = np.random.default_rng(0)
Y = np.repeat(["ill", "well"], 30)
SMOKER = np.where(RNG.random(60) < np.where(Y == "ill", 0.8, 0.2), "yes", "no")
FRAME = pd.DataFrame({"age": RNG.normal(50, 9, 60).round(1), "smoker": SMOKER})


def fitted(X, **settings):
    with warnings.catch_warnings(action="error"):
        return BayesianDiscriminant("naive", **settings).fit(X, Y)


def seen(classifier, X):
    return classifier.fitted_.observations(X, classifier.missing)


@pytest.mark.parametrize(
    "X",
    [
        FRAME.astype({"smoker": object}),
        FRAME.astype({"smoker": pd.CategoricalDtype(["yes", "unused", "no"])}),
        FRAME.assign(smoker=SMOKER == "yes"),
        FRAME.assign(smoker=pd.Categorical(np.where(SMOKER == "yes", 2.0, 1.0))),
        FRAME.assign(smoker=[f" {each}" for each in SMOKER], age=FRAME.age.astype(str)),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.to_numpy(),
        FRAME.to_numpy().tolist(),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).cast({"smoker": pl.Categorical}),
        pl.from_pandas(FRAME).with_columns(pl.col("smoker") == "yes"),
    ],
)
def test_every_form_of_a_category_is_the_same(X):
    np.testing.assert_allclose(fitted(X).predict_proba(X), fitted(FRAME).predict_proba(FRAME))
    assert fitted(X).score(X, Y) > 0.7


def test_unseen_level_is_a_reported_gap():
    classifier = fitted(FRAME)
    with pytest.warns(UserWarning, match="no 'quit' in 'smoker'"):
        unseen = classifier.predict_proba(FRAME.assign(smoker="quit"))
    for gap in None, np.nan, "", "NA":
        np.testing.assert_array_equal(unseen, classifier.predict_proba(FRAME.assign(smoker=gap)))


def test_spellings():
    mixed = FRAME.assign(smoker=["Yes"] * 3 + [*SMOKER[3:]])
    for attempt in fitted, fitted(FRAME).predict:
        with pytest.raises(InputError, match=r"row 0, column 'smoker': 'Yes' is spelt almost like"):
            attempt(mixed)
    assert len(fitted(mixed.astype({"smoker": "category"})).fitted_.levels[1]) == 3


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("note", [f"seen by {row}" for row in range(60)], "free text"),
        ("patient_id", np.arange(60) ** 2, "an identifier"),
        ("tube", pd.Categorical(np.arange(60)), "an identifier"),
        ("seen", pd.to_datetime(["2020-01-01", "2021-01-01"] * 30), "a date"),
        ("seen", ["1/2/2020", "3/4/2020"] * 30, "a date"),
        ("state", np.where(Y == "ill", "malade", "sain"), "a copy of the label"),
        ("state", pd.Categorical(Y), "a copy of the label"),
        ("tags", [[1]] * 60, "one value only"),
    ],
)
def test_what_stays_out_is_told_and_never_needed(name, cells, reason):
    X = FRAME.assign(**{name: cells})
    with pytest.warns(UserWarning, match=rf"Left out '{name}' \({reason}"):
        classifier = BayesianDiscriminant("naive").fit(X, Y)
    for new in X, FRAME:
        np.testing.assert_allclose(
            classifier.predict_proba(new), fitted(FRAME).predict_proba(FRAME)
        )


@pytest.mark.parametrize("frame", [pd.DataFrame, lambda X: pl.from_pandas(X.astype(str))])
def test_limits(frame):
    X = frame(FRAME.assign(age=["<20.5", ">90", "<LOD", "ND", "BDL", None, *FRAME.age[6:]]))
    rows = seen(classifier := fitted(X), X)
    assert np.isnan(rows.X[:6, 0]).all()
    np.testing.assert_array_equal(rows.X[6:, 0], FRAME.age[6:])
    assert rows.bounds[0, :6, 0].tolist() == [-np.inf, 90, *[-np.inf] * 4]
    assert rows.bounds[1, :6, 0].tolist() == [20.5, np.inf, 20.5, 20.5, 20.5, np.inf]
    new = pd.DataFrame({"age": ["<LOD", 1.0], "smoker": "no"})  # new rows do not move the floor
    assert seen(classifier, new).bounds[1, 0, 0] == 20.5


def test_typo_is_no_category():
    X = FRAME.assign(age=[*FRAME.age[:7], "4..5", *FRAME.age[8:]])
    for attempt in fitted, fitted(FRAME).predict:
        with pytest.raises(InputError, match=r"row 7, column 'age': '4\.\.5' is not a number"):
            attempt(X)


def test_own_gap_codes_are_saved(tmp_path):
    coded = FRAME.assign(age=[-999, "lost", *FRAME.age[2:]], smoker=["lost", *SMOKER[1:]])
    fitted(coded, missing=[-999, "lost"]).save(tmp_path / "model.nc")
    gaps = np.isnan(seen(load(tmp_path / "model.nc"), coded).X)
    assert np.argwhere(gaps).tolist() == [[0, 0], [0, 1], [1, 0]]


def test_rows_of_no_weight_teach_no_level():
    X = FRAME.assign(smoker=["quit", *SMOKER[1:]])
    classifier = BayesianDiscriminant("naive").fit(X, Y, sample_weight=np.arange(60) > 0)
    assert classifier.fitted_.levels == ((), ("no", "yes"))


def test_too_many_levels():
    X = pd.DataFrame({"town": pd.Categorical(np.arange(600) % 150)})
    with pytest.raises(InputError, match="150 levels, over the limit of 100"):
        BayesianDiscriminant().fit(X, np.tile(Y, 10))


@pytest.mark.parametrize("kind", ["str", "category", bool, int])
def test_every_fold_keeps_a_column_that_all_but_copies_the_label(kind):
    y = np.repeat([0, 1], 15).astype(bool if kind is bool else int)
    X = pd.DataFrame({"age": FRAME.age[:30], "rash": np.r_[y[-1], y[1:]]}).astype({"rash": kind})
    for seed in 0, 3:
        assert evaluate(BayesianDiscriminant(), X, y, random_state=seed).pcc.estimate > 0.9


def test_label_left_among_whole_numbers_stays_out():
    y = (Y == "ill").astype(int)
    with pytest.warns(UserWarning, match=r"'ill', 'target' \(a code for the label"):
        result = evaluate(BayesianDiscriminant("naive"), FRAME.assign(ill=y, target=2 * y), y)
    assert result.classifier.features_used_ == ["age", "smoker"]


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_identifier_that_repeats_is_the_groups(frame):
    X, rule = frame(FRAME.assign(patient=np.arange(60) // 5)), BayesianDiscriminant("naive")
    result = evaluate(rule, X, Y, cv=3)
    assert result.design.n_groups == 12
    assert "'patient' repeats" in str(result)
    assert evaluate(rule, X, Y, cv=3, groups=False).design.n_groups is None
