"""Replicates of one subject, which let a rule learn subjects by heart if they are split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.kinds import COUNTER_NAME, IDENTIFIER_NAME, SUBJECT_NAME, is_named
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import as_series

_NO_GROUP = ["", "NA", "NaN", "nan"]


def read_groups(cells: Cells, name: str, strict: bool = True) -> pd.Series:
    """Unless `strict`, a row that names no group is a group of its own."""
    levels = cells.levels(name)
    groups, unknown = as_series(levels, cells), levels.among(_NO_GROUP)
    complaint = "names no group. Give the row its subject, or one of its own."
    cells.refuse(unknown & strict, name, complaint)
    groups[unknown] = [f"{cells.grid.source}, data row {row}" for row in groups.index[unknown]]
    return groups


def _names_subjects(name: str) -> bool:
    return is_named(IDENTIFIER_NAME, name) and not is_named(COUNTER_NAME, name)


def find_groups(cells: Cells, names: Sequence[str]) -> pd.Series | None:
    """An identifier that repeats marks replicates."""
    named = filter(_names_subjects, names)
    columns = (n for n in named if pc.count_distinct(cells.column(n)).as_py() < len(cells))
    found = [cells.levels(name).renamed(dict.fromkeys(_NO_GROUP, "")) for name in columns]
    found = [ids for ids in found if ids.counts.total() > len(ids.counts) > 2]
    subjects = [ids for ids in found if is_named(SUBJECT_NAME, ids.column)]
    if not (found := subjects or [ids for ids in found if len(ids.counts) > 4]):
        return None
    ids, off = found[0], option("groups", False)
    if len(found) > 1:
        raise InputError(
            f"{cells.grid.source}: the identifiers {listing(ids.column for ids in found)} repeat. "
            f"Name the one that marks replicates with {option('groups')}, or say {off}."
        )
    cells.grid.notices.append(
        f"{ids.column!r} repeats, so its {len(ids.counts):,} values are the groups, whose rows "
        f"belong on one side of a split. {off} turns that off."
    )
    return read_groups(cells, ids.column, strict=False)


def refuse_hidden_groups(
    cells: Cells, labels: Levels, names: Sequence[str], groups: pd.Series | None
) -> None:
    # What is the same throughout a group counts once.
    firsts = np.ones(len(cells), bool) if groups is None else ~groups.duplicated().to_numpy()
    for name in (name for name in names if not _names_subjects(name)):
        if name in cells.categories:
            text = cells.text(name).combine_chunks()
            codes = pc.dictionary_encode(text).indices.to_numpy()
            values = np.where(pc.is_in(text, pa.array(_NO_GROUP)), np.nan, codes)
        else:
            values = cells.parse(name).values
        rows = np.flatnonzero(firsts & ~np.isnan(values))
        if _is_nested(values[rows], labels.codes[rows]):
            raise InputError(
                f"{cells.grid.source}: the many values of {name!r} each lie within one class. "
                f"If they name subjects or batches, use {option('groups', name)}; if not, "
                f"{option('include', name)} or {option('exclude', name)}."
            )


def _is_nested(values: Floats, classes: Integers) -> bool:
    if not kinds.lies_within_classes(values, classes):
        return False
    sizes, count = np.unique(values, return_counts=True)[1], len(np.unique(classes))
    repeated = sizes[sizes > 1]
    if len(repeated) <= max(5, 2 * count) or repeated.sum() < 0.7 * len(values):
        return False
    by_chance = ((np.bincount(classes) / len(classes)) ** repeated[:, None]).sum(axis=1).prod()
    # A measurement can part the classes too, but by ranges, with holes and uneven counts.
    by_ranges = np.count_nonzero(np.diff(classes[values.argsort()])) < count
    in_runs = np.count_nonzero(np.diff(values)) < len(sizes)
    measured = by_ranges and not in_runs and np.ptp(values) >= len(sizes) and np.ptp(sizes) > 1
    return bool(by_chance < 1e-3 and not measured)
