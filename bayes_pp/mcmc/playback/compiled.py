"""A PyMC model as functions of one flat point, compiled once for all models of the same form."""

from collections import deque
from collections.abc import Container
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pymc.logprob.utils import local_check_parameter_to_ninf_switch, local_remove_check_parameter
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import FunctionGraph, graph_replace, rewrite_graph
from pytensor.graph.basic import equal_computations
from pytensor.graph.rewriting.basic import dfs_rewriter
from pytensor.graph.traversal import graph_inputs

from bayes_pp.core.types import Floats
from bayes_pp.mcmc.playback.interpreted import interpreted
from bayes_pp.mcmc.playback.tape import Tape

type Tensor = Any


@dataclass(frozen=True)
class FlatModel:
    """The log density and the reported variables, in terms of unconstrained values and data."""

    start: Floats
    shapes: list[tuple[int, ...]]
    values: list[Tensor]
    data: list[SharedVariable]
    logp: Tensor
    reported: dict[str, Tensor]

    @classmethod
    @interpreted()
    def of(cls, model: pm.Model, names: Container[str] = ()) -> Self:
        """`names` are the variables to report."""
        with pytensor.config.change_flags(mode="FAST_COMPILE"):  # it runs once
            point = make_initial_point_fn(model=model, return_transformed=True)(0)
        starts = [np.asarray(point[value.name]) for value in model.value_vars]
        named = [v for v in model.free_RVs + model.deterministics if v.name in names]
        reported = model.replace_rvs_by_values(named)
        checks = (
            local_check_parameter_to_ninf_switch
            if model.check_bounds
            else local_remove_check_parameter
        )
        graph = FunctionGraph(outputs=[model.logp()], copy_inputs=False, clone=True)
        dfs_rewriter(checks).rewrite(graph)
        inputs = graph_inputs([*graph.outputs, *reported])
        return cls(
            np.concatenate([start.ravel() for start in starts]),
            [start.shape for start in starts],
            model.value_vars,
            [variable for variable in inputs if isinstance(variable, SharedVariable)],
            graph.outputs[0],
            {variable.name: value for variable, value in zip(named, reported, strict=True)},
        )

    @interpreted()
    def tapes(self) -> tuple[Tape, Tape]:
        """Functions of a point: [logp, gradient], and the reported variables."""
        functions = next((functions for form, functions in _COMPILED if self._like(form)), None)
        if functions is None:
            functions = self._compile()
            _COMPILED.append((self, functions))
        inputs = [self.start, *(variable.get_value() for variable in self.data)]
        return _checked_tape(functions[0], inputs), _checked_tape(functions[1], inputs)

    def _like(self, other: "FlatModel") -> bool:
        """Whole functions are compared, so one that has its rows built in is never reused."""
        mine, theirs = self.values + self.data, other.values + other.data
        return (
            (self.shapes, list(self.reported)) == (other.shapes, list(other.reported))
            and [variable.type for variable in mine] == [variable.type for variable in theirs]
            and equal_computations(
                [self.logp, *self.reported.values()],
                [other.logp, *other.reported.values()],
                mine,
                theirs,
            )
        )

    def _compile(self) -> tuple[Any, Any]:
        """Differentiate and simplify, with the data left as inputs."""
        point = pt.vector("point", shape=self.start.shape)
        inputs = [point, *(variable.type() for variable in self.data)]
        ends = np.cumsum([prod(shape) for shape in self.shapes]).tolist()
        pieces = [
            point[end - prod(shape) : end].reshape(shape)
            for end, shape in zip(ends, self.shapes, strict=True)
        ]
        swaps = dict(zip(self.values + self.data, pieces + inputs[1:], strict=True))

        def simplified(outputs: list[Tensor]) -> Any:
            outputs = graph_replace(outputs, swaps, strict=False)
            return pytensor.function(inputs, outputs, on_unused_input="ignore")

        logp: Tensor = rewrite_graph(self.logp, include=["canonicalize", "stabilize"], clone=True)
        slopes: Tensor = pt.grad(logp, self.values)
        gradient = pt.concatenate([slope.ravel() for slope in slopes])
        return simplified([logp, gradient]), simplified(list(self.reported.values()))


_COMPILED: deque[tuple[FlatModel, tuple[Any, Any]]] = deque(maxlen=8)


def _checked_tape(function: Any, inputs: list) -> Tape:
    """Record the function, and hold the tape against it at a point where it was not recorded."""
    tape = Tape(function.maker.fgraph, inputs)
    point = inputs[0] + np.random.default_rng(0).uniform(-0.1, 0.1, len(inputs[0]))
    for played, expected in zip(tape.player()(point), function(point, *inputs[1:]), strict=True):
        if not np.isfinite(expected).all():
            continue
        if not np.allclose(
            played, expected, rtol=1e-5, atol=1e-5 * np.abs(expected).max(initial=0)
        ):
            raise RuntimeError(
                "bayes_pp's fast evaluation of this model disagrees with PyTensor's, so it was not "
                "sampled. Please report this; `pm.sample` on `to_pymc(X, y)` is not affected."
            )
    return tape
