"""A PyTensor graph recorded as a tape of instructions for one precompiled loop.

Numba takes about a minute to compile each new model, far longer than these take to sample. A
tape is recorded in milliseconds, by running the graph once. Whatever does not depend on the point
is a constant from then on. Each other value is an array of addresses in one flat memory, so
reshaping, slicing and transposing cost nothing when the tape is played.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, FunctionGraph
from pytensor.graph.basic import Constant
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.shape import Shape, Shape_i

from bayes_pp.core.limits import require_room
from bayes_pp.core.types import Floats, Integers
from bayes_pp.mcmc.backends.instructions import Traced, performer, translate
from bayes_pp.mcmc.backends.kernel import MATMUL, execute


class Unrecordable(Exception):
    """Its text completes "The tape ..."."""


class Tape:
    """A function of the graph's first input; the others keep their values in `inputs`."""

    def __init__(self, graph: FunctionGraph, inputs: Sequence[Any]) -> None:
        self.size = self.scratch_size = 0
        self.work = 0  # about how many numbers one run reads
        self._constants: list[tuple[Integers, Any]] = []
        self._instructions: list[list[int]] = []
        self._operands: list[Integers] = []
        self._listed = 0
        point = Traced(inputs[0], self._allocate(inputs[0].shape))
        outputs = self._trace(graph, [point, *map(Traced, inputs[1:])])
        self.outputs = [self.addresses(output) for output in outputs]
        self._tape = np.array(self._instructions, dtype=np.int64).reshape(-1, 9)
        self._addresses = np.concatenate([np.zeros(0, np.uint32), *self._operands])
        self._operands.clear()

    def player(self) -> Callable[[Floats], list[Floats]]:
        """Each player has a memory of its own, so chains can run in threads."""
        memory = np.zeros(self.size)
        scratch = np.empty(self.scratch_size)
        for addresses, value in self._constants:
            memory[addresses] = value

        def play(point: Floats) -> list[Floats]:
            memory[: len(point)] = point
            execute(self._tape, self._addresses, memory, scratch)
            return [memory.take(addresses) for addresses in self.outputs]

        return play

    def addresses(self, traced: Traced) -> Integers:
        if traced.addresses is not None:
            return traced.addresses
        distinct, which = np.unique(traced.value, return_inverse=True)
        addresses = self._allocate(distinct.shape)
        self._constants.append((addresses, distinct))
        return np.asarray(addresses[which]).reshape(np.shape(traced.value))

    def emit(
        self, code: int, shape: tuple[int, ...], operands: Sequence[Integers], *sizes: int
    ) -> Integers:
        """Record an instruction, and return where its result will be."""
        start = self.size
        offsets = []
        for operand in operands:
            offsets.append(self._listed)
            self._operands.append(np.ravel(operand).astype(np.uint32))
            self._listed += operand.size
            self.work += operand.size
        batch, m, k, n = [*sizes, 0, 0, 0][:4]
        if code >= MATMUL:
            self.scratch_size = max(self.scratch_size, m * k + k * n)
        self._instructions.append([code, start, *(offsets * 3)[:3], batch, m, k, n])
        return self._allocate(shape)

    def _allocate(self, shape: tuple[int, ...]) -> Integers:
        start = self.size
        self.size += prod(shape)
        remedy = "Use fewer rows or features, or an exact model such as the default, 'stacked'."
        require_room(3 * self.size, "One evaluation of this model", remedy)
        return np.arange(start, self.size).reshape(shape)

    def _trace(self, graph: FunctionGraph, inputs: list[Traced]) -> list[Traced]:
        known = dict(zip(graph.inputs, inputs, strict=True))

        def traced(variable: Any) -> Traced:
            return Traced(variable.data) if isinstance(variable, Constant) else known[variable]

        for node in graph.toposort():
            given = [traced(variable) for variable in node.inputs]
            inner = isinstance(node.op, OpFromGraph)
            results = self._trace(node.op.fgraph, given) if inner else self._step(node, given)
            known.update(zip(node.outputs, results, strict=True))
        return [traced(variable) for variable in graph.outputs]

    def _step(self, node: Apply, inputs: list[Traced]) -> list[Traced]:
        values = performer(node)(*(traced.value for traced in inputs))
        varies = [traced.addresses is not None for traced in inputs]
        if not any(varies) or isinstance(node.op, Shape | Shape_i):
            return list(map(Traced, values))
        if isinstance(node.op, CheckAndRaise) and not any(varies[1:]):
            return inputs[:1]
        places = translate(self, node, inputs, np.shape(values[0]))
        if places is None:
            raise Unrecordable(f"lacks the operation {node.op}")
        return list(map(Traced, values, places))
