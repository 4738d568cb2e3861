"""The evidence for a row, and its next measurement."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import entr

from bayes_pp import BayesianDiscriminant, InputError
from bayes_pp.analysis.shapley import Coalitions


@pytest.mark.parametrize(
    "settings",
    [{}, {"model": "qda", "rule": "plug-in", "class_prior": {"a": 0.7, "b": 0.2, "c": 0.1}}],
)
def test_evidence_is_the_mean_over_all_orders_of_revealing_the_features(mixed, settings):
    X, y = mixed
    classifier = BayesianDiscriminant(**settings).fit(X, y)
    why = classifier.explain(X)
    logs = np.sort(classifier.predict_log_proba(X))
    np.testing.assert_allclose(why["log_odds"], logs[:, -1] - logs[:, -2], atol=1e-9)
    np.testing.assert_allclose(why["evidence"].sum("feature") + why["prior"], why["log_odds"])
    assert (why["likeliest"] == classifier.predict(X)).all() and not why["error"].any()
    orders = np.array(list(permutations(range(5)))).argsort(axis=1)
    shown = orders[:, None] < np.arange(6)[:, None]  # (order, step, feature)
    for row in 0, (X["dose"] == "<0.5").argmax(), X["size"].isna().argmax():
        copies = X.iloc[[row] * 720].astype(object).where(shown.reshape(-1, 5), np.nan)
        logs = pd.DataFrame(classifier.predict_log_proba(copies), columns=classifier.classes_)
        odds = logs[why["likeliest"][row].item()] - logs[why["against"][row].item()]
        steps = np.diff(odds.to_numpy().reshape(120, 6))
        expected = np.take_along_axis(steps, orders, axis=1).mean(axis=0)
        np.testing.assert_allclose(why["evidence"][row], expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_sampled_shares_are_within_their_stated_errors(seed):
    rng, size = np.random.default_rng(seed), 12
    weights, known = rng.normal(size=(size, 50)), rng.random((50, size)) < 0.9
    found = []
    for pairs in 2**11, 200:
        coalitions = Coalitions.of(size, pairs, rng)
        values, totals = (
            np.tanh(sets @ (weights * known.T)) for sets in (coalitions.sets, np.ones(size))
        )
        found.append(coalitions.shares(values, known))
    (exact, _), (shares, errors) = found
    np.testing.assert_allclose(shares.sum(axis=1), totals)
    assert not shares[~known].any()
    assert 0.7 < np.sqrt(np.mean((shares - exact) ** 2) / np.mean(errors**2)) < 1.2


def test_a_row_is_explained_alike_alone_and_among_others(gaussian_classes):
    X, y = gaussian_classes((30, 30), 14)
    X[:, 3], X[0, 5] = 1, np.nan
    classifier = BayesianDiscriminant("qda").fit(X, y)
    among, alone = (classifier.explain(rows, pairs=60)["evidence"] for rows in (X, X[:1]))
    np.testing.assert_allclose(among[0], alone[0], atol=1e-8)
    assert not among[:, 3].any() and among[0, 5] == 0
    with pytest.raises(InputError, match="39 or more"):
        classifier.explain(X, pairs=5)


def test_the_information_is_that_of_the_true_classes():
    rng, y = np.random.default_rng(0), np.arange(200_000) % 2
    # The second feature tells only once the first is known, and then within a narrow range.
    first, category = 20 * rng.normal(size=len(y)), rng.random(len(y)) < 0.2 + 0.5 * y
    X = pd.DataFrame({"a": first, "b": first + rng.normal(size=len(y)) + 2 * y, "c": category})
    classifier = BayesianDiscriminant("lda", class_prior={0: 0.8, 1: 0.2}).fit(X, y)
    rows = pd.DataFrame({"a": [15.0, np.nan], "b": np.nan, "c": [None, None]})
    bits, prior = classifier.next_measurement(rows).to_numpy(), np.array([[0.8], [0.2]])

    def information(likelihoods):
        joint = prior * likelihoods / likelihoods.sum(axis=1, keepdims=True)
        return (entr(prior).sum() + entr(joint.sum(axis=0)).sum() - entr(joint).sum()) / np.log(2)

    measured = information(stats.norm.pdf(np.linspace(-8, 10, 999), [[0], [2]]))
    asked = information(np.array([[0.8, 0.2], [0.3, 0.7]]))
    np.testing.assert_allclose(bits, [[0, measured, asked], [0, 0, asked]], atol=0.012)


def test_only_gaps_are_worth_measuring(mixed):
    X, y = mixed
    classifier = BayesianDiscriminant().fit(X, y)
    bits = classifier.next_measurement(X)
    np.testing.assert_array_equal(bits > 0, X.isna())
    row = X["size"].isna().argmax()
    np.testing.assert_allclose(classifier.next_measurement(X.iloc[[row]])[0], bits[row], atol=1e-8)
    nothing = classifier.next_measurement(X.iloc[:1].astype(object).mask(np.ones((1, 5), bool)))
    assert nothing.idxmin("feature") == "noise"


def test_a_censored_value_is_shown_with_its_sign():
    cells = [">=3", ">3", "<=3", "<3", ">=0", "<=0", "<0.5", "3"]
    classifier = BayesianDiscriminant("lda").fit([[0], [2], [7], [9]], list("aabb"))
    why = classifier.explain([[cell] for cell in cells])
    assert why["value"].values.ravel().tolist() == cells
