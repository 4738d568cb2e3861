"""A fitted classifier seen through two of its features, with the others integrated out."""

from dataclasses import dataclass

import numpy as np

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.decisions import fixed_class_prior
from bayes_pp.classifier.fitted import Answer
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.stacking.intervals import Intervals

DRAWS = 400


@dataclass(frozen=True)
class Shapes:
    """Posterior draws of each class's distribution in a plane."""

    mu: Floats  # (draw, class, 2)
    cov: Floats  # (draw, class, 2, 2); the scale matrix if `nu` is given
    nu: Floats | None  # (draw, class or 1), for Student-t classes


class Marginal:
    """`pair` holds positions in `features_used_`, and points are (point, 2) in that order."""

    def __init__(self, classifier: BayesianDiscriminant, pair: Integers) -> None:
        self._stack, self._order = (
            classifier.fitted_.stack.marginal(np.sort(pair)),
            np.argsort(pair),
        )
        self._class_prior = fixed_class_prior(classifier.class_prior, classifier.classes_)

    def probabilities(self, points: Floats, rule: str) -> Floats:
        """(point, class)."""
        stack, given = self._stack, (self._class_prior, rule == "plug-in")
        size = stack.density.numbers_per_row
        return self._at(points, lambda rows: stack.probabilities(rows, *given).T, size)

    def intervals(self, points: Floats, draws: int) -> Floats:
        """(point, class, 2)."""
        bounds = Intervals.of(self._stack, self._class_prior, 0.95, draws, None)
        return self._at(points, bounds, bounds.numbers_per_row)

    def _at(self, points: Floats, answer: Answer, numbers_per_row: int) -> Floats:
        rows, blocks = (
            Observations(points[:, self._order]),
            row_blocks(len(points), numbers_per_row),
        )
        return np.concatenate([answer(rows.take(block)) for block in blocks])

    def shapes(self) -> Shapes:
        """For a stack, those of the member that best describes the features."""
        drawn, order = (
            self._stack.feature_model.parameters(DRAWS, np.random.default_rng(0)),
            self._order,
        )
        assert drawn is not None
        return Shapes(
            drawn["mu"][..., order], drawn["cov"][..., order[:, None], order], drawn.get("nu")
        )
