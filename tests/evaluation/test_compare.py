import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, learning_curve, score
from bayes_pp.evaluation import default_rules

X, y = load_iris(return_X_y=True)


def paired(only_a, only_b, n):
    rows = np.arange(n)
    return score(np.ones(n, dtype=bool), {"a": rows < only_a, "b": rows >= n - only_b})


@pytest.mark.parametrize("counts", [(9, 2, 50), (0, 0, 20), (1, 30, 1000), (19, 0, 20)])
def test_the_pcc_difference_follows_its_dirichlet(counts):
    only_a, only_b, n = counts
    result = paired(*counts)
    found = result.difference("a", "b")
    alpha = [only_a + 0.5, only_b + 0.5, n - only_a - only_b + 1]
    simulated = np.random.default_rng(0).dirichlet(alpha, 200_000) @ [1, -1, 0]
    assert found.estimate == pytest.approx((only_a - only_b) / n)
    assert [found.lower, found.upper] == pytest.approx(
        np.quantile(simulated, [0.025, 0.975]), abs=0.06 * simulated.std()
    )
    assert found.p_better == pytest.approx(stats.beta.sf(0.5, *alpha[:2]), abs=2e-4)
    assert found.p_equivalent == pytest.approx(np.mean(np.abs(simulated) <= 0.01), abs=0.006)
    assert result.difference("b", "a").lower == pytest.approx(-found.upper)


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [
        ((9, 2, 50), "a is better"),
        ((2, 9, 50), "b is better"),
        ((8, 3, 50), "cannot tell"),
        ((0, 0, 50), "cannot tell"),
        ((5, 5, 5000), "practically equivalent"),
        ((20, 2, 5000), "a is negligibly better"),
    ],
)
def test_verdicts(counts, outcome):
    result = paired(*counts)
    found = result.difference("b", "a")
    assert result.verdict.startswith(f"PCC: {outcome}.")
    assert result.winner == found.winner
    assert (found.winner is None) == (found.lower < 0 < found.upper)
    assert tuple(result.summary().iloc[0][["eti95_lb", "eti95_ub"]]) == (found.lower, found.upper)


def test_a_lower_log_loss_is_better():
    rng = np.random.default_rng(0)
    chance = rng.random(400)
    truth = rng.random(400) < chance
    result = score(truth, {"flat": np.full(400, 0.5), "true": chance})
    found = result.difference("true", "flat", "log_loss")
    assert found.estimate == pytest.approx(result["true"].log_loss.estimate - np.log(2))
    assert found.upper < 0
    assert found.winner == "true"


def test_identical_rules():
    result = compare({"a": LDA(), "b": LDA()}, X, y, random_state=0)
    found = result.difference("a", "b")
    assert found.lower < found.estimate == 0 < found.upper
    assert found.p_better == 0.5
    assert result.difference("a", "b", "log_loss").outcome == "identical"
    assert "same decision on every row" in result.text(full=True)


def test_rules_share_rows_and_disagreements_are_listed():
    rules = {"lda": LDA(), "ridge": RidgeClassifier(), "guess": DummyClassifier()}
    result = compare(rules, X, y, cv=5, random_state=1)
    alone = evaluate(RidgeClassifier(), X, y, cv=5, random_state=1)
    assert result["ridge"].to_dict() == alone.to_dict()
    assert result.winner == "lda"
    assert "methods" in result.verdict
    listed = result.disagreements()
    assert len(listed) >= 100
    assert all(found["truth"] == y[found["row"]] for found in listed)
    assert all(len(set(found["predicted"].values())) > 1 for found in listed)
    json.dumps(result.to_dict(full=True), allow_nan=False)


def test_a_rule_that_cannot_be_fitted_leaves_the_others_running():
    result = compare(default_rules(), X[::6], y[::6], random_state=0)
    assert list(result.evaluations) == ["plug-in", "predictive", "stacked"]
    assert "textbook could not be fitted" in repr(result)
    assert "reference" in result.to_dict()["failures"]["textbook"]
    broken = LDA(solver="none")
    assert "nothing to compare" in repr(compare({"a": broken, "b": LDA()}, X, y))
    with pytest.raises(InputError, match="No rule could be fitted"):
        compare({"a": broken, "b": broken}, X, y)


@pytest.mark.parametrize("rules", [[LDA(), LDA()], {"a": LDA()}, {1: LDA(), "1": LDA()}])
def test_rules_need_names(rules):
    with pytest.raises(InputError, match="dict"):
        compare(rules, X, y)


def test_the_learning_curve_of_plug_in_against_predictive():
    curve = learning_curve(BayesianDiscriminant("qda", prior="reference"), X, y, random_state=0)
    assert curve.names == ["plug-in", "predictive"]
    assert (curve.sizes[0], curve.sizes[-1]) == (6, 120)
    assert curve.curve("plug-in")[0].estimate is None
    assert "could not be fitted" in repr(curve)
    plug_in, predictive = (curve.curve(name, "log_loss") for name in curve.names)
    assert predictive[2].estimate < plug_in[2].estimate / 2
    whole = evaluate(
        BayesianDiscriminant("qda", prior="reference"), X, y, cv=5, repeats=4, random_state=0
    )
    assert curve.curve("predictive")[-1].to_dict() == whole.pcc.to_dict()
    assert curve.idata["posterior"]["pcc"].shape == (4, 1000, 2, 6)
    json.dumps(curve.to_dict(full=True), allow_nan=False)


def test_learning_curve_sizes_count_groups():
    groups = np.arange(150) // 5
    curve = learning_curve(LDA(), X, y, groups=groups, sizes=[3, 12], random_state=0)
    assert [point.design.n_train for point in curve.points] == [15, 60]
    with pytest.raises(InputError, match="only 24 training groups"):
        learning_curve(LDA(), X, y, groups=groups, sizes=[25])


def test_a_named_index_names_the_rows():
    frame = pd.DataFrame(X, index=pd.Index([f"flower {n}" for n in range(150)], name="id"))
    result = compare({"lda": LDA(), "guess": DummyClassifier()}, frame, y, test=(frame, y))
    assert result.to_dict()["disagreements"][0]["row"] == "flower 50"
    assert result.sections(full=True)[-1].table.header[0] == "id"


@pytest.mark.parametrize("asked", [{"costs": {(1, 2): 5}}, {"prevalence": {1: 0.8, 2: 0.2}}])
def test_declining_the_hard_rows_wins_nothing(asked):
    rules = {
        "plain": BayesianDiscriminant("lda"),
        "shy": BayesianDiscriminant("lda", abstain_below=0.8),
    }
    found = compare(rules, X[50:, :2], y[50:], cv=5, random_state=0, **asked)
    assert found.winner is None
    assert "decline different rows" in found.text()
    json.dumps(found.to_dict())


def test_a_difference_does_not_depend_on_which_rule_chose_a_threshold():
    markers = {"a": X[50:, 0], "b": X[50:, 1]}
    found = score(y[50:], marker=markers, positive=2, threshold={"a": "youden", "b": 2.9})
    one, other = found.difference("a", "b"), found.difference("b", "a")
    assert one.lower == pytest.approx(-other.upper, abs=1e-3)
