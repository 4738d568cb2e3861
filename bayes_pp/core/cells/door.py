"""The one door: which columns of a labelled table are features, and which names its subjects.

A file and a data frame both come here as `Columns`. The values decide, and a name is a hint.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Literal, Protocol, Self

import numpy as np

from bayes_pp.core.cells import kinds, subjects
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.cells.numbers import Parsed
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.core.wording import option

_MISSING_CODES = (-999, -9999, -99999)
_ENDS = 50  # columns at each end of a wide table, where alone unnamed codes are looked for
_FILLED = 0.5  # a sparser column may agree with the label in its few rows, and still be a finding
_MOST_COMPARED = 20  # measurements, by which rows are seen to be replicates


class Columns(Protocol):
    """Typed cells, by column name."""

    @property
    def texts(self) -> Collection[str]:
        """The columns that are not stored as numbers."""

    @property
    def categories(self) -> Collection[str]:
        """Those that do not hold measurements."""

    def __len__(self) -> int: ...
    def keep(self, rows: Mask) -> Self: ...
    def levels(self, name: str) -> Levels: ...
    def parse(self, name: str) -> Parsed: ...
    def matrix(self, names: Sequence[str]) -> Floats: ...
    def refuse(self, faulty: Mask, name: str, complaint: str) -> None: ...


@dataclass(frozen=True)
class Header:
    """What a table and its user say about its columns."""

    source: str  # a file's name, or "X"
    names: Sequence[str]  # without those that have a role already, such as the label
    dates: Collection[str] = ()
    include: Collection[str] = ()  # features, whatever they look like
    exclude: Collection[str] = ()  # no features, though one may name the subjects
    index: Collection[str] = ()  # those that name the rows
    declared: Collection[str] = ()  # categories by their type
    unnamed: Collection[str] = ()
    only_included: bool = False


@dataclass
class Roles:
    """What the door found. Where it has questions, the rest is the cautious reading."""

    features: list[str] = field(default_factory=list)
    ticks: set[str] = field(default_factory=set)  # categories of which a blank is a level
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    subject: str | None = None  # the column in which the groups were found
    groups: Integers | None = None
    groups_notice: str = ""
    groups_question: str = ""
    questions: list[str] = field(default_factory=list)  # about features
    missing: list[str] = field(default_factory=list)  # numbers that look like missing-value codes

    def reasons(self, only_leaks: bool = False) -> str:
        """What is left out and why, as part of a sentence."""
        columns = defaultdict(list)
        for name, reason in self.left_out.items():
            if not only_leaks or reason not in (kinds.EMPTY, kinds.CONSTANT):
                columns[reason].append(name)
        return ", ".join(f"{listing(names, 6)} ({why})" for why, names in [*columns.items()][:8])

    @property
    def features_notice(self) -> str:
        return f"Left out {self.reasons()}. `include=` adds a column." if self.left_out else ""

    def ask(self) -> None:
        """Stop at the first question, if there is one."""
        for question in filter(None, [self.groups_question, *self.questions]):
            raise InputError(question)


def judge(
    cells: Columns, header: Header, labels: Levels, groups: Integers | Literal[False] | None
) -> Roles:
    """Give each column its role. `groups` are given, or False for none, or None to find them."""
    free = [name for name in header.names if name not in header.include]
    door = _Door(cells, header, labels)
    codes = list(
        dict.fromkeys([*door.possible_codes(free), *(n for n in header.dates if n in free)])
    )
    if groups is None:
        door.find_named_subjects(codes)
    elif groups is not False:
        door.take_groups(groups, codes)
    if groups is not False:
        door.find_unnamed_subjects(codes)
    roles = door.roles
    out = {roles.subject, *header.exclude, *(free if header.only_included else ())}
    for name in codes:
        if name not in out and (reason := roles.left_out.get(name) or door.why_no_feature(name)):
            roles.left_out[name] = reason
    roles.left_out |= {n: "the stored index" for n in header.index if n in free and n not in out}
    out.update(roles.left_out)
    for name in header.unnamed:  # an empty column without a name is only a stray separator
        if roles.left_out.get(name) == kinds.EMPTY:
            del roles.left_out[name]
    door.find_missing_codes([name for name in free if name not in out])
    roles.features = [name for name in header.names if name not in out]
    roles.ticks = set(filter(door.holds_ticks, {*codes, *cells.categories} & {*roles.features}))
    return roles


def refuse_split_records(cells: Columns, names: Sequence[str], labelled: Mask, source: str) -> None:
    """Stop if measurements stand only on rows without a label, as in an export by event."""
    if not 0 < labelled.mean() <= 2 / 3:
        return
    numeric = [name for name in names if name not in cells.texts]
    known = ~np.isnan(cells.matrix(numeric))
    apart = ~known[labelled].any(axis=0) & (known.sum(axis=0) >= labelled.sum() / 2)
    if apart.any():
        raise InputError(
            f"{source}: the values of {listing(compress(numeric, apart), 4)} and the labels are on "
            "different rows. Join each subject's rows into one, as pandas' "
            "groupby(subject).first() does, or leave those columns out."
        )


def repeating_identifiers(cells: Columns, names: Sequence[str]) -> dict[str, Floats]:
    """The columns named as identifiers whose values repeat; if any is a subject's, only those."""
    found = {}
    for name in filter(kinds.names_subjects, names):
        values = _as_numbers(cells, name)
        known = values[~np.isnan(values)]
        distinct = len(np.unique(known))
        if distinct < len(known) and kinds.identifies(name, distinct) and kinds.are_whole(known):
            found[name] = values
    people = {name: ids for name, ids in found.items() if kinds.is_named(kinds.SUBJECT_NAME, name)}
    return people or found


