"""New rows for a fitted model, a block at a time, so that a file of any length fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from bayes_pp.core.errors import InputError, listing
from bayes_pp.tables.features import match_features, read_features
from bayes_pp.tables.grid import Grid


@dataclass(frozen=True)
class NewRows:
    X: pd.DataFrame  # the features, in the model's order
    carried: dict[str, pa.ChunkedArray]  # the columns to copy to the output, as typed


def new_rows(
    grid: Grid,
    features: Sequence[str],
    levels: Sequence[Sequence[str] | None],
    spellings: str | None,
    carry_features: bool,
) -> Iterator[NewRows]:
    """`levels` has those of each feature that is a category."""
    try:
        columns = match_features(grid, features)
    except InputError as error:
        raise InputError(
            f"{error} If a feature was not measured, add its column, empty. If the names differ, "
            f"give --features the columns that hold {listing(features)}, in that order."
        ) from None
    categories = {name: known for name, known in zip(columns, levels, strict=True) if known}
    others = set(grid.names).difference(columns)
    carried = [name for name in grid.names if carry_features or name in others]
    for cells in grid.blocks(as_typed=[*carried, *categories]):
        if others:  # otherwise position is all that names a row, and an empty one must stay
            cells = cells.without_blank_rows()
        if len(cells):
            X = read_features(cells, columns, categories, spellings)
            yield NewRows(X, {name: cells.texts[name] for name in carried})
