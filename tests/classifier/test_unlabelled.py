"""Learning from rows without labels."""

import warnings

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss

from bayes_pp import BayesianDiscriminant, InputError, load
from bayes_pp.densities.semi_supervised import responsibilities
from bayes_pp.mcmc.backends.interpreted import interpreted

CENTRES = 3.5 * np.eye(4, 8) - 1


def clusters(counts, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(seed).normal(size=(len(y), 8))
    return (CENTRES[y] + noise) @ (np.eye(8) + 0.5), y


def messy(counts, seed):
    """With a category, missing values and a detection limit."""
    X, y = clusters(counts, seed)
    rng = np.random.default_rng(seed + 100)
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    frame["d"] = frame["d"].mask(rng.random(len(y)) < 0.2)
    frame["e"] = frame["e"].astype(object).mask(frame["e"] < -5, "<-5")
    frame["site"] = np.where(rng.random(len(y)) < 0.3 + 0.2 * y, "north", "south")
    return frame, y


def loss(model, unlabelled, make=clusters):
    """Of new rows, after three sets of five labelled rows a class."""
    new, truth = make((100,) * 3, 9)
    fits = [
        BayesianDiscriminant(model).fit(*make((5,) * 3, seed), unlabelled=unlabelled)
        for seed in range(3)
    ]
    return np.mean([log_loss(truth, fit.predict_proba(new)) for fit in fits])


@pytest.mark.parametrize("model", ["stacked", "lda"])
@pytest.mark.parametrize("make", [clusters, messy])
def test_clusters_help(model, make):
    assert loss(model, make((80,) * 3, 5)[0], make) < 0.7 * loss(model, None, make)


@pytest.mark.parametrize("model", ["stacked", "lda", "qda"])
@pytest.mark.parametrize("counts", [(260, 20, 20), (80, 80, 80, 80)], ids=["shares", "new class"])
def test_other_rows_do_no_harm_and_leave_the_class_prior(model, counts):
    others = clusters(counts, 5)[0]
    assert loss(model, others) < 1.08 * loss(model, None)
    fit = BayesianDiscriminant(model).fit(*clusters((4, 6, 8), 0), unlabelled=others)
    nothing_known = np.full((1, 8), np.nan)
    np.testing.assert_allclose(fit.predict_proba(nothing_known)[0], np.array([5, 7, 9]) / 21)


def test_em_reaches_the_maximum_of_the_mixture_likelihood():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 2)) + 3 * y[:, None]
    others = rng.normal(size=(1500, 2)) + 3 * (rng.random((1500, 1)) < 0.2)
    fit = BayesianDiscriminant("lda", prior="reference", rule="plug-in", class_prior="equal")
    fit.fit(X, y, unlabelled=others)
    both = np.vstack([X, others])
    weights = np.vstack([np.eye(2)[y], np.zeros((1500, 2))])
    shares = np.full(2, 0.5)
    for _ in range(100):
        means = weights.T @ both / weights.sum(axis=0)[:, None]
        scatter = sum((both - means[k]).T * weights[:, k] @ (both - means[k]) for k in (0, 1))
        cov = scatter / weights.sum()
        logs = np.column_stack([multivariate_normal(m, cov).logpdf(others) for m in means])
        weights[40:] = softmax(logs + np.log(shares), axis=1)
        shares = weights[40:].mean(axis=0)
    np.testing.assert_allclose(fit.predict_proba(others), softmax(logs, axis=1), atol=0.02)


def test_the_stack_reports_their_weight_and_a_saved_one_keeps_it(tmp_path):
    X, y = messy((5,) * 3, 0)
    others = messy((50,) * 3, 1)[0]
    fit = BayesianDiscriminant().fit(X, y, unlabelled=others)
    summary = fit.stack_summary()
    weight = sum(summary[kind] for kind in summary if "unlabelled" in kind)
    assert fit.unlabelled_weight_ == pytest.approx(weight)
    assert weight > 0.3
    assert f"{weight:.0%} on members that use unlabelled rows" in fit.describe()
    assert "unlabelled" not in fit.member().describe()
    assert BayesianDiscriminant().fit(X, y).unlabelled_weight_ == 0
    fit.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    assert loaded.describe() == fit.describe()
    np.testing.assert_array_equal(loaded.predict_proba(others), fit.predict_proba(others))


