"""A fitted rule's canonical variates and formula, for the terminal, JSON and the report."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from bayes_pp.analysis.canonical import Canonical
from bayes_pp.analysis.formula import Formula, is_linear
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.limits import MAX_EXPLAINED
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.metrics.estimates import as_json
from bayes_pp.evaluation.text import Section, TextTable

if TYPE_CHECKING:
    from pandas import DataFrame

# The most that are written out
VARIATES = 3
FEATURES = 20
CLASSES = 12


@dataclass(frozen=True)
class RuleDescription:
    canonical: Canonical | None  # None for a density of the user's that cannot simulate
    formula: Formula | None  # None for a rule that is not linear
    features: int

    @classmethod
    def of(cls, classifier: BayesianDiscriminant, seed: int = 0) -> Self:
        moments = classifier.fitted_.moments
        size = len(moments.features)
        if not moments.exist or len(classifier.classes_) < 2:
            return cls(None, None, size)
        linear = size <= MAX_EXPLAINED and is_linear(moments)
        formula = classifier.coefficients(random_state=seed) if linear else None
        return cls(classifier.canonical(seed), formula, size)

    def sections(self) -> list[Section]:
        sections = [_variates(self.canonical, self.features)] if self.canonical else []
        return sections + (_formula(self.formula) if self.formula else [])

    def to_dict(self) -> dict[str, Any]:
        canonical = self.canonical and {
            name: _records(table) for name, table in vars(self.canonical).items()
        }
        formula = self.formula and {
            "baseline": self.formula.baseline,
            "text": self.formula.lines,
            "terms": _records(self.formula.table),
        }
        return as_json({"canonical": canonical, "formula": formula})


def _variates(canonical: Canonical, features: int) -> Section:
    shares = canonical.shares[:VARIATES]
    by_variate = [canonical.loadings.loc[name] for name in shares.index]
    weight = sum(
        shares["estimate"].iloc[at] * one["standardised"] ** 2 for at, one in enumerate(by_variate)
    )
    shown = weight.sort_values(ascending=False, kind="stable").index[:FEATURES]  # type: ignore[union-attr]
    rows = [["% of the separation", *_cells(100 * shares)]] * (len(canonical.shares) > 1)
    rows += [[name, *_cells(each[:VARIATES])] for name, each in canonical._strengths.items()]
    rows += zip(shown, *(_cells(one.loc[shown]) for one in by_variate), strict=True)  # type: ignore[arg-type]
    lines = [
        "The directions that part the class means most. Loadings are in the data's units, with 95% "
        "intervals, and the features that weigh most come first."
    ]
    left = {"variate": len(canonical.shares) - len(shares), "term": len(by_variate[0]) - len(shown)}
    if rest := [counted(count, noun) for noun, count in left.items() if count]:
        lines.append(f"Not shown: {' and '.join(rest)}.")
    if features > MAX_EXPLAINED:
        lines.append(f"They are made of the {MAX_EXPLAINED} features that separate best alone.")
    return Section("Canonical variates", lines, TextTable(["", *shares.index], rows))


def _formula(formula: Formula) -> list[Section]:
    labels, terms = (formula.table.index.unique(level) for level in (0, 1))
    columns = (_cells(formula.table.loc[label]) for label in labels[:CLASSES])
    table = TextTable(["", *labels[:CLASSES]], zip(terms, *columns, strict=True))
    lines = [*formula.lines[:CLASSES], formula.usage]
    if rest := len(labels[CLASSES:]):
        lines.append(f"Not shown: {counted(rest, 'class')}.")
    return [
        Section("The rule as a formula", lines),
        Section("Its terms, with 95% intervals", table=table),
    ]


def _cells(table: "DataFrame") -> list[str]:
    """Each with the decimals that give its interval's width two digits."""
    cells = []
    for row in table[["estimate", "lower", "upper"]].to_numpy():
        places = 1 - math.floor(math.log10(row[2] - row[1] or 1))
        cells.append("{} [{}, {}]".format(*(f"{one:z.{max(places, 0)}f}" for one in row)))
    return cells


def _records(table: "DataFrame") -> list:
    return table.reset_index().to_dict("records")
