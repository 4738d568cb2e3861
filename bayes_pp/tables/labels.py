"""A file's columns of classes and of subjects."""

import difflib
import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.cells import Cells
from bayes_pp.core.cells.door import judge, shortlist
from bayes_pp.core.cells.kinds import LABEL_NAME, is_named
from bayes_pp.core.cells.levels import NO_ANSWER, Levels
from bayes_pp.core.cells.numbers import is_missing, is_number, is_word
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import MAX_CLASSES
from bayes_pp.core.wording import counted
from bayes_pp.tables.names import Names, find, split

UNLABELLED_HINT = " A fit can learn from such rows, given as `unlabelled`."


def choose_label(cells: Cells, free: Sequence[str]) -> str:
    """The only column that is named as a label, or else the only one that can be one."""
    start = cells.keep(cells.rows < cells.rows[0] + kinds.SAMPLE_ROWS)
    numeric = [name for name in free if name not in cells.texts]
    measured = set(compress(numeric, ~kinds.are_whole(start.matrix(numeric))))
    for name in cells.texts.keys() - cells.categories:
        if not kinds.are_whole(start.parse(name).values):
            measured.add(name)
    names = shortlist([n for n in free if n not in measured or n == free[-1]], cells.texts)
    named = (cells.levels(name) for name in names if is_named(LABEL_NAME, name))
    likely = [labels for labels in named if not (labels.counts and _why_no_classes(labels))]
    rivals = [name for name in names if not likely or is_named(kinds.OUTCOME_NAME, name)]
    # The first rows rule out most measurements, but may lack a rare class.
    heads = map(start.levels, rivals)
    few = (head.column for head in heads if len(head.counts) <= 12 or _could_be_classes(head))
    likely += filter(_could_be_classes, map(cells.levels, few))
    # Names beside their codes, as `species` beside `target`, are one candidate.
    worded = [c for c in likely if any(map(is_word, c.counts))]
    if len(worded) == 1 and all(kinds.restates(c.codes, worded[0].codes) for c in likely):
        likely = worded
    if len(likely) != 1:
        listed = listing((c.column for c in likely), 20)
        cause = f"the label could be any of {listed}" if likely else "no column looks like a label"
        raise InputError(f"{cells.grid.source}: {cause}. Name it with `label=`.")
    return likely[0].column


def _could_be_classes(labels: Levels) -> bool:
    counts = labels.counts
    name = labels.column
    distinct = len(counts)
    if is_named(kinds.DATE_NAME, name) or kinds.identifies(name, distinct):
        return False
    if distinct < 2 or counts.total() <= max(distinct, len(labels.codes) / 4):
        return False
    if 2 * sum(map(is_word, counts)) < distinct:
        are_codes = not all(map(str.isdecimal, counts)) or max(map(int, counts)) <= distinct + 1
        if (distinct > 12 and not are_codes) or distinct > max(4, counts.total() / 3):
            return False
    return _why_no_classes(labels) is None


def labelled_rows(
    cells: Cells,
    label: str,
    spellings: str | None,
    known: Sequence[str],
    classes: Names | None,
    hint: str = "",
) -> tuple[Cells, Levels]:
    """The rows that have a label, of a wanted class."""
    grid = cells.grid
    labels = cells.levels(label)
    if (not labels.counts or not (known or classes)) and (objection := _why_no_classes(labels)):
        raise InputError(
            f"{grid.source}: the column {label!r} {objection}. "
            f"Name the column of classes with `label=`."
        )
    labels = cells.settled(labels, spellings, known)
    if spellings != "keep" and not classes:
        labels = without_non_answers(labels, cells, known)
    keep = ~labels.among([""])
    if not keep.all():
        unlabelled = counted(int((~keep).sum()), "row")
        grid.notices.append(f"Left out {unlabelled} without a label.{hint}")
    if classes:
        present = sorted({*labels.counts, *known})
        wanted = labels.among(find(split(classes, present), present, "class", grid.source))
        if others := int((keep & ~wanted).sum()):
            grid.notices.append(f"Left out {counted(others, 'row')} of other classes.")
        if not (keep := wanted).any():
            raise InputError(f"{grid.source} has no rows of those classes. Check `classes=`.")
    cells = cells.keep(keep)
    labels = labels.keep(keep)
    if not known:
        _note_typos(labels, cells)
    return cells, labels


