"""Formats that store numbers as numbers: workbooks and Parquet."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.wording import option
from bayes_pp.tables.grid import CELLS_PER_BLOCK, Columns, Grid, Hints
from bayes_pp.tables.layout import SAMPLE_ROWS, Record, find_layout, sample
from bayes_pp.tables.names import find
from bayes_pp.tables.numbers import EITHER_WAY, decimal_mark

type Sheet = Sequence[Sequence[object]]


def open_workbook(path: Path, source: str, hints: Hints) -> Grid:
    name, rows, notices = _choose_sheet(path, source, hints.sheet)
    layout = find_layout(_sample(rows), hints, source, "row")
    data = rows[layout.first_line - 1 :]
    typed = (cell for row in data[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))

    def read(*_: object) -> Iterator[Columns]:
        if data:
            yield [_workbook_column(cells) for cells in zip(*data, strict=True)]

    def place(row: int) -> str:
        return f"sheet {name!r}, row {row + layout.first_line}"

    notation = hints.notation(decimal_mark(typed))
    return Grid(source, layout.header, read, place, notation, notices + layout.notices)


def _choose_sheet(path: Path, source: str, wanted: str | None) -> tuple[str, Sheet, list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = find([wanted], book.sheet_names, "sheet", source) if wanted else book.sheet_names
        opened = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened}
    except CalamineError as error:
        raise InputError(
            f"{source} cannot be opened as a workbook ({error}). Unpack it if it is an archive, "
            "or save it again as .xlsx or .csv, without a password."
        ) from None
    # Notes and empty sheets do not count: a table has two rows of two cells.
    tables = [n for n, rows in sheets.items() if sum(r.filled > 1 for r in _sample(rows)) > 1]
    if len(tables) > 1:
        raise InputError(
            f"{source} has tables on {listing(tables)}. Choose one with {option('sheet')}."
        )
    name = (tables or names)[0]
    return name, sheets[name], [f"Read the sheet {name!r}."] if len(names) > 1 else []


def _sample(rows: Sheet) -> list[Record]:
    return sample(Record(line, list(map(_as_text, row))) for line, row in enumerate(rows, 1))


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _workbook_column(cells: Sequence[object]) -> pa.Array:
    if all(type(cell) is float for cell in cells):
        return _plain(pa.array(cells))
    texts = [_as_text(cell) for cell in cells]
    if any(isinstance(cell, str) and "," in cell for cell in cells):
        # Among decimal commas, a stored 1.234 must not pass for thousands.
        texts = [
            f"{text}0" if type(cell) is float and EITHER_WAY.fullmatch(text) else text
            for cell, text in zip(cells, texts, strict=True)
        ]
    elif all(type(cell) is float or cell == "" for cell in cells):
        return _plain(pa.array([None if cell == "" else cell for cell in cells], pa.float64()))
    return pa.array(texts, pa.string())


def open_parquet(path: Path, source: str, hints: Hints) -> Grid:
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> InputError:
        return InputError(f"{source} is not a whole Parquet file ({error}). Export it again.")

    try:
        file = ParquetFile(pa.OSFile(str(path)), pre_buffer=False, buffer_size=2**16)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from None
    header = [re.sub(r"^__index_level_\d+__$", "index", name) for name in file.schema_arrow.names]

    def read(*_: object) -> Iterator[Columns]:
        try:
            for batch in file.iter_batches(max(CELLS_PER_BLOCK // len(header), 1000)):
                yield [_parquet_column(column) for column in batch.columns]
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from None

    return Grid(source, header, read, lambda row: f"row {row + 1}", hints.notation(None))


def _parquet_column(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column
    if pa.types.is_nested(column.type) or "binary" in str(column.type):
        column = pa.array([str(cell or "") for cell in column.to_pylist()], pa.string())
    return pc.cast(column, pa.string()).fill_null("")


def _plain(column: pa.Array) -> pa.Array:
    """Whole numbers as integers, so that a long ID is never written as 1e+15."""
    try:
        return pc.cast(column, pa.int64())
    except pa.ArrowInvalid:
        return column
