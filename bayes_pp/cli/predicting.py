"""predict: a block of rows at a time, from reading to writing."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.features import read_rows
from bayes_pp.classifier.predicting import ATYPICAL
from bayes_pp.classifier.sets import checked_level
from bayes_pp.cli import inputs, terminal
from bayes_pp.cli.commands import Predict, Reading, values
from bayes_pp.cli.paths import check_output
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Integers, Mask
from bayes_pp.core.wording import counted
from bayes_pp.tables.grid import Grid, Hints
from bayes_pp.tables.labels import read_groups, row_index
from bayes_pp.tables.names import split
from bayes_pp.tables.sources import open_grid
from bayes_pp.tables.unlabelled import without_labelled_rows
from bayes_pp.tables.writer import is_stream, write_blocks


def predict(run: Predict) -> None:
    out = None if run.out == Path("-") else run.out
    check_output(None if out and is_stream(out) else out, [run.saved, run.new, run.model])
    if run.groups and (run.intervals or run.explain or run.between):
        raise InputError(
            "--intervals, --explain and --between are for single rows. Leave out --groups."
        )
    if run.groups and run.to_label is not None:
        raise InputError("--to-label chooses single rows. Leave out --groups.")
    if run.sets is not None:
        checked_level(run.sets, "sets")
    fitted, run = inputs.saved_model(run, run.saved, run.model)
    terminal.note(f"Model: {fitted.describe()}")
    features = list(fitted.fitted_.schema.names)
    known = split(run.features) or (features if hasattr(fitted, "feature_names_in_") else [])
    predictor = _Predictor(fitted, run)
    with open_grid(run.new, Hints(**values(run, Reading), expected=known)) as grid:
        columns = feature_columns(grid, grid.find(run.features) or known, len(features))
        write_blocks(predictor.answers(grid, columns), out, grid.assumed_encoding)
    terminal.note("\n  ".join([*predictor.summary(grid.source), *dict.fromkeys(grid.notices)]))
    if out:
        terminal.note(f"Wrote {out}.")
    if fitted.diagnostics_ is not None and not fitted.diagnostics_.converged:
        terminal.note(str(fitted.diagnostics_), "bold red")
        terminal.stop_unconverged()


def feature_columns(grid: Grid, features: list[str], wanted: int) -> list[str]:
    """A model fitted to a bare array has no names to match."""
    if len(features := features or grid.names) != wanted:
        raise InputError(
            f"The model has {counted(wanted, 'feature')}, not {len(features):,}. "
            f"Name their columns of {grid.source} in order, with --features."
        )
    try:
        return grid.match(features)
    except InputError as error:
        raise InputError(
            f"{error} If a feature was not measured, add its column, empty. If the names differ, "
            f"give --features the columns that hold {listing(features)}, in that order."
        ) from None


def beside(carried: dict[str, Any], added: dict[str, Any]) -> pa.Table:
    """The input's columns and then the answers, renamed if they would replace one of those."""
    suffix = ""
    while any(name + suffix in carried for name in added):
        suffix += "_new"
    return pa.table(carried | {name + suffix: cells for name, cells in added.items()})


def _spelled(sets: Mask, labels: list[str]) -> pa.Array:
    distinct, which = np.unique(sets, axis=0, return_inverse=True)
    return pa.array([" | ".join(compress(labels, kept)) for kept in distinct]).take(which)


