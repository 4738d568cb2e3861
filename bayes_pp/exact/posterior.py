"""The fitted exact model, as the classifier sees it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.posterior import normalise
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.exact.conjugate import NormalWishart
from bayes_pp.exact.draws import labelled, mixture_draws, require_room_for_draws
from bayes_pp.exact.family import Family, NaiveFamily, single_family
from bayes_pp.exact.intervals import member_probability_draws, stacked_draws
from bayes_pp.exact.marginal import by_pattern, has_gaps
from bayes_pp.exact.reference import require_proper
from bayes_pp.exact.shrinkage import AutoPriors
from bayes_pp.exact.statistics import ClassStatistics
from bayes_pp.exact.wide import Span, Statistics, WideStatistics

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True)
class ExactPosterior:
    """Class statistics and the priors of one or more conjugate members. See `Posterior`."""

    labels: tuple[str, ...]
    features: tuple[str, ...]
    label_counts: Floats  # (class,) above `statistics.counts` where values were missing
    statistics: Statistics
    priors: NormalWishart | AutoPriors
    member_weights: Floats
    density_priors: AutoPriors | None = None  # in a stack, the member that best fits the features

    @property
    def class_counts(self) -> Floats:
        return self.label_counts + self.priors.class_counts

    @property
    def class_probabilities(self) -> Floats:
        return self.class_counts / self.class_counts.sum()

    def class_counts_without(self, y: Integers, weights: Floats) -> Floats:
        """(class, row) Dirichlet counts with each row left out."""
        return self.class_counts[:, None] - weights * (y == np.arange(len(self.labels))[:, None])

    def reweighted(self, weights: Floats, density_priors: AutoPriors) -> Self:
        weighted = replace(self, member_weights=weights, density_priors=density_priors)
        vars(weighted).update(families=self.families, _span=self._span)  # these still hold
        return weighted

    @cached_property
    def numbers_per_row(self) -> int:
        widest = max(family.numbers_per_row for family in self.families)
        return widest + 2 * len(self.features) + 2 * len(self.labels) * len(self.member_weights)

    @cached_property
    def families(self) -> list[Family]:
        statistics = self.statistics
        if isinstance(self.priors, NormalWishart):
            posterior = self.priors.update(statistics.dense())
            if not self.priors.proper:
                require_proper(posterior, self.labels)
            return [single_family(posterior, reference=not self.priors.proper)]
        spread = self.priors.spread
        if self._span is None:
            return [recipe.family(statistics.dense(), spread) for recipe in self.priors.recipes]
        diagonal = ClassStatistics(statistics.counts, statistics.means, statistics.diagonal)
        return [
            recipe.family(diagonal, spread)
            if recipe.structure == "naive"
            else recipe.family_in(self._span, spread)
            for recipe in self.priors.recipes
        ]

    def views(self, X: Floats) -> list[tuple[Family, Floats]]:
        """Each family, with the rows in its coordinates."""
        inside = X if self._span is None else self._span.project(X)
        return [(one, X if isinstance(one, NaiveFamily) else inside) for one in self.families]

    def log_density(self, X: Floats, plug_in: bool) -> Floats:
        if self._span is not None and has_gaps(X):
            return self._marginally(X, lambda marginal, rows: marginal.log_density(rows, plug_in))
        parts = [family.log_density(rows, plug_in) for family, rows in self.views(X)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def atypicality(self, X: Floats) -> Floats:
        return self.density_model._first_member(X, lambda one, rows: one.atypicality(rows))

    def is_atypical(self, X: Floats, level: float) -> Mask:
        return self.density_model._first_member(X, lambda one, rows: one.is_atypical(rows, level))

    def probability_draws(
        self, X: Floats, class_prior: Floats | None, draws: int, seed: int
    ) -> Floats:
        if has_gaps(X):
            return self._marginally(
                X, lambda marginal, rows: marginal.probability_draws(rows, class_prior, draws, seed)
            )
        rng, learned, classes = np.random.default_rng(seed), class_prior is None, len(self.labels)
        weights = self.class_counts if class_prior is None else class_prior
        predictive = normalise(self.log_density(X, False), weights[:, None])
        members = [(*view, m) for view in self.views(X) for m in range(len(view[0].precisions))]

        def drawn(member: int, count: int) -> Floats:
            family, rows, position = members[member]
            arguments = family, position, rows, predictive[member], weights, learned
            blocks = row_blocks(count, classes * (2 + min(classes, X.shape[1])) // 4)
            sizes = [block.stop - block.start for block in blocks]
            return np.concatenate([member_probability_draws(*arguments, n, rng) for n in sizes])

        if len(members) == 1:
            return drawn(0, draws)
        return stacked_draws(drawn, predictive, self.member_weights, draws)

    def sample(self, chains: int, draws: int, rng: np.random.Generator) -> "DataTree":
        require_room_for_draws(chains * draws, *self.statistics.means.shape)
        _ = self.families  # refuses an improper posterior
        statistics = self.statistics.dense()

        def posterior(member: int) -> NormalWishart:
            updated = self.member_prior(member, statistics).update(statistics)
            return replace(updated, class_counts=self.class_counts)

        values = mixture_draws(posterior, self.member_weights, chains * draws, rng)
        return labelled(values, chains, self.labels, self.features)

    def member(self, index: int) -> Self:
        if isinstance(self.priors, NormalWishart):
            return self
        return self._alone(self.priors.take([index]))

    def member_prior(self, index: int, dense: ClassStatistics | None = None) -> NormalWishart:
        if isinstance(self.priors, NormalWishart):
            return self.priors
        (recipe,) = self.priors.take([index]).recipes
        return recipe.prior(dense or self.statistics.dense(), self.priors.spread)

    def _alone(self, priors: AutoPriors) -> Self:
        return replace(self, priors=priors, member_weights=np.ones(1), density_priors=None)

    @property
    def density_model(self) -> Self:
        return self if self.density_priors is None else self._density_member

    @cached_property
    def _density_member(self) -> Self:
        assert self.density_priors is not None
        return self._alone(self.density_priors)

    def _first_member(
        self, X: Floats, answer: Callable[[Family, Floats], np.ndarray]
    ) -> np.ndarray:
        if self._span is not None and has_gaps(X):
            return self._marginally(X, lambda marginal, rows: marginal._first_member(rows, answer))
        return answer(*self.views(X)[0])[0]

    @cached_property
    def _span(self) -> Span | None:
        if isinstance(self.statistics, WideStatistics) and isinstance(self.priors, AutoPriors):
            return Span.of(self.statistics, self.priors.spread.centre, self.priors.spread.variances)
        return None

    def _marginally(self, X: Floats, answer: Callable[[Self, Floats], Floats]) -> Floats:
        """Answer each pattern of gaps from the model of its observed features alone."""
        order, parts = [], []
        for rows, observed in by_pattern(np.isnan(X)):
            marginal = self
            if len(observed) < X.shape[1]:
                statistics, priors = self.statistics.select(observed), self.priors.select(observed)
                marginal = replace(self, statistics=statistics, priors=priors)
            order.append(rows)
            parts.append(answer(marginal, X[np.ix_(rows, observed)]))
        return np.concatenate(parts, axis=-1)[..., np.argsort(np.concatenate(order))]
