"""One fit of any scikit-learn classifier, and what it says of the held-out rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.codes import factorise, recode
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.metrics.thresholds import choose
from bayes_pp.evaluation.splits.folds import TrainTestSplit, inner_folds, seed_splitter
from bayes_pp.evaluation.splits.sample import Sample
from bayes_pp.evaluation.subjects import averaged, by_vote

INNER_FOLDS = 5  # of the training rows, to choose a threshold or the length of a list


@dataclass(frozen=True)
class FitResult:
    """What one fit says of its test rows. Classes are in the order of the plan's labels."""

    predicted: Integers
    proba: Floats | None
    trained: Integers  # the labels among the training rows
    model: str
    costs: Floats | None  # the rule's own
    has_cut_off: bool
    may_decline: bool
    diagnostics: Any
    classifier: Any
    threshold: float | None = None  # chosen for an aim
    sets: Mask | None = None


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


def _for_final_step(fitted: Any, X: Any) -> Any:
    """The rows as the `final_step` gets them."""
    if hasattr(fitted, "steps"):
        for _, step in fitted.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return _for_final_step(fitted.steps[-1][1], X)
    return _for_final_step(fitted.best_estimator_, X) if hasattr(fitted, "best_estimator_") else X


def seeded_clone(classifier: Any, seed: int) -> Any:
    """An unfitted copy in which everything random that has no seed gets one."""
    copy = clone(classifier)
    for name, value in copy.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: seed})
        elif hasattr(value, "get_n_splits"):
            copy.set_params(**{name: seed_splitter(value, seed)})
    return copy


def is_pairwise(classifier: Any) -> bool:
    return hasattr(classifier, "__sklearn_tags__") and get_tags(classifier).input_tags.pairwise


def _take(X: Any, rows: Integers, train: Integers, classifier: Any) -> Any:
    """The rows of X; of a precomputed kernel, also only the training rows' columns."""
    part = X[rows] if type(X) is np.ndarray else _safe_indexing(X, rows)
    return _safe_indexing(part, train, axis=1) if is_pairwise(classifier) else part


def fit_rows(classifier: Any, sample: Sample, train: Integers, seed: int) -> Any:
    fitted = seeded_clone(classifier, seed)
    X = _take(sample.X, train, train, fitted)
    y = sample.y[train]
    if sample.unlabelled is not None:
        groups = None if sample.groups is None else sample.groups[train]
        fitted.fit(X, y, groups=groups, unlabelled=sample.unlabelled)
    elif sample.groups is None:
        fitted.fit(X, y)
    else:
        _fit_with_groups(fitted, X, y, sample.groups[train])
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


def _probabilities(fitted: Any, X: Any, subjects: Integers | None) -> Floats:
    """(row, class). A subject's rows share theirs: ours combines them, and others' are averaged."""
    if subjects is None:
        return fitted.predict_proba(X)
    if isinstance(rule := final_step(fitted), BayesianDiscriminant):
        return rule.predict_proba(_for_final_step(fitted, X), groups=subjects)
    return averaged(fitted.predict_proba(X), subjects)


def predict(
    fitted: Any,
    X: Any,
    trained: Integers,
    labels: list[Any],
    proba: Floats | None = None,
    subjects: Integers | None = None,
    set_prob: float | None = None,
) -> FitResult:
    """What a fitted classifier says of the rows X, whose probabilities may be known already.

    The rows of each of the `subjects` share one answer.
    """
    rule = final_step(fitted)
    if proba is None and hasattr(fitted, "predict_proba"):
        proba = _probabilities(fitted, X, subjects)
    columns = decisions(fitted.classes_, labels) if hasattr(fitted, "classes_") else trained
    has_cut_off = hasattr(rule, "response_method")
    if proba is not None and hasattr(rule, "decide"):
        predicted = decisions(rule.decide(proba), labels)
    elif subjects is None:
        predicted = decisions(fitted.predict(X), labels)
    elif proba is None or has_cut_off:
        predicted = by_vote(decisions(fitted.predict(X), labels), subjects)
    else:
        predicted = columns[proba.argmax(axis=1)]
    sets = None
    if set_prob is not None and isinstance(rule, BayesianDiscriminant):
        sets = np.zeros((len(predicted), len(labels)), dtype=bool)
        sets[:, columns] = rule.predict_set(_for_final_step(fitted, X), set_prob, subjects)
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
    return FitResult(
        predicted=predicted,
        proba=spread,
        trained=trained,
        model=_describe(fitted),
        costs=costs,
        has_cut_off=has_cut_off,
        may_decline=getattr(rule, "abstain_below", None) is not None,
        diagnostics=getattr(rule, "diagnostics_", None),
        classifier=fitted,
        sets=sets,
    )


