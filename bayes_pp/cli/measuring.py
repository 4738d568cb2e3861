"""evaluate and compare."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_pp import evaluation
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.choice import Choice
from bayes_pp.cli import inputs, settings, terminal
from bayes_pp.cli.commands import (
    Compare,
    Decisions,
    Evaluate,
    Measuring,
    Model,
    Sampler,
    Split,
    Unlabelled,
    given,
    values,
)
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.fitting import stack_sections
from bayes_pp.cli.paths import check_output
from bayes_pp.core.errors import InputError, listing
from bayes_pp.evaluation.pooling.meta import MOST_SOURCES
from bayes_pp.tables.names import split


def evaluate(run: Evaluate) -> None:
    _on_each(run, _evaluate).deliver(run)


def compare(run: Compare) -> None:
    _on_each(run, _compare).deliver(run)


def _on_each[Run: Measuring](run: Run, measure: Callable[[Run], Findings]) -> Findings:
    """Several data sets are measured alike, and pooled. --label may name a column for each."""
    if not run.more:
        return measure(run)
    names = [run.data, *run.more]
    if len({Path(name).resolve() for name in names}) < len(names) or len(names) > MOST_SOURCES:
        raise InputError(f"Name each data set once, and at most {MOST_SOURCES} of them.")
    if run.test or run.by or run.unlabelled or run.learning_curve or getattr(run, "width", None):
        raise InputError(
            "--test, --by, --unlabelled, --learning-curve and --width are for one data set."
        )
    check_output(run.report, names, ".html")
    labels: list[Any] = split(run.label)
    if len(labels) != len(names):
        labels = [run.label] * len(names)
    runs = [replace(run, data=name, label=label) for name, label in zip(names, labels, strict=True)]
    return Findings.pooled({each.data: measure(each) for each in runs})


def _evaluate(run: Evaluate) -> Findings:
    if run.fitted:
        return _evaluate_saved(run, run.fitted)
    experiment = _Experiment(run)
    if len(experiment.models) != 1:
        raise InputError("evaluate takes one --model. To run several, use bayes-pp compare.")
    classifier = BayesianDiscriminant(experiment.models[0], **experiment.settings)
    findings = experiment.measure(evaluation.evaluate, classifier, check_model=run.check_model)
    fitted = findings.result.classifier
    if weights := fitted and fitted.stack_summary():
        findings.fields["stack"] = weights
        findings.sections += stack_sections(weights) if run.full else []
    findings.plan_width(run.width)
    return findings


def _compare(run: Compare) -> Findings:
    experiment = _Experiment(run)
    models = experiment.models
    shared = experiment.settings
    if len(models) > 1 or run.unlabelled:
        stems = [Path(model).stem for model in models]
        names = stems if len(set(stems)) == len(stems) else models
        sampled = [
            model
            for model in models
            if Choice.of(model, shared["prior"], run.inference).inference == "nuts"
        ]
        # Sampler settings are for the models that sample; with none, they are refused.
        exact = shared | ({"sampler": None} if sampled else {})
        rules = {
            name: BayesianDiscriminant(model, **(shared if model in sampled else exact))
            for name, model in zip(names, models, strict=True)
        }
    elif run.rule:
        raise InputError(
            "compare runs both rules of one model. Leave out --rule, or name several "
            "models, as in --model lda,qda."
        )
    else:
        rules = evaluation.default_rules(*models, **shared)
    return experiment.measure(evaluation.compare, rules, rope=run.rope)


class _Experiment:
    """The data, its test rows and the classifiers' settings."""

    def __init__(self, run: Measuring) -> None:
        self.run = run
        self.models = [run.model] if Path(run.model).is_file() else split(run.model)
        check_output(
            run.report, [run.data, run.test, run.unlabelled, run.prior, *self.models], ".html"
        )
        if not self.models or len(set(self.models)) < len(self.models):
            raise InputError(f"--model is {run.model!r}. Name one model, or several, each once.")
        for name in self.models:
            Choice.of(name, "auto", run.inference)  # a typo is no rule that failed to fit
        if sum(way is not None for way in (run.test, run.test_size, run.cv)) > 1:
            raise InputError(
                "--test, --test-size and --cv each choose the test rows. Give one of them."
            )
        if run.per_group and run.learning_curve:
            raise InputError("The learning curve is of single rows. Leave out --per-group.")
        if run.unlabelled and run.learning_curve:
            raise InputError("The learning curve is of labelled rows. Leave out --unlabelled.")
        self.table = inputs.table(run, by=None if run.test else run.by)
        self.settings = settings.classifier(run, self.table.classes)

    def measure(self, function: Callable[..., Any], rules: Any, **more: Any) -> Findings:
        run = self.run
        table = self.table
        test: Any = run.test_size
        if test and test > 1 and test.is_integer():
            test = int(test)
        sources = {}
        if run.test:
            tested = inputs.read(
                run, run.test, like=table, classes=run.classes, groups=run.groups, by=run.by
            )
            test = [tested.X, tested.y]
            if tested.groups is not None:
                test.append(tested.groups)
            elif table.groups is not None:
                raise InputError(
                    f"{tested.source} has no column {table.groups.name!r}, so a subject could be "
                    "in both files. Add it, or say --no-groups."
                )
            notices = (f"Test file: {notice}" for notice in tested.notices)
            table = replace(table, by=tested.by, notices=(*table.notices, *notices))
            sources["Test data"] = run.test, test[:2]
        more["unlabelled"] = inputs.unlabelled(run, table)
        if run.unlabelled:
            sources["Unlabelled data"] = run.unlabelled, [more["unlabelled"]]
        folds = settings.folds(run)
        shared: Any = {"groups": table.groups, "random_state": run.seed, "n_jobs": run.jobs}
        question = settings.question(run, table.classes)
        with terminal.results_only():
            result = function(
                rules,
                table.X,
                table.y,
                test=test,
                by=table.by,
                per_group=run.per_group,
                sets=run.sets,
                **folds,
                **shared,
                **question,
                **more,
            )
            findings = Findings.of(result, run.data, table)
            if run.learning_curve:
                shared |= folds if isinstance(folds["cv"], int) else {}
                findings.curve = evaluation.learning_curve(rules, table.X, table.y, **shared)
        used = values(run, Model, Decisions, Split, Sampler)
        shown = (f"{name}: {value}" for name, value in used.items() if value and name != "seed")
        findings.provenance = {"Settings": ", ".join(shown), "Seed": str(run.seed)}
        findings.sources |= sources
        return findings


