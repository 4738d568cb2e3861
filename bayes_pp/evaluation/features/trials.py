"""One fold: what a fit says of its held-out rows when it is shown only some features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from bayes_pp.analysis.evidence import by_set, given, in_blocks
from bayes_pp.analysis.shapley import Coalitions
from bayes_pp.analysis.stepwise import forward_order
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.choice import exact_settings
from bayes_pp.classifier.decisions import fixed_class_prior
from bayes_pp.core.density import normalise
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.fitting import decisions, fit_rows
from bayes_pp.evaluation.metrics.losses import surprise
from bayes_pp.evaluation.splits.folds import k_fold
from bayes_pp.evaluation.splits.sample import Sample
from bayes_pp.stacking.learning import fit_stack

MOST_RANKED = 50  # features in a fit; of more, those that separate best alone
SIZES = (*range(7), 8, 10, 13, 17, 25, 35, MOST_RANKED)  # of the lists that are tried
INNER_FOLDS = 5
HOPELESS, FEWEST_ROWS = 2, 30  # standard errors behind, on so many rows
PAIRS, PAIRS_PER_FEATURE = 64, 4  # each fold draws its own, so their errors average out


@dataclass(frozen=True)
class Decided:
    """For held-out rows, in the order of the sample's labels."""

    proba: Floats  # (row, label)
    predicted: Integers


type Listed = Callable[[int | None], Decided]  # by the length of the list


@dataclass(frozen=True)
class Trial:
    """A fit, and rows that it has not seen."""

    rule: BayesianDiscriminant
    training: Rows
    groups: Integers | None
    rows: Observations
    truth: Integers
    labels: list[Any]

    @classmethod
    def of(cls, unfitted: Any, sample: Sample, train: Integers, test: Integers, seed: int) -> Self:
        rule = fit_rows(unfitted, sample, train, seed)
        training = rule.fitted_.rows(_safe_indexing(sample.X, train), sample.y[train], rule.missing)
        groups = None if sample.groups is None else _renumbered(sample.groups[train])
        rows = rule.fitted_.observations(_safe_indexing(sample.X, test), rule.missing)
        return cls(rule, training, groups, rows, sample.codes[test], sample.labels)

    @property
    def everything(self) -> Integers:
        return np.arange(self.rows.X.shape[1])

    def first(self, length: int | None) -> Integers:
        """The list of so many features; for None, all."""
        if length is None:
            return np.r_[self._order, np.setdiff1d(self.everything, self._order)]
        return self._order[:length]

    def given(self, features: Integers) -> Decided:
        """With the other features integrated out."""
        logs = given(self.rule.fitted_.stack, self.rows, features, self._plug_in)
        return self._answers(self._posterior(logs))

    def without_each(self, ranked: Integers) -> list[Decided]:
        return [*map(self._answers, self._by_set(ranked, ~np.eye(len(ranked), dtype=bool)))]

    def listed(self, length: int | None) -> Decided:
        """From a fit to a list alone. Only a stack has to learn anything anew: its weights."""
        features = np.sort(self.first(length))
        if not self.rule.members_ or len(features) in (0, len(self.everything)):
            return self.given(features)
        stack = fit_stack(self.training.select(features), self.groups)
        return self._answers(
            self._posterior(in_blocks(stack, self.rows.select(features), self._plug_in))
        )

    def credits(self, ranked: Integers, rng: np.random.Generator) -> Floats:
        """(row, ranked feature) Shapley shares of the fall in log loss."""
        if not len(ranked):
            return np.zeros((len(self.rows), 0))
        coalitions = Coalitions.of(len(ranked), max(PAIRS, PAIRS_PER_FEATURE * len(ranked)), rng)
        is_truth = self.truth[:, None] == decisions(self.rule.classes_, self.labels)
        sets = np.vstack([np.outer([False, True], np.ones(len(ranked), bool)), coalitions.sets])
        nothing, everything, *others = (
            -surprise(np.vecdot(proba, is_truth)) for proba in self._by_set(ranked, sets)
        )
        known: Mask = ~np.isnan(self.rows.at_limits[:, ranked])
        return coalitions.shares(np.array(others), everything - nothing, known)[0]

    @cached_property
    def _order(self) -> Integers:
        return forward_order(self.training, MOST_RANKED)

    @property
    def _plug_in(self) -> bool:
        return self.rule.rule == "plug-in"

    def _by_set(self, ranked: Integers, sets: Mask) -> Iterable[Floats]:
        stack = self.rule.fitted_.stack
        stack = stack if len(ranked) == len(self.everything) else stack.marginal(ranked)
        return map(self._posterior, by_set(stack, self.rows.select(ranked), sets, self._plug_in))

    def _posterior(self, log_likelihood: Floats) -> Floats:
        rule = self.rule
        prior = rule.fitted_.stack.prior(fixed_class_prior(rule.class_prior, rule.classes_))
        return normalise(log_likelihood, prior).T

    def _answers(self, own: Floats) -> Decided:
        proba = np.zeros((len(own), len(self.labels)))
        proba[:, decisions(self.rule.classes_, self.labels)] = own
        return Decided(proba, decisions(self.rule.decide(own), self.labels))


