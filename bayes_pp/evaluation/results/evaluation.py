"""The evaluation of one rule, and the list of metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.labels import positions_of
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.metrics import calibration, losses, rates, sets
from bayes_pp.evaluation.metrics.agreement import kappa
from bayes_pp.evaluation.metrics.calibration import Calibration
from bayes_pp.evaluation.metrics.curves import SIGNS, Curve, Ranking, net_benefit
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.metric import METRICS, Metric
from bayes_pp.evaluation.metrics.predictions import CLASS_CORRECTION, SCORE_CORRECTION, Predictions
from bayes_pp.evaluation.metrics.ranking import auc
from bayes_pp.evaluation.results import tables, wording
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.splits.design import Design

# What several metrics have in common.
_DIAGNOSTIC: dict[str, Any] = {"needs": "positive decisions", "shown": "diagnostic"}
_LOSS: dict[str, Any] = {"lower_is_better": True, "at_prevalence": True, "link": "log"}
_CALIBRATION: dict[str, Any] = {"needs": "probabilities", "compared": "decisive"}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """How well one rule classifies held-out rows: the result of `evaluate` and `score`.

    Each metric is an `Estimate`, computed from the predictions on first use.

    Attributes
    ----------
    predictions : Predictions
        The truth, decision and probabilities of each tested row.
    design : Design
        How the rows were divided.
    model : str or None
        Which rule ran, in one line.
    classifier : estimator or None
        The fit that was tested. Cross-validation keeps none.
    diagnostics : list
        Each fit's convergence checks; None where nothing was sampled.
    untrained : list
        Labels that were tested on a fit that never saw them.
    model_pcc : ModelPCC or None
        The result of `check_model=True`.
    threshold : float, level or None
        As given or as chosen; the median of several fits' choices.
    aim : str or None
        What the threshold was chosen for, such as "youden".
    by_cost : bool
        Whether the given costs turned probabilities into decisions.
    direction : {"higher", "lower"} or None
        Which values of a marker speak for the positive class.
    remarks : tuple of str
        What was noticed in the data.
    retrained : bool
        Whether the classifier came fitted, and a fresh copy was trained.
    ranked_on : Evaluation or None
        A second evaluation that gives the AUC, curves and calibration, where these predictions
        cannot: leave-one-out is repeated on ten folds.
    unranked : str or None
        Why that second evaluation failed.
    by : Sources or None
        With `by=`, each subgroup's own `Evaluation`.
    set_prob : float or None
        The probability with which the sets of classes should hold the truth.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> result = score(truth, called, positive=1)
    >>> result.n_correct, result.n_test
    (84, 100)
    >>> result.sensitivity.lower < 0.75 < result.sensitivity.upper
    True
    """

    predictions: Predictions
    design: Design
    model: str | None = None
    classifier: Any = None
    diagnostics: list[Any] = field(default_factory=list)
    untrained: list[Any] = field(default_factory=list)
    model_pcc: Any = None
    threshold: Any = None
    aim: str | None = None
    by_cost: bool = False
    direction: str | None = None
    remarks: tuple[str, ...] = ()
    retrained: bool = False
    ranked_on: "Evaluation | None" = None
    unranked: str | None = None
    by: Any = None
    set_prob: float | None = None

    # The metrics, in the order of display. A line here gives one its attribute, its place in the
    # text, JSON, ArviZ data and report, and its paired difference.
    pcc = Metric(rates.pcc, "PCC", shown="always")
    answered = Metric(
        rates.answered,
        "share answered",
        "abstention",
        "always",
        compared="decisive",
        at_prevalence=True,
    )
    expected_cost = Metric(
        losses.expected_cost,
        "expected cost",
        "costs decisions",
        "always",
        compared="decisive",
        bounds=lambda held: (np.min(held.costs), np.max(held.costs)),  # type: ignore[arg-type]
        **_LOSS,
    )
    pcc_at_prevalence = Metric(
        rates.pcc_at_prevalence,
        "PCC at the given prevalence",
        "prevalence decisions",
        "always",
        correction=SCORE_CORRECTION,
    )
    balanced_accuracy = Metric(
        rates.balanced_accuracy, "balanced accuracy", correction=SCORE_CORRECTION
    )
    kappa = Metric(
        kappa,
        "kappa",
        link="identity",
        bounds=lambda _: (-1, 1),
        at_prevalence=True,
        margin=2,
        correction=SCORE_CORRECTION,
    )
    log_loss = Metric(
        losses.log_loss, "log loss", "probabilities", margin=2, row_loss=losses.surprise, **_LOSS
    )
    brier = Metric(
        losses.brier,
        "Brier score",
        "probabilities",
        bounds=losses.brier_bounds,
        margin=0.5,
        row_loss=losses.squared_errors,
        **_LOSS,
    )
    sensitivity = Metric(
        rates.sensitivity, "sensitivity", margin=2, correction=CLASS_CORRECTION, **_DIAGNOSTIC
    )
    specificity = Metric(
        rates.specificity, "specificity", margin=2, correction=CLASS_CORRECTION, **_DIAGNOSTIC
    )
    ppv = Metric(rates.ppv, "PPV", compared="full", margin=2, at_prevalence=True, **_DIAGNOSTIC)
    npv = Metric(rates.npv, "NPV", compared="full", margin=2, at_prevalence=True, **_DIAGNOSTIC)
    lr_positive = Metric(
        rates.lr_positive,
        "LR+",
        link="log",
        compared="full",
        margin=50,
        correction=CLASS_CORRECTION,
        **_DIAGNOSTIC,
    )
    lr_negative = Metric(
        rates.lr_negative,
        "LR-",
        link="log",
        compared="full",
        margin=5,
        correction=CLASS_CORRECTION,
        lower_is_better=True,
        **_DIAGNOSTIC,
    )
    auc = Metric(auc, "AUC", "scores", "diagnostic")
    calibration_slope = Metric(
        calibration.calibration_slope, "calibration slope", link="identity", ideal=1, **_CALIBRATION
    )
    calibration_intercept = Metric(
        calibration.calibration_intercept,
        "calibration intercept",
        link="identity",
        ideal=0,
        **_CALIBRATION,
    )
    observed_expected = Metric(
        calibration.observed_expected, "observed / expected", link="log", ideal=1, **_CALIBRATION
    )
    set_coverage = Metric(sets.set_coverage, "set coverage", "sets", "always", at_prevalence=True)
    set_size = Metric(
        sets.set_size,
        "classes in a set",
        "sets",
        "always",
        bounds=lambda held: (1, len(held.labels)),
        **_LOSS,
    )
    recall = Metric(rates.recall, "recall", by_class=True, margin=2, correction=CLASS_CORRECTION)
    precision = Metric(rates.precision, "precision", by_class=True, margin=2, at_prevalence=True)
    f1 = Metric(
        rates.f1, "F1", by_class=True, margin=2, at_prevalence=True, correction=CLASS_CORRECTION
    )
    class_coverage = Metric(sets.class_coverage, "set coverage", "sets", by_class=True)

    @property
    def labels(self) -> list[Any]:
        """The classes, in the order of `confusion` and of the probabilities.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.labels
        [0, 1]
        """
        return self.predictions.labels

    @property
    def ordered(self) -> bool:
        """Whether the label is an ordered category, so that `labels` run from lowest to highest.

        Examples
        --------
        >>> from pandas import Categorical
        >>> from bayes_pp import score
        >>> truth = Categorical(["low", "high"], ["low", "high"], ordered=True)
        >>> result = score(truth, ["low", "low"])
        >>> result.ordered, result.labels
        (True, ['low', 'high'])
        """
        return self.predictions.ordered

    @property
    def positive(self) -> Any:
        """The label of the class to detect, or None.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.positive
        1
        """
        held = self.predictions
        return None if held.positive is None else held.labels[held.positive]

    @property
    def costs(self) -> Floats | None:
        """The (true, decided) costs that price the errors, or None.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> score(truth, called, costs={(1, 0): 5}).costs.tolist()
        [[0.0, 1.0], [5.0, 0.0]]
        """
        return self.predictions.costs

    @property
    def prevalence(self) -> Mapping[Any, float] | None:
        """The given share of each class, as a dict, or None.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> score(truth, called, prevalence=0.25).prevalence
        {0: 0.75, 1: 0.25}
        """
        return self.predictions.prevalence

    @property
    def features(self) -> list[str] | None:
        """The names of the columns of X, or None for given predictions.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from bayes_pp import evaluate
        >>> X, y = load_iris(return_X_y=True)
        >>> result = evaluate(GaussianNB(), X, y, random_state=0)
        >>> result.features
        ['x0', 'x1', 'x2', 'x3']
        """
        return self.design.features

    @property
    def n_train(self) -> int | None:
        """The training rows of a fit, on average; None if nothing was trained.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from bayes_pp import evaluate
        >>> X, y = load_iris(return_X_y=True)
        >>> result = evaluate(GaussianNB(), X, y, random_state=0)
        >>> result.n_train
        75
        """
        return self.design.n_train

    @property
    def n_test(self) -> int:
        """The distinct test rows.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.n_test
        100
        """
        return self.predictions.n_rows

    @property
    def n_correct(self) -> float:
        """The test rows that were classified correctly, averaged over repeats.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.n_correct
        84
        """
        return self.predictions.per_repeat(self.predictions.correct)

    @property
    def n_answered(self) -> float:
        """The test rows that were not declined, averaged over repeats.

        Examples
        --------
        >>> from bayes_pp import score
        >>> score(["a", "a", "b", "b"], ["a", None, "b", "b"]).n_answered
        3
        """
        return self.predictions.per_repeat(self.predictions.answered)

    @property
    def decides(self) -> bool:
        """False for a marker without a threshold, which only ranks the rows.

        Examples
        --------
        >>> from bayes_pp import score
        >>> score([0, 0, 1, 1], marker=[2.1, 3.5, 3.0, 7.2]).decides
        False
        """
        return self.predictions.decides

    @property
    def majority_rate(self) -> float:
        """The PCC of always naming the commonest class of the test rows.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.majority_rate
        0.6
        """
        counts = self.predictions.class_counts
        return float(counts.max() / counts.sum())

    @property
    def positive_share(self) -> float:
        """The prevalence of the positive class, or of the second, as given or in the test rows.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.positive_share
        0.4
        """
        held = self.predictions
        return float(np.average(held.truth == held.event, weights=held.weights))

    @cached_property
    def confusion(self) -> Integers:
        """The (true, predicted) counts of the answered rows, summed over repeats.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.confusion.tolist()
        [[54, 6], [10, 30]]
        """
        held = self.predictions.condensed
        size = len(held.labels)
        cells = (held.truth * size + held.predicted)[held.answered]
        counts = np.bincount(cells, held.frequencies[held.answered], size * size)
        return counts.astype(int).reshape(size, size)

    @property
    def ranking(self) -> Predictions | None:
        """The predictions that give the AUC, curves and calibration; see `ranked_on`.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> result.ranking is result.predictions
        True
        """
        return None if self.unranked else (self.ranked_on or self).predictions

    @cached_property
    def calibration(self) -> Calibration | None:
        """Observed against predicted frequencies as a smooth curve, or None without probabilities.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> result.calibration.observed[0].estimate < 0.1
        True
        """
        held = self.ranking
        return None if held is None or held.proba is None else calibration.calibration(held)

    @cached_property
    def roc(self) -> Curve | None:
        """Sensitivity against 1 - specificity; None unless scores rank one class against others.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> result.roc.band[0.1]
        0.750 [0.582, 0.908]
        """
        return self._curves.roc() if self._curves else None

    @cached_property
    def precision_recall(self) -> Curve | None:
        """PPV against sensitivity; None where `roc` is.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> result.precision_recall.band[0.5]
        1.000 [0.691, 1.000]
        """
        return self._curves.precision_recall() if self._curves else None

    @cached_property
    def net_benefit(self) -> Curve | None:
        """The decision curve of probabilities, (TP - FP t / (1 - t)) / n at each threshold t.

        References
        ----------
        Vickers and Elkin (2006). Decision curve analysis. Medical Decision Making 26.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> result.net_benefit.band[0.2]
        0.360 [0.258, 0.463]
        """
        return net_benefit(self._curves.held) if self._curves and not self.direction else None

    def pcc_at(self, prevalence: Mapping[Any, float]) -> Estimate:
        """The PCC of the same decisions in a population with other class shares.

        Parameters
        ----------
        prevalence : dict
            {label: share}, summing to 1.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.pcc_at({0: 0.9, 1: 0.1})
        0.885 [0.799, 0.945]
        """
        return self.with_predictions(prevalence=prevalence).pcc_at_prevalence

    def metric(self, name: str, label: Any = None) -> Estimate:
        """Any metric, by the name of its attribute.

        Parameters
        ----------
        name : str
            Such as "pcc" or "recall".
        label : optional
            The class, for recall, precision and F1. By default the positive one.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.metric("recall", 0)
        0.900 [0.808, 0.959]
        """
        if name not in METRICS:
            raise InputError(f"There is no metric {name!r}. {suggestion(name, METRICS)}")
        absent = Estimate(None, withheld="it does not apply to this rule")
        if not METRICS[name].by_class:
            if label is not None:
                raise InputError(f"{name} is not of one class. Leave out the label.")
            return getattr(self, name) or absent
        if (label := self.positive if label is None else label) is None:
            raise InputError(f"{name} is of one class. Name it, as in label={self.labels[-1]!r}.")
        (place,) = positions_of([label], self.labels, "label")
        return getattr(self, name)[self.labels[place]] or absent

    def metrics(self, full: bool = False) -> dict[str, Estimate]:
        """The overall metrics that apply.

        Parameters
        ----------
        full : bool
            Also those that are shown only on request.

        Returns
        -------
        dict
            An `Estimate` for each metric's name.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> list(score(truth, called).metrics(full=True))
        ['pcc', 'balanced_accuracy', 'kappa']
        """
        wanted = {"always": True, "diagnostic": full or self.positive is not None, "full": full}
        return {
            name: getattr(self, name)
            for name, metric in METRICS.items()
            if wanted[metric.shown] and not (metric.by_class or metric.lacks(self.predictions))
        }

    def class_metrics(self) -> dict[str, dict[Any, Estimate]]:
        """The metrics of each class.

        Returns
        -------
        dict
            For each metric's name, an `Estimate` by label.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.class_metrics()["f1"][1]
        0.789 [0.681, 0.878]
        """
        return {
            name: getattr(self, name)
            for name, metric in METRICS.items()
            if metric.by_class and "sets" not in metric.lacks(self.predictions)
        }

    @property
    def headline(self) -> str:
        """The expected cost or diagnostic accuracy if it was asked for, or else the PCC.

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> score(truth, called).headline
        'PCC 0.840, 95% interval [0.760, 0.903]: 84 of 100 correct.'
        """
        return wording.headline(self)

    @property
    def warnings(self) -> list[str]:
        second = self.ranked_on.diagnostics if self.ranked_on else []
        return wording.unconverged(self.diagnostics + second)

    @property
    def notes(self) -> list[str]:
        return wording.notes(self)

    def with_predictions(self, **changes: Any) -> Self:
        """A copy in which these fields of `predictions` are changed.

        Parameters
        ----------
        **changes
            Fields of `Predictions`. The decisions are not made again.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> called = [1] * 30 + [0] * 64 + [1] * 6
        >>> result = score(truth, called, positive=1)
        >>> result.with_predictions(positive=0).sensitivity
        0.900 [0.808, 0.959]
        """
        return replace(self, predictions=replace(self.predictions, **changes), by=None)

    @cached_property
    def _curves(self) -> Ranking | None:
        held = self.ranking
        if held is None or held.event is None or held.absent or held.scores(0) is None:
            return None
        return (
            Ranking(held, SIGNS[self.direction or "higher"])
            if 0 < self.positive_share < 1
            else None
        )

    _DIMS = ("class_label",)
    _context = wording.context
    _details = tables.of_evaluation

    def _fields(self, full: bool) -> dict[str, Any]:
        fields = self._named("model", "features", "n_train", "n_test", "n_correct", "n_answered")
        fields |= self._named("majority_rate", "labels", *self.metrics(full))
        fields |= self._named("ordered", "confusion", "design")
        fields["diagnostics"] = [found for found in self.diagnostics if found]
        if self.positive is not None:
            fields |= self._named("positive", "threshold", "aim", "direction")
        if self.prevalence is not None:
            fields["prevalence"] = {label: float(share) for label, share in self.prevalence.items()}
        if self.set_prob is not None:
            fields |= self._named("set_prob", "class_coverage")
        if self.model_pcc is not None:
            fields["model_pcc"] = self.model_pcc
        if full:
            fields |= self._named(*self.class_metrics(), "calibration")
        if full and self.positive is not None:
            fields |= self._named("roc", "precision_recall", "net_benefit")
        return fields

    def _variables(self, full: bool) -> dict[str, Any]:
        variables: dict[str, Any] = self.metrics(full)
        if self.model_pcc is not None:
            variables["model_pcc"] = self.model_pcc.pcc
        if full:
            for name, values in self.class_metrics().items():
                variables[name] = {str(label): value for label, value in values.items()}
        return variables
