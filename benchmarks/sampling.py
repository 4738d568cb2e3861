"""Effective draws per second, and the whole command, beside hand-written PyMC under nutpie.

Each measurement has a fresh process and warm caches. The first run on a machine fills PyTensor's
cache for the hand-written models, which takes about a minute for each.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pytensor
from sklearn.datasets import load_wine

import bayes_pp.mcmc.sampling  # noqa: F401  (so that no timing includes an import)
from bayes_pp import BayesianDiscriminant
from bayes_pp.mcmc.units import standard_units
from benchmarks import by_hand
from benchmarks.publish import publish, table

CASES = [  # model, data, target
    *(("exact", name, 1000) for name in ("half of iris", "half of wine")),
    *((model, "wine", 2) for model in ("qda", "lda", "naive", "hierarchical", "student-t")),
    # By hand these take minutes each, so the cheapest one stands beside the usual one.
    *((model, "20,000 x 4", 10) for model in ("qda", "naive")),
]


def rows(name):
    if name.startswith("half"):
        return by_hand.halves(name.split()[-1])[:2]
    if name == "wine":
        X, y = load_wine(return_X_y=True)
    else:
        rng = np.random.default_rng(0)
        y = rng.integers(3, size=20_000)
        shapes = np.eye(4) + rng.normal(size=(3, 4, 4)) / 4
        X = np.matvec(shapes[y], rng.normal(size=(len(y), 4))) + rng.normal(size=(3, 4))[y]
    centre, scale, _ = standard_units(BayesianDiscriminant("naive").fit(X, y)._rows(X, y))
    return (X - centre) / scale, y


def fewest_effective_draws(tree):
    """The smallest bulk ESS among the class probabilities, means and covariances."""
    draws = tree["posterior"].to_dataset()
    wanted = [name for name in draws if name.startswith(("class_prior", "mu", "cov"))]
    sizes = az.ess(draws[wanted]).where(draws[wanted].std(("chain", "draw")) > 0)
    return min(float(size.min()) for size in sizes.values())


def ours(model, data):
    X, y = rows(data)
    if model == "exact":
        classifier, repeats = BayesianDiscriminant("qda", random_state=0), 9
    else:
        classifier, repeats = BayesianDiscriminant(model, inference="nuts", random_state=0), 1
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        tree = classifier.fit(X, y).sample_posterior()
        seconds.append(time.perf_counter() - start)
    return np.median(seconds), fewest_effective_draws(tree)


def theirs(model, data, draws=1000):
    X, y = rows(data)
    start = time.perf_counter()
    if model == "exact":
        built = by_hand.lkj(X, y)
    elif model in ("hierarchical", "student-t"):
        built = by_hand.hierarchical(X, y, heavy_tails=model == "student-t")
    else:
        prior = BayesianDiscriminant(model).fit(X, y).fitted_.stack.density.source.conjugate_prior()
        built = by_hand.conjugate(X, y, prior)
    if not draws:
        return nutpie.compile_pymc_model(built) and None
    tree = by_hand.sample(built, draws)
    return time.perf_counter() - start, fewest_effective_draws(tree)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def warm_caches():
    """Compile each hand-written model once per machine; a stamp in the cache records that."""
    for number, (model, data, _) in enumerate(CASES):
        stamp = Path(pytensor.config.compiledir) / f"bayes_pp_benchmark_{number}"
        if not stamp.exists():
            in_new_process(theirs, model, data, 0)
            stamp.touch()
    in_new_process(ours, "naive", "half of iris")


def command_seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    warm_caches()
    lines = []
    for model, data, target in CASES:
        results = [in_new_process(side, model, data) for side in (ours, theirs)]
        ratio = np.divide(*(ess / seconds for seconds, ess in results))
        cells = [f"{ess:,.0f} in {seconds:.3g} s" for seconds, ess in results]
        name = "`qda`, exact (by hand: LKJ)" if model == "exact" else f"`{model}`, NUTS"
        lines.append([name, data, *cells, f"{ratio:,.{int(ratio < 100)}f}x", f"{target:,}x"])
        print(*lines[-1], sep=" | ", file=sys.stderr)
    header = ["model", "data", "bayes_pp", "hand-written", "ratio", "target"]
    commands = []
    for name in ("iris", "wine"):
        program = Path(sys.executable).with_name("bayes-pp")
        mine = np.median([command_seconds(program, "evaluate", name) for _ in range(3)])
        script = command_seconds(sys.executable, "-m", by_hand.__name__, name)
        cells = f"{mine:.2f} s", f"{script:.1f} s", f"{script / mine:.1f}x", "5x"
        commands.append([f"`bayes-pp evaluate {name}`", *cells])
    method = (
        "Effective draws (the smallest bulk ESS over class probabilities, means and covariances, "
        "from 4 chains of 1,000) and the seconds from rows to draws, with warm caches, on "
        f"{os.cpu_count()} cores. The time includes building and compiling each model, and for "
        "bayes_pp the convergence checks. The hand-written models are in `benchmarks/by_hand.py`."
    )
    parts = [method, table(header, lines), table(["whole process", *header[2:]], commands)]
    publish("docs/benchmarks.md", "sampling", "\n\n".join(parts))


if __name__ == "__main__":
    main()
