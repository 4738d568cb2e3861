"""The back end that compiles nothing: it plays the model's graph from a tape."""

from collections.abc import Callable
from typing import Any

import numpy as np
from nutpie.compiled_pyfunc import from_pyfunc
from nutpie.sample import CompiledModel
from xarray import DataTree

from bayes_pp.core.types import Floats
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.tape import Tape, Unrecordable

THREADED_WORK = 20_000  # below it, threads only queue for the interpreter's lock


class Taped:
    """One model with its rows, on tapes. Raises Unrecordable unless they agree with PyTensor."""

    name = "tape"

    def __init__(self, flat: FlatModel) -> None:
        self.flat = flat
        elsewhere = flat.start + np.random.default_rng(0).uniform(-0.1, 0.1, len(flat.start))
        self.density, self.report = (
            _checked_tape(one, flat.start, elsewhere, flat.numbers) for one in flat.functions
        )

    @property
    def gains_from_threads(self) -> bool:
        return self.density.work > THREADED_WORK

    def for_nutpie(self) -> CompiledModel:
        return from_pyfunc(
            len(self.flat.start),
            make_logp_fn=self._chain_density,
            make_expand_fn=lambda *_: lambda point: {"point": np.array(point)},
            expanded_dtypes=[np.dtype(float)],
            expanded_shapes=[self.flat.start.shape],
            expanded_names=["point"],
            make_initial_point_fn=self.flat.jittered_start,
        )

    def variables(self, posterior: DataTree) -> dict[str, Floats]:
        """(chain, draw, ...) values of the reported variables, from what nutpie returned."""
        points = posterior["point"].to_numpy()
        play = self.report.player()
        arrays = [np.empty(points.shape[:2] + output.shape) for output in self.report.outputs]
        for position in np.ndindex(points.shape[:2]):
            for array, value in zip(arrays, play(points[position]), strict=True):
                array[position] = value
        return dict(zip(self.flat.reported, arrays, strict=True))

    def _chain_density(self) -> Callable[[Floats], tuple[float, Floats]]:
        play = self.density.player()

        def logp(point: Floats) -> tuple[float, Floats]:
            value, gradient = play(point)
            return float(value), gradient

        return logp


def fastest(function: Any, point: Floats, elsewhere: Floats) -> Callable[[Floats], list[Floats]]:
    """A PyTensor function of one point, from a tape if that can be done."""
    try:
        return _checked_tape(function, point, elsewhere, []).player()
    except Unrecordable:
        return function


@interpreted()
@np.errstate(all="ignore")
def _checked_tape(function: Any, point: Floats, elsewhere: Floats, numbers: list) -> Tape:
    """Record the function at one point, and hold the tape against it at another."""
    shared = [variable.get_value() for variable in function.get_shared()]
    tape = Tape(function.maker.fgraph, [point, *numbers, *shared])
    from_tape = tape.player()(elsewhere)
    for played, expected in zip(from_tape, function(elsewhere, *numbers), strict=True):
        if not np.isfinite(expected).all():
            continue
        size = np.abs(expected).max(initial=0)
        if not np.allclose(played, expected, rtol=1e-5, atol=1e-5 * size):
            raise Unrecordable("disagrees with PyTensor on this model")
    return tape
