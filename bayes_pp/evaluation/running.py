"""`evaluate` and `compare`: fit on some rows, measure on the others."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from bayes_pp.core.codes import factorise, merge_labels
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Seed
from bayes_pp.evaluation.fitting import check_classifier, final_step
from bayes_pp.evaluation.jobs import Runner, reason
from bayes_pp.evaluation.model_check import check_against, require_posterior
from bayes_pp.evaluation.question import Costs, Prevalence, Question
from bayes_pp.evaluation.results.comparison import (
    DEFAULT_ROPE,
    Comparison,
    check_rope,
    require_fitted,
)
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.splits.folds import Split
from bayes_pp.evaluation.splits.schedule import Schedule, make_schedule


def evaluate(
    classifier: Any,
    X: Any,
    y: Any,
    *,
    test: Any = None,
    cv: Any = None,
    repeats: int = 1,
    refit: bool | None = None,
    groups: Any = None,
    positive: Any = None,
    threshold: float | str | None = None,
    costs: Costs = None,
    prevalence: Prevalence = None,
    check_model: bool = False,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Evaluation:
    """Fit clones of a classifier on training rows, and measure them on the other rows.

    Parameters
    ----------
    classifier : any scikit-learn classifier or pipeline. It is left untouched.
    X, y : features, (row, feature), and labels, (row,).
    test : the share (0.5 unless `cv` is given) or number of rows to hold out, stratified by
        class; or `(X_test, y_test)`; or `(X_test, y_test, groups_test)`.
    cv : a number of stratified folds, "loo", or a scikit-learn splitter.
    repeats : how many times to deal the folds afresh.
    refit : False measures an already fitted classifier as it is, on all the rows. By default a
        fresh copy is trained, but a model from `load` needs the choice spelled out.
    groups : (row,) subjects. One's rows stay on one side; intervals allow for their likeness.
        By default a data frame's identifier that repeats, such as `patient`; False for none.
    positive : the class to detect. Adds sensitivity, specificity and the other diagnostic measures.
    threshold : call a row positive from this probability up. Or choose it within each fit's
        training rows: "youden", "sensitivity=0.9" or "specificity=0.9".
    costs : {(true, decided): cost}; other errors cost 1. Adds the expected cost, and probabilities
        decide by least cost unless there is a threshold or the classifier has costs or a cut-off.
    prevalence : {label: share}, or the share of the positive class of two. Whatever depends on the
        class shares is given at these.
    check_model : also simulate the PCC that the model expects, and hold it against the holdout.
    random_state : seeds the splits, and whatever in the classifier has no seed of its own.
    n_jobs : joblib's workers for repeated fits. By default every core, once that is seen to pay.
    progress : draw a bar with the time left, on a terminal.
    """
    design = {"test": test, "cv": cv, "repeats": repeats}
    schedule = _schedule([classifier], X, y, design, refit, groups, random_state)
    question = Question.of(schedule.labels, positive, threshold, costs, prevalence)
    if check_model:
        require_posterior(classifier)
        if len(schedule.splits) > 1:
            raise InputError("The model check is of one fitted rule. Use a holdout, not `cv`.")
    result = Runner(n_jobs, progress, question, refit in (None, True)).evaluate(
        classifier, schedule
    )
    if not check_model:
        return result
    # The check is of the classifier's own decisions, whatever the question made of them.
    own = (
        result
        if threshold is None and not result.by_cost
        else Runner(1, False, refit=refit in (None, True)).evaluate(classifier, schedule)
    )
    try:
        X_test = _safe_indexing(schedule.tested.X, schedule.rows)
        check = check_against(result.classifier, own.predictions, X_test, schedule.seed)
    except Exception as error:  # The PCC stands without it.
        return replace(
            result, remarks=(*result.remarks, f"The model check failed: {reason(error)}")
        )
    return replace(result, model_pcc=check)


def _schedule(
    classifiers: list[Any],
    X: Any,
    y: Any,
    design: dict[str, Any],
    refit: bool | None,
    groups: Any,
    random_state: Seed,
) -> Schedule:
    """The splits that `design` asks for; without refitting, one that tests every row."""
    for classifier in classifiers:
        check_classifier(classifier)
        fit = getattr(final_step(classifier), "fitted_", None)
        if refit is None and getattr(fit, "loaded", False):
            raise InputError(
                "This model was loaded from a file. Give `refit=False` to measure the saved fit on "
                "these rows, or `refit=True` to discard it and train a fresh copy on some of them."
            )
    if refit in (None, True):
        return make_schedule(X, y, **design, groups=groups, random_state=random_state)
    if design["test"] is not None or design["cv"] is not None or design["repeats"] != 1:
        raise InputError(
            "`refit=False` tests on all the rows. Leave out `test`, `cv` and `repeats`."
        )
    found = make_schedule(X, y, **design, groups=groups, random_state=random_state)
    tested = found.tested
    for classifier in classifiers:
        if not hasattr(classifier, "classes_"):
            name = type(classifier).__name__
            raise InputError(f"`refit=False` needs a fitted classifier, and this {name} is not.")
        if set(tested.labels).isdisjoint(classifier.classes_):
            raise InputError(
                f"y holds {listing(tested.labels)}, but the classifier knows "
                f"{listing(classifier.classes_)}. Code the labels as in training."
            )
    known = merge_labels(*(factorise(each.classes_, "classes_")[0] for each in classifiers))
    rows = np.arange(len(tested.codes))
    training = replace(tested, labels=known)
    name = "The given fit, not retrained"
    return replace(found, training=training, splits=[Split(rows, rows[:0])], name=name)


def named_rules[T](rules: Mapping[Any, T], least: int = 2) -> dict[str, T]:
    if not isinstance(rules, Mapping) or len({str(name) for name in rules}) < max(
        least, len(rules)
    ):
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
    groups: Any = None,
    positive: Any = None,
    threshold: float | str | None = None,
    costs: Costs = None,
    prevalence: Prevalence = None,
    rope: float = DEFAULT_ROPE,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Evaluate {name: classifier} on the same rows, and give the paired differences.

    The first rule is the baseline. A rule that cannot be fitted is reported with the reason, and
    the others still run. The verdict is on expected cost if there are costs, and otherwise on PCC.
    `rope` is the largest difference that is of no practical importance. The other parameters are
    those of `evaluate`.
    """
    classifiers = named_rules(classifiers)
    check_rope(rope)
    design = {"test": test, "cv": cv, "repeats": repeats}
    schedule = _schedule([*classifiers.values()], X, y, design, refit, groups, random_state)
    question = Question.of(schedule.labels, positive, threshold, costs, prevalence)
    result = Runner(n_jobs, progress, question, refit in (None, True)).compare(
        classifiers, schedule, rope
    )
    require_fitted(result)
    return result


def default_rules(model: Any = "qda", prior: Any = "auto", **settings: Any) -> dict[str, Any]:
    """Four rules that separate what the prior, integrating and stacking each gain.

    `model` and `prior` are those of the single-model rules. `settings` (class_prior, costs and
    so on) go to every `BayesianDiscriminant`, but `inference` only to the two under `prior`.
    """
    from bayes_pp.classifier import BayesianDiscriminant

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
