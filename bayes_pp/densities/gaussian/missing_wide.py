"""Expected statistics of incomplete rows that are fewer than their features."""

from dataclasses import replace

import numpy as np

from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.missing import (
    available_statistics,
    completed,
    informative,
    membership,
    observed_share,
)
from bayes_pp.densities.gaussian.shrinkage import Spread, auto_prior
from bayes_pp.densities.gaussian.statistics import class_statistics
from bayes_pp.densities.gaussian.strength import log_marginal_likelihood
from bayes_pp.densities.gaussian.wide import WideStatistics, wide_statistics

_STEPS = 3


def expected_wide_statistics(rows: Rows, spread: Spread) -> WideStatistics:
    """EM under the `auto` prior of `lda`, keeping only the conditional variances.

    With more features than rows, a row's own fill would dominate its next one, so each row is
    regressed on the others.
    """
    variances = spread.variances
    if rows.bounds is not None:  # censored values are filled feature by feature
        independent = auto_prior("naive", available_statistics(rows), spread)
        filled = completed(
            rows, lambda found: independent.families(found)[0], diagonal=True, tolerance=1e-2
        ).X
        rows = replace(rows, X=np.where(rows.censored, filled, rows.X), bounds=None)
    rows, means = informative(rows), available_statistics(rows).means
    missing, deviations, strength = np.isnan(rows.X), np.sqrt(variances), len(variances) / 2
    filled, roots = np.where(missing, means[rows.y], rows.X), np.sqrt(rows.frequencies)
    uncertainty = np.zeros_like(filled)
    steps_left = 1 if len(variances) > 10 * len(rows) else _STEPS  # then one step is enough
    while steps_left:
        residuals = (filled - means[rows.y]) / deviations * roots[:, None]
        gram = residuals @ residuals.T
        # Better imputations can support a smaller ridge, which gives better ones again.
        spectrum = np.pad(np.linalg.eigvalsh(gram), (0, len(variances) - len(gram)))
        candidates = np.maximum(strength / np.array([1, 4, 16, 64]), 1e-7 * len(variances))
        best = np.argmax(log_marginal_likelihood(spectrum, spread.residual_rows, candidates))
        steps_left -= best == 0
        strength = candidates[best]
        gram += strength * np.eye(len(gram))
        inverse = np.linalg.inv(gram)
        for row in np.flatnonzero(missing.any(axis=1)).tolist():
            gaps, unseen = missing[row], residuals[:, missing[row]]
            slopes = _solved_without(row, gram, inverse, unseen)
            shift = (gram[row] - unseen @ unseen[row]) @ slopes / roots[row]
            filled[row, gaps] = means[rows.y[row], gaps] + shift * deviations[gaps]
            uncertainty[row, gaps] = 1 + (slopes * unseen).sum(axis=0)
        means = class_statistics(replace(rows, X=filled), diagonal=True).means
    wide, share = wide_statistics(replace(rows, X=filled)), observed_share(rows)
    loose = membership(rows) @ uncertainty * variances * strength / (strength + wide.counts.sum())
    axes = wide.axes * np.sqrt(share)[wide.owners, None]
    return replace(wide, counts=wide.counts * share, axes=axes, loose=loose * share[:, None])


def _solved_without(row: int, gram: Floats, inverse: Floats, unseen: Floats) -> Floats:
    """(gram - unseen unseen')^-1 unseen among the other rows, and zero in `row`.

    Woodbury's identity turns it into a system the size of the gaps, if that is the smaller one.
    """
    others, gaps = np.arange(len(gram)) != row, unseen.shape[1]
    if gaps < len(gram):
        solved = inverse @ unseen
        solved -= np.outer(inverse[row] / inverse[row, row], solved[row])
        return np.linalg.solve(np.eye(gaps) - solved.T @ unseen, solved.T).T
    solved, seen = np.zeros_like(unseen), gram - unseen @ unseen.T
    solved[others] = np.linalg.inv(seen[np.ix_(others, others)]) @ unseen[others]
    return solved
