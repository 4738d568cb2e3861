"""prevalence: the file is read in blocks, and only each row's scores are kept."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayes_pp.classifier.features import read_rows
from bayes_pp.classifier.predicting import ATYPICAL
from bayes_pp.cli import inputs, terminal
from bayes_pp.cli.commands import Prevalence, Reading, values
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.paths import check_output
from bayes_pp.cli.predicting import beside, feature_columns
from bayes_pp.core.errors import InputError
from bayes_pp.evaluation.batches import prevalence_of, score_rows
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.labels import row_index
from bayes_pp.tables.names import split
from bayes_pp.tables.sources import open_grid
from bayes_pp.tables.writer import write_blocks


def prevalence(run: Prevalence) -> None:
    read: list[Any] = [run.saved, run.batch, run.model]
    check_output(run.report, read, ".html")
    check_output(run.out, read)
    if run.out and run.out in (Path("-"), run.report):
        raise InputError("--output needs a file of its own, since the shares are shown too.")
    fitted, run = inputs.saved_model(run, run.saved, run.model)
    terminal.note(f"Model: {fitted.describe()}")
    schema = fitted.fitted_.schema
    known = split(run.features) or list(schema.names if schema.named else [])
    with open_grid(run.batch, Hints(**values(run, Reading), expected=known)) as grid:
        keys = [grid.find([name])[0] if name else None for name in (run.groups, run.by)]
        others = [name for name in grid.names if name not in keys]
        columns = feature_columns(
            grid, grid.find(run.features) or known or others, len(schema.names)
        )
        grid.notation = replace(grid.notation, missing=grid.notation.missing + schema.missing)
        carried = [name for name in grid.names if run.out and name not in columns]
        kept: dict[str, list[pa.Array]] = {name: [] for name in [*carried, *keys] if name}
        scored = []
        places = []
        for block in grid.blocks(as_typed=[*kept, *compress(columns, schema.levels)]):
            if len(cells := block.without_blank_rows()):
                scored.append(score_rows(fitted, read_rows(cells, columns, schema, run.spellings)))
                places.append(row_index(cells))
                for name, chunks in kept.items():
                    chunks += cells.texts[name].chunks
    if not scored:
        raise InputError(f"Every row of {grid.source} is empty.")
    texts = {name: pa.chunked_array(chunks) for name, chunks in kept.items()}
    groups, by = (name and texts[name].to_numpy() for name in keys)
    result = prevalence_of(fitted, np.vstack(scored), groups, by, run.seed)
    notices = list(dict.fromkeys(grid.notices))
    if run.out:
        order = fitted.fitted_.class_order
        added: dict[str, Any] = {f"p_{fitted.classes_[at]}": result.proba[:, at] for at in order}
        added["atypical"] = np.concatenate([block[:, -2] for block in scored]) > ATYPICAL
        table = beside({"data row": np.concatenate(places)} | texts, added)
        write_blocks([table], run.out, grid.assumed_encoding)
        terminal.note(f"Wrote {run.out}.")
    terminal.note("\n".join([*notices, ""]))
    files = {"Batch": run.batch, "Fitted model": str(run.saved)}
    sources: Any = {name: (file, []) for name, file in files.items() if Path(file).is_file()}
    Findings(result, sources, "", notices).deliver(run)
