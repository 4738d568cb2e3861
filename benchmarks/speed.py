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
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import classification_report
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from bayes_pp import BayesianDiscriminant, evaluate, score
from benchmarks.explanation import mixed_table
from benchmarks.panel import MIXED, NUMERIC, sizes, split
from benchmarks.peers import logistic, prepared
from benchmarks.publish import publish, table

PAGE = "docs/benchmarks.md"
PEERS = {
    "qda": ("QDA (`eigen`)", partial(QuadraticDiscriminantAnalysis, solver="eigen")),
    "lda": ("LDA (`lsqr`)", partial(LinearDiscriminantAnalysis, solver="lsqr")),
    "naive": ("GaussianNB", GaussianNB),
}
SHAPES = (
    (2_000_000, 4, 2),
    (1_000_000, 10, 3),
    (500_000, 16, 30),
    (300_000, 64, 2),
    (40_000, 500, 3),
)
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


def seconds(*jobs, turns=3, at_least=1.0):
    """The best time of each job, over that many turns and seconds."""
    best, started = np.full(len(jobs), np.inf), time.perf_counter()
    while turns > 0 or time.perf_counter() - started < at_least:
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
        turns -= 1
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


def with_gaps(X, share=0.05):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def row(work, ours, peer_name, peer):
    """`peer` is a job, or the seconds that it took elsewhere."""
    mine, theirs = seconds(ours, peer) if callable(peer) else (seconds(ours)[0], peer)
    speed = f"{theirs / mine:,.{2 if theirs < 10 * mine else 0}f}"
    cells = [work, peer_name, duration(mine), duration(theirs), speed]
    print(*cells, sep=" | ", file=sys.stderr)
    return [*cells, f"{peak_megabytes(ours):,.0f} MB"]


def fit_and_predict(model, X, y, predicted=None):
    name, make = PEERS.get(model, PEERS["qda"])
    ours, peer, new = BayesianDiscriminant(model), make(), X[:predicted]
    fits = partial(ours.fit, X, y), name, partial(peer.fit, X, y)
    yield row(f"`{model}` fit, {len(X):,} x {X.shape[1]}", *fits)
    predictions = partial(ours.predict_proba, new), name, partial(peer.predict_proba, new)
    yield row(f"`{model}` predict, {len(new):,} x {X.shape[1]}", *predictions)


def large_jobs():
    tall = overlapping_classes(1_000_000, 32, 10)
    for model in ("qda", "naive", "lda"):
        yield from fit_and_predict(model, *tall)
    yield from fit_and_predict("stacked", *tall, predicted=100_000)
    yield from fit_and_predict("qda", *overlapping_classes(50_000, 256, 10))
    X, y = overlapping_classes(500_000, 40, 5)
    linear = BayesianDiscriminant("lda", rule="plug-in")
    ours, peer = (partial(one.fit(X, y).predict_proba, X) for one in (linear, PEERS["lda"][1]()))
    yield row("plug-in `lda` predict, 500,000 x 40", ours, PEERS["lda"][0], peer)
    truth, predicted = tall[1], np.where(tall[0][:, 0] > 1, 0, tall[1])
    report = partial(classification_report, truth, predicted)
    scoring = lambda: score(truth, predicted).text(full=True)  # noqa: E731
    yield row("full `score` of 1,000,000 labels", scoring, "`classification_report`", report)


def _has_mass():
    check = ["Rscript", "-e", "library(MASS)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def small_jobs():
    X, y = load_iris(return_X_y=True)
    (name, make), qda = PEERS["qda"], partial(BayesianDiscriminant, "qda")
    ours, peer = (lambda one=one: one().fit(X, y).predict_proba(X) for one in (qda, make))
    yield row("`qda` fit and predict, iris", ours, name, peer)
    ours, peer = (partial(one().fit(X, y).predict, X[:1]) for one in (qda, make))
    yield row("`qda` predict, one row", ours, name, peer)

    X, y = overlapping_classes(2000, 20, 5)
    textbook = qda(prior="reference", rule="plug-in")
    refitting = partial(cross_val_predict, make(), X, y, cv=LeaveOneOut())
    closed = partial(evaluate, textbook, X, y, cv="loo")
    work = "`evaluate` of plug-in `qda`, reference prior, by leave-one-out, 2,000 x 20"
    yield row(work, closed, "`cross_val_predict`", refitting)
    if _has_mass():
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "rows.csv"), np.c_[y, X], delimiter=",")
            taken = subprocess.check_output(["Rscript", "-e", MASS, Path(folder, "rows.csv")])
        closed = partial(textbook.leave_one_out_proba, X, y)
        work = "its leave-one-out probabilities alone"
        yield row(work, closed, "MASS `qda(CV = TRUE)`", float(taken))


def peers():
    header = ["work", "peer", "ours", "peer's", "times as fast", "our memory"]
    publish(PAGE, "speed", table(header, [*large_jobs(), *small_jobs()]))


def shapes():
    """How many times as fast as scikit-learn `qda` and `lda` predict, on other large tables."""
    columns = {
        "`qda`": ("qda", "predictive", "predict_proba"),
        "`lda`": ("lda", "predictive", "predict_proba"),
        "plug-in `lda`": ("lda", "plug-in", "predict_proba"),
        "its `predict`": ("lda", "plug-in", "predict"),
    }
    rows = []
    for shape in SHAPES:
        X, y = overlapping_classes(*shape)
        rows.append([f"{len(X):,} x {shape[1]}", shape[2]])
        for model, rule, method in columns.values():
            pair = PEERS[model][1](), BayesianDiscriminant(model, rule=rule)
            jobs = (partial(getattr(one.fit(X[:20_000], y[:20_000]), method), X) for one in pair)
            rows[-1].append(f"{np.divide(*seconds(*jobs)):.2f}")
    publish(PAGE, "shapes", table(["table", "classes", *columns], rows))


