"""Several sources whose true values differ, and a new one from the same population."""

from itertools import product

import numpy as np
from scipy import special, stats

from bayes_pp import meta_analysis, score
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.pooling.model import INVERSES
from benchmarks.coverage.tally import Tally

SOURCES = 3, 5, 10, 30
PCCS = 0.7, 0.9, 0.98
SPREADS = 0.15, 0.4, 0.8, 1.5  # of the logit of PCC
SEPARATION_SPREADS = 0.1, 0.3  # of the log of the distance between the classes
SCORES = "auc sensitivity log_loss brier lr_positive calibration_slope observed_expected"
DIFFERENCES = "pcc auc log_loss"
LINKS = {"logit": special.logit, "log": np.log, "identity": np.positive}
POPULATION = special.ndtri((np.arange(1000) + 0.5) / 1000)
NEW_HEADER = ["sources", "PCC", "ours", "width", "DerSimonian and Laird", "width"]
QUANTITIES = "mean", "spread", "new", "each"
HEADER = ["metric", *(f"`{name}`" for name in QUANTITIES), "width of `new`"]
ALARM_HEADER = ["sources", "false winners", "by pooling the rows", "false alarms", "unpooled"]


def sizes(k, rng):
    """From 20 to 300 rows."""
    return np.exp(rng.uniform(np.log(20), np.log(300), k)).astype(int)


def dersimonian_laird(hits, rows):
    """The usual interval for a new source, on logits, with t on k - 2 degrees of freedom."""
    added = 0.5 * ((hits == 0) | (hits == rows))
    hits = hits + added
    misses = rows + 2 * added - hits
    logits = np.log(hits / misses)
    weights = 1 / (1 / hits + 1 / misses)
    q = weights @ (logits - np.average(logits, weights=weights)) ** 2
    between = max(q - len(rows) + 1, 0) / (weights.sum() - weights @ weights / weights.sum())
    weights = 1 / (1 / weights + between)
    reach = stats.t.ppf(0.975, len(rows) - 2) * np.sqrt(between + 1 / weights.sum())
    return special.expit(np.average(logits, weights=weights) + np.array([-reach, reach]))


def _check(tally, title, pooled, population, truths):
    """`population` holds the true values of many sources, and `truths` those of the pooled ones."""
    link = pooled._link
    mu = LINKS[link](population).mean()
    ends = INVERSES[link](mu + LINKS[link](population).std() * np.array([-1, 1]))
    tally.check(f"mean: {title}", None, pooled.mean, INVERSES[link](mu))
    tally.check(f"spread: {title}", None, pooled.spread, np.ptp(ends) / 2)
    for truth in population[5::10]:
        tally.check(f"new: {title}", None, pooled.new, truth)
    for source, truth in enumerate(truths):
        tally.check(f"each: {title}", None, pooled.each[source], truth)


def rows(tally: Tally):
    for title in dict.fromkeys(name.split(": ")[1] for name in tally.counts):
        found = {name: tally.row(f"{name}: {title}") for name in QUANTITIES}
        yield [title, *(row[1] for row in found.values()), found["new"][3]]


def shares(tally: Tally, rng, repeats=12):
    """The rows of the table for a new source's PCC."""
    for k, pcc in product(SOURCES, PCCS):
        found = []
        for spread, _ in product(SPREADS, range(repeats)):
            population = special.expit(special.logit(pcc) + spread * POPULATION)
            truths = rng.choice(population, k)
            tested = sizes(k, rng)
            hits = rng.binomial(tested, truths)
            results = [
                score(np.ones(n, int), (np.arange(n) < h) * 1)
                for h, n in zip(hits, tested, strict=True)
            ]
            pooled = meta_analysis(dict(enumerate(results)))
            for title in ("PCC", f"PCC, spread of logits {spread}"):
                _check(tally, title, pooled, population, truths if k < 30 else [])
            both = (pooled.new.lower, pooled.new.upper), dersimonian_laird(hits, tested)
            found.append([(np.mean((a <= population) & (population <= b)), b - a) for a, b in both])
        cells = np.mean(found, axis=0)
        yield [
            k,
            pcc,
            *(text for share, width in cells for text in (f"{share:.1%}", f"{width:.2f}")),
        ]


def _site(separations, n, rng):
    """Two rules that share half their noise, each calibrated for a separation of 1.5."""
    y = (rng.random(n) < 0.4) * 1
    noise = (rng.normal(size=n) + rng.normal(size=(2, n))) / np.sqrt(2)
    logits = 1.5 * (np.outer(separations, y - 0.5) + noise) + special.logit(0.4)
    return score(y, dict(zip("ab", special.expit(logits), strict=True)), positive=1)


def metrics(tally: Tally, rng, repeats=16):
    """Sites differ in how far apart rule b finds the classes, so no link is exactly normal."""
    steps = np.linspace(-1.2, 1.2, 13)
    seed = rng.integers(2**31)
    pools = [_site([1.3, 1.5 * np.exp(at)], 100_000, np.random.default_rng(seed)) for at in steps]
    cases = [(name, False) for name in SCORES.split()] + [
        (name, True) for name in DIFFERENCES.split()
    ]
    curves = {
        (name, paired): [
            pool["b"].metric(name).estimate - paired * pool["a"].metric(name).estimate
            for pool in pools
        ]
        for name, paired in cases
    }
    for k, spread, _ in product(SOURCES, SEPARATION_SPREADS, range(repeats)):
        shifts = spread * rng.choice(POPULATION, k)
        sites = [
            _site([1.3, 1.5 * np.exp(at)], 20 + n, rng)
            for at, n in zip(shifts, sizes(k, rng), strict=True)
        ]
        for (name, paired), curve in curves.items():
            pooled = meta_analysis(
                {at: each if paired else each["b"] for at, each in enumerate(sites)}, name
            )
            population = np.interp(spread * POPULATION, steps, curve)
            truths = np.interp(shifts, steps, curve) if k < 30 else []
            title = f"{METRICS[name].title}{' difference' * paired}"
            _check(tally, title, pooled, population, truths)


def alarms(rng, repeats=100):
    """Rules that are equal on average but not at each source; and sources that are all alike."""
    for k in SOURCES:
        found = []
        for repeat in range(repeats):
            leads = np.exp(np.outer(rng.normal(size=k), [1, -1]) * (0, 0.1, 0.2)[repeat % 3])
            sites = [
                _site(1.5 * lead, n, rng) for lead, n in zip(leads, sizes(k, rng), strict=True)
            ]
            gains = np.concatenate(
                [
                    1.0 * each["b"].predictions.correct - each["a"].predictions.correct
                    for each in sites
                ]
            )
            alike = [_site([1.5, 1.5], n, rng)["a"] for n in sizes(k, rng)]
            overall = sum(each.n_correct for each in alike) / sum(each.n_test for each in alike)
            found.append(
                [
                    meta_analysis(dict(enumerate(sites)), "pcc").winner is not None,
                    stats.ttest_1samp(gains, 0).pvalue < 0.05,
                    bool(meta_analysis(dict(enumerate(alike)), "pcc").differing),
                    any(not each.pcc.lower <= overall <= each.pcc.upper for each in alike),
                ]
            )
        yield [k, *(f"{share:.0%}" for share in np.mean(found, axis=0))]
