"""The members that learn from rows without labels: Student-t classes, fitted by EM.

What needs no label is done once for all folds: the warp, the imputation, and the choice among
too many features.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrtri

from bayes_pp.core.density import Density, normalise
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.ordering import canonical_ranks, distinct
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.ensemble import Ensemble
from bayes_pp.densities.gaussian.conjugate import Structure
from bayes_pp.densities.gaussian.fitting import shared_completion
from bayes_pp.densities.gaussian.shrinkage import ODDS
from bayes_pp.densities.gaussian.statistics import ClassStatistics, class_statistics
from bayes_pp.densities.gaussian.usable import features_that_vary
from bayes_pp.densities.indicators import Indicators, indicator_rows
from bayes_pp.densities.mixture import FEWEST_SUBJECTS
from bayes_pp.densities.semi_supervised import (
    SemiSupervised,
    as_one_class,
    responsibilities,
    share_prior,
    with_assigned,
)
from bayes_pp.densities.subset import subset
from bayes_pp.densities.warp import Warp, choose_warp, warped
from bayes_pp.stacking import constants
from bayes_pp.stacking.folds import InnerFolds
from bayes_pp.stacking.members import INDEPENDENT, gaussians, shared
from bayes_pp.stacking.stack import pool

# Chosen on the development data of benchmarks/panel.py.
MOST_FEATURES = 64  # the cost of a step grows with its square
SHARED_STEPS = (3, 10)  # of EM with one covariance, after each of which there is a member
OWN_STEPS = 2  # and the further steps of the member with a covariance for each class
DEGREES_OF_FREEDOM = 15.0
FIRST_GUESS = [*shared(ODDS[[1, 3]]), INDEPENDENT[0]]
RIDGE = 0.2  # rows a feature, towards a diagonal covariance
POOLING = 5.0  # rows a feature, by which a class's covariance leans to the shared one
WORTH = 3.0  # labelled rows a class that the unlabelled ones count for in a member's posterior
PRIOR_WEIGHT = 35.0  # of these members together, if they name every held-out label
ERROR_TILT = 8.0  # its logarithm falls by this times their error rate


@dataclass(frozen=True)
class PreparedRows:
    """Both kinds of rows as complete numbers, without skew, and around zero."""

    labelled: Rows
    X: Floats  # (row, feature) the distinct unlabelled rows
    frequencies: Floats  # (row,)
    centre: Floats  # (feature,) which was subtracted
    variances: Floats  # (feature,) of all rows
    floors: Floats  # (feature,) the least variance within classes; above zero if binary
    imputed: Floats  # (feature, feature) the mean conditional covariance of the missing values
    columns: int  # the table's, with its categories as indicators
    wrap: Callable[[Density], Density]  # into a density of the table's own features

    @classmethod
    def of(cls, rows: Rows, unlabelled: Observations, most: int) -> Self:
        """With up to `most` of the `unlabelled` rows, evenly spaced in their canonical order."""
        others = as_one_class(unlabelled, rows)
        examples, frequencies = distinct(others, canonical_ranks(others, None))
        chosen = np.linspace(0, len(examples) - 1, min(len(examples), most)).astype(int)
        others = others.take(examples[chosen])
        both = with_assigned(as_one_class(rows, rows), others, others.y, frequencies[chosen])
        sizes = rows.level_counts
        if sizes.any():
            both = indicator_rows(both)
        size = both.X.shape[1]
        kept = features_that_vary(both)
        kept = kept[_most_correlated(both.select(kept))]
        both = both.select(kept)
        warp = choose_warp(_winsorised(both))
        both = warped(both, *warp)

        values = both.at_limits
        lowest = np.fmin.reduce(values)
        highest = np.fmax.reduce(values)
        binary = ~((lowest < values) & (highest > values)).any(axis=0)
        floors = binary * constants.BINARY_VARIANCE * (highest - lowest) ** 2
        completed = shared_completion(both, floors)
        imputed = completed.added / both.frequencies.sum()
        centre = completed.X.mean(axis=0)
        X = completed.X - centre

        def wrap(density: Density) -> Density:
            density = subset(Warp(density, *warp), kept, size)
            return SemiSupervised(Indicators(density, sizes) if sizes.any() else density)

        labelled = replace(rows, X=X[: len(rows)], bounds=None, features=both.features, levels=())
        variances = X.var(axis=0) + imputed.diagonal()
        return cls(
            labelled,
            X[len(rows) :],
            frequencies[chosen],
            centre,
            variances,
            floors,
            imputed,
            size,
            wrap,
        )

    def members(self, rows: Rows) -> Density:
        """Fitted to the unlabelled rows and to `rows`, which are some of the `labelled`."""
        known = (rows.y == np.arange(len(rows.labels))[:, None]) * rows.frequencies
        X = np.vstack([rows.X, self.X])
        prior = share_prior(rows.class_counts)
        log_density = self._first_guess(rows)
        closeness: Floats | float = 1.0
        assigned = np.zeros((len(known), len(self.X)))
        members = []
        last = SHARED_STEPS[-1] + OWN_STEPS
        for step in range(1, last + 1):
            counts = prior + assigned.sum(axis=1)
            assigned = responsibilities(log_density, counts, self.frequencies)
            weights = np.hstack([known, assigned])
            classes = self._maximise(X, weights, closeness, RIDGE, step <= SHARED_STEPS[-1])
            if step in SHARED_STEPS or step == last:
                members.append(self._density(classes, rows.class_counts + WORTH))
            if step < last:
                log_density, closeness = classes.score(X)
                log_density = log_density[:, len(rows) :]
        return self.wrap(Ensemble(tuple(members)))

    def prior_weights(self, held_out: Floats, sample: InnerFolds) -> Floats:
        """(member,) given their (member, class, row) log densities of held-out rows.

        Rows without labels help where the classes are clusters, and then few labels are missed.
        Only measurements show clusters, and only if the rows outnumber the means to be found.
        """
        missed = (held_out.argmax(axis=1) != sample.rows.y).mean(axis=0)
        error = np.average(missed, weights=sample.label_weights * sample.scored)
        measured = (np.count_nonzero(self.floors == 0) + 1) / (self.columns + 1)
        enough = len(self.X) / (len(self.X) + len(self.labelled.labels) * len(self.centre))
        weight = PRIOR_WEIGHT * np.exp(-ERROR_TILT * error) * measured * enough
        return np.full(len(held_out), weight / len(held_out))

    def _first_guess(self, rows: Rows) -> Floats:
        """(class, unlabelled row) log likelihoods, pooled over plain models of the `rows` alone."""
        statistics = class_statistics(rows)
        density = gaussians(statistics, FIRST_GUESS, np.maximum(self.floors, 1e-3 * self.variances))
        each = normalise(density.log_density(Observations(self.X)), np.ones((len(rows.labels), 1)))
        return pool(each, np.ones(len(each)), constants.ROOT)

    def _maximise(
        self, X: Floats, weights: Floats, closeness: Floats | float, ridge: float, is_shared: bool
    ) -> "_Classes":
        """The maximisation step, for (class, row) `weights` and `closeness`."""
        size = X.shape[1]
        counts = weights.sum(axis=1)
        total = counts.sum()
        weights = weights * closeness
        sums = weights.sum(axis=1) + 1e-100
        means = weights @ X / sums[:, None]
        scatter = (X.T * weights.sum(axis=0)) @ X - (means.T * sums) @ means + total * self.imputed
        diagonal = np.maximum((scatter.diagonal() + self.variances) / total, self.floors)
        # A level that is constant within a cluster must not pass for a precise measurement.
        scatter += np.diag(ridge * size * diagonal + total * self.floors / 2)
        shared = scatter / (total + ridge * size)
        if is_shared:
            return _Classes(means, shared[None])
        own = []
        for weight, mean, count in zip(weights, means, counts, strict=True):
            near = weight > 1e-4
            residuals = X[near] - mean
            scatter = (residuals.T * weight[near]) @ residuals + count * self.imputed
            own.append((scatter + POOLING * size * shared) / (count + POOLING * size))
        return _Classes(means, np.array(own))

    def _density(self, classes: "_Classes", counts: Floats) -> Density:
        """Conjugate classes with those parameters, as sure of them as of `counts` rows."""
        scatter = classes.covariances * counts[:, None, None]
        statistics = ClassStatistics(counts, classes.means + self.centre, scatter)
        structure: Structure = "lda" if len(classes.covariances) == 1 else "qda"
        density = gaussians(statistics, [(structure, 1.0, 1e-6, 1.0, False)], self.floors)
        return density.concealing(binary=self.floors > 0)


@dataclass(frozen=True)
class _Classes:
    means: Floats  # (class, feature)
    covariances: Floats  # (class or 1, feature, feature)

    def score(self, X: Floats) -> tuple[Floats, Floats]:
        """(class, row) Student-t log densities, and the weights by which far rows count less."""
        roots = np.linalg.cholesky(self.covariances)
        whitening = np.array([dtrtri(root, lower=True)[0] for root in roots])
        whitened = X @ whitening.mT
        centres = np.matvec(whitening, self.means)
        products = np.matvec(whitening.mT, centres) @ X.T
        distances = np.vecdot(whitened, whitened) - 2 * products
        distances += np.vecdot(centres, centres)[:, None]
        spread = DEGREES_OF_FREEDOM + np.maximum(distances, 0)
        power = DEGREES_OF_FREEDOM + X.shape[1]
        log_roots = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        return -power / 2 * np.log(spread) - log_roots, power / spread


def _winsorised(rows: Rows) -> Rows:
    """A warp stores an end of each feature's range, which must be no row's own value."""
    X = rows.at_limits
    middle = np.nanmean(X, axis=0)
    ordered = np.sort(np.where(np.isnan(X), middle, X), axis=0)
    lowest = ordered[:FEWEST_SUBJECTS].mean(axis=0)
    highest = ordered[-FEWEST_SUBJECTS:].mean(axis=0)
    bounds = rows.bounds
    if bounds is not None:
        bounds = np.where(np.isfinite(bounds), bounds.clip(lowest, highest), bounds)
    return replace(rows, X=rows.X.clip(lowest, highest), bounds=bounds)


def _most_correlated(rows: Rows) -> Integers:
    """The features that load most on the first principal components, as clusters make them."""
    X = rows.at_limits
    if X.shape[1] <= MOST_FEATURES:
        return np.arange(X.shape[1])
    X = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))
    loadings = X[:: -(-len(X) // 10)]
    for _ in range(3):  # subspace iteration
        loadings = np.linalg.qr(X @ loadings.T).Q.T @ X
    explained = np.square(loadings).sum(axis=0).round(6)
    return np.sort(np.lexsort((np.array(rows.features), -explained))[:MOST_FEATURES])
