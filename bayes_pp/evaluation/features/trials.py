"""One fold: what a fit says of its held-out rows when it is shown only some features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from bayes_pp.analysis.evidence import by_set, in_blocks, row_batches
from bayes_pp.analysis.shapley import Coalitions
from bayes_pp.analysis.stepwise import forward_order
from bayes_pp.classifier.choice import exact_settings
from bayes_pp.classifier.decisions import cost_matrix, decide, fixed_class_prior
from bayes_pp.core.density import normalise
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.fitting import decisions, fit_rows
from bayes_pp.evaluation.metrics.losses import surprise
from bayes_pp.evaluation.splits.folds import inner_folds
from bayes_pp.evaluation.splits.sample import Sample
from bayes_pp.stacking.learning import fit_stack
from bayes_pp.stacking.stack import Stack

MOST_RANKED = 50  # features in a fit; of more, those that separate best alone
LENGTHS = (*range(7), 8, 10, 13, 17, 25, 35, MOST_RANKED)  # of the lists that are tried
INNER_FOLDS = 3  # of a fold's training rows, in which it chooses the length of its list
ENOUGH_SUBJECTS = 1_000  # scored in those, after which the other inner folds are spared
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

    def listed(self, lengths: list[int]) -> dict[Length, Floats]:
        """From each list and from all features, with the others integrated out.

        That scores about as well as a fit to each list. Only if there are many more features than
        any list holds would the stack's weights suit none, and so they are learned anew.
        """
        features = np.sort(self.order)
        is_whole = len(features) == len(self.fitted.used)
        stack = self.fitted.stack if is_whole else self._fitted_to(features)
        sets = np.argsort(self.order) < np.array(lengths, dtype=int)[:, None]
        found: dict[Length, Floats] = {}
        if lengths:
            found |= zip(lengths, self.by_set(stack, features, sets), strict=True)
        everything = in_blocks(self.fitted.stack, self.rows, self.plug_in)
        return found | {None: self._posterior(everything)}

    def refitted(self, length: int) -> Floats:
        """From a fit to a list alone."""
        features = np.sort(self.first(length))
        stack = self._fitted_to(features)
        return self._posterior(in_blocks(stack, self.rows.select(features), self.plug_in))

    def by_set(self, stack: Stack, features: Integers, sets: Mask) -> Floats:
        """(set, row, label) for (set, feature) `sets` of the `features`, which are the stack's."""
        rows = self.rows.select(features)
        batches = row_batches(stack, rows, sets)
        found = np.dstack([by_set(stack, rows.take(at), sets, self.plug_in) for at in batches])
        return self._posterior(found.swapaxes(0, 1))

    def log_loss(self, proba: Floats) -> Floats:
        """(..., row)."""
        return surprise(proba[..., range(len(self.truth)), self.truth])

    def losses(self, lengths: list[int]) -> dict[Length, Floats]:
        """The (2, row) log loss and error of each list."""
        return {
            length: np.array([self.log_loss(proba), decide(proba, self.costs, None) != self.truth])
            for length, proba in self.listed(lengths).items()
        }

    def _fitted_to(self, features: Integers) -> Stack:
        """Only a stack has to learn anything anew: its weights."""
        if self.rule.members_:
            return fit_stack(self.training.select(features), self.groups)
        return self.fitted.stack.marginal(features)

    def _posterior(self, log_likelihood: Floats) -> Floats:
        return normalise(log_likelihood, self.prior).mT @ self.to_labels


@dataclass(frozen=True)
class FoldResult:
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
) -> FoldResult:
    trial = Trial(rule, sample, train, test, seed)
    features = np.array(trial.fitted.features, dtype=object)
    by_length = trial.listed(lengths)
    chosen = _inner_length(trial, sample, train, lengths, rope, seed)
    ranked = np.arange(len(features))
    if len(ranked) > MOST_RANKED:
        ranked = np.sort(np.argsort(-trial.fitted.moments.separations())[:MOST_RANKED])
    size = len(ranked)
    together = by_length[None]
    without = credits = {}
    if size:
        pairs = max(PAIRS, PAIRS_PER_FEATURE * size)
        coalitions = Coalitions.of(size, pairs, np.random.default_rng(seed))
        stack = trial.fitted.stack
        stack = stack if size == len(features) else stack.marginal(ranked)
        probas = trial.by_set(stack, ranked, coalitions.sets)
        # The second half of the sets starts with all features, and then leaves out each one.
        together, *each = np.split(probas, 2)[1][: size + 1].copy()
        without = dict(zip(features[ranked], each, strict=True))
        known = ~np.isnan(trial.rows.at_limits[:, ranked])
        shares, _ = coalitions.shares(-trial.log_loss(probas), known)
        credits = dict(zip(without, shares.T, strict=True))
    shortlist = list(features[trial.first(chosen)])
    short = trial.refitted(chosen) if chosen and chosen < len(features) else by_length[chosen]
    return FoldResult(
        by_length, shortlist, short, together, without, credits, trial.rule.diagnostics_
    )


def shortest(losses: dict[Length, Floats], rope: float) -> Length:
    """The least length that is behind all features by at most `rope` or one standard error.

    The lengths ascend. Each has its (2, row) log loss and error, and both must hold.
    """
    for length, own in losses.items():
        behind = own - losses[None]
        error = behind.std(axis=1) / np.sqrt(behind.shape[1])
        if all(behind.mean(axis=1) <= np.maximum(rope, error)):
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
    by_fold = []
    scored = 0
    for inner, test in folds:
        by_fold.append(Trial(quick, sample, train[inner], train[test], seed).losses(lengths))
        scored += len(np.unique(outer.units[test]))
        if scored >= ENOUGH_SUBJECTS:
            break
    return shortest({at: np.hstack([one[at] for one in by_fold]) for at in by_fold[0]}, rope)
