"""One function and one line make a metric, and whatever is public documents itself."""

import inspect
import pydoc

import pytest

from bayes_pp import evaluation, score
from bayes_pp.evaluation import Comparison, Evaluation
from bayes_pp.evaluation.metrics.metric import METRICS, Metric
from bayes_pp.evaluation.metrics.rates import rate

TRUTH = [1] * 40 + [0] * 60


@pytest.fixture
def error_rate(monkeypatch):
    """The example of docs/architecture.md, as if it stood in the class."""
    metric = Metric(
        lambda held: rate(held, ~held.correct, held.answered * 1.0),
        "error rate",
        lower_is_better=True,
        margin=3,
    )
    monkeypatch.setitem(METRICS, "error_rate", metric)
    monkeypatch.setattr(Evaluation, "error_rate", metric, raising=False)
    metric.__set_name__(Evaluation, "error_rate")


def test_a_new_metric_reaches_every_format(error_rate):
    result = score(TRUTH, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
    new = result["new"]
    assert new.error_rate.upper == pytest.approx(1 - new.pcc.lower, abs=1e-5)
    assert "error rate" in new.text(full=True) and "error rate" not in new.text()
    assert new.to_dict(full=True)["error_rate"]["estimate"] == 0.1
    assert "error_rate" in new.idata["posterior"]
    pair = result.difference("new", "old", "error_rate")
    assert (pair.estimate, pair.winner, pair.rope) == (pytest.approx(-0.3), "new", 0.03)
    assert "error rate, new - old" in result.html(full=True)


@pytest.mark.parametrize("owner", [Evaluation, Comparison, evaluation.Difference])
def test_every_attribute_answers_help_with_an_example(owner):
    fields = owner.__dataclass_fields__
    for name in dir(owner):
        if not name.startswith("_") and name not in fields:
            owners = [each for each in owner.__mro__ if name in vars(each)]
            assert any(">>>" in (vars(each)[name].__doc__ or "") for each in owners), name


def test_help_on_a_metric():
    assert "probability of correct classification" in pydoc.render_doc(Evaluation.pcc)
    assert "area under the ROC curve" in pydoc.render_doc(Evaluation)
    assert "did not converge" in inspect.getdoc(Evaluation.warnings)
