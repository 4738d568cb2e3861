"""The tables and saved models that commands read."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pandas import DataFrame

from bayes_pp.classifier import BayesianDiscriminant, load
from bayes_pp.classifier.features import as_texts
from bayes_pp.cli import settings, terminal
from bayes_pp.cli.commands import (
    Columns,
    Decisions,
    Evaluate,
    Fit,
    Measuring,
    Predict,
    Prevalence,
    Reading,
    Training,
    values,
)
from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.cases import as_cases
from bayes_pp.tables import Table, read_table, read_unlabelled
from bayes_pp.tables.labels import UNLABELLED_HINT
from bayes_pp.tables.names import split


def read(run: Training, source: str, **columns: Any) -> Table:
    """The table; with a row for each case that its weights count, unless `fit` takes those."""
    found = read_table(source, **values(run, Reading), weights=run.weights, **columns)
    if not isinstance(run, Fit | Measuring) or run.unlabelled is not None:
        notices = tuple(notice.removesuffix(UNLABELLED_HINT) for notice in found.notices)
        found = replace(found, notices=notices)
    if found.weights is None or isinstance(run, Fit):
        terminal.note(f"{found}\n")
        return found
    X, y, groups, by = as_cases(found.weights, found.X, found.y, found.groups, found.by)
    found = replace(found, notices=(*found.notices, f"The weights count {len(y):,} cases."))
    terminal.note(f"{found}\n")
    return replace(found, X=X, y=y, groups=groups, by=by, weights=None)


def table(run: Training, **columns: Any) -> Table:
    """The command's DATA."""
    return read(run, run.data, groups=run.grouping, **values(run, Columns) | columns)


def unlabelled(run: Fit | Measuring, like: Table) -> DataFrame | None:
    if run.unlabelled is None:
        return None
    if run.unlabelled == run.data == "-":
        raise InputError("Standard input can be read only once. Give --unlabelled a file.")
    X = read_unlabelled(run.unlabelled, like, **values(run, Reading))
    is_data = Path(run.unlabelled).resolve() == Path(run.data).resolve()
    if is_data and X.index.isin(like.X.index).any():
        raise InputError(
            f"Every row of {run.data} has a label. Give --unlabelled a file with further rows."
        )
    terminal.note(f"Read {counted(len(X), 'row')} from {run.unlabelled}, to use without labels.\n")
    return X


def saved_model[Run: (Evaluate, Predict, Prevalence)](
    run: Run, path: Path, code: str | Path | None
) -> tuple[BayesianDiscriminant, Run]:
    """The model under this run's decisions, and the run with the model's spellings added."""
    fitted: BayesianDiscriminant = load(path, code)
    if isinstance(run, Decisions):
        fitted.set_params(**settings.decisions(run, fitted.classes_.tolist()))
    missing: Any = [*as_texts(fitted.missing), *split(run.missing)]
    non_detect: Any = [*as_texts(fitted.non_detect), *split(run.non_detect)]
    return fitted, replace(run, missing=missing, non_detect=non_detect)
