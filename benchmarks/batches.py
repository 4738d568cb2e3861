"""The protocol for class shares, and QuaPy's errors under it, which benchmarks/.cache keeps."""

import json
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import cross_val_predict

from benchmarks.panel import MIXED, MIXED_DEVELOPMENT, data, split
from benchmarks.peers import CACHE, prepared

BATCHES = 6  # for each training set
BATCH_ROWS = 200
FEWEST_OTHER_ROWS = 20  # of a class


def divided(name, seed):
    """X and y to train on, and the other rows with their classes."""
    return split(name, 150 if name in MIXED | MIXED_DEVELOPMENT else 30, seed)


def usable(names):
    def fewest(name):
        return (np.bincount(data(name)[1]) - np.bincount(divided(name, 0)[1])).min()

    return [name for name in names if fewest(name) >= FEWEST_OTHER_ROWS]


def batches(y, seed, count=BATCHES):
    """Shares from a flat Dirichlet, each with positions in `y` drawn at those shares."""
    rng = np.random.default_rng([seed, len(y), 7])
    sizes = np.bincount(y)
    for shares in rng.dirichlet(np.ones(len(sizes)), count):
        yield shares, rng.choice(len(y), BATCH_ROWS, p=(shares / sizes)[y])


def coded(X, new):
    preparation = prepared().fit(pd.DataFrame(X))
    return preparation.transform(pd.DataFrame(X)), preparation.transform(pd.DataFrame(new))


def tuned_logistic(X, y):
    tuned = LogisticRegressionCV(cv=5, scoring="neg_log_loss", max_iter=1000).fit(X, y)
    return LogisticRegression(C=float(np.ravel(tuned.C_)[0]), max_iter=1000).fit(X, y)


def _errors(name, seed):
    from quapy.method.aggregative import EMQ, PACC, KDEyML

    X, y, new, truth = divided(name, seed)
    X, new = coded(X, new)
    logistic = tuned_logistic(X, y)
    forest = RandomForestClassifier(300, oob_score=True, random_state=0).fit(X, y)
    scored = {
        "logistic": (logistic, cross_val_predict(logistic, X, y, method="predict_proba")),
        "forest": (forest, forest.oob_decision_function_),
    }
    errors = {}
    for base, (classifier, held_out) in scored.items():
        probabilities = classifier.predict_proba(new)
        for method in (PACC, EMQ, KDEyML):
            options = {} if method is EMQ else {"val_split": (X, y)}
            quantifier = method(classifier, fit_classifier=False, **options)
            quantifier.train_prevalence = np.bincount(y) / len(y)  # as its `fit` would set
            quantifier.aggregation_fit(held_out, y)
            errors[f"{method.__name__} on {base}"] = [
                float(abs(quantifier.aggregate(probabilities[rows]) - shares).mean())
                for shares, rows in batches(truth, seed)
            ]
    return errors


def peer_errors(name, seed):
    """{method: the mean absolute error of each batch's shares}."""
    kept = CACHE / f"quapy {name} {seed}.json"
    if not kept.exists():
        with warnings.catch_warnings(action="ignore"):
            errors = _errors(name, seed)
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps(errors))
    return json.loads(kept.read_text())
