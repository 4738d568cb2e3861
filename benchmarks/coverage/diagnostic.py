"""Diagnostic accuracy of two correlated scores, whose truth is known from a large pool of rows."""

from itertools import product

import numpy as np
from scipy import special

from bayes_pp import score
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation import Curve
from benchmarks.coverage.holdout import take
from benchmarks.coverage.tally import Tally

SHAPES = ("Gaussian", "skewed", "five grades")
AREAS, PREVALENCES, TEST_ROWS = (0.65, 0.8, 0.95), (0.15, 0.5), (40, 150, 600)
POOL, REPEATS, ELSEWHERE = 100_000, 50, 0.02


def _scores(y: Integers, shape: str, area: float, rng: np.random.Generator) -> list[Floats]:
    """Two rules' probabilities. The second adds noise to the first, and so is a little worse."""
    gap = np.sqrt(2) * special.ndtri(area)
    noise = rng.gumbel(-0.45, 0.78, len(y)) if shape == "skewed" else rng.normal(size=len(y))
    first = gap * (y - 0.5) + noise * (1 + 0.5 * y * (shape == "skewed"))
    both = first, first + rng.normal(0, 0.5, len(y))
    if shape == "five grades":
        both = tuple(np.round(each).clip(-2, 2) for each in both)
    return [special.expit(gap * each + special.logit(y.mean())) for each in both]


def check_band(
    tally: Tally,
    name: str,
    setting: object,
    found: Curve | None,
    true: Curve,
    rng: np.random.Generator,
) -> None:
    """At one point of the band, chosen at random."""
    if found is not None:
        at = rng.choice(list(true.band))
        tally.check(name, setting, found.band[at], true.band[at].estimate)


def study(tally: Tally, rng: np.random.Generator) -> None:
    for shape, area, prevalence in product(SHAPES, AREAS, PREVALENCES):
        y = (rng.random(POOL) < prevalence).astype(int)
        values = _scores(y, shape, area, rng)
        pools = [score(y, each, positive=1, threshold=prevalence) for each in values]
        rare = pools[0].with_predictions(prevalence={0: 1 - ELSEWHERE, 1: ELSEWHERE})
        for n, _ in product(TEST_ROWS, range(REPEATS)):
            setting, rows = (shape, area, prevalence, n), rng.integers(POOL, size=n)
            both, there = [take(pool, rows) for pool in pools], take(rare, rows)
            names = "sensitivity specificity ppv npv lr_positive lr_negative auc"
            tally.scores(setting, both[0], pools[0], names)
            tally.scores(setting, there, rare, "ppv npv", suffix=" at the given prevalence")
            check_band(tally, "ROC band", setting, both[0].roc, pools[0].roc, rng)
            for found, pool, suffix in (
                (both[0], pools[0], ""),
                (there, rare, " at the given prevalence"),
            ):
                curves = found.precision_recall, pool.precision_recall
                check_band(tally, f"precision-recall band{suffix}", setting, *curves, rng)
                curves = found.net_benefit, pool.net_benefit
                check_band(tally, f"net benefit{suffix}", setting, *curves, rng)
            if y[rows].sum() >= 2:
                _chosen(tally, setting, y, values[0], rows)
            tally.differences(setting, both, pools, names)


def _chosen(tally: Tally, setting: object, y: Integers, values: Floats, rows: Integers) -> None:
    """The truth is what the reported threshold does on new rows."""
    found = score(y[rows], marker=values[rows], threshold="youden")
    called = values >= found.threshold
    for name, truth in ("sensitivity", called[y == 1]), ("specificity", ~called[y == 0]):
        tally.check(f"{name} of a chosen threshold", setting, found.metric(name), truth.mean())
