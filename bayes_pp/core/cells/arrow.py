"""A column of any Arrow type as text."""

import re

import pyarrow as pa
import pyarrow.compute as pc


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Missing values are empty. A duration keeps its units, and a whole number all its digits."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        column = column.cast(pa.float64()) if kind == pa.float16() else column
        column = pc.if_else(pc.is_nan(column), None, column)
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(whole, column, None).cast(pa.int64())
        column = pc.coalesce(digits.cast(pa.string()), column.cast(pa.string()))
    elif pa.types.is_nested(kind) or re.search("binary|duration|extension", str(kind)):
        cells = ["" if cell is None else str(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([cells], pa.string())
    return column.cast(pa.string()).fill_null("")
