"""Tables with a sample in each column, as instruments and omics pipelines write them."""

import csv
from dataclasses import replace
from pathlib import Path

from bayes_pp.tables.delimited import open_delimited
from bayes_pp.tables.grid import Grid, Hints


def transposed(grid: Grid, hints: Hints, scratch: Path) -> Grid:
    """Written out and read back, the table gets all that the text reader does, and its speed."""
    cells = grid.whole(as_typed=grid.names)
    with scratch.open("w", encoding="utf-8", newline="") as file:
        separator = ";" if grid.notation.points_may_group else ","
        writer = csv.writer(file, delimiter=separator)
        for name, first in zip(grid.names, grid.header, strict=True):
            writer.writerow([first, *cells.text(name).to_pylist()])
    hints = replace(hints, transpose=False, header=hints.header is not False)
    turned = open_delimited(scratch, grid.source, hints, "utf-8")
    return replace(
        turned,
        unit="transposed row",
        notices=grid.notices + turned.notices,
        assumed_encoding=grid.assumed_encoding,
    )
