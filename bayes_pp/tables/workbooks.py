"""Excel and OpenDocument."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.cells.numbers import Notation, decimal_mark
from bayes_pp.core.errors import InputError, listing
from bayes_pp.tables.grid import Grid, Hints
from bayes_pp.tables.layout import find_layout
from bayes_pp.tables.names import find
from bayes_pp.tables.records import SAMPLE_ROWS, Record, sample
from bayes_pp.tables.typed import typed_grid

type Sheet = Sequence[Sequence[object]]


def open_workbook(path: Path, source: str, hints: Hints) -> Grid:
    name, rows, notices = _choose_sheet(path, source, hints.sheet)
    layout = find_layout(_sample(rows), hints, source, "row")
    data = rows[layout.first_line - 1 :]
    typed = (cell for row in data[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    notation = hints.notation(decimal_mark(typed))
    columns = [_column([row[at] for row in data], notation) for at in range(len(layout.header))]
    places = layout.first_line + np.arange(len(data))
    grid = typed_grid(source, pa.table(columns, layout.header), notation, places)
    grid.unit = f"sheet {name!r}, row"
    grid.notices = notices + layout.notices
    grid.looks_transposed = layout.looks_transposed
    return grid


def _choose_sheet(path: Path, source: str, wanted: str | None) -> tuple[str, Sheet, list[str]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file:
        merges = b"opendocument" not in file.read(100)  # whose merges the library refuses
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = find([wanted], book.sheet_names, "sheet", source) if wanted else shown
    sheets = {name: _rows(book, name, merges) for name in names or book.sheet_names}
    # Notes and empty sheets do not count: a table has two rows of two cells.
    tables = [n for n, rows in sheets.items() if sum(r.filled > 1 for r in _sample(rows)) > 1]
    if len(tables) > 1:
        raise InputError(f"{source} has tables on {listing(tables)}. Choose one with `sheet=`.")
    name = next(iter(tables or sheets))
    return name, sheets[name], [f"Read the sheet {name!r}."] if len(sheets) > 1 else []


def _rows(book: Any, name: str, merges: bool) -> Sheet:
    """A merged cell gives its value to all its rows."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in (merges and sheet.merged_cell_ranges) or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _sample(rows: Sheet) -> list[Record]:
    return sample(Record(line, list(map(_as_text, row))) for line, row in enumerate(rows, 1))


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _column(cells: Sequence[object], notation: Notation) -> pa.Array:
    stored = [type(cell) in (float, int) for cell in cells]
    if sum(stored) + cells.count("") == len(cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    text = pa.array(map(_as_text, cells), pa.string())
    return pc.if_else(stored, notation.spell(text), text)
