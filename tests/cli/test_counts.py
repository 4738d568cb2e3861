"""Tables of counts, and several positive classes."""

from pathlib import Path

import pandas as pd
import pytest

COUNTS = pd.DataFrame(
    {"test": ["yes", "yes", "no", "no"], "ill": ["yes", "no", "yes", "no"], "n": [45, 15, 5, 85]}
)


@pytest.mark.parametrize(
    "command",
    [
        "score {} --truth ill --predicted test --positive yes --full",
        "evaluate {} --label ill --model naive --cv 3",
        "compare {0} --label ill --model lda,naive --test {0}",
    ],
)
def test_counts_give_the_result_of_their_rows(run, command):
    COUNTS.to_csv("counts.csv", index=False)
    COUNTS.loc[COUNTS.index.repeat(COUNTS["n"]), ["test", "ill"]].to_csv("rows.csv", index=False)
    counted = run(command.format("counts.csv") + " --weights n").out
    assert "150 rows" in counted
    assert counted == run(command.format("rows.csv")).out


def test_declared_weights_are_used_if_they_are_counts(run):
    head = "@relation r\n@attribute said {p,q}\n@attribute class {p,q}\n@data\n"
    Path("whole.arff").write_text(head + "p,p,{9}\nq,p,{2}\nq,q,{8}\np,q,{3}\n")
    assert run("score whole.arff --truth class --predicted said --json").json["n_correct"] == 17
    assert run("evaluate whole.arff --model naive --cv 2 --json").json["n_test"] == 22
    Path("part.arff").write_text(head + "p,p,{0.5}\nq,p,{2}\nq,q,{8}\np,q,{3}\n")
    assert "whole numbers" in run("evaluate part.arff", status=2).err


def test_several_positive_classes(run, iris):
    found = run("evaluate iris.csv --model lda --positive virginica,versicolor --json").json
    assert found["positive"] == "versicolor or virginica"
    assert found["confusion"] == [[25, 0], [0, 50]]
    iris.assign(said="setosa").to_csv("said.csv", index=False)
    line = "score said.csv --truth species --predicted said --positive virginica,versicolor --json"
    found = run(line, "--costs", "versicolor or virginica:other=3").json
    assert found["expected_cost"]["estimate"] == pytest.approx(2)
