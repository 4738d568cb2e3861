"""One fit of any scikit-learn classifier, and what it says of the held-out rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bayes_pp.core.codes import factorise, recode
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.splits.folds import Split, seed_splitter
from bayes_pp.evaluation.splits.sample import Sample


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


def check_classifier(classifier: Any) -> None:
    methods = all(hasattr(classifier, name) for name in ("fit", "predict", "get_params"))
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


def _group_parameters(estimator: Any) -> list[str]:
    """The arguments of `fit` through which groups reach whatever takes them."""
    if hasattr(estimator, "steps"):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [f"{name}__{inner}" for name, step in steps for inner in _group_parameters(step)]
    splitter = getattr(estimator, "cv", None)
    splits_by_group = hasattr(splitter, "get_metadata_routing") and (
        splitter.get_metadata_routing().consumes("split", ["groups"])  # type: ignore[union-attr]
    )
    return ["groups"] if splits_by_group or has_fit_parameter(estimator, "groups") else []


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


def fit_split(
    classifier: Any,
    training: Sample,
    tested: Sample,
    split: Split,
    labels: list[Any],
    seed: int,
    keep: bool,
) -> Outcome:
    """Fit a clone on the split's training rows alone; `keep` returns the clone too."""
    train = split.train(len(training.codes))
    fitted = seeded_clone(classifier, seed)
    extras = {}
    if training.groups is not None:
        extras = dict.fromkeys(_group_parameters(fitted), training.groups[train])
    with config_context(enable_metadata_routing=False):
        fitted.fit(_safe_indexing(training.X, train), training.y[train], **extras)
    X_test = _safe_indexing(tested.X, split.test)
    proba = fitted.predict_proba(X_test) if hasattr(fitted, "predict_proba") else None
    rule = final_step(fitted)
    reusable = proba is not None and hasattr(rule, "decide")
    predicted = rule.decide(proba) if reusable else fitted.predict(X_test)
    trained = recode(np.unique(training.codes[train]), training.labels, labels)
    found = _record(fitted, predicted, proba, trained, labels)
    return replace(found, classifier=fitted) if keep else found


def fit_leave_one_out(classifier: Any, sample: Sample, rows: Integers, seed: int) -> Outcome | None:
    """All the leave-one-out predictions at once, if the classifier has a closed form."""
    if not hasattr(classifier, "leave_one_out_proba") or np.bincount(sample.codes).min() < 2:
        return None
    whole = seeded_clone(classifier, seed)
    proba = whole.leave_one_out_proba(sample.X, sample.y)
    if proba is None:
        return None
    # This fit supplies only the label order and the costs with which `decide` works.
    whole.fit(sample.X, sample.y)
    trained = np.arange(len(sample.labels))
    return _record(whole, whole.decide(proba[rows]), proba[rows], trained, sample.labels)
