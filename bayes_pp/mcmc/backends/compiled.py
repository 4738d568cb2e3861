"""The back end for any model: nutpie compiles it with Numba, which can take a minute."""

import atexit
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import nutpie
import pymc as pm
import pytensor
from nutpie.sample import CompiledModel
from xarray import DataTree

from bayes_pp.core.types import Floats
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.interpreted import double_precision


class Compiled:
    """One model with its rows, compiled by Numba and ready to be sampled."""

    name = "numba"
    gains_from_threads = True

    def __init__(self, model: pm.Model, flat: FlatModel) -> None:
        self.flat = flat
        key = f"numba {[value.shape for value in flat.at(flat.start)[1].values()]}"
        self.compiled, self.data_names = flat.once(key, lambda: _compile(model, flat))

    def for_nutpie(self) -> CompiledModel:
        numbers = zip(self.data_names, self.flat.numbers, strict=True)
        compiled = self.compiled.with_data(**{name: value for name, value in numbers if name})
        return replace(compiled, initial_point_func=self.flat.jittered_start)

    def variables(self, posterior: DataTree) -> dict[str, Floats]:
        return {name: posterior[name].to_numpy() for name in self.flat.reported}


def _compile(model: pm.Model, flat: FlatModel) -> tuple[CompiledModel, list[str | None]]:
    """With the names by which other rows replace `flat.data`; None for data that it never reads."""
    for position, variable in enumerate(flat.data):
        variable.name = variable.name or f"held_{position}"
    _find_cache_folder()
    with double_precision():
        compiled = nutpie.compile_pymc_model(model, var_names=list(flat.reported))
    return compiled, [one.name if one in compiled.shared_var_keys else None for one in flat.data]


def _find_cache_folder() -> None:
    """PyTensor's Numba code needs a folder to write to, and has no public way to change it."""
    folder = pytensor.config.base_compiledir / "numba"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        temporary = tempfile.mkdtemp(prefix="bayes_pp-")
        atexit.register(shutil.rmtree, temporary, ignore_errors=True)
        pytensor.config._config_var_dict["base_compiledir"].val = Path(temporary)
