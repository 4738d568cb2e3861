"""`evaluate` and `compare`: fit on some rows, measure on the others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.sets import checked_level
from bayes_pp.core.codes import factorise, merge_labels
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Seed
from bayes_pp.evaluation.cases import as_cases
from bayes_pp.evaluation.deciding import ClassShares, Costs, DecisionSettings
from bayes_pp.evaluation.fitting import check_classifier, decisions, final_step, is_pairwise
from bayes_pp.evaluation.jobs import Runner, reason
from bayes_pp.evaluation.model_check import check_against, require_posterior
from bayes_pp.evaluation.pooling.subgroups import Subgroups
from bayes_pp.evaluation.results.comparison import (
    DEFAULT_ROPE,
    Comparison,
    check_rope,
    require_fitted,
)
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.splits.plan import ValidationPlan, make_plan


def evaluate(
    classifier: Any,
    X: Any,
    y: Any,
    *,
    test: Any = None,
    cv: Any = None,
    repeats: int = 1,
    refit: bool | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    per_group: bool = False,
    by: Any = None,
    unlabelled: Any = None,
    positive: Any = None,
    threshold: float | str | None = None,
    costs: Costs = None,
    prevalence: ClassShares = None,
    sets: float | None = None,
    check_model: bool = False,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Evaluation:
    """Fit clones of a classifier on training rows, and measure them on the other rows.

    Parameters
    ----------
    classifier : scikit-learn classifier or pipeline
        It is left untouched. Put scaling and feature selection in a pipeline.
    X : array or table of shape (row, feature)
        The features; for a classifier that takes a precomputed kernel, the kernel of all rows.
    y : array of shape (row,)
        The labels. One that training never saw counts as an error.
    test : float, int or tuple, optional
        The share or number of rows to hold out, stratified by class; 0.5 unless `cv` is given.
        Or a test set, `(X_test, y_test)`, whose columns are matched by name. Its groups (or None)
        and its weights may follow.
    cv : int, "loo", splitter or list of (train, test), optional
        Cross-validate: by so many stratified folds, by leaving one out, or as given.
    repeats : int
        How many times to draw a number of folds afresh.
    refit : bool, optional
        False measures an already fitted classifier as it is, on all the rows. By default a fresh
        copy is trained, but a model from `load` needs the choice spelled out.
    sample_weight : array of shape (row,), optional
        How many cases each row stands for, as whole numbers. The result is that of the table with
        a row for each case, so the classifier need not take weights.
    groups : array of shape (row,), column name or False, optional
        Each row's subject. A subject's rows stay on one side of every split, and the intervals
        allow for their likeness. By default a data frame's identifier that repeats.
    per_group : bool
        Make and measure one decision for each group, which must be of one class. A
        `BayesianDiscriminant` combines its rows as `predict_proba` does. Another classifier's
        probabilities are averaged; without them, or with a cut-off of its own, its rows vote.
    by : array of shape (row,) or column name, optional
        Each row's subgroup or site; with a test set, each of its rows'. `result.by` has each
        one's result, and shows them pooled. It changes no fit. With the same `groups` and
        `cv="loo"`, this is internal-external validation.
    unlabelled : table of shape (row, feature), optional
        Rows without labels, which every fit of a `BayesianDiscriminant` gets, whatever their
        subjects. No test row is among them, unless you put it there.
    positive : label or list, optional
        The class to detect, which adds the diagnostic measures. Where another option needs it and
        the labels are 0 and 1, or False and True, it is the second by default. Several count as
        one class, such as "3 or 4", and the rest as "other".
    threshold : float or str, optional
        The probability from which a row is positive. Or "youden", "sensitivity=0.9" or
        "specificity=0.9", to choose it without the rows that it is scored on.
    costs : dict of {(true, decided): cost}, optional
        Other errors cost 1. It adds the expected cost, and probabilities then decide by least
        cost, unless there is a threshold or the classifier has costs or a cut-off of its own.
    prevalence : dict of {label: share}, or float, optional
        The class shares at which to give whatever depends on them. One number is the share of the
        positive class of two.
    sets : probability, optional
        Also measure the coverage and size of a `BayesianDiscriminant`'s `predict_set`.
    check_model : bool
        Also hold the holdout against `model_pcc`. If that fails, a note says why.
    random_state : int or Generator, optional
        Seeds the splits, and whatever in the classifier has no seed of its own.
    n_jobs : int, optional
        joblib's workers for repeated fits. By default every core, once that is seen to pay.
        It never changes a result. Any joblib backend will do, such as that of the `dask` extra.
    progress : bool
        Draw a bar with the time left, in a terminal or a notebook.

    Returns
    -------
    Evaluation

    References
    ----------
    Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from bayes_pp import evaluate
    >>> X, y = load_iris(return_X_y=True)
    >>> result = evaluate(GaussianNB(), X, y, random_state=0)
    >>> result.n_train, result.n_test
    (75, 75)
    >>> fitted = GaussianNB().fit(X[::2], y[::2])
    >>> evaluate(fitted, X[1::2], y[1::2], refit=False).n_correct
    72
    """
    _check_unlabelled(unlabelled, [classifier], refit)
    plan = _plan(
        [classifier],
        X,
        y,
        refit,
        sample_weight,
        test=test,
        cv=cv,
        repeats=repeats,
        groups=groups,
        per_group=per_group,
        random_state=random_state,
    )
    subgroups = _subgroups(by, plan, test, sample_weight)
    settings = DecisionSettings.of(plan.labels, positive, threshold, costs, prevalence)
    set_prob = _set_prob(sets, settings)
    if check_model:
        require_posterior(classifier)
        if per_group:
            raise InputError("The model check is of single rows. Leave out `per_group`.")
        if len(settings.positives) > 1:
            raise InputError("The model check is of all the classes. Give one `positive` class.")
        if len(plan.splits) > 1:
            raise InputError("The model check is of one fitted rule. Use a holdout, not `cv`.")
    result = Runner(n_jobs, progress, settings, set_prob, unlabelled).evaluate(classifier, plan)
    _require_sets(sets, [result])
    if check_model:
        result = _with_model_check(result, plan)
    return subgroups.split(result) if subgroups else result


def _check_unlabelled(unlabelled: Any, classifiers: list[Any], refit: bool | None) -> None:
    if unlabelled is None:
        return
    if refit is False:
        raise InputError("`refit=False` trains nothing. Leave out `unlabelled`.")
    if not any(isinstance(each, BayesianDiscriminant) for each in classifiers):
        raise InputError("Only a BayesianDiscriminant, outside any pipeline, takes `unlabelled`.")


def _set_prob(sets: Any, settings: DecisionSettings) -> float | None:
    if sets is None:
        return None
    if len(settings.positives) > 1:
        raise InputError("`sets` are of all the classes. Give one `positive` class.")
    return checked_level(sets, "sets")


def _require_sets(sets: Any, results: Iterable[Evaluation]) -> None:
    """After fitting, since only then is a search's final step known."""
    if sets is not None and not any(each.set_prob for each in results):
        raise InputError("`sets` needs a BayesianDiscriminant.")


