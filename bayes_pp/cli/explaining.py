"""explain, and the columns that predict --explain adds."""

from typing import Any

import pyarrow as pa

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.cli import inputs, settings, terminal
from bayes_pp.cli.commands import Explain
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.paths import check_output
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.evaluation.features.description import RuleDescription
from bayes_pp.evaluation.features.importance import importance


def explain(run: Explain) -> None:
    check_output(run.report, [run.data, run.model, run.prior], ".html")
    if run.abstain_below is not None:
        raise InputError("explain judges features on every row. Leave out --abstain-below.")
    table = inputs.table(run)
    chosen = settings.classifier(run, table.classes)
    with terminal.results_only():
        result = importance(
            BayesianDiscriminant(run.model, **chosen),
            table.X,
            table.y,
            groups=table.groups,
            rope=run.rope,
            random_state=run.seed,
            n_jobs=run.jobs,
            **settings.folds(run),
        )
    described = RuleDescription.of(result.classifier)
    findings = Findings.of(result, run.data, table)
    findings.sections = described.sections()
    findings.fields = described.to_dict()
    findings.deliver(run)


def explaining_columns(
    fitted: BayesianDiscriminant, rows: Observations, between: list[str] | None
) -> dict[str, Any]:
    why = fitted.explain(rows, between=between)
    bits = fitted.next_measurement(rows).to_numpy()
    names = why["feature"].to_numpy().tolist()
    rivals = "for" if between else "likeliest", "against"
    columns = {name: pa.array(map(str, why[name].to_numpy())) for name in rivals}
    columns |= {name: why[name].to_numpy() for name in ("likelihood_ratio", "log_odds", "prior")}
    for name, evidence in zip(names, why["evidence"].to_numpy().T, strict=True):
        columns[f"evidence_{name}"] = evidence
    complete = ~bits.any(axis=1)
    columns["measure_next"] = pa.array(names).take(pa.array(bits.argmax(axis=1), mask=complete))
    columns["measure_next_bits"] = pa.array(bits.max(axis=1), mask=complete)
    return columns
