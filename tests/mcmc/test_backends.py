import os
import subprocess
import sys

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special, stats

from bayes_pp import InputError
from bayes_pp.mcmc.backends import instructions, kernel, nuts
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.nuts import run_nuts
from bayes_pp.mcmc.settings import Settings


def with_bessel(centre):
    """The tape has no Bessel function."""
    with interpreted(), pm.Model() as model:
        x = pm.Normal("x", pm.Data("centre", centre))
        pm.Deterministic("twice", 2 * x)
        pm.Potential("tilt", -pt.log(pt.i0(x)))
    return model, FlatModel.of(model, ["twice"])


def test_numba_samples_what_the_tape_cannot_and_is_reused_for_other_rows():
    with pytest.warns(UserWarning, match="lacks the operation I[01]"):
        first = nuts.backend_for(*with_bessel(0.0), "auto")
    second = nuts.backend_for(*with_bessel(4.0), "auto")
    assert second.compiled is first.compiled
    for centre, backend in ((0, first), (4, second)):
        drawn, statistics = run_nuts(backend, Settings(), np.random.default_rng(0))
        grid = np.linspace(-10, 10, 999)
        mean = np.average(grid, weights=stats.norm.pdf(grid, centre) / special.i0(grid))
        assert drawn["twice"].mean() / 2 == pytest.approx(mean, abs=0.12)
        assert statistics.attrs["backend"] == "numba"


def test_a_tape_that_disagrees_with_pytensor_is_not_used(monkeypatch):
    monkeypatch.setitem(instructions._SCALAR, "Exp", kernel.EXPM1)
    monkeypatch.setattr(nuts, "Compiled", lambda *_: "numba")
    with interpreted(), pm.Model() as model:
        pm.Gamma("x", 2, 1)
    flat = FlatModel.of(model, ["x"])
    with pytest.warns(UserWarning, match="disagrees with PyTensor"):
        assert nuts.backend_for(model, flat, "auto") == "numba"
    with pytest.raises(InputError, match="disagrees with PyTensor"):
        nuts.backend_for(model, flat, "tape")


def test_single_precision_changes_nothing(iris, short_fit):
    with pytensor.config.change_flags(floatX="float32"):
        found = short_fit("naive", *iris).predict_proba(iris[0])
    np.testing.assert_array_equal(found, short_fit("naive", *iris).predict_proba(iris[0]))


def test_no_cache_folder_is_needed(tmp_path):
    (blocked := tmp_path / "file").touch()  # nobody can make a folder inside a file
    settings = {
        "PYTENSOR_FLAGS": f"base_compiledir={blocked}/cache",
        "NUMBA_CACHE_DIR": f"{blocked}/cache",
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    script = (
        "from bayes_pp.mcmc.backends import compiled, kernel\n"
        "assert kernel._scaled_erfc(0.0) == 1 and not kernel._scaled_erfc.stats.cache_path\n"
        "compiled._find_cache_folder()\n"
        "import pytensor.link.numba.cache"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)
