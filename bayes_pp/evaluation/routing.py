"""Take the groups to every inner splitter and fit of a scikit-learn estimator that wants them."""

from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from bayes_pp.core.types import Integers


def fit_with_groups(estimator: Any, X: Any, y: Any, groups: Integers) -> None:
    """Splitters that see all these rows get their splits ready-made, and deeper ones by routing.

    Routing alone would not do: it does not reach a feature selector in a pipeline.
    """
    steps = _steps(estimator)
    splitters = {
        name: step.cv for name, step in steps.items() if _takes_groups(getattr(step, "cv", 0))
    }
    for name, splitter in splitters.items():
        steps[name].cv = list(splitter.split(X, y, groups))
    routed = _routes_groups(estimator)
    names = [""] if routed else [name for name, step in steps.items() if _takes_groups(step)]
    with config_context(enable_metadata_routing=routed):
        estimator.fit(X, y, **{f"{name}groups": groups for name in names})
    for name, splitter in splitters.items():
        steps[name].cv = splitter


def _steps(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """The steps of nested pipelines, by the prefix of their fit parameters."""
    if not hasattr(type(estimator), "named_steps"):
        return {prefix: estimator}
    inner = (_steps(step, f"{prefix}{name}__") for name, step in estimator.steps)
    return {name: step for each in inner for name, step in each.items()}


def _takes_groups(part: Any) -> bool:
    if hasattr(part, "get_n_splits") and hasattr(part, "get_metadata_routing"):
        return bool(part.get_metadata_routing().consumes("split", ["groups"]))
    return hasattr(part, "fit") and has_fit_parameter(part, "groups")


def _routes_groups(estimator: Any) -> bool:
    """Whether scikit-learn's routing takes groups to a fit or splitter inside the estimator."""
    takers = list(filter(_takes_groups, estimator.get_params().values()))
    try:
        with config_context(enable_metadata_routing=True):
            for part in takers:
                if hasattr(part, "set_fit_request"):
                    part.set_fit_request(groups=True)
            return bool(takers and get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # a part, such as AdaBoost, has no routing
        return False