@dataclass
class _Predictor:
    fitted: BayesianDiscriminant
    run: Predict
    flagged: Counter[str] = field(default_factory=Counter)

    def answers(self, grid: Grid, columns: list[str]) -> Iterator[pa.Table]:
        schema = self.fitted.fitted_.schema
        others = set(grid.names).difference(columns)
        carried = [name for name in grid.names if self.run.keep_features or name in others]
        coded = list(compress(columns, schema.levels))
        grid.notation = replace(grid.notation, missing=grid.notation.missing + schema.missing)
        subject = grid.find([self.run.groups]) if self.run.groups else []
        as_typed = carried + coded + subject
        to_label = self.run.to_label
        # A subject's rows, or the rows to label, may stand anywhere in the file.
        for cells in (
            [grid.whole(as_typed)] if subject or to_label is not None else grid.blocks(as_typed)
        ):
            if others:  # otherwise position is all that names a row, and an empty one must stay
                cells = cells.without_blank_rows()
            if to_label is not None and schema.label not in columns:
                classes = list(map(str, self.fitted.classes_))
                cells = without_labelled_rows(cells, schema.label, classes)
            if len(cells):
                rows = read_rows(cells, columns, schema, self.run.spellings)
                groups = pd.factorize(read_groups(cells, subject[0]))[0] if subject else None
                texts = {name: cells.texts[name] for name in carried}
                if to_label is not None:
                    chosen = self.fitted.rows_to_label(rows, to_label)
                    self.flagged.update(candidates=len(rows))
                    rows = rows.take(chosen)
                    texts = {"data row": pa.chunked_array([row_index(cells)])} | texts
                    texts = {name: column.take(chosen) for name, column in texts.items()}
                yield self._answer(rows, groups, texts)

    def _answer(
        self, X: Observations, groups: Integers | None, carried: dict[str, pa.ChunkedArray]
    ) -> pa.Table:
        fitted = self.fitted
        proba = fitted.predict_proba(X, groups)
        stack = fitted.fitted_.stack
        size = stack.feature_model.numbers_per_row
        try:
            atypicality = fitted.fitted_.map_rows(X, None, stack.least_atypicality, size)
        except InputError as error:  # a density of the user's own may be unable to simulate
            warnings.warn(f"No row can be flagged as atypical. {error}", stacklevel=1)
            atypicality = np.full(len(X), np.nan)
        atypical = atypicality > ATYPICAL
        labels = [str(label) for label in fitted.classes_]
        codes = pd.Index(fitted.classes_).get_indexer(fitted.decide(proba))
        added: dict[str, Any] = {
            "predicted": pa.array(labels).take(pa.array(codes, mask=codes < 0))
        }
        if self.run.sets is not None:
            order = fitted.fitted_.class_order
            sets = fitted.predict_set(X, self.run.sets, groups)[:, order]
            added["set"] = _spelled(sets, [labels[at] for at in order])
            added["set_size"] = sets.sum(axis=1)
        bounds = fitted.predict_proba_interval(X) if self.run.intervals else None
        for at in fitted.fitted_.class_order:
            label = labels[at]
            added[f"p_{label}"] = proba[:, at]
            if bounds is not None:
                added[f"lower_{label}"], added[f"upper_{label}"] = bounds[:, at].T
        added["atypical"] = atypical
        added["atypicality"] = pa.array(atypicality, from_pandas=True)  # NaN is left empty
        if self.run.explain or self.run.between:
            from bayes_pp.cli.explaining import explaining_columns

            added |= explaining_columns(fitted, X, split(self.run.between, labels) or None)
        if groups is not None:
            codes = codes[np.unique(groups, return_index=True)[1]]
        self.flagged.update(decided=len(codes), declined=int((codes < 0).sum()))
        incomplete = np.isnan(X.at_limits).any(axis=1)
        self.flagged.update(atypical=int(atypical.sum()), incomplete=int(incomplete.sum()))
        return beside(carried, added)

    def summary(self, source: str) -> Iterator[str]:
        unit = "subject" if self.run.groups else "row"
        decided = counted(self.flagged["decided"], unit)
        if count := self.flagged["candidates"]:
            yield f"Chose {decided} to label, the most useful first, of {count:,} in {source}."
        else:
            yield f"Classified {decided} from {source}."
            yield (
                "Counts of decisions are biased. For the classes' shares, use bayes-pp prevalence."
            )
        if count := self.flagged["declined"]:
            yield f"Declined, and left empty: {counted(count, unit)}."
        if count := self.flagged["incomplete"]:
            indicators = self.fitted.fitted_.indicators.columns
            use = "count as evidence" if indicators else "are integrated out"
            yield f"With missing values, which {use}: {counted(count, 'row')}."
        if count := self.flagged["atypical"]:
            yield f"Atypical of every class, so not to be trusted: {counted(count, 'row')}."
