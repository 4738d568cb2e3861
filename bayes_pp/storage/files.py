"""Write and read the model file."""

import hashlib
import io
import json
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import xarray

from bayes_pp.core.errors import InputError
from bayes_pp.core.files import atomic_path
from bayes_pp.densities.semi_supervised import CENSORED_VALUES
from bayes_pp.storage.encoding import Archive
from bayes_pp.storage.format_1 import migrated, require_sound_heaps

FORMAT_VERSION = 2

_GROUP = "bayes_pp"
# It is followed by the digest of all bytes before. HDF5 ignores what trails a file.
_CHECKSUM = b"bayes_pp sha256 "
_CHECKSUM_SIZE = len(_CHECKSUM) + 64

type State = dict[str, Any]


def write_model(
    path: str | PathLike[str], settings: State, fitted: State, shown: xarray.DataTree | None
) -> None:
    """`shown` are draws for ArviZ, for a model that holds none of its own."""
    archive = Archive()
    state = {"settings": archive.encode_fields(settings), "fitted": archive.encode_fields(fitted)}
    draws = shown if archive.draws is None else archive.draws
    tree = xarray.DataTree() if draws is None else draws.copy()
    if draws is not None and CENSORED_VALUES in draws["posterior"]:
        posterior = tree["posterior"].to_dataset()
        tree["posterior"] = posterior.drop_dims(posterior[CENSORED_VALUES].dims[2:])
    tree[_GROUP] = xarray.Dataset(attrs={"state": json.dumps(state)})
    tree[_GROUP].children = {
        name: xarray.DataTree(xarray.Dataset(group))
        for name, group in archive.groups.items()
        if group
    }
    tree.attrs = {"bayes_pp_format": FORMAT_VERSION, "bayes_pp_version": version("bayes-pp")}
    # Built in memory, so that a full disk is a plain OSError and not a failure inside HDF5.
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    with atomic_path(path) as temporary:
        temporary.write_bytes(content + _checksum(content))


def read_model(path: str | PathLike[str]) -> tuple[State, State]:
    """The settings and the fitted state, of a file in any released format."""
    name = repr(str(path))
    if not Path(path).is_file():
        raise InputError(f"There is no model file {name}. Check the path.")
    # From bytes, because xarray shares open files by path and could read a replaced one stale.
    content = Path(path).read_bytes()
    try:
        return _parsed(content, name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # HDF5 reports damage under many types
        raise InputError(
            f"{name} is damaged, cut short, or not a saved bayes_pp model. Copy or save it again."
        ) from error


def _parsed(content: bytes, name: str) -> tuple[State, State]:
    # The bytes are checked first: HDF5 can spin for ever on damage.
    has_checksum = content[-_CHECKSUM_SIZE:].startswith(_CHECKSUM)
    if has_checksum and content[-_CHECKSUM_SIZE:] != _checksum(content[:-_CHECKSUM_SIZE]):
        raise ValueError("The checksum does not match.")
    if not has_checksum:
        require_sound_heaps(content)
    with xarray.open_datatree(io.BytesIO(content), engine="h5netcdf", phony_dims="sort") as tree:
        found: Any = tree.attrs.get("bayes_pp_format")
        if found is None:
            raise InputError(f"{name} is netCDF, but not a saved bayes_pp model. Name a saved one.")
        if found > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {found}, and this bayes_pp reads up to "
                f"{FORMAT_VERSION}. Upgrade bayes_pp."
            )
        if found > 1 and not has_checksum:
            raise ValueError("The checksum is missing.")
        own = tree[_GROUP].load()
        draws = None
        if "sample_stats" in tree.children:
            draws = tree.drop_nodes(_GROUP).load()
            draws.attrs = {}
    if found == 1:
        return migrated(own.to_dataset(), draws)
    groups: Any = {name: group.variables for name, group in own.children.items()}
    archive = Archive(groups, draws)
    state = json.loads(own.attrs["state"])
    return archive.decode_fields(state["settings"]), archive.decode_fields(state["fitted"])


def _checksum(content: bytes) -> bytes:
    return _CHECKSUM + hashlib.sha256(content).hexdigest().encode()
