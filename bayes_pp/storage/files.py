"""Write and read the model file."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import InputError
from bayes_pp.core.files import atomic_path
from bayes_pp.exact.posterior import ExactPosterior
from bayes_pp.exact.priors import Prior, as_prior, explicit_prior
from bayes_pp.storage.encoding import Archive

FORMAT_VERSION = 1

_FITTED = (
    *("classes_", "columns_", "n_features_in_", "used_"),
    *("model_", "prior_", "inference_", "posterior_", "statistics_"),
)
_GROUP = "bayes_pp"
_SHOWN_NUMBERS = 500_000  # draws of an exact model, which are there for ArviZ alone


def save(classifier: BayesianDiscriminant, path: str | PathLike[str]) -> None:
    posterior, archive = classifier._fitted(), Archive()
    fitted = {name: getattr(classifier, name) for name in _FITTED}
    state = json.dumps(archive.encode_fields(_settings(classifier) | fitted))
    tree = xarray.DataTree() if archive.draws is None else archive.draws.copy()
    draws = min(
        _SHOWN_NUMBERS // (4 * len(classifier.classes_) * len(classifier.used_) ** 2 + 1), 1000
    )
    if isinstance(posterior, ExactPosterior) and draws >= 10:
        with suppress(InputError):  # no feature varies, or partial_fit has too few rows so far
            tree = classifier.sample_posterior(draws, chains=4, random_state=0)
    variables = {
        name: ([f"{name}.axis{axis}" for axis in range(array.ndim)], array)
        for name, array in archive.arrays.items()
    }
    tree[_GROUP] = xarray.Dataset(
        variables, attrs={"state": state, "sha256": _digest(state, archive)}
    )
    tree.attrs = {"bayes_pp_format": FORMAT_VERSION, "bayes_pp_version": version("bayes-pp")}
    # Built in memory, so that a full disk is a plain OSError and not a failure inside HDF5.
    content = tree.to_netcdf(engine="h5netcdf")
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def load(path: str | PathLike[str]) -> BayesianDiscriminant:
    """The classifier that `save` wrote. No code in or named by the file is run."""
    name = repr(str(path))
    if not Path(path).is_file():
        raise InputError(f"There is no model file {name}. Check the path.")
    try:
        with xarray.open_datatree(Path(path), engine="h5netcdf", phony_dims="sort") as tree:
            _require_known_format(tree.attrs.get("bayes_pp_format"), name)
            state = _state(tree.load())
        fitted = {attribute: state.pop(attribute) for attribute in _FITTED}
        classifier = BayesianDiscriminant(**state)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # HDF5 reports damage under many types
        raise InputError(
            f"{name} is damaged, cut short, or not a saved bayes_pp model. Copy or save it again."
        ) from error
    for attribute, value in fitted.items():
        setattr(classifier, attribute, value)
    return classifier


def _settings(classifier: BayesianDiscriminant) -> dict[str, Any]:
    """The constructor's arguments as plain data. Of a user's own model, only the name is kept."""
    settings = classifier.get_params(deep=False)
    if not isinstance(classifier.model, str):
        settings["model"] = (
            classifier.model_ if callable(classifier.model) else str(classifier.model)
        )
    if not isinstance(classifier.random_state, int | np.integer):
        settings["random_state"] = None
    if hasattr(classifier.class_prior, "items"):
        settings["class_prior"] = dict(classifier.class_prior.items())
    if isinstance(classifier.prior, Prior):  # it may hold pandas objects
        classes, features = list(classifier.classes_), classifier._features
        prior = explicit_prior(classifier.prior, classifier.model_, classes, features)  # type: ignore[arg-type]
        settings["prior"] = as_prior(prior, classes, np.arange(len(features)), features)
    return settings


def _require_known_format(found: Any, name: str) -> None:
    if found is None:
        raise InputError(f"{name} is netCDF, but not a saved bayes_pp model. Name a saved one.")
    if found > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {found}, and this bayes_pp reads up to {FORMAT_VERSION}. "
            "Upgrade bayes_pp."
        )


def _state(tree: xarray.DataTree) -> dict[str, Any]:
    group = tree[_GROUP].to_dataset()
    draws = tree.drop_nodes(_GROUP)
    draws.attrs = {}
    arrays = {str(name): variable.to_numpy() for name, variable in group.data_vars.items()}
    archive = Archive(arrays, draws if "sample_stats" in draws.children else None)
    if _digest(group.attrs["state"], archive) != group.attrs["sha256"]:
        raise ValueError("The checksum does not match.")
    return archive.decode_fields(json.loads(group.attrs["state"]))


def _digest(state: str, archive: Archive) -> str:
    """Covers all that predictions depend on, since HDF5 checks only its own metadata."""
    arrays = dict(archive.arrays)
    if archive.draws is not None:
        arrays |= {
            f"/{name}": one.values for name, one in archive.draws["posterior"].data_vars.items()
        }
    digest = hashlib.sha256(state.encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name], dtype="<f8"))
    return digest.hexdigest()
