"""Fit a PyMC model: build, compile, sample, check."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
from scipy.optimize import minimize
from xarray import Dataset, DataTree

from bayes_pp.core.density import LEVEL_DIMS, Density
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.categorical import Categorical
from bayes_pp.densities.diagnostics import ConvergenceWarning, Diagnostics
from bayes_pp.densities.draws import ClassDraws
from bayes_pp.densities.own import MOST_DRAWS, Own, fingerprint, own_draws
from bayes_pp.densities.product import Product
from bayes_pp.densities.sampled import Sampled, effective_draws
from bayes_pp.densities.unobserved import with_unobserved
from bayes_pp.mcmc.backends.flat import FlatModel, pieces
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.nuts import backend_for, run_nuts
from bayes_pp.mcmc.builtin import conjugate, hierarchical
from bayes_pp.mcmc.censored import BEYOND_LIMIT
from bayes_pp.mcmc.contract import (
    ModelFunction,
    checked_model,
    labelled,
    require_declared_likelihood,
    require_same_in_prediction,
    require_shapes,
)
from bayes_pp.mcmc.data import INTEGRATED, TrainingData
from bayes_pp.mcmc.density import UNREPORTED
from bayes_pp.mcmc.settings import MAX_FEATURES, MAX_PARAMETERS, Settings

SMALLER = "Use fewer features, or an exact model such as the default, 'stacked'."
WATCHED_ROWS = 100
PACKAGE = str(Path(__file__).parents[1])  # a warning points at the caller outside it

type Variables = dict[str, Floats]  # (chain, draw, ...)


def sample_model(
    function: ModelFunction,
    rows: Rows,
    settings: Mapping[str, Any] | None,
    rng: np.random.Generator,
    textbook: bool = False,
    unlabelled: Observations | None = None,
) -> tuple[Density, Floats]:
    """The fitted density, and the (class,) posterior mean of the class prior that goes with it.

    Warns with a ConvergenceWarning if the draws cannot be trusted.
    """
    chosen = Settings.of(settings)
    is_category = rows.level_counts > 0
    size = np.count_nonzero(~is_category)
    if size > MAX_FEATURES:
        raise InputError(f"NUTS takes at most {MAX_FEATURES} features, not {size:,}. {SMALLER}")
    data = TrainingData.of(rows, condensed=True, unlabelled=unlabelled)
    model = checked_model(function, data)
    flat = _flattened(model, data, chosen)
    if data.usage.code:
        require_same_in_prediction(flat, model, data)
    elif "observe" not in data.usage.used:
        flat.once("agreement", lambda: require_declared_likelihood(flat, model, data, function))
    is_whitened = getattr(function, "func", None) in (conjugate, hierarchical)  # so it starts well
    if unlabelled is not None and not is_whitened:
        alone = checked_model(function, TrainingData.of(rows, condensed=True))
        flat = _started_near(flat, FlatModel.of(alone))
    variables, statistics = run_nuts(backend_for(model, flat, chosen.backend), chosen, rng)
    if data.usage.draw_rest:
        variables |= data.usage.draw_rest(variables, rng)
    integrated = {
        name.removeprefix(INTEGRATED): variables.pop(name)
        for name in list(variables)
        if name.startswith(INTEGRATED)
    }
    categories = None
    if is_category.any():
        categories = Categorical.fit(rows.select(np.flatnonzero(is_category)))
        drawn = categories.draw_shares(chosen.chains * chosen.draws, rng)
        variables["level_probability"] = drawn.reshape(chosen.chains, -1, *drawn.shape[1:])
    groups = {"posterior": labelled(variables, model, data.table), "sample_stats": statistics}
    tree = DataTree.from_dict(groups)
    if data.usage.code:
        own = _own(tree, data, categories, rng)
        return own, own.measurements.predictive.class_prior.mean(axis=0)
    sampled = _gaussian(tree, integrated, textbook, rng)
    density = Product(sampled, categories, is_category) if categories else sampled
    return with_unobserved(density, rows), sampled.predictive.class_prior.mean(axis=0)


@interpreted()
@np.errstate(all="ignore")
def _started_near(flat: FlatModel, alone: FlatModel) -> FlatModel:
    """Near the mode given the labelled rows alone. From afar a chain may swap the classes."""

    def loss(point: Floats) -> tuple[float, Floats]:
        logp, gradient = alone.functions[0](point, *alone.numbers)
        return -logp, -gradient

    mode = minimize(loss, alone.start, jac=True, method="L-BFGS-B", options={"maxiter": 20}).x
    names = [value.name for value in alone.values]
    found = dict(zip(names, pieces(mode, alone.shapes), strict=True))
    starts = zip(flat.values, pieces(flat.start, flat.shapes), strict=True)
    start = np.concatenate([np.ravel(found.get(value.name, usual)) for value, usual in starts])
    return replace(flat, start=start, jitter=0.1)


def _gaussian(
    tree: DataTree, integrated: Variables, textbook: bool, rng: np.random.Generator
) -> Sampled:
    draws = ClassDraws.of(tree["posterior"].data_vars)
    predictive = None
    if integrated:
        predictive = ClassDraws.of(integrated | {"class_prior": tree["posterior"]["class_prior"]})
    # New rows are simulated: training rows would flatter the count, as every draw fits them.
    mean = draws.averaged()
    shares = mean.class_prior[0] / mean.class_prior.sum()
    labels = rng.choice(len(shares), WATCHED_ROWS, p=shares)
    new = Observations(mean.simulate(np.array(0), labels, rng))
    checks = _checked(tree, {}, effective_draws(predictive or draws, new))
    return Sampled(tree, predictive, checks, textbook)


def _own(
    tree: DataTree, data: TrainingData, categories: Categorical | None, rng: np.random.Generator
) -> Own:
    """Its parameters may trade places between chains, so the rows' densities are checked too."""
    code = data.usage.code
    arguments = data.usage.arguments
    sizes = tree["posterior"].sizes
    assert code is not None
    draws = own_draws(tree["posterior"].data_vars, arguments, data.layout, code)
    rows = data.table.take(rng.permutation(len(data.table))[:WATCHED_ROWS])
    densities = draws.of_classes(rows, rows.y).T.reshape(sizes["chain"], sizes["draw"], -1)
    if code.simulate is not None:
        X = rows.X.copy()
        (simulated,) = draws.simulated(X[None], np.zeros(1, int), rows.y[None], rng)
        X[:, data.layout.measured] = simulated
        rows = Observations(X)  # type: ignore[assignment]
    watched = {"the rows' densities": (("chain", "draw", "watched row"), densities)}
    checks = _checked(tree, watched, effective_draws(draws.thinned(MOST_DRAWS), rows))
    return Own(
        tree, checks, data.layout, arguments, code.names, categories, fingerprint(draws), code
    )


