"""What the report says, and in which order."""

import platform
import re
from collections.abc import Callable, Mapping
from importlib import metadata
from os import PathLike
from typing import Any, cast

from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.utils import _safe_indexing

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import InputError
from bayes_pp.core.files import atomic_path
from bayes_pp.core.wording import printable
from bayes_pp.evaluation import (
    Comparison,
    Evaluation,
    LearningCurve,
    MetaAnalysis,
    Prevalence,
    Section,
    Sources,
    TextTable,
)
from bayes_pp.evaluation.features.description import RuleDescription
from bayes_pp.evaluation.features.result import Importance
from bayes_pp.evaluation.results.comparison import rules_of
from bayes_pp.report import pictures

TRAINED_ON = "training rows, which look further apart than new ones would"
LIBRARIES = ("bayes-pp", "numpy", "scipy", "scikit-learn", "pandas", "arviz", "pymc", "nutpie")


def write_report(
    result: Evaluation | Comparison | Importance | MetaAnalysis | Sources | Prevalence,
    path: str | PathLike[str],
    *,
    provenance: Mapping[str, str] | None = None,
    X: Any = None,
    y: Any = None,
    curve: LearningCurve | None = None,
    reword: Callable[[str], str] = str,
) -> None:
    """Write a result as one HTML page, which runs no script and fetches nothing.

    Parameters
    ----------
    result : Evaluation, Comparison, Importance, MetaAnalysis, Sources or Prevalence
        From `evaluate`, `score`, `compare`, `importance`, `meta_analysis` or
        `estimate_prevalence`; or an evaluation's `by`.
    path : str or path
        The file to write, replaced whole if it exists.
    provenance : dict of {str: str}, optional
        Lines to add to what repeats the run, such as the data's source.
    X, y : table and labels, optional
        With these, the report of a holdout or of `importance` plots the rows and the rule.
    curve : LearningCurve, optional
        A learning curve to add.
    reword : callable, optional
        Applied to each of the result's sentences.

    Notes
    -----
    The page holds any warning, the answer, the numbers and the pictures; what separates the
    classes; the sampler's diagnostics and the stack's weights; and the design, seed and versions.
    A command adds its settings and the data's SHA-256.

    What separates the classes is shown on a holdout's test rows, for its fitted rule (in a
    comparison, the last). Cross-validation keeps no fitted rule; `importance` fits one to all rows.

    Examples
    --------
    >>> from pathlib import Path
    >>> from bayes_pp import score, write_report
    >>> write_report(score(["a", "b"] * 10, ["a", "b"] * 10), "report.html")
    >>> "20 of 20 correct" in Path("report.html").read_text(encoding="utf-8")
    True
    """
    if not isinstance(
        result, Evaluation | Comparison | Importance | MetaAnalysis | Sources | Prevalence
    ):
        kind = type(result).__name__
        raise InputError(
            "A report needs the result of evaluate, score, compare, importance, meta_analysis "
            f"or estimate_prevalence; got {kind}."
        )
    if not isinstance(curve, LearningCurve | None):
        raise InputError(f"curve must come from learning_curve; got {type(curve).__name__}.")
    if (X is None) != (y is None):
        raise InputError("Give both X and y to plot the rows, or neither.")
    sections = result.sections(full=True)
    for section in sections:
        section.lines = [reword(line) for line in section.lines]
    (headline,) = (section for section in sections if section.kind == "headline")
    rules = _rules(result)
    is_pooled = isinstance(result, MetaAnalysis | Sources)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with atomic_path(path) as temporary:
        page = environment.get_template("page.html").render(
            kind="Meta-analysis" if is_pooled else type(result).__name__,
            sections=sections,
            brief=[section.title for section in result.sections()],
            answer=re.split(r"(?<=[\]\w]{2}\.) (?=[A-Z][a-z]|[A-Z]{3})", headline.lines[0]),
            context=headline.lines[1:],
            overview=([] if is_pooled else pictures.of_result(cast(Evaluation, result))),
            forests=pictures.of_sources(result),
            curve=pictures.of_curve(curve) if curve else [],
            growth=curve.sections() if curve else [],
            diagnostics=_diagnostics(rules) if rules else [],
            facts=_facts(
                _designs(rules) if is_pooled or not rules else _design(rules), provenance or {}
            ),
            rules={printable(name): rule for name, rule in rules.items()},
            **_fitted_rule({} if is_pooled else rules, X, y),
        )
        temporary.write_text(page, encoding="utf-8")


