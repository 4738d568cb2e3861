"""What `is_atypical` flags by default."""

import numpy as np
import pytest
from scipy import stats

from bayes_pp import BayesianDiscriminant

CENTRES = np.array([[230, 145, 200], [320, 5, 105], [205, 2, 80], [140, 215, 100], [320, 38, 57]])
DEVIATIONS = np.array([[12, 9, 13], [80, 0.4, 45], [9, 0.1, 3], [18, 40, 18], [25, 3, 1]])


def stones(counts, rng):
    """Trace elements of five sources, whose spreads differ widely."""
    y = np.repeat(np.arange(5), counts)
    return CENTRES[y] + DEVIATIONS[y] * rng.standard_t(6, (len(y), 3)), y


@pytest.mark.parametrize("tiny", [1, 3])
def test_a_tiny_class_does_not_make_a_far_row_typical(tiny):
    far = [[9, 11, 1], [6, 400, 350]]
    caught = []
    false_alarms = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        classifier = BayesianDiscriminant().fit(*stones([40, 12, 35, 60, tiny], rng))
        caught.append(classifier.is_atypical(far))
        new, _ = stones(np.multiply([40, 12, 35, 60, tiny], 5), rng)
        false_alarms.append(classifier.is_atypical(new).mean())
    assert np.mean(caught) > 0.8
    assert np.mean(false_alarms) < 0.01 + 2 * stats.sem(false_alarms)


def test_the_default_level_is_99_percent(iris):
    X, y = iris
    classifier = BayesianDiscriminant().fit(X[y != 1], y[y != 1])
    flagged = classifier.is_atypical(X)
    assert (flagged == (classifier.atypicality(X).min(axis=1) > 0.99)).all()
    assert flagged[y == 1].sum() > classifier.is_atypical(X[y == 1], level=0.999).sum()
