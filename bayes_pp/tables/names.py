"""Column names: making them unique, and finding them however they are typed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from bayes_pp.core.cells.levels import clean
from bayes_pp.core.errors import InputError, suggestion

type Names = str | Sequence[str]


def repeated(names: Iterable[str | None]) -> list[str]:
    """Those that occur more than once, and are not empty."""
    return [name for name, count in Counter(names).items() if name and count > 1]


def unique_names(header: Sequence[str]) -> list[str]:
    """Number every copy of a repeated name, so that the bare name picks none by accident."""
    names = [clean(cell) or f"column_{at + 1}" for at, cell in enumerate(header)]
    while twice := set(repeated(names)):
        names = [f"{name}#{at + 1}" if name in twice else name for at, name in enumerate(names)]
    return names


def split(typed: Names | None, known: Iterable[str] = ()) -> list[str]:
    """A list as given, or the parts of "a,b". A known name may itself hold a comma."""
    if not isinstance(typed, str):
        return [] if typed is None else [str(name) for name in typed]
    with_comma = {name for name in known if "," in name}
    parts = typed.split(",")
    names = []
    while parts:
        ends = range(len(parts), 1, -1) if with_comma else ()
        end = next((end for end in ends if clean(",".join(parts[:end])) in with_comma), 1)
        names.append(clean(",".join(parts[:end])))
        del parts[:end]
    return [name for name in names if name]


def loose(name: str) -> str:
    """What "Sepal Length", "Sepal.Length" and "sepal_length" share. 1.5 stays apart from 15."""
    spaced = re.sub(r"[\s_.]+", " ", clean(name).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)


def find(wanted: Sequence[str], known: Sequence[str], what: str, where: str) -> list[str]:
    """The known name for each wanted one: the same, or else the only one spelt alike."""
    exact = set(known)
    if exact.issuperset(wanted):
        return list(wanted)
    alike = defaultdict(list)
    unclaimed = exact.difference(wanted)
    for name in unclaimed:
        alike[loose(name)].append(name)
    found = []
    for name in wanted:
        matches = [name] if name in exact else alike.pop(loose(name), [])
        if len(matches) != 1:
            others = [other for other in known if other in unclaimed] or known
            raise InputError(f"{where} has no {what} {name!r}. {suggestion(name, others)}")
        found.append(matches[0])
    return found
