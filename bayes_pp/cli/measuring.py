"""evaluate, compare and score."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_pp import evaluation
from bayes_pp.classifier import BayesianDiscriminant, load
from bayes_pp.classifier.choice import Choice
from bayes_pp.classifier.features import as_texts
from bayes_pp.cli import settings, terminal
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.fitting import stack_sections
from bayes_pp.cli.options import (
    Columns,
    Decisions,
    Diagnosis,
    Model,
    Output,
    Reading,
    Sampler,
    Split,
)
from bayes_pp.cli.paths import check_output
from bayes_pp.cli.scored import read_predictions
from bayes_pp.core.errors import InputError, listing
from bayes_pp.tables import read_table
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.names import split as split_names


class Experiment:
    """Data, a way to split it and a classifier's settings: what evaluate and compare share."""

    def __init__(
        self,
        data: str,
        columns: Columns,
        reading: Reading,
        split: Split,
        model: Model,
        sampler: Sampler,
        decisions: Decisions,
        output: Output,
    ) -> None:
        self.models = [model.model] if Path(model.model).is_file() else split_names(model.model)
        check_output(output.report, [data, split.test, model.prior, *self.models], ".html")
        if not self.models or len(set(self.models)) < len(self.models):
            raise InputError(f"--model is {model.model!r}. Name one model, or several, each once.")
        for name in self.models:
            Choice.of(name, "auto", model.inference)  # a typo is no rule that failed to fit
        cv = settings.folds(split)
        self.output = output
        self.table = table = read_table(data, **columns.keywords(), **vars(reading))
        terminal.note(f"{table}\n")
        self.settings = settings.classifier_settings(
            model, sampler, decisions, table.classes, not cv
        )
        self.label = str(table.y.name)
        self.sources = {"Data": (data, [table.X, table.y])}
        test: Any = settings.held_out(split.test_size, len(table.y))
        if split.test:
            chosen: dict[str, Any] = {"classes": columns.classes, "groups": columns.groups}
            tested = read_table(split.test, like=table, **chosen, **vars(reading))
            terminal.note(f"{tested}\n")
            if table.groups is not None and tested.groups is None:
                raise InputError(
                    f"{tested.source} has no column {table.groups.name!r}, so a subject could be "
                    "in both files. Add it, or say --no-groups."
                )
            notices = (f"Test file: {notice}" for notice in tested.notices)
            self.table = table = replace(table, notices=(*table.notices, *notices))
            test = (tested.X, tested.y, *([tested.groups] if tested.groups is not None else []))
            self.sources["Test data"] = split.test, [tested.X, tested.y]
        given = vars(model) | vars(decisions) | vars(split) | vars(sampler)
        shown = (f"{name}: {value}" for name, value in given.items() if value and name != "seed")
        self.provenance = {"Settings": ", ".join(shown), "Seed": str(model.seed)}
        self.runs = {"groups": table.groups, "random_state": model.seed, "n_jobs": split.jobs}
        self.design = {"test": test, "cv": cv, "repeats": split.repeats}

    def evaluate(
        self, diagnosis: Diagnosis, check_model: bool, width: float | None, curve: bool
    ) -> None:
        if len(self.models) != 1:
            raise InputError("evaluate takes one --model. To run several, use bayes-pp compare.")
        if check_model and self.design["cv"]:
            raise InputError("--check-model is about one fitted rule. Use it without --cv.")
        classifier = BayesianDiscriminant(self.models[0], **self.settings)
        options = settings.question(diagnosis, self.table.classes) | {"check_model": check_model}
        result = self._run(evaluation.evaluate, classifier, **self.design, **options)
        findings = Findings(result, self.sources, self.label, self.provenance)
        if weights := result.classifier and result.classifier.stack_summary():
            findings.fields["stack"] = weights
            findings.sections += stack_sections(weights) if self.output.full else []
        findings.plan_width(width)
        self._finish(findings, classifier if curve else None)

    def compare(self, diagnosis: Diagnosis, rope: float, curve: bool) -> None:
        if len(self.models) > 1:
            names = [Path(model).stem for model in self.models]
            names = names if len(set(names)) == len(names) else self.models
            prior, inference = self.settings["prior"], self.settings["inference"]
            sampled = [
                Choice.of(model, prior, inference).inference == "nuts" for model in self.models
            ]
            # Sampler settings are for the models that sample; with none, they are refused.
            exact = self.settings | ({"sampler": None} if any(sampled) else {})
            classifiers = [
                BayesianDiscriminant(model, **(self.settings if samples else exact))
                for model, samples in zip(self.models, sampled, strict=True)
            ]
            rules = dict(zip(names, classifiers, strict=True))
        elif "rule" in self.settings:
            raise InputError(
                "compare runs both rules of one model. Leave out --rule, or name several "
                "models, as in --model lda,qda."
            )
        else:
            rules = evaluation.default_rules(*self.models, **self.settings)
        question = settings.question(diagnosis, self.table.classes)
        result = self._run(evaluation.compare, rules, **self.design, **question, rope=rope)
        self._finish(
            Findings(result, self.sources, self.label, self.provenance), rules if curve else None
        )

    def _run(self, function: Any, rules: Any, **options: Any) -> Any:
        with redirect_stdout(sys.stderr):  # a user's model may print
            return function(rules, self.table.X, self.table.y, **self.runs, **options)

    def _finish(self, findings: Findings, growing: Any) -> None:
        if growing is not None:
            cv = self.design["cv"]
            folds = {"cv": cv, "repeats": self.design["repeats"]} if isinstance(cv, int) else {}
            findings.curve = self._run(evaluation.learning_curve, growing, **folds)
        findings.deliver(self.output, self.table.notices, X=self.table.X, y=self.table.y)