def row_index(cells: Cells) -> pd.Index:
    return pd.Index(cells.rows + 1, name="data row")


def read_groups(cells: Cells, name: str, strict: bool = True, stem: str = "") -> pd.Series:
    """Unless `strict`, a row that names no group is a group of its own."""
    levels = cells.levels(name).stems(stem)
    groups = as_series(levels, cells)
    groups.attrs["stem"] = stem  # for a table that is read like this one
    unknown = levels.as_category().among([""])
    complaint = "names no group. Give the row its subject, or one of its own."
    cells.refuse(unknown & strict, name, complaint)
    groups[unknown] = [f"{cells.grid.source}, data row {row}" for row in groups.index[unknown]]
    return groups


def find_groups(cells: Cells, names: Sequence[str]) -> pd.Series | None:
    """The identifier that repeats in a file of predictions, which has no features to learn from."""
    roles = judge(cells, names, Levels("", [""], np.zeros(len(cells), int)), None, exclude=names)
    roles.ask()
    if roles.subject is None:
        return None
    cells.grid.notices.append(roles.groups_notice)
    return read_groups(cells, roles.subject, False, roles.stem)


def as_series(levels: Levels, cells: Cells) -> pd.Series:
    text = pd.array(levels.values, dtype="str").take(levels.codes)
    return pd.Series(text, row_index(cells), name=levels.column)


def as_labels(levels: Levels, cells: Cells) -> pd.Series:
    """Text, or an ordered category if the file declares an order."""
    text = as_series(levels, cells)
    if order := cells.grid.orders.get(levels.column):
        return text.astype(pd.CategoricalDtype(levels.in_order(order), ordered=True))
    return text


def _why_no_classes(labels: Levels) -> str | None:
    counts = labels.counts
    distinct = len(counts)
    rows = counts.total()
    numbers = [value for value in counts if not is_missing(value)][:MAX_CLASSES]
    if numbers and sum(map(is_number, numbers)) > 0.9 * len(numbers):
        fractions = any(re.search(r"[.,]\d*[1-9]", value) for value in numbers)
        rare = sum(count <= 2 for count in counts.values())
        if fractions:
            measured = distinct > 12 or (distinct > 4 and 4 * rare >= distinct)
        else:
            measured = distinct > 12 and 5 * rare >= distinct
        if measured or distinct > MAX_CLASSES:
            return f"is a measurement, with {distinct:,} different numbers in {rows:,} rows"
    if distinct > MAX_CLASSES or distinct > max(10, 0.6 * rows):
        return f"has {distinct:,} different values in {rows:,} rows, too many for classes"
    return None if counts else "is empty"


def without_non_answers(labels: Levels, cells: Cells, known: Sequence[str]) -> Levels:
    """NA can be a class, but beside two real ones it may mean missing, and plainly so if rare."""
    counts = labels.counts
    non_answers = []
    markers = [v for v in counts if is_missing(v) and v.lower() != "none" and v not in known]
    real = {value: count for value, count in counts.items() if value not in markers}
    coded = all(map(is_number, real))
    for marker in markers if len({*real, *known}) > 1 else []:
        rare = counts[marker] <= counts.total() / 10
        leave_out = f"`missing={marker!r}`"
        keep = "`spellings='keep'`"
        if NO_ANSWER.fullmatch(marker) and (rare or coded or known):
            non_answers.append(marker)
            notice = f"Read {marker!r} in {labels.column!r} as missing; {keep} makes it a class."
        else:
            notice = f"Read {marker!r} as a class; {leave_out} leaves its rows out."
            if known or coded or 2 * counts[marker] <= max(real.values()):
                remedy = f"Use {leave_out} to leave such rows out, or {keep} if it is a class."
                complaint = f"may be a class or a missing label. {remedy}"
                cells.refuse(labels.among([marker]), labels.column, complaint)
        cells.grid.notices.append(notice)
    return labels.renamed(dict.fromkeys(non_answers, ""))


def _note_typos(labels: Levels, cells: Cells) -> None:
    common = [value for value, count in labels.counts.items() if count > 2]
    for lone in [value for value, count in labels.counts.items() if count == 1][:3]:
        near = "".join(f" Is it {v!r}?" for v in difflib.get_close_matches(lone, common, n=1))
        place = cells.place(labels.among([lone]))
        cells.grid.notices.append(f"The class {lone!r} has one row only ({place}).{near}")
