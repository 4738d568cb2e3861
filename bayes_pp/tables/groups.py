"""Replicates of one subject, which let a rule learn subjects by heart if they are split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import as_series

_FEW = 5  # values, which may well lie within classes


def read_groups(cells: Cells, name: str, strict: bool = True) -> pd.Series:
    """Unless `strict`, a row that names no group is a group of its own."""
    levels = cells.levels(name)
    groups, unknown = as_series(levels, cells), levels.as_category().among([""])
    complaint = "names no group. Give the row its subject, or one of its own."
    cells.refuse(unknown & strict, name, complaint)
    groups[unknown] = [f"{cells.grid.source}, data row {row}" for row in groups.index[unknown]]
    return groups


def find_groups(cells: Cells, names: Sequence[str]) -> pd.Series | None:
    named = filter(kinds.names_subjects, names)
    repeating = (n for n in named if pc.count_distinct(cells.column(n)).as_py() < len(cells))
    columns = (cells.levels(name).as_category() for name in repeating)
    if not (found := kinds.marks_replicates(columns, cells.grid.source)):
        return None
    cells.grid.notices.append(found[1])
    return read_groups(cells, found[0].column, strict=False)


def refuse_hidden_groups(
    cells: Cells, labels: Levels, names: Sequence[str], groups: pd.Series | None
) -> None:
    # What is the same throughout a group counts once.
    firsts = np.ones(len(cells), bool) if groups is None else ~groups.duplicated().to_numpy()
    for name in (name for name in names if not kinds.names_subjects(name)):
        if name in cells.categories:
            if len((levels := cells.levels(name)).values) <= _FEW:
                continue
            values = np.where(levels.as_category().among([""]), np.nan, levels.codes)
        else:
            values = cells.parse(name).values
        rows = np.flatnonzero(firsts & ~np.isnan(values))
        if _is_nested(values[rows], labels.codes[rows]):
            raise InputError(
                f"{cells.grid.source}: the many values of {name!r} each lie within one class. "
                f"If they name subjects or batches, use {option('groups', name)}; if not, "
                f"{option('include', name)} or {option('exclude', name)}."
            )


def _lies_within_classes(values: Floats, classes: Integers) -> bool:
    for rows in slice(None, None, len(values) // 500 + 1), slice(None):  # a few mostly settle it
        _, first, codes = np.unique(values[rows], return_index=True, return_inverse=True)
        if np.any(classes[rows][first][codes] != classes[rows]):
            return False
    return True


def _is_nested(values: Floats, classes: Integers) -> bool:
    if not _lies_within_classes(values, classes):
        return False
    sizes, count = np.unique(values, return_counts=True)[1], len(np.unique(classes))
    repeated = sizes[sizes > 1]
    if len(repeated) <= max(_FEW, 2 * count) or repeated.sum() < 0.7 * len(values):
        return False
    by_chance = ((np.bincount(classes) / len(classes)) ** repeated[:, None]).sum(axis=1).prod()
    # A measurement can part the classes too, but by ranges, with holes and uneven counts.
    by_ranges = np.count_nonzero(np.diff(classes[values.argsort()])) < count
    in_runs = np.count_nonzero(np.diff(values)) < len(sizes)
    measured = by_ranges and not in_runs and np.ptp(values) >= len(sizes) and np.ptp(sizes) > 1
    return bool(by_chance < 1e-3 and not measured)
