"""A result and what was asked for beside it, on its way to the terminal, JSON or a report."""

import hashlib
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bayes_pp.cli import terminal
from bayes_pp.cli.commands import Output
from bayes_pp.cli.flags import as_flags
from bayes_pp.evaluation import LearningCurve, Section, Sources, rows_needed
from bayes_pp.evaluation.results.comparison import baseline_of
from bayes_pp.tables import Table


@dataclass
class Findings:
    result: Any  # of evaluate, compare, score or importance
    sources: dict[str, tuple[str, list[Any]]]  # each input's name, and the columns read from it
    label: str  # the column that is predicted, if there is one
    notices: Sequence[str]
    rows: dict[str, Any] = field(default_factory=dict)  # X and y, for the report's plots
    provenance: dict[str, str] = field(default_factory=dict)
    curve: LearningCurve | None = None
    sections: list[Section] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Any, source: str, table: Table) -> Self:
        sources = {"Data": (source, [table.X, table.y])}
        return cls(result, sources, str(table.y.name), table.notices, {"X": table.X, "y": table.y})

    @classmethod
    def pooled(cls, parts: dict[str, Self]) -> Self:
        """Of several data sets, by name."""
        sources = {
            f"{kind}, {name}": source
            for name, part in parts.items()
            for kind, source in part.sources.items()
        }
        labels = {part.label for part in parts.values()}
        label = labels.pop() if len(labels) == 1 else ""  # otherwise the notices name each
        notices = [f"{name}: {line}" for name, part in parts.items() for line in part.notices]
        result = Sources({name: part.result for name, part in parts.items()})
        return cls(
            result, sources, label, notices, provenance=next(iter(parts.values())).provenance
        )

    def plan_width(self, width: float | None) -> None:
        if width is None:
            return
        pcc: Any = baseline_of(self.result).pcc
        # The interval's end nearer one half needs more rows than the estimate does.
        cautious = 0.5 if pcc.lower is None else min(max(0.5, pcc.lower), pcc.upper)
        rows = rows_needed(width, cautious)
        most = rows_needed(width)
        self.fields["rows_needed"] = {"width": width, "pcc": cautious, "rows": rows, "most": most}
        line = (
            f"A 95% PCC interval {width:g} wide needs {rows:,} independent test rows if the PCC "
            f"is {cautious:.3f}, the most demanding value in the interval above, and never more "
            f"than {most:,}."
        )
        self.sections.append(Section("Test rows needed", [line]))

    def deliver(self, output: Output) -> None:
        result = self.result
        curve = self.curve
        full = output.full
        converged = result.converged and (curve is None or curve.converged)
        if output.report:  # first, so that a closed pipe does not cost the page
            from bayes_pp.report import write_report

            provenance = {"Command": shlex.join(["bayes-pp", *sys.argv[1:]])}
            provenance |= {name: _fingerprint(*source) for name, source in self.sources.items()}
            provenance |= {"Reading": as_flags(" ".join(self.notices))} if self.notices else {}
            provenance |= {"Label": self.label} if self.label else {}
            provenance |= self.provenance
            write_report(
                result,
                output.report,
                provenance=provenance,
                curve=curve,
                reword=as_flags,
                **self.rows,
            )
        sections = result.sections(full) + self.sections + (curve.sections(full) if curve else [])
        if output.json:
            fields: dict[str, Any] = {"label": self.label} if self.label else {}
            fields |= result.to_dict(full) | self.fields
            fields["notices"] = self.notices
            fields |= {"learning_curve": curve.to_dict(full)} if curve else {}
            terminal.show_json(fields | {"converged": converged})
        else:
            opening = [Section(lines=[f"Predicting {self.label!r}."])] if self.label else []
            terminal.show(opening + sections)
        if output.report:
            terminal.note(f"\nWrote {output.report}.")
        if not converged:
            terminal.stop_unconverged()


def _fingerprint(source: str, columns: list[Any]) -> str:
    if Path(source).is_file():
        with Path(source).open("rb") as file:
            return f"{source}, SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}"
    read = pd.concat(columns, axis=1).to_csv(index=False, lineterminator="\n")
    name = "standard input" if source == "-" else source
    return f"{name}, SHA-256 of the values read {hashlib.sha256(read.encode()).hexdigest()}"
