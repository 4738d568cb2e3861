"""A file's column of subjects."""

from collections.abc import Sequence

import pandas as pd

from bayes_pp.core.cells.door import repeating_identifiers, replicates_notice
from bayes_pp.core.cells.subjects import as_groups
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import as_series


def read_groups(cells: Cells, name: str, strict: bool = True) -> pd.Series:
    """Unless `strict`, a row that names no group is a group of its own."""
    levels = cells.levels(name)
    groups, unknown = as_series(levels, cells), levels.as_category().among([""])
    complaint = "names no group. Give the row its subject, or one of its own."
    cells.refuse(unknown & strict, name, complaint)
    groups[unknown] = [f"{cells.grid.source}, data row {row}" for row in groups.index[unknown]]
    return groups


def find_groups(cells: Cells, names: Sequence[str]) -> pd.Series | None:
    """The identifier that repeats, in a file of predictions, which has no features to judge."""
    found = repeating_identifiers(cells, names)
    for name, values in found.items():
        cells.grid.notices.append(replicates_notice(found, as_groups(values), cells.grid.source))
        return read_groups(cells, name, strict=False)
    return None
