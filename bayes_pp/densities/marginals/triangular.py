"""Compiled steps on the lower triangles of small matrices, in place."""

import math
from functools import partial

from bayes_pp.core.compiled import compiled
from bayes_pp.core.types import Floats

# These allow vector instructions, and leave infinities and NaN their meaning.
fused = partial(compiled, fastmath={"reassoc", "contract", "arcp"}, forceinline=True)


@fused
def eliminate(matrix: Floats, last: int, share: float) -> None:
    """Take a `share` of what variable `last` explains from those before it: lower triangle."""
    for i in range(last):
        slope = share * matrix[last, i] / matrix[last, last]
        for j in range(i + 1):
            matrix[i, j] -= slope * matrix[last, j]


@fused
def whiten(matrix: Floats, size: int, columns: Floats, width: int) -> float:
    """Divide the `columns` by a root of the matrix, which is used up. Give its log determinant."""
    log_det = 0.0
    for last in range(size - 1, -1, -1):
        eliminate(matrix, last, 1.0)
        log_det += math.log(matrix[last, last])
        for i in range(last):
            slope = matrix[last, i] / matrix[last, last]
            for j in range(width):
                columns[i, j] -= slope * columns[last, j]
        inverse = 1 / math.sqrt(matrix[last, last])
        for j in range(width):
            columns[last, j] *= inverse
    return log_det


@fused
def cross_products(table: Floats, rows: int, start: int, size: int, out: Floats) -> None:
    """The lower triangle of the inner products of `size` columns from `start` on."""
    for i in range(size):
        for j in range(i + 1):
            out[i, j] = 0.0
    for row in range(rows):
        line = table[row, start:]
        for i in range(size):
            factor = line[i]
            if factor != 0:
                for j in range(i + 1):
                    out[i, j] += factor * line[j]
