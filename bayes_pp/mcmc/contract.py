"""From a name, a function or a file to a PyMC model that keeps the contract."""

import inspect
import os
import runpy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
import pymc as pm
from arviz_base import dict_to_dataset
from pymc.model.core import MODEL_MANAGER
from pymc.util import get_transformed_name
from xarray import Dataset

from bayes_pp.core.density import DIMS
from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.conjugate import STRUCTURES, NormalWishart
from bayes_pp.mcmc import builtin
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.data import TrainingData, coordinates

type ModelFunction = Callable[[TrainingData], pm.Model]
type ModelSource = str | os.PathLike[str] | ModelFunction

BUILT_IN = {"hierarchical": builtin.hierarchical, "student-t": builtin.student_t}
CONTRACT = (
    "A model is a function of one argument, `data`, that returns a pm.Model and calls "
    "`data.observe(class_prior, mean, cov)` inside it."
)


def build_model(model: ModelSource, rows: Rows, prior: NormalWishart | None) -> pm.Model:
    """The model with each row observed, to read and to run PyMC's own functions on."""
    built = checked_model(model, TrainingData.of(rows, condensed=False), prior)
    # PyMC's `compute_log_likelihood` misreads a transform's name with an underscore, as LKJCorr's.
    for variable, transform in built.rvs_to_transforms.items():
        if transform is not None and "_" in transform.name:
            renamed = built.rvs_to_transforms[variable] = copy(transform)
            renamed.name = transform.name.replace("_", "-")
            built.rvs_to_values[variable].name = get_transformed_name(variable.name, renamed)
    return built


@interpreted()
def checked_model(source: ModelSource, data: TrainingData, prior: NormalWishart | None) -> pm.Model:
    function = _function(source) if prior is None else partial(builtin.conjugate, prior=prior)
    with _at_top_level():
        model = function(data)
    if not isinstance(model, pm.Model):
        raise InputError(f"The model function returned {type(model).__name__}. {CONTRACT}")
    required = ["class_prior"] if data.notes.draw_rest else DIMS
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
    return model


def labelled(variables: dict[str, Floats], model: pm.Model, rows: Rows) -> Dataset:
    """(chain, draw, ...) arrays with the model's dimensions; the contract's come first."""
    dims: dict = {name: list(dims) for name, dims in model.named_vars_to_dims.items() if all(dims)}
    dims |= {**DIMS, "recorded_as": ["class_label", "class_label_bis"]}
    if "nu" in variables:
        dims["nu"] = ["class_label"] * (variables["nu"].ndim - 2)
    coords: dict = {
        name: list(values) for name, values in model.coords.items() if values is not None
    }
    ordered = {name: variables[name] for name in DIMS} | variables
    return dict_to_dataset(ordered, coords=coords | coordinates(rows), dims=dims).drop_attrs()


@interpreted()
def prior_draws(model: pm.Model, rows: Rows, draws: int, rng: np.random.Generator) -> Dataset:
    """One chain of the parameters that describe the classes."""
    if not isinstance(draws, int | np.integer) or draws < 2:
        raise InputError(f"draws must be 2 or more; got {draws!r}.")
    require_room(draws * len(rows.labels) * len(rows.features) ** 2, "This", "Ask for fewer draws.")
    names = [name for name in (*DIMS, "nu", "recorded_as") if name in model.named_vars]
    try:
        values = pm.draw([model[name] for name in names], draws, rng)
    except NotImplementedError as error:
        raise InputError(
            "An improper prior, such as 'reference', cannot be simulated. Use a proper one."
        ) from error
    return labelled({name: x[None] for name, x in zip(names, values, strict=True)}, model, rows)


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
        if name in shapes and shapes[name] not in options:
            raise InputError(
                f"The model's {name!r} has shape {shapes[name]}; with {classes} classes and "
                f"{size} features it must have shape {' or '.join(map(str, options))}."
            )


def require_own_units(mu: np.ndarray, class_means: np.ndarray, data: TrainingData) -> None:
    """Refuse a `mu` that fits the standardised `class_means` far better than the real ones."""
    misfit = np.abs((mu - data.centre) / data.scale - class_means).mean()
    if misfit > 1 and misfit > 4 * np.abs(mu - class_means).mean():
        raise InputError(
            "The model's 'mu' is in standard units, like `data.X`, but must be in the data's own. "
            "Name your variables '_mu' and '_cov', and call `data.declare` to convert them."
        )


@contextmanager
def _at_top_level() -> Iterator[None]:
    """Inside a caller's `with pm.Model()` block, a new model would become a part of that one."""
    open_models, MODEL_MANAGER.active_contexts = MODEL_MANAGER.active_contexts, []
    try:
        yield
    finally:
        MODEL_MANAGER.active_contexts = open_models


def _function(source: ModelSource) -> ModelFunction:
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]
    function = source if callable(source) else _from_file(Path(source))
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise InputError(f"The model function must take one argument. {CONTRACT}") from None
    return function


def _from_file(path: Path) -> ModelFunction:
    if path.suffix != ".py":
        known = ["stacked", *STRUCTURES, *BUILT_IN]
        raise InputError(f"Unknown model {str(path)!r}. {suggestion(path, known)}")
    if not path.is_file():
        raise InputError(f"The model file {str(path)!r} does not exist. Check the path.")
    try:
        function = runpy.run_path(str(path)).get("model")
    except (SyntaxError, ImportError) as error:
        raise InputError(f"The model file {str(path)!r} cannot be run: {error}") from error
    if not callable(function):
        raise InputError(f"{str(path)!r} defines no function called `model`. {CONTRACT}")
    return function
