"""The user's data and options, checked and turned into splits."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.features import frame_cells, judge_frame, spelling_question
from bayes_pp.classifier.repeats import find_copies
from bayes_pp.core.codes import MISSING, factorise, merge_labels, recode
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import in_order
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Integers, Seed
from bayes_pp.evaluation.signals import label_signals
from bayes_pp.evaluation.splits import folds
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.splits.folds import TrainTestSplit
from bayes_pp.evaluation.splits.leaks import Remarks, apart, leaders, with_copies
from bayes_pp.evaluation.splits.sample import Sample, column_names, feature_names, match_columns

if TYPE_CHECKING:
    from bayes_pp.core.cells.cells import Cells
    from bayes_pp.core.cells.door import Roles

DEFAULT_TEST_SHARE = 0.5
MERGED_FOLDS = 10
THIN = 20  # more folds than this, of fewer units than this, are like leaving one out
FEWEST_MIXED = 0.75  # of the folds must hold more than one class


def integer_seed(random_state: Seed) -> int:
    """One integer that repeats the run, also when none was given."""
    rng = generator(random_state)
    return int(random_state if isinstance(random_state, Integral) else rng.integers(2**31))


@dataclass(frozen=True)
class ValidationPlan:
    """Which rows train and test each fit. `tested` is `training` unless a test set was given."""

    training: Sample
    tested: Sample
    splits: list[TrainTestSplit]
    name: str
    seed: int
    remarks: Remarks = ()
    given_groups: Any = None  # the user's argument
    roles: "Roles | None" = None  # of a data frame's columns
    given_classes: list[Any] | None = None  # of fits that are tested as they are, on every row

    def for_rule(self, rule: Any) -> "ValidationPlan":
        """Our own classifier takes the features that `judge_frame` chose, the same in every fold.

        Any other rule gets every column, which a pipeline may need, and a remark.
        """
        if self.roles is None:
            return self._with_signals(self.training, rule)
        whole = self.training
        roles = self.roles
        if not isinstance(rule, BayesianDiscriminant):
            found = self
            with suppress(InputError):  # the rule may know what to do with such cells
                found = self._with_signals(_features(whole, frame_cells(whole.X), roles), rule)
            subject = roles.subject in (feature_names(whole.X) or ())
            groups = f"{roles.subject!r} (the groups)" if subject else ""
            if not (leaks := ", ".join(filter(None, [groups, roles.reasons(only_leaks=True)]))):
                return found
            remark = f"X holds {leaks}. If the rule uses such a column, the result may flatter it."
            return replace(found, remarks=(*found.remarks, remark))
        cells: Any = frame_cells(whole.X, rule.missing, rule.non_detect)
        roles = judge_frame(cells, whole.codes, whole.labels, self.given_groups, rule.include)
        roles.ask()
        if roles.features_notice:
            warnings.warn(roles.features_notice, stacklevel=4)
        training = _features(whole, cells, roles)
        tested = training if self.tested is whole else self.tested
        found = replace(self, training=training, tested=tested, roles=None)
        return found._with_signals(training, rule)

    def _with_signals(self, features: Sample, rule: Any) -> "ValidationPlan":
        remarks = dict.fromkeys([*label_signals(features, rule), *self.remarks])
        return replace(self, remarks=tuple(remarks))

    @cached_property
    def labels(self) -> list[Any]:
        known = self.given_classes or self.training.labels
        return in_order(merge_labels(known, self.tested.labels), self.training.order)

    @property
    def seeds(self) -> list[int]:
        """One for each split, so neither the workers nor the other rules change a result."""
        return np.random.SeedSequence(self.seed).generate_state(len(self.splits)).tolist()

    @cached_property
    def rows(self) -> Integers:
        """(entry,) the tested rows, one split after another."""
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def fits(self) -> Integers:
        """(entry,) the split that tests it."""
        return np.repeat(np.arange(len(self.splits)), [len(split.test) for split in self.splits])

    @cached_property
    def judged(self) -> Integers | slice:
        """The entries that are measured: all, or one for each subject that a split tests."""
        if (subjects := self.tested.subjects_of(self.rows)) is None:
            return slice(None)
        return np.unique(self.fits * (subjects.max() + 1) + subjects, return_index=True)[1]

    @cached_property
    def merged(self) -> "ValidationPlan | None":
        """Wider folds made of these, if these are too thin to rank one class against another.

        Leaving a row out tilts the fit against its class, so the scores of thin folds cannot be
        pooled. Only folds that part the rows are merged: others may stand for time or place.
        """
        codes = self.training.codes
        n_rows = len(codes)
        rows = self.rows[:n_rows]
        fits = self.fits[:n_rows]
        parts_rows = len(np.unique(rows)) == n_rows and len(self.splits) > 2
        if not parts_rows or any(split.chosen is not None for split in self.splits):
            return None
        fold = fits[np.argsort(rows)]
        n_folds = fits[-1] + 1
        rarity = np.bincount(codes).argsort().argsort()[codes]
        rarest = np.full(n_folds, rarity.max())
        commonest = np.zeros(n_folds, dtype=int)
        np.minimum.at(rarest, fold, rarity)
        np.maximum.at(commonest, fold, rarity)
        is_thin = n_folds > THIN and self.training.units.max() < THIN * n_folds
        if not is_thin and np.mean(rarest != commonest) >= FEWEST_MIXED:
            return None
        with_others = np.count_nonzero(rarest < rarity.max())
        without = n_folds - with_others if np.all(rarest == commonest) else n_folds
        k = int(np.clip(min(with_others, without or n_folds), 2, MERGED_FOLDS))
        # Leave-one-out has no seed, and so its merged folds are the same in every run.
        wider = folds.k_fold(rarest[fold], fold, k, np.random.default_rng(0))
        return replace(self, splits=wider, name=f"{k}-fold cross-validation")

    @cached_property
    def truth(self) -> Integers:
        return recode(self.tested.codes[self.rows], self.tested.labels, self.labels)

    @cached_property
    def design(self) -> Design:
        groups = self.tested.groups
        sizes = [split.n_train(len(self.training.codes)) for split in self.splits]
        return Design(
            kind="holdout" if len(self.splits) == 1 else "cross-validation",
            name=self.name,
            features=feature_names(self.training.X),
            n_train=round(sum(sizes) / len(sizes)) or None,
            n_fits=0 if self.given_classes else len(sizes),
            n_groups=None if groups is None else len(np.unique(groups[self.rows])),
            seed=self.seed,
            per_group=self.tested.subjects is not None,
        )

    @property
    def test_to_train(self) -> float:
        """Rows tested over rows available to train each fit; 0 on a holdout."""
        if len(self.splits) == 1:
            return 0.0
        available = len(self.training.codes) - len(self.rows) / len(self.splits)
        return float(np.count_nonzero(np.bincount(self.rows)) / available)

    @property
    def leaves_each_row_out(self) -> bool:
        return (
            self.training.groups is None
            and len(self.splits) == len(self.rows) == len(self.training.codes)
            and all(split.chosen is None for split in self.splits)
        )


def _features(sample: Sample, cells: Any, roles: "Roles") -> Sample:
    """The sample with its features alone, which no fit will judge again."""
    from bayes_pp.classifier.columns import as_frame

    columns = {name: name for name in roles.features}
    X = as_frame(cells, columns, roles.categories, cells.places, cells.grid.value_labels)
    return replace(sample, X=X)


def make_plan(
    X: Any,
    y: Any,
    *,
    test: Any = None,
    cv: Any,
    repeats: int,
    groups: Any,
    random_state: Seed,
    per_group: bool = False,
    given_classes: list[Any] | None = None,
    given_order: list[Any] | None = None,
) -> ValidationPlan:
    """The arguments are those of `evaluate`; `given_classes` stands for `refit=False`.

    `given_order` is that fit's order of the classes, for a `y` that declares none.
    """
    sample = Sample.of(X, y)
    if given_order and not sample.order:
        sample = replace(
            sample, order=in_order(merge_labels(given_order, sample.labels), given_order)
        )
    seed = integer_seed(random_state)
    if given_classes and (test is not None or cv is not None):
        raise InputError("`refit=False` tests on all the rows. Leave out `test` and `cv`.")
    if len(sample.labels) < 2 and not given_classes:
        raise InputError(f"There is one class only, {listing(sample.labels)}. Give two or more.")
    if test is not None and cv is not None:
        raise InputError("Both test and cv are given. Choose a holdout or cross-validation.")
    folds.require_count(repeats, "repeats", 1)
    if repeats > 1 and not isinstance(cv, Integral):
        raise InputError("`repeats` needs a number of folds. Add `cv=10`, or leave it out.")
    origin: dict[str, Any] = {"given_groups": groups, "roles": None}
    features = X
    remarks: Remarks = ()
    if cells := frame_cells(X):
        if question := spelling_question(cells, y, sample.labels):
            raise InputError(question)
        roles = origin["roles"] = judge_frame(cells, sample.codes, sample.labels, groups)
        if roles.features and len(roles.features) < X.shape[1]:
            # an identifier would tell a row from its copies
            kept = set(roles.features)
            features = match_columns(X, [key for key in X.columns if str(key) in kept])
        if groups is None or isinstance(groups, str):
            if groups is None and roles.groups_question:
                raise InputError(roles.groups_question)
            remarks = (roles.groups_notice,) if roles.groups_notice else ()
            groups = roles.groups
            if roles.subject and isinstance(test, tuple | list) and len(test) == 2:
                groups, groups_test = _subjects_of_both(cells, test[0], roles.subject, roles.stem)
                test = (*test, groups_test)
    elif isinstance(groups, str):
        raise InputError(f"`groups` is {groups!r}, but X has no column names. Give one a row.")
    groups = None if groups is False else groups
    sample = sample.with_groups(groups)
    sample = sample.with_subjects() if per_group else sample
    if isinstance(test, tuple | list):
        return replace(_given_test_set(sample, test, seed, remarks, features), **origin)
    given_units = sample.units
    rng = np.random.default_rng(seed)
    copied: Remarks = ()
    if (copies := find_copies([features], sample.codes)) is not None:
        sample, copied = with_copies(sample, copies)
        if copied and sample.units.max() < len(sample.labels):
            raise InputError(f"{copied[0]} That leaves none to test on. Give rows that differ.")
    codes = sample.codes
    units = sample.units
    if given_classes:
        name = "The given fit, not retrained"
        found = [TrainTestSplit(np.arange(len(codes)))]
    elif cv is None:
        share = DEFAULT_TEST_SHARE if test is None else test
        name = "Stratified holdout"
        found = [folds.holdout(codes, units, share, rng)]
    elif isinstance(cv, Integral):
        folds.require_count(cv, "cv", 2)
        name = f"{cv}-fold cross-validation" + (f", {repeats} repeats" if repeats > 1 else "")
        found = [each for _ in range(repeats) for each in folds.k_fold(codes, units, int(cv), rng)]
    elif isinstance(cv, str) and cv == "loo":
        name = "Leave-one-out" if groups is None else "Leave-one-group-out"
        found = folds.leave_one_out(units)
    else:
        name = type(cv).__name__ if hasattr(cv, "split") else "Given splits"
        leader = leaders(units, rng) if copied else np.arange(len(units))
        found = folds.from_splitter(cv, X, sample.y, groups, given_units, leader, seed % 2**32)
    sample = sample.ordered()
    return ValidationPlan(
        sample, sample, found, name, seed, remarks + copied, given_classes=given_classes, **origin
    )


def _subjects_of_both(
    training: "Cells", X_test: Any, name: str, stem: str
) -> tuple[Integers, Integers]:
    """The groups that an identifier gives two tables. A row without one stands alone."""
    tested = frame_cells(X_test)
    if tested is None or name not in tested.grid.names:
        raise InputError(
            f"The test rows have no column {name!r}, so a subject could be on both sides. "
            "Add it, or say `groups=False`."
        )
    columns = [cells.levels(name).stems(stem).as_category() for cells in (training, tested)]
    subjects, codes = factorise([ids.values[code] for ids in columns for code in ids.codes], name)
    codes = np.where(codes == MISSING, -1 - np.arange(len(codes)), codes)
    known, new = np.split(codes, [len(training)])
    if shared := [subjects[code] for code in np.intersect1d(known, new)]:
        raise InputError(
            f"{name!r} has {listing(shared)} in both the training and the test rows. Keep each "
            "subject on one side, or give groups=False if the rows are independent."
        )
    return known, new


def _given_test_set(
    training: Sample, test: Any, seed: int, remarks: Remarks, features: Any
) -> ValidationPlan:
    if len(test) not in (2, 3):
        raise InputError("Give a test set as (X_test, y_test) or (X_test, y_test, groups_test).")
    X_test, y_test, groups = (*test, None)[:3]
    if training.groups is not None and groups is None:
        raise InputError(
            "The training rows have groups and the test rows have none, so a subject could be on "
            "both sides. Give test=(X_test, y_test, groups_test)."
        )
    tested = Sample.of(match_columns(X_test, column_names(training.X)), y_test, groups, "y_test")
    text = [{isinstance(label, str) for label in sample.labels} for sample in (training, tested)]
    if text[0].isdisjoint(text[1]):
        raise InputError(
            f"y_test holds {listing(tested.labels)}, but y holds {listing(training.labels)}. "
            "Give both as text, or both as numbers."
        )
    shapes: list[Any] = [getattr(sample.X, "shape", ())[1:] for sample in (training, tested)]
    if all(shapes) and shapes[0] != shapes[1]:
        raise InputError(
            f"The test rows have {shapes[1][0]:,} features and the training rows "
            f"{shapes[0][0]:,}. Give the same features in both."
        )
    if shared := set(training.group_names) & set(tested.group_names):
        raise InputError(
            f"Group {listing(sorted(shared, key=str))} is in both the training and the test rows. "
            "Keep each group on one side."
        )
    tested = tested if training.subjects is None else tested.with_subjects()
    training, tested, split, copied = apart(training, tested, seed, features)
    return ValidationPlan(training, tested, [split], "Given test set", seed, remarks + copied)
