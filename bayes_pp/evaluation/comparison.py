"""Several rules on the same rows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.evaluation import paired, wording
from bayes_pp.evaluation.content import Result, Section, Table, count, percent
from bayes_pp.evaluation.design import Design
from bayes_pp.evaluation.draws import Variable
from bayes_pp.evaluation.labels import json_label
from bayes_pp.evaluation.paired import METRIC_NAMES, Difference, Metric
from bayes_pp.evaluation.result import Evaluation

DEFAULT_ROPE = 0.01
MOST_LISTED_IN_FULL = 200


def check_rope(rope: float) -> None:
    if not (isinstance(rope, int | float) and 0 <= rope < 1):
        raise InputError(f"rope is {rope!r}. Give the largest negligible difference, such as 0.01.")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Paired differences between rules. The first rule that could be fitted is the baseline."""

    evaluations: dict[str, Evaluation]
    failures: dict[str, str]  # why a rule could not be fitted
    rope: float
    _known: dict[tuple[str, str, Metric], Difference] = field(default_factory=dict)

    @property
    def baseline(self) -> str:
        return next(iter(self.evaluations))

    @property
    def design(self) -> Design:
        return self[self.baseline].design

    def __getitem__(self, name: str) -> Evaluation:
        if name in self.failures:
            raise InputError(f"{name!r} could not be fitted: {self.failures[name]}")
        if name not in self.evaluations:
            raise InputError(f"There is no rule {name!r}. {suggestion(name, self.evaluations)}")
        return self.evaluations[name]

    def nothing_fitted(self) -> InputError:
        reasons = " ".join(dict.fromkeys(self.failures.values()))
        return InputError(f"No rule could be fitted. {reasons}")

    def difference(self, first: str, second: str, metric: Metric = "pcc") -> Difference:
        """The first rule's "pcc" or "log_loss" less the second's."""
        if metric not in METRIC_NAMES:
            raise InputError(f"There is no metric {metric!r}. {suggestion(metric, METRIC_NAMES)}")
        if (first, second, metric) not in self._known:
            measure = paired.pcc_difference if metric == "pcc" else paired.log_loss_difference
            found = measure(self[first].predictions, self[second].predictions)
            self._known[first, second, metric] = Difference(
                **vars(found), metric=metric, first=first, second=second, rope=self.rope
            )
        return self._known[first, second, metric]

    def differences(self, metric: Metric = "pcc", full: bool = False) -> list[Difference]:
        """Each rule less the baseline, or with `full` less every rule before it."""
        return [
            self.difference(later, earlier, metric)
            for earlier, later in combinations(self.evaluations, 2)
            if full or earlier == self.baseline
        ]

    @property
    def metrics(self) -> list[Metric]:
        """Log loss is compared where at least two rules give probabilities."""
        able = sum(each.predictions.proba is not None for each in self.evaluations.values())
        return ["pcc", "log_loss"] if able > 1 else ["pcc"]

    @property
    def winner(self) -> str | None:
        """The rule whose PCC is surely above that of every other, if there is one."""
        winners = {pair.winner for pair in self._against_leader()}
        return self._leader() if winners == {self._leader()} else None

    def _leader(self) -> str:
        return max(self.evaluations, key=lambda name: self[name].n_correct)

    def _against_leader(self) -> list[Difference]:
        leader = self._leader()
        return [self.difference(leader, name) for name in self.evaluations if name != leader]

    @property
    def verdict(self) -> str:
        if len(self.evaluations) == 1:
            return f"Only {self.baseline} could be fitted, so there is nothing to compare."
        if len(self.evaluations) == 2:
            return self.differences()[0].verdict
        rules = count(len(self.evaluations), self.design.subject)
        if self.winner is not None:
            return f"PCC: {self.winner} is the best of the {rules}."
        beaten = ", ".join(pair.second for pair in self._against_leader() if pair.winner)
        partial = f", but {self._leader()} is better than {beaten}" if beaten else ""
        return f"PCC: cannot tell which of the {rules} is best{partial}."

    @cached_property
    def _disputed(self) -> Any:
        """The first entry of each row on which the decisions differ."""
        held = [each.predictions for each in self.evaluations.values()]
        differ = np.flatnonzero(np.any([e.predicted != held[0].predicted for e in held], axis=0))
        return differ[np.unique(held[0].rows[differ], return_index=True)[1]]

    def disagreements(self, most: int | None = None) -> list[dict[str, Any]]:
        """The rows on which the rules decide differently: name, truth and each decision."""
        held = self[self.baseline].predictions
        return [
            {
                "row": held.row_name(entry),
                "truth": held.label_at(held.truth[entry]),
                "predicted": {
                    name: held.label_at(each.predictions.predicted[entry])
                    for name, each in self.evaluations.items()
                },
            }
            for entry in self._disputed[:most]
        ]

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
        if len(self.evaluations) == 1:
            return [self._rules(full)]
        pairs = [self._pairs(metric, full) for metric in self.metrics]
        return [self._rules(full), *pairs, self._disagreements(full)]

    def _rules(self, full: bool) -> Section:
        rules = self.evaluations
        names = dict.fromkeys(name for each in rules.values() for name in each.metrics())
        names |= dict.fromkeys(self.metrics)
        shown = {
            rule: each.metrics() | {name: getattr(each, name) for name in self.metrics}
            for rule, each in rules.items()
        }
        rows = [
            [rule, f"{count(each.n_correct)} of {count(each.n_answered)}"]
            + [shown[rule].get(name, "-") for name in names]
            for rule, each in rules.items()
        ]
        rows += [[rule, "not fitted", *"-" * len(names)] for rule in self.failures]
        lines = wording.reasons(
            (f"{wording.TITLES[name]} of {rule}", value)
            for rule, values in shown.items()
            for name, value in values.items()
        )
        for rule, each in rules.items():
            described = [each.model] if full and each.model else []
            lines += [f"{rule}: {line}" for line in described + wording.sampling(each)]
        table = Table(["rule", "correct", *(wording.TITLES[name] for name in names)], rows)
        majority = self[self.baseline].majority_rate
        title = f"Each rule, with 95% intervals (the majority class scores {majority:.3f})"
        return Section(title, lines, table)

    def _pairs(self, metric: Metric, full: bool) -> Section:
        pairs = self.differences(metric, full)
        rows = [
            (
                pair.name,
                *pair.cells("+"),
                percent(pair.p_better),
                percent(pair.p_equivalent),
                pair.outcome,
            )
            for pair in pairs
        ]
        header = ["", "difference", "95% interval", "P(better)", "P(equivalent)", "verdict"]
        title = f"Paired differences in {METRIC_NAMES[metric]} (equivalent: within {self.rope:g})"
        missing = wording.reasons((pair.name, pair) for pair in pairs)
        return Section(title, missing, Table(header, rows))

    def _disagreements(self, full: bool) -> Section:
        total = len(self._disputed)
        if not total:
            return Section("Disagreements", ["The rules make the same decision on every row."])
        listed = self.disagreements(MOST_LISTED_IN_FULL if full else wording.MOST_LISTED)
        rows = [
            [found["row"], found["truth"]]
            + ["(declined)" if said is None else said for said in found["predicted"].values()]
            for found in listed
        ]
        more = [f"And {total - len(listed):,} more."] if total > len(listed) else []
        index = self[self.baseline].predictions.index
        table = Table(
            ["row (from 0)" if index is None else index.name, "truth", *self.evaluations], rows
        )
        return Section(f"The rules disagree on {count(total, 'row')}", more, table)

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
