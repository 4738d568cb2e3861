"""What the report says, and in which order."""

import platform
import re
from collections.abc import Callable, Mapping
from importlib import metadata, resources
from os import PathLike
from typing import Any

from jinja2 import Environment, StrictUndefined
from sklearn.utils import _safe_indexing

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import InputError
from bayes_pp.core.files import atomic_path
from bayes_pp.core.wording import printable
from bayes_pp.evaluation import Comparison, Evaluation, LearningCurve, Section, TextTable
from bayes_pp.evaluation.features.description import Description
from bayes_pp.evaluation.features.result import Importance
from bayes_pp.evaluation.results.comparison import rules_of
from bayes_pp.report import pictures

TRAINED_ON = "training rows, which look further apart than new ones would"
LIBRARIES = ("bayes-pp", "numpy", "scipy", "scikit-learn", "pandas", "arviz", "pymc", "nutpie")


def write_report(
    result: Evaluation | Comparison | Importance,
    path: str | PathLike[str],
    *,
    provenance: Mapping[str, str] | None = None,
    X: Any = None,
    y: Any = None,
    curve: LearningCurve | None = None,
    reword: Callable[[str], str] = str,
) -> None:
    """Write one HTML page that runs no script and fetches nothing.

    `provenance` adds {name: text} lines, such as the data's source, to what repeats the run.
    With `X` and `y`, the report of a holdout or of `importance` plots the rows and the rule.
    `curve` adds a learning curve. `reword` is applied to each of the result's sentences.
    """
    if not isinstance(result, Evaluation | Comparison | Importance):
        kind = type(result).__name__
        raise InputError(
            f"A report needs the result of evaluate, score, compare or importance; got {kind}."
        )
    if not isinstance(curve, LearningCurve | None):
        raise InputError(f"curve must come from learning_curve; got {type(curve).__name__}.")
    if (X is None) != (y is None):
        raise InputError("Give both X and y to plot the rows, or neither.")
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    sections, growth = result.sections(full=True), curve.sections() if curve else []
    for section in sections:
        section.lines = [reword(line) for line in section.lines]
    (headline,) = _of_kind("headline", sections)
    plain = {section.title for section in result.sections()}
    details = _of_kind("detail", sections)
    with atomic_path(path) as temporary:
        page = environment.from_string(source).render(
            kind=type(result).__name__,
            warnings=_of_kind("warning", sections + growth),
            answer=re.split(r"(?<=[\]\w]{2}\.) (?=[A-Z][a-z]|[A-Z]{3})", headline.lines[0]),
            context=headline.lines[1:],
            details=[section for section in details if section.title in plain],
            further=[section for section in details if section.title not in plain],
            listings=_of_kind("listing", sections),
            curve=pictures.of_curve(curve) if curve else [],
            growth=_of_kind("headline", growth) + _of_kind("detail", growth),
            facts=_facts(result, provenance or {}),
            **(_explained if isinstance(result, Importance) else _measured)(result, X, y),
        )
        temporary.write_text(page, encoding="utf-8")


def _of_kind(kind: str, sections: list[Section]) -> list[Section]:
    return [section for section in sections if section.kind == kind]


def _measured(result: Any, X: Any, y: Any) -> dict[str, Any]:
    """The fitted rule is the last of ours. Cross-validation keeps none."""
    rules = rules_of(result)
    ours = [
        (printable(name), rule)
        for name, rule in rules.items()
        if isinstance(rule.classifier, BayesianDiscriminant)
    ]
    name, shown = "", dict[str, Any](classifier=[], description=[])
    if ours:
        name, rule = ours[-1]
        overruled = rule.threshold is not None or rule.by_cost
        shown = _fitted_rule(rule.classifier, *_held_out(rule, X, y), overruled)
    return shown | {
        "overview": pictures.of_result(result) + pictures.of_probabilities(result),
        "rules": {
            printable(name): (rule.headline, _of_kind("detail", rule.sections(full=True)))
            for name, rule in rules.items()
            if isinstance(result, Comparison)
        },
        "fitted": name,
        "diagnostics": _diagnostics(rules, result.design.kind),
    }


