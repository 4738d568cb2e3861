"""A table is judged alike as a file, a pandas frame and a Polars frame."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression

from bayes_pp import (
    BayesianDiscriminant,
    InputError,
    compare,
    evaluate,
    importance,
    learning_curve,
    load,
    read_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = np.arange(60)
Y = np.repeat(["ill", "well"], 30)
ILL = Y == "ill"
RULE = BayesianDiscriminant("naive")


def noise(seed=0, rows=60):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)).round(2), None, [*"abc"])


def replicates(subjects, seed=0):
    """Noise across subjects, whose own rows are much alike."""
    return noise(seed).iloc[subjects].reset_index(drop=True) + 0.1 * noise(seed + 1)


COLUMNS = {
    "n": lambda rng: ROWS + 1,
    "place": lambda rng: np.where(ROWS == 7, np.nan, ROWS),
    "recoded": lambda rng: np.where(ILL, 0.5, 1.5),
    "french": lambda rng: np.where(ILL, "malade", "sain"),
    "patient_id": lambda rng: np.where(ROWS == 3, np.nan, ROWS // 3),
    "cage": lambda rng: [f"c{row // 5}" for row in ROWS],
    "note": lambda rng: [f"seen by {row}" for row in ROWS],
    "seen": lambda rng: rng.choice(["2020-01-03", "2020-02-03"], 60),
    "rash": lambda rng: rng.choice(np.array(["x", None]), 60),
    "ticked": lambda rng: rng.choice([1, np.nan], 60),
    "site": lambda rng: rng.choice(np.array(["north", "south", "west", None]), 60),
    "smokes": lambda rng: rng.random(60) < 0.5,
    "age": lambda rng: rng.integers(20, 80, 60),
    "lead": lambda rng: ["<0.5" if x < 0.5 else f"{x:.2f}" for x in rng.exponential(size=60)],
    "coded": lambda rng: np.where(ROWS == 9, -999, rng.random(60)),
    "nothing": lambda rng: np.full(60, np.nan),
}


def outcome(X, y, **options):
    result = evaluate(RULE, X, y, random_state=0, **options)
    return (
        result.design.features,
        result.design.n_groups,
        result.predictions.proba.round(9).tolist(),
    )


@given(st.lists(st.sampled_from([*COLUMNS]), unique=True, max_size=6), st.integers(0, 99))
def test_file_pandas_and_polars_agree(tmp_path_factory, names, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: COLUMNS[name](rng) for name in names}, ROWS).join(noise(seed))
    path = tmp_path_factory.mktemp("door") / "table.csv"
    X.assign(label=Y).to_csv(path, index=False)
    frames = pd.read_csv(path).drop(columns="label"), pl.read_csv(path).drop("label")
    try:
        table = read_table(path)
    except InputError as question:
        column = "'cage'" if "'cage'" in str(question) else "'coded'"
        assert column in str(question)
        for frame in frames:
            with pytest.raises(InputError, match=column):
                outcome(frame, Y)
        return
    for frame in frames:
        assert outcome(frame, Y) == outcome(table.X, table.y, groups=table.groups)
        assert RULE.fit(frame, Y).fitted_.schema.names == tuple(table.features)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", ROWS),
        ("n", np.where(ROWS == 7, np.nan, ROWS)),
        ("n", np.where(ROWS == 11, 10.1, ROWS)),
        ("n", np.random.default_rng(0).permutation(66)[:60]),
        ("dose", np.where(ILL, 0.5, 1.5)),
        ("Swab_identification_number_in_clinic", ROWS * 7 % 61 + 700),
    ],
)
def test_what_gives_the_label_away_is_no_feature(name, values):
    X = noise().assign(**{name: values})
    with pytest.warns(UserWarning, match=f"Left out '{name}'"):
        assert evaluate(RULE, X, Y).design.features == [*"abc"]
    assert name in BayesianDiscriminant("qda", include=[name]).fit(X, Y).fitted_.schema.names
    assert f"X holds '{name}'" in str(evaluate(LogisticRegression(), X.fillna(7), Y))


def test_first_column_that_the_classes_take_in_turn_asks():
    rng = np.random.default_rng(0)
    numbers = np.r_[rng.integers(700, 800, 30), rng.integers(800, 900, 30)]
    with pytest.raises(InputError, match="'swab' may be an identifier"):
        evaluate(RULE, pd.DataFrame({"swab": numbers}).join(noise()), Y)


@pytest.mark.parametrize("spell", [int, float, "m{}".format])
@pytest.mark.parametrize("subjects", [ROWS // 3, ROWS % 10])
def test_subjects_are_found_under_any_name(subjects, spell):
    X = replicates(subjects).assign(beast=list(map(spell, subjects)))
    for ask in evaluate, importance, learning_curve:
        with pytest.raises(InputError, match="groups='beast'"):
            ask(RULE, X, Y)
    with pytest.raises(InputError, match="groups='beast'"):
        compare({"ours": RULE, "other": LogisticRegression()}, X, Y)
    for groups in "beast", X.beast, X.beast.to_numpy():
        design = evaluate(RULE, X, Y, groups=groups, cv=2).design
        assert (design.features, design.n_groups) == ([*"abc"], subjects.max() + 1)
    assert evaluate(RULE, X, Y, groups=False).design.n_groups is None


@pytest.mark.parametrize("name", ["patient", "beast"])
@pytest.mark.parametrize("as_index", [False, True])
def test_fit_takes_the_same_groups_and_warns(name, as_index):
    X = replicates(ROWS // 3)
    expected = BayesianDiscriminant().fit(X, Y, groups=ROWS // 3).predict_proba(X)
    named = X.assign(**{name: ROWS // 3})
    with pytest.warns(UserWarning, match=f"'{name}'.* the groups"):
        fitted = BayesianDiscriminant().fit(named.set_index(name) if as_index else named, Y)
    np.testing.assert_allclose(fitted.predict_proba(X), expected)


def test_measurement_with_a_strong_effect_names_no_subjects():
    dose = ROWS % 10
    X = (0.1 * noise()).add(dose, axis=0).assign(dose=dose)
    assert evaluate(RULE, X, Y).design.features == [*"abc", "dose"]


def test_free_text_that_happens_to_repeat_names_no_subjects():
    titles = np.where(ROWS < 32, ROWS // 2, ROWS)
    X = replicates(titles).assign(title=[f"lot {title}" for title in titles])
    assert evaluate(RULE, X, Y).design.features == [*"abc"]


def test_guessed_groups_that_leave_a_class_one_group_ask():
    X = noise().add(4 * ILL, axis=0).assign(sample=np.where(ILL, 0, ROWS // 6))
    with pytest.raises(InputError, match="all rows of 'ill' share one value"):
        evaluate(RULE, X, Y)
    assert evaluate(RULE, X, Y, groups=False).pcc.estimate > 0.9
    assert BayesianDiscriminant().fit(X, Y).score(X, Y) > 0.9


def test_copies_are_found_beside_a_unique_identifier():
    X = noise().iloc[ROWS // 3].reset_index(drop=True).assign(id=ROWS)
    for rule in RULE, LogisticRegression():
        assert evaluate(rule, X, Y).design.n_groups == 10


@pytest.mark.parametrize("keys", [1, 2])
def test_copies_are_found_beside_random_keys(keys):
    X = noise().join(noise(1).add_suffix("2")).iloc[ROWS // 3].reset_index(drop=True)
    X = X.join(pd.DataFrame(np.random.default_rng(0).random((60, keys))).add_prefix("key"))
    for table in X, X.to_numpy(), pl.from_pandas(X):
        assert evaluate(RULE, table, Y).design.n_groups == 10
    assert "equalled a training row" in str(evaluate(RULE, X[::2], Y[::2], test=(X[1::3], Y[1::3])))
    expected = BayesianDiscriminant().fit(X, Y, groups=ROWS // 3).predict_proba(X)
    np.testing.assert_allclose(BayesianDiscriminant().fit(X, Y).predict_proba(X), expected)


def test_what_a_few_sites_share_beside_a_measurement_is_no_copy():
    X = noise().iloc[ROWS // 15].reset_index(drop=True).assign(length=np.sin(ROWS))
    assert evaluate(RULE, X, Y).design.n_groups is None


@pytest.mark.parametrize("form", ["P{}_{}", "rep{1}-P{0}", "img_s1_P{}_L_{}.jpg", "{}.{}"])
def test_subjects_are_found_inside_unique_names(tmp_path, form):
    X = replicates(ROWS // 3)
    expected = outcome(X, Y, groups=ROWS // 3)
    named = X.assign(sample=[form.format(row // 3, row % 3 + 1) for row in ROWS])
    named.assign(label=Y).to_csv(path := tmp_path / "table.csv", index=False)
    table = read_table(path)
    assert outcome(table.X, table.y, groups=table.groups) == expected
    assert read_table(path, like=table).groups.equals(table.groups)
    for frame in pd.read_csv(path).drop(columns="label"), named.set_index("sample"):
        assert outcome(frame, Y) == expected
    assert outcome(named, Y, groups=False)[1] is None
    with pytest.raises(InputError, match="in both the training and the test rows"):
        evaluate(RULE, named[ROWS % 3 > 0], Y[ROWS % 3 > 0], test=(named[::3], Y[::3]))


@pytest.mark.parametrize("form", ["S{0:03}", "{1}_{0}", "2020-{2:02}-{3:02}", "202{3}-{1}-{0}"])
def test_ordinary_names_hide_no_subjects(form):
    names = [form.format(row, Y[row], row // 5 + 1, row % 5 + 1) for row in ROWS]
    assert outcome(noise().assign(tag=names), Y)[1] is None


def test_subjects_that_are_numbered_anew_in_each_class_are_found():
    names = [f"{Y[row]}_{row % 30 // 6}_{row % 6}" for row in ROWS]
    assert outcome(noise().assign(tag=names), Y) == outcome(noise(), Y, groups=ROWS // 6)


@pytest.mark.parametrize("values", [10 * ROWS + 5, (ROWS / 7).round(2), -0.5 * ROWS])
def test_counter_of_any_step_asks_where_it_tells_the_class(values):
    X = noise().assign(tally=values)
    order = np.random.default_rng(0).permutation(60)
    for rows in ROWS, order:
        with pytest.raises(InputError, match="'tally' may be an identifier"):
            evaluate(RULE, X.iloc[rows], Y[rows])
    assert "tally" not in RULE.fit(X, Y).features_used_
    assert "tally" in outcome(X, Y[order])[0]


def test_a_dose_in_even_steps_is_a_feature():
    dose = np.linspace(0, 5, 60)
    died = dose + np.random.default_rng(0).logistic(scale=0.4, size=60) > 2.5
    assert "dose" in outcome(noise().assign(dose=dose), np.where(died, "dead", "alive"))[0]


@pytest.mark.parametrize("spell", [int, "run {}".format])
def test_four_batches_within_the_classes_ask(spell):
    X = noise().assign(lot=list(map(spell, ROWS // 15)))
    with pytest.raises(InputError, match="groups='lot'"):
        evaluate(RULE, X, Y)
    assert outcome(X, Y, groups=X.lot)[:2] == ([*"abc"], 2)
    assert RULE.fit(X[["lot"]], Y).features_used_ == ["lot"]


@pytest.mark.parametrize("slip", ["Ill", "ill "])
def test_labels_that_are_spelt_almost_alike_ask(slip):
    y = pd.Series(np.where(ROWS < 8, slip, Y))
    for frame in noise(), pl.from_pandas(noise()):
        with pytest.raises(InputError, match="is spelt almost like"):
            evaluate(RULE, frame, y)
    with pytest.warns(UserWarning, match="is spelt almost like"):
        RULE.fit(noise(), y)
    with warnings.catch_warnings(action="error"):
        assert len(evaluate(RULE, noise(), y.astype("category")).labels) == 3


def test_codes_in_place_of_a_category_s_words_are_refused():
    fitted = RULE.fit(noise().assign(smoker=np.where(ROWS % 2, "yes", "no")), Y)
    with pytest.raises(InputError, match="'smoker' holds the codes '1', '2'"):
        fitted.predict(noise().assign(smoker=ROWS % 2 + 1))


def test_transposed_frame_gets_a_hint():
    for X in noise().T, noise().T.reset_index():
        for attempt in RULE.fit, lambda X, y: evaluate(RULE, X, y):
            with pytest.raises(InputError, match="looks transposed"):
                attempt(X, Y)


def test_subject_in_a_given_test_set_is_refused():
    X = noise().assign(patient=ROWS // 3).set_index("patient")
    with pytest.raises(InputError, match="in both the training and the test rows"):
        evaluate(RULE, X[::2], Y[::2], test=(X[1::2], Y[1::2]))


def test_blank_is_the_other_level_of_a_tick():
    X = noise().assign(rash=np.where(ILL ^ (ROWS % 15 == 0), "x", None))
    assert evaluate(RULE, X, Y, cv=5).pcc.estimate > 0.85
    assert set(RULE.fit(X, Y).predict(X.assign(rash=np.nan))) == {"well"}


def test_sparse_categories_stay_features():
    X = noise().assign(finish=np.where(ROWS % 5 == 0, Y, None), rare=None)
    X.loc[[1, 2, 40], "rare"] = "bleed", "bleed", "fever"
    for seed in range(4):
        assert evaluate(RULE, X, Y, random_state=seed).design.features == list(X)


def test_ordered_category_keeps_its_order():
    order = ["low", "middle", "high"]
    X = noise().assign(grade=pd.Categorical.from_codes(ROWS % 3, order, ordered=True))
    for frame in X, pl.from_pandas(X).cast({"grade": pl.Enum(order)}):
        for fitted in RULE.fit(frame, Y), evaluate(RULE, frame, Y).classifier:
            assert fitted.fitted_.levels[3] == tuple(order)


def test_values_and_labels_on_different_rows(tmp_path):
    X = noise().assign(a=noise().a.where(ROWS % 2 == 0), record_id=ROWS // 2)
    y = pd.Series(Y).where(ROWS % 2 == 1)
    X.assign(outcome=y).to_csv(tmp_path / "events.csv", index=False)
    for attempt in (
        lambda: read_table(tmp_path / "events.csv"),
        lambda: evaluate(RULE, X, y),
        lambda: RULE.fit(X, y),
    ):
        with pytest.raises(InputError, match="'a' and the labels are on different rows"):
            attempt()


def test_fit_takes_a_likely_code_as_missing(tmp_path):
    X = noise().assign(a=noise().a.where(ROWS != 9))
    RULE.fit(X.fillna(-999), Y).save(tmp_path / "model.nc")
    found = load(tmp_path / "model.nc").predict_proba(X.fillna(-999))
    np.testing.assert_allclose(found, RULE.fit(X, Y).predict_proba(X))


def test_empty_text_is_no_class():
    with pytest.raises(InputError, match="y is missing in 5"):
        RULE.fit(noise(), ["", " ", "", "", "", *Y[5:]])


def test_scikit_learn_sees_every_column():
    X = pd.DataFrame({"id": ROWS}).join(noise()).assign(b=noise().b + 5 * ILL)
    fitted = BayesianDiscriminant("lda").fit(X, Y)
    assert (fitted.n_features_in_, list(fitted.feature_names_in_)) == (4, list(X))
    assert X.columns[fitted.feature_importances_.argmax()] == "b"
    assert list(SelectFromModel(fitted).fit(X, Y).get_feature_names_out()) == ["b"]
    expected = fitted.predict_proba(X)
    fitted.feature_names_in_ = None  # as shap does, before it passes arrays
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(fitted.predict_proba(X.to_numpy()), expected)


@pytest.mark.parametrize(
    ("rows", "options", "stored"),
    [
        (2, {}, False),
        (3, {}, True),
        (1, {"sample_weight": np.full(60, 3)}, True),
        (6, {"groups": ROWS // 3}, False),
    ],
)
def test_level_of_under_three_subjects_is_not_saved(tmp_path, rows, options, stored):
    X = noise().assign(job=np.where(rows > ROWS, "astronaut", np.where(ROWS % 2, "cook", "nurse")))
    BayesianDiscriminant().fit(X, Y, **options).save(tmp_path / "model.nc")
    assert (b"astronaut" in (tmp_path / "model.nc").read_bytes()) == stored
    assert ("astronaut" in load(tmp_path / "model.nc").fitted_.levels[3]) == stored


def test_unnamed_index_of_integers_may_name_subjects():
    with pytest.raises(InputError, match="groups='index'"):
        evaluate(RULE, replicates(ROWS // 3).set_axis(ROWS // 3), Y)
    assert evaluate(RULE, noise().set_axis(ROWS % 30), Y).design.n_groups is None  # from concat
    assert evaluate(RULE, noise().iloc[ROWS // 3], Y).design.n_groups == 10  # copies


def test_another_rule_is_told_that_it_gets_the_subjects():
    X = noise().assign(patient=ROWS // 3)
    assert "X holds 'patient' (the groups)" in str(evaluate(LogisticRegression(), X, Y))
    assert "X holds" not in str(evaluate(LogisticRegression(), X.set_index("patient"), Y))


def test_measurement_that_pandas_made_a_category_for_its_non_answers():
    X = noise().assign(age=pd.Categorical(["Declined"] * 6 + [*(20 + ROWS[6:] * 7 % 25)]))
    with pytest.raises(InputError, match="'Declined' is not a number"):
        evaluate(RULE, X, Y)
    fitted = BayesianDiscriminant("naive", missing="Declined").fit(X, Y)
    assert "age" in fitted.fitted_.schema.measurements
