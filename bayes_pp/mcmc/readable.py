"""The model that `to_pymc` returns, and what is computed from its priors."""

from collections.abc import Iterable
from copy import copy
from math import prod

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.util import get_transformed_name
from pytensor.graph import graph_replace
from xarray import Dataset

from bayes_pp.core.density import LEVEL_DIMS
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.densities.draws import flattened
from bayes_pp.mcmc.backends.flat import pieces
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.taped import fastest
from bayes_pp.mcmc.categories import observe_categories
from bayes_pp.mcmc.censored import BEYOND_LIMIT
from bayes_pp.mcmc.contract import PREDICTED_FROM, ModelFunction, checked_model, labelled
from bayes_pp.mcmc.data import TrainingData


@interpreted()
def build_model(function: ModelFunction, rows: Rows, latent_censored: bool = False) -> pm.Model:
    """The model with each row observed, to read and to run PyMC's own functions on.

    Its free variables are those of the fit's draws: NUTS has one for each censored value
    (`latent_censored`), and the exact engine integrates them out.
    """
    data = TrainingData.of(rows, condensed=False, latent_censored=latent_censored)
    with checked_model(function, data) as model:
        if data.levels:
            observe_categories(data)
    # PyMC's `compute_log_likelihood` misreads a transform's name with an underscore, as LKJCorr's.
    for variable, transform in model.rvs_to_transforms.items():
        if transform is not None and "_" in transform.name:
            renamed = model.rvs_to_transforms[variable] = copy(transform)
            renamed.name = transform.name.replace("_", "-")
            model.rvs_to_values[variable].name = get_transformed_name(variable.name, renamed)
    return model


@interpreted()
def prior_draws(
    model: pm.Model, rows: Rows, also: Iterable[str], draws: int, rng: np.random.Generator
) -> Dataset:
    """One chain of the variables that describe the classes, and `also` of some others."""
    if not isinstance(draws, int | np.integer) or draws < 2:
        raise InputError(f"draws must be 2 or more; got {draws!r}.")
    require_room(draws * len(rows.labels) * len(rows.features) ** 2, "This", "Ask for fewer draws.")
    wanted = dict.fromkeys([*PREDICTED_FROM, *LEVEL_DIMS, *also])
    names = [name for name in wanted if name in model.named_vars]
    try:
        values = pm.draw([model[name] for name in names], draws, rng)
    except NotImplementedError as error:
        raise InputError(
            "An improper prior, such as 'reference', cannot be simulated. Use a proper one."
        ) from error
    return labelled({name: x[None] for name, x in zip(names, values, strict=True)}, model, rows)


@interpreted()
def log_prior(model: pm.Model, posterior: Dataset) -> Dataset:
    """(chain, draw) for each variable: `pm.stats.compute_log_prior`, summed, with no compiling."""
    values = {rv: rv.type(rv.name) for rv in model.free_RVs if rv.name != BEYOND_LIMIT}
    draws = [flattened(posterior[rv.name]) for rv in values]
    shapes = [one.shape[1:] for one in draws]
    point = pt.vector(shape=(sum(map(prod, shapes)),))
    terms = conditional_logp(values)
    totals = pt.stack([terms[value].sum() for value in values.values()])
    swaps = dict(zip(values.values(), pieces(point, shapes), strict=True))
    points = np.column_stack([one.reshape(len(one), -1) for one in draws])
    evaluate = fastest(
        pytensor.function([point], [graph_replace(totals, swaps)]), points[0], points[-1]
    )
    found = np.array([evaluate(one)[0] for one in points]).T.reshape(
        len(values), -1, posterior.sizes["draw"]
    )
    named = {rv.name: (("chain", "draw"), one) for rv, one in zip(values, found, strict=True)}
    return Dataset(named, {name: posterior[name] for name in ("chain", "draw")})
