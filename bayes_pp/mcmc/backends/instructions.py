"""PyTensor's common operations as instructions on a tape."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from pytensor.graph import Apply
from pytensor.tensor.subtensor import unflatten_index_variables
from pytensor.tensor.type import TensorType

from bayes_pp.core.types import Integers
from bayes_pp.mcmc.backends import kernel

if TYPE_CHECKING:
    from bayes_pp.mcmc.backends.tape import Tape

type Shape = tuple[int, ...]

_SCALAR = {
    "Add": kernel.ADD,
    "Sub": kernel.SUB,
    "Mul": kernel.MUL,
    "MulWithoutZeros": kernel.MUL_NONZERO,
    "TrueDiv": kernel.DIV,
    "Pow": kernel.POW,
    "Maximum": kernel.MAXIMUM,
    "Minimum": kernel.MINIMUM,
    "LT": kernel.LESS,
    "LE": kernel.AT_MOST,
    "EQ": kernel.EQUAL,
    "NEQ": kernel.UNEQUAL,
    "Neg": kernel.NEG,
    "Abs": kernel.ABS,
    "Sqrt": kernel.SQRT,
    "Exp": kernel.EXP,
    "Log": kernel.LOG,
    "Log1p": kernel.LOG1P,
    "Tanh": kernel.TANH,
    "Sigmoid": kernel.SIGMOID,
    "Softplus": kernel.SOFTPLUS,
    "GammaLn": kernel.LGAMMA,
    "Psi": kernel.DIGAMMA,
    "IsInf": kernel.ISINF,
    "Sign": kernel.SIGN,
    "Expm1": kernel.EXPM1,
    "Log1mexp": kernel.LOG1MEXP,
    "Erf": kernel.ERF,
    "Erfc": kernel.ERFC,
    "Erfcx": kernel.ERFCX,
    "Switch": kernel.SWITCH,
}
_LOGICAL = {"AND": kernel.MINIMUM, "OR": kernel.MAXIMUM}  # on zeros and ones
_MOVE_ONE = {"DimShuffle", "Reshape", "SpecifyShape", "Alloc", "ExtractDiag", "Split"}
_MOVE_ONE |= {"Subtensor", "AdvancedSubtensor", "DeepCopyOp", "ViewOp"}


@dataclass(frozen=True)
class Traced:
    """A value at the starting point and, if it depends on the point, where it lives."""

    value: Any
    addresses: Integers | None = None


def translate(
    tape: "Tape", node: Apply, inputs: list[Traced], shape: Shape
) -> list[Integers] | None:
    """The addresses of the node's outputs, or None if the loop cannot do it."""
    op = node.op
    name = type(node.op).__name__
    if name in _MOVE_ONE:
        return _moved(tape, node, inputs, 1)
    if name == "Join":
        return _moved(tape, node, inputs, len(inputs))
    if name in ("IncSubtensor", "AdvancedIncSubtensor") and op.set_instead_of_inc:
        return _moved(tape, node, inputs, 2)
    place: Integers | None
    if name == "MakeVector":
        place = np.array([tape.addresses(x) for x in inputs])
    elif name in ("IncSubtensor", "AdvancedIncSubtensor"):
        place = _scattered(tape, op, inputs, shape)
    elif name == "Elemwise":
        if type(op.scalar_op).__name__ == "Switch" and inputs[0].addresses is None:
            place = np.where(inputs[0].value, *map(tape.addresses, inputs[1:]))
        else:
            place = _elementwise(tape, node, [tape.addresses(x) for x in inputs], shape)
    elif name in ("Sum", "Prod", "ProdWithoutZeros", "Max", "Min", "Any", "All"):
        place = _reduced(tape, node, tape.addresses(inputs[0]), shape)
    elif name == "CumOp":
        place = _running(tape, op, tape.addresses(inputs[0]))
    elif all(isinstance(variable.type, TensorType) for variable in node.inputs):
        place = _on_matrices(tape, getattr(op, "core_op", op), inputs, shape)
    else:
        place = None
    return None if place is None else [place]


def performer(node: Apply, as_floats: int = 0) -> Callable[..., list]:
    """PyTensor's Python implementation; the outputs and `as_floats` inputs can be made float."""
    types = [variable.type for variable in node.inputs + node.outputs]
    count = len(node.inputs)
    if as_floats:
        moved = [*range(as_floats), *range(count, len(types))]
        types = [t.clone(dtype="float64") if i in moved else t for i, t in enumerate(types)]
    variables = [kind() for kind in types]
    storage: dict[Any, list] = {variable: [None] for variable in variables}
    twin = Apply(node.op, variables[:count], variables[count:])
    thunk = node.op.make_thunk(twin, storage, {v: [True] for v in variables}, [], impl="py")

    def perform(*values: Any) -> list:
        for variable, value in zip(variables, [*values, *[None] * len(twin.outputs)], strict=True):
            is_array = value is not None and isinstance(variable.type, TensorType)
            storage[variable][0] = np.asarray(value) if is_array else value
        thunk()
        return [storage[variable][0] for variable in twin.outputs]

    return perform


def _moved(tape: "Tape", node: Apply, inputs: list[Traced], count: int) -> list[Integers] | None:
    """An operation that only moves the numbers of its first inputs can move their addresses."""
    if any(x.addresses is not None for x in inputs[count:]):
        return None
    addresses = [tape.addresses(x).astype(float) for x in inputs[:count]]
    results = performer(node, count)(*addresses, *(x.value for x in inputs[count:]))
    return [np.asarray(result).astype(int) for result in results]


