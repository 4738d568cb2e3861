"""Which column is the label and which the subject, when the user has not said."""

import re
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.kinds import IDENTIFIER_NAME, SUBJECT_NAME, is_named
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.cells.numbers import is_word
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import counted, option
from bayes_pp.tables.grid import Cells
from bayes_pp.tables.labels import as_series, why_no_classes
from bayes_pp.tables.names import LABEL_NAME

# Not a label's name, but reason enough to doubt that a column called `class` beside it is one.
_OUTCOME_NAME = re.compile(r"survived|died|dead|death|alive|churn|default|disease|result|status")
_NO_GROUP = ["", "NA", "NaN", "nan"]
_TELLING_NAME = re.compile(f"{LABEL_NAME.pattern}|{IDENTIFIER_NAME.pattern}")
_EPOCH_SECONDS = 1e9  # from which a number may be a time stamp
_ENDS = 50  # of a wide table, where alone unnamed codes are looked for


def coded_columns(cells: Cells, names: Sequence[str]) -> list[str]:
    """The columns that may be more than measurements: words, whole numbers and time stamps."""
    numeric = [name for name in names if name not in cells.texts]
    measured = set(compress(numeric, _has_fractions(cells.sample.matrix(numeric))))
    spelt = (name for name in names if name in cells.texts and name not in cells.categories)
    measured.update(name for name in spelt if _has_fractions(cells.sample.parse(name).values))
    coded = [name for name in names if name not in measured]
    ends = {*coded[:_ENDS], *coded[-_ENDS:], *cells.texts}
    return [name for name in coded if name in ends or is_named(_TELLING_NAME, name)]


def _has_fractions(values: Floats) -> Mask:
    return ((values > np.floor(values)) & (values < _EPOCH_SECONDS)).any(axis=-1)


def choose_label(cells: Cells, free: Sequence[str]) -> str:
    """The only column that is named as a label, or else the only one that can be one."""
    source = cells.grid.source
    if not free:
        raise InputError(
            f"{source} has no column left for the label. Name it with {option('label')}."
        )
    judged = {*coded_columns(cells, free), free[-1]}
    columns = [cells.sample.levels(name) for name in free if name in judged]
    if named := [c for c in columns if is_named(LABEL_NAME, c.column) and not why_no_classes(c)]:
        rivals = [c for c in columns if is_named(_OUTCOME_NAME, c.column) and _could_be_classes(c)]
        likely = named + rivals
    else:
        likely = list(filter(_could_be_classes, columns))
    # Names beside their codes, as `species` beside `target`, are one candidate.
    worded = [c for c in likely if any(map(is_word, c.counts))]
    if len(worded) == 1 and all(kinds.restates(c.codes, worded[0].codes) for c in likely):
        likely = worded
    if len(likely) > 1:
        names = [c.column for c in likely]
        raise InputError(
            f"{source}: the label could be any of {listing(names, 20)}. "
            f"Name it with {option('label')}."
        )
    return likely[0].column if likely else free[-1]  # whose faults are then told


def _could_be_classes(labels: Levels) -> bool:
    counts, name = labels.counts, labels.column
    distinct = len(counts)
    if is_named(kinds.DATE_NAME, name) or (is_named(IDENTIFIER_NAME, name) and distinct > 4):
        return False
    if distinct < 2 or counts.total() <= max(distinct, len(labels.codes) / 4):
        return False
    if 2 * sum(map(is_word, counts)) < distinct:
        are_codes = not all(map(str.isdecimal, counts)) or max(map(int, counts)) <= distinct + 1
        is_count = (distinct > 12 and not are_codes) or distinct > max(4, counts.total() / 3)
        if is_count or any(value[0] in "<>" for value in counts):
            return False
    return why_no_classes(labels) is None


def read_groups(cells: Cells, name: str) -> pd.Series:
    groups = cells.levels(name)
    unknown = groups.among(_NO_GROUP)
    cells.refuse(unknown, name, "names no group. Give the row its subject, or one of its own.")
    return as_series(groups, cells)


