"""The model-based PCC where the model is true and where it is not, and the holdout's check."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayes_pp import BayesianDiscriminant, model_pcc
from bayes_pp.core.types import Integers
from benchmarks.coverage.populations import Population

HEADER = ["model", "data", "coverage", "a holdout of 500 rows disagrees"]
SETTINGS = [(2, 0.8, 20), (2, 0.95, 100), (3, 0.6, 100), (3, 0.9, 20)]  # classes, PCC, rows of each
REPEATS = 25
DATA = "Gaussian", "heavy-tailed", "with categories and missing values", "20 features"


def rows(rng: np.random.Generator) -> list[list[str]]:
    table = []
    for model, data in product(("qda", "stacked"), DATA):
        covered, disagreed = [], []
        for (classes, target, size), _ in product(SETTINGS, range(REPEATS)):
            population = Population.random(classes, 4, 1, data == "heavy-tailed", rng).at_pcc(
                target, rng
            )
            y, y_new = population.labels(classes * size, rng), population.labels(10_000, rng)
            X, X_new = _tables(population, np.r_[y, y_new], len(y), data, rng)
            rule = BayesianDiscriminant(model).fit(X, y)
            found = model_pcc(rule, X_new[:500], y_new[:500], draws=100, random_state=rng)
            truth = np.mean(rule.predict(X_new) == y_new)
            covered.append(found.pcc.lower <= truth <= found.pcc.upper)
            disagreed.append(not found.agrees)
        table.append([f"`{model}`", data, f"{np.mean(covered):.0%}", f"{np.mean(disagreed):.0%}"])
    return table


def _tables(
    population: Population, y: Integers, training: int, data: str, rng: np.random.Generator
) -> tuple[Any, Any]:
    X: Any = population.rows(y, rng)
    if data == "20 features":
        X = np.hstack([X, rng.standard_normal((len(y), 16))])
    if data == "with categories and missing values":
        X = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, np.nan, X)).rename(columns=str)
        for name in "ab":
            X[name] = rng.random(len(y)) < rng.uniform(0.2, 0.8, y.max() + 1)[y]
    return X[:training], X[training:]
