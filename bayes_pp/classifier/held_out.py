"""A stack's pointwise scores by cross-validation, since it has no likelihood."""

import numpy as np
from scipy.special import log_softmax

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.copies import are_copied
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import distinct, row_ranks
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.shrinkage import CLASS_COUNT
from bayes_pp.densities.gaussian.usable import features_that_vary
from bayes_pp.stacking.learning import fit_stack
from bayes_pp.stacking.stack import Stack

FOLDS = 20  # so many that the score is near that of leaving one row out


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
        logs = log_probabilities(stack, rows.take(held).select(varying))
        scores[held] = logs[rows.y[held], np.arange(held.sum())]
    return scores


def _copies(rows: Rows) -> Integers:
    """(row,) a number that only a row and its copies share."""
    ranks = row_ranks(rows)
    examples, weights = distinct(rows, ranks)
    is_copy = are_copied(rows.take(examples), weights)[ranks]
    return np.where(is_copy, ranks, len(rows) + np.arange(len(rows)))


def log_probabilities(stack: Stack, rows: Rows) -> Floats:
    """(class, row) under the training class prior, in bounded memory."""
    blocks = row_blocks(len(rows), stack.density.numbers_per_row)
    joint = np.hstack([stack.log_joint(rows.unlabelled.take(block)) for block in blocks])
    return log_softmax(joint, axis=0)