def _rules(result: Any) -> dict[str, Evaluation]:
    """An `Importance` has all that is read of a rule."""
    if isinstance(result, Prevalence):
        return {}
    if not isinstance(result, MetaAnalysis | Sources):
        return rules_of(result)
    return {
        f"{source} {name}".strip(): rule
        for source, each in result.results.items()
        for name, rule in rules_of(each).items()
    }


def _fitted_rule(rules: Mapping[str, Any], X: Any, y: Any) -> dict[str, Any]:
    """What separates the classes, by the last of our own rules. Cross-validation keeps none."""
    for name, rule in reversed([*rules.items()]):
        if isinstance(rule.classifier, BayesianDiscriminant):
            if isinstance(rule, Importance):
                shown = X, y, TRAINED_ON, False
            else:
                shown = *_held_out(rule, X, y), rule.threshold is not None or rule.by_cost
            return {
                "fitted": printable(name),
                "classifier": pictures.of_classifier(rule.classifier, *shown),
                "description": RuleDescription.of(rule.classifier).sections(),
            }
    return {"classifier": [], "description": []}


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


def _diagnostics(rules: Mapping[str, Evaluation]) -> list[Section]:
    header = ["fit", "converged", "draws", "divergences", "R-hat", "bulk ESS"]
    rows = [
        (
            f"{name} {number}".strip(),
            "yes" if found.converged else "NO",
            f"{found.chains} x {found.draws:,}",
            f"{found.divergences:,}",
            f"{found.r_hat:.3f}",
            f"{found.ess_bulk:,.0f}",
        )
        for name, rule in rules.items()
        for number, found in enumerate(rule.diagnostics, 1)
        if found is not None
    ]
    reason = "No fit reported a sampler, so there is no convergence to check."
    if all(rule.design.kind == "predictions" for rule in rules.values()):
        reason = "The predictions were given, so their fit was not checked."
    sampler = Section("Sampler", table=TextTable(header, rows))
    sections = [sampler if rows else Section(lines=[reason])]
    for name, rule in rules.items():
        classifier = rule.classifier
        if isinstance(classifier, BayesianDiscriminant) and (weights := classifier.stack_summary()):
            shares = [(member, f"{weight:.0%}") for member, weight in weights.items()]
            table = TextTable(["", "weight"], shares)
            owner = f" of the rule {name}" if name else ""
            sections.append(Section(f"What the stack{owner} relies on", table=table))
    return sections


def _designs(rules: Mapping[str, Evaluation]) -> dict[str, Any]:
    """Of several sources, each with a design of its own."""
    return {
        name: "; ".join(
            f"{key}: {fact}" for key, fact in _design({"": rule}).items() if fact is not None
        )
        for name, rule in rules.items()
    }


def _design(rules: Mapping[str, Evaluation]) -> dict[str, Any]:
    first = next(iter(rules.values()))
    design = first.design
    return {
        "Design": design.describe(first.n_test),
        "Seed": design.seed,
        "Features": design.features and ", ".join(design.features),
        "Classes": ", ".join(map(str, first.labels)),
        **{f"Rule {name}".strip(): _settings(rule) for name, rule in rules.items()},
    }


def _facts(own: Mapping[str, Any], provenance: Mapping[str, str]) -> dict[str, str]:
    versions = [f"{library} {metadata.version(library)}" for library in LIBRARIES]
    facts = {**provenance} | {name: fact for name, fact in own.items() if name not in provenance}
    facts["Versions"] = ", ".join([*versions, f"Python {platform.python_version()}"])
    return {printable(name): printable(fact) for name, fact in facts.items() if fact is not None}


def _settings(rule: Evaluation) -> str | None:
    if rule.classifier is None:
        return rule.model
    return " ".join(repr(rule.classifier).split())
