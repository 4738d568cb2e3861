"""From training rows to an exact posterior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.exact.conjugate import NormalWishart, Structure
from bayes_pp.exact.family import Family
from bayes_pp.exact.folds import merged_copies
from bayes_pp.exact.members import imputing_recipe, stack_members
from bayes_pp.exact.missing import (
    available_statistics,
    expected_statistics,
    observed_counts,
)
from bayes_pp.exact.missing_wide import expected_wide_statistics
from bayes_pp.exact.posterior import ExactPosterior
from bayes_pp.exact.reference import reference_prior, require_proper
from bayes_pp.exact.shrinkage import AutoPriors, Spread, auto_recipe
from bayes_pp.exact.stacking import learn_weights
from bayes_pp.exact.statistics import ClassStatistics, class_statistics
from bayes_pp.exact.usable import require_usable_values, seen_in_every_class, varying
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
        summarise = self._summariser(rows)
        statistics = summarise(rows)
        if np.isfinite(statistics.diagonal).all():
            fit = self._from_statistics(statistics, rows)
        else:
            fit, summarise = self._from_incomplete(rows)
        if self.structure == "stacked":
            stack = learn_weights(fit.posterior, rows.select(fit.used), groups, summarise)
            fit = Fit(stack, fit.used, None)
        _ = fit.posterior.families  # so that an improper posterior is refused now
        return fit

    def extend(self, earlier: Statistics | None, rows: Rows) -> Fit:
        """Merge in complete rows. The posterior may stay improper until more arrive."""
        self._require_room(rows, wide=False)
        statistics = class_statistics(rows, self.structure == "naive")
        if not np.isfinite(statistics.diagonal).all():
            require_usable_values(rows.X, rows.features)
            raise InputError(
                "partial_fit needs complete rows, since missing values are worked out from all "
                "rows together. Use fit."
            )
        merged = statistics if earlier is None else earlier.dense().merge(statistics)
        return self._from_statistics(merged, rows)

    def _summariser(self, rows: Rows) -> Callable[[Rows], Statistics]:
        """How to summarise complete rows like these."""
        wide = self._is_wide(rows)
        self._require_room(rows, wide)
        return wide_statistics if wide else partial(class_statistics, diagonal=self._diagonal)

    def _from_statistics(self, statistics: Statistics, rows: Rows) -> Fit:
        used = np.flatnonzero(self._usable(statistics, rows))
        described = rows.take(slice(0)).select(used)
        posterior = self._posterior(statistics.select(used), statistics.counts, described, used)
        return Fit(posterior, used, statistics)

    def _from_incomplete(self, rows: Rows) -> tuple[Fit, Callable[[Rows], Statistics]]:
        """The fit, and how to summarise some of its rows."""
        require_usable_values(rows.X, rows.features)
        used = seen_in_every_class(rows, self._usable(available_statistics(rows), rows))
        rows = merged_copies(rows.select(used))
        with np.errstate(divide="ignore", invalid="ignore"):  # a user's prior needs no spread
            spread = Spread.of(available_statistics(rows))
        wide = self._is_wide(rows)
        self._require_room(rows, wide)

        def expected(part: Rows, tolerance: float = 1e-2) -> Statistics:
            if wide:
                return expected_wide_statistics(merged_copies(part), spread.variances)
            filler = partial(self._filler, spread=spread, rows=part, used=used)
            return expected_statistics(part, filler, self._diagonal, tolerance)

        statistics = expected(rows, 1e-3 if self.structure == "stacked" else 1e-6)
        posterior = self._posterior(statistics, rows.class_counts, rows, used)
        if isinstance(posterior.priors, NormalWishart) and self.prior == "reference":
            # The least observed feature decides whether a flat prior is enough.
            fewest = observed_counts(rows).min(axis=1, initial=np.inf)
            observed = replace(statistics.dense(), counts=np.minimum(fewest, statistics.counts))
            require_proper(posterior.priors.update(observed), rows.labels)
        return Fit(posterior, used, None), expected

    def _usable(self, statistics: Statistics, rows: Rows) -> Mask:
        if isinstance(self.prior, NormalWishart):
            return self.prior.diagonal[0] > 0
        return varying(statistics, rows.features)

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

    @property
    def _diagonal(self) -> bool:
        return self.structure == "naive"

    def _is_wide(self, rows: Rows) -> bool:
        return not self._diagonal and self.prior == "auto" and is_wide(rows)

    def _require_room(self, rows: Rows, wide: bool) -> None:
        if self._diagonal:
            return
        classes = len(rows.labels)
        size = len(rows.y) + classes if wide else rows.X.shape[1]
        require_matrices(classes, size)
        if self.structure == "stacked":
            require_room(
                20 * classes * size**2,
                f"A stack over {classes:,} classes in {size:,} dimensions",
                'Use one model, such as model="lda", or fewer features.',
            )
