"""From a path, a pipe or a bundled name to a grid. The format is told by content."""

import codecs
import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from charset_normalizer import from_bytes

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.signals import ending_cleanly
from bayes_pp.tables.arff import open_arff
from bayes_pp.tables.bundled import BUNDLED, open_bundled
from bayes_pp.tables.delimited import open_delimited, transposed
from bayes_pp.tables.grid import Grid, Hints, Source
from bayes_pp.tables.labelled import open_labelled
from bayes_pp.tables.typed import damaged, open_parquet
from bayes_pp.tables.workbooks import open_workbook

STANDARD_INPUT = "-"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the last takes any bytes
# Judged as prose, a table of numbers is a mess in any encoding, and good UTF-8 can lose.
_FIRST_THAT_DECODES: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": float("inf")}
_FORMATS: dict[str, tuple[bytes, Callable[[Path, str, Hints], Grid]]] = {
    "a workbook": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", open_workbook),
    "Parquet": (rb"PAR1", open_parquet),
    "SPSS data": (rb"\$FL[23]", partial(open_labelled, kind="sav")),
    "Stata data": (rb"<stata_dta>|[n-s][\x01\x02]\x01", partial(open_labelled, kind="dta")),
}
_ARFF = rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s"


@contextmanager
def open_grid(source: Source, hints: Hints) -> Iterator[Grid]:
    path = Path(source).expanduser()
    if source in BUNDLED and not path.is_file():
        yield open_bundled(str(source), hints)
        return
    name = "standard input" if source == STANDARD_INPUT else str(source)
    with ending_cleanly(), TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        grid = None
        try:
            grid = _open(None if source == STANDARD_INPUT else path, name, hints, Path(scratch))
            yield transposed(grid, hints, Path(scratch, "turned")) if hints.transpose else grid
        except UnicodeError:
            raise _not_text(name) from None
        except InputError as error:
            if grid and grid.looks_transposed and not hints.transpose:
                advice = "The table looks transposed: if each column is a sample, use"
                raise InputError(f"{error} {advice} `transpose=True`.") from None
            raise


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
    if _start(path).startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as packed:
                path = _copy(packed, scratch / "unpacked")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise damaged(name, "gzip", error) from None
    start = _start(path)
    for kind, (magic, opener) in _FORMATS.items():
        if re.match(magic, start):
            try:
                return opener(path, name, hints)
            except (InputError, KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:  # a panic of the workbook library is no Exception
                raise damaged(name, kind, error) from error
    encoding = _codec(hints.encoding or _encoding(path))
    if re.search("[\x01-\x08]", start[:1000].decode(encoding, "replace")):
        raise _not_text(name)
    open_text = open_arff if re.match(_ARFF, start) else open_delimited
    grid = open_text(path, name, hints, "utf-8-sig" if encoding == "utf-8" else encoding)
    if not (hints.encoding or encoding.startswith("utf")):
        grid.assumed_encoding = encoding
        grid.notices.append(
            f"The text is not Unicode, so {encoding} (Western European) was assumed. If names "
            f"look wrong, give theirs, as in `encoding='cp1251'`."
        )
    return grid


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2**16)


def _copy(stream: Any, path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _encoding(path: Path) -> str:
    """The library's verdict on the first lines that are not ASCII; a whole file may not fit."""
    with path.open("rb") as file:
        while (lines := file.read(2**18) + file.readline()).isascii() and lines:
            pass
        lines += b"\0" * file.peek(1).startswith(b"\0")  # the rest of a UTF-16 line end
    return from_bytes(lines, cp_isolation=_ENCODINGS, **_FIRST_THAT_DECODES)[0].encoding


def _codec(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise InputError(
            f"`encoding={name!r}` is no encoding. Give one such as cp1251 or shift_jis."
        ) from None
    return codecs.lookup(name).name


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not a table in a known format or encoding. Name its encoding with "
        f"`encoding=`, or save it as CSV in UTF-8, as Excel or as Parquet."
    )
