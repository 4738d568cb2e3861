"""What a model function must return."""

from collections.abc import Callable

import pymc as pm
from arviz_base import dict_to_dataset
from pymc.model.core import MODEL_MANAGER
from xarray import Dataset

from bayes_pp.core.density import DIMS, LEVEL_DIMS
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.draws import coordinates
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.data import TrainingData

type ModelFunction = Callable[[TrainingData], pm.Model]

PREDICTED_FROM = (*DIMS, "nu", "recorded_as")
CONTRACT = (
    "A model is a function of one argument, `data`, that returns a pm.Model and calls "
    "`data.observe(class_prior, mean, cov)` inside it, or `data.observe_density`."
)


@interpreted()
def checked_model(function: ModelFunction, data: TrainingData) -> pm.Model:
    model = _run(function, data)
    if not isinstance(model, pm.Model):
        raise InputError(f"The model function returned {type(model).__name__}. {CONTRACT}")
    required = ["class_prior"] if "observe" in data.notes.used else DIMS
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
    if "nu" in model.named_vars and "gaussian" in data.notes.used:
        raise InputError(
            "The name 'nu' means Student-t classes, but the model declared Gaussian ones. "
            "Pass it to `data.observe(..., nu=nu)`, or rename it."
        )
    if data.rows.weights is not None and "weights" not in data.notes.used:
        raise InputError(
            "This model ignores sample_weight. Use `data.observe`, or multiply each row's "
            "log-likelihood by `data.weights`."
        )
    if data.standardised.bounds is not None and "limits" not in data.notes.used:
        raise InputError(
            "This model would take the censored values for gaps. Use `data.observe`, "
            "`data.observe_density` or `data.log_density`, which count them as ranges."
        )
    return model


def _run(function: ModelFunction, data: TrainingData) -> pm.Model:
    """Inside a caller's `with pm.Model()` block, a new model would become a part of that one."""
    open_models, MODEL_MANAGER.active_contexts = MODEL_MANAGER.active_contexts, []
    try:
        return function(data)
    finally:
        MODEL_MANAGER.active_contexts = open_models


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
    classes, size = data.n_classes, data.n_features
    allowed: dict[str, list[tuple[int, ...]]] = {
        "class_prior": [(classes,)],
        "mu": [(classes, size)],
        "cov": [(classes, size, size)],
        "nu": [(), (classes,)],
        "recorded_as": [(classes, classes)],
    }
    for name, options in allowed.items():
        applies = name == "class_prior" or not data.notes.code
        if applies and name in shapes and shapes[name] not in options:
            raise InputError(
                f"The model's {name!r} has shape {shapes[name]}; with {classes} classes and "
                f"{size} features it must have shape {' or '.join(map(str, options))}."
            )