def _scattered(tape: "Tape", op: Any, inputs: list[Traced], shape: Shape) -> Integers | None:
    base, added, *indices = inputs
    if any(x.addresses is not None for x in indices) or getattr(op, "ignore_duplicates", False):
        return None
    index = tuple(unflatten_index_variables([x.value for x in indices], op.idx_list))
    targets = np.asarray(np.arange(prod(shape)).reshape(shape)[index])
    sources = np.broadcast_to(tape.addresses(added), targets.shape)
    operands = [tape.addresses(base), sources, targets]
    return tape.emit(kernel.SCATTER, shape, operands, prod(shape), targets.size)


def _scalar_code(node: Apply, name: str) -> int | None:
    logical = node.outputs[0].type.dtype == "bool"
    return (_SCALAR | _LOGICAL if logical else _SCALAR).get(name)


def _elementwise(tape: "Tape", node: Apply, given: list[Integers], shape: Shape) -> Integers | None:
    name = type(node.op.scalar_op).__name__
    if name in ("Second", "Identity") or (
        name == "Cast" and node.outputs[0].type.dtype == "float64"
    ):
        return np.broadcast_to(given[-1], shape)
    if name == "Reciprocal":
        name = "TrueDiv"
        given = [tape.addresses(Traced(1.0)), *given]
    elif name in ("Sqr", "IsNan"):
        name = {"Sqr": "Mul", "IsNan": "NEQ"}[name]
        given = given * 2
    elif name == "Invert" and node.outputs[0].type.dtype == "bool":
        name = "EQ"
        given = [tape.addresses(Traced(0.0)), *given]
    elif name == "Clip":
        above = _applied(tape, kernel.MAXIMUM, *given[:2])
        name = "Minimum"
        given = [above, given[2]]
    elif name in ("GT", "GE"):
        name = name.replace("G", "L")
        given = given[::-1]
    code = _scalar_code(node, name)
    if code is None:
        return None
    if name in ("Add", "Mul"):  # these take any number of terms; the small ones go first
        return reduce(partial(_applied, tape, code), sorted(given, key=np.size))
    return _applied(tape, code, *given)


def _applied(tape: "Tape", code: int, *operands: Integers) -> Integers:
    """Cells that read the same addresses, as those of `rate[y]` do, are computed once."""
    spread = np.broadcast_arrays(*operands)
    keys = spread[0].ravel()
    for operand in spread[1:]:
        keys = np.unique(keys, return_inverse=True)[1] * tape.size + operand.ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)  # in the order of memory, which is the fastest to read
    distinct = [operand.ravel()[first[order]] for operand in spread]
    results = tape.emit(code, first.shape, distinct, len(first))
    return results[np.argsort(order)[which]].reshape(spread[0].shape)


def _running(tape: "Tape", op: Any, given: Integers) -> Integers:
    runs = np.moveaxis(given, op.axis, -1)
    code = kernel.ADD if op.mode == "add" else kernel.MUL
    result = tape.emit(
        kernel.RUNNING, runs.shape, [runs], prod(runs.shape[:-1]), runs.shape[-1], code
    )
    return np.moveaxis(result, -1, op.axis)


def _reduced(tape: "Tape", node: Apply, given: Integers, shape: Shape) -> Integers | None:
    code = _scalar_code(node, type(node.op.scalar_op).__name__)
    axes = range(given.ndim) if node.op.axis is None else node.op.axis
    if code is None or not given.size:
        return None
    runs = np.moveaxis(given, list(axes), range(-len(axes), 0))
    kind = kernel.SUM if code == kernel.ADD else kernel.FOLD
    return tape.emit(kind, shape, [runs], prod(shape), given.size // prod(shape), code)


def _on_matrices(tape: "Tape", op: Any, inputs: list[Traced], shape: Shape) -> Integers | None:
    def applied(code: int, a: Integers, b: Integers) -> Integers:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        m, k = a.shape[-2:]
        n = b.shape[-1]
        operands = [np.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b)]
        return tape.emit(code, (*batch, m, n), operands, prod(batch), m, k, n)

    def solved(a: Integers, b: Integers, lower: bool) -> Integers:
        order = slice(None, None, 1 if lower else -1)  # reversed, an upper system is a lower one
        return applied(kernel.SOLVE, a[..., order, order], b[..., order, :])[..., order, :]

    name = type(op).__name__
    a = tape.addresses(inputs[0])
    b = tape.addresses(inputs[-1])
    if name in ("Dot", "BatchedDot") and min(a.ndim, b.ndim) > 1:
        return applied(kernel.MATMUL, a, b)
    if name == "AllocDiag" and op.offset == 0 and op.fgraph.outputs[0].type.ndim == 2:
        return np.where(np.eye(shape[-1]), a[..., None], tape.addresses(Traced(0.0)))
    if name == "Cholesky":
        return applied(kernel.CHOLESKY, a, a) if op.lower else applied(kernel.CHOLESKY, a.mT, a).mT
    if name == "MatrixInverse":
        return applied(kernel.INVERSE, a, a)
    b = b[..., None] if getattr(op, "b_ndim", 2) == 1 else b
    if name == "SolveTriangular" and not op.unit_diagonal:
        return solved(a, b, op.lower).reshape(shape)
    if name == "CholeskySolve":
        lower = a if op.lower else a.mT
        return solved(lower.mT, solved(lower, b, True), False).reshape(shape)
    if name == "Solve" and op.assume_a == "gen":
        return applied(kernel.MATMUL, applied(kernel.INVERSE, a, a), b).reshape(shape)
    return None
