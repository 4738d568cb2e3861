"""Which back end evaluates a model."""

import warnings

import pymc as pm

from bayes_pp.core.errors import InputError
from bayes_pp.mcmc.backends.compiled import Compiled
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.interface import Backend
from bayes_pp.mcmc.backends.tape import Unrecordable
from bayes_pp.mcmc.backends.taped import Taped


def backend_for(model: pm.Model, flat: FlatModel, wanted: str) -> Backend:
    """`auto` is the tape wherever it is right, and otherwise Numba."""
    if wanted != "numba":
        try:
            return Taped(flat)
        except Unrecordable as reason:
            if wanted == "tape":
                raise InputError(f"The tape {reason}. Leave the back end at 'auto'.") from None
            notice = f"The tape {reason}, so Numba compiles the model. That can take a minute."
            flat.once("notice", lambda: warnings.warn(notice, stacklevel=1))
    return Compiled(model, flat)
