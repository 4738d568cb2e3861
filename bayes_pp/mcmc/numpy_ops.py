"""The bare NumPy call behind each common PyTensor operation."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from pytensor.graph import Apply
from pytensor.scalar import Add, Mul
from pytensor.tensor.basic import Alloc, ExtractDiag
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.linalg import Cholesky, MatrixInverse, SolveTriangular
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
    unflatten_index_variables,
)
from pytensor.tensor.type import TensorType
from pytensor.tensor.utils import import_func_from_string

type Call = tuple[Callable[..., Any], int]  # a function, and how many leading inputs it takes


def numpy_call(node: Apply, values: list, shapes_are_fixed: bool) -> Call:
    """With fixed shapes, the sizes and indices among the node's input `values` are built in."""
    call = _arithmetic(node) or (_rearrangement(node, values) if shapes_are_fixed else None)
    return call or _performed(node)


def _arithmetic(node: Apply) -> Call | None:
    op, count = node.op, len(node.inputs)
    dtypes = [getattr(variable.type, "dtype", None) for variable in node.inputs]
    if "float64" not in dtypes[:2] or getattr(node.outputs[0].type, "dtype", None) != "float64":
        return None  # NumPy's rules for narrower types are not PyTensor's
    match op.core_op if isinstance(op, Blockwise) else op:
        case Elemwise(scalar_op=Add() | Mul()):
            pair = operator.add if isinstance(op.scalar_op, Add) else operator.mul
            return (pair if count == 2 else lambda *terms: reduce(pair, terms)), count
        case Elemwise(nfunc_spec=(name, inputs, 1)) if inputs == count:
            return import_func_from_string(name), count
        case CAReduce():
            return partial(op.ufunc.reduce, axis=op.axis), 1
        case Dot():
            return operator.matmul, 2
        case Cholesky(lower=True):
            return np.linalg.cholesky, 1
        case MatrixInverse():
            return np.linalg.inv, 1
        case SolveTriangular(b_ndim=2, unit_diagonal=False, lower=lower) if (
            node.outputs[0].ndim > 2
        ):
            triangle = np.tril if lower else np.triu
            return (lambda a, b: np.linalg.solve(triangle(a), b)), 2
    return None


def _rearrangement(node: Apply, values: list) -> Call | None:
    match op := node.op:
        case DimShuffle(drop=[]):
            order = op.shuffle
            expand = tuple(None if axis == "x" else slice(None) for axis in op.new_order)
            if list(order) == sorted(order):
                return operator.itemgetter(expand), 1
            return (lambda x: x.transpose(order)[expand]), 1
        case DimShuffle() | Reshape() | SpecifyShape() if _keeps_order(op):
            return operator.methodcaller("reshape", _performed(node)[0](*values).shape), 1
        case Alloc():
            return partial(_filled, tuple(map(int, values[1:])), node.outputs[0].dtype), 1
        case ExtractDiag():
            return operator.methodcaller("diagonal", op.offset, op.axis1, op.axis2), 1
        case Subtensor() | AdvancedSubtensor():
            return operator.itemgetter(_index(op, values[1:])), 1
        case IncSubtensor() | AdvancedIncSubtensor():
            index = _index(op, values[2:])
            touched = np.arange(values[0].size).reshape(values[0].shape)[index]
            if np.unique(touched).size == touched.size:
                return partial(_set if op.set_instead_of_inc else _increased, index), 2
    return None


def _keeps_order(op: Any) -> bool:
    return not isinstance(op, DimShuffle) or list(op.shuffle) == sorted(op.shuffle)


def _index(op: Any, values: list) -> tuple:
    return tuple(unflatten_index_variables(values, op.idx_list))


def _filled(shape: tuple[int, ...], dtype: str, value: np.ndarray) -> np.ndarray:
    filled = np.empty(shape, dtype)
    filled[...] = value
    return filled


def _set(index: tuple, x: np.ndarray, value: np.ndarray) -> np.ndarray:
    x = np.array(x)
    x[index] = value
    return x


def _increased(index: tuple, x: np.ndarray, value: np.ndarray) -> np.ndarray:
    x = np.array(x)
    x[index] += value
    return x


def _performed(node: Apply) -> Call:
    """PyTensor's own Python implementation, which every operation has."""
    inputs: list[list] = [[None] for _ in node.inputs]
    outputs: list[list] = [[None] for _ in node.outputs]
    twin = Apply(node.op, [x.type() for x in node.inputs], [x.type() for x in node.outputs])
    storage = dict(zip([*twin.inputs, *twin.outputs], inputs + outputs, strict=True))
    done = {variable: [True] for variable in storage}
    thunk = twin.op.make_thunk(twin, storage, done, [], impl="py")
    tensors = [isinstance(variable.type, TensorType) for variable in node.inputs]

    def call(*values: Any) -> Any:
        for cell, value, is_tensor in zip(inputs, values, tensors, strict=True):
            cell[0] = np.asarray(value) if is_tensor else value
        for cell in outputs:
            cell[0] = None  # or the operation may reuse an array that it has handed out
        thunk()
        return outputs[0][0] if len(outputs) == 1 else [cell[0] for cell in outputs]

    return call, len(inputs)
