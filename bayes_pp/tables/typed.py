"""Formats that name their columns and say what each holds: Parquet, SPSS, Stata and ARFF."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayes_pp.core.cells.arrow import as_text, is_numeric
from bayes_pp.core.cells.numbers import Notation
from bayes_pp.core.errors import InputError, listing
from bayes_pp.tables.grid import Block, Grid, Hints

_CELLS_PER_BLOCK = 500_000


def typed_grid(
    source: str,
    header: Sequence[str],
    batches: Callable[[], Iterable[Any]],
    notation: Notation,
    first_row: int = 1,
) -> Grid:
    def read(as_typed: Collection[int]) -> Iterator[Block]:
        row = first_row
        for batch in batches():
            numeric = (is_numeric(kind) for kind in batch.schema.types)
            texts = {at for at, plain in enumerate(numeric) if not plain or at in as_typed}
            columns = [
                as_text(column) if at in texts else column.cast(pa.float64(), safe=False)
                for at, column in enumerate(batch.columns)
            ]
            yield Block.of(
                pa.table(columns, header), texts, np.arange(row, row := row + len(batch))
            )

    return Grid(source, header, read, notation)


def open_parquet(path: Path, source: str, hints: Hints) -> Grid:
    from pyarrow.parquet import ParquetFile

    def damaged(error: Exception) -> InputError:
        return InputError(f"{source} is not a whole Parquet file ({error}). Export it again.")

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            yield from file.iter_batches(max(_CELLS_PER_BLOCK // len(schema), 1000))
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from None

    try:
        file = ParquetFile(pa.OSFile(str(path)), pre_buffer=False, buffer_size=2**16)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from None
    schema = file.schema_arrow
    header = [re.sub(r"^__index_level_\d+__$", "index", name) for name in schema.names]
    grid = typed_grid(source, header, batches, hints.notation())
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    grid.index = [name for name, f in zip(grid.names, schema, strict=True) if f.name in stored]
    return grid


def open_labelled(path: Path, source: str, hints: Hints, kind: str) -> Grid:
    """SPSS (sav) or Stata (dta). Value labels replace the codes of a column, if all have one."""
    import pyreadstat

    try:
        frame, details = getattr(pyreadstat, f"read_{kind}")(path, encoding=hints.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{source} cannot be read ({error}). Export it again.") from None
    labelled, partly = [], []
    for name, labels in details.variable_value_labels.items():
        if (known := frame[name].dropna().isin(labels)).all():
            frame[name] = frame[name].map(labels).astype("str")
            labelled.append(name)
        elif known.any():
            partly.append(name)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    grid = typed_grid(source, table.column_names, lambda: [table], hints.notation())
    grid.categories = labelled
    if partly:
        grid.notices.append(f"Kept the numbers of {listing(partly)}, as only some have labels.")
    return grid


def open_arff(path: Path, source: str, hints: Hints, encoding: str) -> Grid:
    import arff

    text = path.read_text(encoding=encoding)
    try:  # the library knows no dates
        file = arff.loads(re.sub(r"(?im)^(@attribute\s+('.*?'|\S+)\s+)date\b.*", r"\1string", text))
    except arff.ArffException as error:
        raise InputError(f"{source} is not valid ARFF: {error} Correct it.") from None
    header = [name for name, _ in file["attributes"]]
    columns = [pa.array([row[at] for row in file["data"]]) for at in range(len(header))]
    grid = typed_grid(source, header, lambda: [pa.table(columns, names=header)], hints.notation())
    grid.categories = [name for name, kind in file["attributes"] if isinstance(kind, list)]
    return grid
