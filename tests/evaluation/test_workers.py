import os
import threading
import time

import joblib
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import ExtraTreeClassifier

from bayes_pp import BayesianDiscriminant, compare
from bayes_pp.evaluation import workers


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


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_other_backends_give_the_same_result(backend):
    with joblib.parallel_config(backend=backend):
        assert run(2) == run(1)


def test_workers_start_by_default_only_where_they_pay(monkeypatch):
    def where(seconds):
        time.sleep(seconds)
        return os.getpid()

    def processes(seconds, job=where):
        return set(workers.run(job, [(seconds,)] * 5, None))

    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    assert processes(0) == {os.getpid()}
    monkeypatch.setattr(workers, "WORTH_WORKERS", 0.05)
    assert len(processes(0.11)) > 1
    lock = threading.Lock()  # cannot be sent to a worker
    assert processes(0.11, lambda seconds: lock and where(seconds)) == {os.getpid()}
