"""Flags: in messages, in the help, and those that say how a table is read."""

import numpy as np
import pandas as pd
import pytest

from bayes_pp import InputError, score
from bayes_pp.cli.flags import as_flags


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Use `class_prior='equal'`, or `groups=False`.",
            "Use --class-prior equal, or --no-groups.",
        ),
        ("The rule's `rope` and rows' `sample_weight=`.", "The rule's --rope and rows' --weights."),
        ("`missing='-9'` or `include='a `b`'`", "--missing=-9 or --include 'a `b`'"),
        ("The class '`rope`' is not \"it's `cv=3`\".", None),
        ("Call `predict_proba`.", None),
    ],
)
def test_arguments_become_flags(message, shown):
    assert as_flags(message) == (shown or message)


@pytest.mark.parametrize("command", ["", "evaluate", "score", "predict"])
def test_switches_show_no_value(run, command):
    shown = run(f"{command} --help").out
    assert "--help" in shown
    assert "bool" not in shown.lower()


def test_transposed_table(run, iris):
    iris.rename(index="plant {}".format).T.to_csv("turned.csv")
    assert "use --transpose" in run("evaluate turned.csv", status=2).err
    turned = run("evaluate turned.csv --transpose --model lda --json").json
    assert turned["pcc"] == run("evaluate iris.csv --model lda --json").json["pcc"]


def test_a_model_keeps_its_words_for_a_non_detect(run, iris):
    for word in "trace", "ND":
        iris.assign(pw=iris.pw.astype(object).mask(iris.pw < 0.25, word)).to_csv(word, index=False)
    assert "--non-detect" in run("fit trace -o a.nc", status=2).err
    run("fit trace --non-detect Trace --model lda -o a.nc")
    run("fit ND --model lda -o b.nc")
    assert run("predict a.nc trace").out == run("predict b.nc ND").out


def test_a_limit_on_either_side_of_the_threshold(run):
    frame = pd.DataFrame({"ill": [0, 0, 1, 1] * 3, "level": ["<20", "25", "40", ">90"] * 3})
    frame.to_csv("marker.csv", index=False)
    line = "score marker.csv --truth ill --marker level --json --threshold"
    found = run(line, "20").json
    np.testing.assert_allclose(found["specificity"]["estimate"], 0.5)
    with pytest.raises(InputError, match="'>90' is ambiguous"):
        score(frame.ill, marker=frame.level, threshold=95)
    refused = run("score marker.csv --truth ill --marker level --threshold 10", status=2)
    assert "'<20' is ambiguous" in refused.err
