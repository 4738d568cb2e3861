"""The one door: which columns of a labelled table are features, and which names its subjects.

A file and a data frame both come here as `Cells`. The values decide, and a name is a hint.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from bayes_pp.core.cells import kinds, subjects
from bayes_pp.core.cells.cells import Cells
from bayes_pp.core.cells.levels import BLANK, Levels
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers, Mask

_MISSING_CODES = (-999, -9999, -99999)
_ENDS = 50  # columns at each end of a wide table, where alone unnamed codes are looked for
_UNSEEN = "no column to its user"  # a frame's index, or what a stray separator leaves
_OWN_TEXT = 0.65  # distinct values a row, above which text names rows and not subjects
_MOST_COMPARED = 20  # measurements, by which rows are seen to be replicates


@dataclass
class Roles:
    """What the door found. Where it has a question, the rest is the cautious reading."""

    features: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)  # with BLANK for ticks
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    subject: str | None = None  # the column that holds the groups
    stem: str = ""  # the pattern of the part of its names that does so, if not all of each
    groups: Integers | None = None
    groups_notice: str = ""
    groups_question: str = ""
    questions: list[str] = field(default_factory=list)  # about features
    missing: tuple[str, ...] = ()  # numbers that look like missing-value codes

    def reasons(self, only_leaks: bool = False) -> str:
        """What is left out and why, as part of a sentence."""
        columns = defaultdict(list)
        for name, reason in self.left_out.items():
            columns[reason].append(name)
        harmless = (kinds.EMPTY, kinds.CONSTANT) if only_leaks else ()
        told = [
            f"{listing(names, 6)} ({why})" for why, names in columns.items() if why not in harmless
        ]
        return ", ".join(told[:8])

    @property
    def features_notice(self) -> str:
        return f"Left out {self.reasons()}. `include=` adds a column." if self.left_out else ""

    def ask(self) -> None:
        """Stop at the first question, if there is one."""
        for question in filter(None, [self.groups_question, *self.questions]):
            raise InputError(question)


def judge(
    cells: Cells,
    names: Sequence[str],
    labels: Levels,
    groups: Integers | Literal[False] | None,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    choose: bool = True,
) -> Roles:
    """Give each of the columns `names` its role.

    `groups` are given, or False for none, or None to find them. Those in `include` are features
    whatever they look like, and unless the door may `choose`, no others are. One in `exclude` is
    no feature, but may be an identifier that repeats.
    """
    free = [name for name in names if name not in include]
    door = _Door(cells, names, labels)
    roles = door.roles
    suspects = door.suspects(free)
    possible_subjects = list(dict.fromkeys(suspects + door.numbering))
    if groups is None:
        door.find_named_subjects(suspects)
    elif groups is not False:
        door.take_groups(groups, possible_subjects)
    if groups is not False and len(names) > 1:
        others = (name for name in possible_subjects if name != roles.subject)
        door.find_unnamed_subjects([name for name in others if name not in exclude])
    if groups is None and roles.groups is None:
        door.find_subjects_in_names(suspects)
    out = {roles.subject, *exclude, *(() if choose else free)}
    for name in suspects:
        if name not in out and (reason := door.why_no_feature(name)):
            roles.left_out.setdefault(name, reason)
    out.update(roles.left_out)
    door.find_counters([name for name in free if name not in out])
    out.update(roles.left_out)
    door.find_missing_codes([name for name in free if name not in out])
    roles.features = [name for name in names if name not in out]
    for name in filter({*suspects, *cells.categories}.__contains__, roles.features):
        if (ticks := door.holds_ticks(name, name in include)) or name in cells.categories:
            roles.categories[name] = [BLANK] if ticks else []
    roles.left_out = {name: why for name, why in roles.left_out.items() if why != _UNSEEN}
    return roles


def refuse_split_records(cells: Cells, names: Sequence[str], labelled: Mask) -> None:
    """Stop if measurements stand only on rows without a label, as in an export by event."""
    if not 0 < labelled.mean() <= 2 / 3:
        return
    numeric = cells.numeric(names)
    known = ~np.isnan(cells.matrix(numeric))
    apart = ~known[labelled].any(axis=0) & (known.sum(axis=0) >= labelled.sum() / 2)
    if apart.any():
        raise InputError(
            f"{cells.grid.source}: the values of {listing(compress(numeric, apart), 4)} and the "
            "labels are on different rows. Join each subject's rows into one, as pandas' "
            "groupby(subject).first() does, or leave those columns out."
        )


def shortlist(coded: Sequence[str], texts: Collection[str]) -> list[str]:
    """Of a wide table's whole numbers, only those at its ends or named for a role."""
    ends = {*coded[:_ENDS], *coded[-_ENDS:], *texts}
    return [name for name in coded if name in ends or kinds.is_named(kinds.ROLE_NAME, name)]


