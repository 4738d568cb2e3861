"""What rows without labels gain, beside three peers, and which rows to label next."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from bayes_pp import BayesianDiscriminant
from benchmarks.panel import MIXED, NUMERIC, data, losses, ratio, split
from benchmarks.peers import CACHE, prepared
from benchmarks.publish import publish, table

PAGE = "docs/benchmarks.md"
SEEDS = range(5)
PANELS = {"numeric": NUMERIC, "mixed": MIXED}
MCLUST = """
# mclust spends most of its time naming the entries of its covariances. This copy leaves that out.
quick <- list2env(as.list(asNamespace("mclust")), parent = asNamespace("mclust"))
for (name in ls(quick)) if (is.function(quick[[name]])) environment(quick[[name]]) <- quick
quick$unlist <- function(x, ...) base::unlist(x, use.names = FALSE)
for (file in commandArgs(TRUE)) {
  rows <- as.matrix(read.csv(file, header = FALSE))
  y <- ifelse(rows[, 1] < 0, NA, rows[, 1])
  models <- c("EEI", "VVI", if (ncol(rows) < nrow(rows)) c("EEE", "VVV"))
  steps <- quick$emControl(itmax = 20)
  fit <- quick$MclustSSC(rows[, -1], factor(y), modelNames = models, control = steps)
  write.table(fit$z[is.na(y), ], file, row.names = FALSE, col.names = FALSE)
}
"""


def protocol(name, seed):
    """5 labelled rows a class, or 40 rows of a mixed table, and up to 500 others."""
    X, y, others, truth = split(name, 40 if name in MIXED else 5, seed)
    return pd.DataFrame(X), y, pd.DataFrame(others)[:500], truth[:500]


def ours(X, y, others, new=None):
    fit = BayesianDiscriminant().fit(X, y, unlabelled=others)
    return fit.predict_proba(others if new is None else new)


def _of_scikit_learn(model, problems):
    return [model.fit(X, y).predict_proba(X[y < 0]) for X, y in problems]


def mclust(problems):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{number}.csv" for number in range(len(problems))]
        for file, (X, y) in zip(files, problems, strict=True):
            np.savetxt(file, np.c_[y, X[:, X.std(axis=0) > 0]], "%.8g", ",")
        subprocess.run(["Rscript", "-e", MCLUST, *files], check=True)
        return [np.loadtxt(file) for file in files]


PEERS = {
    "self-training": partial(_of_scikit_learn, SelfTrainingClassifier(LogisticRegression())),
    "label spreading": partial(_of_scikit_learn, LabelSpreading("knn", n_neighbors=10)),
}
PEERS |= {"MclustSSC": mclust} if shutil.which("Rscript") else {}


def seeds_of(rule):
    return SEEDS[:1] if rule == "MclustSSC" else SEEDS


def peer_losses(peer, name, seed):
    """All the splits are run at once, since R is slow to start."""
    kept = CACHE / f"unlabelled {peer} {name} {len(seeds_of(peer))}.json"
    if not kept.exists():
        splits = [protocol(name, each) for each in seeds_of(peer)]
        problems = [
            (prepared().fit_transform(pd.concat([X, others])), np.r_[y, np.full(len(others), -1)])
            for X, y, others, _ in splits
        ]
        found = [
            losses(np.nan_to_num(proba, nan=1 / proba.shape[1]), truth)
            for proba, (*_, truth) in zip(PEERS[peer](problems), splits, strict=True)
        ]
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps(found))
    return json.loads(kept.read_text())[seed]


@cache
def without(name, seed):
    X, y, others, truth = protocol(name, seed)
    return losses(ours(X, y, None, new=others), truth)


def with_others(name, seed):
    X, y, others, truth = protocol(name, seed)
    return losses(ours(X, y, others), truth)


def _mean(measure, name, seeds=SEEDS):
    return np.mean([measure(name, seed) for seed in seeds], axis=0)


def _summary(ratios):
    """From (data set, 2): both geometric means, and the worst log loss."""
    return [f"{value:.2f}" for value in (*np.exp(np.log(ratios).mean(axis=0)), ratios[:, 0].max())]


def gains():
    rules = {"the default, with `unlabelled`": with_others}
    rules |= {peer: partial(peer_losses, peer) for peer in PEERS}
    found = {
        rule: {
            name: ratio(*(_mean(one, name, seeds_of(rule)) for one in (measure, without)))
            for name in NUMERIC | MIXED
        }
        for rule, measure in rules.items()
    }
    rows = [[rule] for rule in rules]
    for panel in PANELS.values():
        for row, each in zip(rows, found.values(), strict=True):
            row += _summary(np.array([each[name] for name in panel]))
    columns = [f"{title}: log loss, error, worst".split(", ") for title in PANELS]
    publish(PAGE, "unlabelled", table(["rule", *columns[0], *columns[1]], rows))
    own = sorted(next(iter(found.values())).items(), key=lambda item: item[1][0])
    each = ", ".join(f"{name} {loss:.2f}" for name, (loss, _) in own)
    publish(PAGE, "unlabelled, by data set", f"Our log loss by data set: {each}.")


def _unlike(kind, name, seed):
    """Losses with and without unlabelled rows of some `kind`, on the other half of the rows."""
    X, y, others, truth = protocol(name, seed)
    odd = seed % (y.max() + 1)
    given = np.arange(len(truth)) % 2 == 0
    tested = ~given
    if kind == "one class eight times as common":
        given &= (truth == odd) | (np.arange(len(truth)) % 16 == 0)
    if kind == "a class without labels":
        tested &= truth != odd
        X = X[y != odd]
        y = np.unique(y[y != odd], return_inverse=True)[1]
        truth = truth - (truth > odd)
    fits = (ours(X, y, rows, new=others[tested]) for rows in (others[given], None))
    return [losses(found, truth[tested]) for found in fits]


def unlike():
    kinds = {
        "like the labelled ones": NUMERIC,
        "one class eight times as common": NUMERIC,
        "a class without labels": [name for name in NUMERIC if data(name)[1].max() > 1],
    }
    rows = [
        [kind, *_summary(np.array([ratio(*_mean(partial(_unlike, kind), name)) for name in names]))]
        for kind, names in kinds.items()
    ]
    header = ["unlabelled rows", "log loss", "error", "worst"]
    publish(PAGE, "unlabelled, unlike", table(header, rows))


def _after_labelling(name, seed):
    """(way, 2) losses on half of the other rows, once 12 of the rest are labelled."""
    X, y, others, truth = protocol(name, seed)
    pool = others[::2]
    fit = BayesianDiscriminant().fit(X, y)
    ordered = np.sort(fit.predict_proba(pool), axis=1)
    ways = [
        np.random.default_rng(seed).permutation(len(pool))[:12],
        np.argsort(ordered[:, -1] - ordered[:, -2])[:12],
        fit.rows_to_label(pool, 12),
    ]
    tables = [(pd.concat([X, pool.iloc[at]]), np.r_[y, truth[::2][at]]) for at in ways]
    return [losses(ours(*one, None, new=others[1::2]), truth[1::2]) for one in tables]


def choosing():
    rows = [["at random"], ["the smallest margins"], ["`rows_to_label`"]]
    for panel in PANELS.values():
        found = np.array([_mean(_after_labelling, name) for name in panel])
        relative = np.exp(np.log(ratio(found, found[:, :1])).mean(axis=0))
        for row, (loss, _), error in zip(rows, relative, found.mean(axis=0)[:, 1], strict=True):
            row += [f"{loss:.3f}", f"{error:.1%}"]
    header = ["12 rows", "numeric: log loss", "error rate", "mixed: log loss", "error rate"]
    publish(PAGE, "rows to label", table(header, rows))


def _seconds(X, y, others, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        BayesianDiscriminant().fit(X, y, unlabelled=others)
        times.append(time.perf_counter() - start)
    return min(times)


def timing():
    """Run it on a quiet machine."""
    ratios = {}
    for name in NUMERIC | MIXED:
        X, y, others, _ = protocol(name, 0)
        ratios[name] = _seconds(X, y, others) / _seconds(X, y, None)
    worst = max(ratios, key=ratios.get)
    X, y, others, _ = protocol("breast cancer", 0)
    rng = np.random.default_rng(0)
    many = others.sample(100_000, replace=True, random_state=0)
    many *= rng.normal(1, 0.01, many.shape)
    seconds = [f"{_seconds(X, y, many[:size]):.2f}" for size in (1_000, 10_000, 100_000)]
    text = (
        f"With those rows a fit takes {np.median(list(ratios.values())):.1f} times as long on the "
        f"median data set, and {ratios[worst]:.1f} times on the worst ({worst}). With 1,000, "
        f"10,000 and 100,000 rows of 30 features it takes {', '.join(seconds)} seconds."
    )
    publish(PAGE, "unlabelled, time", text)


PARTS = {one.__name__: one for one in (gains, unlike, choosing, timing)}

if __name__ == "__main__":
    warnings.filterwarnings("ignore")  # of levels that a split never saw, and of the peers
    for part in sys.argv[1:] or ["gains", "unlike", "choosing"]:
        PARTS[part]()
