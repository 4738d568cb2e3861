"""Several rules on the same rows."""

from typing import Any

from bayes_pp.core.codes import json_label
from bayes_pp.evaluation.metrics import paired
from bayes_pp.evaluation.results import comparison_tables
from bayes_pp.evaluation.results.contest import Contest
from bayes_pp.evaluation.results.draws import Variable
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.text import Section


class Comparison(Contest, Result):
    """Paired differences between rules. The first rule that could be fitted is the baseline."""

    @property
    def headline(self) -> str:
        return self.verdict

    @property
    def warnings(self) -> list[str]:
        named = self.evaluations.items()
        return [f"{name}: {line}" for name, each in named for line in each.warnings]

    @property
    def notes(self) -> list[str]:
        lines = [f"{name} could not be fitted: {why}" for name, why in self.failures.items()]
        if any(each.answered is not None for each in self.evaluations.values()):
            lines.append("In a difference of PCC, a declined row counts as not correct.")
        return lines + self[self.baseline].notes

    def _context(self) -> list[str]:
        scope = "the methods" if self.design.subject == "method" else "these fitted rules"
        return [
            self.design.describe(self[self.baseline].n_test),
            f"The verdicts speak of {scope}, and each needs a probability of {paired.SURE:.1%}.",
            *self.notes,
        ]

    def _details(self, full: bool) -> list[Section]:
        return comparison_tables.details(self, full)

    def _fields(self, full: bool) -> dict[str, Any]:
        rules = {name: each.to_dict(full) for name, each in self.evaluations.items()}
        shared = "features", "labels", "n_train", "n_test", "design"
        return {name: rules[self.baseline][name] for name in shared} | {
            "verdict": self.verdict,
            "winner": self.winner,
            "speaks_of": f"{self.design.subject}s",
            "rules": {
                name: fields | {"log_loss": self[name].log_loss.to_dict()}
                for name, fields in rules.items()
            },
            "failures": self.failures,
            "differences": [
                pair.to_dict() for metric in self.metrics for pair in self.differences(metric, True)
            ],
            "disagreements": [
                {key: json_label(found[key]) for key in ("row", "truth")}
                | {"predicted": {k: json_label(v) for k, v in found["predicted"].items()}}
                for found in self.disagreements()
            ],
        }

    def _variables(self, full: bool) -> list[Variable]:
        names = [pair.name for pair in self.differences("pcc", full)]
        return [
            Variable(f"{metric}_difference", self.differences(metric, full), {"pair": names})
            for metric in self.metrics
        ]
