"""How often the default model's interval for one row holds that row's true class probability."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax

from bayes_pp import BayesianDiscriminant

HEADER = [
    "classes",
    "training rows",
    "covered",
    "covered, truth 0.05 to 0.95",
    "mean width",
    "on one side of 0.5",
]
SIZES = (30, 100, 400)
DATA_SETS = 25
NEW_ROWS = 100


def _world(kind, rng):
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


KINDS = (
    "one covariance",
    "unequal covariances",
    "three, 8 features",
    "heavy tails",
    "skewed",
    "two clusters each",
    "with categories",
)


def _one(kind, size, rng):
    sample = _world(kind, rng)
    (X, y, _), (new, _, truth) = sample(size), sample(NEW_ROWS)
    lower, upper = np.moveaxis(BayesianDiscriminant().fit(X, y).predict_proba_interval(new), -1, 0)
    covered, middle = (lower <= truth) & (truth <= upper), abs(truth - 0.5) < 0.45
    decided = np.mean((lower > 0.5) | (upper < 0.5))
    return covered.mean(), (covered & middle).mean(), (upper - lower).mean(), decided, middle.mean()


def rows(rng):
    def cells(found):
        covered, in_middle, width, decided, middle = np.mean(found, axis=0)
        return f"{covered:.1%}", f"{in_middle / middle:.1%}", f"{width:.2f}", f"{decided:.0%}"

    everything = []
    for kind in KINDS:
        for size in SIZES:
            found = [_one(kind, size, rng) for _ in range(DATA_SETS)]
            everything += found
            yield [kind, size, *cells(found)]
    yield ["**average**", "", *cells(everything)]
