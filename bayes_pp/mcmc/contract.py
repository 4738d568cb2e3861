"""The contract of a model function: where it comes from, and what it must return.

Above all, a model must be trained on the density that it predicts with.
"""

import inspect
import os
import runpy
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from arviz_base import dict_to_dataset
from scipy.special import logsumexp
from xarray import Dataset

from bayes_pp.core.density import DIMS, LEVEL_DIMS
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.draws import ClassDraws, coordinates, label_paths
from bayes_pp.densities.own import Own, own_draws
from bayes_pp.mcmc.backends.flat import FlatModel, pieces
from bayes_pp.mcmc.backends.interpreted import SPARINGLY, interpreted
from bayes_pp.mcmc.data import TrainingData, Usage
from bayes_pp.mcmc.density import Tensor
from bayes_pp.mcmc.own.code import UserCode

type ModelFunction = Callable[[TrainingData], pm.Model]
type ModelSource = str | os.PathLike[str] | ModelFunction

PREDICTED_FROM = (*DIMS, "nu", "recorded_as")
CONTRACT = (
    "A model is a function of one argument, `data`, that returns a pm.Model and calls "
    "`data.observe(class_prior, mean, cov)` inside it, or `data.observe_density`."
)


@interpreted()
def checked_model(function: ModelFunction, data: TrainingData) -> pm.Model:
    """Run a model function, and refuse a model that breaks the contract."""
    model = _run(function, data)
    if not isinstance(model, pm.Model):
        raise InputError(f"The model function returned {type(model).__name__}. {CONTRACT}")
    required = ["class_prior"] if "observe" in data.usage.used else DIMS
    if missing := [name for name in required if name not in model.named_vars]:
        raise InputError(f"The model has no variable called {listing(missing)}. {CONTRACT}")
    if not model.observed_RVs and not model.potentials:
        raise InputError(f"The model has no likelihood, so it would ignore the rows. {CONTRACT}")
    if not model.free_RVs:
        raise InputError("The model has no random variable to sample. Give a parameter a prior.")
    if discrete := [rv.name for rv in model.free_RVs if not rv.dtype.startswith("float")]:
        raise InputError(
            f"NUTS cannot sample the discrete {listing(discrete)}. Sum it out of the likelihood; "
            "`data.log_density` gives each row's density under each class."
        )
    if "nu" in model.named_vars and "gaussian" in data.usage.used:
        raise InputError(
            "The name 'nu' means Student-t classes, but the model declared Gaussian ones. "
            "Pass it to `data.observe(..., nu=nu)`, or rename it."
        )
    if data.rows.weights is not None and "weights" not in data.usage.used:
        raise InputError(
            "This model ignores sample_weight. Use `data.observe`, or multiply each row's "
            "log-likelihood by `data.weights`."
        )
    if data.standardised.bounds is not None and "limits" not in data.usage.used:
        raise InputError(
            "This model would take the censored values for missing ones. Use `data.observe`, "
            "`data.observe_density` or `data.log_density`, which count them as ranges."
        )
    if data.unlabelled is not None and "unlabelled" not in data.usage.used:
        raise InputError(
            "This model would ignore the `unlabelled` rows. They need a measurement, and a model "
            "that calls `data.observe`, `data.observe_density` or `data.declare`."
        )
    return model


def _run(function: ModelFunction, data: TrainingData) -> pm.Model:
    """Step out of the caller's `with pm.Model()` blocks: a new model would become part of them."""
    with ExitStack() as afterwards:
        while (open_model := pm.Model.get_context(error_if_none=False)) is not None:
            open_model.__exit__(None, None, None)
            afterwards.callback(open_model.__enter__)
        return function(data)


def labelled(variables: dict[str, Floats], model: pm.Model, rows: Rows) -> Dataset:
    """(chain, draw, ...) arrays with the model's dimensions; the contract's come first."""
    dims: dict = {name: list(dims) for name, dims in model.named_vars_to_dims.items() if all(dims)}
    coords: dict = {
        name: list(values) for name, values in model.coords.items() if values is not None
    } | coordinates(rows)
    usual = (
        DIMS
        | LEVEL_DIMS
        | {"recorded_as": ["class_label", "class_label_bis"], "nu": ["class_label"]}
    )
    # A density of the user's own may give these names to anything.
    for name in usual.keys() & variables:
        if variables[name].shape[2:] == tuple(len(coords.get(axis, ())) for axis in usual[name]):
            dims[name] = usual[name]
    ordered = {name: variables[name] for name in DIMS if name in variables} | variables
    return dict_to_dataset(ordered, coords=coords, dims=dims).drop_attrs()


def require_shapes(shapes: dict[str, tuple[int, ...]], data: TrainingData) -> None:
    """Refuse variables that predictions would use, if their shapes do not fit the rows."""
    classes = data.n_classes
    size = data.n_features
    allowed: dict[str, list[tuple[int, ...]]] = {
        "class_prior": [(classes,)],
        "mu": [(classes, size)],
        "cov": [(classes, size, size)],
        "nu": [(), (classes,)],
        "recorded_as": [(classes, classes)],
    }
    for name, options in allowed.items():
        applies = name == "class_prior" or not data.usage.code
        if applies and name in shapes and shapes[name] not in options:
            raise InputError(
                f"The model's {name!r} has shape {shapes[name]}; with {classes} classes and "
                f"{size} features it must have shape {' or '.join(map(str, options))}."
            )