def replicates_notice(names: Collection[str], groups: Integers, source: str) -> str:
    """Say which identifier marks the replicates. If several could, raise the question."""
    off = option("groups", False)
    if len(names) > 1:
        raise InputError(
            f"{source}: the identifiers {listing(names)} repeat. "
            f"Name the one that marks replicates with {option('groups')}, or say {off}."
        )
    return (
        f"{listing(names)} repeats, so its {groups.max() + 1:,} values are the groups, whose rows "
        f"belong on one side of a split. {off} turns that off."
    )


def _as_numbers(cells: Columns, name: str) -> Floats:
    """(row,) numbers that are equal where the cells are, and NaN where they are missing."""
    if name not in cells.categories:
        return cells.parse(name).values
    levels = cells.levels(name).as_category()
    return np.where(levels.among([""]), np.nan, levels.codes)


class _Door:
    """The steps of `judge`, which fill in `roles`."""

    def __init__(self, cells: Columns, header: Header, labels: Levels) -> None:
        self.cells = cells
        self.header = header
        self.labels = labels
        self.classes = labels.codes.astype(np.intp)
        self.roles = Roles()
        self.sampled = kinds.sampled(len(cells))
        self.sample = cells.keep(self.sampled)
        self.numeric = [name for name in header.names if name not in cells.texts]

    def possible_codes(self, free: Sequence[str]) -> list[str]:
        """The columns that may be more than measurements. The others need no closer look."""
        numeric = [name for name in free if name not in self.cells.texts]
        X = self.sample.matrix(numeric)
        classes = self.classes[self.sampled]
        example = np.zeros(classes.max() + 1, np.intp)
        example[classes] = np.arange(len(classes))
        varies_in_a_class = (np.abs(X[:50] - X[example[classes[:50]]]) > 0).any(axis=0)
        measured = set(compress(numeric, varies_in_a_class & ~kinds.are_whole(X)))
        ends = {*free[:2], *free[-2:]}
        measured -= {name for name in ends if kinds.is_named(kinds.IDENTIFIER_NAME, name)}
        return shortlist([name for name in free if name not in measured], self.cells.texts)

    def take_groups(self, groups: Integers, names: Sequence[str]) -> None:
        """The column from which the user took the groups is no feature."""
        self.roles.groups = groups
        for name in names if groups.max() >= subjects.FEW else ():
            values = _as_numbers(self.cells, name)
            if subjects.determines(groups, values) and subjects.determines(values, groups):
                in_order = np.all(np.diff(groups[values.argsort()]) >= 0)
                if in_order or name in self.cells.categories:
                    self.roles.subject = name

    def find_named_subjects(self, names: Sequence[str]) -> None:
        found = repeating_identifiers(self.cells, [name for name in names if self._repeats(name)])
        if not found:
            return
        roles, source = self.roles, self.header.source
        name = min(found, key=lambda name: subjects.as_groups(found[name]).max())
        groups = subjects.as_groups(found[name])
        try:
            roles.groups_notice = replicates_notice(found, groups, source)
        except InputError as question:
            roles.groups_question = str(question)
        if len(lone := self._guess_groups(name, groups)):
            roles.groups_notice = ""
            roles.groups_question = (
                f"{source}: {name!r} repeats, but all rows of "
                f"{listing(self.labels.values[code] for code in lone)} share one value of it, so "
                "they could not be both learned and tested. If the rows are independent, say "
                f"{option('groups', False)}; if they are replicates, {option('groups', name)}."
            )

    def find_unnamed_subjects(self, names: Sequence[str]) -> None:
        """Of several columns that could name subjects, the one with most values comes first."""
        roles, header = self.roles, self.header
        names = [n for n in names if n not in (roles.subject, *header.exclude) and self._repeats(n)]
        columns = {n: _as_numbers(self.cells, n) for n in names if not kinds.names_subjects(n)}
        found = {n: why for n, values in columns.items() if (why := self._why_subjects(n, values))}
        sizes = {name: len(np.unique(columns[name])) for name in found}
        for name in sorted(found, key=lambda n: (n not in self.cells.categories, -sizes[n])):
            if roles.groups is None:
                self._guess_groups(name, subjects.as_groups(columns[name]))
            elif self._why_subjects(name, columns[name]):
                roles.left_out[name] = "perhaps a batch"
            else:
                continue
            otherwise = f"{option('include', name)} or {option('exclude', name)}"
            if header.source == "X":
                keep = option("groups", False) if name == roles.subject else option("include", name)
                otherwise = f"say {keep}, or drop the column"
            roles.groups_question = roles.groups_question or (
                f"{header.source}: {found[name]}. If they name subjects or batches, use "
                f"{option('groups', name)}; if not, {otherwise}."
            )

    def why_no_feature(self, name: str) -> str | None:
        header = self.header
        if name in header.dates:
            return kinds.DATE
        if name in self.cells.categories:
            return self._why_no_category(name)
        values = self.cells.parse(name).values
        present = np.isfinite(values)
        values, classes = values[present], self.classes[present]
        if not len(values):
            return None if self.cells.parse(name).censored.any() else kinds.EMPTY
        if self.holds_ticks(name):
            return self._why_no_category(name)
        first = name == header.names[0]
        unnamed = name in header.unnamed
        row_names = first and unnamed and len(header.unnamed) < len(header.names)
        if kinds.restates(values, classes) and present.mean() >= _FILLED:
            return "a code for the label"
        if reason := kinds.why_no_measurement(name, values, classes, first, row_names):
            return reason
        if clue := kinds.why_perhaps_identifier(values, classes, first, unnamed):
            drop = "Drop it" if header.source == "X" else f"Use {option('exclude', name)}"
            self.roles.questions.append(
                f"{header.source}: {name!r} may be an identifier, as {clue}. {drop} if it is, or "
                f"else use {option('include', name)}."
            )
            return "perhaps an identifier"
        return None

    def holds_ticks(self, name: str) -> bool:
        """Whether a column has one word, or the number 1, and is otherwise blank."""
        if name not in self.cells.categories:
            values = self.sample.parse(name).values
            if name in self.cells.texts or np.any(np.abs(values - 1) > 0):
                return False
        elif name in self.header.declared and name in self.header.include:
            return False  # its other levels may be in other rows
        return self.cells.levels(name).as_category().is_tick_or_blank

    def find_missing_codes(self, names: Sequence[str]) -> None:
        """Taken as a measurement, one -999 would swamp its column."""
        cells = self.cells
        names = [name for name in names if name not in cells.categories]
        if not names:
            return
        lowest = np.fmin.reduce(cells.matrix(self.numeric))
        coded = set(compress(self.numeric, np.isin(lowest, _MISSING_CODES)))
        for name in (name for name in names if name in coded or name in cells.texts):
            values = cells.parse(name).values
            code = np.fmin.reduce(values)
            if code in _MISSING_CODES and not np.any((values > code) & (values < code / 10)):
                self.roles.missing.append(f"{code:g}")
                remedy = f"Use {option('missing', f'{code:g}')} if it is, or else"
                complaint = f"looks like a code for a missing value. {remedy}"
                try:
                    cells.refuse(values == code, name, f"{complaint} {option('include', name)}.")
                except InputError as question:
                    self.roles.questions.append(str(question))

    def _repeats(self, name: str) -> bool:
        """False if the sample shows that each row has a text of its own, which is slow to read."""
        if self.sampled.all() or name not in self.cells.categories:
            return True
        return len(self.sample.levels(name).counts) < len(self.sample)

    def _guess_groups(self, name: str, groups: Integers) -> Integers:
        """Take these groups, but for the classes that they would leave whole, which it returns."""
        lone = subjects.classes_of_one_group(groups, self.classes)
        self.roles.subject = name
        self.roles.groups = subjects.as_groups(
            np.where(np.isin(self.classes, lone), np.nan, groups)
        )
        return lone

    def _why_subjects(self, name: str, values: Floats) -> str | None:
        rows = ~np.isnan(values)
        if (groups := self.roles.groups) is not None:  # what a group shares counts once
            firsts = np.zeros(len(rows), bool)
            firsts[np.unique(groups, return_index=True)[1]] = True
            rows &= firsts
        is_numeric = name not in self.cells.categories
        if is_numeric and not kinds.are_whole(values[self.sampled]):
            return None
        if subjects.is_nested(values[rows], self.classes[rows]):
            return f"the many values of {name!r} each lie within one class"
        if groups is None and len(self.numeric) > 1:
            X = self._compared[rows[self.sampled]]
            rows &= self.sampled
            if subjects.rows_resemble(values[rows], self.classes[rows], X, is_numeric):
                return f"rows with the same value of {name!r} are far more alike than others"
        return None

    @cached_property
    def _compared(self) -> Floats:
        return self.sample.matrix(self.numeric[:: len(self.numeric) // _MOST_COMPARED + 1])

    def _why_no_category(self, name: str) -> str | None:
        declared = name in self.header.declared
        if not self._repeats(name):
            return kinds.why_no_category(self.sample.levels(name).as_category(), declared)
        levels = self.cells.levels(name).as_category(declared)
        levels = levels.with_blank() if self.holds_ticks(name) else levels
        if reason := kinds.why_no_category(levels, declared):
            return reason
        present = ~levels.among([""])
        copies = kinds.restates(levels.codes[present], self.classes[present])
        return "a copy of the label" if copies and present.mean() >= _FILLED else None


def shortlist(coded: Sequence[str], texts: Collection[str]) -> list[str]:
    """Of a wide table's whole numbers, only those at its ends or with a telling name."""
    ends = {*coded[:_ENDS], *coded[-_ENDS:], *texts}
    patterns = kinds.LABEL_NAME, kinds.IDENTIFIER_NAME
    return [n for n in coded if n in ends or any(kinds.is_named(each, n) for each in patterns)]
