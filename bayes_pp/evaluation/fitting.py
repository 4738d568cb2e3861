"""One fit of any scikit-learn classifier, and what it says of the held-out rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing, get_tags

from bayes_pp.core.codes import MISSING, factorise, recode
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.metrics.thresholds import choose
from bayes_pp.evaluation.question import Question
from bayes_pp.evaluation.routing import fit_with_groups
from bayes_pp.evaluation.splits.folds import Split, k_fold, seed_splitter
from bayes_pp.evaluation.splits.sample import Sample

INNER_FOLDS = 5  # of the training rows, to choose a threshold


@dataclass(frozen=True)
class Outcome:
    """Everything is in the order of the schedule's labels."""

    predicted: Integers
    proba: Floats | None
    trained: Integers  # the labels among the training rows
    model: str
    costs: Floats | None
    may_decline: bool
    diagnostics: Any
    classifier: Any = None
    threshold: float | None = None
    by_cost: bool = False  # whether the question's costs made the decisions


def check_classifier(classifier: Any) -> None:
    # Some meta-estimators show `predict` only once they are fitted.
    owners = classifier, type(classifier)
    methods = all(
        any(hasattr(o, name) for o in owners) for name in ("fit", "predict", "get_params")
    )
    if isinstance(classifier, type) or not methods:
        raise InputError(
            f"{classifier!r:.80} is not a classifier. Give an instance, such as "
            "BayesianDiscriminant(); for ready predictions use score()."
        )
    if hasattr(classifier, "__sklearn_tags__") and is_regressor(classifier):
        raise InputError(f"{type(classifier).__name__} is a regressor. Give a classifier.")


def final_step(classifier: Any) -> Any:
    """The estimator that decides, inside pipelines and fitted searches."""
    if hasattr(classifier, "steps"):
        return final_step(classifier.steps[-1][1])
    if hasattr(classifier, "best_estimator_"):
        return final_step(classifier.best_estimator_)
    return classifier


def seeded_clone(classifier: Any, seed: int) -> Any:
    """An unfitted copy in which everything random that has no seed gets one."""
    copy = clone(classifier)
    for name, value in copy.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: seed})
        elif hasattr(value, "get_n_splits"):
            copy.set_params(**{name: seed_splitter(value, seed)})
    return copy


def _take(X: Any, rows: Integers, train: Integers, classifier: Any) -> Any:
    """The rows of X; of a precomputed kernel, also only the training rows' columns."""
    part = _safe_indexing(X, rows)
    pairwise = hasattr(classifier, "__sklearn_tags__") and get_tags(classifier).input_tags.pairwise
    return _safe_indexing(part, train, axis=1) if pairwise else part


def fit_rows(classifier: Any, sample: Sample, train: Integers, seed: int) -> Any:
    fitted = seeded_clone(classifier, seed)
    X, y = _take(sample.X, train, train, fitted), sample.y[train]
    if sample.groups is None:
        fitted.fit(X, y)
    else:
        fit_with_groups(fitted, X, y, sample.groups[train])
    return fitted


def _describe(classifier: Any) -> str:
    if hasattr(classifier, "steps"):
        return ", then ".join(_describe(step) for _, step in classifier.steps)
    if hasattr(classifier, "describe"):
        return classifier.describe()
    return type(classifier).__name__ if hasattr(classifier, "fit") else str(classifier)


def decisions(values: Any, labels: list[Any]) -> Integers:
    """A classifier's decisions as positions in `labels`."""
    distinct, codes = factorise(values, "The prediction")
    if unknown := [label for label in distinct if label not in labels]:
        raise InputError(f"The classifier predicted {listing(unknown)}, which is no label of y.")
    return recode(codes, distinct, labels)


def _record(
    fitted: Any, predicted: Any, proba: Any, trained: Integers, labels: list[Any]
) -> Outcome:
    rule = final_step(fitted)
    columns = decisions(fitted.classes_, labels) if hasattr(fitted, "classes_") else trained
    spread = None
    if proba is not None:
        spread = np.zeros((len(proba), len(labels)))
        spread[:, columns] = proba
        if not np.isfinite(spread).all():
            raise InputError(
                f"{_describe(fitted)} gave probabilities that are not finite. Check its fit."
            )
    costs = None
    if hasattr(rule, "cost_matrix") and (own := rule.cost_matrix()) is not None:
        costs = 1 - np.eye(len(labels))
        costs[np.ix_(columns, columns)] = own
    return Outcome(
        predicted=decisions(predicted, labels),
        proba=spread,
        trained=trained,
        model=_describe(fitted),
        costs=costs,
        may_decline=getattr(rule, "abstain_below", None) is not None,
        diagnostics=getattr(rule, "diagnostics_", None),
    )


