"""A user's functions, from a function or from a file. The file is run as Python code."""

import inspect
import os
import runpy
from pathlib import Path
from typing import Any

from bayes_pp.core.errors import InputError
from bayes_pp.densities.own import Own
from bayes_pp.mcmc.contract import CONTRACT, ModelFunction
from bayes_pp.mcmc.own.code import UserCode

type ModelSource = str | os.PathLike[str] | ModelFunction


def model_function(source: ModelSource) -> ModelFunction:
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
    found, functions = _names_in(source), []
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
