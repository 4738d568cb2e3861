"""How rules improve as the training set grows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.progress import track
from bayes_pp.core.types import Integers, Seed
from bayes_pp.evaluation.fitting import check_classifier
from bayes_pp.evaluation.jobs import Runner
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.results.comparison import DEFAULT_ROPE, Comparison, require_fitted
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.results.wording import reasons
from bayes_pp.evaluation.running import named_rules
from bayes_pp.evaluation.splits.folds import TrainTestSplit, require_count, shuffled_ranks, strata
from bayes_pp.evaluation.splits.plan import ValidationPlan, make_plan
from bayes_pp.evaluation.text import Section, TextTable, capitalised, count

# The metrics that are displayed, by default and in full.
SHOWN = {False: ("pcc", "log_loss"), True: ("pcc", "log_loss", "balanced_accuracy", "brier", "auc")}
DEFAULT_POINTS = 6
FEWEST_PER_CLASS = 2
NOT_FITTED = Estimate(None, withheld="the rule could not be fitted")


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(Result):
    """One cross-validated comparison for each size of training set.

    Attributes
    ----------
    sizes : list of int
        The sizes of the training sets.
    unit : {"rows", "groups"}
        What they count.
    names : list of str
        The rules.
    points : list of Comparison
        One for each size.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from bayes_pp import learning_curve
    >>> X, y = load_iris(return_X_y=True)
    >>> result = learning_curve({"naive": GaussianNB()}, X, y, sizes=[9, 90], random_state=0)
    >>> result.sizes, result.unit
    ([9, 90], 'rows')
    """

    sizes: list[int]
    unit: str
    names: list[str]
    points: list[Comparison]

    def curve(self, name: str, metric: str = "pcc") -> list[Estimate]:
        """One rule's metric at each size.

        Parameters
        ----------
        name : str
            The rule.
        metric : str
            An overall metric of `Evaluation`, such as "pcc", "log_loss" or "auc".

        Returns
        -------
        list of Estimate
            The intervals form a pointwise band.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from bayes_pp import learning_curve
        >>> X, y = load_iris(return_X_y=True)
        >>> result = learning_curve({"naive": GaussianNB()}, X, y, sizes=[9, 90], random_state=0)
        >>> small, large = result.curve("naive")
        >>> small.estimate < large.estimate
        True
        """
        if name not in self.names:
            raise InputError(f"There is no rule {name!r}. {suggestion(name, self.names)}")
        return [
            NOT_FITTED if name in point.failures else point[name].metric(metric)
            for point in self.points
        ]

    @property
    def headline(self) -> str:
        def course(name: str) -> str:
            found = zip(self.sizes, self.curve(name), strict=True)
            known = [f"{pcc.estimate:.3f} at {size:,}" for size, pcc in found if not pcc.withheld]
            return f"{name} {' to '.join(known[:1] + known[1:][-1:]) or 'not fitted'}"

        return f"PCC by training {self.unit}: {'; '.join(map(course, self.names))}."

    @property
    def warnings(self) -> list[str]:
        sized = zip(self.sizes, self.points, strict=True)
        return [f"{size:,} {self.unit}, {line}" for size, at in sized for line in at.warnings]

    @property
    def notes(self) -> list[str]:
        """Why a rule is missing, at the largest size at which it is."""
        largest = {
            name: f"{name} could not be fitted to {size:,} {self.unit}: {why}"
            for size, point in zip(self.sizes, self.points, strict=True)
            for name, why in point.failures.items()
        }
        fitted = next(point for point in self.points if point.evaluations)
        return [*largest.values(), *fitted[fitted.baseline].remarks]

    def _context(self) -> list[str]:
        point = next(point for point in self.points if point.evaluations)
        tested = count(point[point.baseline].n_test, "row")
        return [f"{point.design.name}: every size is tested on the same {tested}.", *self.notes]

    def _details(self, full: bool) -> list[Section]:
        return [self._table(metric) for metric in SHOWN[full]]

    def _table(self, metric: Any) -> Section:
        columns = self._curves(metric)
        missing = reasons(
            (f"{name} at {size:,}", value)
            for name, values in columns.items()
            for size, value in zip(self.sizes, values, strict=True)
        )
        header = [self.unit, *columns]
        cells = [[count(size) for size in self.sizes], *columns.values()]
        if len(self.names) == 2 and metric in SHOWN[False]:
            first, second = self.names
            header.append("paired verdict")
            cells.append(
                [
                    "-" if point.failures else point.difference(second, first, metric).outcome
                    for point in self.points
                ]
            )
        title = f"{capitalised(METRICS[metric].title)}, with 95% intervals"
        return Section(title, missing, TextTable(header, zip(*cells, strict=True)))

    _DIMS = "rule", "train_size"

    def _fields(self, full: bool) -> dict[str, Any]:
        fields = self._named("sizes", "unit")
        fields["failures"] = [point.failures for point in self.points]
        return fields | {metric: self._curves(metric) for metric in SHOWN[full]}

    def _variables(self, full: bool) -> dict[str, Any]:
        return {
            metric: {
                name: dict(zip(self.sizes, curve, strict=True))
                for name, curve in self._curves(metric).items()
            }
            for metric in SHOWN[full]
        }

    def _curves(self, metric: str) -> dict[str, list]:
        return {name: self.curve(name, metric) for name in self.names}


def learning_curve(
    classifiers: Any,
    X: Any,
    y: Any,
    *,
    sizes: Sequence[int] | None = None,
    cv: Any = 5,
    repeats: int | None = None,
    groups: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> LearningCurve:
    """Cross-validate on growing, nested, stratified subsets of each fold's training rows.

    Every size is tested on the same rows.

    Parameters
    ----------
    classifiers : classifier, or dict of {name: classifier}
        A lone classifier that has a `rule` runs as both plug-in and predictive.
    X : array or table of shape (row, feature)
        The features.
    y : array of shape (row,)
        The labels.
    sizes : list of int, optional
        Training rows, or groups if there are groups. By default six sizes, from two of each class
        to all.
    cv, repeats : optional
        As in `evaluate`, but a number of folds is repeated 4 times by default.
    groups, random_state, n_jobs, progress : optional
        As in `evaluate`.

    Returns
    -------
    LearningCurve

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from bayes_pp import learning_curve
    >>> X, y = load_iris(return_X_y=True)
    >>> result = learning_curve({"naive": GaussianNB()}, X, y, sizes=[9, 90], random_state=0)
    >>> result.points[0]["naive"].n_train
    9
    """
    rules = _rules(classifiers)
    if repeats is None:
        repeats = 4 if isinstance(cv, int) else 1
    plan = make_plan(X, y, cv=cv, repeats=repeats, groups=groups, random_state=random_state)
    unit = "rows" if plan.training.groups is None else "groups"
    orders = _training_orders(plan)
    chosen = _sizes(sizes, len(plan.labels), min(map(len, orders)), unit)
    runner = Runner(n_jobs, progress=False)
    units = plan.training.units
    points = []
    for size in track(chosen, len(chosen), "Training sizes", progress):
        splits = [
            TrainTestSplit(split.test, np.flatnonzero(np.isin(units, order[:size])))
            for split, order in zip(plan.splits, orders, strict=True)
        ]
        points.append(runner.compare(rules, replace(plan, splits=splits), DEFAULT_ROPE))
    require_fitted(*points)
    return LearningCurve(chosen, unit, list(rules), points)


def _rules(classifiers: Any) -> dict[str, Any]:
    if isinstance(classifiers, Mapping):
        for classifier in classifiers.values():
            check_classifier(classifier)
        return named_rules(classifiers, least=1)
    check_classifier(classifiers)
    for name, value in classifiers.get_params().items():
        if name.rpartition("__")[2] == "rule" and value in ("plug-in", "predictive"):
            rules = "plug-in", "predictive"
            return {rule: clone(classifiers).set_params(**{name: rule}) for rule in rules}
    return {type(classifiers).__name__: classifiers}


def _training_orders(plan: ValidationPlan) -> list[Integers]:
    """Each split's training units, in an order whose every beginning is stratified."""
    sample = plan.training
    rng = np.random.default_rng([plan.seed, 1])
    every_stratum = strata(sample.codes, sample.units)
    orders = []
    for split in plan.splits:
        units = np.unique(sample.units[split.train(len(sample.codes))])
        stratum = every_stratum[units]
        ranks = shuffled_ranks(stratum, rng)
        place = (ranks + rng.random(len(units))) / np.bincount(stratum)[stratum]
        orders.append(units[np.lexsort((place, np.minimum(ranks, FEWEST_PER_CLASS)))])
    return orders


def _sizes(sizes: Sequence[int] | None, n_classes: int, most: int, unit: str) -> list[int]:
    if sizes is None:
        spread = np.geomspace(min(FEWEST_PER_CLASS * n_classes, most), most, DEFAULT_POINTS)
        return sorted({round(size) for size in spread})
    if not np.iterable(sizes) or not len(sizes):
        raise InputError(f"sizes is {sizes!r}. Give a list of numbers of training {unit}.")
    for size in sizes:
        require_count(size, "A training size", n_classes)
    if max(sizes) > most:
        raise InputError(
            f"A training size is {max(sizes):,}, but a fold has only {most:,} training {unit}. "
            "Give smaller sizes, or more folds."
        )
    return sorted({int(size) for size in sizes})
