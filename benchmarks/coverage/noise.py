"""Features that tell nothing: under every design, the AUC and the balanced accuracy are 0.5."""

from itertools import product

import numpy as np

from bayes_pp import evaluate
from benchmarks.coverage.populations import QuickRule

HEADER = ["design", "mean AUC", "AUC covers", "balanced accuracy covers", "calibration covers"]
DESIGNS = {
    "holdout": {},
    "5-fold": {"cv": 5},
    "10-fold": {"cv": 10},
    "leave-one-out": {"cv": "loo"},
    "leave one group out": {"cv": "loo", "groups": np.arange(60) // 2},
}
RULES = [QuickRule([]), QuickRule([0]), QuickRule(), QuickRule(neighbours=5)]
POSITIVES, ROWS, REPEATS = (30, 16), 60, 100


def rows(rng: np.random.Generator) -> list[list[str]]:
    table = []
    for name, design in DESIGNS.items():
        found = []
        for rule, positives, _ in product(RULES, POSITIVES, range(REPEATS)):
            X, y = rng.normal(size=(ROWS, 5)), np.arange(ROWS) < positives
            result = evaluate(rule, X, y, random_state=rng, n_jobs=1, **design)
            shares = result.calibration.observed
            truths = [(result.auc, 0.5), (result.balanced_accuracy, 0.5)]
            truths.append((shares[rng.integers(len(shares))], positives / ROWS))
            found.append([result.auc.estimate, *(e.lower <= true <= e.upper for e, true in truths)])
        area, *covered = np.mean(found, axis=0)
        table.append([name, f"{area:.3f}", *(f"{share:.1%}" for share in covered)])
    return table