def _subgroups(by: Any, plan: ValidationPlan, test: Any, weights: Any) -> Subgroups | None:
    """Checked before anything is fitted."""
    if by is None:
        return None
    tested = plan.tested
    X = tested.X
    if isinstance(test, tuple | list):
        weights = test[3] if len(test) == 4 else None
        X = as_cases(weights, test[0])[0]  # with the columns that training lacks
    if not isinstance(by, str):
        (by,) = as_cases(weights, by)
    return Subgroups.of(by, len(tested.codes), X, tested.subjects)


def _with_model_check(result: Evaluation, plan: ValidationPlan) -> Evaluation:
    """The check is of the classifier's own decisions, not those of a threshold or costs."""
    try:
        X_test = _safe_indexing(plan.tested.X, plan.rows)
        own = decisions(result.classifier.predict(X_test), result.labels)
        held = replace(result.predictions, predicted=own)
        return replace(result, model_pcc=check_against(result.classifier, held, X_test, plan.seed))
    except Exception as error:  # The PCC stands without it.
        remark = f"The model check failed: {reason(error)}"
        return replace(result, remarks=(*result.remarks, remark))


def _plan(
    classifiers: list[Any], X: Any, y: Any, refit: bool | None, weights: Any, **design: Any
) -> ValidationPlan:
    """The splits that `design` asks for; without refitting, one that tests every row."""
    if design["per_group"] and weights is not None:
        raise InputError("With `per_group` each group counts once. Leave out `sample_weight`.")
    for classifier in classifiers:
        check_classifier(classifier)
        fit = getattr(final_step(classifier), "fitted_", None)
        if refit is None and getattr(fit, "loaded", False):
            raise InputError(
                "This model was loaded from a file. Give `refit=False` to measure the saved fit on "
                "these rows, or `refit=True` to discard it and train a fresh copy on some of them."
            )
    X, y, design["groups"] = as_cases(weights, X, y, design["groups"])
    if isinstance(test := design["test"], tuple | list) and len(test) == 4:
        cases = as_cases(test[3], *test[:3])
        design["test"] = cases[:2] if test[2] is None else cases
    if weights is not None and is_pairwise(classifiers[0]):
        X = as_cases(weights, X.T)[0].T
    cv = design["cv"]
    is_listed = hasattr(cv, "test_fold") or (np.iterable(cv) and not isinstance(cv, str))
    if weights is not None and is_listed:
        raise InputError("`cv` lists positions of rows, not of cases. Give `groups` or a number.")
    if refit in (None, True):
        return make_plan(X, y, **design)
    if unfitted := [type(each).__name__ for each in classifiers if not hasattr(each, "classes_")]:
        raise InputError(f"`refit=False` needs a fitted classifier, and this {unfitted[0]} is not.")
    classes = [factorise(each.classes_, "classes_")[0] for each in classifiers]
    order = getattr(final_step(classifiers[0]), "class_order_", None)
    given_order = None if order is None else order.tolist()
    plan = make_plan(X, y, given_classes=merge_labels(*classes), given_order=given_order, **design)
    for known in classes:
        if set(known).isdisjoint(plan.tested.labels):
            raise InputError(
                f"y holds {listing(plan.tested.labels)}, but the classifier knows "
                f"{listing(known)}. Code the labels as in training."
            )
    return plan


