"""Holdouts on which sets of classes are measured."""

from itertools import product

import numpy as np

from bayes_pp import BayesianDiscriminant, evaluate, score
from benchmarks.coverage.refitting import Source
from benchmarks.coverage.tally import Tally

POOL, REPEATS = 20_000, 200


def study(tally: Tally, rng: np.random.Generator) -> None:
    for number, setting in enumerate(product((2, 10), (0.6, 0.8, 0.95))):
        classes, target = setting
        source = Source(classes, 3, target, number % 3 == 0, rng)
        fitted = BayesianDiscriminant().fit(*source.draw(30 * classes)[:2])
        pool = evaluate(fitted, *source.draw(POOL)[:2], refit=False, sets=0.9)
        held = pool.predictions
        for n, _ in product((20, 100, 500), range(REPEATS)):
            rows = rng.integers(len(held.truth), size=n)
            result = score(held.truth[rows], held.proba[rows], labels=range(classes))
            result = result.with_predictions(sets=held.sets[rows])
            tally.scores((*setting, n), result, pool, "set_coverage set_size")
            tally.scores((*setting, n), result, pool, "class_coverage", 0, " of one class")
