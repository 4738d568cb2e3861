"""What only a real process shows: imports, pipes and signals."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

COMMAND = [sys.executable, "-m", "bayes_pp"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
LIST_IMPORTS = """
import contextlib, sys
from bayes_pp.cli import main
for line in sys.argv[1:]:
    sys.argv = ["bayes-pp", *line.split()]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            main()
    except SystemExit as ending:
        assert not ending.code, line
print(*sys.modules)
"""


def imported_by(*lines):
    script = [sys.executable, "-c", LIST_IMPORTS, *lines]
    return set(subprocess.run(script, check=True, text=True, **PIPES).stdout.split())


def test_help_imports_no_numerical_library():
    commands = ["", "evaluate", "compare", "score", "fit", "predict"]
    modules = imported_by(*(f"{command} --help" for command in commands))
    assert "typer" in modules
    assert modules.isdisjoint(["numpy", "scipy", "pandas", "pyarrow", "sklearn"])


def test_exact_path_never_imports_pymc(run):
    modules = imported_by("evaluate iris", "compare iris", "fit iris -o m.nc", "predict m.nc iris")
    assert "numpy" in modules
    assert modules.isdisjoint(["pymc", "pytensor", "matplotlib"])


def test_closed_pipe_and_interrupt_are_quiet(run, iris):
    run("fit iris.csv --model qda -o model.nc")
    pd.concat([iris] * 100).to_csv("many.csv", index=False)
    with subprocess.Popen([*COMMAND, "predict", "model.nc", "many.csv"], **PIPES) as process:
        assert b"predicted" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read().count(b"\n") == 1  # the model's description

    line = [*COMMAND, "predict", "model.nc", "-"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(line, stdin=subprocess.PIPE, preexec_fn=restore, **PIPES) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read().strip()) == (130, b"")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


HALF_WRITTEN = """
import time
from bayes_pp.core.files import atomic_path
with atomic_path("out.csv") as path:
    path.write_text("half")
    time.sleep(60)
"""


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM])
def test_no_partial_file_outlives_a_signal(tmp_path, ending):
    restore = lambda: signal.signal(ending, signal.SIG_DFL)  # noqa: E731
    line = [sys.executable, "-c", HALF_WRITTEN]
    with subprocess.Popen(line, cwd=tmp_path, preexec_fn=restore) as process:
        wait_for(lambda: list(tmp_path.iterdir()))
        process.send_signal(ending)
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + ending, [])


SLOW_FITS = """
import os, pathlib, time
from sklearn.dummy import DummyClassifier
from bayes_pp import evaluate
class Slow(DummyClassifier):
    def fit(self, X, y):
        pathlib.Path(str(os.getpid())).touch()
        time.sleep(60)
evaluate(Slow(), [[row] for row in range(8)], [0, 1] * 4, cv=4, n_jobs=2)
"""


def test_no_worker_outlives_a_signal(tmp_path):
    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    line = [sys.executable, "-c", SLOW_FITS]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(Path(tmp_path).iterdir()))
        workers, started = psutil.Process(process.pid).children(), time.monotonic()
        process.terminate()
    wait_for(lambda: all(map(ended, workers)))
    assert len(workers) >= 2
    assert time.monotonic() - started < 30  # well before the fits would have ended
