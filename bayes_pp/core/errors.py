"""The error for a user's mistake, and the wording that messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and a way out."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote up to `most` items; quoting also escapes control characters."""
    shown = [repr(str(item)) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(typed: object, known: Iterable[object]) -> str:
    """A sentence with the nearest known name, or else the list of them."""
    names = [str(name) for name in known]
    nearest = [name for name in names if name.casefold() == str(typed).casefold()]
    nearest += difflib.get_close_matches(str(typed), names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listing(names, 12)}."


def require_choice(name: str, value: object, choices: tuple[str, ...], or_else: str = "") -> None:
    if not (isinstance(value, str) and value in choices):
        hint = suggestion(value, choices)
        hint = hint if hint.endswith("?") else f"{hint.removesuffix('.')}{or_else}."
        raise InputError(f"Unknown {name} {value!r}. {hint}")
