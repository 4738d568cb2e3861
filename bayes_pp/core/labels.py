"""Match what users write about classes to the fitted labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bayes_pp.core.errors import InputError, listing, suggestion


def positions_of(labels: Iterable[Any], classes: Sequence[Any], what: str) -> list[int]:
    """Where each label stands in `classes`. Its text will do, as in a JSON key."""
    known = {label: position for position, label in enumerate(classes)}
    spelled = {str(label): position for position, label in enumerate(classes)}
    positions = []
    for label in labels:
        position = spelled.get(str(label), known.get(label))
        if position is None:
            hint = suggestion(label, classes)
            raise InputError(f"{what} names {str(label)!r}, which is not a class. {hint}")
        positions.append(position)
    return positions


def by_class(values: Mapping[Any, Any], classes: Sequence[Any], what: str) -> list[Any]:
    """One value for each class, in their order."""
    values = dict(values.items())
    found = dict(zip(positions_of(values, classes, what), values.values(), strict=True))
    absent = [label for position, label in enumerate(classes) if position not in found]
    if absent:
        raise InputError(f"{what} has no value for {listing(absent)}. Give one for every class.")
    return [found[position] for position in range(len(classes))]


def declared_order(y: Any) -> list[Any] | None:
    """The levels of an ordered pandas categorical or a Polars Enum, lowest first; else None."""
    dtype: Any = getattr(y, "dtype", None)
    if getattr(dtype, "ordered", type(dtype).__name__ == "Enum"):
        return list(dtype.categories.to_list())
    return None


def in_order(labels: Sequence[Any], order: Sequence[Any] | None) -> list[Any]:
    """The `labels` in that `order`. Those that it lacks come last, as they stand."""
    ranks = {label: rank for rank, label in enumerate(order or ())}
    return sorted(labels, key=lambda label: ranks.get(label, len(ranks)))
