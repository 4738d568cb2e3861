"""Tables, labels, priors and decisions as users give them."""

import datetime
import enum

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import accuracy_score

from bayes_pp import BayesianDiscriminant, InputError, Prior

NAMES = ["a", "b", "c"]


@pytest.mark.parametrize("names", [NAMES, [5, 1, 3], [0, 1, 2]])
def test_pandas_columns_are_matched_by_name(gaussian_classes, names):
    X, y = gaussian_classes()
    frame = pd.DataFrame(X, columns=names)
    classifier = BayesianDiscriminant().fit(frame, y)
    shuffled = frame[names[::-1]].assign(note="text")
    expected = BayesianDiscriminant().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(classifier.predict_proba(shuffled), expected, atol=1e-12)
    with pytest.raises(InputError, match=f"lacks the training features '{names[1]}'"):
        classifier.predict(frame.rename(columns={names[1]: "other"}))


def test_every_kind_of_table_and_gap_gives_the_same_answer(gaussian_classes):
    X, y = gaussian_classes(gaps=0.1)
    expected = BayesianDiscriminant("qda").fit(X, y).predict_proba(X)
    frame = pd.DataFrame(X, columns=NAMES)
    polars = pl.DataFrame(X, schema=NAMES).fill_nan(None)
    with_na = frame.astype("Float64").astype(object)
    tables = [X.tolist(), np.ma.masked_equal(np.nan_to_num(X, nan=99), 99), np.asfortranarray(X)]
    for table in [
        *tables,
        frame.astype("Float64"),
        frame.astype(object),
        polars,
        with_na,
        with_na.to_numpy(),
    ]:
        found = BayesianDiscriminant("qda").fit(table, y).predict_proba(table)
        np.testing.assert_allclose(found, expected, atol=1e-10)
    named = BayesianDiscriminant("qda").fit(frame, pl.Series(y))
    np.testing.assert_allclose(named.predict_proba(polars.select(NAMES[::-1])), expected)
    with pytest.warns(UserWarning, match="by position"):
        named.predict(X)


Colour = enum.Enum("Colour", "BLUE GREEN RED")


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["None", "NA", "01"]),
        pd.Series(["x", "y", "z"], dtype="category"),
        pd.Series([-1, 10**12, 0]),
        pd.Series([1.0, 2.0, 3.0]),
        pd.Series([1, "two", 3.5]),
        pd.Series([(1, "a"), (1, "b"), (2, "a")]),
        pd.Series(list(Colour)),
        pd.Series([datetime.date(2020, month, 1) for month in (3, 2, 1)]),
    ],
)
def test_labels_come_back_as_given(gaussian_classes, labels):
    X, y = gaussian_classes()
    expected = labels.iloc[BayesianDiscriminant("qda").fit(X, y).predict(X)]
    found = BayesianDiscriminant("qda").fit(X, labels.iloc[y]).predict(X)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, 0 * y), "one class"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (X, y[1:]), "49 values for 50 rows"),
        (lambda X, y: (np.where(X > 2, np.inf, X), y), "infinity in '.', row"),
        (lambda X, y: (X * 1e200, y), "too large"),
        (lambda X, y: (X, X[:, 0]), "continuous"),
        (lambda X, y: (X, [np.nan, *map(str, y[1:])]), "y is missing in 1"),
        (
            lambda X, y: (X, pd.Series([None, *map(str, y[1:])], dtype="string")),
            "y is missing in 1",
        ),
        (lambda X, y: (np.tile(X, (30, 1)), np.arange(1500)), "1,500 different labels"),
        (lambda X, y: (pd.DataFrame(X, columns=["a", "b", "a"]), y), "several columns named 'a'"),
        (lambda X, y: (X * 1e-170, y), "too small"),
        (lambda X, y: (X, X[:, 0].astype(object)), "continuous"),
        (lambda X, y: (X, np.ma.masked_equal(y, 0)), "y is missing in 8"),
        (lambda X, y: (pl.LazyFrame(X), y), "collect"),
        (lambda X, y: (X, y, np.full(50, 1e15)), "Scale it down"),
        (lambda X, y: (X, y, -np.ones(50)), "not negative"),
    ],
)
def test_bad_data_name_the_cause_and_lose_nothing(gaussian_classes, change, message):
    X, y = gaussian_classes()
    classifier = BayesianDiscriminant().fit(X, y)
    before = classifier.predict_proba(X)
    with pytest.raises(InputError, match=message):
        classifier.fit(*change(X, y))
    assert (classifier.predict_proba(X) == before).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "qad"}, "Did you mean 'qda'"),
        ({"rule": "plugin"}, "Did you mean 'plug-in'"),
        ({"class_prior": [0.2, 0.3, 0.5]}, "label: probability"),
        ({"class_prior": {0: 0.5, 1: 0.5}}, "no value for '2'"),
        ({"class_prior": {0: 0.5, 1: 0.5, 2: 0.5}}, "sums to 1.5"),
        ({"class_prior": {0: -0.5, 1: 1, 2: 0.5}}, "from 0 to 1"),
        ({"costs": {(0, 7): 1}}, "'7', which is not a class"),
        ({"abstain_below": 90}, "from 0 to 1"),
        ({"sampler": {"draws": 10}}, "no sampler settings"),
        ({"model": "student-t", "inference": "exact"}, "no closed form"),
        ({"model": "hierarchical", "prior": "reference"}, "its own priors"),
        ({"prior": Prior([0, 0], 1)}, "there are 3 features"),
        ({"prior": Prior(0, np.ones((3, 3)))}, "positive definite"),
        ({"prior": Prior(0, 1, mean_weight=0)}, "above 0"),
        ({"model": "lda", "prior": Prior(0, {0: 1, 1: 1, 2: 2})}, "one covariance"),
    ],
)
def test_bad_settings_name_the_cause(gaussian_classes, settings, message):
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant(**settings).fit(*gaussian_classes())


