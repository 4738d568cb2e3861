"""No output may overwrite an input, under whatever name."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from bayes_pp.core.errors import InputError
from bayes_pp.core.files import atomic_path

_TABLES = (".csv", ".tsv", ".txt", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".gz")


class _Writable(Exception):
    """Ends the trial of an output before anything is written."""


def check_output(
    output: Path | None, inputs: Iterable[str | Path | None], ending: str | None = None
) -> None:
    """Refuse, before any long work, an output that is an input or that cannot be written.

    One with an `ending` of its own is no table, and must not replace one by a slip of the name.
    """
    targets = [_identity(sys.stdout), *([_identity(output)] if output else [])]
    for source in filter(None, inputs):
        identity = _identity(sys.stdin if source == "-" else Path(source).expanduser())
        if identity and identity in targets:
            name = "the file on standard input" if source == "-" else f"the input {str(source)!r}"
            raise InputError(f"The output would overwrite {name}. Write to another file.")
    if output and ending and output.suffix.lower() in _TABLES:
        raise InputError(f"{str(output)!r} is a table's name. End this output's name in {ending}.")
    if output:
        with suppress(_Writable), atomic_path(output) as trial:
            try:
                trial.touch()
            except OSError as error:
                raise InputError(
                    f"Cannot write {str(output)!r}: {error.strerror}. Choose another folder."
                ) from None
            raise _Writable


def _identity(file: Path | TextIO) -> tuple[int, int] | None:
    """What links, relative paths and redirections to one ordinary file share."""
    try:
        status = file.resolve().stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
