"""Holdouts in which each subject gives several rows that resemble each other."""

from itertools import product

import numpy as np

from bayes_pp import score
from benchmarks.coverage.diagnostic import check_band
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
        first, second = (
            score(y, rule.predict_proba(X), positive=1 if classes == 2 else None) for rule in rules
        )
        members = np.split(np.arange(len(y)), np.cumsum(np.bincount(subject))[:-1])
        areas = class_areas(first)
        for n, _ in product((10, 30, 100), range(REPEATS)):
            chosen = [members[group] for group in rng.integers(POOL_GROUPS, size=n)]
            rows, units = np.concatenate(chosen), np.repeat(np.arange(n), [*map(len, chosen)])
            result, present = take(first, rows, units), np.unique(y[rows])
            case, both = (*setting, n), [result, take(second, rows, units)]
            recall = np.mean([first.recall[label].estimate for label in present])
            tally.scores(case, result, first, "pcc")
            tally.check(
                "PCC, rows taken as independent", case, take(first, rows).pcc, first.pcc.estimate
            )
            tally.check("balanced accuracy", case, result.balanced_accuracy, recall)
            tally.check("AUC", case, result.auc, areas[present].mean())
            tally.scores(case, result, first, "log_loss brier")
            if classes == 2:
                tally.scores(case, result, first, "sensitivity ppv lr_positive")
                check_band(tally, "ROC band", case, result.roc, first.roc, rng)
            tally.differences(case, both, [first, second], "pcc log_loss brier")
            if len(present) == classes:
                tally.differences(case, both, [first, second], "balanced_accuracy auc")
