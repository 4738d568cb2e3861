"""Everything that a fit learns, and how new rows are led through it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayes_pp.analysis.canonical import Variates
from bayes_pp.analysis.moments import Moments
from bayes_pp.analysis.posterior import posterior_tree
from bayes_pp.classifier.features import observations
from bayes_pp.classifier.missingness import MissingIndicators
from bayes_pp.classifier.training import checked_training
from bayes_pp.core.blocks import BLOCK_NUMBERS, fill_blocks, row_blocks
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_draws
from bayes_pp.core.observations import LevelNames, Observations, Rows, Schema
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.priors import Prior, as_prior
from bayes_pp.densities.gaussian.usable import require_usable_values
from bayes_pp.densities.gaussian.wide import Statistics
from bayes_pp.stacking.baseline import SingleBaseline
from bayes_pp.stacking.stack import Stack

if TYPE_CHECKING:
    from xarray import DataTree


type Answer = Callable[[Observations], np.ndarray]  # with the rows on its first axis


@dataclass(frozen=True)
class Fitted:
    schema: Schema
    classes: np.ndarray
    used: Integers  # the features that take part; the stack sees only these
    stack: Stack
    model: str
    prior: str
    inference: str
    statistics: Statistics | None  # of all features, if partial_fit can add to them
    indicators: MissingIndicators = field(default_factory=MissingIndicators)
    order: tuple[int, ...] = ()  # positions in `classes`, lowest first, if the label is ordered
    correlation: float | None = None  # within subjects, if training had replicates
    unlabelled_rows: int = 0  # that the fit could learn from
    without_code: bool = False  # it was loaded, and the user did not name its model function
    loaded: bool = False  # from a file, so that evaluate must not discard it unasked
    single_baseline: SingleBaseline | None = None

    @cached_property
    def scored_stack(self) -> Stack:
        """The stack with its baseline, which a single model finds only now."""
        if self.single_baseline is None:
            return self.stack
        return replace(self.stack, baseline=self.single_baseline.value)

    @property
    def class_order(self) -> Integers:
        """Positions in `classes`, in the order in which people see them."""
        return np.array(self.order or range(len(self.classes)))

    @cached_property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The levels of all that `used` counts: the table's columns, then missing indicators."""
        names = self.schema.names + self.indicators.names
        return dict(zip(names, self.schema.levels + self.indicators.levels, strict=True))

    @property
    def features(self) -> list[str]:
        """The names of those that take part."""
        names = list(self.columns)
        return [names[position] for position in self.used.tolist()]

    @property
    def levels(self) -> LevelNames:
        return tuple(self.columns[name] for name in self.features)

    @property
    def moments(self) -> Moments:
        return Moments(self.stack, tuple(self.features), self.levels)

    @cached_property
    def variates(self) -> Variates:
        return Variates.of(self.moments)

    def observations(self, X: Any, missing: Any) -> Observations:
        """A whole table as the stack takes it."""
        return self._prepared(observations(X, self.schema, missing), 0)

    def rows(self, X: Any, y: Any, missing: Any) -> Rows:
        """The same with labels, which must be among the classes."""
        rows = checked_training(
            X, y, groups=False, missing=missing, schema=self.schema, classes=self.classes
        ).rows
        require_usable_values(rows.X, rows.features)
        return self.indicators.append_to_training(rows).select(self.used)

    def as_given(self, rows: Observations) -> Observations:
        """Rows as the stack takes them, back among all the table's columns."""
        return self.indicators.remove(rows.placed(self.used, len(self.columns)))

    def table(self, X: Floats) -> Any:
        """The inverse of `observations`, for values without limits. Other columns are empty."""
        whole = self.as_given(Observations(X)).X
        if not (self.schema.named or any(self.schema.levels)):
            return whole
        import pandas

        frame = pandas.DataFrame(whole, columns=self.schema.names, copy=False)
        for name, levels in zip(self.schema.names, self.schema.levels, strict=True):
            if levels:
                frame[name] = pandas.Categorical.from_codes(
                    frame[name].fillna(-1).astype(int), levels
                )
        return frame

    def marginal(self, features: Integers) -> Self:
        """For some of the features that take part, by their ascending positions among those."""
        return replace(self, used=self.used[features], stack=self.stack.marginal(features))

    def map_rows(
        self, X: Any, missing: Any, answer: Answer, numbers_per_row: int = 0, threaded: bool = True
    ) -> np.ndarray:
        """`answer` for every row of a table, in blocks that fit the cache."""
        numbers_per_row = numbers_per_row or self.stack.density.numbers_per_row
        step = 5 * BLOCK_NUMBERS // len(self.schema.names) + 1
        results = None
        sliced = hasattr(X, "columns") and getattr(X, "shape", (0,))[0] > step
        starts = range(0, len(X), step) if sliced else [0]
        for start in track(starts, len(starts), "Computing"):
            part = getattr(X, "iloc", X)[start : start + step] if sliced else X
            rows = observations(part, self.schema, missing)
            answered = self._answerer(rows, start, answer)
            blocks = row_blocks(len(rows), numbers_per_row, at_least=16 if threaded else 1)
            if results is None:
                first = answered(blocks.pop(0))
                if not (blocks or sliced):
                    return first
                shape = (len(X) if sliced else len(rows), *first.shape[1:])
                results = np.empty_like(first, shape=shape)  # in its layout, for quick copying
                results[: len(first)] = first
            fill_blocks(results[start:], answered, blocks, threaded)
        assert results is not None
        return results

    def posterior(self, chains: int, draws: int, rng: np.random.Generator) -> "DataTree":
        require_draws(draws, chains)
        if not len(self.used):
            raise InputError("No feature varies in the training rows, so there is nothing to draw.")
        labels = list(map(str, self.classes))
        return posterior_tree(self.stack, labels, self.features, self.levels, chains, draws, rng)

    @property
    def unlabelled_weight(self) -> float:
        """That of the members which learned from unlabelled rows."""
        if not self.stack.is_stacked:
            return float(self.unlabelled_rows > 0)
        return sum((one["weight"] for one in self.stack.describe() if "unlabelled" in one), 0.0)

    def member(self, index: int | None) -> tuple[Self, Prior | None]:
        """One member, with its prior if it is a conjugate model of the measurements."""
        members = len(self.stack.weights)
        if (self.prior, self.inference) != ("auto", "exact"):
            raise InputError('Only an exact model with prior="auto" has members.')
        if index is not None and not -members <= index < members:
            raise InputError(f"There are {members} members, so no member {index}.")
        alone = replace(self, stack=self.stack.member(None if index is None else index % members))
        if self.stack.is_stacked and "unlabelled" not in alone.stack.describe()[0]:
            alone = replace(alone, unlabelled_rows=0)
        prior = alone.stack.posterior.prior
        if alone.stack.is_stacked or prior is None:
            return alone, None
        names = self.schema.measurements
        used = np.flatnonzero(np.isin(names, self.features))
        explicit = as_prior(prior, list(self.classes), used, names)
        return replace(alone, model=prior.structure, prior="own"), explicit

    def _prepared(self, rows: Observations, first_row: int) -> Observations:
        X = np.ascontiguousarray(rows.X, dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.vdot(X, X)
        if not squares < 1e300:
            require_usable_values(X, self.schema.names, first_row)
        bounds = rows.bounds if rows.bounds is not None and np.isfinite(rows.bounds).any() else None
        return self.indicators.append(Observations(X, bounds=bounds)).select(self.used)

    def _answerer(
        self, rows: Observations, first_row: int, answer: Answer
    ) -> Callable[[slice], np.ndarray]:
        @np.errstate(over="ignore", invalid="ignore")
        def answered(block: slice) -> np.ndarray:
            return finite(answer(self._prepared(rows.take(block), first_row + block.start)))

        return answered


def finite(answers: np.ndarray) -> np.ndarray:
    if answers.dtype.kind == "f" and np.isnan(answers.sum()):
        raise InputError(
            "A row of X is too far from the training data to compute. Check its units."
        )
    return answers
