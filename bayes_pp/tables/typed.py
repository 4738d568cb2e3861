"""Tables whose columns have types, such as Parquet's."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.blocks import BLOCK_NUMBERS
from bayes_pp.core.cells.cells import as_text, is_numeric
from bayes_pp.core.cells.numbers import Notation
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Integers
from bayes_pp.tables.grid import Block, Grid, Hints


def damaged(source: str, kind: str, error: BaseException) -> InputError:
    return InputError(
        f"{source} cannot be read as {kind} ({str(error).strip()[:200]}). It may be damaged, "
        "packed or protected by a password. Copy or export it again."
    )


def typed_grid(
    source: str,
    table: pa.Table,
    notation: Notation,
    places: Integers | None = None,
    batches: Callable[[], Iterable[pa.RecordBatch]] | None = None,
) -> Grid:
    """The rows are those of `batches` if it is given. Their `places` count from 1 by default."""

    def text(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return notation.spell(as_text(column)) if is_numeric(column.type) else as_text(column)

    def read(as_typed: Collection[int]) -> Iterator[Block]:
        texts = {at for at, kind in enumerate(table.schema.types) if not is_numeric(kind)}
        texts.update(as_typed)
        end = 0
        for batch in batches() if batches else [table]:
            columns = [
                text(column) if at in texts else column.cast(pa.float64(), safe=False)
                for at, column in enumerate(batch.columns)
            ]
            rows = np.arange(end, end + len(batch))
            end += len(batch)
            cells = pa.table(columns, table.column_names)
            yield Block.of(cells, texts, rows + 1 if places is None else places[rows])

    return Grid(source, table.column_names, notation, read=read)


def open_parquet(path: Path, source: str, hints: Hints) -> Grid:
    from pyarrow.parquet import ParquetFile

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for batch in file.iter_batches(max(BLOCK_NUMBERS // len(schema), 1000)):
                batch.validate(full=True)
                yield batch
        except (pa.ArrowException, OSError) as error:
            raise damaged(source, "Parquet", error) from None

    file = ParquetFile(pa.OSFile(str(path)), pre_buffer=False, buffer_size=2**16)
    schema = file.schema_arrow
    header = [re.sub(r"^__index_level_\d+__$", "index", name) for name in schema.names]
    empty = pa.Table.from_batches([], schema).rename_columns(header)
    grid = typed_grid(source, empty, hints.notation(), batches=batches)
    fields = dict(zip(grid.names, schema, strict=True))
    pandas = schema.pandas_metadata or {"index_columns": [], "columns": []}
    # Arrow gives a category of numbers back as plain numbers; pandas' record still tells.
    ordered = {
        column["field_name"]: column["metadata"]["ordered"]
        for column in pandas["columns"]
        if column["pandas_type"] == "categorical"
    }
    ordered |= {f.name: f.type.ordered for f in schema if pa.types.is_dictionary(f.type)}
    grid.index = [name for name, f in fields.items() if f.name in pandas["index_columns"]]
    grid.dates = [name for name, f in fields.items() if pa.types.is_temporal(f.type)]
    grid.categories = [name for name, f in fields.items() if f.name in ordered]
    for name, field in fields.items():
        if ordered.get(field.name):
            found = pc.unique(file.read([field.name])[0].unify_dictionaries())
            levels = found.dictionary if pa.types.is_dictionary(field.type) else found.sort()
            grid.orders[name] = list(filter(None, as_text(levels).to_pylist()))
    return grid
