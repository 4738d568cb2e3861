"""The class shares of a batch."""

import json
import pickle
import tracemalloc
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_pp import BayesianDiscriminant, InputError, load, plots, write_report

CENTRES = np.array([[0, 0, 0], [2, 0, 0], [0, 2, 0], [0, 0, 12.0]])
FILES = Path(__file__).parents[1] / "storage"


def draw(counts, seed=0, apart=1):
    y = np.arange(len(counts)).repeat(counts)
    return apart * CENTRES[y] + np.random.default_rng(seed).normal(size=(len(y), 3)), y


def ends(result):
    return np.array([[one.lower, one.estimate, one.upper] for one in result.prevalence.values()]).T


def covers(result, shares):
    lower, _, upper = ends(result)
    return bool(((lower <= shares) & (shares <= upper)).all())


@pytest.fixture(scope="module")
def clf():
    return BayesianDiscriminant().fit(*draw([60, 60, 60]))


@pytest.fixture(scope="module")
def batch(clf):
    return clf.estimate_prevalence(draw([240, 45, 15], 1)[0])


@pytest.mark.parametrize("model", ["stacked", "lda", "qda", "naive"])
def test_the_shares_are_nearer_the_truth_than_counts_of_decisions(model):
    truth = np.array([0.85, 0.1, 0.05])
    found = []
    for seed in range(6):
        clf = BayesianDiscriminant(model).fit(*draw([150, 150, 150], seed))
        X, _ = draw([1700, 200, 100], 10 + seed)
        result = clf.estimate_prevalence(X)
        assert result.is_mixture
        found.append([*ends(result), np.bincount(clf.predict(X)) / len(X)])
    lower, estimated, upper, counted = np.swapaxes(found, 0, 1)
    assert ((lower <= truth) & (truth <= upper)).sum() >= 15  # of 18
    assert abs(estimated - truth).mean() < abs(counted - truth).mean() / 3


def test_distinct_classes_give_the_dirichlet_of_their_counts():
    clf = BayesianDiscriminant().fit(*draw([200, 200, 200], apart=10))
    shares = clf.estimate_prevalence(draw([30, 10, 0], 1, 10)[0]).idata.posterior["known_shares"]
    exact = stats.dirichlet([31, 11, 1])
    np.testing.assert_allclose(shares.mean(["chain", "draw"]), exact.mean(), atol=0.01)
    np.testing.assert_allclose(shares.std(["chain", "draw"]), np.sqrt(exact.var()), rtol=0.12)


def test_a_huge_batch_leaves_the_doubt_about_the_classifier():
    X, _ = draw([10_000, 10_000], 1)
    widths = []
    for size in 20, 500:
        result = BayesianDiscriminant("lda").fit(*draw([size, size])).estimate_prevalence(X)
        assert covers(result, 0.5)
        widths.append(np.ptp(ends(result)[:, 0]))
    assert widths[0] > 3 * widths[1] > 0.1


@pytest.mark.parametrize("seed", range(4))
def test_a_huge_batch_of_distinct_classes_reaches_no_false_mode(seed):
    def heavy_tailed(counts, seed):
        y = np.arange(3).repeat(counts)
        return 3 * CENTRES[y] + np.random.default_rng(seed).standard_t(5, (len(y), 3)), y

    clf = BayesianDiscriminant("lda").fit(*heavy_tailed([200, 200, 200], seed))
    result = clf.estimate_prevalence(heavy_tailed([4000, 10_000, 6000], seed + 9)[0])
    np.testing.assert_allclose(ends(result)[1], [0.2, 0.5, 0.3], atol=0.015)


@pytest.mark.parametrize("scored", [True, False])
def test_nuts_on_the_pymc_model_agrees_with_the_fast_path(batch, scored):
    from bayes_pp.mcmc.backends.flat import FlatModel
    from bayes_pp.mcmc.backends.interpreted import interpreted
    from bayes_pp.mcmc.backends.nuts import backend_for, run_nuts
    from bayes_pp.mcmc.settings import Settings

    if not scored:
        batch = BayesianDiscriminant("lda").partial_fit(*draw([60, 60, 60]))
        batch = batch.estimate_prevalence(draw([240, 45, 15], 1)[0])
    with interpreted():
        model = batch.to_pymc()
    backend = backend_for(model, FlatModel.of(model, ["known_shares"]), "auto")
    slow, _ = run_nuts(backend, Settings(), np.random.default_rng(0))
    fast = batch.idata.posterior
    assert arviz.rhat(batch.idata)["known_shares"].max() < 1.02
    slow, fast = (np.asarray(one["known_shares"]).reshape(-1, 3) for one in (slow, fast))
    assert (abs(slow.mean(axis=0) - fast.mean(axis=0)) < 0.15 * fast.std(axis=0)).all()
    np.testing.assert_allclose(slow.std(axis=0), fast.std(axis=0), rtol=0.12)


def test_an_unknown_class_gets_its_share_and_is_announced(clf, batch):
    result = clf.estimate_prevalence(draw([100, 30, 20, 50], 1)[0])
    assert result.unknown.lower < 0.25 < result.unknown.upper
    assert covers(result, np.array([0.5, 0.15, 0.1]))
    assert ends(result)[1].sum() + result.unknown.estimate == pytest.approx(1)
    assert not result.is_mixture
    assert "not a mixture" in result.headline
    assert batch.is_mixture
    assert batch.unknown.estimate < 0.02


def test_a_batch_of_nothing_but_an_unknown_class(clf):
    unknown = clf.estimate_prevalence(draw([0, 0, 0, 2000], 1)[0]).unknown
    # All rows are unusual, so the known share is about exponential, with mean 1 / rows.
    assert 1 - unknown.lower == pytest.approx(-np.log(0.025) / 2000, rel=0.3)
    assert unknown.lower < unknown.estimate < unknown.upper


