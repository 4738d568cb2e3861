"""The default model against tuned scikit-learn, on complete data and with cells missing.

The peers' scores take most of an hour, so they are kept in benchmarks/.cache.
"""

import warnings
from functools import cache

import numpy as np
import sklearn
from joblib import Memory
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_pp import BayesianDiscriminant
from benchmarks.panel import DEVELOPMENT, PANEL, losses, ratio, split, tuned_scikit_learn
from benchmarks.publish import ROOT, publish, table

SPLITS = 20
SPLITS_WITH_GAPS = 10  # the imputer takes minutes on the widest data set
SIZES = (10, 50)
OURS = {
    "`stacked` (the default)": BayesianDiscriminant,
    "`qda` alone": lambda: BayesianDiscriminant("qda"),
    "`lda` alone": lambda: BayesianDiscriminant("lda"),
}
PEERS = {
    "tuned": tuned_scikit_learn,
    "imputed": lambda: make_pipeline(IterativeImputer(random_state=0), tuned_scikit_learn()),
    "cross-validated logistic regression": lambda: make_pipeline(
        StandardScaler(), LogisticRegressionCV(cv=3, scoring="neg_log_loss", max_iter=1000)
    ),
    "Ledoit-Wolf LDA": lambda: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
}
DEFAULT = next(iter(OURS))
DATA = {name: cache(load) for name, load in (PANEL | DEVELOPMENT).items()}


def split_losses(make, data, size, gaps, seed):
    X, y = DATA[data]()
    X = np.where(np.random.default_rng([seed, 1]).random(X.shape) < gaps, np.nan, X)
    train, test = split(y, size, seed)
    return losses(make().fit(X[train], y[train]).predict_proba(X[test]), y[test])


@Memory(ROOT / "benchmarks" / ".cache", verbose=0).cache
def peer_losses(name, data, size, gaps, seed, version=sklearn.__version__):
    with warnings.catch_warnings(action="ignore"):
        return split_losses(PEERS[name], data, size, gaps, seed)


def mean_losses(name, data, size, gaps=0.0):
    """Log loss and error, averaged over the splits. A failed fit of ours stops the run."""
    score, rule = (peer_losses, name) if name in PEERS else (split_losses, OURS[name])
    seeds = range(SPLITS_WITH_GAPS if gaps else SPLITS)
    return np.mean([score(rule, data, size, gaps, seed) for seed in seeds], axis=0)


def ratios(name, panel, baseline="tuned", gaps=0.0):
    """(data set, 4): log loss and error at each size."""
    return np.array(
        [
            np.concatenate(
                [
                    ratio(
                        mean_losses(name, data, size, gaps), mean_losses(baseline, data, size, gaps)
                    )
                    for size in SIZES
                ]
            )
            for data in panel
        ]
    )


def row(name, values):
    return [name, *(f"{value:.3f}" for value in np.exp(np.log(np.atleast_2d(values)).mean(axis=0)))]


def main():
    columns = [f"{what}, {size} a class" for size in SIZES for what in ("log loss", "error")]
    found = {name: ratios(name, PANEL) for name in [*OURS, *list(PEERS)[2:]]}
    rows = [row(*item) for item in found.items()]
    publish("docs/benchmarks.md", "quality", table(["rule", *columns], rows))
    rows = [row(*item) for item in zip(PANEL, found[DEFAULT], strict=True)]
    rows = [
        [name, *(f"**{cell}**" if float(cell) > 1 else cell for cell in cells)]
        for name, *cells in rows
    ]
    publish("docs/benchmarks.md", "quality by data set", table(["data set", *columns], rows))
    gappy = ratios(DEFAULT, PANEL, "imputed", gaps=0.2)
    rows = [row("geometric mean", gappy), row("worst data set", gappy.max(axis=0))]
    publish("docs/benchmarks.md", "missing", table(["ratio", *columns], rows))


if __name__ == "__main__":
    main()
