"""Class shares beside QuaPy: `errors` (the default) or `timing`, written into the docs."""

import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_pp import BayesianDiscriminant
from benchmarks.batches import batches, coded, divided, peer_errors, tuned_logistic, usable
from benchmarks.panel import MIXED, NUMERIC
from benchmarks.publish import publish, table

PAGE = "docs/benchmarks.md"
SEEDS = range(10)
HEADER = ["data", "error", "best of six", "which", "ratio", "counting", "covered", "width"]


def _one_split(name, seed):
    """For each batch: our error, that of counting decisions, coverage, width and false alarm."""
    X, y, new, truth = divided(name, seed)
    fitted = BayesianDiscriminant().fit(X, y)
    decided = fitted.predict(new)
    for shares, rows in batches(truth, seed):
        found = fitted.estimate_prevalence(new.take(rows, axis=0))
        ends = [(one.estimate, one.lower, one.upper) for one in found.prevalence.values()]
        estimate, lower, upper = np.transpose(ends)
        counted = np.bincount(decided[rows], minlength=len(shares)) / len(rows)
        covered = (lower <= shares) & (shares <= upper)
        by_class = abs(estimate - shares), abs(counted - shares), covered, upper - lower
        yield *np.mean(by_class, axis=1), not found.is_mixture


def errors():
    rows = []
    totals = []
    for name in usable(NUMERIC | MIXED):
        ours = [one for seed in SEEDS for one in _one_split(name, seed)]
        error, counting, covered, width, alarms = np.mean(ours, axis=0)
        peers = [peer_errors(name, seed) for seed in SEEDS]
        means = {method: np.mean([one[method] for one in peers]) for method in peers[0]}
        best = min(means, key=means.get)
        ratios = np.array([error, counting, *means.values()]) / means[best]
        totals.append([*np.log(ratios), covered, width, alarms])
        rows.append([name, f"{error:.3f}", f"{means[best]:.3f}", best])
        rows[-1] += [f"{ratios[0]:.2f}", f"{ratios[1]:.2f}", f"{covered:.0%}", f"{width:.2f}"]
    *logs, covered, width, alarms = np.mean(totals, axis=0)
    ratio, counting, *of_peers = np.exp(logs)
    rows.append(["**all**", "", "", "", f"**{ratio:.3f}**", f"{counting:.2f}"])
    rows[-1] += [f"**{covered:.1%}**", f"{width:.2f}"]
    closing = (
        f"The best single peer is {list(means)[np.argmin(of_peers)]}, with a ratio of "
        f"{min(of_peers):.2f}. Of these batches, {alarms:.1%} were wrongly called no mixture."
    )
    publish(PAGE, "prevalence", f"{table(HEADER, rows)}\n\n{closing}")


def _seconds(function, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def timing():
    from quapy.method.aggregative import EMQ
    from quapy.method.confidence import AggregativeBootstrap

    rows = []
    for name in ("wine", "Pima", "digits", "credit", "chile"):
        X, y, new, truth = divided(name, 0)
        batch = new.take(next(batches(truth, 0))[1], axis=0)
        fitted = BayesianDiscriminant().fit(X, y)
        ours = _seconds(lambda clf, rows: str(clf.estimate_prevalence(rows)), fitted, batch)
        X, batch = coded(X, batch)
        peer = AggregativeBootstrap(EMQ(tuned_logistic(X, y), fit_classifier=False)).fit(X, y)
        theirs = _seconds(peer.predict_conf, batch)
        rows.append([name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}"])
    header = ["data", "bayes_pp, s", "QuaPy's bootstrapped EMQ, s", "ratio"]
    publish(PAGE, "prevalence-timing", table(header, rows))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        {"errors": errors, "timing": timing}[sys.argv[1] if sys.argv[1:] else "errors"]()
