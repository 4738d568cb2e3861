"""From a path, a pipe or a bundled name to a grid. The format is told by content."""

import gzip
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from charset_normalizer import from_bytes

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.tables.bundled import BUNDLED, open_bundled
from bayes_pp.tables.delimited import open_delimited
from bayes_pp.tables.grid import Grid, Hints, Source
from bayes_pp.tables.typed import open_parquet, open_workbook

STANDARD_INPUT = "-"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Judged as prose, a table of numbers is a mess in any encoding, and good UTF-8 can lose.
_FIRST_THAT_DECODES: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": float("inf")}
_FORMATS = {b"PK\x03\x04": open_workbook, b"\xd0\xcf\x11\xe0": open_workbook, b"PAR1": open_parquet}


@contextmanager
def open_grid(source: Source, hints: Hints) -> Iterator[Grid]:
    path = Path(source).expanduser()
    if source in BUNDLED and not path.is_file():
        yield open_bundled(str(source), hints)
        return
    name = "standard input" if source == STANDARD_INPUT else str(source)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            yield _open(None if source == STANDARD_INPUT else path, name, hints, Path(scratch))
        except UnicodeDecodeError:
            raise _not_text(name) from None


def _open(path: Path | None, name: str, hints: Hints, scratch: Path) -> Grid:
    # Finding the layout and the line of a fault each read the file again, which a pipe forbids.
    if path is None:
        path = _copy(sys.stdin.buffer, scratch / "piped")
    elif not path.exists():
        near = [*BUNDLED, *(str(other) for other in path.parent.glob("*.*"))]
        hint = suggestion(path, near)
        hint = hint if hint.endswith("?") else f"Give a file's path, or {', '.join(BUNDLED)}."
        raise InputError(f"There is no file {name!r}. {hint}")
    elif path.is_dir():
        raise InputError(f"{name!r} is a folder. Name a file in it.")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, scratch / "piped")
    if _magic(path).startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as packed:
                path = _copy(packed, scratch / "unpacked")
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{name} is a damaged gzip file. Copy it again.") from None
    if opener := _FORMATS.get(_magic(path)):
        return opener(path, name, hints)
    if (encoding := _encoding(path, name)) != "utf_8":
        recoded = scratch / "recoded"
        with path.open(encoding=encoding) as text, recoded.open("w", encoding="utf-8") as copy:
            shutil.copyfileobj(text, copy)
        path = recoded
    return open_delimited(path, name, hints)


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _copy(stream: Any, path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _encoding(path: Path, name: str) -> str:
    """Only whole lines that are not ASCII say anything, and they may come late."""
    with path.open("rb") as file:
        while block := file.read(2**18) + file.readline():
            if not block.isascii():
                block += b"\0" * file.peek(1).startswith(b"\0")  # the rest of a UTF-16 line end
                best = from_bytes(block, cp_isolation=_ENCODINGS, **_FIRST_THAT_DECODES).best()
                if best is None:
                    raise _not_text(name)
                return best.encoding
    return "utf_8"


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not a table in a known format or encoding. Save it as CSV in UTF-8, "
        "as Excel or as Parquet."
    )
