"""Labelled rows, as the user gave them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bayes_pp.classifier.features import require_one_a_row
from bayes_pp.classifier.training import checked_labels
from bayes_pp.core.codes import factorise_complete, label_array, merge_labels, recode
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import declared_order, in_order
from bayes_pp.core.types import Integers


@dataclass(frozen=True)
class Sample:
    """Labelled rows. `X` stays as the user gave it, since a pipeline may need its columns."""

    X: Any
    labels: list[Any]
    codes: Integers  # (row,) positions in `labels`
    group_names: list[Any]
    groups: Integers | None  # (row,) positions in `group_names`
    order: list[Any] | None = None  # the levels of an ordered label, lowest first
    # (row,) the groups that get one decision each. Unlike `groups`, copies never join them.
    subjects: Integers | None = None
    unlabelled: Any = None  # further rows that every fit gets, as the user gave them

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, name: str = "y") -> "Sample":
        if not hasattr(X, "__len__"):
            raise InputError(f"The features are a {type(X).__name__}. Give an array or a table.")
        labels, codes = checked_labels(X, y, name)
        require_one_a_row(len(codes), X, name)
        return cls(X, merge_labels(labels), codes, [], None, declared_order(y)).with_groups(groups)

    def with_groups(self, groups: Any) -> "Sample":
        if groups is None or groups is False:
            return self
        names, codes = factorise_complete(groups, "groups", len(self.codes))
        # By their first rows, so that the splits are the same whether names are numbers or text.
        order = np.unique(codes, return_index=True)[1].argsort()
        return replace(self, group_names=[names[at] for at in order], groups=order.argsort()[codes])

    def with_subjects(self) -> "Sample":
        """With its groups as those to be decided. Each must be of one class."""
        if self.groups is None:
            raise InputError("`per_group` needs each row's subject. Give `groups`.")
        first = np.unique(self.groups, return_index=True)[1]
        mixed = np.unique(self.groups[self.codes != self.codes[first][self.groups]])
        if len(mixed):
            raise InputError(
                f"Group {listing([self.group_names[at] for at in mixed])} has several labels, so "
                "no one decision can be right. Correct the labels, or leave out `per_group`."
            )
        return replace(self, subjects=self.groups)

    @cached_property
    def y(self) -> Any:
        """(row,) labels: an array, or a categorical from which a fit learns their order."""
        if self.order is None:
            return label_array(self.labels)[self.codes]
        from pandas import Categorical

        return Categorical(label_array(self.labels)[self.codes], self.order, ordered=True)

    def ordered(self) -> "Sample":
        """With `labels` in their declared order. They are sorted while the splits are drawn."""
        labels = in_order(self.labels, self.order)
        return replace(self, labels=labels, codes=recode(self.codes, self.labels, labels))

    def subjects_of(self, rows: Integers) -> Integers | None:
        return None if self.subjects is None else self.subjects[rows]

    @property
    def units(self) -> Integers:
        return np.arange(len(self.codes)) if self.groups is None else self.groups


def column_names(X: Any) -> list[Any] | None:
    return list(X.columns) if nw.dependencies.is_into_dataframe(X) else None


def feature_names(X: Any) -> list[str] | None:
    if (columns := column_names(X)) is not None:
        return [str(name) for name in columns]
    shape = X.shape if hasattr(X, "shape") else (len(X), *np.shape(X[0]))
    return [f"x{index}" for index in range(shape[1])] if len(shape) == 2 else None


def match_columns(X_test: Any, wanted: list[Any] | None) -> Any:
    """The test table with the training columns, in their order, where both have names."""
    found = column_names(X_test)
    if wanted is None or found is None or found == wanted:
        return X_test
    if missing := [name for name in wanted if name not in found]:
        raise InputError(
            f"The test rows lack the column {listing(missing)}; they have {listing(found)}. "
            "Name the columns as in the training rows."
        )
    frame = nw.from_native(X_test, eager_only=True)
    return frame[:, [found.index(name) for name in wanted]].to_native()
