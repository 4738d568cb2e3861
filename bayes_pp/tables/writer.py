"""Tables out, a block at a time. No text is written in a form that a spreadsheet would run."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayes_pp.core.errors import InputError
from bayes_pp.core.files import atomic_path

_FORMULA = r"^\s*[-+=@]\s*\S"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]+([eE][-+]?\d+)?%?\s*$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def write_blocks(
    blocks: Iterable[pa.Table], path: Path | None, encoding: str | None = None
) -> None:
    """Write CSV, TSV or Parquet by the path's ending, or CSV to standard output.

    Text is UTF-8, unless it was read in an assumed `encoding`, which alone gives its bytes back.
    """
    if path is None:
        _write_text(blocks, sys.stdout.buffer, ",", encoding)
        return
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xls", ".ods", ".gz", ".zip", ".json", ".nc"):
        raise InputError(
            f"Cannot write {os.fspath(path)!r}. End the name in .csv, which spreadsheets open, "
            "or in .tsv or .parquet."
        )
    with (
        nullcontext(path) if is_stream(path) else atomic_path(path) as temporary,
        temporary.open("wb") as file,
    ):
        if ending == ".parquet":
            _write_parquet(blocks, file)
        else:
            _write_text(blocks, file, "\t" if ending == ".tsv" else ",", encoding)


def is_stream(path: Path) -> bool:
    """Such as /dev/null or a named pipe, which is written to and not replaced."""
    return path.is_char_device() or path.is_fifo()


def _write_text(
    blocks: Iterable[pa.Table], file: BinaryIO, separator: str, encoding: str | None
) -> None:
    terminal = file.isatty()

    def write(block: pa.Table, first: bool) -> None:
        names = _inert(pa.array(block.column_names), terminal).to_pylist()
        safe = pa.table([_inert(column, terminal) for column in block.columns], names=names)
        text = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=first, delimiter=separator)
        pyarrow.csv.write_csv(safe, text, options)
        data = text.getvalue()
        rest = memoryview(_recoded(data, encoding) if encoding and not terminal else data)
        while rest:  # an unbuffered standard output may take only a part
            rest = rest[file.write(rest) :]

    _overlapped(write, blocks)
    file.flush()


def _recoded(data: pa.Buffer, encoding: str) -> bytes:
    try:
        return str(data, "utf-8").encode(encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f"The input's encoding was assumed to be {encoding}, in which the labels' "
            f"{error.object[error.start]!r} cannot be written. Name it with `encoding=`."
        ) from None


def _overlapped(write: Callable[[pa.Table, bool], None], blocks: Iterable[pa.Table]) -> None:
    """Write each block while the next is computed."""
    with ThreadPoolExecutor(1) as pool:
        writing = None
        for block in blocks:
            if writing:
                writing.result()
            writing = pool.submit(write, block, writing is None)
        if writing:
            writing.result()


def _inert(column: pa.ChunkedArray, terminal: bool) -> pa.ChunkedArray:
    """A leading apostrophe makes a spreadsheet show a formula as text."""
    if not pa.types.is_string(column.type):
        return column
    if terminal:
        column = pc.replace_substring_regex(column, _CONTROL, "\N{REPLACEMENT CHARACTER}")
    risky = pc.match_substring_regex(column, _FORMULA)
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)


def _write_parquet(blocks: Iterable[pa.Table], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    remaining = iter(blocks)
    for first in remaining:
        with ParquetWriter(file, first.schema) as writer:
            writer.write_table(first)
            for block in remaining:
                writer.write_table(block)
