"""A stack's posterior as labelled draws."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.core.density import DIMS, LEVEL_DIMS, Parameters, feature_coordinates
from bayes_pp.core.limits import require_room_for_draws
from bayes_pp.core.observations import LevelNames
from bayes_pp.stacking.stack import Stack

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree


def posterior_tree(
    stack: Stack,
    labels: Sequence[str],
    features: Sequence[str],
    levels: LevelNames,
    chains: int,
    draws: int,
    rng: np.random.Generator,
) -> "DataTree":
    """A `posterior` group with the variables of DIMS. A sampler's draws are returned as stored."""
    import xarray

    if (trace := stack.density.source.trace) is not None:
        return _stored(trace, chains, draws)
    values = _parameters(stack, chains * draws, rng)
    values = {"class_prior": rng.dirichlet(stack.class_counts, chains * draws)} | values
    variables = {
        name: (
            ["chain", "draw", *(DIMS | LEVEL_DIMS).get(name, [])],
            one.reshape(chains, draws, *one.shape[1:]),
        )
        for name, one in values.items()
        if one.size
    }
    coords: dict[str, Any] = {
        "chain": np.arange(chains),
        "draw": np.arange(draws),
        "class_label": list(labels),
        **feature_coordinates(features, levels),
    }
    coords = {name: values for name, values in coords.items() if len(values)}
    return xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, coords)})


def summarise(tree: "DataTree", var_names: list[str] | None, **options: Any) -> "DataFrame":
    import arviz

    draws = tree["posterior"].to_dataset()
    shown = [
        name
        for name, values in draws.items()
        if name != "member" and not str(name).startswith("_") and "row" not in values.dims
    ]
    kind = "all" if "sample_stats" in tree.children else "stats"
    options = {"ci_kind": "hdi", "ci_prob": 0.95, "kind": kind, "round_to": "none"} | options
    with np.errstate(divide="ignore", invalid="ignore"):  # R-hat of the zeros in a covariance
        return arviz.summary(draws, var_names or shown, **options)


def _parameters(stack: Stack, size: int, rng: np.random.Generator) -> Parameters:
    """Each draw is from a member picked by weight, among those in the data's own units."""
    if stack.describer is None:
        return stack.density.parameters(size, rng) or {}
    members = [stack.density.take(np.array([index])) for index in range(len(stack.weights))]
    weights = stack.weights * [one.parameters(0, rng) is not None for one in members]
    picked = (
        rng.choice(len(weights), size, p=weights / weights.sum())
        if weights.any()
        else np.full(size, -1)
    )
    members.append(stack.describer)  # as member -1, if no other is in those units
    _, classes, features = stack.describer.source.shape
    require_room_for_draws(size, classes, features)
    values: Parameters = {}
    for member in np.unique(picked):
        own = np.flatnonzero(picked == member)
        for name, part in (members[member].parameters(len(own), rng) or {}).items():
            values.setdefault(name, np.empty((size, *part.shape[1:])))[own] = part
    return values | {"member": picked}


def _stored(trace: "DataTree", chains: int, draws: int) -> "DataTree":
    """The first `draws` of the first `chains`. NUTS is not run again, nor a draw repeated."""
    made = trace["posterior"].sizes
    if chains > made["chain"] or draws > made["draw"]:
        warnings.warn(
            f"NUTS made {made['chain']} chains of {made['draw']:,} draws, and no more are "
            f"returned. For more, fit with sampler={{'chains': {chains}, 'draws': {draws}}}.",
            stacklevel=4,
        )
    return trace.isel(chain=slice(chains), draw=slice(draws)).copy(deep=True)
