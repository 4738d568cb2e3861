"""fit, and the description of a fitted model."""

from collections.abc import Mapping

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.cli import inputs, settings, terminal
from bayes_pp.cli.commands import Fit
from bayes_pp.cli.paths import check_output
from bayes_pp.core.errors import listing
from bayes_pp.evaluation import Section, TextTable
from bayes_pp.tables.names import split


def fit(run: Fit) -> None:
    out = run.out
    check_output(out, [run.data, run.unlabelled, run.model, run.prior], ".nc")
    table = inputs.table(run)
    unlabelled = inputs.unlabelled(run, table)
    fitted = BayesianDiscriminant(
        run.model,
        missing=split(run.missing) or None,
        non_detect=split(run.non_detect) or None,
        **settings.classifier(run, table.classes),
    )
    with terminal.results_only():
        fitted.fit(table.X, table.y, table.weights, table.groups, unlabelled)
    fitted.save(out)
    diagnostics = fitted.diagnostics_
    converged = diagnostics is None or diagnostics.converged
    if run.json:
        terminal.show_json(
            {
                "output": str(out),
                "model": fitted.describe(),
                "label": table.y.name,
                "features": table.features,
                "labels": table.classes,
                "n_train": len(table.y),
                "stack": fitted.stack_summary(),
                "unlabelled_weight": fitted.unlabelled_weight_,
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
        sections = [Section(lines=lines, kind="headline")]
        if run.full:
            sections += stack_sections(fitted.stack_summary())
        if diagnostics is not None:
            report = str(diagnostics).splitlines()
            sections.append(Section(lines=report, kind="detail" if converged else "warning"))
        terminal.show(sections)
    if not converged:
        terminal.stop_unconverged()


def stack_sections(weights: Mapping[str, float]) -> list[Section]:
    rows = [(words, f"{weight:.0%}") for words, weight in weights.items() if weight > 0.005]
    table = TextTable(["", "weight"], rows)
    return [Section("What the stack relies on", table=table)] if rows else []
