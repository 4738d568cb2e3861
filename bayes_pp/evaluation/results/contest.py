"""The numbers of a comparison: paired differences, the winner and the disagreements."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import argument
from bayes_pp.evaluation.metrics import paired
from bayes_pp.evaluation.metrics.combining import combine
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.losses import ROW_LOSSES
from bayes_pp.evaluation.metrics.names import (
    BY_CLASS,
    DIAGNOSTIC,
    TITLES,
    capitalised,
)
from bayes_pp.evaluation.metrics.paired import Difference
from bayes_pp.evaluation.metrics.predictions import CLASS_SHARE, DIFFERENCE_SHARE, SCORE_SHARE
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.text import count

DEFAULT_ROPE = 0.01
# The share of cross-validation's correction that each metric has on its own. In a difference it is
# DIFFERENCE_SHARE: what shifts both rules' errors between the classes cancels.
OWN_SHARES = dict.fromkeys(["balanced_accuracy", "pcc_at_prevalence"], SCORE_SHARE) | dict.fromkeys(
    ["recall", "sensitivity", "specificity", "f1", "lr_positive", "lr_negative"], CLASS_SHARE
)


def check_rope(rope: float) -> None:
    if not (isinstance(rope, int | float) and 0 <= rope < 1):
        raise InputError(
            f"{argument('rope')} is {rope!r}. Give the largest negligible difference, such as 0.01."
        )


def _in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _same_costs(*rules: Evaluation) -> bool:
    first = rules[0].costs
    return first is not None and all(np.array_equal(first, each.costs) for each in rules)  # type: ignore[arg-type]


def _cheapest_error(costs: Floats | None) -> float:
    """The unit in which a difference of costs is negligible or not."""
    regrets = np.empty(0) if costs is None else costs - costs.min(axis=1, keepdims=True)
    return float(regrets[regrets > 0].min()) if regrets.any() else 1.0


def _subtract(one: Evaluation, other: Evaluation, metric: str, label: Any) -> Estimate:
    held = one.predictions, other.predictions
    if metric == "pcc" and label is None and one.decides and other.decides:
        return paired.pcc_difference(*held)
    own = [one.metric(metric, label), other.metric(metric, label)]
    if metric in ROW_LOSSES and all(each.estimate is not None for each in own):
        first, second = (cast(Floats, each.proba) for each in held)
        return paired.loss_difference(held[0], ROW_LOSSES[metric], first, second, one.shares)
    if metric == "expected_cost" and not _same_costs(one, other):
        return Estimate(None, withheld="the rules have no costs in common")
    names_winner = metric in ("expected_cost", "pcc_at_prevalence")
    if names_winner and not np.array_equal(held[0].answered, held[1].answered):
        # Each counts only its answered rows, so declining the hard ones would win.
        return Estimate(None, withheld="the rules decline different rows, and that has no price")
    if metric in OWN_SHARES and held[0].fits is not None and not (one.aim or other.aim):
        reuse = held[0].reuse * DIFFERENCE_SHARE / OWN_SHARES[metric]
        calm = (
            replace(each, predictions=replace(each.predictions, reuse=reuse))
            for each in (one, other)
        )
        own = [each.metric(metric, label) for each in calm]
    return combine(np.subtract, own[0], own[1], stepwise=metric != "auc")


@dataclass(frozen=True, eq=False, repr=False)
class Contest:
    """Paired differences between rules. The first rule that could be fitted is the baseline."""

    evaluations: dict[str, Evaluation]
    failures: dict[str, str]  # why a rule could not be fitted
    rope: float
    _known: dict[tuple[str, str, str, Any], Difference] = field(default_factory=dict)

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

    def difference(
        self, first: str, second: str, metric: str = "pcc", label: Any = None
    ) -> Difference:
        """The first rule's metric less the second's. `label` is for a metric of one class."""
        if (key := (first, second, metric, label)) not in self._known:
            one, other = self[first], self[second]
            found = _subtract(one, other, metric, label)
            rope = self.rope * (_cheapest_error(one.costs) if metric == "expected_cost" else 1)
            label = one.positive if label is None and metric in BY_CLASS else label
            pair = Difference(
                **vars(found), metric=metric, first=first, second=second, rope=rope, label=label
            )
            self._known[key] = replace(pair, caveat=self._caveat(pair))
        return self._known[key]

    def _caveat(self, pair: Difference) -> str | None:
        if pair.metric not in ROW_LOSSES or pair.withheld or pair.outcome != "cannot tell":
            return None
        one, other = self[pair.first], self[pair.second]
        first, second = (cast(Floats, each.predictions.proba) for each in (one, other))
        loss = ROW_LOSSES[pair.metric]
        rows = paired.observed_lead(one.predictions, loss, first, second, one.shares)
        if rows is None:
            return None
        leader = pair.first if (pair.estimate or 0) < 0 else pair.second
        trailer = pair.second if leader == pair.first else pair.first
        return (
            f"On {rows:,} of {count(one.n_test, 'row')} {leader} beats {trailer}, but the interval "
            "guards against a rare, large loss that these rows may lack."
        )

    def differences(
        self, metric: str = "pcc", full: bool = False, label: Any = None
    ) -> list[Difference]:
        """Each rule less the baseline, or with `full` less every rule before it."""
        return [
            self.difference(later, earlier, metric, label)
            for earlier, later in combinations(self.evaluations, 2)
            if full or earlier == self.baseline
        ]

    @property
    def decisive(self) -> str:
        """The metric that answers the user's question, and so names the winner."""
        rules = list(self.evaluations.values())
        if all(each.decides for each in rules) and _same_costs(*rules):
            return "expected_cost"
        if rules[0].direction:
            return "auc"
        return "pcc" if rules[0].prevalence is None else "pcc_at_prevalence"

    @property
    def metrics(self) -> list[str]:
        return self.compared()

    def compared(self, full: bool = False) -> list[str]:
        """The metrics that are shown as differences: those that at least two rules have."""
        own = [[*each.metrics(full)] for each in self.evaluations.values()]
        shared = [name for name in TITLES if sum(name in names for names in own) > 1]
        left_out = {"answered", "expected_cost", *(() if full else DIAGNOSTIC[2:])}
        names = [self.decisive, *(name for name in shared if name not in left_out)]
        able = sum(each.predictions.proba is not None for each in self.evaluations.values())
        return list(dict.fromkeys(names + ["log_loss"] * (able > 1)))

    @property
    def winner(self) -> str | None:
        """The rule that is surely better than every other on the decisive metric, if any."""
        return self._outstanding(best=True)

    def _outstanding(self, best: bool) -> str | None:
        """The best or the worst rule, if a verdict separates it from each of the others."""
        for rule in self.evaluations:
            others = [name for name in self.evaluations if name != rule]
            verdicts = (self.difference(rule, name, self.decisive).winner for name in others)
            wanted = [rule] * len(others) if best else others
            if others and all(map(operator.eq, verdicts, wanted)):
                return rule
        return None

    @property
    def verdict(self) -> str:
        """On the decisive metric; and on log loss too, where only that can tell."""
        if len(self.evaluations) == 1:
            return f"Only {self.baseline} could be fitted, so there is nothing to compare."
        undecided = self.winner is None and "log_loss" in self.metrics
        return " ".join([self._first_verdict(), *(self._on_log_loss() if undecided else [])])

    def _first_verdict(self) -> str:
        if len(self.evaluations) == 2:
            return self.differences(self.decisive)[0].verdict
        title = capitalised(TITLES[self.decisive])
        rules = count(len(self.evaluations), self.design.subject)
        if self.winner is not None:
            return f"{title}: {self.winner} is the best of the {rules}."
        worst = self._outstanding(best=False)
        partial = "" if worst is None else f", but {worst} is the worst"
        return f"{title}: cannot tell which of the {rules} is best{partial}."

    def _on_log_loss(self) -> list[str]:
        if len(self.evaluations) == 2:
            pair = self.differences("log_loss")[0]
            return [pair.verdict] if pair.winner or pair.caveat else []
        beaten = {
            rule: tuple(
                name
                for name in self.evaluations
                if name != rule and self.difference(rule, name, "log_loss").winner == rule
            )
            for rule in self.evaluations
        }
        clauses = []
        for losers in sorted(dict.fromkeys(filter(None, beaten.values())), key=len, reverse=True):
            winners = [rule for rule, own in beaten.items() if own == losers]
            verb = "is" if len(winners) == 1 else "are"
            clauses.append(f"{_in_words(winners)} {verb} better than {_in_words(losers)}")
        if clauses:
            return [f"Log loss: {'; '.join(clauses)}."]
        caveats = [pair.caveat for pair in self.differences("log_loss", True) if pair.caveat]
        return [f"Log loss: cannot tell. {caveat}" for caveat in caveats[:1]]

    @property
    def n_disagreements(self) -> int:
        return len(self._disputed)

    @cached_property
    def _disputed(self) -> Integers:
        """The first entry of each row on which the decisions differ."""
        held = [each.predictions for each in self.evaluations.values()]
        differ = np.flatnonzero(np.any([e.predicted != held[0].predicted for e in held], axis=0))
        differ = differ if all(each.decides for each in self.evaluations.values()) else differ[:0]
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
