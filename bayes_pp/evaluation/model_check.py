"""The PCC that a fitted rule would have if its model were true, and a check of that."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from bayes_pp.classifier.choice import exact_settings
from bayes_pp.core.blocks import BLOCK_NUMBERS
from bayes_pp.core.codes import merge_labels, recode
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import NO_BOUNDS, Observations
from bayes_pp.core.progress import track
from bayes_pp.core.types import Floats, Integers, Seed
from bayes_pp.evaluation.fitting import decisions, final_step
from bayes_pp.evaluation.metrics import rates
from bayes_pp.evaluation.metrics.estimates import LEVEL, Estimate, beta_rate, from_draws
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.results.wording import unconverged, with_interval
from bayes_pp.evaluation.splits.folds import require_count
from bayes_pp.evaluation.splits.plan import integer_seed
from bayes_pp.evaluation.splits.sample import Sample

DRAWS = 400
ROWS = 1_000
USUAL_FEATURES = 20
MISSING_COST = 20  # of a row with missing values, over a complete one
LEAST_EFFORT = 0.2
DRAWS_COST = 100  # of averaging a sampler's draws, over a closed form
BOOTSTRAP_DRAWS = 10  # from the posterior of each bootstrap fit
MOST_BOOTSTRAPPED_ROWS = 20_000  # with more training rows than this, optimism is negligible
CORRECTION_ERROR = 0.7  # relative, of the bootstrap's optimism, since its truths are too easy
NEAREST_TO_CERTAIN = 5e-4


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
        fields = self._named("pcc", "uncorrected", "holdout", "p_value", "agrees")
        return {"assumes_model": True} | fields

    def _variables(self, full: bool) -> dict[str, Any]:
        return {"model_pcc": self.pcc, "pcc": self.holdout or Estimate(None)}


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
    judged = simulate(rule, draws, rows, rng, like)
    if not judged.any():
        return ModelPCC(rates.NONE_ANSWERED, None, holdout, None, rule.diagnostics_)
    errors = bootstrap_optimism(rule, max(draws // 10, 10), rows, rng)
    claimed = _drawn_pcc(judged, rule, rng)
    p_value = None
    if held is not None and held.answered.any():
        counts = held.class_counts
        known = counts[decisions(rule.classes_, held.labels)]
        # The holdout's own class shares apply; a class that the model lacks is never right.
        expected = calibrated(_pcc(judged, known), errors) * known.sum() / counts.sum()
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


def _pcc(judged: Floats, shares: Floats) -> Floats:
    """(draw,) among the answered rows of `_judged`, where the classes have these shares."""
    right, answered = (judged * shares).sum(axis=2)
    return right / np.maximum(answered, 1e-300)


def _drawn_pcc(judged: Floats, rule: Any, rng: np.random.Generator) -> Floats:
    """(draw,) with class shares from the posterior of the rule's class prior."""
    return _pcc(judged, rng.dirichlet(rule.fitted_.stack.class_counts, judged.shape[1]))


def rows_required(rule: Any) -> int:
    """The fewest training rows at which the corrected interval was seen to cover.

    Over many measurements, chance differences between the classes add up. Every posterior draw is
    then easy to classify, and a bootstrap from those draws cannot see the optimism.
    """
    size = sum(not levels for levels in rule.fitted_.levels)
    if size <= USUAL_FEATURES:
        return 0
    return size * {"lda": 1, "naive": 4}.get(rule.model_, 4 * size)


def effort(rule: Any, like: Observations | None) -> float:
    """The share of the usual draws, and of their rows, where each row costs more to classify."""
    cost = len(rule.features_used_) * (MISSING_COST if like is not None and like.has_missing else 1)
    cost *= 1 if rule.diagnostics_ is None else DRAWS_COST
    return float(np.clip(np.sqrt(USUAL_FEATURES / max(cost, 1)), LEAST_EFFORT, 1))


