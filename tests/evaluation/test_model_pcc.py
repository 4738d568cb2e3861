import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_pp import BayesianDiscriminant, InputError, evaluate, model_pcc


def two_normals(n, seed, gap=2.0):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, 1)) + gap * y[:, None], y


def test_the_simulation_matches_the_normal_integral():
    rule = BayesianDiscriminant("lda", rule="plug-in").fit(*two_normals(40, 0))
    grid = np.linspace(-1, 3, 4001)
    boundary = grid[rule.predict(grid[:, None]).argmax()]
    draws = rule.sample_posterior(draws=4000, chains=1)["posterior"].isel(chain=0)
    z = (boundary - draws["mu"].values[..., 0]) / np.sqrt(draws["cov"].values[..., 0, 0])
    exact = (draws["class_prior"].values * stats.norm.cdf(z * [1, -1])).sum(axis=1)
    found = model_pcc(rule, draws=500, random_state=0)
    assert found.uncorrected == pytest.approx(exact.mean(), abs=4 * exact.std() / np.sqrt(400))
    # Calibration may widen the posterior, at most to the error of a share of the 40 rows.
    assert 0.9 * exact.std() < found.pcc.draws.std() < np.sqrt(0.84 * 0.16 / 40)


def test_a_rule_fitted_to_noise_is_not_flattered():
    X, y = np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 2
    found = model_pcc(BayesianDiscriminant("qda").fit(X, y), draws=100, random_state=0)
    assert found.uncorrected > 0.7
    assert found.pcc.estimate < found.uncorrected - 0.05


def test_classes_far_apart_keep_an_interval():
    found = model_pcc(BayesianDiscriminant("lda").fit(*two_normals(60, 0, gap=99)), draws=20).pcc
    assert 0.99 < found.lower < found.upper


def test_the_holdout_checks_the_model():
    rule = BayesianDiscriminant().fit(*two_normals(200, 0))
    alike = model_pcc(rule, *two_normals(200, 1), draws=50, random_state=0)
    assert alike.agrees
    assert "Assuming that the model is true" in repr(alike)
    shifted = model_pcc(rule, *two_normals(200, 1, gap=0.5), draws=50, random_state=0)
    assert shifted.agrees is False
    assert "DISAGREES" in repr(shifted)
    assert model_pcc(rule, draws=20).agrees is None


def test_evaluate_checks_a_pipeline_with_a_constant_column_reproducibly():
    X, y = two_normals(80, 0)
    frame = pd.DataFrame({"constant": 0.1, "x": X[:, 0]})
    piped = make_pipeline(
        StandardScaler().set_output(transform="pandas"), BayesianDiscriminant("lda")
    )
    result, again = (evaluate(piped, frame, y, check_model=True, random_state=0) for _ in "12")
    assert result.model_pcc.pcc.lower < stats.norm.cdf(1) < result.model_pcc.pcc.upper
    assert json.dumps(result.to_dict(), allow_nan=False) == json.dumps(again.to_dict())
    assert list(result.summary().index) == ["pcc", "model_pcc"]
    with pytest.raises(InputError, match="holdout"):
        evaluate(piped, frame, y, check_model=True, cv=3)


def test_the_simulated_rows_get_the_gaps_and_limits_of_the_test_rows():
    rule = BayesianDiscriminant("lda").fit(*two_normals(2000, 0, gap=4))
    X, y = two_normals(2000, 1, gap=4)
    X = np.where(X > 0, ">0", X.astype(object))
    X[:800] = np.nan
    found = model_pcc(rule, X, y, draws=20, random_state=0)
    # Half of one class is told apart, in the 60% of rows that have a value.
    assert found.pcc.estimate == pytest.approx(0.4 * 0.5 + 0.6 * 0.75, abs=0.02) and found.agrees


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("columns", [["site", "smokes"], ["site", "dose", "size"]])
def test_categories_are_simulated(mixed, columns):
    X, y = mixed[0][columns], mixed[1]
    rule = BayesianDiscriminant("lda").fit(X[::2], y[::2])
    assert model_pcc(rule, X[1::2], y[1::2], draws=30, rows=200, random_state=0).agrees


def test_there_is_no_figure_where_the_interval_would_miss():
    X, y = np.random.default_rng(0).normal(size=(400, 40)), np.arange(400) % 2
    result = evaluate(BayesianDiscriminant("qda"), X, y, check_model=True, random_state=0)
    assert result.model_pcc.pcc.estimate is None and result.model_pcc.agrees is None
    assert "needs 6,400 training rows" in result.model_pcc.headline
    assert list(result.summary().index) == ["pcc"]
    # One covariance for all classes has far fewer chance differences.
    assert model_pcc(BayesianDiscriminant("lda").fit(X, y), draws=20, rows=100).pcc.lower > 0.3
