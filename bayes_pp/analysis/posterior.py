"""A fit's posterior as labelled draws. For a stack, it is that of its reference member."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.core.density import DIMS, LEVEL_DIMS, feature_coordinates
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

    if (trace := stack.posterior.trace) is not None:
        return _stored(trace, chains, draws)
    values = stack.posterior.draw(chains * draws, rng)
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
    tree = xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, coords)})
    return name_member(tree, member_name(stack))


def summarise(tree: "DataTree", var_names: list[str] | None, **options: Any) -> "DataFrame":
    import arviz

    from bayes_pp.analysis.checks import with_member_shown

    draws = tree["posterior"].to_dataset()
    shown = [
        name
        for name, values in draws.items()
        if not str(name).startswith("_") and "row" not in values.dims
    ]
    kind = "all" if "sample_stats" in tree.children else "stats"
    options = {"ci_kind": "hdi", "ci_prob": 0.95, "kind": kind, "round_to": "none"} | options
    with np.errstate(divide="ignore", invalid="ignore"):  # R-hat of the zeros in a covariance
        table = arviz.summary(draws, var_names or shown, **options)
    return with_member_shown(table, tree)


def member_name(stack: Stack) -> str | None:
    """The kind of a stack's reference member, in plain words; None for a single model."""
    return stack.feature_model.describe()[0]["kind"] if stack.is_stacked else None


def name_member(tree: "DataTree", member: str | None) -> "DataTree":
    """Record in every group which member of a stack it comes from; None for a single model."""
    if member is not None:
        for node in tree.subtree:
            node.attrs["member"] = member
    return tree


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
