"""Several rules on the same rows: paired differences, the winner and the disagreements."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bayes_pp.core.codes import json_label
from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.types import Integers
from bayes_pp.evaluation.metrics import paired
from bayes_pp.evaluation.metrics.curves import Curve, net_benefit
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.results import tables, wording
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.splits.design import Design

DEFAULT_ROPE = 0.01


def check_rope(rope: float) -> None:
    if not (isinstance(rope, int | float) and 0 <= rope < 1):
        raise InputError(
            f"`rope` is {rope!r}. Give the largest negligible difference, such as 0.01."
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference(Estimate):
    """One rule's metric less another's on the same rows: an `Estimate` with equal tails.

    Attributes
    ----------
    metric, first, second : str
        The names of the metric and of the two rules.
    rope : float
        The region of practical equivalence: smaller differences are of no importance.
    label : optional
        The class, for a metric of one class.
    rows_ahead : tuple of int, optional
        If only the guard against unseen large losses prevents a verdict: on how many rows the
        leading rule has the lower loss, and out of how many.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
    >>> pair = result.difference("new", "old")
    >>> pair
    0.300 [0.207, 0.387]
    """

    metric: str
    first: str
    second: str
    rope: float
    label: Any = None
    rows_ahead: tuple[int, int] | None = None

    @property
    def name(self) -> str:
        """Which rule is subtracted from which.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> pair.name
        'new - old'
        """
        return f"{self.first} - {self.second}"

    @property
    def title(self) -> str:
        """The metric in words.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> pair.title
        'PCC'
        """
        return METRICS[self.metric].title + ("" if self.label is None else f" of {self.label}")

    @property
    def p_better(self) -> float | None:
        """The posterior probability that the first rule is the better (higher PCC, lower loss).

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> round(pair.p_better, 3)
        1.0
        """
        gains = -self.draws if METRICS[self.metric].lower_is_better else self.draws
        return None if self.withheld else float(np.mean(gains > 0) + np.mean(gains == 0) / 2)

    @property
    def p_equivalent(self) -> float | None:
        """The posterior probability that the difference lies within `rope` of 0.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> round(pair.p_equivalent, 3)
        0.0
        """
        return None if self.withheld else float(np.mean(np.abs(self.draws) <= self.rope))

    @property
    def winner(self) -> str | None:
        """The rule that is the better with a probability of 97.5%, or None.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> pair.winner
        'new'
        """
        chance = self.p_better
        if chance is None or max(chance, 1 - chance) < paired.SURE:
            return None
        return self.first if chance > 0.5 else self.second

    @property
    def outcome(self) -> str:
        """The verdict in a few words.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> pair.outcome
        'new is better'
        """
        return wording.outcome(self)

    @property
    def verdict(self) -> str:
        """The verdict with its evidence.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> pair.verdict
        'PCC: new is better. new - old = +0.300 [+0.207, +0.387], P(new is better) = >99.9%.'
        """
        return wording.pair_verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """The difference, its probabilities and its verdict, as strict JSON values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> pair = result.difference("new", "old")
        >>> pair.to_dict()["winner"]
        'new'
        """
        names = "metric", "first", "second", "p_better", "p_equivalent", "rope", "winner", "verdict"
        label = {} if self.label is None else {"class_label": json_label(self.label)}
        return {name: getattr(self, name) for name in names} | label | super().to_dict()


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Paired differences between rules: the result of `compare`, and of `score` with a dict.

    `result[name]` is one rule's `Evaluation`.

    Attributes
    ----------
    evaluations : dict of {name: Evaluation}
        The rules that could be fitted.
    failures : dict of {name: str}
        Why the others could not.
    rope : float
        The largest difference in PCC that is of no importance. Each `Difference` has its own, a
        multiple of this.
    by : Sources or None
        With `by=`, each subgroup's own `Comparison`.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
    >>> result["new"].pcc
    0.900 [0.831, 0.949]
    """

    evaluations: dict[str, Evaluation]
    failures: dict[str, str]
    rope: float
    by: Any = None
    _known: dict[tuple, Difference] = field(default_factory=dict)

    @property
    def baseline(self) -> str:
        """The first rule that could be fitted, which is subtracted from the others.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.baseline
        'old'
        """
        return next(iter(self.evaluations))

    @property
    def design(self) -> Design:
        """How the rows were divided, which is the same for every rule.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.design.kind
        'predictions'
        """
        return self[self.baseline].design

    def __getitem__(self, name: str) -> Evaluation:
        if name in self.failures:
            raise InputError(f"{name!r} could not be fitted: {self.failures[name]}")
        if name not in self.evaluations:
            raise InputError(f"There is no rule {name!r}. {suggestion(name, self.evaluations)}")
        return self.evaluations[name]

    def difference(
        self, first: str, second: str, metric: str = "pcc", label: Any = None
    ) -> Difference:
        """The first rule's metric less the second's.

        In a difference of PCC, a declined row counts as not correct. The other differences between
        decisions are among each rule's answered rows.

        Parameters
        ----------
        first, second : str
            The rules' names.
        metric : str
            Any metric of an `Evaluation`.
        label : optional
            The class, for recall, precision and F1. By default the positive one.

        Returns
        -------
        Difference

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.difference("new", "old", "recall", label=1)
        0.750 [0.563, 0.841]
        """
        key = first, second, metric, label
        if key not in self._known:
            self._known[key] = self._subtract(*key)
        return self._known[key]

    def differences(
        self, metric: str = "pcc", full: bool = False, label: Any = None
    ) -> list[Difference]:
        """Each rule less the baseline.

        Parameters
        ----------
        metric, label
            As in `difference`.
        full : bool
            Take each rule less every rule before it.

        Returns
        -------
        list of Difference

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.differences()
        [0.300 [0.207, 0.387]]
        """
        return [
            self.difference(later, earlier, metric, label)
            for earlier, later in combinations(self.evaluations, 2)
            if full or earlier == self.baseline
        ]

    def net_benefit_difference(self, first: str, second: str) -> Curve:
        """The first rule's net benefit less the second's, at each threshold.

        Parameters
        ----------
        first, second : str
            The rules' names.

        Returns
        -------
        Curve
            Its `band` has the paired interval at each round threshold.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, {"old": [0.4] * 100, "new": risk})
        >>> round(result.net_benefit_difference("new", "old").band[0.2].estimate, 3)
        0.11
        """
        one, other = self[first], self[second]
        if not (one._curves and other._curves) or one.direction:
            raise InputError(
                "Net benefit needs probabilities from both rules, and test rows both of a "
                "`positive` class and of another."
            )
        return net_benefit(one._curves.held, other._curves.held)

    @property
    def decisive(self) -> str:
        """The metric that names the winner.

        It is the first that applies of "expected_cost", "auc" (for markers), "pcc_at_prevalence"
        and "pcc".

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.decisive
        'pcc'
        """
        rules = list(self.evaluations.values())
        if all(each.decides for each in rules) and paired.same_costs(*rules):
            return "expected_cost"
        if rules[0].direction:
            return "auc"
        return "pcc" if rules[0].prevalence is None else "pcc_at_prevalence"

    @property
    def metrics(self) -> list[str]:
        """The main metrics, which stand in the table of rules. The first is the decisive one.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.metrics
        ['pcc']
        """
        return self.compared()

    def compared(self, full: bool = False) -> list[str]:
        """The metrics whose differences are shown: the decisive one, and those that two rules have.

        Parameters
        ----------
        full : bool
            Also those that are shown only on request.

        Returns
        -------
        list of str

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.compared(full=True)
        ['pcc', 'balanced_accuracy', 'kappa']
        """
        rules = self.evaluations.values()
        shown = [name for each in rules for name in each.metrics(full)]
        wanted = {"always": True, "full": full, "decisive": False}
        names = [
            name
            for name, metric in METRICS.items()
            if shown.count(name) > 1 and wanted[metric.compared]
        ]
        if sum(each.predictions.proba is not None for each in rules) > 1:
            names.append("log_loss")
        return list(dict.fromkeys([self.decisive, *names]))

    @property
    def winner(self) -> str | None:
        """The rule that is surely better than every other on the decisive metric, or None.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.winner
        'new'
        """
        beaten = self.beaten(self.decisive)
        return next((rule for rule in beaten if 0 < len(beaten[rule]) == len(beaten) - 1), None)

    @property
    def verdict(self) -> str:
        """The verdict on the decisive metric; and on log loss too, where only that can tell.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.verdict
        'PCC: new is better. new - old = +0.300 [+0.207, +0.387], P(new is better) = >99.9%.'
        """
        return wording.verdict(self)

    @property
    def n_disagreements(self) -> int:
        """The number of rows on which the rules decide differently.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.n_disagreements
        30
        """
        return len(self._disputed)

    def disagreements(self, most: int | None = None) -> list[dict[str, Any]]:
        """The rows on which the rules decide differently.

        Parameters
        ----------
        most : int, optional
            List only so many.

        Returns
        -------
        list of dict
            "row" is the value of a named pandas index, or else the position from 0. A declined
            row is predicted as None.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.disagreements(1)
        [{'row': 0, 'truth': 1, 'predicted': {'old': 0, 'new': 1}}]
        """
        held = self[self.baseline].predictions
        entries = self._disputed[:most]
        rows = held.rows[entries]
        names = rows if held.index is None else held.index[rows]
        labels = [*held.labels, None]  # a declined row has the position -1
        return [
            {
                "row": row,
                "truth": labels[held.truth[entry]],
                "predicted": {
                    name: labels[each.predictions.predicted[entry]]
                    for name, each in self.evaluations.items()
                },
            }
            for entry, row in zip(entries, names.tolist(), strict=True)
        ]

    @property
    def headline(self) -> str:
        retrained = any(each.retrained for each in self.evaluations.values())
        answer = self.by.headline if self.by and self.by.leads else self.verdict
        return f"{answer} {wording.RETRAINED}" if retrained else answer

    @property
    def warnings(self) -> list[str]:
        named = self.evaluations.items()
        return [f"{name}: {line}" for name, each in named for line in each.warnings]

    @property
    def notes(self) -> list[str]:
        return wording.comparison_notes(self)

    def _subtract(self, first: str, second: str, name: str, label: Any) -> Difference:
        one, other = self[first], self[second]
        one.metric(name, label)  # refuses an unknown metric or label
        metric = METRICS[name]
        rope = self.rope * metric.margin
        if name == "expected_cost" and one.costs is not None:
            regrets = one.costs - one.costs.min(axis=1, keepdims=True)
            rope *= float(min(regrets[regrets > 0], default=1))
        if metric.by_class and label is None:
            label = one.positive
        found = vars(metric.subtract(one, other, label))
        pair = Difference(**found, metric=name, first=first, second=second, rope=rope, label=label)
        if metric.row_loss and not pair.withheld and pair.outcome == wording.UNDECIDED:
            rows = paired.rows_ahead(one.predictions, other.predictions, metric.row_loss)
            return replace(pair, rows_ahead=(rows, one.n_test) if rows else None)
        return pair

    def beaten(self, metric: str) -> dict[str, list[str]]:
        """For each rule, those that it beats on a metric with a probability of 97.5%.

        Parameters
        ----------
        metric : str
            An overall metric of `Evaluation`.

        Returns
        -------
        dict
            For each rule's name, the names of those that it beats.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> result = score(truth, {"old": [0] * 100, "new": [1] * 30 + [0] * 70})
        >>> result.beaten("pcc")
        {'old': [], 'new': ['old']}
        """
        beaten: dict[str, list[str]] = {rule: [] for rule in self.evaluations}
        for pair in self.differences(metric, full=True):
            if pair.winner is not None:
                loser = pair.first if pair.winner == pair.second else pair.second
                beaten[pair.winner].append(loser)
        return beaten

    @cached_property
    def _disputed(self) -> Integers:
        """The first entry of each row on which the decisions differ."""
        held = [each.predictions for each in self.evaluations.values()]
        differ = np.any([each.predicted != held[0].predicted for each in held], axis=0)
        entries = np.flatnonzero(differ & all(each.decides for each in held))
        return entries[np.unique(held[0].rows[entries], return_index=True)[1]]

    _DIMS = ("pair",)
    _context = wording.comparison_context
    _details = tables.of_comparison

    def _fields(self, full: bool) -> dict[str, Any]:
        fields = self[self.baseline]._named("features", "labels", "n_train", "n_test", "design")
        fields |= self._named("verdict", "winner", "decisive")
        if full and (curves := tables.net_benefit_differences(self)):
            fields["net_benefit_differences"] = curves
        return fields | {
            "speaks_of": f"{self.design.subject}s",
            "rules": {
                name: each._content(full) | {"log_loss": each.log_loss}
                for name, each in self.evaluations.items()
            },
            "failures": self.failures,
            "differences": [
                pair for metric in self.compared(full) for pair in self.differences(metric, True)
            ],
            "disagreements": self.disagreements(),
        }

    def _variables(self, full: bool) -> dict[str, Any]:
        return {
            f"{metric}_difference": {pair.name: pair for pair in self.differences(metric, full)}
            for metric in self.compared(full)
        }


def require_fitted(*results: Comparison) -> None:
    if not any(each.evaluations for each in results):
        reasons = " ".join(dict.fromkeys(results[-1].failures.values()))
        raise InputError(f"No rule could be fitted. {reasons}")


def baseline_of(result: Evaluation | Comparison) -> Evaluation:
    """A comparison's first rule, or the evaluation itself."""
    return result[result.baseline] if isinstance(result, Comparison) else result


def rules_of(result: Evaluation | Comparison, alone: str = "") -> dict[str, Evaluation]:
    """The rules of either kind of result, by name. A lone one is called `alone`."""
    return result.evaluations if isinstance(result, Comparison) else {alone: result}
