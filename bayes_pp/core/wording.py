"""Wording that serves Python and the command line alike."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FLAGS = ContextVar("flags", default=False)
_OTHERWISE = {"y": "the label column", "sample_weight": "--weights", "n_jobs": "--jobs"}


@contextmanager
def naming_flags(wanted: bool = True) -> Iterator[None]:
    """Within this, messages name the command line's flags."""
    before = _FLAGS.set(wanted)
    try:
        yield
    finally:
        _FLAGS.reset(before)


def names_flags() -> bool:
    return _FLAGS.get()


def option(name: str, value: str | float | None = None) -> str:
    """An option as its user would type it: class_prior='equal', or --class-prior equal."""
    if not names_flags():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is None or isinstance(value, bool):
        return argument(f"no_{name}" if value is False else name)
    return f"{argument(name)}{'=' if str(value).startswith('-') else ' '}{shlex.quote(str(value))}"


def argument(name: str) -> str:
    """An argument as the subject of a sentence: class_prior, or --class-prior."""
    return _OTHERWISE.get(name, f"--{name.replace('_', '-')}") if names_flags() else name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def printable(item: object) -> str:
    """`item` as one line of text, with control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(item))