def _are_coded(X: Floats, classes: Integers) -> Mask:
    """(column,) whether its first 100 rows are whole numbers, or vary in no class."""
    _, first, place = np.unique(classes[:100], return_index=True, return_inverse=True)

    def varies(start: Floats) -> Mask:
        return np.any(np.abs(start - start[first[place[: len(start)]]]) > 0, axis=0)

    glance = np.ascontiguousarray(X[:16])  # which clears most measurements
    coded = (kinds.fractions(glance) <= 10) | ~varies(glance)
    start = X[:100, coded]
    coded[coded] = kinds.are_whole(start) | ~varies(start)
    return coded


class _Door:
    """The steps of `judge`, which fill in `roles`."""

    def __init__(self, cells: Cells, names: Sequence[str], labels: Levels) -> None:
        self.cells = cells
        self.grid = cells.grid
        self.labels = labels
        self.classes = labels.codes.astype(np.intp)
        self.roles = Roles()
        self.first = next((name for name in names if name not in self.grid.index), None)
        self.numeric = cells.numeric(names)
        self.sampled = kinds.sampled(len(cells))
        self.sample = cells.keep(self.sampled)
        self.numbering: list[str] = []  # whole numbers that repeat as subjects' numbers do

    def suspects(self, free: Sequence[str]) -> list[str]:
        """The columns that may be more than measurements. The others need no closer look."""
        if not free:
            return []
        numeric = self.cells.numeric(free)
        classes = self.classes[self.sampled]
        is_coded = _are_coded(self.sample.matrix(numeric), classes)
        coded = shortlist(list(compress(numeric, is_coded)), ())
        odd = self._odd_codes(coded, classes) if coded else []
        named = [n for n in [*coded, *free[:2], *free[-2:]] if kinds.is_named(kinds.ROLE_NAME, n)]
        declared = (*self.cells.texts, *self.grid.dates, *self.grid.index, self.first)
        unnamed = self.grid.unnamed.intersection(coded)
        return list(filter({*odd, *named, *declared, *unnamed}.__contains__, free))

    def _odd_codes(self, coded: list[str], classes: Integers) -> list[str]:
        """Those that rise, never vary or determine the class. This also fills in `numbering`."""
        X = self.sample.matrix(coded)
        rises = (X[1:] > X[:-1]).sum(axis=0) - (X[1:] < X[:-1]).sum(axis=0)
        constant = ~(np.fmin.reduce(X) < np.fmax.reduce(X))
        self.numbering = list(compress(coded, subjects.could_number_subjects(X)))
        odd = (abs(rises) > 0.4 * len(X)) | constant | subjects.determines(X, classes)
        return list(compress(coded, odd))

    def take_groups(self, groups: Integers, names: Sequence[str]) -> None:
        """The column from which the user took the groups is no feature."""
        self.roles.groups = groups
        are_subjects = groups.max() >= subjects.FEW or subjects.determines(groups, self.classes)
        for name in names if are_subjects else ():
            values = self._as_numbers(name)
            if subjects.determines(groups, values) and subjects.determines(values, groups):
                in_order = np.all(np.diff(groups[values.argsort()]) >= 0)  # unlike subjects' ages
                if not np.isnan(values).any() and (in_order or name in self.cells.categories):
                    self.roles.subject = name

    def find_named_subjects(self, names: Sequence[str]) -> None:
        """An identifier that repeats is the groups. A subject's name comes before other ones."""
        found = {}
        for name in filter(kinds.names_subjects, names):
            values = self._as_numbers(name)
            known = values[~np.isnan(values)]
            size = len(np.unique(known))
            if size < len(known) and kinds.identifies(name, size) and kinds.are_whole(known):
                found[name] = size
        people = [name for name in found if kinds.is_named(kinds.SUBJECT_NAME, name)]
        if not (rivals := people or list(found)):
            return
        name = min(rivals, key=found.__getitem__)
        lone = self._guess_groups(name, self._as_numbers(name))
        if len(rivals) > 1:
            self._ask(
                f"the identifiers {listing(rivals)} repeat. Name the one that marks replicates "
                "with `groups=`, or say `groups=False`."
            )
        elif lone:
            self._ask(
                f"{name!r} repeats, but all rows of {listing(lone)} share one value of it, so they "
                "could not be both learned and tested. If the rows are independent, say "
                f"`groups=False`; if they are replicates, `groups={name!r}`."
            )
        else:
            self._announce(f"{name!r} repeats, so its {found[name]:,} values")

    def find_unnamed_subjects(self, names: Sequence[str]) -> None:
        """Text comes first, since a subject's age repeats with the subject."""
        for name in sorted(names, key=lambda name: name not in self.cells.categories):
            if kinds.names_subjects(name) or not (clue := self._why_subjects(name)):
                continue
            keep = f"`include={name!r}`"
            if self.roles.groups is not None:
                self.roles.left_out[name] = "perhaps a batch"
            else:
                self._guess_groups(name, self._as_numbers(name))
                keep = "`groups=False`" if self.grid.is_frame else keep
            self._ask(
                f"{clue}. If they name subjects or batches, use `groups={name!r}`; "
                f"if not, {keep} or {self._exclude(name)}."
            )

    def find_subjects_in_names(self, names: Sequence[str]) -> None:
        """Each row may have a name of its own, such as P3_1, of which a part names its subject."""
        for name in names:
            is_name = name in self.cells.categories or kinds.names_subjects(name)
            if is_name and (stem := self._subjects_stem(name)):
                levels = self.cells.levels(name).stems(stem)
                self.roles.stem = stem
                if lone := self._guess_groups(name, levels.as_numbers()):
                    self._ask(
                        f"by the names in {name!r}, all rows of {listing(lone)} are of one "
                        "subject, so they could not be both learned and tested. If the rows are "
                        "independent, say `groups=False`."
                    )
                example = next(iter(levels.counts))
                parts = f"{len(levels.counts):,} shared parts, such as {example!r},"
                self._announce(f"The names in {name!r} mark replicates, so their {parts}")
                return

    def find_counters(self, names: Sequence[str]) -> None:
        """With a step other than 1 it may be a dose, so ask, where it tells the class."""
        numeric = self.cells.numeric(dict.fromkeys([*names[:_ENDS], *names[-_ENDS:]]))
        if not numeric:  # as in each fold of a table that has been judged
            return
        start = self.cells.keep(np.arange(len(self.cells)) < kinds.SAMPLE_ROWS)
        for name in compress(numeric, kinds.step_evenly(start.matrix(numeric))):
            if kinds.stand_in_runs(self.classes[self.cells.values(name).argsort()]):
                clue = "it goes in even steps, and the classes take its numbers in turn"
                self.roles.left_out[name] = self._perhaps_identifier(name, clue)

    def why_no_feature(self, name: str) -> str | None:
        grid = self.grid
        if name in grid.index:
            return _UNSEEN if grid.is_frame else "the stored index"
        if name in grid.dates:
            return kinds.DATE
        if (ticks := self.holds_ticks(name)) or name in self.cells.categories:
            levels = self._levels(name).with_blank() if ticks else self._levels(name)
            reason = kinds.why_no_category(levels, name in grid.categories)
            if not reason and kinds.restates(self._as_numbers(name, ticks), self.classes):
                return "a copy of the label"
        else:
            reason = self._why_no_measurement(name)
        return _UNSEEN if reason == kinds.EMPTY and name in grid.unnamed else reason

    def holds_ticks(self, name: str, included: bool = False) -> bool:
        """Whether a column has one word, or the number 1, and is otherwise blank."""
        if name in self.cells.categories:
            if included and name in self.grid.categories:
                return False  # its other levels may be in other rows
        elif name in self.cells.texts or np.any(np.abs(self.sample.values(name) - 1) > 0):
            return False
        return self._levels(name).is_tick_or_blank

    def find_missing_codes(self, names: Sequence[str]) -> None:
        """Taken as a measurement, one -999 would swamp its column."""
        cells = self.cells
        lowest = np.fmin.reduce(cells.matrix(self.numeric if names else []))
        coded = {*compress(self.numeric, np.isin(lowest, _MISSING_CODES)), *cells.texts}
        for name in filter((coded - cells.categories).__contains__, names):
            values = cells.values(name)
            code = np.fmin.reduce(values)
            if code in _MISSING_CODES and not np.any((values > code) & (values < code / 10)):
                self.roles.missing += (f"{code:g}",)
                self.roles.questions.append(
                    f"{cells.first(values == code, name)} looks like a code for a missing value. "
                    f"Use `missing='{code:g}'` if it is, or else "
                    f"`include={name!r}`."
                )

    def _why_no_measurement(self, name: str) -> str | None:
        values = self.cells.values(name)
        if kinds.restates(values, self.classes):
            return "a code for the label"
        present = np.isfinite(values)
        if not present.any():
            return None if self.cells.parse(name).censored.any() else kinds.EMPTY
        rows = slice(None) if present.all() else present
        column = values[rows], self.classes[rows], name == self.first
        unnamed = name in self.grid.unnamed
        if reason := kinds.why_no_measurement(name, *column, unnamed and any(self.grid.header)):
            return reason
        if clue := kinds.why_perhaps_identifier(*column, unnamed):
            return self._perhaps_identifier(name, clue)
        return None

    def _perhaps_identifier(self, name: str, clue: str) -> str:
        self.roles.questions.append(
            f"{self.grid.source}: {name!r} may be an identifier, as {clue}. If it is, "
            f"{self._exclude(name)}; if not, `include={name!r}`."
        )
        return "perhaps an identifier"

    def _subjects_stem(self, name: str) -> str | None:
        """The pattern of the shortest start of the names, or of the rest, that marks replicates."""
        levels = self.sample.levels(name)
        is_numbered = any(map(str.isdecimal, "".join(levels.values[:3])))
        if len(levels.counts) <= _OWN_TEXT * len(self.sample) or not is_numbered:
            return None
        classes = self.classes[self.sampled]
        fewest = max(subjects.FEW, 2 * len(self.labels.values))
        cohorts = classes  # crossed with a start of few values, such as the year in 2021-ill-17
        for start, rest in subjects.stem_patterns():
            stems = {stem: levels.stems(stem) for stem in (start, rest)}
            for stem, parts in stems.items():
                if not fewest < len(parts.counts) <= len(levels.counts) - subjects.FEW:
                    continue
                values = parts.as_numbers()
                is_cohort = subjects.determines(cohorts, values)
                is_nested = not is_cohort and subjects.is_nested(values, classes)
                if is_nested or subjects.rows_resemble(values, classes, self._compared):
                    return None if self.why_no_feature(name) == kinds.DATE else stem
            if len(stems[start].counts) <= fewest:
                cohorts = stems[start].codes * len(self.labels.values) + classes
            if not stems[rest].counts:
                break
        return None

    def _why_subjects(self, name: str) -> str | None:
        is_text = name in self.cells.categories
        is_few = is_text and len(self.sample.levels(name).counts) <= subjects.FEW
        if is_few:  # a glance clears most categories
            codes = self.sample.levels(name).as_category().as_numbers()
            if not subjects.determines(codes, self.classes[self.sampled]):
                return None
        if is_text and len(counts := self._levels(name).counts) > _OWN_TEXT * counts.total():
            return None  # free text, of which some happens to repeat
        values = self._as_numbers(name)
        rows = ~np.isnan(values)
        if (groups := self.roles.groups) is not None:  # what a group shares counts once
            rows &= np.isin(np.arange(len(rows)), np.unique(groups, return_index=True)[1])
        if not kinds.are_whole(values[self.sampled]):
            return None
        glance = rows & self.sampled
        if subjects.determines(values[glance], self.classes[glance]) and subjects.is_nested(
            values[rows], self.classes[rows]
        ):
            return f"the values of {name!r} each lie within one class"
        if groups is None and not is_few and (is_text or name in self.numbering):
            X = self._compared[rows[self.sampled]]
            if subjects.rows_resemble(values[glance], self.classes[glance], X):
                return f"rows with the same value of {name!r} are far more alike than others"
        return None

    @cached_property
    def _compared(self) -> Floats:
        compared = self.numeric[:: len(self.numeric) // _MOST_COMPARED + 1]
        return np.ascontiguousarray(self.sample.matrix(compared))

    def _guess_groups(self, name: str, values: Floats) -> list[str]:
        """Take a column's groups, but for the classes that have only one, which it returns."""
        lone = subjects.classes_of_one_group(subjects.as_groups(values), self.classes)
        self.roles.subject = name
        self.roles.groups = subjects.as_groups(
            np.where(np.isin(self.classes, lone), np.nan, values)
        )
        return sorted(self.labels.values[code] for code in lone)

    def _levels(self, name: str) -> Levels:
        """Of the sample alone, if each row there has a text of its own: all would be slow."""
        levels = self.sample.levels(name)
        if len(levels.counts) < len(self.sample):
            levels = self.cells.levels(name)
        return levels.as_category(name in self.grid.categories)

    def _as_numbers(self, name: str, blank_is_level: bool = False) -> Floats:
        """(row,) numbers that are equal where the cells are, and NaN where they are missing."""
        if not blank_is_level and name not in self.cells.categories:
            return self.cells.values(name)
        levels = self._levels(name)
        if len(levels.codes) < len(self.cells):
            return np.arange(len(self.cells), dtype=float)
        return (levels.with_blank() if blank_is_level else levels).as_numbers()

    def _exclude(self, name: str) -> str:
        return "drop the column" if self.grid.is_frame else f"`exclude={name!r}`"

    def _announce(self, which: str) -> None:
        self.roles.groups_notice = (
            f"{which} are the groups, whose rows belong on one side of a split. "
            "`groups=False` turns that off."
        )

    def _ask(self, question: str) -> None:
        self.roles.groups_question = self.roles.groups_question or f"{self.grid.source}: {question}"
