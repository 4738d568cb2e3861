"""New rows for a fitted model, a block at a time, so that a file of any length fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats
from bayes_pp.tables.grid import Grid
from bayes_pp.tables.table import match_features


@dataclass(frozen=True)
class NewRows:
    X: Floats  # (row, feature), in the model's order
    carried: dict[str, pa.ChunkedArray]  # the columns to copy to the output, as typed


def new_rows(grid: Grid, features: Sequence[str], carry_features: bool) -> Iterator[NewRows]:
    try:
        columns = match_features(grid, features)
    except InputError as error:
        raise InputError(
            f"{error} If a feature was not measured, add its column, empty. If the names differ, "
            f"give --features the columns that hold {listing(features)}, in that order."
        ) from None
    others = set(grid.names).difference(columns)
    carried = [name for name in grid.names if carry_features or name in others]
    for cells in grid.blocks(as_typed=carried):
        if others:  # otherwise position is all that names a row, and an empty one must stay
            cells = cells.without_blank_rows()
        if len(cells):
            yield NewRows(cells.numbers(columns), {name: cells.table[name] for name in carried})