def _default(X, y, new):
    return BayesianDiscriminant().fit(X, y).predict_proba(new)


def _logistic(X, y, new):
    X, new = pd.DataFrame(X), pd.DataFrame(new)
    preparation = prepared().fit(X)
    return logistic(preparation.transform(X), y, preparation.transform(new))


def panel():
    """Fit and predict, the default against cross-validated logistic regression."""
    rows = []
    for title, names in (("numeric", NUMERIC), ("mixed", MIXED)):
        tables = {
            f"{name}, {size}": split(name, size, 0)[:3] for name in names for size in sizes(name)
        }
        jobs = ([partial(rule, *one) for rule in (_default, _logistic)] for one in tables.values())
        times = np.array([seconds(*pair, at_least=0) for pair in jobs])
        ours, theirs = np.exp(np.log(times).mean(axis=0))
        each = times[:, 1] / times[:, 0]
        least = f"{each.min():.2f} ({list(tables)[each.argmin()]})"
        rows.append([title, duration(ours), duration(theirs), f"{theirs / ours:.2f}", least])
    publish(
        PAGE, "panel speed", table(["panel", "ours", "logistic", "times as fast", "at least"], rows)
    )


def corners():
    """Costlier requests to the default model, each beside the plain one."""
    X, y = overlapping_classes(20_000, 30, 3)
    jobs, fitted = (
        {},
        {rows: BayesianDiscriminant().fit(X[:rows], y[:rows]) for rows in (300, 10_000)},
    )
    for rows, one in fitted.items():
        for words, new in (("", X[10_000:]), (", 5% missing", with_gaps(X[10_000:]))):
            pair = partial(one.predict_proba_interval, new), partial(one.predict_proba, new)
            jobs[f"intervals of 10,000 x 30{words}, fitted to {rows:,} rows", "`predict_proba`"] = (
                pair
            )
    wide, labels = np.random.default_rng(0).normal(size=(200, 20_000)), np.arange(200) % 4
    wide[:, :50] += labels[:, None] / 2
    pair = (partial(_default, one, labels, one) for one in (with_gaps(wide), wide))
    jobs["fit and predict, 200 x 20,000, 5% missing", "complete rows"] = pair
    X, y = X[:300], y[:300]
    censored = pd.DataFrame(X).mask(X < -1, "<-1")
    coded = pd.DataFrame(X).apply(lambda one: pd.cut(one, 4).astype(str) if one.name < 10 else one)
    for words, one in (
        ("5% missing", with_gaps(X)),
        ("a sixth censored", censored),
        ("10 categories", coded),
    ):
        pair = partial(_default, one, y, one), partial(_default, X, y, X)
        jobs[f"fit and predict, 300 x 30, {words}", "complete measurements"] = pair
    rows = []
    for (work, beside), pair in jobs.items():
        costly, plain = seconds(*pair, turns=2)
        rows.append([work, duration(costly), beside, duration(plain), f"{costly / plain:.1f}"])
    publish(PAGE, "corners", table(["work", "time", "beside", "its time", "times as long"], rows))


def leave_one_out():
    """The default refits for every row, on as many cores as pay."""
    tables = {
        "150 x 4": overlapping_classes(150, 4, 3),
        "600 x 10": overlapping_classes(600, 10, 3),
        "450 x 27, with categories and 5% missing": mixed_table(),
    }
    rows = []
    for name, (X, y) in tables.items():
        run = partial(evaluate, BayesianDiscriminant(), X, y, cv="loo")
        times = seconds(partial(run, n_jobs=1), run, turns=1, at_least=0)
        rows.append([name, *map(duration, times)])
    publish(PAGE, "leave-one-out", table(["table", "`n_jobs=1`", "by default"], rows))


def growth():
    """Time and memory at ten times the rows."""
    X, y = overlapping_classes(1_000_000, 32, 10, seed=1)
    qda, stack = (BayesianDiscriminant(model).fit(X[:490], y[:490]) for model in ("qda", "stacked"))
    gappy = with_gaps(X[:100_000], 0.2)
    jobs = {
        "`stacked` fit": (100_000, lambda n: BayesianDiscriminant().fit(X[:n], y[:n])),
        "`qda` predict": (100_000, lambda n: qda.predict_proba(X[:n])),
        "`stacked` predict, fitted to 490": (10_000, lambda n: stack.predict_proba(X[:n])),
        "`qda` predict, 20% missing": (10_000, lambda n: qda.predict_proba(gappy[:n])),
        "`stacked` intervals": (10_000, lambda n: stack.predict_proba_interval(X[:n])),
    }
    rows = []
    for name, (count, job) in jobs.items():
        both = [partial(job, size) for size in (count, 10 * count)]
        memory = (f"{peak_megabytes(one):.0f} MB" for one in both)
        rows.append([f"{name}, {count:,} rows", *map(duration, seconds(*both, turns=2)), *memory])
    header = ["work", "time", "at 10 times the rows", "memory", "at 10 times the rows"]
    publish(PAGE, "growth", table(header, rows))


PARTS = {one.__name__: one for one in (peers, shapes, panel, corners, leave_one_out, growth)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' convergence, and levels that a split never saw
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