def _choose_threshold(
    classifier: Any, sample: Sample, train: Integers, positive: Any, aim: str, seed: int
) -> float:
    """From cross-validation within the training rows, so that no test row has a say."""
    scores = np.empty(len(train))
    for inner, test in inner_folds(sample.codes[train], sample.units[train], INNER_FOLDS, seed):
        fitted = fit_rows(classifier, sample, train[inner], seed)
        X = _take(sample.X, train[test], train[inner], fitted)
        proba = _probabilities(fitted, X, sample.subjects_of(train[test]))
        scores[test] = proba @ [label in positive for label in fitted.classes_]
    is_positive = np.array([label in positive for label in sample.labels])
    subjects = sample.subjects_of(train)
    judged = slice(None) if subjects is None else np.unique(subjects, return_index=True)[1]
    return choose(aim, scores[judged], is_positive[sample.codes[train]][judged])


def fit_split(
    classifier: Any,
    training: Sample,
    tested: Sample,
    split: TrainTestSplit,
    labels: list[Any],
    aim: tuple[Any, str] | None,
    seed: int,
    keep: bool,
    set_prob: float | None,
) -> FitResult:
    """Fit a clone on the split's training rows alone; `keep` returns the clone too.

    `aim` is the positive labels and what to choose a threshold for.
    """
    train = split.train(len(training.codes))
    fitted = fit_rows(classifier, training, train, seed)
    trained = recode(np.unique(training.codes[train]), training.labels, labels)
    X = _take(tested.X, split.test, train, fitted)
    subjects = tested.subjects_of(split.test)
    found = predict(fitted, X, trained, labels, subjects=subjects, set_prob=set_prob)
    if aim and found.proba is not None:
        found = replace(found, threshold=_choose_threshold(classifier, training, train, *aim, seed))
    return found if keep else replace(found, classifier=None)


def fit_leave_one_out(
    classifier: Any, sample: Sample, rows: Integers, labels: list[Any], seed: int
) -> FitResult | None:
    """All the leave-one-out predictions at once, if the classifier has a closed form."""
    # A wrapper that only passes the method on, such as FrozenEstimator, has none of its own.
    if not hasattr(type(classifier), "leave_one_out_proba") or np.bincount(sample.codes).min() < 2:
        return None
    whole = seeded_clone(classifier, seed)
    proba = whole.leave_one_out_proba(sample.X, sample.y)
    if proba is None:
        return None
    # This fit supplies only the label order and the costs with which `decide` works.
    whole.fit(sample.X, sample.y)
    found = predict(whole, None, np.arange(len(labels)), labels, proba[rows])
    return replace(found, classifier=None)


def _fit_with_groups(estimator: Any, X: Any, y: Any, groups: Integers) -> None:
    """Take the groups to every inner splitter and fit that wants them.

    Splitters that see all these rows get their splits ready-made, and deeper ones by routing.
    Routing alone would not do: it does not reach a feature selector in a pipeline.
    """
    steps = _steps(estimator)
    splitters = {
        name: step.cv for name, step in steps.items() if _takes_groups(getattr(step, "cv", 0))
    }
    for name, splitter in splitters.items():
        steps[name].cv = list(splitter.split(X, y, groups))
    routed = _routes_groups(estimator)
    names = [""] if routed else [name for name, step in steps.items() if _takes_groups(step)]
    with config_context(enable_metadata_routing=routed):
        estimator.fit(X, y, **{f"{name}groups": groups for name in names})
    for name, splitter in splitters.items():
        steps[name].cv = splitter


def _steps(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """The steps of nested pipelines, by the prefix of their fit parameters."""
    if not hasattr(type(estimator), "named_steps"):
        return {prefix: estimator}
    inner = (_steps(step, f"{prefix}{name}__") for name, step in estimator.steps)
    return {name: step for each in inner for name, step in each.items()}


def _takes_groups(part: Any) -> bool:
    if hasattr(part, "get_n_splits") and hasattr(part, "get_metadata_routing"):
        return bool(part.get_metadata_routing().consumes("split", ["groups"]))
    return hasattr(part, "fit") and has_fit_parameter(part, "groups")


def _routes_groups(estimator: Any) -> bool:
    """Whether scikit-learn's routing takes groups to a fit or splitter inside the estimator."""
    takers = list(filter(_takes_groups, estimator.get_params().values()))
    try:
        with config_context(enable_metadata_routing=True):
            for part in takers:
                if hasattr(part, "set_fit_request"):
                    part.set_fit_request(groups=True)
            return bool(takers and get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # a part, such as AdaBoost, has no routing
        return False