def _checked(tree: DataTree, also: dict[str, Any], effective: Floats) -> Diagnostics:
    posterior: Dataset = tree["posterior"].to_dataset().assign(also)
    groups = {
        "posterior": posterior.drop_vars(LEVEL_DIMS, errors="ignore"),
        "sample_stats": tree["sample_stats"].to_dataset(),
    }
    diagnostics = Diagnostics.of(DataTree.from_dict(groups), float(np.median(effective)))
    tree.attrs["diagnostics"] = str(diagnostics)
    if not diagnostics.converged:
        warnings.warn(str(diagnostics), ConvergenceWarning, skip_file_prefixes=(PACKAGE,))
    return diagnostics


def _flattened(model: pm.Model, data: TrainingData, settings: Settings) -> FlatModel:
    """Refuses a model that is too large, or wrong at its starting point."""
    flat = FlatModel.of(model, _reported(model) | set(data.usage.arguments.values()))
    if len(flat.start) > MAX_PARAMETERS:
        censored = np.count_nonzero(data.rows.censored)
        among = f", one for each of {censored:,} censored values among them" * bool(censored)
        raise InputError(
            f"The model has {len(flat.start):,} parameters{among}, over the limit of "
            f"{MAX_PARAMETERS:,} for NUTS. {SMALLER}"
        )
    finite, first = flat.at(flat.start)
    if not finite:
        hint = ""
        if data.rows.has_missing and "observe" not in data.usage.used:
            hint = " `data.X` has missing values, which `data.observe` integrates out."
        raise InputError(
            "The model's log density is not finite at its starting point. Check that it allows "
            "every value in the rows, and that every covariance is positive definite there." + hint
        )
    require_shapes({name: np.shape(value) for name, value in first.items()}, data)
    draws = settings.chains * settings.draws
    each = len(flat.start) + sum(map(np.size, first.values()))
    if data.usage.draw_rest:
        each += data.n_classes * data.n_features**2
    require_room(draws * each, f"{draws:,} NUTS draws", f"Ask for fewer. {SMALLER}")
    return flat


def _reported(model: pm.Model) -> set[str]:
    """Free variables are kept whatever their name, as PyMC's predictive sampling needs them."""
    free = {v.name for v in model.free_RVs if not v.name.startswith(UNREPORTED)}
    derived = {v.name for v in model.deterministics}
    return free | {
        name for name in derived if name[0] != "_" or name.startswith((INTEGRATED, BEYOND_LIMIT))
    }
