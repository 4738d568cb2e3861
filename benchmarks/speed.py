"""Each job beside its fastest peer, taking turns in one run. Needs a quiet machine.

The MASS row needs `Rscript` with the MASS package, and is left out without it.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import classification_report
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from bayes_pp import BayesianDiscriminant, evaluate, score
from benchmarks.panel import PANEL, split, tuned_scikit_learn
from benchmarks.publish import publish, table

PEERS = {
    "qda": ("QDA (`eigen`)", partial(QuadraticDiscriminantAnalysis, solver="eigen")),
    "lda": ("LDA (`lsqr`)", partial(LinearDiscriminantAnalysis, solver="lsqr")),
    "naive": ("GaussianNB", GaussianNB),
}
MASS = """
library(MASS); table <- read.csv(commandArgs(TRUE), header = FALSE)
X <- as.matrix(table[, -1]); y <- factor(table[, 1])
cat(min(replicate(7, system.time(for (i in 1:20) qda(X, y, CV = TRUE))[["elapsed"]])) / 20)
"""


def overlapping_classes(rows, features, classes, seed=0):
    rng = np.random.default_rng(seed)
    y, X = rng.integers(classes, size=rows), rng.normal(size=(rows, features))
    for k in range(classes):
        shape = np.eye(features) + 0.3 * rng.normal(size=(features, features)) / np.sqrt(features)
        X[y == k] = X[y == k] @ shape + 2 * rng.normal(size=features) / np.sqrt(features)
    return X, y


def seconds(*jobs):
    """The best time of each job, over at least three turns and two seconds."""
    best, turns, started = np.full(len(jobs), np.inf), 0, time.perf_counter()
    while turns < 3 or time.perf_counter() - started < 2:
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
        turns += 1
    return best


def peak_megabytes(job):
    """Beyond the input and the array that the job returns."""
    tracemalloc.start()
    result = job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - getattr(result, "nbytes", 0)) / 1e6


def duration(value):
    return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.2g} ms"


def row(work, ours, peer_name, peer, target):
    """`peer` is a job, or the seconds that it took elsewhere."""
    mine, theirs = seconds(ours, peer) if callable(peer) else (seconds(ours)[0], peer)
    speed = f"{theirs / mine:,.{2 if theirs < 10 * mine else 0}f}"
    speed = speed if theirs / mine >= target else f"**{speed}**"
    cells = [work, peer_name, duration(mine), duration(theirs), speed, f"{target:.3g}"]
    print(*cells, sep=" | ", file=sys.stderr)
    return [*cells, f"{peak_megabytes(ours):,.0f} MB"]


def fit_and_predict(model, X, y, fit_target, predict_target, predicted=None):
    name, make = PEERS.get(model, PEERS["qda"])
    ours, peer, new = BayesianDiscriminant(model), make(), X[:predicted]
    fits = partial(ours.fit, X, y), name, partial(peer.fit, X, y)
    yield row(f"`{model}` fit, {len(X):,} x {X.shape[1]}", *fits, fit_target)
    predictions = partial(ours.predict_proba, new), name, partial(peer.predict_proba, new)
    yield row(f"`{model}` predict, {len(new):,} x {X.shape[1]}", *predictions, predict_target)


def large_jobs():
    tall = overlapping_classes(1_000_000, 32, 10)
    yield from fit_and_predict("qda", *tall, 2, 5)
    yield from fit_and_predict("naive", *tall, 2, 2)
    yield from fit_and_predict("lda", *tall, 2, 1)
    yield from fit_and_predict("stacked", *tall, 1 / 3, 1 / 3, predicted=100_000)
    yield from fit_and_predict("qda", *overlapping_classes(50_000, 256, 10), 2, 2)
    truth, predicted = tall[1], np.where(tall[0][:, 0] > 1, 0, tall[1])
    report = partial(classification_report, truth, predicted)
    scoring = lambda: score(truth, predicted).text(full=True)  # noqa: E731
    yield row("full `score` of 1,000,000 labels", scoring, "`classification_report`", report, 1)


def small_jobs():
    X, y = load_iris(return_X_y=True)
    (name, make), qda = PEERS["qda"], partial(BayesianDiscriminant, "qda")
    ours, peer = (lambda one=one: one().fit(X, y).predict_proba(X) for one in (qda, make))
    yield row("`qda` fit and predict, iris", ours, name, peer, 1)
    ours, peer = (partial(one().fit(X, y).predict, X[:1]) for one in (qda, make))
    yield row("`qda` predict, one row", ours, name, peer, 1)

    X, y = overlapping_classes(2000, 20, 5)
    fits = (
        partial(BayesianDiscriminant().fit, X, y),
        "the grid search",
        partial(tuned_scikit_learn().fit, X, y),
    )
    yield row("`stacked` fit, 2,000 x 20", *fits, 10)
    textbook = qda(prior="reference", rule="plug-in")
    refitting = partial(cross_val_predict, make(), X, y, cv=LeaveOneOut())
    closed = partial(evaluate, textbook, X, y, cv="loo")
    yield row(
        "`evaluate` by leave-one-out, 2,000 x 20", closed, "`cross_val_predict`", refitting, 200
    )
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "rows.csv"), np.c_[y, X], delimiter=",")
            taken = subprocess.check_output(["Rscript", "-e", MASS, Path(folder, "rows.csv")])
        closed = partial(textbook.leave_one_out_proba, X, y)
        yield row(
            "leave-one-out probabilities, 2,000 x 20",
            closed,
            "MASS `qda(CV = TRUE)`",
            float(taken),
            2,
        )


def closest_on_the_panel():
    """The stack's fit against the grid search, on the data set where it gains least."""
    jobs = {}
    for name, load in PANEL.items():
        X, y = load()
        for size in (10, 50):
            train = split(y, size, seed=0)[0]
            rules = (BayesianDiscriminant(), tuned_scikit_learn())
            jobs[f"{name}, {size} a class"] = [
                partial(one.fit, X[train], y[train]) for one in rules
            ]
    closest = max(jobs, key=lambda name: np.divide(*seconds(*jobs[name])))
    ours, peer = jobs[closest]
    yield row(f"`stacked` fit, closest of the panel ({closest})", ours, "the grid search", peer, 1)


