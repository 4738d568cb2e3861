"""Files of format version 1, which stored the objects of release 0.1.0."""

import hashlib
import json
import re
import struct
from types import SimpleNamespace
from typing import Any

import numpy as np
from xarray import Dataset, DataTree

from bayes_pp.core.observations import Schema
from bayes_pp.densities.gaussian.density import Gaussians
from bayes_pp.densities.gaussian.shrinkage import Shrinkage
from bayes_pp.densities.sampled import Sampled
from bayes_pp.stacking.stack import Stack
from bayes_pp.storage.encoding import Archive

# That release had these in its code, not in its files.
_MEAN_WEIGHT = 0.001
_CLASS_COUNT = 1.0
_RENAMED = {"label": "class_label", "label_bis": "class_label_bis"}


def migrated(group: Dataset, draws: DataTree | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the fitted state as format 2 has them."""
    if _digest(group, draws) != group.attrs["sha256"]:
        raise ValueError("The checksum does not match.")
    if draws is not None:
        draws = draws.map_over_datasets(
            lambda node: node.rename(
                {old: new for old, new in _RENAMED.items() if old in node.dims}
            )
        )
    builders: dict[str, Any] = {
        "recipe": SimpleNamespace,
        "auto_priors": _shrinkage,
        "exact_posterior": _exact,
        "sampled_posterior": _sampled,
    }
    variables: Any = group.variables
    state = Archive({"": variables}, draws, builders).decode_fields(
        json.loads(group.attrs["state"])
    )
    columns = state.pop("columns_")
    size = state.pop("n_features_in_")
    names = columns or tuple(map(str, range(size)))
    fitted = {name[:-1]: state.pop(name) for name in list(state) if name.endswith("_")}
    schema = Schema(names, columns is not None, ((),) * size, np.full(size, np.nan))
    return state, {"schema": schema, "stack": fitted.pop("posterior")} | fitted


def require_sound_heaps(content: bytes) -> None:
    """Refuse an HDF5 global heap whose objects do not fill it. It has no checksum of its own."""
    for found in re.finditer(b"GCOL\x01\0\0\0", content):
        at = found.start() + 16
        end = found.start() + struct.unpack_from("<Q", content, found.end())[0]
        while end - at >= 16:
            index, size = struct.unpack_from("<H6xQ", content, at)
            step = 16 + -(-size // 8) * 8 if index else size  # object 0 is the free space
            if step < 16 or at + step > end:
                raise ValueError("A heap is damaged.")
            at += step


def _shrinkage(spread: Any, recipes: Any) -> Shrinkage:
    sizes = [len(recipe.strengths) for recipe in recipes]
    shared = (
        np.repeat([getattr(one, name) for one in recipes], sizes)
        for name in ("structure", "shrinkage")
    )
    own = (
        np.concatenate([getattr(one, name) for one in recipes])
        for name in ("strengths", "widenings", "own_size")
    )
    return Shrinkage(spread, _MEAN_WEIGHT, _CLASS_COUNT, *shared, *own)


def _exact(**old: Any) -> Stack:
    statistics = old["statistics"]
    counts = old["label_counts"]
    best = old["density_priors"]
    return Stack(
        Gaussians(statistics, old["priors"], old["labels"]),
        old["member_weights"],
        counts,
        counts + old["priors"].class_counts,
        reference_member=best and Gaussians(statistics, best),
    )


def _sampled(trace: DataTree, integrated: Any, diagnostics: Any, textbook: bool) -> Stack:
    sampled = Sampled(trace, integrated, diagnostics, textbook)
    # The class counts were not kept, but the spread of the class prior's draws tells them.
    shares = sampled.draws.class_prior
    mean = shares.mean(axis=0)
    counts = mean * (mean @ (1 - mean)) / max(shares.var(axis=0).sum(), 1e-12)
    return Stack(sampled, np.ones(1), np.maximum(np.round(counts - 1), 1), counts)


def _digest(group: Dataset, draws: DataTree | None) -> str:
    arrays = {str(name): one.values for name, one in group.data_vars.items()}
    if draws is not None:
        arrays |= {f"/{name}": one.values for name, one in draws["posterior"].data_vars.items()}
    digest = hashlib.sha256(group.attrs["state"].encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name], dtype="<f8"))
    return digest.hexdigest()
