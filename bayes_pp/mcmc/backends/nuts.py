"""The choice of a back end for a model, and the call to nutpie."""

import warnings
from contextlib import suppress

import numpy as np
import nutpie
import pymc as pm
from threadpoolctl import threadpool_info
from xarray import Dataset

from bayes_pp.core.errors import InputError
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats
from bayes_pp.mcmc.backends.compiled import Compiled
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.tape import Unrecordable
from bayes_pp.mcmc.backends.taped import Taped
from bayes_pp.mcmc.settings import Settings

STATISTICS = ["diverging", "energy", "logp", "depth", "n_steps", "step_size", "mean_tree_accept"]

type Backend = Taped | Compiled


def run_nuts(
    backend: Backend, settings: Settings, rng: np.random.Generator
) -> tuple[dict[str, Floats], Dataset]:
    """(chain, draw, ...) arrays of the reported variables, and the sampler's statistics."""
    total = settings.chains * (settings.tune + settings.draws)
    finished = 0

    def note_progress(chains: list[nutpie.ChainProgress]) -> None:
        nonlocal finished
        finished = sum(chain.finished_draws for chain in chains)

    # A limit that the user or joblib has set on the numerical libraries holds for chains too.
    threads = min((pool["num_threads"] for pool in threadpool_info()), default=1)
    # Left to block, nutpie would answer Ctrl-C by returning the draws made so far as a result.
    sampler = nutpie.sample(
        backend.for_nutpie(),
        draws=int(settings.draws),
        tune=int(settings.tune),
        chains=int(settings.chains),
        target_accept=float(settings.target_accept),
        maxdepth=int(settings.maxdepth),
        adaptation=settings.adaptation,
        progress_bar=False,
        progress_callback=note_progress,
        progress_rate=100,
        seed=int(rng.integers(2**63)),
        cores=min(settings.chains, threads) if backend.gains_from_threads else 1,
        save_warmup=False,
        blocking=False,
    )
    trace = None
    try:
        for draw in track(range(total), total, "Sampling", settings.progress is not False):
            while trace is None and (finished <= draw or draw == total - 1):
                with suppress(TimeoutError):
                    trace = sampler.wait(timeout=0.1)
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    assert trace is not None
    statistics = trace["sample_stats"].to_dataset()[STATISTICS].drop_attrs()
    return backend.variables(trace["posterior"]), statistics.assign_attrs(backend=backend.name)


def backend_for(model: pm.Model, flat: FlatModel, wanted: str) -> Backend:
    """`auto` is the tape wherever it is right, and otherwise Numba."""
    if wanted != "numba":
        try:
            return Taped(flat)
        except Unrecordable as reason:
            if wanted == "tape":
                raise InputError(f"The tape {reason}. Leave the back end at 'auto'.") from None
            notice = f"The tape {reason}, so Numba compiles the model. That can take a minute."
            flat.once("notice", lambda: warnings.warn(notice, stacklevel=1))
    return Compiled(model, flat)
