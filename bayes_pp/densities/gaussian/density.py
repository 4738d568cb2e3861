"""Conjugate Gaussian classes as a class density."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import pinvh

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Density, Description, log_normal_ratios
from bayes_pp.core.observations import Observations, by_pattern
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.conjugate import NormalWishart, require_proper
from bayes_pp.densities.gaussian.family import (
    WELL_CENTRED,
    Family,
    FullFamily,
    NaiveFamily,
    explicit_family,
)
from bayes_pp.densities.gaussian.intervals import log_density_draws, range_variance
from bayes_pp.densities.gaussian.shrinkage import Shrinkage, auto_prior
from bayes_pp.densities.gaussian.wide import Span, Statistics, WideStatistics

type Query = Callable[[Family, Observations], np.ndarray]  # answered by (member, class, row)


@dataclass(frozen=True)
class Gaussians(Density, kind="gaussians"):
    """Class statistics, under one explicit prior or the `auto` priors of several members."""

    STATE = {"statistics": (), "prior": (), "labels": ()}

    statistics: Statistics
    prior: NormalWishart | Shrinkage
    labels: tuple[str, ...] = ()  # for the reference prior to name a class that is too small

    @property
    def shape(self) -> tuple[int, int, int]:
        members = len(self.prior.strengths) if isinstance(self.prior, Shrinkage) else 1
        classes, features = self.statistics.means.shape
        return members, classes, features

    @cached_property
    def families(self) -> list[Family]:
        if isinstance(self.prior, Shrinkage):
            return self.prior.families(self.statistics, self._span)
        return [explicit_family(self.normal_wishart, reference=not self.prior.proper)]

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        if plug_in and self._discriminants is not None:
            slopes, intercepts = self._discriminants
            scores = np.zeros((1, self.shape[1], len(rows)))
            np.matmul(slopes, rows.X.T, out=scores[0, 1:])
            scores[0, 1:] += intercepts[:, None]
            if not np.isnan(scores[0, -1].sum()):  # or else a value is missing
                return scores
        return self._answer(rows, lambda family, seen: family.log_density(seen, plug_in), plug_in)

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        return self.normal_wishart.simulate(labels, rng)

    def describe(self) -> list[Description]:
        if isinstance(self.prior, Shrinkage):
            return self.prior.describe()
        return [{"kind": f"{self.prior.structure} under one prior", "model": self.prior.structure}]

    def take(self, members: Integers) -> Self:
        if len(members) == self.shape[0] or not isinstance(self.prior, Shrinkage):
            return self
        return replace(self, prior=self.prior.take(members))

    def marginal(self, features: Integers) -> Density:
        # The textbook's divisor, n - 1, is no posterior mean, and narrowing would change it.
        textbook = isinstance(self.prior, NormalWishart) and not self.prior.proper
        return super().marginal(features) if textbook else self._narrowed(features)

    def concealing(self, binary: Mask) -> Self:
        """Without the statistics that would give away a row which alone holds some level.

        Where one row is the only one in its class with a 1 (or a 0) in a `binary` feature, that
        feature's line of the scatter matrix is the row minus the class mean. So a class's own
        covariance takes binary features to be independent of the rest. A shared one keeps only the
        sum over the classes, less what is explained by features that vary in just one or two rows.
        """
        assert isinstance(self.prior, Shrinkage)
        statistics = self.statistics.dense()
        scatter = statistics.scatter
        hidden = binary | binary[:, None]
        np.fill_diagonal(hidden, False)
        if (self.prior.structures == "lda").all():
            scatter = scatter.sum(axis=0, keepdims=True)
            deviations = np.sqrt(self.prior.spread.variances)
            # A binary feature's prior variance is about 0.2, and each exception adds about 1.
            rare = binary & (scatter[0].diagonal() < 9.9 * deviations**2)
            if rare.any():
                lines = scatter[0, rare] / deviations[rare, None]
                explained = lines.T @ pinvh(lines[:, rare] / deviations[rare], 1e-9) @ lines
                scatter -= explained * hidden
        elif binary.any():
            scatter = scatter * ~hidden
        else:
            return self
        return replace(self, statistics=replace(statistics, scatter=scatter))

    def variance(self, rows: Observations) -> Floats:
        return self._answer(rows, lambda family, seen: family.variance(seen))

    @cached_property
    def numbers_per_row(self) -> int:
        return max(family.numbers_per_row for family in self.families) + super().numbers_per_row

    def tail(self, rows: Observations) -> Floats:
        return self._answer(rows, lambda family, seen: family.tail(seen))[0]

    def largest_tail(self, rows: Observations) -> Floats:
        return self._answer(rows, lambda family, seen: family.largest_tail(seen))[0]

    def is_beyond(self, rows: Observations, tail: float) -> Mask:
        return self._answer(rows, lambda family, seen: family.is_beyond(seen, tail))[0]

    def log_ratio_draws(
        self, rows: Observations, assigned: Mask, rng: np.random.Generator
    ) -> Floats:
        """Exact for the observed values. The probability of a censored range is log-normal."""
        _, classes, features = self.shape
        first = self.take(np.array([0]))
        seed = rng.integers(2**63)  # every pattern of missing values starts from it
        normals = rng.standard_normal((classes, 1, assigned.shape[2]))
        logs = np.zeros(assigned.shape)
        if rows.bounds is not None:
            in_ranges = first.log_density(rows)[0] - first.log_density(Observations(rows.X))[0]
            sizes = np.isfinite(rows.X).sum(axis=1)
            variance = range_variance(in_ranges, sizes, self.statistics.counts)
            logs = log_normal_ratios(variance, assigned, normals)
        for alike, observed in by_pattern(np.isnan(rows.X)):
            if not len(observed):
                continue
            marginal = first._narrowed(observed)
            seen = Observations(rows.X[alike]).select(observed)
            ((family, inside),) = marginal._views(marginal.families, marginal._span, seen)
            predictive = family.log_density(inside, False)[0, ..., None]
            rng = np.random.default_rng(seed)
            for block in row_blocks(logs.shape[2], classes * (2 + min(classes, features)) // 4):
                drawn = log_density_draws(family, inside.X, assigned[:, alike, block], rng)
                logs[:, alike, block] += drawn - predictive
        return logs

    def conjugate_prior(self) -> NormalWishart:
        if isinstance(self.prior, Shrinkage):
            return self.prior.explicit(self.statistics.dense())
        return self.prior

    @cached_property
    def normal_wishart(self) -> NormalWishart:
        """The posterior of the first member."""
        prior = self.conjugate_prior()
        posterior = prior.update(self.statistics.dense())
        if not prior.proper:
            require_proper(posterior, self.labels)
        return posterior

    @cached_property
    def _discriminants(self) -> tuple[Floats, Floats] | None:
        """The linear plug-in rule of one `lda` member, unless rounding error would spoil it."""
        family = self.families[0]
        members, classes, _ = self.shape
        if members > 1 or classes < 2 or not isinstance(family, FullFamily) or not family.shared:
            return None
        slopes, intercepts = family.discriminants()
        if self._span is not None:
            slopes = self._span.unproject(slopes)
            intercepts = intercepts - slopes @ self._span.centre
        largest_terms = abs(slopes) @ abs(self.statistics.means).max(axis=0)
        return (slopes, intercepts) if largest_terms.max(initial=0) < WELL_CENTRED else None

    @cached_property
    def _span(self) -> Span | None:
        if isinstance(self.statistics, WideStatistics) and isinstance(self.prior, Shrinkage):
            return Span.of(self.statistics, self.prior.spread.centre, self.prior.spread.variances)
        return None

    def _narrowed(self, features: Integers) -> Self:
        if len(features) == self.shape[2]:
            return self
        return replace(
            self, statistics=self.statistics.select(features), prior=self.prior.select(features)
        )

    def _answer(self, rows: Observations, query: Query, plug_in: bool | None = None) -> np.ndarray:
        """Every family's answer, one member after another. Only a log density has `plug_in`."""
        if self._span is not None and rows.has_missing:
            return self._answer_incomplete_wide(rows, query, plug_in)
        parts = [query(*view) for view in self._views(self.families, self._span, rows)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _answer_incomplete_wide(
        self, rows: Observations, query: Query, plug_in: bool | None
    ) -> np.ndarray:
        """Each pattern of missing values has its own span. Censored ones count as independent."""
        assert isinstance(self.prior, Shrinkage) and self._span is not None
        missing = np.isnan(rows.X)
        order = []
        parts = []
        for alike, _ in by_pattern(missing):
            span = self._span.given(~missing[alike[0]])
            families = self.prior.families(self.statistics, span)
            views = self._views(families, span, Observations(rows.X[alike]))
            parts.append(np.concatenate([query(*view) for view in views]))
            order.append(alike)
        answers = np.concatenate(parts, axis=-1)[..., np.argsort(np.concatenate(order))]
        if rows.bounds is not None and plug_in is not None:
            naive = auto_prior("naive", self.statistics, self.prior.spread)
            (independent,) = naive.families(self.statistics)
            assert isinstance(independent, NaiveFamily)
            answers += independent.in_ranges(rows, plug_in)
        return answers

    @staticmethod
    def _views(
        families: list[Family], span: Span | None, rows: Observations
    ) -> list[tuple[Family, Observations]]:
        """Each family, with the rows in its coordinates."""
        inside = rows if span is None else Observations(span.project(rows.X))
        return [(one, rows if isinstance(one, NaiveFamily) else inside) for one in families]
