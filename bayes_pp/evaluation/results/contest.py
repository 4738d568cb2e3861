"""The numbers of a comparison: paired differences, the winner and the disagreements."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.types import Integers
from bayes_pp.evaluation.metrics import paired
from bayes_pp.evaluation.metrics.paired import METRIC_NAMES, Difference, Metric
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.text import count

DEFAULT_ROPE = 0.01


def check_rope(rope: float) -> None:
    if not (isinstance(rope, int | float) and 0 <= rope < 1):
        raise InputError(f"rope is {rope!r}. Give the largest negligible difference, such as 0.01.")


@dataclass(frozen=True, eq=False, repr=False)
class Contest:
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
        return self._outstanding(max)

    def _outstanding(self, extreme: Callable[..., str]) -> str | None:
        """The best or the worst rule, if a verdict separates it from each of the others."""
        rule = extreme(self.evaluations, key=lambda name: self[name].n_correct)
        apart = [self.difference(rule, name).winner for name in self.evaluations if name != rule]
        return rule if apart and None not in apart else None

    @property
    def verdict(self) -> str:
        if len(self.evaluations) == 1:
            return f"Only {self.baseline} could be fitted, so there is nothing to compare."
        if len(self.evaluations) == 2:
            return self.differences()[0].verdict
        rules = count(len(self.evaluations), self.design.subject)
        if self.winner is not None:
            return f"PCC: {self.winner} is the best of the {rules}."
        worst = self._outstanding(min)
        partial = "" if worst is None else f", but {worst} is the worst"
        return f"PCC: cannot tell which of the {rules} is best{partial}."

    @property
    def n_disagreements(self) -> int:
        return len(self._disputed)

    @cached_property
    def _disputed(self) -> Integers:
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
