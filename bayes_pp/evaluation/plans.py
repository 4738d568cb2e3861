"""The user's data and options, checked and turned into splits."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from bayes_pp.core.codes import factorise_complete, label_array, merge_labels, recode
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Integers, Seed
from bayes_pp.evaluation import splits
from bayes_pp.evaluation.design import Design
from bayes_pp.evaluation.splits import Split

DEFAULT_TEST_SHARE = 0.5


def integer_seed(random_state: Seed) -> int:
    """One integer that repeats the run, also when none was given."""
    rng = generator(random_state)
    return int(random_state if isinstance(random_state, Integral) else rng.integers(2**31))


@dataclass(frozen=True)
class Sample:
    """Labelled rows. `X` stays as the user gave it, since a pipeline may need its columns."""

    X: Any
    labels: list[Any]
    codes: Integers  # (row,) positions in `labels`
    group_names: list[Any]
    groups: Integers | None  # (row,) positions in `group_names`

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, name: str = "y") -> "Sample":
        if not hasattr(X, "__len__"):
            raise InputError(f"The features are a {type(X).__name__}. Give an array or a table.")
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        labels, codes = factorise_complete(y, name, n_rows)
        grouping = ([], None) if groups is None else factorise_complete(groups, "groups", n_rows)
        return cls(X, merge_labels(labels), codes, *grouping)

    @cached_property
    def y(self) -> NDArray[Any]:
        return label_array(self.labels)[self.codes]

    @property
    def units(self) -> Integers:
        return np.arange(len(self.codes)) if self.groups is None else self.groups


def _columns(X: Any) -> list[Any] | None:
    return list(X.columns) if nw.dependencies.is_into_dataframe(X) else None


def _feature_names(X: Any) -> list[str] | None:
    if (columns := _columns(X)) is not None:
        return [str(name) for name in columns]
    shape = X.shape if hasattr(X, "shape") else (len(X), *np.shape(X[0]))
    return [f"x{index}" for index in range(shape[1])] if len(shape) == 2 else None


def match_columns(X_test: Any, wanted: list[Any] | None) -> Any:
    """The test table with the training columns, in their order, where both have names."""
    found = _columns(X_test)
    if wanted is None or found is None or found == wanted:
        return X_test
    if missing := [name for name in wanted if name not in found]:
        raise InputError(
            f"The test rows lack the column {listing(missing)}; they have {listing(found)}. "
            "Name the columns as in the training rows."
        )
    frame = nw.from_native(X_test, eager_only=True)
    return frame[:, [found.index(name) for name in wanted]].to_native()


@dataclass(frozen=True)
class Plan:
    """Which rows train and test each fit. `tested` is `training` unless a test set was given."""

    training: Sample
    tested: Sample
    splits: list[Split]
    name: str
    seed: int

    @cached_property
    def labels(self) -> list[Any]:
        return merge_labels(self.training.labels, self.tested.labels)

    @cached_property
    def rows(self) -> Integers:
        """(entry,) the tested rows, one split after another."""
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def truth(self) -> Integers:
        return recode(self.tested.codes[self.rows], self.tested.labels, self.labels)

    @cached_property
    def design(self) -> Design:
        n_rows, groups = len(self.training.codes), self.tested.groups
        return Design(
            kind="holdout" if len(self.splits) == 1 else "cross-validation",
            name=self.name,
            features=_feature_names(self.training.X),
            n_train=round(sum(split.n_train(n_rows) for split in self.splits) / len(self.splits)),
            n_fits=len(self.splits),
            n_groups=None if groups is None else len(np.unique(groups[self.rows])),
            seed=self.seed,
        )

    @property
    def reuse(self) -> float:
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


def make_plan(
    X: Any, y: Any, *, test: Any, cv: Any, repeats: int, groups: Any, random_state: Seed
) -> Plan:
    sample, seed = Sample.of(X, y, groups), integer_seed(random_state)
    if len(sample.labels) < 2:
        raise InputError(f"y has one class only, {listing(sample.labels)}. Give two or more.")
    if test is not None and cv is not None:
        raise InputError("Both test and cv are given. Choose a holdout or cross-validation.")
    splits.require_count(repeats, "repeats", 1)
    if repeats > 1 and not isinstance(cv, Integral):
        raise InputError("repeats needs a number of folds. Add cv=10, or leave repeats out.")
    if isinstance(test, tuple | list):
        return _given_test_set(sample, test, seed)
    codes, units, rng = sample.codes, sample.units, np.random.default_rng(seed)
    if cv is None:
        share = DEFAULT_TEST_SHARE if test is None else test
        name, found = "Stratified holdout", [splits.holdout(codes, units, share, rng)]
    elif isinstance(cv, Integral):
        splits.require_count(cv, "cv", 2)
        name = f"{cv}-fold cross-validation" + (f", {repeats} repeats" if repeats > 1 else "")
        found = [each for _ in range(repeats) for each in splits.k_fold(codes, units, int(cv), rng)]
    elif isinstance(cv, str) and cv == "loo":
        name = "Leave-one-out" if groups is None else "Leave-one-group-out"
        found = splits.leave_one_out(units)
    else:
        name = type(cv).__name__ if hasattr(cv, "split") else "Given splits"
        found = splits.from_splitter(cv, X, sample.y, groups, units, seed % 2**32)
    return Plan(sample, sample, found, name, seed)


def _given_test_set(training: Sample, test: Any, seed: int) -> Plan:
    if len(test) not in (2, 3):
        raise InputError("Give a test set as (X_test, y_test) or (X_test, y_test, groups_test).")
    X_test, y_test, groups = (*test, None)[:3]
    if training.groups is not None and groups is None:
        raise InputError(
            "The training rows have groups and the test rows have none, so a subject could be on "
            "both sides. Give test=(X_test, y_test, groups_test)."
        )
    tested = Sample.of(match_columns(X_test, _columns(training.X)), y_test, groups, "y_test")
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
    split = Split(np.arange(len(tested.codes)), np.arange(len(training.codes)))
    return Plan(training, tested, [split], "Given test set", seed)