def model_function(source: ModelSource) -> ModelFunction:
    """The function itself, or `model` in a file. The file is run as Python code."""
    function = source if callable(source) else _names_in(source).get("model")
    if not callable(function):
        raise InputError(f"{str(source)!r} defines no function called `model`. {CONTRACT}")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise InputError(f"The model function must take one argument. {CONTRACT}") from None
    return function


def with_code(density: Own, source: ModelSource) -> Own:
    """A loaded density with its functions, which are looked up beside the model function."""
    found = _names_in(source)
    functions = []
    for name, usual in zip(density.functions, ("log_density", "simulate"), strict=False):
        if not callable(function := found.get(name, found.get(usual))):
            raise InputError(
                f"The saved model needs its function {name!r}, which is not beside the model "
                f"function. Define it at the top level of that file, as `{usual}`."
            )
        functions.append(function)
    return density.with_code(UserCode(*functions))


def _names_in(source: ModelSource) -> dict[str, Any]:
    if callable(source):
        return getattr(getattr(source, "func", source), "__globals__", {})
    if not Path(source).is_file():
        raise InputError(f"The model file {str(source)!r} does not exist. Check the path.")
    try:
        return runpy.run_path(str(source))
    except (SyntaxError, ImportError) as error:
        raise InputError(f"The model file {str(source)!r} cannot be run: {error}") from error


def require_declared_likelihood(
    flat: FlatModel, model: pm.Model, data: TrainingData, function: ModelFunction
) -> None:
    """Refuse a likelihood of the model's own that is not that of its `mu` and `cov`.

    The two may differ by a constant, or by a prior written as a potential. Neither changes when
    some rows take the values of others, so the model is built again on such rows.
    """
    rng = np.random.default_rng(0)
    # Values are exchanged among the uncensored rows that lack what the fullest one lacks.
    missing = np.isnan(data.X)
    observed = np.where(data.rows.censored.any(axis=1), 0, (~missing).sum(axis=1))
    alike = np.flatnonzero((missing == missing[observed.argmax()]).all(axis=1) & (observed > 0))
    X = data.table.X.copy()
    measured = data.layout.measured
    X[np.ix_(alike, measured)] = X[np.ix_(rng.choice(alike, len(alike)), measured)]
    other = replace(data, table=replace(data.table, X=X), usage=Usage())
    points = flat.start + rng.uniform(-0.5, 0.5, (3, len(flat.start)))
    other_model = checked_model(function, other)
    trained, predicted = _likelihoods(flat, model, data, points)
    trained_again, predicted_again = _likelihoods(flat, other_model, other, points)
    differences = abs((trained - predicted) - (trained_again - predicted_again))
    if (differences > 1e-7 * (1 + abs(trained))).any():
        raise InputError(
            "The model's likelihood is not that of the Gaussian or Student-t classes that its 'mu' "
            "and 'cov' describe, so it would be trained as one thing and predict as another. For "
            "other classes, give their log density to `data.observe_density`. If they are meant to "
            "be these, check that 'mu' and 'cov' are not left in standard units: `data.declare` "
            "converts them."
        )


def require_same_in_prediction(flat: FlatModel, model: pm.Model, data: TrainingData) -> None:
    """Refuse a `log_density` that scores some of the rows otherwise than among all of them."""
    code = data.usage.code
    arguments = data.usage.arguments
    rng = np.random.default_rng(0)
    assert code is not None
    points = flat.start + rng.uniform(-0.5, 0.5, (2, len(flat.start)))
    outputs = {name: model[name] for name in ("class_prior", *arguments.values())}
    drawn = _evaluated(flat, model, outputs | {"": data.usage.row_densities}, points)
    trained = drawn[""][0].T
    if len(trained) != len(data.table):
        raise InputError(f"log_density gave {len(trained)} numbers for {len(data.table)} rows.")
    plain = np.flatnonzero(~data.rows.censored.any(axis=1))
    some = rng.permutation(plain)[: min(len(plain) // 2 + 1, 200)]
    rows = data.table.take(some)
    if not len(rows):
        return
    predicted = own_draws(drawn, arguments, data.layout, code).of_classes(rows, rows.y)
    if not np.allclose(predicted, trained[some], rtol=1e-6, atol=1e-6, equal_nan=True):
        raise InputError(
            "The model's log_density gives a row another value among other rows, so it would be "
            "trained as one thing and predict as another. It must score each row on its own, from "
            "`rows` and its arguments alone."
        )


@np.errstate(all="ignore")
def _likelihoods(
    flat: FlatModel, model: pm.Model, data: TrainingData, points: Floats
) -> tuple[Floats, Floats]:
    """At each point, the model's own log-likelihood and the one that its predictions imply."""
    outputs = {name: model[name] for name in PREDICTED_FROM if name in model.named_vars}
    drawn = _evaluated(flat, model, outputs | {"": model.datalogp}, points)
    paths = np.log(label_paths(drawn)).T[data.y]
    implied = logsumexp(ClassDraws.of(drawn).log_densities(data.rows) + paths, axis=1)
    return drawn[""][0], data.rows.frequencies @ implied


@interpreted()
@np.errstate(all="ignore")
def _evaluated(
    flat: FlatModel, model: pm.Model, outputs: dict[str, Tensor], points: Floats
) -> dict[str, Floats]:
    """(1, point, ...), as one chain of draws."""
    graphs = model.replace_rvs_by_values(list(outputs.values()))
    function = pytensor.function(model.value_vars, graphs, SPARINGLY, on_unused_input="ignore")
    values = zip(*(function(*pieces(point, flat.shapes)) for point in points), strict=True)
    return {name: np.array([one]) for name, one in zip(outputs, values, strict=True)}
