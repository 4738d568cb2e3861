"""`by`: one result, taken apart by subgroup. Nothing is fitted or decided again."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from bayes_pp.core.codes import MISSING, factorise
from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.labels import declared_order, in_order
from bayes_pp.core.types import Integers
from bayes_pp.evaluation.pooling.meta import MOST_SOURCES
from bayes_pp.evaluation.pooling.sources import Sources
from bayes_pp.evaluation.results.comparison import Comparison
from bayes_pp.evaluation.results.evaluation import Evaluation

UNKNOWN = "(missing)"
NOUN = "subgroup"


@dataclass(frozen=True)
class Subgroups:
    places: dict[Any, int]  # each subgroup's code, in the order of display
    codes: Integers  # (row,)

    @classmethod
    def of(cls, by: Any, n_rows: int, X: Any = None, subjects: Any = None) -> Self:
        """`by` has a value for each row that can be tested, or names a column of `X`.

        `subjects` are the groups, if each gets one decision.
        """
        if isinstance(by, str):
            if not nw.dependencies.is_into_dataframe(X):
                raise InputError(f"`by` is {by!r}, but there are no named columns. Give one a row.")
            if by not in X.columns:
                raise InputError(f"`by` is {by!r}, which is no column. {suggestion(by, X.columns)}")
            by = X[by]
        names, codes = factorise(by, "by")
        if len(codes) != n_rows:
            raise InputError(
                f"`by` has {len(codes):,} values for {n_rows:,} rows. Give one for each row; with "
                "a separate test set, for each of its rows."
            )
        if subjects is not None and len({*zip(subjects, codes, strict=True)}) > len({*subjects}):
            raise InputError("With `per_group`, all rows of a group need the same value of `by`.")
        found = {name: code for code, name in enumerate(names)}
        if all(isinstance(name, str) for name in names):
            names = sorted(names, key=_natural_order)
        places = {name: found[name] for name in in_order(names, declared_order(by))}
        if MISSING in codes:
            codes = np.where(codes == MISSING, places.setdefault(UNKNOWN, MISSING), codes)
        if not 2 <= len(places) <= MOST_SOURCES:
            raise InputError(
                f"`by` needs 2 to {MOST_SOURCES} different values, and has {len(places):,}. Name "
                "sites or subgroups, and cut a measurement into a few ranges."
            )
        return cls(places, codes)

    def split(self, result: Any) -> Any:
        """The result, with `by`. A subgroup that has no test row is not in it."""
        if not isinstance(result, Comparison):
            return replace(result, by=self._parts(result))
        rules = {name: self.split(each) for name, each in result.evaluations.items()}
        first = rules[result.baseline].by
        parts = {
            part: Comparison(
                {name: each.by[part] for name, each in rules.items()}, result.failures, result.rope
            )
            for part in first
        }
        return replace(result, evaluations=rules, by=Sources(parts, NOUN, first.are_groups))

    def _parts(self, result: Evaluation) -> Sources:
        held = result.predictions
        codes = self.codes[held.rows]
        present = np.unique(codes)
        # Where each subgroup is one group, its rows are the evidence about that group.
        are_groups = held.units is not None and all(
            np.ptp(held.units[codes == code]) == 0 for code in present
        )
        parts = {
            name: self._part(result, code, are_groups)
            for name, code in self.places.items()
            if code in present
        }
        return Sources(parts, NOUN, are_groups and held.n_units == len(parts))

    def _part(self, result: Evaluation, code: int, is_group: bool) -> Evaluation:
        whole = result.predictions
        kept = self.codes[whole.rows] == code
        per_entry = "truth", "predicted", "proba", "rows", "units", "fits", "marker", "sets"
        given = {name: getattr(whole, name) for name in per_entry}
        fields = {name: values[kept] for name, values in given.items() if values is not None}
        if is_group:
            fields["units"] = fields["rows"]
        for name in fields.keys() & {"units", "fits"}:
            fields[name] = np.unique(fields[name], return_inverse=True)[1]
        held = replace(whole, **fields)
        second = result.ranked_on and self._part(result.ranked_on, code, is_group)
        design = result.design
        if held.fits is not None and not held.fits.any():
            # One fit was tested on all these rows, and trained on none of them.
            held = replace(held, fits=None, test_to_train=0.0)
            second = None
        if design.n_groups is not None:
            design = replace(design, n_groups=None if is_group else held.n_units)
        # What was noticed in the whole is said of the whole.
        return replace(
            result,
            predictions=held,
            design=design,
            ranked_on=second,
            untrained=[],
            model_pcc=None,
            remarks=(),
        )


def _natural_order(name: str) -> list[Any]:
    """Site 2 comes before site 10."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [float(piece) if piece.isdecimal() else piece for piece in pieces]
