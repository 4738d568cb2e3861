"""One fold: what a fit says of its held-out rows when it is shown only some features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from bayes_pp.analysis.evidence import by_set, given, in_blocks
from bayes_pp.analysis.shapley import Coalitions
from bayes_pp.analysis.stepwise import forward_order
from bayes_pp.classifier.choice import exact_settings
from bayes_pp.classifier.decisions import cost_matrix, decide, fixed_class_prior
from bayes_pp.core.density import normalise
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.fitting import INNER_FOLDS, decisions, fit_rows
from bayes_pp.evaluation.metrics.losses import surprise
from bayes_pp.evaluation.splits.folds import inner_folds
from bayes_pp.evaluation.splits.sample import Sample
from bayes_pp.stacking.learning import fit_stack

MOST_RANKED = 50  # features in a fit; of more, those that separate best alone
LENGTHS = (*range(7), 8, 10, 13, 17, 25, 35, MOST_RANKED)  # of the lists that are tried
HOPELESS = 2  # standard errors behind, at which a length is given up early
FEWEST_ROWS = 30  # on which that is judged
PAIRS = 64  # of sets for Shapley values. Each fold draws its own, so their errors average out
PAIRS_PER_FEATURE = 4

type Length = int | None  # of a list of features; None stands for all


class Trial:
    """A fit to the rows `train`. Its probabilities are (row, label), of the rows `test`."""

    def __init__(self, unfitted: Any, sample: Sample, train: Integers, test: Integers, seed: int):
        rule = self.rule = fit_rows(unfitted, sample, train, seed)
        fitted = self.fitted = rule.fitted_
        self.training = fitted.rows(_safe_indexing(sample.X, train), sample.y[train], rule.missing)
        self.rows = fitted.observations(_safe_indexing(sample.X, test), rule.missing)
        self.truth = sample.codes[test]
        self.units = np.unique(sample.units[train], return_inverse=True)[1]
        self.groups = None if sample.groups is None else self.units
        self.order = forward_order(self.training, MOST_RANKED)
        self.plug_in = rule.rule == "plug-in"
        self.prior = fitted.stack.prior(fixed_class_prior(rule.class_prior, rule.classes_))
        self.to_labels = np.eye(len(sample.labels))[decisions(rule.classes_, sample.labels)]
        self.costs = cost_matrix(rule.costs, np.fromiter(sample.labels, object))

    def first(self, length: Length) -> Integers:
        """The list of so many features, in the order of forward selection."""
        if length is None:
            return np.r_[self.order, np.setdiff1d(range(len(self.fitted.used)), self.order)]
        return self.order[:length]

    def listed(self, length: Length) -> Floats:
        """From a fit to a list alone. Only a stack has to learn anything anew: its weights."""
        features = np.sort(self.first(length))
        if self.rule.members_ and 0 < len(features) < len(self.fitted.used):
            stack = fit_stack(self.training.select(features), self.groups)
            return self._posterior(in_blocks(stack, self.rows.select(features), self.plug_in))
        return self._posterior(given(self.fitted.stack, self.rows, features, self.plug_in))

    def by_set(self, ranked: Integers, sets: Mask) -> Any:
        """For each of the (set, ranked feature) `sets`, with all other features integrated out."""
        stack = self.fitted.stack
        stack = stack if len(ranked) == len(self.fitted.used) else stack.marginal(ranked)
        return map(self._posterior, by_set(stack, self.rows.select(ranked), sets, self.plug_in))

    def log_loss(self, proba: Floats) -> Floats:
        """(row,)."""
        return surprise(proba[range(len(proba)), self.truth])

    def losses(self, length: Length) -> Floats:
        """(2, row) the log loss and the error of a list."""
        proba = self.listed(length)
        return np.array([self.log_loss(proba), decide(proba, self.costs, None) != self.truth])

    def _posterior(self, log_likelihood: Floats) -> Floats:
        return normalise(log_likelihood, self.prior).T @ self.to_labels


@dataclass(frozen=True)
class Fold:
    """One fit's (row, label) probabilities for its held-out rows. Features go by name."""

    by_length: dict[Length, Floats]
    shortlist: list[str]  # chosen from the training rows alone
    short: Floats  # from that list
    ranked: Floats  # from the features that have credits
    without: dict[str, Floats]
    credits: dict[str, Floats]  # (row,) Shapley values of the fall in log loss
    diagnostics: Any


def try_fold(
    rule: Any,
    sample: Sample,
    train: Integers,
    test: Integers,
    lengths: list,
    rope: float,
    seed: int,
) -> Fold:
    trial = Trial(rule, sample, train, test, seed)
    features = np.array(trial.fitted.features, dtype=object)
    by_length = {length: trial.listed(length) for length in [*lengths, None]}
    chosen = _inner_length(trial, sample, train, lengths, rope, seed)
    ranked = np.arange(len(features))
    if len(ranked) > MOST_RANKED:
        ranked = np.sort(np.argsort(-trial.fitted.moments.separations())[:MOST_RANKED])
    size = len(ranked)
    together = by_length[None]
    without = credits = {}
    if size:
        sets = ~np.eye(size + 1, size, dtype=bool)  # each one left out, and then none
        *each, together = trial.by_set(ranked, sets)
        without = dict(zip(features[ranked], each, strict=True))
        pairs = max(PAIRS, PAIRS_PER_FEATURE * size)
        coalitions = Coalitions.of(size, pairs, np.random.default_rng(seed))
        scores = [-trial.log_loss(proba) for proba in trial.by_set(ranked, coalitions.sets)]
        shares, _ = coalitions.shares(np.array(scores), ~np.isnan(trial.rows.at_limits[:, ranked]))
        credits = dict(zip(without, shares.T, strict=True))
    shortlist = list(features[trial.first(chosen)])
    return Fold(
        by_length, shortlist, by_length[chosen], together, without, credits, trial.rule.diagnostics_
    )


def shortest(
    folds: Sequence[Callable[[Length], Floats]], lengths: list[int], rope: float
) -> Length:
    """The least length that is behind all features by at most `rope` or one standard error.

    For a length, each fold gives the (2, row) log loss and error, and both must hold.
    """
    least = [losses(None) for losses in folds]
    for length in lengths:
        behind = np.empty((2, 0))
        for losses, best in zip(folds, least, strict=True):
            behind = np.hstack([behind, losses(length) - best])
            mean = behind.mean(axis=1)
            error = behind.std(axis=1) / np.sqrt(behind.shape[1])
            if behind.shape[1] >= FEWEST_ROWS and any(mean > rope + HOPELESS * error):
                break  # which spares the other folds' fits
        else:
            if all(mean <= np.maximum(rope, error)):
                return length
    return None


def _inner_length(
    outer: Trial, sample: Sample, train: Integers, lengths: list[int], rope: float, seed: int
) -> Length:
    """By a cross-validation within the training rows, of the nearest model without a sampler."""
    quick = clone(outer.rule).set_params(**exact_settings(outer.rule.model_))
    if not outer.units.any():
        return None
    folds = inner_folds(sample.codes[train], outer.units, INNER_FOLDS, seed)
    trials = [Trial(quick, sample, train[inner], train[test], seed) for inner, test in folds]
    return shortest([trial.losses for trial in trials], lengths, rope)