def _explained(result: Any, X: Any, y: Any) -> dict[str, Any]:
    return _fitted_rule(result.classifier, X, y, TRAINED_ON, overruled=False) | {
        "overview": pictures.of_importance(result),
        "rules": {},
        "fitted": "",
        "diagnostics": _diagnostics({"": result}, result.design.kind),
    }


def _held_out(rule: Evaluation, X: Any, y: Any) -> tuple[Any, Any, str]:
    """Only the test rows, if they are among those given: the rule was made to part the others."""
    held = rule.predictions
    if X is not None and rule.n_train is None and len(y) == rule.n_test:
        return X, y, "the test rows"
    if X is None or len(y) != (rule.design.n_train or 0) + len(held.rows):
        return X, y, "the rows given; any that trained the rule look further apart than new ones"
    labels = _safe_indexing(y, held.rows)
    if list(labels) != [held.labels[code] for code in held.truth]:
        return X, y, "the rows given, training rows among them"
    return _safe_indexing(X, held.rows), labels, "the test rows"


def _fitted_rule(classifier: Any, X: Any, y: Any, rows: str, overruled: bool) -> dict[str, Any]:
    return {
        "classifier": pictures.of_classifier(classifier, X, y, rows, overruled),
        "description": Description.of(classifier).sections(),
    }


def _diagnostics(rules: Mapping[str, Evaluation | Importance], kind: str) -> list[Section]:
    sampled = [
        (f"{name} {number}".strip(), found)
        for name, rule in rules.items()
        for number, found in enumerate(rule.diagnostics, 1)
        if found is not None
    ]
    header = ["fit", "converged", "draws", "divergences", "R-hat", "bulk ESS"]
    rows = [
        (
            name,
            "yes" if found.converged else "NO",
            f"{found.chains} x {found.draws:,}",
            f"{found.divergences:,}",
            f"{found.r_hat:.3f}",
            f"{found.ess_bulk:,.0f}",
        )
        for name, found in sampled
    ]
    if rows:
        sections = [Section("Sampler", table=TextTable(header, rows))]
    elif kind == "predictions":
        sections = [Section(lines=["The predictions were given, so their fit was not checked."])]
    else:
        sections = [
            Section(lines=["No fit reported a sampler, so there is no convergence to check."])
        ]
    for name, rule in rules.items():
        classifier = rule.classifier
        if isinstance(classifier, BayesianDiscriminant) and (weights := classifier.stack_summary()):
            table = TextTable(
                ["", "weight"], ((kind, f"{part:.0%}") for kind, part in weights.items())
            )
            owner = f" of the rule {name}" if name else ""
            sections.append(Section(f"What the stack{owner} relies on", table=table))
    return sections


def _facts(result: Any, provenance: Mapping[str, str]) -> dict[str, str]:
    rules, design = rules_of(result), result.design
    first = next(iter(rules.values()))
    own = {
        "Design": design.describe(first.n_test),
        "Seed": design.seed,
        "Features": design.features and ", ".join(design.features),
        "Classes": ", ".join(map(str, first.labels)),
        **{f"Rule {name}".strip(): _settings(rule) for name, rule in rules.items()},
    }
    versions = [f"{library} {metadata.version(library)}" for library in LIBRARIES]
    facts = {**provenance} | {name: fact for name, fact in own.items() if name not in provenance}
    facts["Versions"] = ", ".join([*versions, f"Python {platform.python_version()}"])
    return {printable(name): printable(fact) for name, fact in facts.items() if fact is not None}


def _settings(rule: Evaluation) -> str | None:
    if rule.classifier is None:
        return rule.model
    return " ".join(repr(rule.classifier).split())
