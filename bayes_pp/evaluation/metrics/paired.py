"""The difference between two rules on the same rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_pp.core.codes import json_label
from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.estimates import LEVEL, Estimate, share_difference
from bayes_pp.evaluation.metrics.losses import UNSEEN, RowLoss, has_few_errors, mean_loss
from bayes_pp.evaluation.metrics.names import LOWER_IS_BETTER, TITLES, capitalised
from bayes_pp.evaluation.metrics.predictions import DIFFERENCE_SHARE, Predictions
from bayes_pp.evaluation.text import percent

SURE = (1 + LEVEL) / 2
DISAGREEMENT_PRIOR = 0.5
IDENTICAL = "the two rules give the same probabilities"


def pcc_difference(first: Predictions, second: Predictions) -> Estimate:
    """From a Dirichlet over three kinds of row: only the first right, only the second, the rest."""
    gains = first.correct.astype(float) - second.correct
    noisier = max(first, second, key=lambda held: held.reuse)
    size = noisier.effective_size(np.ones(len(gains)), gains, share=DIFFERENCE_SHARE)
    net = np.bincount(first.rows, gains) * size / len(gains)
    won, lost = float(net[net > 0].sum()), float(-net[net < 0].sum())
    posterior = share_difference(
        won + DISAGREEMENT_PRIOR, lost + DISAGREEMENT_PRIOR, size - won - lost + 1
    )
    return Estimate(float(gains.mean()), posterior, "eti")


def loss_difference(
    held: Predictions, loss: RowLoss, first: Floats, second: Floats, shares: Floats | None = None
) -> Estimate:
    """The mean loss of the `first` probabilities of these rows, less that of the `second`.

    A pseudo-row stands for the most that each rule could have lost to the other under any label.
    That guards against a sharp rule whose rare, huge losses are not among the test rows, and
    costs a cautious rule little, since it has none to hide.
    """
    possible = loss(first) - loss(second)
    if np.abs(possible).max() < 1e-9:
        return Estimate(0.0, withheld=IDENTICAL)
    gaps = possible[np.arange(len(possible)), held.truth]
    lowest, highest = (held.unit_means(end(possible, axis=1))[0] for end in (np.min, np.max))
    if not has_few_errors(held, first, second):
        # Enough errors show their size, and a label that both rules rule out is no risk to either.
        reach = UNSEEN * np.abs(held.unit_means(gaps)[0]).max()
        lowest, highest = lowest.clip(min=-reach), highest.clip(max=reach)
    # Rules that are sure of every test row may still part on a doubtful one.
    doubt = loss(np.full((1, 2), 0.5))[0, 0]
    # Where a group's rows differ, one odd row moves the group's mean that much less.
    ones = np.ones(len(gaps))
    scaled = gaps / (2 * gaps.std() or 1)
    alike = held.effective_size(ones) / held.effective_size(ones, scaled)
    prior = [(alike * end, 0.5) for end in (min(lowest.min(), -doubt), max(highest.max(), doubt))]
    return replace(mean_loss(held, gaps, prior, shares), kind="eti")


def observed_lead(
    held: Predictions, loss: RowLoss, first: Floats, second: Floats, shares: Floats | None
) -> int | None:
    """On how many rows the rule of lower mean loss leads, if it would win without the guard."""
    gaps = (loss(first) - loss(second))[np.arange(len(first)), held.truth]
    unguarded = mean_loss(held, gaps, [(0, 0.5), (0, 0.5)], shares)
    below = np.mean(unguarded.draws < 0)
    if unguarded.estimate is None or unguarded.withheld or max(below, 1 - below) < SURE:
        return None
    return int(np.count_nonzero(np.bincount(held.rows, gaps) * unguarded.estimate > 0))


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference(Estimate):
    """The first rule's score less the second's, with an equal-tailed interval."""

    metric: str
    first: str
    second: str
    rope: float  # differences smaller than this are of no practical importance
    label: Any = None  # the class, for a metric of one class
    caveat: str | None = None  # why it cannot tell, where the test rows alone would

    @property
    def name(self) -> str:
        return f"{self.first} - {self.second}"

    @property
    def title(self) -> str:
        return TITLES[self.metric] + ("" if self.label is None else f" of {self.label}")

    @property
    def p_better(self) -> float | None:
        """The probability that the first rule is the better: higher PCC, lower loss, and so on."""
        gains = -self.draws if self.metric in LOWER_IS_BETTER else self.draws
        return None if self.withheld else float(np.mean(gains > 0) + np.mean(gains == 0) / 2)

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
        opening = f"{capitalised(self.title)}: {self.outcome}"
        if self.withheld:
            return f"{opening}, as {self.withheld}."
        return (
            f"{opening}. {self.name} = {' '.join(self.cells('+'))}, "
            f"P({self.first} is better) = {percent(self.p_better)}."
            + (f" {self.caveat}" if self.caveat else "")
        )

    def to_dict(self) -> dict[str, Any]:
        names = "metric", "first", "second", "p_better", "p_equivalent", "rope", "winner", "verdict"
        label = {} if self.label is None else {"class_label": json_label(self.label)}
        return {name: getattr(self, name) for name in names} | label | super().to_dict()