@pytest.mark.parametrize("model", ["naive", "stacked"])
def test_infinity_in_new_rows_is_refused_by_place(gaussian_classes, model):
    classifier = BayesianDiscriminant(model).fit(*gaussian_classes())
    with pytest.raises(InputError, match="infinity in '2', row 1"):
        classifier.predict([[0, np.nan, 0], [0, 0, -np.inf]])


def test_a_prior_made_with_pandas_is_matched_by_name(gaussian_classes):
    X, y = gaussian_classes()
    frame = pd.DataFrame(X, columns=NAMES)
    backwards = frame[NAMES[::-1]]
    means = {k: X[y == k].mean(axis=0) for k in range(3)}
    priors = [
        Prior(means, np.cov(X.T), 5, 5),
        Prior(backwards.groupby(y).mean(), backwards.cov(), 5, 5),
        Prior(
            {k: v[::-1] for k, v in means.items()}, np.cov(X.T[::-1]), 5, 5, features=NAMES[::-1]
        ),
    ]
    found = [BayesianDiscriminant(prior=one).fit(frame, y).predict_proba(frame) for one in priors]
    spelled_out = BayesianDiscriminant().fit(frame, y).member()
    refitted = clone(spelled_out).fit(backwards, y)
    np.testing.assert_allclose(found[1:], [found[0]] * 2)
    np.testing.assert_allclose(refitted.predict_proba(frame), spelled_out.predict_proba(frame))


def test_answers_that_cannot_be_right_are_refused(gaussian_classes):
    X, y = gaussian_classes()
    classifier = BayesianDiscriminant("qda").fit(X, y)
    with pytest.raises(InputError, match="differ in type"):
        classifier.score(X, y.astype(str))
    with pytest.raises(InputError, match="in 3 columns"):
        classifier.decide([[0.2, 0.8]])
    assert "auto prior" in classifier.set_params(prior="reference").describe()


