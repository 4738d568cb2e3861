"""Match what users write about classes to the fitted labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from bayes_pp.core.errors import InputError, listing, suggestion


def position_of(label: object, classes: Sequence[Any], what: str) -> int:
    """Where `label` stands in `classes`. Its text will do, as in a JSON key."""
    texts = [str(one) for one in classes]
    if str(label) in texts:
        return texts.index(str(label))
    if label in list(classes):
        return list(classes).index(label)
    raise InputError(
        f"{what} names {str(label)!r}, which is not a class. {suggestion(label, classes)}"
    )


def by_class(values: Mapping[Any, Any], classes: Sequence[Any], what: str) -> list[Any]:
    """One value for each class, in their order."""
    found = {position_of(label, classes, what): value for label, value in values.items()}
    absent = [label for position, label in enumerate(classes) if position not in found]
    if absent:
        raise InputError(f"{what} has no value for {listing(absent)}. Give one for every class.")
    return [found[position] for position in range(len(classes))]
