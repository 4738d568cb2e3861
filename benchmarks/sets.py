"""Sets of classes against MAPIE's conformal scores, cut by class. benchmarks/.cache keeps those."""

import warnings

import numpy as np
import pandas as pd
from mapie.classification import CrossConformalClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

from bayes_pp import BayesianDiscriminant
from benchmarks.panel import MIXED, NUMERIC, sizes, split
from benchmarks.peers import CACHE, prepared
from benchmarks.publish import publish, table

SEEDS = range(4)
LEVELS = 0.8, 0.9, 0.95


def conformal_sets(X, y, new):
    """(level, row, class). Each class's cut is the conformal quantile of its own rows' scores."""
    preparation = prepared().fit(pd.DataFrame(X))
    X = preparation.transform(pd.DataFrame(X))
    new = preparation.transform(pd.DataFrame(new))
    folds = StratifiedKFold(min(5, np.bincount(y).min()))
    tuned = LogisticRegressionCV(cv=folds, scoring="neg_log_loss", max_iter=1000).fit(X, y)
    model = LogisticRegression(C=np.mean(tuned.C_), max_iter=1000)
    scores = CrossConformalClassifier(model, cv=folds).fit_conformalize(X, y).conformity_scores
    cuts = np.empty((len(LEVELS), 1, y.max() + 1))
    for label in np.unique(y):
        own = np.append(np.sort(scores.ravel()[y == label]), np.inf)
        cuts[:, 0, label] = np.quantile(own, LEVELS, method="inverted_cdf")
    return 1 - model.fit(X, y).predict_proba(new) <= cuts


def one_split(name, size, seed):
    """(rule, level, class + 1): each class's coverage, and then the mean size."""
    X, y, new, truth = split(name, size, seed)
    kept = CACHE / f"sets {name} {size} {seed}.npy"
    if not kept.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(kept, conformal_sets(X, y, new))
    fitted = BayesianDiscriminant().fit(X, y)
    sets = np.array([[fitted.predict_set(new, level) for level in LEVELS], np.load(kept)])
    covered = [sets[:, :, truth == label, label].mean(axis=2) for label in np.unique(y)]
    return np.dstack([*covered, sets.sum(axis=3).mean(axis=2)])


def one_data_set(name, size):
    """(rule, level, 3): the classes' mean coverage, the lowest, and the mean size."""
    found = np.mean([one_split(name, size, seed) for seed in SEEDS], axis=0)
    covered = found[..., :-1]
    return np.dstack([covered.mean(axis=2), covered.min(axis=2), found[..., -1]])


def cells(summary):
    """From (rule, 3), with ours and theirs side by side."""
    formats = ".1%", ".1%", ".2f"
    pairs = zip(summary.T, formats, strict=True)
    return [f"{ours:{form}} ({theirs:{form}})" for (ours, theirs), form in pairs]


def main():
    found = {
        f"{title}, {size} {unit}": np.array([one_data_set(name, size) for name in panel])
        for title, panel, unit in [("numeric", NUMERIC, "a class"), ("mixed", MIXED, "rows")]
        for size in sizes(next(iter(panel)))
    }
    everything = np.concatenate([*found.values()]).mean(axis=0)
    rows = [["both", f"{level:.0%}", *cells(everything[:, at])] for at, level in enumerate(LEVELS)]
    rows += [[title, "90%", *cells(each.mean(axis=0)[:, 1])] for title, each in found.items()]
    header = ["panel", "asked", "a class's coverage", "the worst class's", "classes in a set"]
    publish("docs/benchmarks.md", "sets", table(header, rows))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
