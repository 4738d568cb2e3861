"""The model-based PCC where the model is true and where it is not, and the holdout's check."""

from itertools import product

import numpy as np

from bayes_pp import BayesianDiscriminant, model_pcc
from benchmarks.coverage.populations import Population

HEADER = ["model", "data", "coverage", "a holdout of 500 rows disagrees"]
SETTINGS = [(2, 0.8, 20), (2, 0.95, 100), (3, 0.6, 100), (3, 0.9, 20)]  # classes, PCC, rows of each
REPEATS = 25


def rows(rng: np.random.Generator) -> list[list[str]]:
    table = []
    for model, heavy in product(("qda", "stacked"), (False, True)):
        covered, disagreed = [], []
        for (classes, target, size), _ in product(SETTINGS, range(REPEATS)):
            population = Population.random(classes, 4, 1, heavy, rng).at_pcc(target, rng)
            y, y_new = population.labels(classes * size, rng), population.labels(10_000, rng)
            rule = BayesianDiscriminant(model).fit(population.rows(y, rng), y)
            X_new = population.rows(y_new, rng)
            found = model_pcc(rule, X_new[:500], y_new[:500], draws=100, random_state=rng)
            truth = np.mean(rule.predict(X_new) == y_new)
            covered.append(found.pcc.lower <= truth <= found.pcc.upper)
            disagreed.append(not found.agrees)
        data = "heavy-tailed" if heavy else "Gaussian"
        table.append([f"`{model}`", data, f"{np.mean(covered):.0%}", f"{np.mean(disagreed):.0%}"])
    return table