def test_outliers_in_training_do_not_hide_an_unknown_class():
    X, y = draw([60, 60, 60])
    X[::15, 2] = 40
    new, _ = draw([100, 30, 20, 150], 1)
    new[150:] += [0, 8, -12]
    unknown = BayesianDiscriminant().fit(X, y).estimate_prevalence(new).unknown
    assert 0.3 < unknown.lower < 0.5  # a lower bound, since some pass for a known class


def test_rows_between_the_classes_are_no_mixture_of_them():
    clf = BayesianDiscriminant().fit(*draw([60, 60], apart=1.7))
    hybrids = np.random.default_rng(1).normal([1.7, 0, 0], [0.5, 1, 1], (200, 3))
    assert "lie between" in clf.estimate_prevalence(hybrids).headline


def test_a_batch_that_lacks_the_telling_feature_says_little():
    clf = BayesianDiscriminant().fit(*draw([60, 60], apart=1.7))
    X, _ = draw([150, 50], 1, 1.7)
    X[:, 0] = np.nan
    result = clf.estimate_prevalence(X)
    assert result.is_mixture
    assert np.ptp(ends(result)[:, 0]) > 0.6
    assert np.ptp(ends(clf.estimate_prevalence(X * np.nan))[:, 0]) > 0.9


def test_categories_missing_values_and_detection_limits():
    def table(counts, seed):
        X, y = draw(counts, seed)
        frame = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 2] > 0, "up", "down")})
        frame["c"] = ["<0" if value < 0 else f"{value:.3f}" for value in X[:, 1]]
        frame.loc[::9, "a"] = np.nan
        return frame, y

    clf = BayesianDiscriminant().fit(*table([80, 80, 80], 0))
    assert covers(clf.estimate_prevalence(table([60, 30, 210], 1)[0]), np.array([0.2, 0.1, 0.7]))


def test_replicates_count_as_one_subject(clf):
    X, _ = draw([30, 10, 5], 1)
    subjects = np.arange(45).repeat(np.where(np.arange(45) < 30, 1, 8))
    result = clf.estimate_prevalence(X[subjects], groups=subjects)
    once = clf.estimate_prevalence(X)
    np.testing.assert_allclose(ends(result), ends(once), atol=0.02)
    np.testing.assert_allclose(result.proba, once.proba[subjects], atol=0.02)
    assert (result.n_rows, result.n_subjects) == (150, 45)


def test_rows_are_judged_by_the_batchs_shares(clf, batch):
    X, y = draw([240, 45, 15], 1)
    expected = clf.with_class_prior(dict(enumerate(ends(batch)[1] / ends(batch)[1].sum())))
    np.testing.assert_allclose(batch.proba, expected.predict_proba(X), atol=0.1)
    assert (batch.proba.argmax(axis=1) == y).mean() > clf.score(X, y) + 0.05


def test_several_batches_in_one_table(clf, tmp_path):
    X = np.vstack([draw([90, 5, 5], 1)[0], draw([5, 45, 0, 50], 2)[0]])
    result = clf.estimate_prevalence(X, by=["May"] * 100 + ["<June>"] * 100)
    np.testing.assert_allclose(
        ends(result.by["May"]), ends(clf.estimate_prevalence(X[:100])), atol=0.03
    )
    np.testing.assert_array_equal(result.proba[:100], result.by["May"].proba)
    assert not json.loads(json.dumps(result.to_dict()))["by"]["<June>"]["is_mixture"]
    assert result.idata.posterior["prevalence_by"].dims[2:] == ("batch", "class_label")
    assert "no mixture" in plots.prevalence(result).get_legend().get_texts()[0].get_text()
    write_report(result, tmp_path / "page.html")
    assert "&lt;June&gt;: 100 rows" in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="by"):
        clf.estimate_prevalence(X, by=[1, 2])


def test_a_saved_model_answers_alike_and_holds_no_rows_own_scores(clf, batch, tmp_path):
    clf.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    again = loaded.estimate_prevalence(draw([240, 45, 15], 1)[0])
    np.testing.assert_allclose(ends(again), ends(batch), atol=1e-6)
    assert loaded.fitted_.stack.baseline.counts.sum(axis=1).min() >= 3


def test_a_pickled_single_model_holds_its_baseline_and_no_row():
    X, y = draw([60, 60, 60])
    pickled = pickle.dumps(BayesianDiscriminant("lda").fit(X, y))
    assert X[5].tobytes() not in pickled
    assert pickle.loads(pickled).estimate_prevalence(X).notes == []


def test_a_frozen_file_keeps_its_baseline():
    clf = load(FILES / "format_2" / "baseline.nc")
    result = clf.estimate_prevalence(pd.DataFrame(draw([240, 45, 15], 1)[0], columns=list("abc")))
    assert covers(result, np.array([0.8, 0.15, 0.05]))
    assert result.notes == []


def test_a_model_without_held_out_scores_is_cautious_and_says_to_refit():
    X, y = draw([60, 60, 60])
    new, _ = draw([1600, 300, 100], 1)
    result = BayesianDiscriminant("lda").partial_fit(X, y).estimate_prevalence(new)
    assert covers(result, np.array([0.8, 0.15, 0.05]))
    assert "refit" in result.notes[0]


def test_memory_grows_with_the_rows_and_not_with_rows_times_draws():
    clf = BayesianDiscriminant("lda").fit(*draw([60, 60, 60]))
    X, _ = draw([150_000, 40_000, 10_000], 1)
    tracemalloc.start()
    result = clf.estimate_prevalence(X)
    assert result.proba.shape == (200_000, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * len(X)
    assert covers(result, np.array([0.75, 0.2, 0.05]))