def find_groups(cells: Cells, labels: Levels, coded: Sequence[str]) -> pd.Series | None:
    """An identifier that repeats marks replicates of one subject."""
    named = [
        n for n in coded if is_named(IDENTIFIER_NAME, n) and not is_named(kinds.COUNTER_NAME, n)
    ]
    repeating = []
    for name in named:
        if pc.count_distinct(cells.column(name), "all").as_py() < len(cells):
            ids = cells.levels(name).renamed(dict.fromkeys(_NO_GROUP, ""))
            enough = len(ids.counts) > (2 if is_named(SUBJECT_NAME, name) else 4)
            repeats = enough and ids.counts.total() > len(ids.counts)
            repeating += [ids] if repeats and not kinds.restates(ids.codes, labels.codes) else []
    likely = [ids for ids in repeating if is_named(SUBJECT_NAME, ids.column)] or repeating
    if not likely:
        return None
    ids = min(likely, key=lambda each: len(each.counts))
    if not all(kinds.lies_within_classes(each.codes, ids.codes) for each in likely):
        raise InputError(
            f"{cells.grid.source}: the identifiers {listing(each.column for each in likely)} "
            f"repeat. Name the one that marks replicates, as in {option('groups', ids.column)}, "
            f"or say {option('groups', False)}."
        )
    cells.grid.notices.append(
        f"{ids.column!r} repeats, so its {counted(len(ids.counts), 'value')} are the groups, whose "
        f"rows belong on one side of a split. {option('groups', False)} turns that off."
    )
    return as_series(ids, cells).mask(ids.among([""]), "data row " + cells.index.astype(str))


def refuse_hidden_groups(
    cells: Cells, labels: Levels, names: Collection[str], groups: pd.Series | None
) -> None:
    """A column whose many values each lie within one class lets a rule learn subjects by heart."""
    rows = kinds.sampled(len(cells))
    subjects = rows if groups is None else pd.factorize(groups.iloc[rows])[0]
    for name in names:
        if name in cells.categories:
            levels = cells.sample.levels(name).as_category()
            values = np.where(levels.among([""]), np.nan, levels.codes)
        else:
            values = cells.sample.parse(name).values
        seen = np.column_stack([subjects, values, labels.codes[rows]])[~np.isnan(values)]
        _, values, classes = (seen if groups is None else np.unique(seen, axis=0)).T
        codes, classes = np.unique(values, return_inverse=True)[1], classes.astype(int)
        if _nested(codes, classes) and not _separates(values, codes, classes):
            raise InputError(
                f"{cells.grid.source}: the many values of {name!r} each lie within one class. "
                f"If they name subjects or batches, use {option('groups', name)}; if not, "
                f"{option('include', name)} or {option('exclude', name)}."
            )


def _nested(codes: Integers, classes: Integers) -> bool:
    sizes, shares = np.bincount(codes), np.bincount(classes) / max(len(classes), 1)
    repeated = sizes[sizes > 1]
    if len(repeated) <= max(5, 2 * len(set(classes))) or repeated.sum() < 0.7 * len(codes):
        return False
    by_chance = np.prod((shares ** repeated[:, None]).sum(axis=1))
    return bool(by_chance < 1e-3) and kinds.lies_within_classes(codes, classes)


def _separates(values: Floats, codes: Integers, classes: Integers) -> bool:
    """A measurement can part the classes too, but by ranges, with holes and uneven counts."""
    distinct = codes.max() + 1
    by_ranges = np.count_nonzero(np.diff(classes[np.argsort(codes)])) < len(np.unique(classes))
    in_runs = np.count_nonzero(np.diff(codes)) < distinct
    return bool(
        by_ranges and not in_runs and np.ptp(values) >= distinct and np.ptp(np.bincount(codes)) > 1
    )
