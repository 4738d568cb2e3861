"""Run a user's functions under many draws at once, in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.graph import Apply, FunctionGraph, Op, vectorize_graph
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.random.type import RandomType

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Parameters
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.draws import ClassDraws
from bayes_pp.densities.own import FeatureLayout
from bayes_pp.mcmc.backends.interpreted import INTERPRETED, interpreted
from bayes_pp.mcmc.density import Classes, Tensor
from bayes_pp.mcmc.own.rows import ClassRows

# PyTensor has no NumPy function for these, and would run them a number at a time.
_SPELLED_OUT: dict[str, Callable[..., Tensor]] = {
    "Softplus": lambda x: pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x))),
    "Log1mexp": lambda x: pt.where(x < -0.7, pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x))),
    "Clip": lambda x, low, high: pt.minimum(pt.maximum(x, low), high),
}


@node_rewriter([Elemwise])
def _spell_out(_: FunctionGraph, node: Any) -> list[Tensor] | None:
    formula = _SPELLED_OUT.get(type(node.op.scalar_op).__name__)
    return formula and [formula(*node.inputs).astype(node.outputs[0].dtype)]


_ON_ARRAYS = INTERPRETED.register((dfs_rewriter(_spell_out), 99))


@dataclass(frozen=True)
class UserCode:
    log_density: Callable[..., Tensor]
    simulate: Callable[..., Any] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        functions = filter(None, (self.log_density, self.simulate))
        return tuple(getattr(function, "__name__", "") for function in functions)

    def log_densities(
        self, layout: FeatureLayout, rows: Observations, y: Integers, draws: Parameters
    ) -> Floats:
        function = self._function(ClassRows.of(layout, rows, y, _in_prediction), draws)
        count = len(next(iter(draws.values())))
        result = np.empty((len(rows), count))
        for block in row_blocks(count, 3 * rows.X.size):
            with np.errstate(all="ignore"):
                found = function(*(values[block] for values in draws.values()))
            if found.shape[-1] != len(rows):
                raise InputError(
                    f"log_density gave {found.shape[-1]} numbers for {len(rows)} rows."
                )
            result[:, block] = np.atleast_2d(found).T
        return result

    def simulated(
        self,
        layout: FeatureLayout,
        X: Floats,
        y: Integers,
        draw: Parameters,
        rng: np.random.Generator,
    ) -> Floats:
        if self.simulate is None:
            raise InputError(
                "This needs a `simulate` function. Give one to `data.observe_density`."
            )
        rows = ClassRows.of(layout, Observations(X), y, _in_prediction)
        values = np.asarray(self.simulate(rows, rng, **draw), dtype=float)
        if values.shape != rows.cells.X.shape:
            raise InputError(
                f"The model's simulate gave shape {values.shape}; it must give a row of "
                f"measurements for each of `rows`: {rows.cells.X.shape}."
            )
        return values

    def __reduce__(self) -> tuple:
        # The functions of a model file belong to no module that pickle could import.
        return _unpickled, (cloudpickle.dumps((self.log_density, self.simulate)),)

    @interpreted()
    def _function(self, rows: ClassRows, draws: Parameters) -> Callable[..., Floats]:
        one = {name: pt.tensor(name, shape=values.shape[1:]) for name, values in draws.items()}
        many = [pt.tensor(name, shape=(None, *values.shape[1:])) for name, values in draws.items()]
        graph = FunctionGraph(
            outputs=[rows.scored(self.log_density, one)], copy_inputs=False, clone=True
        )
        dfs_rewriter(local_check_parameter_to_ninf_switch).rewrite(graph)
        if any(isinstance(variable.type, RandomType) for variable in graph_inputs(graph.outputs)):
            raise InputError(
                "The model's log_density uses a random variable that is not one of its arguments. "
                "Pass it by name: `data.observe_density(..., name=variable)`."
            )
        result = vectorize_graph(graph.outputs[0], dict(zip(one.values(), many, strict=True)))
        return pytensor.function(many, result, _ON_ARRAYS, on_unused_input="ignore")


def _unpickled(functions: bytes) -> UserCode:
    return UserCode(*cloudpickle.loads(functions))


def _in_prediction(rows: ClassRows, classes: Classes, shift: Tensor | None) -> Tensor:
    cells = rows.cells
    ones = np.ones(classes.count)
    bounds = None if cells.bounds is None else (cells.bounds - rows.centre) / rows.scale
    standardised = replace(cells, X=(cells.X - rows.centre) / rows.scale, bounds=bounds)
    nu = ones * (np.inf if classes.nu is None else classes.nu)
    shift = np.zeros((1, len(rows.features))) if shift is None else shift
    cov = classes.spread.cov * ones[:, None, None]
    return _Gaussians(standardised, rows.y)(classes.mean, cov, nu, shift)


class _Gaussians(Op):
    """`ClassRows.gaussian` by the code that built-in models predict with. It takes batches."""

    CORE = (2, 3, 1, 2)  # dimensions of mean, cov, nu and shift

    def __init__(self, rows: Observations, y: Integers) -> None:
        self.rows = rows
        self.y = y

    def make_node(self, *inputs: Tensor) -> Apply:
        given = [pt.as_tensor(one) for one in inputs]
        batched = any(one.ndim > core for one, core in zip(given, self.CORE, strict=True))
        return Apply(self, given, [pt.tensor(shape=(*[None] * batched, len(self.y)))])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        given = [
            one.reshape(-1, *one.shape[-core:]) for one, core in zip(inputs, self.CORE, strict=True)
        ]
        count = max(map(len, given))
        mean, cov, nu, shift = (np.broadcast_to(one, (count, *one.shape[1:])) for one in given)
        # Rows of one class and one shift share a distribution. A random sum tells shifts apart.
        keys = np.einsum("snd,sd->n", shift, np.random.default_rng(0).random(mean[:, 0].shape))
        groups = np.unique(self.y + 1j * keys, return_inverse=True)[1]
        result = np.empty((count, len(self.y)))
        for own in np.split(np.argsort(groups), np.bincount(groups).cumsum()[:-1]):
            k = self.y[own[:1]]
            moved = shift[:, [own[0] % shift.shape[1]]]
            tails = None if np.isinf(nu).all() else nu[:, k]
            draws = ClassDraws(np.ones((count, 1)), mean[:, k] + moved, cov[:, k], tails)
            result[:, own] = draws.log_densities(self.rows.take(own))[:, 0].T
        outputs[0][0] = result if node.outputs[0].ndim == 2 else result[0]


@_vectorize_node.register(_Gaussians)
def _batched(op: _Gaussians, _: Apply, *inputs: Tensor) -> Apply:
    return op.make_node(*inputs)
