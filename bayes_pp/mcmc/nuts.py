"""The call to nutpie."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
from threadpoolctl import threadpool_info
from xarray import Dataset

from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats
from bayes_pp.mcmc.playback.tape import Tape
from bayes_pp.mcmc.settings import Settings

THREADED_WORK = 20_000  # below it, threads only queue for the interpreter's lock
STATISTICS = ["diverging", "energy", "logp", "depth", "n_steps", "step_size", "mean_tree_accept"]


def run_nuts(
    density: Tape, start: Floats, settings: Settings, rng: np.random.Generator
) -> tuple[Floats, Dataset]:
    """(chain, draw, parameter) unconstrained draws, and the sampler's statistics."""

    def chain_density() -> Callable[[Floats], tuple[float, Floats]]:
        play = density.player()

        def logp(point: Floats) -> tuple[float, Floats]:
            value, gradient = play(point)
            return float(value), gradient

        return logp

    def jittered(seed: int) -> Floats:
        return start + np.random.default_rng(seed).uniform(-1, 1, len(start))

    model = from_pyfunc(
        len(start),
        make_logp_fn=chain_density,
        make_expand_fn=lambda *_: lambda point: {"point": np.array(point)},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[start.shape],
        expanded_names=["point"],
        make_initial_point_fn=jittered,
    )
    total, finished = settings.chains * (settings.tune + settings.draws), 0

    def note_progress(chains: list[nutpie.ChainProgress]) -> None:
        nonlocal finished
        finished = sum(chain.finished_draws for chain in chains)

    # A limit that the user or joblib has set on the numerical libraries holds for chains too.
    threads = min((pool["num_threads"] for pool in threadpool_info()), default=1)
    # Left to block, nutpie would answer Ctrl-C by returning the draws made so far as a result.
    sampler = nutpie.sample(
        model,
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
        cores=min(settings.chains, threads) if density.work > THREADED_WORK else 1,
        save_warmup=False,
        blocking=False,
    )
    trace = None
    try:
        for draw in track(range(total), total, "Sampling", settings.progress):
            while trace is None and (finished <= draw or draw == total - 1):
                with suppress(TimeoutError):
                    trace = sampler.wait(timeout=0.1)
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    assert trace is not None
    return trace["posterior"]["point"].to_numpy(), trace["sample_stats"].to_dataset()[STATISTICS]
