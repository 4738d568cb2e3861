"""The call to nutpie."""

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
from xarray import Dataset

from bayes_pp.core.types import Floats
from bayes_pp.mcmc.compiled import Bound
from bayes_pp.mcmc.settings import Settings

STATISTICS = ["diverging", "energy", "logp", "depth", "n_steps", "step_size", "mean_tree_accept"]


def run_nuts(
    density: Bound, start: Floats, settings: Settings, rng: np.random.Generator
) -> tuple[Floats, Dataset]:
    """(chain, draw, parameter) unconstrained draws, and the sampler's statistics."""

    @np.errstate(all="ignore")
    def logp(point: Floats) -> tuple[float, Floats]:
        try:
            value, gradient = density(point)
        except np.linalg.LinAlgError:
            return -np.inf, start  # nutpie counts it as a divergence
        return float(value), np.ascontiguousarray(gradient)

    def jittered(seed: int) -> Floats:
        return start + np.random.default_rng(seed).uniform(-1, 1, len(start))

    model = from_pyfunc(
        len(start),
        make_logp_fn=lambda: logp,
        make_expand_fn=lambda *_: lambda point: {"point": np.array(point)},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[start.shape],
        expanded_names=["point"],
        make_initial_point_fn=jittered,
    )
    # Left to block, nutpie would answer Ctrl-C by returning the draws made so far as a result.
    sampler = nutpie.sample(
        model,
        draws=int(settings.draws),
        tune=int(settings.tune),
        chains=int(settings.chains),
        target_accept=float(settings.target_accept),
        maxdepth=int(settings.maxdepth),
        adaptation=settings.adaptation,
        progress_bar=bool(settings.progress),
        seed=int(rng.integers(2**63)),
        cores=1,  # threads would only queue for the interpreter's lock
        save_warmup=False,
        blocking=False,
    )
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    return trace["posterior"]["point"].to_numpy(), trace["sample_stats"].to_dataset()[STATISTICS]
