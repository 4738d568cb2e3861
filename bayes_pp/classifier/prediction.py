"""Everything that a fitted classifier says about new rows."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, logsumexp

from bayes_pp.classifier import decisions
from bayes_pp.classifier.base import Base
from bayes_pp.classifier.features import matched
from bayes_pp.classifier.plan import require_choice
from bayes_pp.classifier.training import checked_weights
from bayes_pp.core.blocks import fill_blocks, row_blocks
from bayes_pp.core.codes import factorise, factorise_complete, merge_labels, recode
from bayes_pp.core.errors import InputError
from bayes_pp.core.posterior import normalise
from bayes_pp.core.types import Floats, Mask
from bayes_pp.exact.usable import require_usable_values

ATYPICAL = 0.999
_FRAME_NUMBERS = 4_000_000  # a data frame becomes an array this many cells at a time


class Prediction(Base):
    def predict_proba(self, X: Any) -> Floats:
        """(row, class) probabilities, with missing values (NaN) integrated out."""
        return self._map_rows(X, self._probabilities())

    def predict_log_proba(self, X: Any) -> Floats:
        """(row, class) log probabilities, finite even where the probabilities underflow."""
        posterior, plug_in = self._fitted(), self._plug_in()
        with np.errstate(divide="ignore"):
            log_prior = np.log(self._class_probabilities())[:, None]
        log_weights = np.log(posterior.member_weights)[:, None, None]

        def answer(rows: Floats) -> Floats:
            by_member = log_softmax(posterior.log_density(rows, plug_in) + log_prior, axis=1)
            return logsumexp(by_member + log_weights, axis=0).T

        return self._map_rows(X, answer)

    def predict(self, X: Any) -> np.ndarray:
        """The decision for each row; see `decide`."""
        probabilities, decide = self._probabilities(), self._decision_rule()
        return self._map_rows(X, lambda rows: decide(_finite(probabilities(rows))))

    def decide(self, probabilities: Floats) -> np.ndarray:
        """The label of least expected cost for each row of (row, class) probabilities.

        With `abstain_below`, an object array that holds None where no class is that probable.
        """
        decide, given = self._decision_rule(), np.asarray(probabilities, dtype=float)
        if given.shape[1:] != self.classes_.shape or not np.isfinite(given).all():
            raise InputError(f"Give finite probabilities, in {len(self.classes_)} columns.")
        return decide(given)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly. A declined row is not correct."""
        named, decided = factorise(self.predict(X), "predictions")
        found, truth = factorise_complete(y, "y", len(decided))
        labels = merge_labels(found, named)
        correct = recode(decided, named, labels) == recode(truth, found, labels)
        return float(np.average(correct, weights=checked_weights(sample_weight, len(truth))))

    def predict_proba_interval(
        self, X: Any, prob: float = 0.95, draws: int | None = None
    ) -> Floats:
        """(row, class, 2) bounds on P(class | x, parameters) over the posterior.

        The interval has equal tails, widened where needed to hold the predictive probability.
        By default there are 1,000 draws, or as many more as put 25 in each tail.
        """
        if not 0 < prob <= 0.999:
            raise InputError(f"prob must be above 0 and at most 0.999; got {prob!r}.")
        draws = max(round(50 / (1 - prob)), 1000) if draws is None else int(draws)
        if not 10 <= draws <= 100_000:
            raise InputError(f"draws must be from 10 to 100,000; got {draws:,}.")
        posterior, predictive = self._fitted(), self._probabilities(predictive=True)
        class_prior = decisions.fixed_class_prior(self.class_prior, self.classes_)
        # The draws only integrate, so even an unseeded classifier gives the same interval twice.
        seed = abs(int(self.random_state)) if isinstance(self.random_state, int | np.integer) else 0

        def answer(rows: Floats) -> Floats:
            drawn = posterior.probability_draws(rows, class_prior, draws, seed).T.copy()
            drawn.sort(axis=-1)
            tail, mean = max(round((1 - prob) / 2 * (drawn.shape[-1] + 1)) - 1, 0), predictive(rows)
            lower, upper = drawn[..., tail], drawn[..., -1 - tail]
            return np.stack([np.minimum(lower, mean), np.maximum(upper, mean)], axis=-1)

        numbers = draws * len(self.classes_) // 2 + posterior.numbers_per_row // 8
        return self._map_rows(X, answer, numbers, threaded=False)

    def atypicality(self, X: Any) -> Floats:
        """(row, class) probability that a new member of the class is more typical than the row.

        Near 1 for every class, the row is unlike the training data, whatever its probabilities.
        """
        posterior = self._fitted()
        return self._map_rows(X, lambda rows: posterior.atypicality(rows).T)

    def is_atypical(self, X: Any, level: float = ATYPICAL) -> Mask:
        """(row,) whether the atypicality exceeds `level` for every class."""
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1; got {level!r}.")
        posterior = self._fitted()
        return self._map_rows(X, lambda rows: posterior.is_atypical(rows, level).all(axis=0))

    def cost_matrix(self) -> Floats | None:
        """(true, decided) costs in the order of `classes_`, or None without `costs`."""
        self._fitted()
        return decisions.cost_matrix(self.costs, self.classes_)

    def with_class_prior(self, class_prior: str | Mapping[Any, float]) -> Self:
        """A copy that decides under other class probabilities, without refitting."""
        self._fitted()
        decisions.fixed_class_prior(class_prior, self.classes_)
        other = copy.copy(self)
        other.class_prior = class_prior
        return other

    def _plug_in(self) -> bool:
        require_choice("rule", self.rule, ("predictive", "plug-in"))
        return self.rule == "plug-in"

    def _class_probabilities(self) -> Floats:
        fixed = decisions.fixed_class_prior(self.class_prior, self.classes_)
        return self.posterior_.class_probabilities if fixed is None else fixed

    def _decision_rule(self) -> Callable[[Floats], np.ndarray]:
        costs, level = self.cost_matrix(), decisions.abstention_level(self.abstain_below)
        return lambda probabilities: decisions.decide(probabilities, self.classes_, costs, level)

    def _probabilities(self, predictive: bool = False) -> Callable[[Floats], Floats]:
        posterior, plug_in = self._fitted(), self._plug_in() and not predictive
        weights, class_prior = posterior.member_weights, self._class_probabilities()[:, None]

        def probabilities(rows: Floats) -> Floats:
            by_member = normalise(posterior.log_density(rows, plug_in), class_prior)
            if len(weights) == 1:
                return by_member[0].T
            mixed = weights @ by_member.reshape(len(weights), -1)
            return np.minimum(mixed, 1, out=mixed).reshape(by_member.shape[1:]).T

        return probabilities

    def _map_rows(
        self,
        X: Any,
        answer: Callable[[Floats], np.ndarray],
        numbers_per_row: int | None = None,
        threaded: bool = True,
    ) -> np.ndarray:
        """`answer` for every row, with the features that take part."""
        numbers_per_row = numbers_per_row or self.posterior_.numbers_per_row
        step, results = _FRAME_NUMBERS // self.n_features_in_ + 1, None
        sliced = hasattr(X, "columns") and getattr(X, "shape", (0,))[0] > step
        for start in range(0, len(X), step) if sliced else [0]:
            part = getattr(X, "iloc", X)[start : start + step] if sliced else X
            numbers = matched(part, self.columns_, self.n_features_in_)
            answered = self._answerer(numbers, start, answer)
            blocks = row_blocks(len(numbers), numbers_per_row, at_least=16 if threaded else 1)
            if results is None:
                first = answered(blocks.pop(0))
                shape = (len(X) if sliced else len(numbers), *first.shape[1:])
                results = np.empty(shape, first.dtype)
                results[: len(first)] = first
            fill_blocks(results[start:], answered, blocks, threaded)
        assert results is not None
        return results

    def _answerer(
        self, numbers: np.ndarray, first_row: int, answer: Callable[[Floats], np.ndarray]
    ) -> Callable[[slice], np.ndarray]:
        @np.errstate(over="ignore", invalid="ignore")
        def answered(block: slice) -> np.ndarray:
            rows = np.ascontiguousarray(numbers[block], dtype=float)
            if not np.vdot(rows, rows) < 1e300:
                require_usable_values(rows, self._features, first_row + block.start)
            return _finite(
                answer(rows if len(self.used_) == rows.shape[1] else rows[:, self.used_])
            )

        return answered


def _finite(answers: np.ndarray) -> np.ndarray:
    if answers.dtype.kind == "f" and np.isnan(answers.sum()):
        raise InputError(
            "A row of X is too far from the training data to compute. Check its units."
        )
    return answers
