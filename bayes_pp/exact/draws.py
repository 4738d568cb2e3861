"""Labelled posterior draws of an exact model."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayes_pp.core.limits import require_room
from bayes_pp.core.posterior import DIMS
from bayes_pp.core.types import Floats
from bayes_pp.exact.conjugate import NormalWishart

if TYPE_CHECKING:
    from xarray import DataTree


def require_room_for_draws(draws: int, classes: int, features: int) -> None:
    require_room(
        draws * classes * features * (features + 1),
        f"{draws:,} draws of {classes} covariance matrices of {features:,} features",
        "Ask for fewer draws, or use fewer features. Predictions need no draws.",
    )


def mixture_draws(
    posterior: Callable[[int], NormalWishart], weights: Floats, size: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each draw comes from the `posterior` of a member picked by weight, which it records."""
    if len(weights) == 1:
        return posterior(0).draw(size, rng)
    members = rng.choice(len(weights), size, p=weights)
    values: dict[str, np.ndarray] = {}
    for member in np.unique(members):
        own = np.flatnonzero(members == member)
        for name, part in posterior(member).draw(len(own), rng).items():
            values.setdefault(name, np.empty((size, *part.shape[1:])))[own] = part
    return values | {"member": members}


def labelled(
    values: dict[str, np.ndarray], chains: int, labels: Sequence[str], features: Sequence[str]
) -> "DataTree":
    import xarray

    draws = len(values["mu"]) // chains
    variables = {
        name: (["chain", "draw", *DIMS.get(name, [])], one.reshape(chains, draws, *one.shape[1:]))
        for name, one in values.items()
    }
    coords = {
        "chain": np.arange(chains),
        "draw": np.arange(draws),
        "class_label": list(labels),
        "feature": list(features),
        "feature_bis": list(features),
    }
    return xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, coords)})