def named_rules[T](rules: Mapping[Any, T], least: int = 2) -> dict[str, T]:
    names = set(map(str, rules)) if isinstance(rules, Mapping) else set()
    if len(names) < least or len(names) < len(rules):
        raise InputError(f"Give a dict of {least} or more rules, each under a name of its own.")
    return {str(name): rule for name, rule in rules.items()}


def compare(
    classifiers: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    test: Any = None,
    cv: Any = None,
    repeats: int = 1,
    refit: bool | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    per_group: bool = False,
    by: Any = None,
    unlabelled: Any = None,
    positive: Any = None,
    threshold: float | str | None = None,
    costs: Costs = None,
    prevalence: ClassShares = None,
    sets: float | None = None,
    rope: float = DEFAULT_ROPE,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Evaluate several classifiers on the same rows, and give the paired differences.

    The verdict is on expected cost if there are costs, and otherwise on PCC. If only some rules
    have costs, and these agree, they price every rule's errors.

    Parameters
    ----------
    classifiers : dict of {name: classifier}
        The first is the baseline. One that cannot be fitted is reported with the reason, and the
        others still run.
    X, y, test, cv, repeats, refit, sample_weight, groups, per_group, by
        As in `evaluate`.
    unlabelled : table of shape (row, feature), optional
        Rows without labels. Each `BayesianDiscriminant` then runs a second time, with them, as
        "NAME + unlabelled". So one classifier is enough to see whether they help.
    positive, threshold, costs, prevalence, sets
        As in `evaluate`. Only a `BayesianDiscriminant` has sets.
    rope : float
        The region of practical equivalence: the largest difference in PCC that is of no
        importance. Each other metric's margin is a fixed multiple of it.
    random_state, n_jobs, progress
        As in `evaluate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.dummy import DummyClassifier
    >>> from bayes_pp import compare
    >>> rules = {"guess": DummyClassifier(), "naive": GaussianNB()}
    >>> compare(rules, *load_iris(return_X_y=True), cv=5, random_state=0).winner
    'naive'
    """
    classifiers = named_rules(classifiers, least=2 if unlabelled is None else 1)
    _check_unlabelled(unlabelled, [*classifiers.values()], refit)
    check_rope(rope)
    plan = _plan(
        [*classifiers.values()],
        X,
        y,
        refit,
        sample_weight,
        test=test,
        cv=cv,
        repeats=repeats,
        groups=groups,
        per_group=per_group,
        random_state=random_state,
    )
    subgroups = _subgroups(by, plan, test, sample_weight)
    settings = DecisionSettings.of(plan.labels, positive, threshold, costs, prevalence)
    runner = Runner(n_jobs, progress, settings, _set_prob(sets, settings), unlabelled)
    result = runner.compare(classifiers, plan, rope)
    require_fitted(result)
    _require_sets(sets, result.evaluations.values())
    return subgroups.split(result) if subgroups else result


def default_rules(model: Any = "qda", prior: Any = "auto", **settings: Any) -> dict[str, Any]:
    """Four rules that separate what the prior, integrating and stacking each gain.

    Parameters
    ----------
    model, prior
        Those of the single-model rules.
    **settings
        Further arguments of every `BayesianDiscriminant`, such as `class_prior` and `costs`.
        `inference` and `sampler` go only to the two rules under `prior`.

    Returns
    -------
    dict
        A `BayesianDiscriminant` for each rule's name.

    Examples
    --------
    >>> from bayes_pp.evaluation import default_rules
    >>> list(default_rules("lda"))
    ['textbook', 'plug-in', 'predictive', 'stacked']
    """
    model = "qda" if model == "stacked" else model
    textbook = model if model in ("qda", "lda", "naive") else "qda"
    exact = {
        name: value for name, value in settings.items() if name not in ("inference", "sampler")
    }
    return {
        "textbook": BayesianDiscriminant(textbook, prior="reference", rule="plug-in", **exact),
        "plug-in": BayesianDiscriminant(model, prior=prior, rule="plug-in", **settings),
        "predictive": BayesianDiscriminant(model, prior=prior, rule="predictive", **settings),
        "stacked": BayesianDiscriminant("stacked", **exact),
    }
