"""The quick ways to a prediction give what the general ones do."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import softmax

from bayes_pp import BayesianDiscriminant
from bayes_pp.classifier.decisions import decide
from bayes_pp.core.cells.numbers import Notation
from bayes_pp.core.density import normalise
from bayes_pp.core.observations import Observations
from bayes_pp.densities.gaussian import conditional


@pytest.mark.parametrize("offset", [0, 100, 1e9])
@pytest.mark.parametrize(("features", "classes"), [(1, 2), (6, 4), (400, 3)])
def test_the_linear_rule_agrees_with_the_distances(features, classes, offset):
    rng = np.random.default_rng(0)
    y = np.arange(60) % classes
    X = rng.normal(size=(60, features)) + y[:, None] / features**0.5 + offset
    new = rng.normal(size=(20, features)) + offset
    fitted = BayesianDiscriminant("lda", rule="plug-in").fit(X, y)
    # One incomplete row sends its whole block the general way.
    general = fitted.predict_proba(np.vstack([new, np.full(features, np.nan)]))
    np.testing.assert_allclose(fitted.predict_proba(new), general[:-1], rtol=1e-6)
    np.testing.assert_allclose(general[-1], 1 / classes)


@pytest.mark.parametrize("model", ["qda", "lda", "naive", "stacked"])
def test_the_least_atypicality_is_the_least(model):
    rng = np.random.default_rng(0)
    y = np.repeat(range(4), [4, 12, 60, 900])
    X = rng.normal(size=(len(y), 3)) * (1 + y[:, None] / 4) + y[:, None] / 2
    new = rng.normal(size=(3000, 3)) * rng.lognormal(0, 2, (3000, 1))
    fitted = BayesianDiscriminant(model).fit(X, y)
    least = fitted.fitted_.stack.least_atypicality(Observations(new))
    np.testing.assert_allclose(least, fitted.atypicality(new).min(axis=1), rtol=0, atol=1e-12)


def test_two_classes_are_normalised_like_any_number():
    logs = np.array([[0, 3, -700, 900, -np.inf, 1], [0, -2, 0, 0, 5, -np.inf]])
    expected = softmax(logs + np.log([[1], [3]]), axis=0)
    np.testing.assert_allclose(normalise(logs, np.array([[1], [3]])), expected)


@pytest.mark.parametrize("classes", [2, 5])
def test_a_tie_goes_to_the_first_class(classes):
    probabilities = np.random.default_rng(0).integers(3, size=(500, classes)) / 10
    assert (decide(probabilities, None, None) == probabilities.argmax(axis=1)).all()


@pytest.mark.parametrize("class_prior", ["estimated", {0: 0.9, 1: 0.1}, {0: 0, 1: 1}])
def test_the_decision_is_the_most_probable_class(gaussian_classes, class_prior):
    X, y = gaussian_classes((20, 30), gaps=0.2)
    rule = BayesianDiscriminant("lda", rule="plug-in", class_prior=class_prior).fit(X, y)
    np.testing.assert_array_equal(rule.predict(X), rule.predict_proba(X).argmax(axis=1))


def test_padding_rows_to_one_count_of_gaps_changes_nothing(gaussian_classes, monkeypatch):
    X, y = gaussian_classes((30, 30), features=6, gaps=0.2)
    X = np.where(X < -1, "<-1", X.astype(object))

    def answers():
        rule = BayesianDiscriminant("qda").fit(X, y)
        return np.hstack([rule.predict_proba(X), rule.transform(X)])

    padded = answers()
    monkeypatch.setattr(conditional, "_FEW_NUMBERS", 0)
    np.testing.assert_allclose(padded, answers(), atol=1e-10)


@pytest.mark.parametrize("odd", ["<<5", "--5", "<=2", "< 2", "<LOD", "<5%", "<9", "-1,5", "NA"])
def test_cells_that_are_only_cast_are_read_like_any_other(odd):
    notation = Notation(missing=("<9",))
    cells = pa.chunked_array([["1.5", "-2", "<0.5", "<-1e2", "", odd]])
    np.testing.assert_equal(tuple(notation.parse(cells)), tuple(notation._parse_spelt(cells)))