def test_order_and_units_do_not_matter():
    X, y = clusters((5,) * 3, 0)
    others = clusters((40,) * 3, 1)[0]
    expected = BayesianDiscriminant().fit(X, y, unlabelled=others).predict_proba(others)
    X, others = (1000 + rows[:, ::-1] * np.arange(1, 9) for rows in (X, others))
    fit = BayesianDiscriminant().fit(X[::-1], y[::-1], unlabelled=others[::-1])
    np.testing.assert_allclose(fit.predict_proba(others), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        (np.zeros((5, 3)), "`unlabelled` cannot be used: X has 3 features"),
        (np.full((5, 8), np.inf), "`unlabelled` cannot be used: X holds infinity"),
        (np.r_[np.eye(2, 8), np.full((5, 8), np.nan)], "3 or more rows with values, and has 2"),
    ],
)
def test_bad_rows_are_refused(others, message):
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant().fit(*clusters((5, 5), 0), unlabelled=others)


def test_minus_one_stays_a_class_and_is_questioned_only_where_it_looks_like_a_mark():
    for counts in [(30, 5, 5), (5, 5, 5, 5)]:
        X, y = clusters(counts, 0)
        with pytest.warns(UserWarning, match="give them as `unlabelled`"):
            assert BayesianDiscriminant("lda").fit(X, y - 1).classes_[0] == -1
    for counts in [(30, 5), (9, 9, 9)]:
        X, y = clusters(counts, 0)
        with warnings.catch_warnings(action="error"):
            BayesianDiscriminant("lda").fit(X, y - 1)


def test_to_pymc_sums_the_class_out():
    X, y = clusters((6, 6), 0)
    others = clusters((9, 3), 1)[0][:, :2]
    others[0, 0] = np.nan
    model = BayesianDiscriminant("qda").to_pymc(X[:, :2], y, unlabelled=others)
    point = {
        "mu": np.array([[1.0, -2.0], [-2.0, 1.0]]),
        "cov": np.array([[[3.0, 1.0], [1.0, 2.0]], [[2.0, 0.5], [0.5, 4.0]]]),
        "unlabelled_shares": np.array([0.7, 0.3]),
    }
    with interpreted():
        found = model["unlabelled"].eval(point)
    for row, value in zip(others, found, strict=True):
        seen = ~np.isnan(row)
        logs = [
            multivariate_normal(mu[seen], cov[np.ix_(seen, seen)]).logpdf(row[seen])
            for mu, cov in zip(point["mu"], point["cov"], strict=True)
        ]
        assert value == pytest.approx(logsumexp(logs, b=point["unlabelled_shares"]))