def _answer(outcome: Outcome, rule: Any, question: Question, threshold: Any) -> Outcome:
    """Decide again as the question says. A rule with costs or a cut-off of its own is left be."""
    if threshold is not None and outcome.proba is None:
        raise InputError(f"`threshold` needs probabilities, and {outcome.model} gives none.")
    has_own = outcome.costs is not None or hasattr(rule, "response_method")
    if outcome.proba is None or (threshold is None and (question.costs is None or has_own)):
        return outcome
    decided = question.decide(outcome.proba, threshold)
    predicted = np.where(outcome.predicted == MISSING, MISSING, decided)
    return replace(outcome, predicted=predicted, threshold=threshold, by_cost=threshold is None)


def _choose_threshold(
    classifier: Any, sample: Sample, train: Integers, positive: Any, aim: str, seed: int
) -> float:
    """From cross-validation within the training rows, so that no test row has a say."""
    units = np.unique(sample.units[train], return_inverse=True)[1]
    folds, rng = max(min(INNER_FOLDS, int(units.max()) + 1), 2), np.random.default_rng(seed)
    scores = np.empty(len(train))
    for split in k_fold(sample.codes[train], units, folds, rng):
        inner = train[split.train(len(train))]
        fitted = fit_rows(classifier, sample, inner, seed)
        proba = fitted.predict_proba(_take(sample.X, train[split.test], inner, fitted))
        scores[split.test] = proba @ [label == positive for label in fitted.classes_]
    is_positive = np.array([label == positive for label in sample.labels])
    return choose(aim, scores, is_positive[sample.codes[train]])


def fit_split(
    classifier: Any,
    training: Sample,
    tested: Sample,
    split: Split,
    labels: list[Any],
    question: Question,
    seed: int,
    keep: bool,
) -> Outcome:
    """Fit a clone on the split's training rows alone; `keep` returns the clone too."""
    train = split.train(len(training.codes))
    fitted = fit_rows(classifier, training, train, seed)
    X_test = _take(tested.X, split.test, train, fitted)
    threshold = question.threshold
    if isinstance(threshold, str) and hasattr(fitted, "predict_proba"):
        positive = labels[question.positive or 0]
        threshold = _choose_threshold(classifier, training, train, positive, threshold, seed)
    trained = recode(np.unique(training.codes[train]), training.labels, labels)
    found = predict(fitted, X_test, trained, labels, replace(question, threshold=threshold))
    return replace(found, classifier=fitted) if keep else found


def predict(
    fitted: Any, X: Any, trained: Integers, labels: list[Any], question: Question
) -> Outcome:
    """What a fitted classifier says of the rows X."""
    proba = fitted.predict_proba(X) if hasattr(fitted, "predict_proba") else None
    rule = final_step(fitted)
    reusable = proba is not None and hasattr(rule, "decide")
    predicted = rule.decide(proba) if reusable else fitted.predict(X)
    found = _record(fitted, predicted, proba, trained, labels)
    return _answer(found, rule, question, question.threshold)


def fit_leave_one_out(
    classifier: Any, sample: Sample, rows: Integers, question: Question, seed: int
) -> Outcome | None:
    """All the leave-one-out predictions at once, if the classifier has a closed form."""
    # A wrapper that only passes the method on, such as FrozenEstimator, has none of its own.
    closed = hasattr(type(classifier), "leave_one_out_proba")
    if not closed or isinstance(question.threshold, str) or np.bincount(sample.codes).min() < 2:
        return None
    whole = seeded_clone(classifier, seed)
    proba = whole.leave_one_out_proba(sample.X, sample.y)
    if proba is None:
        return None
    # This fit supplies only the label order and the costs with which `decide` works.
    whole.fit(sample.X, sample.y)
    trained = np.arange(len(sample.labels))
    found = _record(whole, whole.decide(proba[rows]), proba[rows], trained, sample.labels)
    return _answer(found, whole, question, question.threshold)
