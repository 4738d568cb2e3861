"""From training rows to an exact posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import require_room
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.conjugate import NormalWishart, Structure
from bayes_pp.exact.family import Family
from bayes_pp.exact.members import imputing_recipe, stack_members
from bayes_pp.exact.missing import (
    available_statistics,
    expected_statistics,
    expected_wide_statistics,
)
from bayes_pp.exact.posterior import ExactPosterior
from bayes_pp.exact.reference import reference_prior
from bayes_pp.exact.shrinkage import AutoPriors, Spread, auto_recipe
from bayes_pp.exact.stacking import learn_weights
from bayes_pp.exact.statistics import ClassStatistics, class_statistics
from bayes_pp.exact.wide import Statistics, is_wide, require_matrices, wide_statistics


@dataclass(frozen=True)
class Fit:
    posterior: ExactPosterior
    used: Integers  # the features that take part
    statistics: Statistics | None  # of all features, if more rows can be merged in


@dataclass(frozen=True)
class ExactModel:
    structure: Structure | Literal["stacked"]
    prior: Literal["auto", "reference"] | NormalWishart

    def fit(self, rows: Rows, groups: Integers | None = None) -> Fit:
        wide = self.structure != "naive" and self.prior == "auto" and is_wide(rows)
        self._require_room(rows, wide)
        statistics = self._complete_statistics(rows, wide)
        complete = np.isfinite(statistics.diagonal).all()
        if not complete:
            require_usable_values(rows.X, rows.features)
            statistics = available_statistics(rows)
        used = self._used(statistics)
        rows, spread = rows.select(used), None

        def summarise(part: Rows, tolerance: float) -> Statistics:
            if spread is None:
                return self._complete_statistics(part, wide)
            if wide:
                return expected_wide_statistics(part, spread.variances)
            fill = lambda expected: self._filler(expected, spread, part, used)  # noqa: E731
            return expected_statistics(part, fill, self.structure == "naive", tolerance)

        of_used = statistics.select(used)
        if not complete:
            with np.errstate(divide="ignore", invalid="ignore"):  # a user's prior needs no spread
                spread = Spread.of(of_used)
            of_used = summarise(rows, 1e-3 if self.structure == "stacked" else 1e-6)
        counts = statistics.counts if complete else rows.class_counts
        posterior = self._posterior(of_used, counts, rows, used)
        if self.structure == "stacked":
            posterior = learn_weights(posterior, rows, groups, lambda part: summarise(part, 1e-2))
        _ = posterior.families  # so that an improper posterior is refused now
        return Fit(
            posterior, used, statistics if complete and self.structure != "stacked" else None
        )

    def extend(self, earlier: Statistics | None, rows: Rows) -> Fit:
        """Merge in complete rows. The posterior may stay improper until more arrive."""
        self._require_room(rows, wide=False)
        statistics = self._complete_statistics(rows, wide=False).dense()
        if not np.isfinite(statistics.diagonal).all():
            require_usable_values(rows.X, rows.features)
            raise InputError(
                "partial_fit needs complete rows, since missing values are worked out from all "
                "rows together. Use fit."
            )
        if earlier is not None:
            statistics = earlier.dense().merge(statistics)
        used = self._used(statistics)
        posterior = self._posterior(
            statistics.select(used), statistics.counts, rows.select(used), used
        )
        return Fit(posterior, used, statistics)

    def _complete_statistics(self, rows: Rows, wide: bool) -> Statistics:
        return wide_statistics(rows) if wide else class_statistics(rows, self.structure == "naive")

    def _used(self, statistics: Statistics) -> Integers:
        if isinstance(self.prior, NormalWishart):
            return np.flatnonzero(self.prior.diagonal[0] > 0)
        return _varying(statistics)

    def _posterior(
        self, statistics: Statistics, label_counts: Floats, rows: Rows, used: Integers
    ) -> ExactPosterior:
        priors: NormalWishart | AutoPriors
        if isinstance(self.prior, NormalWishart):
            priors = self.prior.select(used)
        elif self.structure == "stacked":
            priors = stack_members(Spread.of(statistics))
        elif self.prior == "reference":
            priors = reference_prior(self.structure, *statistics.means.shape)
        else:
            spread = Spread.of(statistics)
            priors = AutoPriors(spread, (auto_recipe(self.structure, spread),))
        members = len(priors.places) if isinstance(priors, AutoPriors) else 1
        weights = np.full(members, 1 / members)
        return ExactPosterior(rows.labels, rows.features, label_counts, statistics, priors, weights)

    def _filler(
        self, expected: ClassStatistics, spread: Spread, rows: Rows, used: Integers
    ) -> Family:
        """The one member under which missing values are integrated out."""
        if self.prior != "auto":
            return self._posterior(expected, expected.counts, rows, used).families[0]
        spread = spread.for_part(expected)
        if self.structure == "stacked":
            return imputing_recipe(expected, spread).family(expected, spread)
        return auto_recipe(self.structure, spread).family(expected, spread)

    def _require_room(self, rows: Rows, wide: bool) -> None:
        if self.structure == "naive":
            return
        classes, size = (
            len(rows.labels),
            len(rows.y) + len(rows.labels) if wide else rows.X.shape[1],
        )
        require_matrices(classes, size)
        if self.structure == "stacked":
            require_room(
                20 * classes * size**2,
                f"A stack over {classes:,} classes in {size:,} dimensions",
                'Use one model, such as model="lda", or fewer features.',
            )


def _varying(statistics: Statistics) -> Integers:
    """The features that are not constant; the statistics of a constant one are exact."""
    means = statistics.means[statistics.counts > 0]
    return np.flatnonzero((statistics.diagonal > 0).any(axis=0) | (means != means[:1]).any(axis=0))


def features_that_vary(rows: Rows) -> Integers:
    require_usable_values(rows.X, rows.features)
    return _varying(available_statistics(rows))


def require_usable_values(X: Floats, features: Sequence[str], first_row: int = 0) -> None:
    """Refuse infinities, and values whose squares would overflow."""
    unusable = abs(X) > 1e150
    if unusable.any():
        row, column = np.argwhere(unusable)[0]
        what = "infinity" if np.isinf(X[row, column]) else "a value too large to square"
        raise InputError(
            f"X holds {what} in {listing([features[column]])}, row {first_row + row} (counting "
            "from 0). Correct it, or mark it as missing with NaN."
        )
