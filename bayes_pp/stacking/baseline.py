"""How the rows of each class score when they are held out. A batch is compared with this."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayes_pp.core.density import normalise
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.statistics import rows_by_class

if TYPE_CHECKING:
    from bayes_pp.stacking.stack import Stack

MOST_CLASSES = 100
# A row is unusual if its atypicality for every class is above a level. The lower level finds an
# unknown class that is near a known one, or hidden by outliers in training.
LEVELS = np.array([0.95, 0.8])
FEWEST_SUBJECTS = 3  # in a cell, so that a saved model holds no row's own scores
MOST_CELLS = 150  # shared among the classes
MOST_ROWS = 300  # of a class, that a single model scores
LINEAR_UP_TO = 4.0  # log odds; stronger evidence is seldom as strong as a model says


@dataclass(frozen=True)
class Baseline(Saved, kind="baseline"):
    """A cell holds several subjects of one class, whose scores are alike."""

    STATE = {
        "scores": ("cell", "class_label"),
        "counts": ("cell", "class_label"),
        "unusual": ("level", "class_label"),
    }

    scores: Floats  # each cell's mean
    counts: Floats  # its subjects, under their class
    unusual: Floats  # the share of each class's rows that are unusual

    @classmethod
    def of(cls, logs: Floats, y: Integers, weights: Floats, atypicality: Floats) -> Self | None:
        """From (row, class) log likelihoods. The `weights` of a subject's rows sum to 1."""
        classes = logs.shape[1]
        totals = np.bincount(y, weights, classes)
        if classes > MOST_CLASSES or not totals.all() or np.isnan(logs).any():
            return None
        scores = as_scores(logs)
        order = np.lexsort((scores[np.arange(len(y)), y], y))
        ranks = np.empty(len(y))
        ranks[order] = weights[order].cumsum() - weights[order] / 2
        quantiles = (ranks - (totals.cumsum() - totals)[y]) / totals[y]
        sizes = (totals // FEWEST_SUBJECTS).clip(1, MOST_CELLS // classes + 3)
        cells = (sizes.cumsum() - sizes)[y] + np.floor(quantiles * sizes[y])
        means, counts, cells = cell_means(scores, weights, cells)
        by_class = np.zeros_like(means)
        by_class[cells, y] = counts[cells]
        unusual = [np.bincount(y, weights * (atypicality > level)) for level in LEVELS]
        return cls(means, by_class, unusual / totals)


class SingleBaseline:
    """That of a single model. It would cost as much as the fit, so it waits until it is needed.

    Until then it holds some training rows. A copy or a pickle holds only the result.
    """

    def __init__(self, stack: "Stack", rows: Rows, groups: Integers | None) -> None:
        chosen = np.arange(len(rows))
        if len(rows) > MOST_ROWS and len(rows.labels) <= MOST_CLASSES:
            by_class = rows_by_class(rows.y, len(rows.labels))
            chosen = np.concatenate([own[:: len(own) // MOST_ROWS + 1] for own in by_class])
        chosen = chosen[: MOST_ROWS * MOST_CLASSES]
        replicates = 1 if groups is None else np.bincount(groups)[groups[chosen]]
        self._pending = stack, rows.take(chosen), replicates

    def __getstate__(self) -> dict[str, Baseline | None]:
        return {"value": self.value}

    @cached_property
    def value(self) -> Baseline | None:
        """The model is not refitted.

        Leaving a row out lowers its log density in its own class by about the posterior variance of
        that, as in WAIC (Watanabe, 2010). Leaving its subject out does so once for each replicate.
        """
        stack, rows, replicates = self._pending
        if len(rows.labels) > MOST_CLASSES:
            return None
        seen = rows.unlabelled
        own = rows.y, np.arange(len(rows))
        logs = stack.log_likelihood(seen)
        logs[own] -= replicates * stack.density.variance(seen)[0][own]
        weights = rows.frequencies / replicates
        found = Baseline.of(logs.T, rows.y, weights, least_atypicality(stack, seen))
        # A fit's own rows seem more typical than new ones, which may reach the nominal rate.
        return found and replace(found, unusual=np.maximum(found.unusual, 1 - LEVELS[:, None]))


def least_atypicality(stack: "Stack", rows: Observations) -> Floats:
    """(row,) over the classes; -1 if a density of the user's own cannot simulate."""
    try:
        return stack.atypicality(rows).min(axis=0)
    except InputError:
        return np.full(len(rows), -1.0)


def as_scores(logs: Floats) -> Floats:
    """(row, class) probabilities under equal class priors, with strong evidence damped."""
    below_best = (logs - logs.max(axis=1, keepdims=True)).clip(-1e3)
    return normalise(LINEAR_UP_TO * np.arcsinh(below_best.T / LINEAR_UP_TO), np.ones(1)).T


def cell_means(scores: Floats, weights: Floats, keys: Floats) -> tuple[Floats, Floats, Integers]:
    """The mean scores and total weight of the rows of each key, and each row's cell."""
    cells = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount(cells, weights)
    sums = np.column_stack([np.bincount(cells, weights * column) for column in scores.T])
    return sums / counts[:, None], counts, cells
