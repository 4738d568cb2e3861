"""A raw marker or an ordinal grade as a diagnostic test."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayes_pp.core.codes import as_column, factorise
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import declared_order
from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.curves import SIGNS
from bayes_pp.evaluation.metrics.thresholds import FORMS, is_aim

if TYPE_CHECKING:
    from bayes_pp.core.cells.numbers import Parsed


@dataclass(frozen=True, eq=False)
class Marker:
    values: Floats  # (row,) NaN is missing; a grade is its level's position
    direction: str  # which values speak for the positive class
    threshold: float | str | None
    levels: list[Any] | None

    @classmethod
    def of(cls, given: Any, direction: Any, threshold: Any, n_rows: int) -> Self:
        if not isinstance(direction, str) or direction not in SIGNS:
            raise InputError(
                f"`direction` is {direction!r}. Say whether 'higher' or 'lower' "
                "values speak for the positive class."
            )
        levels = declared_order(given)
        values = as_column(given, "`marker`")
        if len(values) != n_rows:
            raise InputError(f"The marker has {len(values):,} values for {n_rows:,} rows.")
        if values.dtype.kind not in "biuf" or levels:
            distinct, codes = factorise(values, "marker")
            numbers = [*map(levels.index, distinct)] if levels else _read(distinct, threshold)
            values = np.append(numbers, np.nan)[codes]
        if np.isinf(values).any():
            raise InputError("The marker holds an infinite value. Give finite numbers.")
        if levels and threshold in levels:
            threshold = levels.index(threshold)
        elif not (threshold is None or is_aim(threshold) or (not levels and _finite(threshold))):
            wanted = f"one of {listing(levels)}" if levels else "a value of the marker"
            raise InputError(f"`threshold` is {threshold!r}. Give {wanted}, or {FORMS}.")
        return cls(values.astype(float, copy=False), direction, threshold, levels)

    @property
    def sign(self) -> float:
        return SIGNS[self.direction]

    def as_given(self, cut: float) -> Any:
        """A threshold on the signed values, in the marker's own terms."""
        if self.levels and np.isfinite(cut):
            return self.levels[int(self.sign * np.ceil(cut))]
        return self.sign * cut


def ranked(parsed: "Parsed") -> Floats:
    """The values, with "<0.5" just under 0.5, ">100" just over 100, and "<LOD" under them all."""
    values = np.where(
        np.isnan(parsed.values) & parsed.below,
        np.nanmin(parsed.values, initial=0) - 1,
        parsed.values,
    )
    return values + (parsed.above * 1.0 - parsed.below) * 1e-9 * np.maximum(np.abs(values), 1e-9)


def _read(distinct: list[Any], threshold: Any) -> Floats:
    if all(isinstance(each, Real) for each in distinct):
        return np.array(distinct, dtype=float)
    import pyarrow as pa

    from bayes_pp.core.cells.numbers import Notation

    parsed = Notation(".").parse(pa.chunked_array([[*map(str, distinct)]]))
    if text := [distinct[at] for at in np.flatnonzero(parsed.words | parsed.doubtful)]:
        raise InputError(
            f"The marker holds {listing(text, 4)}. Give numbers, or grades as an ordered category."
        )
    if parsed.percent.any() and (
        faults := [said for cells, said in parsed.faults() if cells.any()]
    ):
        raise InputError(f"The marker's {distinct[parsed.percent.argmax()]!r} {faults[0]}")
    if _finite(threshold):
        beyond = np.where(parsed.below, parsed.limits > threshold, parsed.limits < threshold)
        if unsure := [distinct[at] for at in np.flatnonzero(parsed.censored & beyond)]:
            raise InputError(
                f"The marker's {listing(unsure, 4)} is ambiguous: it may lie on either side of the "
                f"threshold {threshold:g}. Choose a `threshold` within the measured range, or "
                "leave those rows out."
            )
    return ranked(parsed)


def _finite(value: Any) -> bool:
    return isinstance(value, Real) and bool(np.isfinite(float(value)))


def for_each(setting: Any, names: list[str], what: str, default: Any = None) -> list[Any]:
    """One setting for all rules, or {name: setting} for some of them."""
    if not isinstance(setting, Mapping):
        return [setting] * len(names)
    named = {str(name): value for name, value in setting.items()}
    if unknown := [name for name in named if name not in names]:
        raise InputError(f"`{what}` names {listing(unknown)}, which is not being scored.")
    return [named.get(name, default) for name in names]
