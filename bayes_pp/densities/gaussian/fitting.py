"""From rows of measurements to conjugate Gaussian classes."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import merged_copies
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.conjugate import (
    NormalWishart,
    Structure,
    reference_prior,
    require_proper,
)
from bayes_pp.densities.gaussian.density import Gaussians
from bayes_pp.densities.gaussian.family import Family
from bayes_pp.densities.gaussian.missing import (
    Completed,
    available_statistics,
    completed,
    expected_wide_statistics,
    observed_counts,
)
from bayes_pp.densities.gaussian.shrinkage import PooledScale, auto_prior, filling_prior
from bayes_pp.densities.gaussian.statistics import ClassStatistics, class_statistics
from bayes_pp.densities.gaussian.usable import require_usable_values, varying
from bayes_pp.densities.gaussian.wide import Statistics, is_wide, require_matrices, wide_statistics


@dataclass(frozen=True)
class GaussianFit:
    density: Gaussians
    used: Integers  # the features that take part
    statistics: Statistics | None  # of all features, if more rows can be merged in


@dataclass(frozen=True)
class GaussianModel:
    """One of the three conjugate models, under one prior."""

    structure: Structure
    prior: Literal["auto", "reference"] | NormalWishart

    def fit(self, rows: Rows) -> GaussianFit:
        statistics = wide_statistics(rows) if self._is_wide(rows) else self._statistics(rows)
        complete = np.isfinite(statistics.diagonal).all()
        fit = self._from_statistics(statistics, rows) if complete else self._from_incomplete(rows)
        _ = fit.density.families  # so that an improper posterior is refused now
        return fit

    def extend(self, earlier: Statistics | None, rows: Rows) -> GaussianFit:
        """Merge in complete rows. The posterior may stay improper until more arrive."""
        statistics = self._statistics(rows)
        if not np.isfinite(statistics.diagonal).all():
            require_usable_values(rows.X, rows.features)
            raise InputError(
                "partial_fit needs complete rows, since missing values are worked out from all "
                "rows together. Use fit."
            )
        merged = statistics if earlier is None else earlier.dense().merge(statistics)
        return self._from_statistics(merged, rows)

    def _statistics(self, rows: Rows) -> ClassStatistics:
        if self.structure != "naive":
            require_matrices(len(rows.labels), rows.X.shape[1])
        return class_statistics(rows, diagonal=self.structure == "naive")

    def _from_statistics(self, statistics: Statistics, rows: Rows) -> GaussianFit:
        used = self._used(statistics, rows)
        return GaussianFit(self._density(statistics.select(used), rows, used), used, statistics)

    def _from_incomplete(self, rows: Rows) -> GaussianFit:
        require_usable_values(rows.at_limits, rows.features)
        used = self._used(available_statistics(rows), rows)
        rows = merged_copies(rows.select(used))
        with np.errstate(divide="ignore", invalid="ignore"):  # a user's prior needs no spread
            spread = PooledScale.of(available_statistics(rows))

        def imputer(found: ClassStatistics) -> Family:
            if self.prior == "auto":
                return auto_prior(self.structure, found, spread.for_part(found)).families(found)[0]
            return self._density(found, rows, used).families[0]

        statistics: Statistics
        if self._is_wide(rows):
            statistics = expected_wide_statistics(rows, spread)
        else:
            statistics = completed(rows, imputer, self.structure == "naive", 1e-6).statistics
        density = self._density(statistics, rows, used)
        if self.prior == "reference":
            # The least observed feature decides whether a flat prior is enough.
            counts = observed_counts(rows)
            fewest = counts.min(axis=1, initial=np.inf, where=counts > 0)
            observed = replace(statistics.dense(), counts=np.minimum(fewest, statistics.counts))
            require_proper(density.conjugate_prior().update(observed), rows.labels)
        return GaussianFit(density, used, None)

    def _used(self, statistics: Statistics, rows: Rows) -> Integers:
        if isinstance(self.prior, NormalWishart):
            return np.flatnonzero(self.prior.diagonal[0] > 0)
        return np.flatnonzero(varying(statistics, rows.features))

    def _density(self, statistics: Statistics, rows: Rows, used: Integers) -> Gaussians:
        if isinstance(self.prior, NormalWishart):
            return Gaussians(statistics, self.prior.select(used))
        if self.prior == "auto":
            prior = auto_prior(self.structure, statistics, PooledScale.of(statistics))
            return Gaussians(statistics, prior)
        flat = reference_prior(self.structure, *statistics.means.shape)
        return Gaussians(statistics, flat, rows.labels)

    def _is_wide(self, rows: Rows) -> bool:
        wide = self.structure != "naive" and self.prior == "auto" and is_wide(rows)
        if wide:
            require_matrices(len(rows.labels), len(rows) + len(rows.labels))
        return wide


def shared_statistics(rows: Rows) -> Statistics:
    """Statistics for many `auto` members at once, of features that all vary."""
    if not is_wide(rows):
        return shared_completion(rows).statistics
    if not rows.has_missing:
        return wide_statistics(rows)
    return expected_wide_statistics(rows, PooledScale.of(available_statistics(rows)))


def shared_completion(rows: Rows, floors: Floats | float = 0.0) -> Completed:
    """The same for full matrices, with the imputed rows. `floors` bound the prior's variances."""
    if not rows.has_missing:
        return Completed(class_statistics(rows), rows.X, np.zeros((rows.X.shape[1],) * 2))
    spread = PooledScale.of(available_statistics(rows), floors)

    def imputer(found: ClassStatistics) -> Family:
        return filling_prior(found, spread.for_part(found)).families(found)[0]

    return completed(rows, imputer, diagonal=False, tolerance=1e-2)