def evaluate_saved(
    path: Path,
    data: str,
    columns: Columns,
    reading: Reading,
    model: Model,
    decisions: Decisions,
    output: Output,
    diagnosis: Diagnosis,
    check_model: bool,
    width: float | None,
) -> None:
    """evaluate --fitted. As in predict, --model names the code and --features renamed columns."""
    code = None if model.model == Model.model else model.model
    if code and not Path(code).is_file():
        raise InputError("With --fitted, --model can only name the file of the saved model's code.")
    check_output(output.report, [data, path, code], ".html")
    fitted = load(path, code)
    classes = fitted.classes_.tolist()
    fitted.set_params(**settings.decision_settings(decisions, classes))
    schema = fitted.fitted_.schema
    names = split_names(columns.features) or list(schema.names if schema.named else [])
    coded = [name for name, levels in zip(names, schema.levels, strict=False) if levels]
    missing = [*as_texts(fitted.missing), *split_names(reading.missing)]
    known = {"features": names or None, "categorical": coded or None, "missing": missing}
    table = read_table(data, **columns.keywords() | vars(reading) | known)
    terminal.note(f"{table}\n")
    if len(table.features) != len(schema.names):
        raise InputError(
            f"The model's features are {listing(schema.names)}. Name their columns in that order, "
            "with --features."
        )
    X = table.X.set_axis(list(schema.names), axis=1) if schema.named else table.X.to_numpy()
    # A model that was saved from Python may have labels that are not text.
    saved = {str(label): label for label in classes}
    y = table.y.map(lambda label: saved.get(label, label))
    result = evaluation.evaluate(
        fitted,
        X,
        y,
        refit=False,
        groups=False if table.groups is None else table.groups,
        check_model=check_model,
        random_state=model.seed,
        **settings.question(diagnosis, classes),
    )
    sources = {"Data": (data, [table.X, table.y]), "Fitted model": (str(path), [])}
    findings = Findings(result, sources, str(table.y.name))
    findings.plan_width(width)
    findings.deliver(output, table.notices, X=X, y=y)


def score_file(
    source: str,
    columns: tuple[str, str | None, str | None, str | None, Any],
    reading: Reading,
    output: Output,
    costs: str | None,
    diagnosis: Diagnosis,
    direction: str,
    rope: float,
    width: float | None,
) -> None:
    check_output(output.report, [source], ".html")
    truth, predicted, marker, of, groups = columns
    if (predicted is None) == (marker is None):
        raise InputError("Give either --predicted, for labels or probabilities, or --marker.")
    named, hints = predicted or marker or "", Hints(**vars(reading))
    file = read_predictions(
        source, truth, named, of, groups, hints, bool(marker), diagnosis.positive
    )
    terminal.note(f"{file}\n")
    rules = file.rules if marker or len(file.rules) > 1 else next(iter(file.rules.values()))
    result = evaluation.score(
        file.truth,
        None if marker else rules,
        marker=rules if marker else None,
        direction=settings.by_column(direction),
        groups=file.groups,
        costs=settings.costs(costs, file.classes),
        rope=rope,
        **settings.question(diagnosis, file.classes),
    )
    findings = Findings(
        result, {"Data": (source, [file.truth, *file.rules.values()])}, str(file.truth.name)
    )
    findings.plan_width(width)
    findings.deliver(output, file.notices)
