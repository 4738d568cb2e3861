"""The PyMC engine. Names load on first use, so that a warning's class needs no PyMC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_pp.densities.diagnostics import ConvergenceWarning, Diagnostics

if TYPE_CHECKING:
    from bayes_pp.mcmc.data import TrainingData
    from bayes_pp.mcmc.own.rows import ClassRows

_HOMES = {"ClassRows": "own.rows", "TrainingData": "data"}

__all__ = ["ClassRows", "ConvergenceWarning", "Diagnostics", "TrainingData"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