def _evaluate_saved(run: Evaluate, path: Path) -> Findings:
    """As in predict, --model names the code and --features renamed columns."""
    flags = given(run, Split, Sampler, Model, Unlabelled)
    if run.learning_curve or flags.keys() - {"model", "seed"}:
        raise InputError(
            "--fitted measures the saved fit on all the rows. Leave out the flags that "
            "choose test rows or train a model."
        )
    code = flags.get("model")
    if code and not Path(code).is_file():
        raise InputError("With --fitted, --model can only name the file of the saved model's code.")
    check_output(run.report, [run.data, path, code], ".html")
    fitted, run = inputs.saved_model(run, path, code)
    schema = fitted.fitted_.schema
    names = split(run.features) or list(schema.names if schema.named else [])
    coded = [name for name, levels in zip(names, schema.levels, strict=False) if levels]
    table = inputs.table(run, features=names or None, categorical=coded or None, by=run.by)
    if len(table.features) != len(schema.names):
        raise InputError(
            f"The model's features are {listing(schema.names)}. Name their columns in that order, "
            "with --features."
        )
    X = table.X.set_axis(list(schema.names), axis=1) if schema.named else table.X.to_numpy()
    # A model that was saved from Python may have labels that are not text.
    classes = {str(label): label for label in fitted.classes_.tolist()}
    spellings = schema.class_codes | classes
    y = table.y.map(lambda label: spellings.get(label, label))
    result = evaluation.evaluate(
        fitted,
        X,
        y,
        refit=False,
        groups=False if table.groups is None else table.groups,
        by=table.by,
        per_group=run.per_group,
        sets=run.sets,
        check_model=run.check_model,
        random_state=run.seed,
        **settings.question(run, list(classes.values())),
    )
    findings = Findings.of(result, run.data, table)
    findings.sources["Fitted model"] = str(path), []
    findings.rows = {"X": X, "y": y}
    findings.plan_width(run.width)
    return findings
