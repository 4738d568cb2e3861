"""Sorting or shuffling a table neither hides a counter nor costs it a measurement."""

import numpy as np
import pandas as pd
import pytest

from bayes_pp import BayesianDiscriminant, evaluate

ROWS = np.arange(60)
Y = np.repeat(["ill", "well"], 30)
ILL = Y == "ill"
RULE = BayesianDiscriminant("naive")
NOISE = pd.DataFrame(np.random.default_rng(9).normal(size=(60, 3)), columns=[*"abc"])


@pytest.mark.filterwarnings("ignore:Left out")
def test_counter_within_each_class_is_found_in_any_order():
    X = NOISE.assign(tube=np.where(ILL, 1001, 2001) + ROWS % 30)
    order = np.random.default_rng(0).permutation(60)
    assert evaluate(RULE, X.iloc[order], Y[order]).design.features == [*"abc"]


@pytest.mark.parametrize(
    ("mean", "effect", "sd", "digits"), [(10, 12, 2, 0), (110, 45, 10, 0), (25e4, 0, 4e4, -3)]
)
@pytest.mark.parametrize("seed", range(3))
def test_whole_measurements_pass_also_when_sorted(mean, effect, sd, digits, seed):
    values = np.random.default_rng(seed).normal(mean + effect * ILL, sd).round(digits)
    X = pd.DataFrame({"m": values}).join(NOISE)
    for order in ROWS, values.argsort():
        assert evaluate(RULE, X.iloc[order], Y[order]).design.features == [*"mabc"]
