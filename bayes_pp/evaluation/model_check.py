"""The PCC that a fitted rule would have if its model were true, and a check of that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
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
from bayes_pp.evaluation.simulation import calibrated, class_shares, effort, rehearse, simulate
from bayes_pp.evaluation.splits.folds import require_count
from bayes_pp.evaluation.splits.sample import Sample
from bayes_pp.evaluation.splits.schedule import integer_seed
from bayes_pp.evaluation.text import Section

DRAWS = 400
ROWS = 1_000
DRAWS_PER_REHEARSAL, FEWEST_REHEARSALS = 10, 10
REPLICATES = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class ModelPCC(Result):
    """The posterior of a fitted rule's true PCC. It assumes the model; a holdout does not."""

    pcc: Estimate  # its `estimate` is the posterior mean
    uncorrected: float | None  # that mean before it was calibrated
    holdout: Estimate | None
    p_value: float | None  # two-sided: how often the model gives a holdout result this extreme
    diagnostics: Any

    @property
    def agrees(self) -> bool | None:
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
            return ["No held-out rows have checked this."]
        evidence = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        if self.agrees:
            return [f"The holdout, {self.holdout}, agrees with that ({evidence})."]
        return [
            f"The holdout, {self.holdout}, DISAGREES with that ({evidence}). Trust the holdout: "
            "the model does not fit, or the test rows are unlike the training rows."
        ]

    def _context(self) -> list[str]:
        return self.notes

    def _details(self, full: bool) -> list[Section]:
        return []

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

    From each of `draws` posterior draws, about `rows` rows are simulated and classified by the
    rule as it stands, and the optimism of judging a rule by its own training rows is taken off.
    They are 400 and 1,000, or down to a fifth of that with many features, gaps or NUTS.

    Rows that the rule was not trained on, if given, check the result, and the simulated rows get
    their gaps and limits.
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
    rule, rng = final_step(classifier), np.random.default_rng(seed)
    holdout = None if held is None else rates.pcc(held)
    like = None  # what a pipeline hands its last step is not known
    if X_test is not None and rule is classifier:
        like = rule.fitted_.observations(X_test, rule.missing)
    share = effort(rule, like)
    draws, rows = draws or round(DRAWS * share), rows or round(ROWS * share)
    rehearsals = max(draws // DRAWS_PER_REHEARSAL, FEWEST_REHEARSALS)
    outcome = simulate(rule, draws, rows, rng, like)
    if not outcome.answered.any():
        return ModelPCC(rates.NONE_ANSWERED, None, holdout, None, rule.diagnostics_)
    errors = rehearse(rule, rehearsals, rows, rng)
    claimed = outcome.pcc(class_shares(rule, draws, rng))
    p_value = None
    if held is not None and held.answered.any():
        counts = held.class_counts
        known = counts[decisions(rule.classes_, held.labels)]
        # The holdout's own class shares apply; a class that the model lacks is never right.
        expected = calibrated(outcome.pcc(known), errors) * known.sum() / counts.sum()
        p_value = _p_value(expected, held, rng)
    pcc = _posterior(calibrated(claimed, errors), rows)
    return ModelPCC(pcc, float(claimed.mean()), holdout, p_value, rule.diagnostics_)


def _posterior(pcc: Floats, rows: int) -> Estimate:
    """If the draws hardly differ, what is left is the uncertainty of the simulation."""
    if np.ptp(pcc) < 1 / rows:
        return beta_rate(pcc.mean(), rows)
    return Estimate(float(pcc.mean()), from_draws(pcc))


def _p_value(expected: Floats, held: Predictions, rng: np.random.Generator) -> float:
    """Compare the holdout with holdouts of its size that the model generates."""
    n = max(round(held.effective_size(held.answered.astype(float))), 1)
    observed = round(n * held.correct.sum() / held.answered.sum())
    replicated = rng.binomial(n, np.resize(expected, REPLICATES))
    return float(min(1, 2 * np.mean(replicated <= observed), 2 * np.mean(replicated >= observed)))
