"""Bayes' decision rule done fully Bayesian."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command's help needs no numerical library.
_HOMES = {
    "BayesianDiscriminant": "classifier",
    "ClassRows": "mcmc.own.rows",
    "InputError": "core.errors",
    "Prior": "densities.gaussian.priors",
    "TrainingData": "mcmc.data",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "importance": "evaluation.features.importance",
    "learning_curve": "evaluation",
    "load": "classifier",
    "meta_analysis": "evaluation",
    "model_pcc": "evaluation",
    "read_table": "tables",
    "read_unlabelled": "tables",
    "rows_needed": "evaluation",
    "score": "evaluation",
    "write_report": "report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayes_pp' has no attribute {name!r}")
    return getattr(import_module(f"bayes_pp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
