"""The default model is unsure where it has seen little, and stores no small group of subjects."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from bayes_pp import BayesianDiscriminant
from bayes_pp.core.observations import Rows
from bayes_pp.densities.growing import grow
from bayes_pp.densities.mixture import subclasses


def tiny_study(subjects, replicates, separation, seed):
    """The log loss and the PCC of new subjects."""
    rng = np.random.default_rng(seed)
    y = np.arange(2 * subjects) % 2
    groups = np.arange(len(y)).repeat(replicates)
    centres = rng.normal(size=(len(y), 5)) + separation * y[:, None]
    X = rng.normal(centres[groups], 0.1)
    fitted = BayesianDiscriminant().fit(X, y[groups], groups=groups if replicates > 1 else None)
    truth = np.arange(200) % 2
    new = rng.normal(size=(200, 5)) + separation * truth[:, None]
    return log_loss(truth, fitted.predict_proba(new)), fitted.score(new, truth)


@pytest.mark.parametrize("replicates", [1, 6])
@pytest.mark.parametrize("subjects", [1, 2, 3])
@pytest.mark.filterwarnings("ignore:No class has two groups")
def test_a_few_subjects_make_no_sense_of_noise_but_tell_clear_classes_apart(subjects, replicates):
    assert np.mean([tiny_study(subjects, replicates, 0, seed)[0] for seed in range(12)]) < 0.85
    loss, pcc = tiny_study(subjects, replicates, 6, seed=0)
    assert loss < 0.35
    assert pcc > 0.99


def rarely_measured(seed, features, shift):
    """The first feature is measured in 200 rows of one class and 4 of the other."""
    y = np.arange(400) // 200
    X = np.random.default_rng(seed).normal(size=(400, features))
    X[200:] += [shift, *np.ones(features - 1)]
    X[204:, 0] = np.nan
    return BayesianDiscriminant().fit(X, y)


@pytest.mark.parametrize(("features", "most"), [(1, 0.8), (2, 0.65)])
@pytest.mark.parametrize("seed", range(3))
def test_noise_that_one_class_seldom_shows_is_no_evidence(features, most, seed):
    new = np.full((7, features), 0.5)
    new[:, 0] = np.linspace(-3, 3, 7)
    assert rarely_measured(seed, features, shift=0).predict_proba(new).max() < most


def test_a_clear_difference_that_one_class_seldom_shows_is_evidence():
    proba = rarely_measured(0, 2, shift=6).predict_proba([[0, 0.5], [6, 0.5]])
    assert proba.diagonal().min() > 0.9


def test_a_member_gains_nothing_from_which_class_is_measured_more_often():
    y = np.arange(400) // 200
    X = np.random.default_rng(0).normal(size=(400, 1))
    X[250:] = np.nan
    proba = BayesianDiscriminant().fit(X, y).predict_proba(np.linspace(-2, 2, 9)[:, None])
    assert proba.max() < 0.65


@pytest.mark.parametrize("others", [[0, 0, 0, 0], [0] * 6 + [4] * 6])
@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_one_group_is_still_named(others, seed):
    rng = np.random.default_rng(seed)
    classes = np.array([1, 2, 3, *others])
    groups = np.arange(len(classes)).repeat([8, 8, 8, *[25] * len(others)])
    centres = rng.normal(0, 12, size=(len(classes), 3))
    centres[:3] += 40 * np.eye(3)
    fitted = BayesianDiscriminant().fit(rng.normal(centres[groups]), classes[groups], groups=groups)
    assert fitted.predict(centres[:3]).tolist() == [1, 2, 3]


@pytest.fixture(params=range(3))
def replicates(request):
    """Forty subjects, sorted by class, with 1 to 30 rows each."""
    rng = np.random.default_rng(request.param)
    subjects = np.arange(40).repeat(rng.choice([1, 4, 8, 30], 40))
    X = rng.normal(rng.normal(size=(40, 3))[subjects], 0.05)
    return Rows(X, subjects // 20, None, ("a", "b"), ("p", "q", "r"), subjects=subjects)


def test_no_subject_makes_up_a_cluster(replicates):
    belongs, owners = subclasses(replicates, replicates.X, most=10)
    assert len(owners) > 2
    for cluster in range(len(owners)):
        rows = np.unique_counts(replicates.subjects[belongs == cluster]).counts
        assert len(rows) >= 3
        assert rows.max() < 0.58 * rows.sum()


def test_every_box_holds_three_subjects(replicates):
    X, subjects = replicates.X, replicates.subjects
    in_bag = subjects % 4 != np.arange(4)[:, None]
    forest = grow(replicates, in_bag, np.ones(3), np.random.default_rng(0))
    assert forest.depth > 2
    for tree, used in enumerate(in_bag):
        node = np.full(len(X), tree)
        for _ in range(forest.depth):
            above = X[np.arange(len(X)), forest.feature[node]] > forest.threshold[node]
            node = forest.first_child[node] + above
        assert min(len(set(subjects[used & (node == leaf)])) for leaf in set(node)) >= 3
