"""Differences between two rules that are taken row by row."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_pp.evaluation.metrics.estimates import LEVEL, Estimate, share_difference
from bayes_pp.evaluation.metrics.losses import UNSEEN, RowLoss, has_few_errors, mean_loss
from bayes_pp.evaluation.metrics.predictions import DIFFERENCE_CORRECTION, Predictions

SURE = (1 + LEVEL) / 2  # the posterior probability that a verdict needs
DISAGREEMENT_PRIOR = 0.5
IDENTICAL = "the two rules give the same probabilities"


def same_costs(*rules: Any) -> bool:
    first = rules[0].costs
    return first is not None and all(np.array_equal(first, each.costs) for each in rules)


def pcc_difference(first: Predictions, second: Predictions) -> Estimate:
    """From a Dirichlet over three kinds of row: only the first right, only the second, the rest."""
    gains = first.correct.astype(float) - second.correct
    noisier = max(first, second, key=lambda held: held.test_to_train)
    size = noisier.effective_size(np.ones(len(gains)), gains, correction=DIFFERENCE_CORRECTION)
    net = np.bincount(first.rows, gains) * size / len(gains)
    won = net[net > 0].sum()
    lost = -net[net < 0].sum()
    posterior = share_difference(
        won + DISAGREEMENT_PRIOR, lost + DISAGREEMENT_PRIOR, size - won - lost + 1
    )
    return Estimate(float(gains.mean()), posterior, "eti")


def loss_difference(first: Predictions, second: Predictions, loss: RowLoss) -> Estimate:
    """The first rule's mean loss less the second's, by a Bayesian bootstrap of the rows.

    A pseudo-row stands for the most that each rule could have lost to the other under any label.
    That guards against a sharp rule whose rare, huge losses are not among the test rows, and
    costs a cautious rule little, since it has none to hide.
    """
    possible = loss(first.probabilities) - loss(second.probabilities)
    if np.abs(possible).max() < 1e-9:
        return Estimate(0.0, withheld=IDENTICAL)
    observed = first.of_truth(possible)
    lowest = first.unit_means(possible.min(axis=1))[0].min()
    highest = first.unit_means(possible.max(axis=1))[0].max()
    if not has_few_errors(first, second):
        # Enough errors show their size, and a label that both rules rule out is no risk to either.
        reach = UNSEEN * np.abs(first.unit_means(observed)[0]).max()
        lowest = max(lowest, -reach)
        highest = min(highest, reach)
    # Rules that are sure of every test row may still part on a doubtful one.
    even_guess = loss(np.full((1, 2), 0.5))[0, 0]
    # Where a group's rows differ, one odd row moves the group's mean that much less.
    ones = np.ones(len(observed))
    scaled = observed / (2 * observed.std() or 1)
    alike = first.effective_size(ones) / first.effective_size(ones, scaled)
    prior = [(alike * min(lowest, -even_guess), 0.5), (alike * max(highest, even_guess), 0.5)]
    return replace(mean_loss(first, observed, prior), kind="eti")


def rows_ahead(first: Predictions, second: Predictions, loss: RowLoss) -> int | None:
    """On how many rows the rule of lower mean loss leads, if it would win without the guard."""
    observed = first.of_truth(loss(first.probabilities) - loss(second.probabilities))
    unguarded = mean_loss(first, observed, [(0, 0.5), (0, 0.5)])
    leads = np.sign(unguarded.estimate or 0)
    if np.mean(leads * unguarded.draws > 0) < SURE:
        return None
    return int(np.count_nonzero(leads * np.bincount(first.rows, observed) > 0))
