"""Rows without labels in evaluate and compare, and from files."""

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from bayes_pp import (
    BayesianDiscriminant,
    InputError,
    compare,
    evaluate,
    read_table,
    read_unlabelled,
)

Y = np.arange(12) % 2
X = np.random.default_rng(0).normal(size=(12, 3)) + 2 * Y[:, None]
OTHERS = np.random.default_rng(1).normal(size=(60, 3)) + 2 * (np.arange(60) % 2)[:, None]


@pytest.mark.parametrize("groups", [None, np.arange(12)])
def test_each_fit_gets_its_training_rows_and_the_unlabelled_ones_alone(groups):
    rule = BayesianDiscriminant("lda", prior="reference")  # which has a closed leave-one-out
    result = evaluate(rule, X, Y, cv="loo", groups=groups, unlabelled=OTHERS, n_jobs=1)
    for row, found in zip(result.predictions.rows, result.predictions.proba, strict=True):
        rule.fit(np.delete(X, row, 0), np.delete(Y, row), unlabelled=OTHERS)
        np.testing.assert_allclose(found, rule.predict_proba(X[[row]])[0])


def test_compare_runs_our_rules_with_and_without_them():
    rules = {"lda": BayesianDiscriminant("lda"), "other": GaussianNB()}
    found = compare(rules, X, Y, unlabelled=OTHERS, random_state=0).evaluations
    assert list(found) == ["lda", "lda + unlabelled", "other"]
    for name, others in [("lda", None), ("lda + unlabelled", OTHERS)]:
        alone = evaluate(rules["lda"], X, Y, unlabelled=others, random_state=0)
        np.testing.assert_array_equal(found[name].predictions.proba, alone.predictions.proba)


def test_they_are_never_silently_ignored():
    with pytest.raises(InputError, match="Only a BayesianDiscriminant"):
        evaluate(GaussianNB(), X, Y, unlabelled=OTHERS)
    twins = dict.fromkeys(["lda", "lda + unlabelled"], BayesianDiscriminant("lda"))
    with pytest.raises(InputError, match="adds the rule"):
        compare(twins, X, Y, unlabelled=OTHERS)
    with pytest.raises(InputError, match="trains nothing"):
        evaluate(BayesianDiscriminant("lda").fit(X, Y), X, Y, refit=False, unlabelled=OTHERS)


def test_empty_labels_point_to_the_argument_and_one_file_holds_both_kinds(tmp_path):
    frame = pd.DataFrame(np.vstack([X, OTHERS]), columns=list("abc"))
    frame["label"] = [*np.array(["yes", "no"])[Y], *[None] * 60]
    with pytest.raises(InputError, match="given as `unlabelled`"):
        BayesianDiscriminant().fit(frame[list("abc")], frame["label"])
    frame.to_csv(tmp_path / "all.csv", index=False)
    table = read_table(tmp_path / "all.csv")
    assert "given as `unlabelled`" in str(table)
    np.testing.assert_allclose(read_unlabelled(tmp_path / "all.csv", like=table), OTHERS)
