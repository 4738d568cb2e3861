"""Several rules on the same rows."""

from typing import Any

from bayes_pp.core.codes import json_label
from bayes_pp.core.wording import option
from bayes_pp.evaluation.metrics import paired
from bayes_pp.evaluation.results import comparison_tables, wording
from bayes_pp.evaluation.results.contest import Contest
from bayes_pp.evaluation.results.draws import Variable
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.text import Section


def _by_rule(lines: dict[str, list[str]]) -> list[str]:
    """A line that holds for every rule stands once; the others name their rule."""
    shared = [
        line for line in next(iter(lines.values())) if all(line in own for own in lines.values())
    ]
    return shared + [
        f"{name}: {line}" for name, own in lines.items() for line in own if line not in shared
    ]


class Comparison(Contest, Result):
    """Paired differences between rules. The first rule that could be fitted is the baseline."""

    @property
    def headline(self) -> str:
        retrained = any(each.retrained for each in self.evaluations.values())
        return f"{self.verdict} {wording.RETRAINED}" if retrained else self.verdict

    @property
    def warnings(self) -> list[str]:
        named = self.evaluations.items()
        return [f"{name}: {line}" for name, each in named for line in each.warnings]

    @property
    def notes(self) -> list[str]:
        lines = [f"{name} could not be fitted: {why}" for name, why in self.failures.items()]
        rules = self.evaluations.values()
        if any(each.answered is not None for each in rules):
            lines.append(
                "In a difference of PCC, a declined row counts as not correct. In the other "
                "differences between decisions, it does not count."
            )
        if self.decisive != "expected_cost" and any(
            e.costs is not None and e.decides for e in rules
        ):
            lines.append(f"The rules' costs differ. For a verdict on cost, give {option('costs')}.")
        return lines + _by_rule({name: each.notes for name, each in self.evaluations.items()})

    def _context(self) -> list[str]:
        scope = "the methods" if self.design.subject == "method" else "these fitted rules"
        decisions = {
            name: [*filter(None, [wording.decision(each)])]
            for name, each in self.evaluations.items()
        }
        for name, each in self.evaluations.items():
            if each.decides and each.positive is not None:
                decisions[name].insert(0, wording.cut_off(each))
        return [
            *wording.setting(self[self.baseline]),
            *_by_rule(decisions),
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
            "decisive": self.decisive,
            "speaks_of": f"{self.design.subject}s",
            "rules": {
                name: fields | {"log_loss": self[name].log_loss.to_dict()}
                for name, fields in rules.items()
            },
            "failures": self.failures,
            "differences": [
                pair.to_dict()
                for metric in self.compared(full)
                for pair in self.differences(metric, True)
            ],
            "disagreements": [
                {key: json_label(found[key]) for key in ("row", "truth")}
                | {"predicted": {k: json_label(v) for k, v in found["predicted"].items()}}
                for found in self.disagreements()
            ],
        }

    def _variables(self, full: bool) -> list[Variable]:
        names = [pair.name for pair in self.differences(self.decisive, full)]
        return [
            Variable(f"{metric}_difference", self.differences(metric, full), {"pair": names})
            for metric in self.compared(full)
        ]


def rules_of(result: Evaluation | Comparison, alone: str = "") -> dict[str, Evaluation]:
    """The rules of either kind of result, by name. A lone one is called `alone`."""
    return result.evaluations if isinstance(result, Comparison) else {alone: result}
