"""What of a classifier goes into its file."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.classifier.choice import structure_of, with_code
from bayes_pp.classifier.fitted import Fitted
from bayes_pp.core.blocks import BLOCK_NUMBERS
from bayes_pp.core.errors import InputError
from bayes_pp.densities.gaussian.priors import Prior, as_prior, explicit_prior

if TYPE_CHECKING:
    from xarray import DataTree

_SAVED = ("schema", "classes", "used", "stack", "model", "prior", "inference", "statistics")
_CHAINS = 4
_SHOWN_BYTES = 400_000  # of one variable


def write(path: str | PathLike[str], settings: dict[str, Any], fitted: Fitted) -> None:
    from bayes_pp.storage.files import write_model

    state = {name: getattr(fitted, name) for name in _SAVED} | {"stack": fitted.scored_stack}
    if fitted.indicators.columns:
        state["indicators"] = fitted.indicators
    if fitted.order:
        state["order"] = fitted.order
    if fitted.correlation is not None:
        state["correlation"] = fitted.correlation
    if fitted.unlabelled_rows:
        state["unlabelled_rows"] = fitted.unlabelled_rows
    write_model(path, _plain(settings, fitted), state, _draws_to_show(fitted))


def read(path: str | PathLike[str], model: Any) -> tuple[dict[str, Any], Fitted]:
    from bayes_pp.storage.files import read_model

    settings, state = read_model(path)
    fitted = Fitted(**state, without_code=model is None, loaded=True)
    fitted = with_code(fitted, settings["model"], model, repr(str(path)))
    return settings if model is None else settings | {"model": model}, fitted


def _draws_to_show(fitted: Fitted) -> "DataTree | None":
    """A few draws of a model that has no sampler. They are there for ArviZ alone."""
    numbers_per_draw = len(fitted.classes) * len(fitted.used) ** 2 + 1
    draws = min(BLOCK_NUMBERS // (_CHAINS * numbers_per_draw), 250)
    if fitted.inference == "nuts" or draws < 10:
        return None
    try:
        tree = fitted.posterior(_CHAINS, draws, np.random.default_rng(0))
    except InputError:  # no feature varies, or partial_fit has too few rows so far
        return None
    for name, variable in list(tree["posterior"].data_vars.items()):
        if variable.nbytes > _SHOWN_BYTES:
            del tree["posterior"][str(name)]
    return tree


def _plain(settings: dict[str, Any], fitted: Fitted) -> dict[str, Any]:
    """The constructor's arguments as plain data. Of a user's own model, only the name is kept."""
    if not isinstance(model := settings["model"], str):
        settings["model"] = fitted.model if callable(model) else str(model)
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    if hasattr(settings["class_prior"], "items"):
        settings["class_prior"] = dict(settings["class_prior"].items())
    if isinstance(settings["prior"], Prior):  # it may hold pandas objects
        classes = list(fitted.classes)
        features = fitted.schema.measurements
        given = settings["prior"]
        structure = structure_of(fitted.model)
        prior = explicit_prior(given.conjugate_part(), structure, classes, features)
        plain = as_prior(prior, classes, np.arange(len(features)), features)
        left_out: Any = {
            name: None for name in ("mean", "covariance") if getattr(given, name) is None
        }
        settings["prior"] = replace(plain, **left_out, pooling=given.pooling, nu=given.nu)
    return settings
