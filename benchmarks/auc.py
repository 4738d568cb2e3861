"""Two AUCs with their intervals and their paired difference, beside DeLong's method elsewhere.

R's pROC takes part if `Rscript` is on the path and has it.
"""

import shutil
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pauc
from MLstatkit import Delong_test
from scipy import special, stats

from bayes_pp import score
from benchmarks.publish import publish, table

ROWS, TURNS = 1_000_000, 3
PROC = """
suppressMessages(library(pROC))
data <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e8), ncol = 3)
work <- function() {
    curves <- lapply(2:3, \\(j) roc(data[, 1], data[, j], levels = 0:1, direction = "<"))
    list(lapply(curves, ci.auc), roc.test(curves[[1]], curves[[2]], paired = TRUE))
}
cat(min(replicate(2, system.time(work())[["elapsed"]])))
"""


def ours(y, a, b):
    result = score(y, {"a": a, "b": b})
    found = result["a"].auc, result["b"].auc, result.difference("a", "b", "auc")
    return [(each.lower, each.upper) for each in found]


def with_pauc(y, a, b):
    curves = [pauc.ROC(y, each, direction="<") for each in (a, b)]
    return [*map(pauc.ci_auc, curves), pauc.compare(*curves)]


def with_scipy(y, a, b):
    """Sun and Xu's (2014) algorithm on SciPy's ranks, with no checks of the input."""
    scores, covariance, areas = np.array([a, b]), 0, None
    ranks = stats.rankdata(scores, axis=1)
    for own in y == 0, y == 1:
        placements = (ranks[:, own] - stats.rankdata(scores[:, own], axis=1)) / np.sum(~own)
        covariance, areas = covariance + np.cov(placements) / own.sum(), placements.mean(axis=1)
    contrasts = np.array([[1, 0], [0, 1], [1, -1]])
    errors = np.sqrt(np.diag(contrasts @ covariance @ contrasts.T))
    return (contrasts @ areas)[:, None] + np.outer(errors, [-1.96, 1.96])


def seconds(job, data):
    return min(timeit.repeat(partial(job, *data), number=1, repeat=TURNS))


def proc_seconds(data):
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.array(data, dtype=float).tofile(values := Path(folder, "values"))
        (script := Path(folder, "time.R")).write_text(PROC)
        run = subprocess.run(["Rscript", script, values], capture_output=True, text=True)
    return None if run.returncode else float(run.stdout)


def main():
    rng, rows = np.random.default_rng(0), []
    y = (rng.random(ROWS) < 0.3).astype(int)
    first = rng.normal(size=ROWS) + y
    second = first + rng.normal(size=ROWS)
    for kind, digits in ("all different", 15), ("rounded to 0.001", 3):
        data = y, special.expit(first).round(digits), special.expit(second).round(digits)
        np.testing.assert_allclose(ours(*data), with_scipy(*data), atol=2e-5)
        own = seconds(ours, data)
        peers = {
            "MLstatkit": seconds(Delong_test, data),
            "pauc": seconds(with_pauc, data),
            "pROC (R)": proc_seconds(data),
            "written by hand on SciPy's `rankdata`": seconds(with_scipy, data),
        }
        for name, theirs in peers.items():
            if theirs is not None:
                rows.append([kind, name, f"{own:.2f} s", f"{theirs:.2f} s", f"{theirs / own:.1f}"])
    header = ["scores", "peer", "ours", "peer's", "times as fast"]
    publish("docs/benchmarks.md", "auc", table(header, rows))


if __name__ == "__main__":
    main()