@pytest.mark.parametrize("model", ["qda", "stacked"])
def test_other_class_priors_need_no_refit(gaussian_classes, model):
    X, y = gaussian_classes()
    shares, fitted = {0: 0.7, 1: 0.3, 2: 0.0}, BayesianDiscriminant(model).fit(X, y)
    refitted = BayesianDiscriminant(model, class_prior=shares).fit(X, y)
    moved = fitted.with_class_prior(shares)
    assert (moved.predict_proba(X) == refitted.predict_proba(X)).all()
    np.testing.assert_allclose(moved.predict_proba([[np.nan] * 3]), [[0.7, 0.3, 0]], atol=1e-12)
    assert fitted.class_prior == "estimated"


def test_costs_move_the_threshold_and_abstention_declines(gaussian_classes):
    X, y = gaussian_classes((40, 40))
    labels = np.array(["ill", "well"])[y]
    classifier = BayesianDiscriminant(costs={("ill", "well"): 9}).fit(X, labels)
    ill = classifier.predict_proba(X)[:, 0]
    assert ((classifier.predict(X) == "ill") == (ill > 0.1)).all()
    decided = classifier.set_params(costs=None, abstain_below=0.8).predict(X)
    unsure = (ill > 0.2) & (ill < 0.8)
    assert unsure.any()
    assert [label is None for label in decided] == unsure.tolist()
    assert classifier.score(X, labels) == np.mean(~unsure & ((ill > 0.5) == (y == 0)))


@pytest.mark.parametrize("model", ["qda", "stacked"])
def test_another_class_prior_follows_bayes_rule_in_intervals_too(gaussian_classes, model):
    X, y = gaussian_classes((30, 20))
    even = BayesianDiscriminant(model, class_prior="equal").fit(X, y)
    rare = even.with_class_prior({0: 0.99, 1: 0.01})
    before, after = (one.predict_proba(X)[:, 1] for one in (even, rare))
    np.testing.assert_allclose(after, before / (before + 99 * (1 - before)), atol=1e-9)
    # Each draw shifts likewise, and counts by the row's density under the new prior.
    doubtful = X[abs(before - 0.5) < 0.4]
    drawn = even.sample_proba(doubtful, 20_000, 1)["posterior"]["class_probability"][0, ..., 1]
    density = (drawn + 99 * (1 - drawn)).to_numpy()
    bounds = rare.predict_proba_interval(doubtful, 0.8, 20_000)[:, 1].T
    for bound, level in zip(bounds, (0.1, 0.9), strict=True):
        below = np.average(drawn.to_numpy() / density < bound, axis=0, weights=density)
        np.testing.assert_allclose(below, level, atol=0.015)


@pytest.mark.parametrize("model", ["qda", "stacked"])
def test_weights_that_sum_to_one_are_shares(gaussian_classes, model):
    X, y = gaussian_classes()
    plain, shares = (BayesianDiscriminant(model).fit(X, y, w) for w in (None, np.full(50, 0.02)))
    np.testing.assert_allclose(shares.predict_proba(X), plain.predict_proba(X), atol=1e-9)
    with pytest.raises(InputError, match="sums to 1"):
        BayesianDiscriminant("qda").partial_fit(X, y, sample_weight=np.full(50, 0.02))


def test_costs_name_the_labels_that_fit_is_given_as_class_weight_does(gaussian_classes):
    X, y = gaussian_classes()
    names = np.array(NAMES)[y]
    by_name = BayesianDiscriminant("lda", costs={("b", "c"): 50})
    by_code = BayesianDiscriminant("lda", costs={(1, 2): 50})
    expected = clone(by_name).fit(X, names).predict(X)
    assert (expected != BayesianDiscriminant("lda").fit(X, names).predict(X)).any()
    assert (VotingClassifier([("ours", by_code)]).fit(X, names).predict(X) == expected).all()
    with pytest.raises(InputError, match="'b', which is not a class"):
        VotingClassifier([("ours", by_name)]).fit(X, names)


def test_labels_keep_their_type_when_no_row_is_declined(gaussian_classes):
    X, y = gaussian_classes()
    decided = BayesianDiscriminant("lda", abstain_below=0.2).fit(X, y).predict(X)
    assert accuracy_score(BayesianDiscriminant("lda").fit(X, y).predict(X), decided) == 1
