"""The reader's messages, which serve Python and the command line alike."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FLAGS = ContextVar("flags", default=False)


@contextmanager
def naming_flags() -> Iterator[None]:
    """Within this, messages name the command line's flags."""
    before = _FLAGS.set(True)
    try:
        yield
    finally:
        _FLAGS.reset(before)


def option(name: str, value: str | bool | None = None) -> str:
    """An option as its user would type it: label='kind', or --label kind."""
    if not _FLAGS.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if isinstance(value, str):
        return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
    return f"--no-{name}" if value is False else f"--{name}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
