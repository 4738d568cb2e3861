"""A fitted classifier's PyMC model, its predictive checks and its log-likelihoods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from xarray import Dataset, DataTree

from bayes_pp.analysis import checks
from bayes_pp.analysis.posterior import member_name, name_member
from bayes_pp.classifier.choice import MODELS, Choice
from bayes_pp.classifier.fitted import Answer, Fitted
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.copies import are_copied
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_draws, require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import distinct, row_ranks
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.shrinkage import CLASS_COUNT
from bayes_pp.densities.gaussian.usable import features_that_vary
from bayes_pp.densities.posterior import Posterior
from bayes_pp.stacking.learning import fit_stack
from bayes_pp.stacking.stack import Stack

if TYPE_CHECKING:
    import pymc

CHAINS = 4
FOLDS = 20  # so many that the score is near that of leaving one row out


@dataclass(frozen=True)
class Workflow:
    """For a stack, the labels come from the stack itself and the features from its `member()`."""

    choice: Callable[[], Choice]  # a loaded model's settings may name a function that is gone
    fitted: Fitted
    rows: Rows  # with the features that take part
    rng: np.random.Generator

    def prior_predictive(self, draws: int) -> DataTree:
        from bayes_pp.mcmc.readable import prior_draws

        prior = prior_draws(
            self._model(), self.rows, self._posterior.own_variables, draws, self.rng
        )
        tree = DataTree.from_dict({"prior": prior})
        return self._named(
            checks.with_replicates(tree, "prior", self.rows, self._posterior, self.rng)
        )

    def posterior_predictive(self, draws: int) -> DataTree:
        predicted = _in_blocks(self.fitted.stack.probabilities, self.fitted.stack, self.rows)
        tree = self._draws(draws)
        checks.with_replicates(tree, "posterior", self.rows, self._posterior, self.rng, predicted.T)
        return self._named(tree)

    def log_likelihood(self, score: str, draws: int) -> DataTree:
        """With the log prior too, for the training rows, from which a prior takes its units.

        A file that only a saved model names is not run for it.
        """
        tree = self._draws(draws)
        posterior = tree["posterior"].to_dataset()
        values = checks.pointwise_log_likelihood(
            posterior, self.rows, self._posterior, score == "joint"
        )
        checks.with_log_likelihood(tree, self.rows, values, score)
        trained_on = np.allclose(self.rows.class_counts, self.fitted.stack.label_counts)
        if trained_on and (self.fitted.model in MODELS or not self.fitted.without_code):
            from bayes_pp.mcmc.readable import log_prior

            tree["log_prior"] = log_prior(self._model(), posterior)
        return self._named(tree)

    def held_out_log_likelihood(self, draws: int, groups: Integers | None) -> DataTree:
        """A stack's scores are the same in every draw, so `az.loo` leaves them as they are."""
        require_draws(draws, CHAINS)
        require_room(CHAINS * draws * len(self.rows), "These log-likelihoods", checks.FEWER)
        shares = self.rng.dirichlet(self.fitted.stack.class_counts, (CHAINS, draws))
        coords = {
            "chain": range(CHAINS),
            "draw": range(draws),
            "class_label": list(self.rows.labels),
        }
        posterior = Dataset({"class_prior": (list(coords), shares)}, coords)
        scores = held_out_scores(self.rows, groups)
        values = np.broadcast_to(scores, (CHAINS * draws, len(self.rows)))
        tree = DataTree.from_dict({"posterior": posterior})
        return checks.with_log_likelihood(tree, self.rows, values, "labels")

    def _named(self, tree: DataTree) -> DataTree:
        return name_member(tree, member_name(self.fitted.stack))

    @property
    def _posterior(self) -> Posterior:
        return self.fitted.stack.posterior

    def _model(self) -> "pymc.Model":
        fitted = self.fitted
        if fitted.inference == "exact":
            from bayes_pp.mcmc.readable import member_model

            return member_model(fitted.stack.feature_model, self.rows)
        return self.choice().model_of(self.rows, fitted.schema, fitted.classes)

    def _draws(self, draws: int) -> DataTree:
        if sampled := self._posterior.diagnostics:
            return self.fitted.posterior(sampled.chains, min(draws, sampled.draws), self.rng)
        return self.fitted.posterior(CHAINS, draws, self.rng)


def held_out_scores(rows: Rows, groups: Integers | None) -> Floats:
    """(row,) log p(label | features), from stacks fitted and weighted without the row's subject."""
    if not rows.class_counts.all():
        raise InputError("A stack is scored by refitting, so pass training rows of all classes.")
    subjects = _copies(rows) if groups is None else groups
    _, first, subjects = np.unique(subjects, return_index=True, return_inverse=True)
    order = np.lexsort([np.random.default_rng(0).random(len(first)), rows.y[first]])
    folds = order.argsort()[subjects] % FOLDS
    # Without a class's only subject, nothing is known of the class but its prior probability.
    scores = np.full(len(rows), np.log(CLASS_COUNT / (len(rows) + CLASS_COUNT * len(rows.labels))))
    for fold in np.unique(folds):
        is_known = np.isin(rows.y, rows.y[folds != fold])
        held = (folds == fold) & is_known
        if not held.any():
            continue
        training = rows.take(~held)
        varying = features_that_vary(training)
        stack = fit_stack(training.select(varying), None if groups is None else subjects[~held])
        logs = _in_blocks(stack.log_probabilities, stack, rows.take(held).select(varying))
        scores[held] = logs[rows.y[held], np.arange(held.sum())]
    return scores


def _copies(rows: Rows) -> Integers:
    """(row,) a number that only a row and its copies share."""
    ranks = row_ranks(rows)
    examples, weights = distinct(rows, ranks)
    is_copy = are_copied(rows.take(examples), weights)[ranks]
    return np.where(is_copy, ranks, len(rows) + np.arange(len(rows)))


def _in_blocks(answer: Answer, stack: Stack, rows: Rows) -> Floats:
    """The stack's (class, row) `answer`, in bounded memory."""
    blocks = row_blocks(len(rows), stack.density.numbers_per_row)
    return np.hstack([answer(rows.unlabelled.take(block)) for block in blocks])