def growth():
    """Time and memory at ten times the rows."""
    X, y = overlapping_classes(1_000_000, 32, 10, seed=1)
    qda, stack = (BayesianDiscriminant(model).fit(X[:490], y[:490]) for model in ("qda", "stacked"))
    gappy = np.where(np.random.default_rng(0).random((100_000, 32)) < 0.2, np.nan, X[:100_000])
    wide = overlapping_classes(200, 500, 4)[0].repeat(10, axis=1) + X.ravel()[:1_000_000].reshape(
        200, -1
    )
    jobs = {
        "`stacked` fit": (100_000, lambda n: BayesianDiscriminant().fit(X[:n], y[:n])),
        "`qda` predict": (100_000, lambda n: qda.predict_proba(X[:n])),
        "`stacked` predict, all members": (10_000, lambda n: stack.predict_proba(X[:n])),
        "`qda` predict, 20% missing": (10_000, lambda n: qda.predict_proba(gappy[:n])),
        "`stacked` intervals": (200, lambda n: stack.predict_proba_interval(X[:n])),
    }
    for name, (rows, job) in jobs.items():
        sizes = [partial(job, count) for count in (rows, 10 * rows)]
        memory = (f"{peak_megabytes(one):.0f} MB" for one in sizes)
        yield [f"{name}, {rows:,} rows", *map(duration, seconds(*sizes)), *memory]
    job = lambda: BayesianDiscriminant().fit(wide, y[:200] % 4).predict_proba(wide)  # noqa: E731
    yield [
        "`stacked` fit and predict, 200 x 5,000",
        duration(seconds(job)[0]),
        "",
        f"{peak_megabytes(job):.0f} MB",
        "",
    ]


def main():
    warnings.simplefilter("ignore")  # the grid search's failed candidates
    header = ["work", "peer", "ours", "peer's", "times as fast", "target", "our memory"]
    rows = [*large_jobs(), *small_jobs(), *closest_on_the_panel()]
    publish("docs/benchmarks.md", "speed", table(header, rows))
    header = ["work", "time", "at 10 times the rows", "memory", "at 10 times the rows"]
    publish("docs/benchmarks.md", "growth", table(header, growth()))


if __name__ == "__main__":
    main()
