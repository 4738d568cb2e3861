"""Values computed with R's MASS 7.3-58.2 on iris."""

import numpy as np
import pytest

from bayes_pp import BayesianDiscriminant

# P(versicolor) for rows 77, 83 and 133, counting from 0.
HOLDOUT = {
    ("lda", "plug-in"): [0.8507395794748, 0.424485725368, 0.9385703070367],
    ("qda", "plug-in"): [0.9264474202566, 0.183261671316, 0.696466175588],
    ("qda", "predictive"): [0.8960506511077, 0.2459123890905, 0.6897773122665],
}
LEFT_OUT = {
    "lda": [0.6569495061567, 0.09924152866042, 0.7876237564214],
    "qda": [0.8209926950728, 0.07133281721538, 0.6631975840532],
}
ROWS = [77, 83, 133]


@pytest.mark.parametrize(("model", "rule"), HOLDOUT)
def test_holdout_probabilities(iris, model, rule):
    X, y = iris
    classifier = BayesianDiscriminant(model, "reference", rule).fit(X[::2], y[::2])
    found = classifier.predict_proba(X[ROWS])[:, 1]
    np.testing.assert_allclose(found, HOLDOUT[model, rule], atol=1e-9, rtol=0)


@pytest.mark.parametrize("model", LEFT_OUT)
def test_leave_one_out_probabilities(iris, model):
    classifier = BayesianDiscriminant(model, "reference", "plug-in", "equal")
    found = classifier.leave_one_out_proba(*iris)[ROWS, 1]
    np.testing.assert_allclose(found, LEFT_OUT[model], atol=1e-9, rtol=0)


def test_textbook_counts(iris):
    """Martinez and Martinez's example: versicolor against virginica on the sepals."""
    X, y = iris[0][50:, :2], iris[1][50:]
    rule = BayesianDiscriminant("qda", "reference", "plug-in", "equal")
    assert (rule.fit(X[::2], y[::2]).predict(X[1::2]) == y[1::2]).sum() == 37
    assert (rule.decide(rule.leave_one_out_proba(X, y)) == y).sum() == 68
