"""prevalence: the file is read in blocks, and only each row's scores are kept."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayes_pp.classifier.features import read_rows
from bayes_pp.cli import inputs, terminal
from bayes_pp.cli.commands import Prevalence, Reading, values
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.paths import check_output
from bayes_pp.cli.predicting import feature_columns
from bayes_pp.core.errors import InputError
from bayes_pp.evaluation.batches import prevalence_of, score_rows
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.names import split
from bayes_pp.tables.sources import open_grid


def prevalence(run: Prevalence) -> None:
    check_output(run.report, [run.saved, run.batch, run.model], ".html")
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
        kept: dict[str, list[pa.Array]] = {name: [] for name in keys if name}
        scored = []
        for block in grid.blocks(as_typed=[*kept, *compress(columns, schema.levels)]):
            if len(cells := block.without_blank_rows()):
                scored.append(score_rows(fitted, read_rows(cells, columns, schema, run.spellings)))
                for name, chunks in kept.items():
                    chunks += cells.texts[name].chunks
    if not scored:
        raise InputError(f"Every row of {grid.source} is empty.")
    groups, by = (name and pa.chunked_array(kept[name]).to_numpy() for name in keys)
    result = prevalence_of(fitted, np.vstack(scored), groups, by, run.seed)
    notices = list(dict.fromkeys(grid.notices))
    terminal.note("\n".join([*notices, ""]))
    files = {"Batch": run.batch, "Fitted model": str(run.saved)}
    sources: Any = {name: (file, []) for name, file in files.items() if Path(file).is_file()}
    Findings(result, sources, "", notices).deliver(run)
