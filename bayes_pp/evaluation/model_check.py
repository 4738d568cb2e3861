"""The PCC that a fitted rule would have if its model were true, and a check of that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.utils.validation import check_is_fitted

from bayes_pp.core.codes import merge_labels, recode
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Seed
from bayes_pp.evaluation.fitting import decisions, final_step
from bayes_pp.evaluation.metrics import rates
from bayes_pp.evaluation.metrics.estimates import LEVEL, Estimate, beta_rate, from_draws
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.results.draws import Variable
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.results.wording import unconverged, with_interval
from bayes_pp.evaluation.simulation import (
    bootstrap_optimism,
    calibrated,
    class_shares,
    effort,
    rows_required,
    simulate,
)
from bayes_pp.evaluation.splits.folds import require_count
from bayes_pp.evaluation.splits.plan import integer_seed
from bayes_pp.evaluation.splits.sample import Sample

DRAWS = 400
ROWS = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class ModelPCC(Result):
    """The posterior of a fitted rule's true PCC. It assumes the model; a holdout does not.

    Attributes
    ----------
    pcc : Estimate
        The model-based PCC; its `estimate` is the posterior mean.
    uncorrected : float or None
        That mean before the bootstrap's correction.
    holdout : Estimate or None
        The PCC of the held-out rows, if any were given.
    p_value : float or None
        How often the model gives a holdout result this extreme, on either side.
    diagnostics : object or None
        The fit's convergence checks, if it was sampled.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayes_pp import BayesianDiscriminant, model_pcc
    >>> X, y = load_iris(return_X_y=True)
    >>> fitted = BayesianDiscriminant("lda").fit(X[::2], y[::2])
    >>> result = model_pcc(fitted, X[1::2], y[1::2], draws=50, rows=200, random_state=0)
    >>> result.uncorrected > 0.9
    True
    """

    pcc: Estimate
    uncorrected: float | None
    holdout: Estimate | None
    p_value: float | None
    diagnostics: Any

    @property
    def agrees(self) -> bool | None:
        """Whether the holdout is compatible with the model (p >= 0.05); None without one.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant, model_pcc
        >>> X, y = load_iris(return_X_y=True)
        >>> fitted = BayesianDiscriminant("lda").fit(X[::2], y[::2])
        >>> result = model_pcc(fitted, X[1::2], y[1::2], draws=50, rows=200, random_state=0)
        >>> result.agrees
        True
        """
        return None if self.p_value is None else self.p_value >= 1 - LEVEL

    @property
    def headline(self) -> str:
        if self.pcc.withheld:
            return f"No model-based PCC: {self.pcc.withheld}."
        return f"Assuming that the model is true, this rule's PCC is {with_interval(self.pcc)}."

    @property
    def warnings(self) -> list[str]:
        return unconverged([self.diagnostics])

    @property
    def notes(self) -> list[str]:
        if self.holdout is None or self.p_value is None:
            return [] if self.pcc.withheld else ["No held-out rows have checked this."]
        evidence = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        if self.agrees:
            return [f"The holdout, {self.holdout}, agrees with that ({evidence})."]
        return [
            f"The holdout, {self.holdout}, DISAGREES with that ({evidence}). Trust the holdout: "
            "the model does not fit, or the test rows are unlike the training rows."
        ]

    def _fields(self, full: bool) -> dict[str, Any]:
        return {
            "assumes_model": True,
            "pcc": self.pcc.to_dict(),
            "uncorrected": self.uncorrected,
            "holdout": None if self.holdout is None else self.holdout.to_dict(),
            "p_value": self.p_value,
            "agrees": self.agrees,
        }

    def _variables(self, full: bool) -> list[Variable]:
        held = [] if self.holdout is None else [Variable("pcc", [self.holdout])]
        return [Variable("model_pcc", [self.pcc]), *held]


def model_pcc(
    classifier: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    groups: Any = None,
    draws: int | None = None,
    rows: int | None = None,
    random_state: Seed = None,
) -> ModelPCC:
    """The posterior of a fitted Bayesian rule's true PCC, assuming its model.

    From each posterior draw, rows are simulated and classified by the rule as it stands. A
    parametric bootstrap then takes off the optimism of judging a rule by its own training rows.
    With d > 20 measurements that needs d training rows for "lda", 4 d for "naive" and 4 d^2 for
    other models. With fewer there is no figure.

    Parameters
    ----------
    classifier : BayesianDiscriminant, or a pipeline that ends in one
        Already fitted.
    X_test : array or table of shape (row, feature), optional
        Rows that the rule was not trained on. They check the result, and the simulated rows get
        their missing values and detection limits.
    y_test, groups : array of shape (row,), optional
        Their labels and subjects.
    draws, rows : int, optional
        The posterior draws, and about how many rows to simulate from each. By default 400 and
        1,000, or down to a fifth of that with many features, missing values or NUTS.
    random_state : int or Generator, optional
        Seeds the simulation.

    Returns
    -------
    ModelPCC

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayes_pp import BayesianDiscriminant, model_pcc
    >>> X, y = load_iris(return_X_y=True)
    >>> fitted = BayesianDiscriminant("lda").fit(X[::2], y[::2])
    >>> result = model_pcc(fitted, X[1::2], y[1::2], draws=50, rows=200, random_state=0)
    >>> result.pcc.lower > 0.8, result.agrees
    (True, True)
    """
    require_posterior(classifier)
    check_is_fitted(classifier)
    for name, count in ("draws", draws), ("rows", rows):
        require_count(DRAWS if count is None else count, name, 20)
    if (X_test is None) != (y_test is None):
        raise InputError("Give both X_test and y_test, or neither.")
    held = None
    if X_test is not None:
        sample = Sample.of(X_test, y_test, groups, "y_test")
        labels = merge_labels(sample.labels, classifier.classes_)
        truth = recode(sample.codes, sample.labels, labels)
        predicted = decisions(classifier.predict(X_test), labels)
        held = Predictions(labels, truth, predicted, None, np.arange(len(truth)), sample.groups)
    return check_against(classifier, held, X_test, integer_seed(random_state), draws, rows)


def require_posterior(classifier: Any) -> None:
    if not hasattr(final_step(classifier), "sample_posterior"):
        raise InputError(
            f"{type(final_step(classifier)).__name__} has no posterior to simulate from. "
            "Use a BayesianDiscriminant, or rely on the holdout PCC."
        )


def check_against(
    classifier: Any,
    held: Predictions | None,
    X_test: Any,
    seed: int,
    draws: int | None = None,
    rows: int | None = None,
) -> ModelPCC:
    rule = final_step(classifier)
    rng = np.random.default_rng(seed)
    holdout = None if held is None else rates.pcc(held)
    if rule.fitted_.stack.label_counts.sum() < (needed := rows_required(rule)):
        why = f"with so many measurements it needs {needed:,} training rows to be reliable"
        return ModelPCC(Estimate(None, withheld=why), None, holdout, None, rule.diagnostics_)
    like = None  # what a pipeline hands its last step is not known
    if X_test is not None and rule is classifier:
        like = rule.fitted_.observations(X_test, rule.missing)
    share = effort(rule, like)
    draws = draws or round(DRAWS * share)
    rows = rows or round(ROWS * share)
    outcome = simulate(rule, draws, rows, rng, like)
    if not outcome.answered.any():
        return ModelPCC(rates.NONE_ANSWERED, None, holdout, None, rule.diagnostics_)
    errors = bootstrap_optimism(rule, max(draws // 10, 10), rows, rng)
    claimed = outcome.pcc(class_shares(rule, draws, rng))
    p_value = None
    if held is not None and held.answered.any():
        counts = held.class_counts
        known = counts[decisions(rule.classes_, held.labels)]
        # The holdout's own class shares apply; a class that the model lacks is never right.
        expected = calibrated(outcome.pcc(known), errors) * known.sum() / counts.sum()
        p_value = _p_value(expected, held)
    pcc = _posterior(calibrated(claimed, errors), rows)
    return ModelPCC(pcc, float(claimed.mean()), holdout, p_value, rule.diagnostics_)


def _posterior(pcc: Floats, rows: int) -> Estimate:
    """If the draws hardly differ, what is left is the uncertainty of the simulation."""
    if np.ptp(pcc) < 1 / rows:
        return beta_rate(pcc.mean(), rows)
    return Estimate(float(pcc.mean()), from_draws(pcc))


def _p_value(expected: Floats, held: Predictions) -> float:
    """The two-sided tail of the holdout's count, under binomials at the draws of the PCC."""
    n = max(round(held.effective_size(held.answered.astype(float))), 1)
    observed = round(n * held.correct.sum() / held.answered.sum())
    at_most = special.bdtr(observed, n, expected).mean()
    at_least = special.bdtrc(observed - 1, n, expected).mean()
    return float(min(1, 2 * at_most, 2 * at_least))
