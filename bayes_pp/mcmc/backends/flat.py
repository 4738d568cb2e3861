"""A PyMC model as functions of one flat point, compiled once for all models of the same form."""

from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property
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
from pytensor.tensor.random.type import RandomType

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.density import Tensor


@dataclass(frozen=True)
class FlatModel:
    """The log density and the reported variables, in terms of unconstrained values and data."""

    start: Floats
    shapes: list[tuple[int, ...]]
    values: list[Tensor]
    data: list[SharedVariable]
    logp: Tensor
    reported: dict[str, Tensor]
    jitter: float = 1.0  # how far from `start` a chain may begin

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

    @cached_property
    def numbers(self) -> list[np.ndarray]:
        """The values of `data`."""
        return [variable.get_value() for variable in self.data]

    @cached_property
    def functions(self) -> tuple[Any, Any]:
        """Slow functions of (point, *numbers): [logp, gradient], and the reported variables."""
        return self.once("functions", self._compile)

    @interpreted()
    @np.errstate(all="ignore")
    def at(self, point: Floats) -> tuple[bool, dict[str, Floats]]:
        """Whether the density and its gradient are finite there, and the reported variables."""
        try:
            density, report = (function(point, *self.numbers) for function in self.functions)
        except np.linalg.LinAlgError:
            return False, {}
        finite = all(np.isfinite(part).all() for part in density)
        return finite, dict(zip(self.reported, report, strict=True))

    def jittered_start(self, seed: int) -> Floats:
        """Where a chain begins."""
        return (
            self.start + np.random.default_rng(seed).uniform(-1, 1, len(self.start)) * self.jitter
        )

    def once[T](self, name: str, make: Callable[[], T]) -> T:
        """What `make` gave for the first model of this form, such as an earlier fold."""
        if name not in self._made:
            self._made[name] = make()
        return self._made[name]

    @cached_property
    def _made(self) -> dict[str, Any]:
        for form, made in list(_FORMS):
            if self._like(form):
                return made
        made = {}
        _FORMS.append((self, made))
        return made

    def _like(self, other: "FlatModel") -> bool:
        """Whole functions are compared, so one that has its rows built in is never reused."""
        mine = self.values + self.data
        theirs = other.values + other.data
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

    @interpreted()
    def _compile(self) -> tuple[Any, Any]:
        """Differentiate and simplify, with the data left as inputs."""
        point = pt.vector("point", shape=self.start.shape)
        inputs = [point, *(variable.type() for variable in self.data)]
        swaps = dict(
            zip(self.values + self.data, pieces(point, self.shapes) + inputs[1:], strict=True)
        )

        def simplified(outputs: list[Tensor]) -> Any:
            outputs = graph_replace(outputs, swaps, strict=False)
            function = pytensor.function(inputs, outputs, on_unused_input="ignore")
            _require_no_noise(function)
            return function

        logp: Tensor = rewrite_graph(self.logp, include=["canonicalize", "stabilize"], clone=True)
        slopes: Tensor = pt.grad(logp, self.values)
        gradient = pt.concatenate([slope.ravel() for slope in slopes])
        return simplified([logp, gradient]), simplified(list(self.reported.values()))


_FORMS: deque[tuple[FlatModel, dict[str, Any]]] = deque(maxlen=8)


def pieces(point: Tensor, shapes: list[tuple[int, ...]]) -> list[Tensor]:
    """A flat vector as arrays of these shapes."""
    ends = np.cumsum([prod(shape) for shape in shapes]).tolist()
    bounds = zip(ends, shapes, strict=True)
    return [point[end - prod(shape) : end].reshape(shape) for end, shape in bounds]


def _require_no_noise(function: Any) -> None:
    if any(
        isinstance(x.type, RandomType) for n in function.maker.fgraph.apply_nodes for x in n.inputs
    ):
        raise InputError(
            "The model draws random numbers while it is evaluated, as `pm.Minibatch` does, and "
            "NUTS needs the same density at every step. Observe all the rows: with `data.observe`, "
            "Gaussian classes cost the same for any number."
        )
