"""Whether a value is missing, as evidence."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from bayes_pp import BayesianDiscriminant, importance, load


def noise(rates=(0.0, 1.0), rows=80):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["age", "protein"])
    X.loc[rng.random(rows) < np.array(rates)[y], "protein"] = np.nan
    return X, y


@pytest.mark.parametrize("model", ["stacked", "qda", "lda", "naive"])
def test_it_is_evidence_only_on_request_and_survives_saving(model, tmp_path):
    X, y = noise()
    assert BayesianDiscriminant(model).fit(X, y).score(X, y) < 0.7
    fitted = BayesianDiscriminant(model, missing_indicators=True).fit(X, y)
    assert fitted.score(X, y) == 1
    assert fitted.n_features_in_ == len(fitted.feature_importances_) == 2
    fitted.save(tmp_path / "model.nc")
    np.testing.assert_allclose(
        load(tmp_path / "model.nc").predict_proba(X), fitted.predict_proba(X)
    )


def test_it_equals_a_column_that_the_user_adds():
    X, y = noise((0.2, 0.7))
    own = X.assign(flag=X["protein"].isna())
    expected = BayesianDiscriminant("qda").fit(own, y).predict_proba(own)
    found = BayesianDiscriminant("qda", missing_indicators=True).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, expected)


def test_it_has_its_own_name_in_explanations():
    X, y = noise((0.1, 0.65))
    fitted = BayesianDiscriminant("lda", missing_indicators=True).fit(X, y)
    why = fitted.explain(X[:4])
    assert abs(why["evidence"]).mean("row").idxmax() == "protein missing"
    np.testing.assert_allclose(why["evidence"].sum("feature") + why["prior"], why["log_odds"])
    assert "[protein missing=yes]" in fitted.coefficients().lines[0]
    result = importance(fitted, X, y, cv=3, random_state=0, n_jobs=1)
    assert result.shortlist == ["protein missing"]


def test_columns_that_are_missing_together_count_once():
    X, y = noise((0.2, 0.8))
    wide = X.assign(fat=X["protein"] ** 2)
    row = pd.DataFrame({"age": [0.0], "protein": np.nan, "fat": np.nan})
    fits = [BayesianDiscriminant("naive", missing_indicators=True).fit(one, y) for one in (X, wide)]
    assert fits[1].features_used_[-1] == "protein, fat missing"
    once, twice = (logit(fit.predict_proba(row)[0, 1]) for fit in fits)
    assert twice == pytest.approx(once, abs=0.1)


def test_a_censored_value_is_not_missing():
    X, y = noise((0, 0))
    X["protein"] = X["protein"].astype(object).where(X["protein"] > -1, "<-1")
    fitted = BayesianDiscriminant("lda", missing_indicators=True).fit(X, y)
    assert fitted.features_used_ == ["age", "protein"]