@dataclass(frozen=True)
class Fold:
    """What one fit says of its held-out rows. Features go by name."""

    by_length: dict[int | None, Decided]  # None stands for all features
    shortlist: list[str]  # chosen from the training rows alone
    short: Decided
    ranked: Decided  # from the features that have credits
    without: dict[str, Decided]
    credits: dict[str, Floats]
    diagnostics: Any


def try_fold(
    classifier: Any,
    sample: Sample,
    train: Integers,
    test: Integers,
    most: int,
    rope: float,
    seed: int,
) -> Fold:
    trial, rng = Trial.of(classifier, sample, train, test, seed), np.random.default_rng(seed)
    fitted, ranked, lengths = trial.rule.fitted_, trial.everything, lengths_below(most)
    if len(ranked) > MOST_RANKED:
        ranked = np.sort(np.argsort(-fitted.moments.separations())[:MOST_RANKED])
    names = [fitted.features[at] for at in ranked]
    by_length = {length: trial.listed(length) for length in [*lengths, None]}
    chosen = _inner_length(trial.rule, sample, train, lengths, rope, seed)
    return Fold(
        by_length,
        [fitted.features[at] for at in trial.first(chosen)],
        by_length[chosen],
        by_length[None] if len(ranked) == len(trial.everything) else trial.given(ranked),
        dict(zip(names, trial.without_each(ranked), strict=True)),
        dict(zip(names, trial.credits(ranked, rng).T, strict=True)),
        trial.rule.diagnostics_,
    )


def lengths_below(features: int) -> list[int]:
    return [size for size in SIZES if size < features]


def shortest(
    folds: Sequence[tuple[Listed, Integers]], lengths: list[int], rope: float
) -> int | None:
    """The least length that is behind all features by no more than `rope` or one standard error,
    in both log loss and PCC. None if there is no such length. Each fold comes with its truth."""

    def losses(listed: Listed, length: int | None, truth: Integers) -> Floats:
        answers = listed(length)
        of_truth = answers.proba[np.arange(len(truth)), truth]
        return np.array([surprise(of_truth), answers.predicted != truth])

    least = [losses(listed, None, truth) for listed, truth in folds]
    for length in lengths:
        behind = np.empty((2, 0))
        for (listed, truth), best in zip(folds, least, strict=True):
            behind = np.hstack([behind, losses(listed, length, truth) - best])
            mean, error = behind.mean(axis=1), behind.std(axis=1) / np.sqrt(behind.shape[1])
            if behind.shape[1] >= FEWEST_ROWS and (mean > rope + HOPELESS * error).any():
                break  # which spares the other folds' fits
        else:
            if (mean <= np.maximum(rope, error)).all():
                return length
    return None


def concatenated(parts: Iterable[Decided]) -> Decided:
    proba, predicted = zip(*((part.proba, part.predicted) for part in parts), strict=True)
    return Decided(np.concatenate(proba), np.concatenate(predicted))


def _inner_length(
    rule: BayesianDiscriminant,
    sample: Sample,
    train: Integers,
    lengths: list[int],
    rope: float,
    seed: int,
) -> int | None:
    """By a cross-validation within the training rows, of the nearest model without a sampler."""
    quick = clone(rule).set_params(**exact_settings(rule.model_))
    units = _renumbered(sample.units[train])
    count, rng = min(INNER_FOLDS, units.max() + 1), np.random.default_rng(seed)
    if count < 2:
        return None
    trials = [
        Trial.of(quick, sample, train[split.train(len(train))], train[split.test], seed)
        for split in k_fold(sample.codes[train], units, count, rng)
    ]
    return shortest([(trial.listed, trial.truth) for trial in trials], lengths, rope)


def _renumbered(units: Integers) -> Integers:
    return np.unique(units, return_inverse=True)[1]
