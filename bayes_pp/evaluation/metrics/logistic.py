"""A small logistic regression on the test rows, whose intervals allow for groups and refitting."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, binned, by_normal_score
from bayes_pp.evaluation.metrics.predictions import Predictions

MISFIT = 2  # standard errors by which the residuals must exceed what the fit expects
STEPS = np.sinh(np.linspace(-3.5, 3.5, 29))  # in standard errors, at which a posterior is traced


class Recalibration:
    """logit P(event) = log odds + `terms(log odds)` @ coefficients, where those are all 0 if the
    probabilities are right. Each coefficient has a normal prior of the given `precision`.
    """

    def __init__(
        self,
        held: Predictions,
        log_odds: Floats,
        happened: Mask,
        terms: Callable[[Floats], Floats],
        precision: Floats,
    ) -> None:
        cells = [binned(log_odds[kind], np.ones(kind.sum())) for kind in (happened, ~happened)]
        offsets, counts = np.hstack(cells)
        per_repeat = held.n_rows / len(held.rows)
        self.counts = counts * per_repeat
        self.signs = np.where(np.arange(len(counts)) < len(cells[0][0]), 1, -1)
        self.offsets = offsets
        self.design = terms(offsets)
        self.precision = precision
        self.mode, self.covariance = self._newton()
        units = held.effective_size(np.ones(len(log_odds)), correction=0)
        self.dof = max(units - 2, 1)
        self.efficiency = held.efficiency() * self.dof / (self.dof + 2)
        design = terms(log_odds)
        scores = design.T * (happened - special.expit(log_odds + design @ self.mode))
        sums = np.array([held.by_unit(each) for each in scores]) * per_repeat
        self.row_variance = scores @ scores.T * per_repeat + np.diag(precision)
        self.unit_variance = sums @ sums.T + np.diag(precision)

    def _loss(self, coefficients: Floats) -> Floats:
        """Minus the log posterior of (..., term) coefficients."""
        margins = self.signs * (self.offsets + coefficients @ self.design.T)
        return coefficients**2 @ self.precision / 2 - special.log_expit(margins) @ self.counts

    def _newton(self) -> tuple[Floats, Floats]:
        mode = np.zeros(len(self.precision))
        for _ in range(200):
            misses = special.expit(-self.signs * (self.offsets + self.design @ mode))
            gradient = self.counts * self.signs * misses @ self.design - self.precision * mode
            information = self.design.T * (self.counts * misses * (1 - misses)) @ self.design
            covariance = np.linalg.pinv(information + np.diag(self.precision), hermitian=True)
            step = covariance @ gradient
            if step @ gradient < 1e-14:
                break
            loss = self._loss(mode)
            while self._loss(mode + step) > loss * (1 + 1e-12):
                step /= 2
            mode = mode + step
        return mode, covariance

    def _inflation(self, direction: Floats, variance: float) -> float:
        """The sandwich variance over the model's: for groups, and for misfit beyond chance."""
        by_row = direction @ self.row_variance @ direction
        design_effect = max(direction @ self.unit_variance @ direction / by_row, 1)
        fitted = special.expit(self.offsets + self.design @ self.mode)
        # The variance of a squared residual, if the fit is right.
        squares = fitted * (1 - fitted) * (1 - 2 * fitted) ** 2
        chance = np.sqrt(design_effect * (self.counts * squares) @ (self.design @ direction) ** 4)
        misfit = by_row / variance if by_row > variance + MISFIT * chance else 1
        return design_effect * misfit / self.efficiency

    def estimate(self, contrast: Floats, link: Callable[[Floats], Floats]) -> Estimate:
        """Of `link(contrast @ coefficients)`, by the signed root of the profile deviance."""
        direction = self.covariance @ contrast
        variance = float(contrast @ direction)
        inflation = self._inflation(direction, variance)
        # A likelihood that is flat at its mode may still fall within a few units.
        reach = min(np.sqrt(variance * inflation), 2)
        path = self.mode + np.outer(STEPS * reach / variance, direction)
        deviance = 2 * np.abs(self._loss(path) - self._loss(self.mode)) / inflation
        scores = -np.sign(STEPS) * special.ndtri(special.stdtr(self.dof, -np.sqrt(deviance)))
        posterior = partial(by_normal_score, scores.clip(-40, 40), link(path @ contrast))
        return Estimate(float(link(self.mode @ contrast)), posterior, "eti")