def simulate(
    rule: Any, draws: int, rows: int, rng: np.random.Generator, like: Observations | None = None
) -> Floats:
    """Let the rule classify about `rows` rows from each of `draws` posterior draws.

    They get the missing values and detection limits of the rows `like`.
    """
    fitted = rule.fitted_
    sizes = _test_sizes(rule, rows)
    shares = []
    truth = np.repeat(np.arange(len(sizes)), sizes)
    step = max(5 * BLOCK_NUMBERS // (2 * len(truth) * len(fitted.schema.names)), 1)
    if fitted.indicators.columns:  # the model itself says what is missing
        like = None
    starts = range(0, draws, step)
    for start in track(starts, len(starts), "Simulating"):
        labels = np.tile(truth, (min(step, draws - start), 1))
        X = fitted.stack.feature_model.simulate(labels, rng).reshape(labels.size, -1)
        seen = Observations(X) if like is None else _as_recorded(X, like, rng)
        shares.append(_judged(rule, fitted.as_given(seen), sizes))
    return np.concatenate(shares, axis=1)


def _as_recorded(X: Floats, like: Observations, rng: np.random.Generator) -> Observations:
    """Missing where random rows of `like` are, and censored at each feature's median bounds."""
    if not like.has_missing:
        return Observations(X)
    missing = np.isnan(like.at_limits)[rng.integers(len(like), size=len(X))]
    if like.bounds is None:
        return Observations(X).hiding(missing)
    highest, lowest = np.ma.median(np.ma.masked_invalid(like.bounds), axis=1).filled(np.nan)
    beyond = np.array([highest < X, lowest > X])
    bounds = np.where(beyond, np.array([highest, lowest])[:, None], NO_BOUNDS)
    bounds[0, beyond[1]] = -np.inf
    return Observations(np.where(beyond.any(axis=0), np.nan, X), bounds=bounds).hiding(missing)


def _test_sizes(rule: Any, rows: int) -> Integers:
    return np.ceil(rows * rule.fitted_.stack.class_probabilities).astype(int).clip(min=20)


def _judged(rule: Any, table: Any, sizes: Integers) -> Floats:
    """(2, draw, class) shares right and answered, of one draw's rows after another's."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    decided = decisions(rule.predict(table), list(rule.classes_)).reshape(-1, len(truth))
    hits = np.stack([decided == truth, decided >= 0])
    return np.add.reduceat(hits, np.cumsum(sizes) - sizes, axis=2, dtype=int) / sizes


def _probit(pcc: Any) -> Any:
    return special.ndtri(np.clip(pcc, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))


def calibrated(pcc: Floats, errors: Floats) -> Floats:
    """Draws of PCC, moved by the mean of the bootstrap's errors and at least as spread as they."""
    scores = _probit(pcc)
    if not len(errors) or np.ptp(scores) < 1e-12:
        return pcc
    spread = max(errors.std(ddof=1) * np.sqrt(1 + 1 / len(errors)), scores.std())
    stretch = np.hypot(spread, CORRECTION_ERROR * errors.mean()) / scores.std()
    return special.ndtr(scores.mean() - errors.mean() + stretch * (scores - scores.mean()))


def bootstrap_optimism(rule: Any, resamples: int, rows: int, rng: np.random.Generator) -> Floats:
    """(resample,) how much such a posterior overstates its rule's PCC, on the probit scale.

    The rule is tuned to the rows that also centre the posterior, and a vague prior does not undo
    that. So this is a parametric bootstrap: take a draw as the truth, fit to a training set
    simulated from it, and hold what that fit's posterior claims against what it achieves.
    """
    counts = np.maximum(rule.fitted_.stack.label_counts.round(), 1).astype(int)
    if counts.sum() > MOST_BOOTSTRAPPED_ROWS:
        return np.empty(0)
    fresh = clone(rule).set_params(**exact_settings(rule.model_), missing=None)
    sizes = _test_sizes(rule, 2 * rows)
    claimed = []
    achieved = []
    labels = np.concatenate([np.repeat(np.arange(len(sizes)), each) for each in (counts, sizes)])
    for _ in track(range(resamples), resamples, "Bootstrapping"):
        (X,) = rule.fitted_.stack.feature_model.simulate(labels[None], rng)
        training, tested = map(rule.fitted_.table, np.split(X, [counts.sum()]))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unseen levels
            fresh.fit(training, np.repeat(rule.classes_, counts))
            truth = _judged(fresh, tested, sizes)
        own = simulate(fresh, BOOTSTRAP_DRAWS, rows // 5, rng)
        claimed.append(_drawn_pcc(own, fresh, rng))
        achieved.append(_drawn_pcc(truth, rule, rng))
    return _probit(np.mean(claimed, axis=1)) - _probit(np.ravel(achieved))
