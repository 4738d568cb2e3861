"""From a batch's rows to its class shares, in two steps, so that a file can be read in blocks."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_pp.analysis.shares.batch import BatchPosterior
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Seed
from bayes_pp.evaluation.results.prevalence import Parts, Prevalence
from bayes_pp.stacking.baseline import MOST_CLASSES, least_atypicality
from bayes_pp.stacking.subjects import subject_log_likelihood

MOST_PARTS = 200


def score_rows(classifier: BayesianDiscriminant, X: Any) -> Floats:
    """(row, class + 2) log likelihoods, the least atypicality, and whether a value is missing."""
    stack = classifier.fitted_.stack
    if len(classifier.classes_) > MOST_CLASSES:
        raise InputError(f"Shares are estimated for up to {MOST_CLASSES} classes. Join some.")

    def answer(rows: Observations) -> Floats:
        incomplete = np.isnan(rows.X).any(axis=1)
        return np.vstack([stack.log_likelihood(rows), least_atypicality(stack, rows), incomplete]).T

    return classifier.fitted_.map_rows(X, classifier.missing, answer)


def prevalence_of(
    classifier: BayesianDiscriminant, scored: Floats, groups: Any, by: Any, seed: Seed
) -> Prevalence:
    """From `score_rows`. `groups` and `by` are None, or have a value for each row."""
    fitted = classifier.fitted_
    rng = classifier._generator(0 if seed is None else seed)
    subjects: Integers = np.arange(len(scored))
    if groups is not None:
        subjects = factorise_complete(groups, "`groups`", len(scored))[1]

    def estimate(rows: Floats, subjects: Integers) -> Prevalence:
        logs = rows[:, :-2]
        atypicality = rows[:, -2]
        is_incomplete = bool(rows[:, -1].any())
        # The baseline is of single rows, so a subject is the average of its own. An empty row
        # says nothing.
        weights = np.where(np.ptp(logs, axis=1) > 1e-9, 1, 1e-9)
        weights /= np.bincount(subjects, weights).clip(1)[subjects]
        posterior = BatchPosterior.of(
            fitted.scored_stack, logs, atypicality, weights, is_incomplete, rng
        )
        correlation = 1.0 if fitted.correlation is None else fitted.correlation
        combined = subject_log_likelihood(logs, subjects, correlation)
        return Prevalence(
            fitted,
            posterior,
            combined,
            subjects,
            is_incomplete,
            bool(float(atypicality.min()) >= 0),
        )

    if by is None:
        return estimate(scored, subjects)
    names, codes = factorise_complete(by, "`by`", len(scored))
    if len(names) > MOST_PARTS:
        raise InputError(f"`by` has {len(names):,} values, over the limit of {MOST_PARTS}.")
    # Subjects are often numbered anew in each batch.
    subjects = np.unique(subjects * len(names) + codes, return_inverse=True)[1]
    whole = estimate(scored, subjects)
    parts = Parts()
    parts.rows = [np.flatnonzero(codes == at) for at in range(len(names))]
    for name, rows in zip(names, parts.rows, strict=True):
        parts[name] = estimate(scored[rows], np.unique(subjects[rows], return_inverse=True)[1])
    return replace(whole, by=parts)
