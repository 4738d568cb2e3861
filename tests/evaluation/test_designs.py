"""What a design must not get wrong: pooled scores, copies of rows, and any estimator."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate
from bayes_pp.classifier.repeats import find_copies

X, y = load_iris(return_X_y=True)
NEAREST = KNeighborsClassifier(1)


def holds(found, value):
    return found.lower <= value <= found.upper


def oversampled(seed=0):
    """Noise: 100 common rows, and 10 rare ones copied 10 times."""
    rows = np.r_[np.arange(100), np.tile(np.arange(100, 110), 10)]
    return np.random.default_rng(seed).normal(size=(110, 6)).round(2)[rows], rows >= 100


@pytest.mark.parametrize("positives", [20, 13, 4])
@pytest.mark.parametrize(
    "design", [{"cv": "loo"}, {"cv": 10}, {"cv": "loo", "groups": np.arange(40) // 2}]
)
def test_a_constant_classifier_is_at_chance(design, positives):
    truth = np.arange(40) < positives
    result = evaluate(DummyClassifier(), X[:40], truth, random_state=0, **design)
    assert result.auc.estimate == 0.5
    assert holds(result.balanced_accuracy, 0.5)
    assert all(holds(share, positives / 40) for share in result.calibration.observed)


def test_leave_one_out_auc_of_noise_is_a_half():
    rng, rule = np.random.default_rng(0), BayesianDiscriminant("lda", prior="reference")
    truth = np.arange(90) < 30
    areas = [evaluate(rule, rng.poisson(1, (90, 1)), truth, cv="loo").auc for _ in range(30)]
    values = [area.estimate for area in areas]
    assert np.mean(values) == pytest.approx(0.5, abs=3 * np.std(values) / np.sqrt(30))
    assert sum(holds(area, 0.5) for area in areas) >= 26


def test_leave_one_out_below_chance_gives_way_and_still_pairs():
    result = compare({"guess": DummyClassifier(), "lda": LDA()}, X[::3], y[::3], cv="loo")
    assert holds(result["guess"].pcc, 1 / 3)
    assert "guess: Leave-one-out scored below chance (PCC 0.000)" in " ".join(result.notes)
    gain = result["lda"].pcc.estimate - result["guess"].pcc.estimate
    assert result.difference("lda", "guess").estimate == pytest.approx(gain)


def test_auc_under_cross_validation_ranks_within_folds():
    result = evaluate(LDA(), X[50:, :2], y[50:], cv=5, random_state=0)
    held = result.predictions
    folds = [held.fits == fit for fit in range(5)]
    areas = [metrics.roc_auc_score(held.truth[own], held.proba[own, 1]) for own in folds]
    assert result.auc.estimate == pytest.approx(np.mean(areas))


def test_folds_in_time_are_never_dealt_afresh():
    splitter = TimeSeriesSplit(25, test_size=1)
    result = evaluate(GaussianNB(), X[:60], np.arange(60) % 2, cv=splitter)
    assert "no fit was tested on both" in result.auc.withheld


def test_a_result_is_not_moved_by_its_data():
    rule, own = BayesianDiscriminant("lda", prior="reference"), X[:, :2].copy()
    before, after = (evaluate(rule, own, y, cv="loo") for _ in range(2))
    area = before.auc.estimate
    own[:] = 0
    assert pickle.loads(pickle.dumps(after)).auc.estimate == area


@pytest.mark.parametrize(
    "design", [{}, {"cv": 5}, {"cv": StratifiedKFold(5)}, {"groups": np.arange(200) // 2 % 70}]
)
def test_copies_stay_together(design):
    noise, truth = oversampled()
    result = evaluate(NEAREST, noise, truth, random_state=0, **design)
    assert result.recall[True].estimate < 0.7
    assert "90 rows repeat another" in result.notes[0]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, sparse.csr_array, "mixed"])
def test_copies_are_found_in_any_table(form):
    noise, truth = oversampled()
    if form == "mixed":
        table = pd.DataFrame(noise).mask(noise > 2)
        table[0] = [value if value > 0 else "<0.5" for value in noise[:, 0]]
        table[1] = pd.Categorical(np.where(noise[:, 1] > 0, "a", "b"))
        table[2] = pd.Series(np.where(noise[:, 2] > 0, "yes", None), dtype="string")
    else:
        table = form(noise)
    copies = find_copies([table], truth.astype(int))
    assert copies.tolist() == [*range(100), *np.tile(range(100, 110), 10)]


def test_copies_across_a_given_test_set_are_parted():
    noise, truth = oversampled()
    order = np.random.default_rng(0).permutation(200)
    train, test = order[:120], order[120:]
    result = evaluate(NEAREST, noise[train], truth[train], test=(noise[test], truth[test]))
    assert result.recall[True].estimate < 0.7
    assert "equalled a training row" in result.notes[-1]
    assert "flatters" in evaluate(NEAREST, noise, truth, test=(noise, truth)).notes[-1]


@given(
    st.integers(0, 999), st.integers(1, 6), st.integers(2, 5), st.integers(20, 400), st.booleans()
)
def test_natural_ties_are_no_copies(seed, columns, levels, n, one_hot):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n)
    table = pd.DataFrame(rng.binomial(levels - 1, 0.3 + 0.3 * truth[:, None], (n, columns)))
    assert find_copies([pd.get_dummies(table.astype(str)) if one_hot else table], truth) is None


def test_iris_keeps_its_ties():
    assert all(find_copies([X[:, :columns]], y) is None for columns in (1, 2, 3, 4))


def test_a_frozen_estimator_is_not_refitted():
    fitted = BayesianDiscriminant("lda", prior="reference").fit(X[::12, :2], y[::12])
    result = evaluate(FrozenEstimator(fitted), X[1::3, :2], y[1::3], cv="loo")
    assert result.predictions.proba == pytest.approx(fitted.predict_proba(X[1::3, :2]))


def test_a_stack_of_scikit_learn_is_a_classifier():
    stack = StackingClassifier([("lda", LDA()), ("naive", GaussianNB())], cv=2)
    assert evaluate(stack, X, y, random_state=0).pcc.estimate > 0.9


@pytest.mark.parametrize("design", [{}, {"cv": 3}])
def test_a_precomputed_kernel_equals_the_kernel(design):
    given = evaluate(
        SVC(kernel="precomputed"), X[:140] @ X[:140].T, y[:140], random_state=0, **design
    )
    own = evaluate(SVC(kernel="linear"), X[:140], y[:140], random_state=0, **design)
    assert np.array_equal(given.predictions.predicted, own.predictions.predicted)


class Checked(GroupKFold):
    def split(self, X, y=None, groups=None):
        assert np.array_equal(groups, np.asarray(X)[:, 0])
        return super().split(X, y, groups)


@pytest.mark.parametrize(
    "rule",
    [
        CalibratedClassifierCV(LDA(), cv=Checked(2)),
        TunedThresholdClassifierCV(LDA(), cv=Checked(2), thresholds=5),
        make_pipeline(
            SequentialFeatureSelector(LDA(), n_features_to_select=1, cv=Checked(2)), LDA()
        ),
        GridSearchCV(CalibratedClassifierCV(LDA(), cv=Checked(2)), {}, cv=Checked(2)),
        GridSearchCV(AdaBoostClassifier(n_estimators=2), {}, cv=Checked(2)),
    ],
)
def test_groups_reach_every_inner_splitter(rule):
    groups = np.arange(100) % 25
    table = np.column_stack([groups, X[50:, 3]])
    assert evaluate(rule, table, y[50:], groups=groups, random_state=0).pcc.estimate > 0.7


def test_a_warning_of_every_fold_is_given_once():
    class Noisy(LDA):
        def fit(self, X, y):
            warnings.warn(f"Only {X.sum()} here.", stacklevel=1)
            return super().fit(X, y)

    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        evaluate(Noisy(), X, y, cv=5)
    assert len(raised) == 1


def test_a_failing_model_check_leaves_the_pcc():
    class Opaque(LDA):
        def sample_posterior(self, *arguments, **options):
            raise RuntimeError("no draws")

    result = evaluate(Opaque(), X, y, check_model=True, random_state=0)
    assert result.headline == evaluate(LDA(), X, y, random_state=0).headline
    assert result.notes[-1].startswith("The model check failed")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_repeating_identifier_keeps_subjects_out_of_a_given_test_set(frame):
    patients, rule = np.arange(48) // 4, DummyClassifier()
    names = [None if row % 12 == 0 else f"p{at}" for row, at in enumerate(patients)]
    X, y = frame({"x": np.sin(np.arange(48)), "patient": names}), patients % 2
    with pytest.raises(InputError, match=r"'patient' has 'p6' in both.*groups=False"):
        evaluate(rule, X[:26], y[:26], test=(X[26:], y[26:]))
    assert evaluate(rule, X[:26], y[:26], test=(X[26:], y[26:]), groups=False).n_test == 22
    result = evaluate(rule, X[:24], y[:24], test=(X[24:], y[24:]))
    assert result.design.n_groups == 6 + 2  # a row without a name stands alone
    assert "'patient' repeats" in str(result)
