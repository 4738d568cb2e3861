"""The difference between two rules on the same rows."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayes_pp.evaluation.metrics.estimates import LEVEL, Estimate, dirichlet_mean, share_difference
from bayes_pp.evaluation.metrics.losses import UNSEEN, log_losses, too_few_errors, unseen
from bayes_pp.evaluation.metrics.predictions import DIFFERENCE_SHARE, Predictions
from bayes_pp.evaluation.text import percent

type Metric = Literal["pcc", "log_loss"]

METRIC_NAMES = {"pcc": "PCC", "log_loss": "log loss"}
SURE = (1 + LEVEL) / 2
DISAGREEMENT_PRIOR = 0.5
IDENTICAL = "the two rules give the same probabilities"


def pcc_difference(first: Predictions, second: Predictions) -> Estimate:
    """From a Dirichlet over three kinds of row: only the first right, only the second, the rest."""
    gains = first.correct.astype(float) - second.correct
    means, counts = first.unit_means(gains, share=DIFFERENCE_SHARE)
    won, lost = float(counts @ np.maximum(means, 0)), float(counts @ np.maximum(-means, 0))
    posterior = share_difference(
        won + DISAGREEMENT_PRIOR, lost + DISAGREEMENT_PRIOR, counts.sum() - won - lost + 1
    )
    return Estimate(float(gains.mean()), posterior, "eti")


def log_loss_difference(first: Predictions, second: Predictions) -> Estimate:
    if first.proba is None or second.proba is None:
        return Estimate(None, withheld="a rule gives no probabilities")
    own, other = log_losses(first, first.proba), log_losses(second, second.proba)
    gaps = own - other
    means, counts = first.unit_means(gaps, share=DIFFERENCE_SHARE)
    gap = float(np.abs(means).max())
    if gap < 1e-9:
        return Estimate(0.0, withheld=IDENTICAL)
    if reason := too_few_errors(first, first.proba, second.proba):
        return Estimate(float(gaps.mean()), withheld=reason)
    # A rule cannot lose by more than its own loss, but a few wide gaps may share a sign by chance.
    below, above = (np.clip(unseen(first, loss), gap, UNSEEN * gap).item() for loss in (other, own))
    posterior = dirichlet_mean(np.append(means, [-below, above]), np.append(counts, [0.5, 0.5]))
    return Estimate(float(gaps.mean()), posterior, "eti")


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference(Estimate):
    """The first rule's score less the second's, with an equal-tailed interval."""

    metric: Metric
    first: str
    second: str
    rope: float  # differences smaller than this are of no practical importance

    @property
    def name(self) -> str:
        return f"{self.first} - {self.second}"

    @property
    def p_better(self) -> float | None:
        """The probability that the first rule is the better: higher PCC, or lower log loss."""
        gains = self.draws if self.metric == "pcc" else -self.draws
        return None if self.withheld else float(np.mean(gains > 0))

    @property
    def p_equivalent(self) -> float | None:
        return None if self.withheld else float(np.mean(np.abs(self.draws) <= self.rope))

    @property
    def winner(self) -> str | None:
        chance = self.p_better
        if chance is None or max(chance, 1 - chance) < SURE:
            return None
        return self.first if chance > 0.5 else self.second

    @property
    def outcome(self) -> str:
        """The verdict in a few words."""
        if self.withheld == IDENTICAL:
            return "identical"
        equivalent = (self.p_equivalent or 0) >= SURE
        if self.winner is not None:
            return f"{self.winner} is {'negligibly ' * equivalent}better"
        return "practically equivalent" if equivalent else "cannot tell"

    @property
    def verdict(self) -> str:
        """The verdict in one line, with its evidence."""
        opening = f"{METRIC_NAMES[self.metric]}: {self.outcome}"
        if self.withheld:
            return f"{opening}, as {self.withheld}."
        return (
            f"{opening}. {self.name} = {' '.join(self.cells('+'))}, "
            f"P({self.first} is better) = {percent(self.p_better)}."
        )

    def to_dict(self) -> dict[str, Any]:
        names = "metric", "first", "second", "p_better", "p_equivalent", "rope", "winner", "verdict"
        return {name: getattr(self, name) for name in names} | super().to_dict()
