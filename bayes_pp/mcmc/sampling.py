"""Fit a PyMC model: build, compile, sample, check."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
from xarray import Dataset, DataTree

from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.diagnostics import ConvergenceWarning, Diagnostics
from bayes_pp.densities.draws import ClassDraws
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.densities.sampled import Sampled, effective_draws
from bayes_pp.mcmc.backends.choice import backend_for
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.nuts import run_nuts
from bayes_pp.mcmc.contract import (
    ModelSource,
    checked_model,
    labelled,
    require_own_units,
    require_shapes,
)
from bayes_pp.mcmc.data import INTEGRATED, UNREPORTED, TrainingData
from bayes_pp.mcmc.settings import Settings
from bayes_pp.mcmc.units import rough_statistics

MAX_FEATURES = 100
MAX_PARAMETERS = 10_000
SMALLER = "Use fewer features, or an exact model such as the default, 'stacked'."


def sample_model(
    model: ModelSource,
    rows: Rows,
    prior: NormalWishart | None,
    settings: Mapping[str, Any] | None,
    rng: np.random.Generator,
) -> Sampled:
    """Sample with nutpie; warns with a ConvergenceWarning if the draws cannot be trusted."""
    chosen = Settings.of(settings)
    classes, size = len(rows.labels), len(rows.features)
    if size > MAX_FEATURES:
        raise InputError(f"NUTS takes at most {MAX_FEATURES} features, not {size:,}. {SMALLER}")
    _require_room_for(classes * size**2, chosen)
    data = TrainingData.of(rows, condensed=True)
    built = checked_model(model, data, prior)
    variables, statistics = draw_variables(built, data, chosen, rng)

    summary = rough_statistics(data.standardised)
    present = summary.counts > 0
    require_own_units(variables["mu"].mean(axis=(0, 1))[present], summary.means[present], data)
    integrated = {
        name.removeprefix(INTEGRATED): variables.pop(name)
        for name in list(variables)
        if name.startswith(INTEGRATED)
    }
    posterior = labelled(variables, built, rows)
    trace = DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})
    draws = ClassDraws.of(variables)
    predictive = (
        ClassDraws.of({**integrated, "class_prior": variables["class_prior"]})
        if integrated
        else None
    )
    diagnostics = Diagnostics.of(trace, _typical_effective_draws(draws, predictive or draws, rng))
    trace.attrs["diagnostics"] = str(diagnostics)
    if not diagnostics.converged:
        warnings.warn(str(diagnostics), ConvergenceWarning, stacklevel=2)
    return Sampled(trace, predictive, diagnostics, prior is not None and not prior.proper)


def draw_variables(
    model: pm.Model, data: TrainingData, settings: Settings, rng: np.random.Generator
) -> tuple[dict[str, Floats], Dataset]:
    """(chain, draw, ...) arrays of the model's reported variables, and the sampler's statistics."""
    flat = FlatModel.of(model, _reported(model))
    if len(flat.start) > MAX_PARAMETERS:
        raise InputError(
            f"The model has {len(flat.start):,} parameters, over the limit of {MAX_PARAMETERS:,} "
            f"for NUTS. {SMALLER}"
        )
    finite, first = flat.at(flat.start)
    if not finite:
        gaps = " `data.X` has missing values, which `data.observe` integrates out."
        raise InputError(
            "The model's log density is not finite at its starting point. Check that every "
            f"covariance is positive definite there.{gaps if np.isnan(data.X).any() else ''}"
        )
    require_shapes({name: np.shape(value) for name, value in first.items()}, data)
    _require_room_for(len(flat.start) + sum(map(np.size, first.values())), settings)
    variables, statistics = run_nuts(backend_for(model, flat, settings.backend), settings, rng)
    if data.notes.draw_rest:
        variables |= data.notes.draw_rest(variables, rng)
    return variables, statistics


def _reported(model: pm.Model) -> set[str]:
    """Free variables are kept whatever their name, as PyMC's predictive sampling needs them."""
    free = {v.name for v in model.free_RVs if not v.name.startswith(UNREPORTED)}
    derived = {v.name for v in model.deterministics}
    return free | {name for name in derived if name[0] != "_" or name.startswith(INTEGRATED)}


def _require_room_for(numbers_per_draw: int, settings: Settings) -> None:
    draws = settings.chains * settings.draws
    require_room(draws * numbers_per_draw, f"{draws:,} NUTS draws", f"Ask for fewer. {SMALLER}")


def _typical_effective_draws(
    draws: ClassDraws, predictive: ClassDraws, rng: np.random.Generator
) -> float:
    """The median for new rows. Training rows would flatter it, as every draw fits them."""
    mean = draws.averaged()
    labels = rng.choice(mean.mu.shape[1], 100, p=mean.class_prior[0] / mean.class_prior.sum())
    return float(np.median(effective_draws(predictive, mean.simulate(np.array(0), labels, rng))))
