"""explain, and the columns that predict --explain adds."""

import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import pyarrow as pa

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.cli import settings, terminal
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.options import Columns, Decisions, Model, Output, Reading, Sampler, Split
from bayes_pp.cli.paths import check_output
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.evaluation.features.description import Description
from bayes_pp.evaluation.features.importance import importance
from bayes_pp.tables import read_table


def explain_table(
    data: str,
    columns: Columns,
    reading: Reading,
    split: Split,
    model: Model,
    sampler: Sampler,
    decisions: Decisions,
    output: Output,
    rope: float,
) -> None:
    check_output(output.report, [data, model.model, model.prior], ".html")
    if decisions.abstain_below is not None:
        raise InputError("explain judges features on every row. Leave out --abstain-below.")
    cv = settings.folds(split)
    table = read_table(data, **columns.keywords(), **vars(reading))
    terminal.note(f"{table}\n")
    chosen = settings.classifier_settings(model, sampler, decisions, table.classes, one_fit=False)
    design: dict[str, Any] = {"cv": cv, "repeats": split.repeats, "groups": table.groups}
    with redirect_stdout(sys.stderr):  # a user's model may print
        result = importance(
            BayesianDiscriminant(model.model, **chosen),
            table.X,
            table.y,
            rope=rope,
            random_state=model.seed,
            n_jobs=split.jobs,
            **design,
        )
    described = Description.of(result.classifier)
    findings = Findings(result, {"Data": (data, [table.X, table.y])}, str(table.y.name))
    findings.sections, findings.fields = described.sections(), described.to_dict()
    findings.deliver(output, table.notices, X=table.X, y=table.y)


def explaining_columns(fitted: BayesianDiscriminant, rows: Observations) -> dict[str, Any]:
    why, bits = fitted.explain(rows), fitted.next_measurement(rows).to_numpy()
    names = why["feature"].to_numpy().tolist()
    return {
        **{name: pa.array(map(str, why[name].to_numpy())) for name in ("likeliest", "against")},
        "log_odds": why["log_odds"].to_numpy(),
        "prior": why["prior"].to_numpy(),
        **{
            f"evidence_{name}": np.ascontiguousarray(column)
            for name, column in zip(names, why["evidence"].to_numpy().T, strict=True)
        },
        "measure_next": pa.array(names).take(pa.array(bits.argmax(axis=1), mask=~bits.any(axis=1))),
        "measure_next_bits": pa.array(bits.max(axis=1), mask=~bits.any(axis=1)),
    }
