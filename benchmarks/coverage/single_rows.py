"""How well the default model's interval for one row holds that row's true class probability."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, softmax

from bayes_pp import BayesianDiscriminant

HEADER = [
    "truth",
    "training rows",
    "covered",
    "covered, truth 0.05 to 0.95",
    "mean width",
    "interval score",
    "on one side of 0.5",
]
DATA_SETS = {30: 25, 100: 25, 400: 25, 2_000: 12, 15_000: 12}  # by the number of training rows
NEW_ROWS = 200


def _generative_world(kind, rng):
    """A function from a number of rows to X, y and the true class probabilities."""
    classes, size = (3, 8) if kind == "three, 8 features" else (2, 4)
    centres = rng.normal(size=(classes, 2, size)) * 1.4 / np.sqrt(size)
    centres = 1.8 * centres if kind == "two clusters each" else centres[:, [0, 0]]
    roots = np.eye(size) + 0.5 * rng.normal(size=(classes, size, size)) / np.sqrt(size)
    roots = roots if kind == "unequal covariances" else roots[[0] * classes]
    df = 4 if kind == "heavy tails" else 1e6
    shares = rng.dirichlet([3, 3, 3], (classes, 2))

    def sample(rows):
        y = rng.integers(classes, size=rows)
        noise = np.matvec(roots[y], rng.normal(size=(rows, size)))
        X = centres[y, rng.integers(2, size=rows)] + noise / np.sqrt(
            rng.chisquare(df, (rows, 1)) / df
        )
        logs = [
            np.logaddexp(*(stats.multivariate_t(one, root @ root.T, df).logpdf(X) for one in pair))
            for pair, root in zip(centres, roots, strict=True)
        ]
        frame = pd.DataFrame(np.exp(X) if kind == "skewed" else X).add_prefix("x")
        for at in range(2 * (kind == "with categories")):
            level = (rng.random((rows, 1)) > shares[y, at].cumsum(axis=1)).sum(axis=1)
            frame[f"c{at}"], logs = pd.Categorical(level), logs + np.log(shares[:, at, level])
        return frame, y, softmax(logs, axis=0).T

    return sample


def _logistic_world(kind, rng):
    """A clinical table: correlated measurements, some skewed, and yes-or-no findings."""
    root = np.eye(8) + 0.7 * rng.normal(size=(8, 8)) / np.sqrt(8)
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    cuts = rng.uniform(0, 1.2, 3)

    def features(rows):
        X = rng.normal(size=(rows, 8)) @ root.T
        if kind != "logistic, normal features":
            X[:, 3:5] = np.exp(0.5 * X[:, 3:5])
            X[:, 5:] = X[:, 5:] > cuts
        return X

    population = features(5000)
    slopes = rng.normal(size=8) / population.std(axis=0)
    slopes *= rng.uniform(1, 2) / (population @ slopes).std()
    intercept = -2.0 if kind == "logistic, clinical, rarer outcome" else -0.5
    intercept -= (population @ slopes).mean()

    def sample(rows):
        X = features(rows)
        risk = expit(intercept + X @ slopes)
        frame = pd.DataFrame(X).add_prefix("x")
        if kind == "logistic, clinical":
            frame = frame.astype(dict.fromkeys(["x5", "x6", "x7"], bool))
        return frame, (rng.random(rows) < risk).astype(int), np.column_stack([1 - risk, risk])

    return sample


WORLDS = {
    "one covariance": _generative_world,
    "unequal covariances": _generative_world,
    "three, 8 features": _generative_world,
    "heavy tails": _generative_world,
    "skewed": _generative_world,
    "two clusters each": _generative_world,
    "with categories": _generative_world,
    "logistic, normal features": _logistic_world,
    "logistic, clinical": _logistic_world,
    "logistic, clinical, rarer outcome": _logistic_world,
}


def fitted(kind, size, rng):
    """A classifier, new rows, and their true class probabilities."""
    sample = WORLDS[kind](kind, rng)
    X, y, _ = sample(size)
    while np.bincount(y, minlength=2).min() < 2:
        X, y, _ = sample(size)
    new, _, truth = sample(NEW_ROWS)
    return BayesianDiscriminant().fit(X, y), new, truth


def measures(lower, upper, truth):
    """The interval score (Gneiting and Raftery, 2007) is the width plus 2 / 0.05 times a miss."""
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    middle = abs(truth - 0.5) < 0.45
    return {
        "covered": np.mean(miss == 0),
        "middle": middle.mean(),
        "covered in the middle": np.mean((miss == 0) & middle),
        "width": np.mean(upper - lower),
        "score": np.mean(upper - lower + 40 * miss),
        "decided": np.mean((lower > 0.5) | (upper < 0.5)),
    }


def _cells(found):
    mean = pd.DataFrame(found).mean()
    return [
        f"{mean['covered']:.1%}",
        f"{mean['covered in the middle'] / mean['middle']:.1%}",
        f"{mean['width']:.2f}",
        f"{mean['score']:.2f}",
        f"{mean['decided']:.0%}",
    ]


def _one(kind, size, rng):
    classifier, new, truth = fitted(kind, size, rng)
    bounds = classifier.predict_proba_interval(new)
    return measures(bounds[..., 0], bounds[..., 1], truth)


def rows(rng):
    by_size = {size: [] for size in DATA_SETS}
    for kind in WORLDS:
        for size, count in DATA_SETS.items():
            found = [_one(kind, size, rng) for _ in range(count)]
            by_size[size] += found
            yield [kind, f"{size:,}", *_cells(found)]
    for size, found in by_size.items():
        yield ["**average**", f"{size:,}", *_cells(found)]
