"""The one compiled loop that runs any model's tape.

An instruction is `code, out, a, b, c, batch, m, k, n`. It writes to `memory` from `out` on. Its
operands are read through the lists of addresses that start at `a`, `b` and `c`.
"""

import math

import numpy as np

from bayes_pp.core.compiled import compiled
from bayes_pp.core.types import Floats, Integers

(ADD, SUB, MUL, DIV, POW, MAXIMUM, MINIMUM, LESS, AT_MOST, EQUAL, UNEQUAL, MUL_NONZERO) = range(12)
(NEG, ABS, SIGN, SQRT, EXP, LOG, LOG1P, TANH) = range(12, 20)
(SIGMOID, SOFTPLUS, LGAMMA, DIGAMMA, ISINF, EXPM1, LOG1MEXP, ERF, ERFC, ERFCX) = range(20, 30)
(SWITCH, SUM, FOLD, RUNNING, SCATTER, MATMUL, CHOLESKY, SOLVE, INVERSE) = range(30, 39)
SMALL_PRODUCT = 64  # multiplications; a call to BLAS costs more


@compiled
def execute(tape: Integers, addresses: Integers, memory: Floats, scratch: Floats) -> None:
    for line in range(len(tape)):
        code, start, first, second, third, batch, m, k, n = tape[line]
        out = memory[start:]
        a = addresses[first:]
        b = addresses[second:]
        c = addresses[third:]
        if code == MUL:
            for i in range(batch):
                out[i] = memory[a[i]] * memory[b[i]]
        elif code == ADD:
            for i in range(batch):
                out[i] = memory[a[i]] + memory[b[i]]
        elif code == SUB:
            for i in range(batch):
                out[i] = memory[a[i]] - memory[b[i]]
        elif code == DIV:
            for i in range(batch):
                out[i] = memory[a[i]] / memory[b[i]]
        elif code == NEG:
            for i in range(batch):
                out[i] = -memory[a[i]]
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
        elif code == RUNNING:  # the same, with every partial result
            for i in range(batch * m):
                out[i] = _scalar(k, out[i - 1], memory[a[i]]) if i % m else memory[a[i]]
        elif code == SCATTER:  # a, with the m values b added at the positions c
            _gather(memory, a, out[:batch])
            for i in range(m):
                out[c[i]] += memory[b[i]]
        elif code == MATMUL and m * k * n <= SMALL_PRODUCT:
            for i in range(batch * m):
                for j in range(n):
                    total = 0.0
                    for step in range(k):
                        total += memory[a[i * k + step]] * memory[b[(i // m * k + step) * n + j]]
                    out[i * n + j] = total
        else:  # on matrices: a is (m, k), b is (k, n) and the result is (m, n)
            left = scratch[: m * k]
            right = scratch[m * k : m * k + k * n]
            for i in range(batch):
                _gather(memory, a[i * m * k :], left)
                _gather(memory, b[i * k * n :], right)
                result = out[i * m * n : (i + 1) * m * n].reshape(m, n)
                if code == MATMUL:
                    np.dot(left.reshape(m, k), right.reshape(k, n), result)
                elif code == CHOLESKY:
                    _cholesky(left.reshape(m, m), result)
                elif code == SOLVE:
                    _solve_lower(left.reshape(m, m), right.reshape(m, n), result)
                else:
                    _invert(left.reshape(m, m), result)


@compiled
def _gather(memory: Floats, addresses: Integers, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = memory[addresses[i]]


@compiled
def _cholesky(matrix: Floats, root: Floats) -> None:
    """NaN where the matrix is not positive definite, which NUTS takes for a divergence."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = math.sqrt(rest) if i == j else rest / root[j, j]


@compiled
def _solve_lower(lower: Floats, right: Floats, solution: Floats) -> None:
    for i in range(len(lower)):
        for k in range(i):
            for j in range(right.shape[1]):
                right[i, j] -= lower[i, k] * solution[k, j]
        for j in range(right.shape[1]):
            solution[i, j] = right[i, j] / lower[i, i]


@compiled
def _invert(matrix: Floats, inverse: Floats) -> None:
    """Gauss-Jordan elimination with partial pivoting."""
    size = len(matrix)
    for i in range(size):
        for j in range(size):
            inverse[i, j] = i == j
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            if abs(matrix[i, k]) > abs(matrix[best, k]):
                best = i
        pivot = matrix[best, k]
        for side in (matrix, inverse):
            for j in range(size):
                side[best, j], side[k, j] = side[k, j], side[best, j] / pivot
        for i in range(size):
            factor = 0.0 if i == k else matrix[i, k]
            for j in range(size):
                matrix[i, j] -= factor * matrix[k, j]
                inverse[i, j] -= factor * inverse[k, j]


@compiled
def _scalar(code: int, x: float, y: float) -> float:
    if code == ADD:
        return x + y
    if code == MUL:
        return x * y
    if code == MUL_NONZERO:
        return x * y if x and y else x + y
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
    if code == EXPM1:
        return math.expm1(x)
    if code == LOG1MEXP:
        return math.log1p(-math.exp(x)) if x < -0.7 else math.log(-math.expm1(x))
    if code == ERF:
        return math.erf(x)
    if code == ERFC:
        return math.erfc(x)
    if code == ERFCX:
        return _scaled_erfc(x)
    return math.isinf(x)


@compiled
def _scaled_erfc(x: float) -> float:
    """exp(x^2) erfc(x), by the asymptotic series where the product would overflow."""
    if x < 25:
        return math.exp(x * x) * math.erfc(x)
    s = 0.5 / x**2
    return (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s)))) / (x * math.sqrt(math.pi))


@compiled
def _digamma(x: float) -> float:
    """Reflection to positive x, recurrence up to 12, then the asymptotic series."""
    total = 0.0
    if x <= 0:
        total = -math.pi / math.tan(math.pi * x)
        x = 1 - x
    while x < 12:
        total = total - 1 / x
        x = x + 1
    s = 1 / x**2
    series = s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
    return total + math.log(x) - 0.5 / x - series
