"""Calibration, kappa and the difference in net benefit: on new rows, in groups and in folds."""

from itertools import product

import numpy as np
from scipy import special
from sklearn.base import clone

from bayes_pp import evaluate, score
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation import Comparison, Evaluation
from bayes_pp.evaluation.metrics.metric import METRICS
from benchmarks.coverage.diagnostic import check_band
from benchmarks.coverage.holdout import take
from benchmarks.coverage.populations import QuickRule
from benchmarks.coverage.refitting import Source
from benchmarks.coverage.tally import Tally

NAMES = "calibration_slope calibration_intercept observed_expected kappa"
# The true risk, given the log odds that a rule claims.
FAULTS = {
    "none": special.expit,
    "too extreme": lambda claimed: special.expit(0.5 * claimed),
    "too timid and low": lambda claimed: special.expit(0.5 + 1.3 * claimed),
    "bent": lambda claimed: special.expit(claimed + 0.6 * np.sin(claimed)),
    "wrong labels": lambda claimed: 0.04 + 0.92 * special.expit(claimed),
}
CENTRES = -2, 0
SPREADS = 1, 2.5
# Units, and the most rows in each.
SIZES = (50, 1), (200, 1), (1_000, 1), (15, 10), (50, 10), (200, 4)
POOL = 60_000
REPEATS = 10
# Classes, imbalance, rows, PCC, heavy tails, neighbours (0 is LDA), and options.
REFITS = [
    (2, 1, 60, 0.7, False, 0, {"cv": 10}),
    (2, 4, 200, 0.8, True, 0, {"cv": 5}),
    (2, 1, 100, 0.8, False, 5, {"cv": 5, "repeats": 2}),
    (3, 1, 150, 0.7, False, 0, {"cv": 5}),
    (3, 3, 150, 0.8, True, 5, {"cv": 5}),
]
GRADE_REPEATS = 100
REFIT_REPEATS = 60
NEW_ROWS = 5_000


def _normal(units: Integers, rng: np.random.Generator) -> Floats:
    """(row,) standard normal, with half of the variance shared by a unit."""
    return (rng.normal(size=units[-1] + 1)[units] + rng.normal(size=len(units))) / np.sqrt(2)


def _two_rules(world: tuple, size: tuple[int, int], rng: np.random.Generator) -> Comparison:
    fault, centre, spread = world
    units = np.repeat(np.arange(size[0]), rng.integers(1, size[1] + 1, size[0]))
    claimed = centre + spread * _normal(units, rng)
    truth = special.ndtr(_normal(units, rng)) < FAULTS[fault](claimed)
    risks = special.expit([claimed, claimed + 0.7 * _normal(units, rng)])
    rules = {
        name: np.column_stack([1 - each, each]) for name, each in zip("ab", risks, strict=True)
    }
    return score(truth, rules, labels=[False, True], groups=units if size[1] > 1 else None)


def given_rules(tally: Tally, rng: np.random.Generator) -> None:
    for world in product(FAULTS, CENTRES, SPREADS):
        pool = _two_rules(world, (POOL, 1), rng)
        gains = pool.net_benefit_difference("a", "b")
        for size, _ in product(SIZES, range(REPEATS)):
            setting = world[0], size
            suffix = ", in groups" * (size[1] > 1)
            found = _two_rules(world, size, rng)
            tally.scores(setting, found["a"], pool["a"], NAMES, suffix=suffix)
            curve = found["a"].calibration
            point = rng.integers(len(curve.predicted))
            truth = FAULTS[world[0]](special.logit(curve.predicted[point]))
            tally.check(f"calibration curve{suffix}", setting, curve.observed[point], truth)
            truth = pool["a"].kappa.estimate - pool["b"].kappa.estimate
            pair = found.difference("a", "b", "kappa")
            tally.check(f"kappa difference{suffix}", setting, pair, truth)
            if found["a"].predictions.class_counts.all():
                curve = found.net_benefit_difference("a", "b")
                check_band(tally, f"net benefit difference{suffix}", setting, curve, gains, rng)


def grades(tally: Tally, rng: np.random.Generator) -> None:
    """Two noisy readings of one quantity, cut into ordered grades."""
    for setting in product((3, 6), (0.2, 0.5, 1.2)):
        classes, noise = setting
        readings = rng.normal(size=POOL) + noise * rng.normal(size=(2, POOL))
        truth, called = np.digitize(readings, np.linspace(-0.5, 1.5, classes - 1))
        pool = score(truth, called).with_predictions(ordered=True)
        for n, _ in product((30, 100, 500), range(GRADE_REPEATS)):
            found = take(pool, rng.integers(POOL, size=n))
            tally.check("weighted kappa", (*setting, n), found.kappa, pool.kappa.estimate)


def refitted(tally: Tally, rng: np.random.Generator) -> None:
    """The truth is of the fit to all the rows; and, second, the mean of that over data sets."""
    for number, (*world, n, target, heavy, neighbours, options) in enumerate(REFITS):
        source = Source(*world, target, heavy, rng)
        rule = QuickRule(neighbours=neighbours)
        X_new, y_new, _ = source.draw(NEW_ROWS)
        results: list[tuple[Evaluation, Evaluation]] = []
        for _ in range(REFIT_REPEATS):
            X, y, _ = source.draw(n)
            found = evaluate(rule, X, y, random_state=rng, n_jobs=1, progress=False, **options)
            new = score(y_new, clone(rule).fit(X, y).predict_proba(X_new))
            tally.scores(number, found, new, NAMES, suffix=", cross-validated")
            point = rng.integers(len(found.calibration.predicted))
            heights = [each.estimate for each in new.calibration.observed]
            at = found.calibration.predicted[point]
            truth = np.interp(at, new.calibration.predicted, heights)
            observed = found.calibration.observed[point]
            tally.check("calibration curve, cross-validated", number, observed, truth)
            results.append((found, new))
        for name in NAMES.split():
            mean = np.mean([new.metric(name).estimate for _, new in results])
            for found, _ in results:
                title = f"{METRICS[name].title}, cross-validated, of the method"
                tally.check(title, number, found.metric(name), mean)
