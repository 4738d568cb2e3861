"""The PCC that a fitted rule would have if its model were true, and a check of that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Seed
from bayes_pp.evaluation import rates
from bayes_pp.evaluation.content import Result, Section
from bayes_pp.evaluation.draws import Variable
from bayes_pp.evaluation.estimates import LEVEL, Estimate, from_draws
from bayes_pp.evaluation.fitting import decisions, final_step
from bayes_pp.evaluation.labels import label_array, merge_labels, recode
from bayes_pp.evaluation.plans import Sample, integer_seed, match_columns
from bayes_pp.evaluation.predictions import Predictions
from bayes_pp.evaluation.splits import require_count
from bayes_pp.evaluation.wording import unconverged, with_interval

DRAWS = 400
ROWS = 1_000
NUMBERS_PER_BATCH = 2_000_000
REPLICATES = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class ModelPCC(Result):
    """The posterior of a fitted rule's true PCC. It assumes the model; a holdout does not."""

    pcc: Estimate  # its `estimate` is the posterior mean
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
    draws: int = DRAWS,
    rows: int = ROWS,
    random_state: Seed = None,
) -> ModelPCC:
    """The posterior of a fitted Bayesian rule's true PCC, assuming its model.

    From each of `draws` posterior draws, about `rows` complete rows are simulated and classified
    by the rule as it stands. Rows that it was not trained on, if given, check the result.
    """
    require_posterior(classifier)
    check_is_fitted(classifier)
    require_count(draws, "draws", 20)
    require_count(rows, "rows", 20)
    if (X_test is None) != (y_test is None):
        raise InputError("Give both X_test and y_test, or neither.")
    held = None
    if X_test is not None:
        names = getattr(classifier, "feature_names_in_", None)
        X_test = match_columns(X_test, None if names is None else list(names))
        sample = Sample.of(X_test, y_test, groups, "y_test")
        labels = merge_labels(classifier.classes_.tolist(), sample.labels)
        truth = recode(sample.codes, sample.labels, labels)
        predicted = decisions(classifier.predict(X_test), labels)
        held = Predictions(labels, truth, predicted, None, np.arange(len(truth)), sample.groups)
    return check_against(classifier, held, integer_seed(random_state), draws, rows)


def require_posterior(classifier: Any) -> None:
    if not hasattr(final_step(classifier), "sample_posterior"):
        raise InputError(
            f"{type(final_step(classifier)).__name__} has no posterior to simulate from. "
            "Use a BayesianDiscriminant, or rely on the holdout PCC."
        )


def check_against(
    classifier: Any, held: Predictions | None, seed: int, draws: int = DRAWS, rows: int = ROWS
) -> ModelPCC:
    rule, rng = final_step(classifier), np.random.default_rng(seed)
    # A stack's weights judge labels alone, so its own draws need not resemble the features.
    model = rule.member() if getattr(rule, "model_", None) == "stacked" else rule
    posterior = model.sample_posterior(draws=draws, chains=1, random_state=seed)["posterior"]
    parameters = {
        name: posterior[name].to_numpy().reshape(-1, *posterior[name].shape[2:])
        for name in ("class_prior", "mu", "cov", "nu")
        if name in posterior
    }
    right, answered = _simulate(rule, parameters, rows, rng)
    shares = parameters["class_prior"]
    pcc, p_value = rates.NONE_ANSWERED, None
    if answered.any():
        true_pcc = _among_answered(right, answered, shares)
        pcc = Estimate(float(true_pcc.mean()), from_draws(true_pcc))
    if held is not None and answered.any() and held.answered.any():
        columns = decisions(rule.classes_, held.labels)
        counts = rates.class_counts(held)
        # The holdout's own class shares apply; a class that the model lacks is never right.
        known = counts[columns].sum() / counts.sum()
        expected = known * _among_answered(right, answered, counts[columns])
        p_value = _p_value(expected, held, rng)
    holdout = None if held is None else rates.pcc(held)
    return ModelPCC(pcc, holdout, p_value, getattr(rule, "diagnostics_", None))


def _among_answered(right: Floats, answered: Floats, shares: Floats) -> Floats:
    return (right * shares).sum(axis=1) / np.maximum((answered * shares).sum(axis=1), 1e-300)


def _p_value(expected: Floats, held: Predictions, rng: np.random.Generator) -> float:
    """Compare the holdout with holdouts of its size that the model generates."""
    n = max(round(held.effective_size(held.answered.astype(float))), 1)
    observed = round(n * held.correct.sum() / held.answered.sum())
    replicated = rng.binomial(n, np.resize(expected, REPLICATES))
    return float(min(1, 2 * np.mean(replicated <= observed), 2 * np.mean(replicated >= observed)))


def _simulate(
    rule: Any, parameters: dict[str, Floats], rows: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """(draw, class) the shares of simulated rows that are decided rightly, and at all."""
    n_draws, n_classes, _ = parameters["mu"].shape
    sizes = np.ceil(rows * parameters["class_prior"].mean(axis=0)).astype(int).clip(min=20)
    truth = np.repeat(np.arange(n_classes), sizes)
    labels = list(label_array(rule.classes_.tolist()))
    step = max(NUMBERS_PER_BATCH // (len(truth) * rule.n_features_in_), 1)
    right: list[Floats] = []
    answered: list[Floats] = []
    for start in range(0, n_draws, step):
        batch = {name: values[start : start + step] for name, values in parameters.items()}
        X = np.zeros((len(batch["mu"]), len(truth), rule.n_features_in_))
        X[..., rule.used_] = np.concatenate(
            [_class_rows(batch, label, size, rng) for label, size in enumerate(sizes)], axis=1
        )
        decided = decisions(rule.predict(_as_fitted(rule, X)), labels).reshape(len(X), -1)
        for found, hits in (right, decided == truth), (answered, decided >= 0):
            found.append(np.add.reduceat(hits, np.cumsum(sizes) - sizes, axis=1, dtype=int) / sizes)
    return np.concatenate(right), np.concatenate(answered)


def _class_rows(
    batch: dict[str, Floats], label: int, size: int, rng: np.random.Generator
) -> Floats:
    """(draw, row, feature) rows of one class."""
    mean, cov = batch["mu"][:, label], batch["cov"][:, label]
    noise = rng.standard_normal((len(mean), size, mean.shape[1])) @ np.linalg.cholesky(cov).mT
    if "nu" in batch:
        nu = np.broadcast_to(batch["nu"].reshape(len(mean), -1), batch["class_prior"].shape)
        nu = nu[:, label, None, None]
        noise *= np.sqrt(nu / rng.chisquare(nu, (len(mean), size, 1)))
    return mean[:, None] + noise


def _as_fitted(rule: Any, X: Floats) -> Any:
    """The rows as a table with the rule's column names, if it has them."""
    flat = X.reshape(-1, X.shape[-1])
    if not hasattr(rule, "feature_names_in_"):
        return flat
    import pandas as pd

    return pd.DataFrame(flat, columns=rule.feature_names_in_, copy=False)
