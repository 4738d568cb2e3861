"""fit, and the description of a fitted model."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.cli import settings, terminal
from bayes_pp.cli.options import Columns, Decisions, Model, Reading, Sampler
from bayes_pp.cli.paths import check_output
from bayes_pp.core.errors import listing
from bayes_pp.evaluation import Section, TextTable
from bayes_pp.tables import read_table
from bayes_pp.tables.names import split


def fit_and_save(
    data: str,
    columns: Columns,
    weights: str | None,
    reading: Reading,
    model: Model,
    sampler: Sampler,
    decisions: Decisions,
    out: Path,
    as_json: bool,
) -> None:
    check_output(out, [data, model.model, model.prior], ".nc")
    table = read_table(data, weights=weights, **columns.keywords(), **vars(reading))
    terminal.note(f"{table}\n")
    chosen = settings.classifier_settings(model, sampler, decisions, table.classes)
    fitted = BayesianDiscriminant(model.model, missing=split(reading.missing) or None, **chosen)
    with redirect_stdout(sys.stderr):  # a user's model may print
        fitted.fit(table.X, table.y, sample_weight=table.weights, groups=table.groups)
    fitted.save(out)
    diagnostics = fitted.diagnostics_
    converged = diagnostics is None or diagnostics.converged
    if as_json:
        terminal.show_json(
            {
                "output": str(out),
                "model": fitted.describe(),
                "label": table.y.name,
                "features": table.features,
                "labels": table.classes,
                "n_train": len(table.y),
                "stack": fitted.stack_summary(),
                "converged": converged,
                "diagnostics": diagnostics and diagnostics.to_dict(),
                "notices": list(table.notices),
            }
        )
    else:
        lines = [f"Saved {out}, which predicts {table.y.name!r}.", f"Model: {fitted.describe()}"]
        used = set(fitted.features_used_)
        if constant := [name for name in table.features if name not in used]:
            lines.append(f"Constant, so taking no part: {listing(constant)}.")
        sections = [Section(lines=lines, kind="headline"), *stack_sections(fitted.stack_summary())]
        if diagnostics is not None:
            report = str(diagnostics).splitlines()
            sections.append(Section(lines=report, kind="detail" if converged else "warning"))
        terminal.show(sections)
    if not converged:
        terminal.stop_unconverged()


def stack_sections(weights: Mapping[str, float]) -> list[Section]:
    rows = [(words, f"{weight:.0%}") for words, weight in weights.items() if weight > 0.005]
    return (
        [Section("What the stack relies on", table=TextTable(["", "weight"], rows))] if rows else []
    )
