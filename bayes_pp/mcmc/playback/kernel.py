"""The one compiled loop that runs any model's tape.

An instruction is `code, out, a, b, c, batch, m, k, n`. It writes to `memory` from `out` on. Its
operands are read through the lists of addresses that start at `a`, `b` and `c`.
"""

import math

import numpy as np
from numba import njit

from bayes_pp.core.types import Floats, Integers

(ADD, SUB, MUL, DIV, POW, MAXIMUM, MINIMUM, LESS, AT_MOST, EQUAL, UNEQUAL) = range(11)
(NEG, ABS, SIGN, SQRT, EXP, LOG, LOG1P, TANH) = range(11, 19)
(SIGMOID, SOFTPLUS, LGAMMA, DIGAMMA, ISINF) = range(19, 24)
(SWITCH, SUM, FOLD, SCATTER, MATMUL, CHOLESKY, SOLVE) = range(24, 31)

_compiled = njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def execute(tape: Integers, addresses: Integers, memory: Floats, scratch: Floats) -> None:
    for step in range(len(tape)):
        code, start, first, second, third, batch, m, k, n = tape[step]
        out, a, b, c = memory[start:], addresses[first:], addresses[second:], addresses[third:]
        if code == MUL:
            for i in range(batch):
                out[i] = memory[a[i]] * memory[b[i]]
        elif code == ADD:
            for i in range(batch):
                out[i] = memory[a[i]] + memory[b[i]]
        elif code == SUB:
            for i in range(batch):
                out[i] = memory[a[i]] - memory[b[i]]
        elif code < SWITCH:
            for i in range(batch):
                out[i] = _scalar(code, memory[a[i]], memory[b[i]])
        elif code == SWITCH:
            for i in range(batch):
                out[i] = memory[b[i]] if memory[a[i]] else memory[c[i]]
        elif code == SUM:  # of each run of m
            for i in range(batch):
                total = 0.0
                for j in range(m):
                    total += memory[a[i * m + j]]
                out[i] = total
        elif code == FOLD:  # each run of m, with the scalar operation k
            for i in range(batch):
                out[i] = memory[a[i * m]]
                for j in range(1, m):
                    out[i] = _scalar(k, out[i], memory[a[i * m + j]])
        elif code == SCATTER:  # a, with the m values b added at the positions c
            _gather(memory, a, out[:batch])
            for i in range(m):
                out[c[i]] += memory[b[i]]
        else:  # on matrices: a is (m, k), b is (k, n) and the result is (m, n)
            left, right = scratch[: m * k], scratch[m * k : m * k + k * n]
            for i in range(batch):
                _gather(memory, a[i * m * k :], left)
                _gather(memory, b[i * k * n :], right)
                result = out[i * m * n : (i + 1) * m * n].reshape(m, n)
                if code == MATMUL:
                    np.dot(left.reshape(m, k), right.reshape(k, n), result)
                elif code == CHOLESKY:
                    _cholesky(left.reshape(m, m), result)
                else:
                    _solve_lower(left.reshape(m, m), right.reshape(m, n), result)


@_compiled
def _gather(memory: Floats, addresses: Integers, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = memory[addresses[i]]


@_compiled
def _cholesky(matrix: Floats, root: Floats) -> None:
    """NaN where the matrix is not positive definite, which NUTS takes for a divergence."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = math.sqrt(rest) if i == j else rest / root[j, j]


@_compiled
def _solve_lower(lower: Floats, right: Floats, solution: Floats) -> None:
    for i in range(len(lower)):
        for k in range(i):
            for j in range(right.shape[1]):
                right[i, j] -= lower[i, k] * solution[k, j]
        for j in range(right.shape[1]):
            solution[i, j] = right[i, j] / lower[i, i]


@_compiled
def _scalar(code: int, x: float, y: float) -> float:
    if code == DIV:
        return x / y
    if code == MUL:
        return x * y
    if code == POW:
        return x**y
    if code == MAXIMUM:
        return np.maximum(x, y)
    if code == MINIMUM:
        return np.minimum(x, y)
    if code == LESS:
        return x < y
    if code == AT_MOST:
        return x <= y
    if code == EQUAL:
        return x == y
    if code == UNEQUAL:
        return x != y
    if code == NEG:
        return -x
    if code == ABS:
        return abs(x)
    if code == SIGN:
        return np.sign(x)
    if code == SQRT:
        return math.sqrt(x)
    if code == EXP:
        return math.exp(x)
    if code == LOG:
        return math.log(x)
    if code == LOG1P:
        return math.log1p(x)
    if code == TANH:
        return math.tanh(x)
    if code == SIGMOID:
        return 1 / (1 + math.exp(-x))
    if code == SOFTPLUS:
        return max(x, 0.0) + math.log1p(math.exp(-abs(x)))
    if code == LGAMMA:
        return math.lgamma(x)
    if code == DIGAMMA:
        return _digamma(x)
    return math.isinf(x)


@_compiled
def _digamma(x: float) -> float:
    """Reflection to positive x, recurrence up to 12, then the asymptotic series."""
    total = 0.0
    if x <= 0:
        total, x = -math.pi / math.tan(math.pi * x), 1 - x
    while x < 12:
        total, x = total - 1 / x, x + 1
    s = 1 / x**2
    series = s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
    return total + math.log(x) - 0.5 / x - series
