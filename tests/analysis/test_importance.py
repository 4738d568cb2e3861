import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from bayes_pp import BayesianDiscriminant, InputError, evaluate, importance


def test_what_is_lost_is_what_refitting_without_the_feature_loses(gaussian_classes):
    X, y = gaussian_classes((40, 40), 3)
    rule, design = BayesianDiscriminant("lda", prior="reference"), {"cv": 4, "random_state": 1}
    result, whole = importance(rule, X, y, **design), evaluate(rule, X, y, **design)
    assert result.all_features.pcc.to_dict() == whole.pcc.to_dict()
    gained = result.by_length[0].log_loss.estimate - whole.log_loss.estimate
    assert result.table["credit"].sum() == pytest.approx(gained)
    for name, worth in result.features.items():
        fewer = evaluate(rule, np.delete(X, int(name), axis=1), y, **design)
        lost = fewer.log_loss.estimate - whole.log_loss.estimate
        assert worth.log_loss_lost.estimate == pytest.approx(lost, abs=0.003)


def test_copies_share_their_credit_and_one_of_them_is_listed():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    signal = rng.normal(size=300) + 2 * y
    X = pd.DataFrame({"a": signal, "b": signal + 0.05 * rng.normal(size=300)})
    X = X.assign(spread=rng.normal(size=300) * (1 + 3 * y), noise=rng.normal(size=300))
    result = importance(BayesianDiscriminant("qda"), X, y, cv=5, random_state=0)
    table = result.table
    assert (table.loc[["a", "b", "spread"], "credit_lower"] > 0.04).all()
    assert (table.loc[["a", "b", "noise"], "log_loss_lost"] < 0.02).all()
    assert sorted(result.shortlist) in (["a", "spread"], ["b", "spread"])


def test_on_noise_the_shortlist_scores_at_chance():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    rule = BayesianDiscriminant("naive")
    results = [importance(rule, rng.normal(size=(40, 30)), y, cv=3, random_state=0) for _ in "1234"]
    assert np.mean([result.short.pcc.estimate for result in results]) < 0.58


def test_the_stack_on_a_mixed_table_with_groups(mixed):
    result = importance(
        BayesianDiscriminant(), *mixed, cv=2, groups=np.arange(150) // 2, random_state=0
    )
    assert list(result.features)[-1] == "noise" and "size" in result.shortlist
    assert result.design.n_groups == 75
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["shortlist"] == result.shortlist
    )
    assert "credit[dose]" in result.summary().index


def test_another_classifier_is_refused(mixed):
    with pytest.raises(InputError, match="Give a BayesianDiscriminant"):
        importance(LogisticRegression(), *mixed)


def test_the_headline_never_denies_a_credit_whose_interval_excludes_zero():
    rng = np.random.default_rng(0)
    y = np.arange(2_000) % 2
    X = pd.DataFrame({"weak": rng.normal(size=len(y)) + 0.4 * y, "noise": rng.normal(size=len(y))})
    result = importance(BayesianDiscriminant("lda"), X, y, cv=3, rope=0.15, random_state=0)
    assert not result.shortlist
    assert result.features["weak"].credit.lower > 0
    assert result.headline.startswith("There is evidence in 'weak', but too little")
