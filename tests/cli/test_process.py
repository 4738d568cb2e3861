"""What only a real process shows: imports, pipes and signals."""

import signal
import subprocess
import sys

import pandas as pd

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