def test_nuts_agrees_with_em_and_keeps_the_class_prior_but_no_row(tmp_path):
    frame, y = messy((15, 15), 0)
    others = messy((90, 30), 1)[0]
    X = frame[["a", "b", "d", "e", "site"]]
    exact = BayesianDiscriminant("lda").fit(X, y, unlabelled=others)
    sampler = {"draws": 300, "tune": 200, "chains": 2}
    sampled = BayesianDiscriminant("lda", inference="nuts", sampler=sampler, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # the chains are short
        sampled.fit(X, y, unlabelled=others)
    assert abs(sampled.predict_proba(others) - exact.predict_proba(others)).mean() < 0.02
    means = sampled.sample_posterior(300, 2)["posterior"].mean(["chain", "draw"])
    assert means["class_prior"][0] == pytest.approx(0.5, abs=0.03)
    assert means["unlabelled_shares"][0] == pytest.approx(96 / 132, abs=0.04)
    sampled.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    np.testing.assert_array_equal(loaded.predict_proba(others), sampled.predict_proba(others))
    assert "_beyond_limit_unlabelled" in sampled.sample_posterior(10, 2)["posterior"]
    with xarray.open_dataset(tmp_path / "model.nc", group="posterior") as saved:
        assert [name for name in saved.variables if "unlabelled" in name] == ["unlabelled_shares"]


@pytest.mark.parametrize("model", ["stacked", "lda"])
def test_rows_in_other_units_are_pointed_out(model):
    X, y = clusters((5,) * 3, 0)
    others = clusters((20,) * 3, 1)[0]
    with pytest.warns(UserWarning, match="unlike every class"):
        BayesianDiscriminant(model).fit(X, y, unlabelled=others * 100)
    with warnings.catch_warnings(action="error"):
        BayesianDiscriminant(model).fit(X, y, unlabelled=others)


def test_rows_to_label_are_in_doubt_and_neither_copies_nor_empty():
    fit = BayesianDiscriminant("lda").fit(*clusters((5,) * 3, 0))
    distinct = clusters((20,) * 3, 1)[0]
    pool = distinct.repeat(5, axis=0) + np.random.default_rng(0).normal(0, 0.01, (300, 8))
    pool = np.vstack([pool, np.full((1, 8), np.nan)])
    chosen = fit.rows_to_label(pool, 12)
    assert len(set(chosen // 5)) == 12
    assert 300 not in chosen
    sureness = fit.predict_proba(pool).max(axis=1)
    assert sureness[chosen].mean() < np.quantile(sureness, 0.25)
    assert sorted(fit.rows_to_label(pool[:3], 12)) == [0, 1, 2]
    with pytest.raises(InputError, match="1 to 1,000 rows"):
        fit.rows_to_label(pool, 0)


def test_a_saved_model_holds_no_unlabelled_row(tmp_path):
    """One row is the extreme of every skewed feature, and alone in being near the third class."""
    X, y = clusters((6,) * 3, 0)
    others = np.exp(np.vstack([clusters((60, 60, 1), 1)[0], np.full(8, -15.0)]) / 4)
    for model in ("stacked", "qda"):
        fit = BayesianDiscriminant(model).fit(np.exp(X / 4), y, unlabelled=others)
        assert fit.unlabelled_weight_ > 0
        fit.save(tmp_path / "model.nc")
        parts = xarray.load_datatree(tmp_path / "model.nc")["bayes_pp"].children.values()
        stored = np.concatenate(
            [a.values.ravel() for part in parts for a in part.data_vars.values()]
        )
        assert abs(stored[:, None] - others.ravel()).min() > 1e-10


def test_a_class_takes_no_share_of_under_three_rows():
    logs = np.log([[0.01, 0.01, 1, 1, 1, 1], [1, 1, 1e-9, 1e-9, 1e-9, 1e-9]])
    shares = responsibilities(logs, np.ones(2), np.ones(6))
    np.testing.assert_allclose(shares.sum(axis=1), [4.02, 0], atol=1e-3)


def test_no_chain_of_an_own_model_swaps_the_classes():
    import pymc as pm

    def log_density(rows, rate):
        return rows.independent(pm.Poisson.dist(rate[rows.y]))

    def counts(data):
        with pm.Model(coords=data.coords) as model:
            rate = pm.Exponential("rate", 0.1, dims=("class_label", "feature"))
            data.observe_density(pm.Dirichlet("class_prior", [1, 1]), log_density, rate=rate)
        return model

    rng = np.random.default_rng(0)
    y = np.r_[np.arange(12) % 2, np.arange(100) < 20]
    X = rng.poisson(3 + 9 * y[:, None], (112, 2)).astype(float)
    fit = BayesianDiscriminant(counts, sampler={"draws": 100, "tune": 100}, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # the chains are short
        fit.fit(X[:12], y[:12], unlabelled=X[12:])
    shares = fit.sample_posterior(100, 4)["posterior"]["unlabelled_shares"].mean("draw")
    np.testing.assert_allclose(shares[:, 1], 26 / 112, atol=0.04)
