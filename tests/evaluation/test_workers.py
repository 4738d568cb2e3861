import io
import sys

import joblib
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import ExtraTreeClassifier

from bayes_pp import BayesianDiscriminant, compare
from bayes_pp.core.progress import track


def run(n_jobs):
    rules = {"tree": ExtraTreeClassifier(), "bayes": BayesianDiscriminant("qda")}
    X, y = load_iris(return_X_y=True)
    return compare(rules, X, y, cv=4, repeats=2, random_state=0, n_jobs=n_jobs).to_dict()


def test_any_number_of_workers_gives_the_same_result():
    assert run(2) == run(1)


def test_a_dask_cluster_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    local = {
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as stream,
        joblib.parallel_config(backend="dask"),
    ):
        result = run(-1)
    assert stream.data
    assert result == run(1)


@pytest.mark.parametrize(("terminal", "enabled"), [(True, True), (True, False), (False, True)])
def test_the_bar_is_drawn_only_on_a_terminal(monkeypatch, terminal, enabled):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    assert list(track(iter("abc"), 3, "[/fits]", enabled)) == ["a", "b", "c"]
    assert ("[/fits]" in screen.getvalue()) == (terminal and enabled)
