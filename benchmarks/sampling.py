"""Effective draws per second, and the whole command, beside hand-written PyMC under nutpie.

Name the parts to run, or none for all. Each measurement has a fresh process and warm caches. The
first run on a machine fills PyTensor's cache, which takes about a minute for each model.
"""

import runpy
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pytensor
from sklearn.datasets import load_iris, load_wine

import bayes_pp.mcmc.sampling  # noqa: F401  (so that no timing includes an import)
from bayes_pp import BayesianDiscriminant
from bayes_pp.core.observations import Rows
from bayes_pp.mcmc.units import standard_units
from benchmarks import by_hand
from benchmarks.publish import ROOT, publish, table

HEADER = ["model", "data", "bayes_pp", "hand-written", "ratio"]
CASES = {
    "built-in": [(name, "wine") for name in ("qda", "lda", "naive", "hierarchical", "student-t")],
    "own": [
        ("mixture.py", "iris"),
        ("counts.py", "200 x 10 counts"),
        ("site_effect.py", "300 x 4, 6 sites"),
    ],
    # By hand, many rows take a minute or more, so the cheapest model stands beside the usual one.
    "tall": [("qda", "20,000 x 4"), ("naive", "20,000 x 4")],
    "exact": [("exact", "half of iris"), ("exact", "half of wine")],
}


def gaussian_rows(count, size, rng):
    y = np.arange(count) % 3
    shapes = np.eye(size) + rng.normal(size=(3, size, size)) / size
    return np.matvec(shapes[y], rng.normal(size=(count, size))) + rng.normal(size=(3, size))[y], y


def rows(name):
    """Measurements in standard units, or counts; the labels; and the sites, if there are any."""
    rng, site = np.random.default_rng(0), None
    if name.startswith("half"):
        return *by_hand.halves(name.split()[-1])[:2], None
    if name.endswith("counts"):
        y = np.arange(200) % 3
        return rng.negative_binomial(5, 5 / (5 + rng.lognormal(2, 0.7, (3, 10))[y])), y, None
    if name in ("iris", "wine"):
        X, y = {"iris": load_iris, "wine": load_wine}[name](return_X_y=True)
    else:
        count, _, size = name.replace(",", "").split()[:3]
        X, y = gaussian_rows(int(count), int(size), rng)
    if name.endswith("sites"):
        site = rng.integers(6, size=len(y))
        X += rng.normal(0, 0.7, (6, X.shape[1]))[site]
    centre, scale, _ = standard_units(Rows(X, y, None, tuple("abc"), ("",) * X.shape[1]))
    return (X - centre) / scale, y, site


def fewest_effective_draws(tree):
    """The smallest bulk ESS among the parameters that describe the classes."""
    draws = tree["posterior"].to_dataset()
    if "_share" in draws:  # a mixture's parts have no fixed order, so its means stand for it
        draws = draws[["class_prior"]].assign(mu=(draws["_share"] * draws["_mean"]).sum("part"))
    described = ("class_prior", "mu", "cov", "rate", "shape", "_mean", "effect")
    wanted = [name for name in draws if name.startswith(described)]
    sizes = az.ess(draws[wanted]).where(draws[wanted].std(("chain", "draw")) > 0)
    return min(float(size.min()) for size in sizes.values())


def ours(model, data):
    (X, y, site), seconds = rows(data), []
    if site is not None:
        X = pd.DataFrame(X).add_prefix("x").assign(site=pd.Categorical(site))
    if model == "exact":
        classifier, repeats = BayesianDiscriminant("qda", random_state=0), 9
    else:
        source = ROOT / "models" / model if model.endswith(".py") else model
        classifier, repeats = BayesianDiscriminant(source, inference="nuts", random_state=0), 1
    for _ in range(repeats):
        start = time.perf_counter()
        tree = classifier.fit(X, y).sample_posterior()
        seconds.append(time.perf_counter() - start)
    return np.median(seconds), fewest_effective_draws(tree)


def written_by_hand(model, X, y, site):
    match model:
        case "exact":
            return by_hand.lkj(X, y)
        case "hierarchical" | "student-t":
            return by_hand.hierarchical(X, y, heavy_tails=model == "student-t")
        case "mixture.py":
            ends = runpy.run_path(ROOT / "models" / model)["ends"]
            return by_hand.mixture(X, y, ends(SimpleNamespace(X=X, y=y, n_classes=y.max() + 1)))
        case "counts.py":
            return by_hand.counts(X, y)
        case "site_effect.py":
            return by_hand.site_effect(X, y, site)
    exact = BayesianDiscriminant(model).fit(X, y)
    return by_hand.conjugate(X, y, exact.fitted_.stack.density.conjugate_prior())


def theirs(model, data, draws=1000):
    given, start = rows(data), time.perf_counter()
    built = written_by_hand(model, *given)
    if not draws:
        return nutpie.compile_pymc_model(built) and None
    tree = by_hand.sample(built, draws)
    return time.perf_counter() - start, fewest_effective_draws(tree)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def side_by_side(cases):
    lines = []
    for model, data in cases:
        # A stamp in the cache records that the hand-written model was compiled on this machine.
        stamp = Path(pytensor.config.compiledir) / f"bayes_pp benchmark {model} {data}"
        if not stamp.exists():
            in_new_process(theirs, model, data, 0)
            stamp.touch()
        results = [in_new_process(side, model, data) for side in (ours, theirs)]
        ratio = np.divide(*(ess / seconds for seconds, ess in results))
        cells = [f"{ess:,.0f} in {seconds:.3g} s" for seconds, ess in results]
        name = "`qda`, exact (by hand: LKJ under NUTS)" if model == "exact" else f"`{model}`"
        lines.append([name, data, *cells, f"{ratio:,.{int(ratio < 100)}f}x"])
    return table(HEADER, lines)


def wide():
    seconds, ess = in_new_process(ours, "hierarchical", "300 x 60")
    return table(HEADER[:3], [["`hierarchical`", "300 x 60", f"{ess:,.0f} in {seconds:.3g} s"]])


def command_seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def commands():
    lines, program = [], Path(sys.executable).with_name("bayes-pp")
    for name in ("iris", "wine"):
        mine = np.median([command_seconds(program, "evaluate", name) for _ in range(3)])
        script = command_seconds(sys.executable, "-m", by_hand.__name__, name)
        cells = f"{mine:.2f} s", f"{script:.1f} s", f"{script / mine:.1f}x"
        lines.append([f"`bayes-pp evaluate {name}`", *cells])
    return table(["whole process", *HEADER[2:]], lines)


if __name__ == "__main__":
    in_new_process(ours, "naive", "half of iris")  # compiles the tape's loop
    others = {"wide": wide, "commands": commands}
    for part in sys.argv[1:] or [*CASES, *others]:
        found = side_by_side(CASES[part]) if part in CASES else others[part]()
        publish("docs/benchmarks.md", f"sampling-{part}", found)
