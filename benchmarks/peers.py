"""Four tuned classifiers. Their scores take most of an hour, so benchmarks/.cache keeps them."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks.panel import losses, split

CACHE = Path(__file__).parent / ".cache"


def prepared():
    """Median filling, scaling and one-hot coding."""
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def _folds(y):
    return int(min(5, np.bincount(y).min()))


def logistic(X, y, new):
    model = LogisticRegressionCV(cv=_folds(y), scoring="neg_log_loss", max_iter=1000)
    return model.fit(X, y).predict_proba(new)


def forest(X, y, new):
    return RandomForestClassifier(300, random_state=0).fit(X, y).predict_proba(new)


def svm(X, y, new):
    grid = {"C": [0.3, 1, 10, 100], "gamma": np.array([0.1, 0.3, 1, 3]) / X.shape[1]}
    tuned = GridSearchCV(SVC(), grid, cv=_folds(y)).fit(X, y).best_estimator_
    model = CalibratedClassifierCV(tuned, method="temperature", cv=_folds(y), ensemble=False)
    return model.fit(X, y).predict_proba(new)


def catboost(X, y, new):
    from catboost import CatBoostClassifier

    text = list(X.select_dtypes(exclude="number"))
    X, new = (frame.fillna(dict.fromkeys(text, "missing")) for frame in (X, new))
    model = CatBoostClassifier(
        300, cat_features=text, thread_count=1, verbose=False, allow_writing_files=False
    )
    return model.fit(X, y).predict_proba(new)


PEERS = {"logistic": logistic, "forest": forest, "SVM": svm, "CatBoost": catboost}


def peer_losses(peer, name, size, seed, gaps=0.0):
    """Log loss and error on one split."""
    kept = CACHE / f"{peer} {name} {size} {seed}{' with gaps' * bool(gaps)}.json"
    if not kept.exists():
        X, y, new, truth = split(name, size, seed, gaps)
        X, new = pd.DataFrame(X), pd.DataFrame(new)
        with warnings.catch_warnings(action="ignore"):
            if peer != "CatBoost":
                preparation = prepared().fit(X)
                X, new = preparation.transform(X), preparation.transform(new)
            found = losses(PEERS[peer](X, y, new), truth)
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps(found))
    return json.loads(kept.read_text())
