"""Run a PyTensor graph as straight-line NumPy calls.

Numba takes about a minute to compile each new model, longer than most of them take to sample,
and PyTensor's own Python mode spends most of its time on checks. Here everything that does not
depend on the point is computed once, and each remaining node is one bare call.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph import Apply, FunctionGraph
from pytensor.graph.basic import Constant
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.link.vm import VMLinker
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.shape import Shape, Shape_i

from bayes_pp.mcmc.numpy_ops import numpy_call

MODE = Mode(
    VMLinker(use_cloop=False, c_thunks=False),
    RewriteDatabaseQuery(
        include=["fast_run"], exclude=["cxx_only", "BlasOpt", "fusion", "inplace"]
    ),
)


def unroll(graph: FunctionGraph, inputs: Sequence[Any]) -> Callable[[np.ndarray], list]:
    """A function of the graph's first input; the others keep their values in `inputs`."""
    program = _Program()
    names = [program.keep(value) for value in inputs]
    program.varying.add(names[0])
    outputs = program.trace(graph, names)
    body = "".join(f"    {line}\n" for line in program.lines)
    source = f"def run({names[0]}):\n{body}    return [{', '.join(outputs)}]"
    exec(source, program.values)  # the source holds generated names alone
    return program.values["run"]


class _Program:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.varying: set[str] = set()
        self.lines: list[str] = []
        self.shapes_are_fixed = True

    def keep(self, value: Any) -> str:
        name = f"v{len(self.values)}"
        self.values[name] = value
        return name

    def trace(self, graph: FunctionGraph, inputs: list[str]) -> list[str]:
        names = dict(zip(graph.inputs, inputs, strict=True))

        def name_of(variable: Any) -> str:
            return self.keep(variable.data) if isinstance(variable, Constant) else names[variable]

        for node in graph.toposort():
            arguments = [name_of(variable) for variable in node.inputs]
            if isinstance(node.op, OpFromGraph):
                results = self.trace(node.op.fgraph, arguments)
            else:
                results = self._step(node, arguments)
            names.update(zip(node.outputs, results, strict=True))
        return [name_of(variable) for variable in graph.outputs]

    def _step(self, node: Apply, arguments: list[str]) -> list[str]:
        """Run the node now, and record it if it must run again at another point."""
        moving = [name in self.varying for name in arguments]
        counted = any(
            moves and not variable.dtype.startswith("float")
            for moves, variable in zip(moving, node.inputs, strict=True)
        )
        if counted and not isinstance(node.op, Elemwise | CAReduce | DimShuffle | CheckAndRaise):
            self.shapes_are_fixed = False  # an index or a size depends on the point
        values = [self.values[name] for name in arguments]
        call, taken = numpy_call(node, values, self.shapes_are_fixed)
        result = call(*values[:taken])
        if isinstance(node.op, CheckAndRaise) and not any(moving[1:]):
            return arguments[:1]
        results = [self.keep(value) for value in (result if len(node.outputs) > 1 else [result])]
        if any(moving) and not (self.shapes_are_fixed and isinstance(node.op, Shape | Shape_i)):
            self.varying.update(results)
            listed = ", ".join(arguments[:taken])
            self.lines.append(f"{', '.join(results)} = {self.keep(call)}({listed})")
        return results
