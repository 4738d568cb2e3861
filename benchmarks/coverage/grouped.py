"""Holdouts in which each subject gives several rows that resemble each other."""

from itertools import product

import numpy as np

from bayes_pp import score
from bayes_pp.evaluation.metrics.paired import log_loss_difference, pcc_difference
from benchmarks.coverage.holdout import class_areas, take
from benchmarks.coverage.populations import QuickRule
from benchmarks.coverage.refitting import Source
from benchmarks.coverage.tally import Tally

POOL_GROUPS, REPEATS = 5_000, 100


def groups(tally: Tally, rng: np.random.Generator) -> None:
    for number, setting in enumerate(product((2, 10), (0.6, 0.8, 0.95), (0.3, 0.95))):
        classes, target, shared = setting
        source = Source(classes, 3, target, number % 3 == 0, rng)
        training, (X, y, subject) = source.draw(30 * classes)[:2], source.draw(POOL_GROUPS, shared)
        rules = [QuickRule(columns).fit(*training) for columns in ([0, 1, 2], [0, 1, 5])]
        first, second = (score(y, rule.predict_proba(X)) for rule in rules)
        members = np.split(np.arange(len(y)), np.cumsum(np.bincount(subject))[:-1])
        areas = class_areas(first)
        for n, _ in product((10, 30, 100), range(REPEATS)):
            chosen = [members[group] for group in rng.integers(POOL_GROUPS, size=n)]
            rows, units = np.concatenate(chosen), np.repeat(np.arange(n), [*map(len, chosen)])
            result, present = take(first, rows, units), np.unique(y[rows])
            pair = result.predictions, take(second, rows, units).predictions
            checks = {
                "PCC": (result.pcc, first.pcc.estimate),
                "PCC, rows taken as independent": (take(first, rows).pcc, first.pcc.estimate),
                "balanced accuracy": (
                    result.balanced_accuracy,
                    np.mean([first.recall[label].estimate for label in present]),
                ),
                "log loss": (result.log_loss, first.log_loss.estimate),
                "Brier score": (result.brier, first.brier.estimate),
                "AUC": (result.auc, areas[present].mean()),
                "PCC difference": (pcc_difference(*pair), first.pcc.estimate - second.pcc.estimate),
                "log loss difference": (
                    log_loss_difference(*pair),
                    first.log_loss.estimate - second.log_loss.estimate,
                ),
            }
            for name, (found, truth) in checks.items():
                tally.check(name, (*setting, n), found, truth)
