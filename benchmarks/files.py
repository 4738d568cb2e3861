"""Reading and predicting large files, beside pandas and scikit-learn."""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.publish import publish, table

ROWS, FEATURES, CLASSES, TRAINING_ROWS, FEW_ROWS, REPEATS = 1_000_000, 32, 10, 5_000, 300, 2
COMMAND = [sys.executable, "-m", "bayes_pp"]
PEER = """
import pickle, sys
import pandas as pd
model = pickle.load(open(sys.argv[1], "rb"))
new = pd.read_csv(sys.argv[2])
proba = model.predict_proba(new[model.feature_names_in_])
out = pd.DataFrame(proba, columns=[f"p_{label}" for label in model.classes_])
out.insert(0, "predicted", model.classes_[proba.argmax(axis=1)])
out.insert(0, "label", new["label"])
out.to_csv(sys.argv[3], index=False)
"""
READER = """
import sys, time
from pandas import read_csv
from bayes_pp import read_table
start = time.perf_counter()
{"read_csv": read_csv, "read_table": read_table}[sys.argv[1]](sys.argv[2])
print(time.perf_counter() - start)
"""


def write_files(folder: str) -> None:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    rng = np.random.default_rng(0)
    for name, rows, features in [("wide", 200, 5_000), ("tall", ROWS, FEATURES)]:
        y = rng.integers(CLASSES, size=rows)
        means, scales = rng.normal(0, 0.4, (2, features, CLASSES))
        X = rng.normal(size=(features, rows)) * np.exp(scales / 2)[:, y] + means[:, y]
        columns = {f"x{at}": values.round(6) for at, values in enumerate(X)}
        data = pa.table(columns | {"label": np.char.add("c", y.astype(str))})
        bare = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(data, f"{folder}/{name}.csv", bare)
    pyarrow.csv.write_csv(data[:TRAINING_ROWS], f"{folder}/train.csv", bare)
    pyarrow.csv.write_csv(data[:FEW_ROWS], f"{folder}/few.csv", bare)
    for at in range(FEATURES):
        values = columns[f"x{at}"]
        values = np.where(values > 0, "yes", "no") if at < FEATURES // 4 else values
        data = data.set_column(at, f"x{at}", pa.array(values, mask=rng.random(ROWS) < 0.05))
    pyarrow.csv.write_csv(data, f"{folder}/mixed.csv", bare)
    train = pd.read_csv(f"{folder}/train.csv")
    peer = QuadraticDiscriminantAnalysis(solver="eigen").fit(train.iloc[:, :-1], train.label)
    Path(folder, "peer.pickle").write_bytes(pickle.dumps(peer))


def run(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds and peak MB of a fresh process. One that prints a time is taken at its word."""
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return float(printed or time.perf_counter() - start), usage.ru_maxrss / 1024


def race(commands: list[list[str]], folder: str) -> list[tuple[float, float]]:
    """Each command's quickest run; they take turns, so that a busy spell hits all alike."""
    rounds = [[run(command, folder) for command in commands] for _ in range(REPEATS)]
    return [min(runs) for runs in zip(*rounds, strict=True)]


def row(work: str, ours: tuple[float, float], peer: tuple[float, float]) -> list[str]:
    cells = [f"{seconds:.2f} s, {memory:,.0f} MB" for seconds, memory in (ours, peer)]
    return [work, *cells, f"{ours[0] / peer[0]:.2f}"]


def main() -> None:
    rows, size = [], f"{ROWS:,} x {FEATURES}"
    with TemporaryDirectory() as folder:
        # A child starts with its parent's peak memory, so this process stays small.
        setup = f"from benchmarks.files import write_files; write_files({folder!r})"
        subprocess.run([sys.executable, "-c", setup], check=True)
        mixed = f"{size}, a quarter categories, 5% missing"
        shapes = {"tall": size, "mixed": mixed, "wide": "200 x 5,000"}
        for name, shape in shapes.items():
            readers = ["read_table", "read_csv"]
            commands = [[sys.executable, "-c", READER, each, f"{name}.csv"] for each in readers]
            rows.append(row(f"`read_table`, {shape}", *race(commands, folder)))
        models = {
            f"`qda` fitted to {TRAINING_ROWS:,}": ["train.csv", "--model", "qda"],
            f"default fitted to {TRAINING_ROWS:,}": ["train.csv"],
            f"default fitted to {FEW_ROWS:,}": ["few.csv"],
        }
        commands = []
        for at, arguments in enumerate(models.values()):
            fit = [*COMMAND, "fit", *arguments, "-o", f"{at}.nc"]
            subprocess.run(fit, cwd=folder, check=True, capture_output=True)
            commands.append([*COMMAND, "predict", f"{at}.nc", "tall.csv", "-o", "out.csv"])
        script = [sys.executable, "-c", PEER, "peer.pickle", "tall.csv", "out.csv"]
        *ours, peer = race([*commands, script], folder)
        for model, measured in zip(models, ours, strict=True):
            rows.append(row(f"`bayes-pp predict`, {size}, {model}", measured, peer))
    method = (
        "The reader's peer is a bare `pandas.read_csv`, both timed after their imports. The peer "
        "of `predict` is a script that loads scikit-learn's fitted QDA, reads the CSV with pandas "
        f"and writes the label and {CLASSES} probabilities; both are timed as whole processes, and "
        f"only ours flags atypical rows. Best of {REPEATS} runs, with the process's peak memory."
    )
    figures = table(["work", "bayes_pp", "peer", "time, ours / peer"], rows)
    publish("docs/benchmarks.md", "files", f"{figures}\n\n{method}")


if __name__ == "__main__":
    main()
