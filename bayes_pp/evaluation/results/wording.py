"""The sentences of one rule's evaluation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayes_pp.core.errors import listing
from bayes_pp.core.wording import option
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.names import AT_PREVALENCE, TITLES, capitalised
from bayes_pp.evaluation.results.measurement import Measurement
from bayes_pp.evaluation.text import count

AIMS = {
    "youden": "the highest sensitivity plus specificity",
    "sensitivity": "a sensitivity of {}",
    "specificity": "a specificity of {}",
}
MOST_LISTED = 10
RETRAINED = "A fresh copy was trained; `refit=False` measures the fit that you gave."


def with_interval(value: Estimate) -> str:
    return "{}, 95% interval {}".format(*value.cells())


def reasons(named: Iterable[tuple[str, Estimate]]) -> list[str]:
    """Why intervals are missing, each reason once."""
    names: dict[str, list[str]] = {}
    for name, value in named:
        if value.withheld:
            names.setdefault(value.withheld, []).append(name)
    return [f"No interval for {listing(found)}: {why}." for why, found in names.items()]


def title(name: str, result: Measurement) -> str:
    """A metric's name, which says so if it is at the given prevalence."""
    marked = result.prevalence is not None and name in AT_PREVALENCE
    return TITLES[name] + " at the given prevalence" * marked


def headline(result: Measurement) -> str:
    """What was asked for comes first: the cost, the diagnostic accuracy, then the PCC."""
    names = ["expected_cost"] if result.costs is not None and result.decides else []
    if result.positive is not None:
        names += ["sensitivity", "specificity"] if result.decides else ["auc"]
    elif not names:
        names += ["pcc_at_prevalence"] if result.prevalence is not None else []
    parts = [_stated(title(name, result), result.metric(name)) for name in names]
    if result.decides:
        parts.append(_tally(result) if result.positive is None else cut_off(result))
    if result.retrained:
        parts.append(RETRAINED)
    return " ".join(parts)


def _stated(name: str, value: Estimate) -> str:
    if value.estimate is None:
        return f"No {name}: {value.withheld}."
    return f"{capitalised(name)} {with_interval(value)}."


def _tally(result: Measurement) -> str:
    if result.pcc.withheld:
        return f"No PCC: {result.pcc.withheld}."
    tally = f"{count(result.n_correct)} of {count(result.n_answered)}"
    if result.answered is not None:
        tally += " answered rows"
    average = " on average" if len(result.predictions.rows) > result.n_test else ""
    answered = result.predictions.answered.mean()
    share = "" if result.answered is None else f"; {answered:.1%} of rows answered"
    return f"PCC {with_interval(result.pcc)}: {tally} correct{average}{share}."


def context(result: Measurement) -> list[str]:
    commonest = result.labels[int(result.predictions.class_counts.argmax())]
    majority = f"Always naming the majority class ({commonest}) scores {result.majority_rate:.3f}."
    lines = [*setting(result), *filter(None, [decision(result)])]
    lines += [majority] if result.positive is None else []
    lines.append(result.design.describe(result.n_test))
    if result.model:
        lines.append(f"Classifier: {result.model}")
    return lines + sampling(result) + notes(result)


def setting(result: Measurement) -> list[str]:
    """The positive class and the prevalence, which all rules of a comparison share."""
    held, lines = result.predictions, []
    if result.positive is not None:
        rows = held.per_repeat(held.truth == result.labels.index(result.positive))
        lines.append(
            f"The positive class is {result.positive}: {count(rows)} of the "
            f"{count(result.n_test, 'test row')} ({rows / result.n_test:.1%})."
        )
    if result.prevalence is not None:
        shares = ", ".join(f"{name} {100 * part:.4g}%" for name, part in result.prevalence.items())
        lines.append(f"The given prevalence is {shares}.")
    return lines


def cut_off(result: Measurement) -> str:
    """When a row is called positive."""
    value = _implied_threshold(result) if result.threshold is None else result.threshold
    if value is None:
        held = result.predictions
        if held.proba is None:
            return "The decisions came as labels, without a cut-off."
        if np.array_equal(held.predicted[held.answered], held.proba.argmax(axis=1)[held.answered]):
            return f"A row is called {result.positive} if that is its most probable class."
        return "Rows are decided by the rule's own cut-off or costs."
    if value in (np.inf, -np.inf):
        return f"Only calling no row {result.positive} meets the aim, so there is no cut-off."
    if isinstance(value, float):
        # A computed probability is rounded, but 0.9997 must not read as 1.
        is_computed = result.aim or result.threshold is None
        is_rounded = is_computed and not result.direction and 0 < value < 1
        value = f"{value:.{3 - int(np.log10(1 - value)) if is_rounded else 12}g}"
    score = "marker" if result.direction else f"probability of {result.positive}"
    side = "most" if result.direction == "lower" else "least"
    return f"A row is called {result.positive} if its {score} is at {side} {value}."


def _implied_threshold(result: Measurement) -> float | None:
    """Between two classes, where both decisions cost the same, if the rule did decide there."""
    held = result.predictions
    if held.proba is None or len(held.labels) != 2:
        return None
    positive = held.labels.index(result.positive)
    costs = 1 - np.eye(2) if result.costs is None else result.costs
    regrets = np.fliplr(costs).diagonal() - costs.diagonal()
    if regrets.min() <= 0:
        return None
    for threshold in (regrets[1 - positive] / regrets.sum(), 0.5):
        excess = (held.proba[:, positive] - threshold)[held.answered]
        called = held.predicted[held.answered] == positive
        if np.all(np.where(called, excess, -excess) > -1e-9):
            return float(threshold)
    return None


def decision(result: Measurement) -> str | None:
    """How scores became decisions, where that is not the classifier's own doing."""
    if not result.decides:
        return (
            f"{capitalised(result.direction or '')} values speak for {result.positive}. For "
            f"sensitivity and specificity add a threshold, or {option('threshold', 'youden')}."
        )
    if result.aim is None:
        return "Probabilities decide by least expected cost." if result.by_cost else None
    kind, _, level = result.aim.partition("=")
    chosen = "is the median of those chosen" if result.design.n_fits > 1 else "was chosen"
    return (
        f"The cut-off {chosen} for {AIMS[kind].format(level)}. Each test row is scored by one "
        "chosen without it."
    )


def unconverged(diagnostics: list[Any]) -> list[str]:
    total = len(diagnostics)
    return [
        (f"Fit {number} of {total}: " if total > 1 else "") + " ".join(str(found).split())
        for number, found in enumerate(diagnostics, 1)
        if found is not None and not found.converged
    ]


def sampling(result: Measurement) -> list[str]:
    """That the sampler converged; a failure is a warning instead."""
    sampled = [found for found in result.diagnostics if found is not None]
    if not sampled or unconverged(sampled):
        return []
    if len(sampled) > 1:
        return [f"The sampler converged in all {len(sampled):,} fits."]
    return [" ".join(str(sampled[0]).split())]


def notes(result: Measurement) -> list[str]:
    """What is unusual about the test rows."""
    counts, lines = result.predictions.class_counts, [*result.remarks]
    if result.direction and (result.auc.upper or 1) < 0.5:
        other = "lower" if result.direction == "higher" else "higher"
        lines.append(
            f"The AUC is under 0.5, so the marker runs the other way. If that is how it is meant, "
            f"give {option('direction', other)}."
        )
    if absent := [result.labels[code] for code in np.flatnonzero(counts == 0)]:
        lines.append(f"No test row is of class {listing(absent)}, so the result does not cover it.")
    if result.untrained:
        lines.append(
            f"Class {listing(result.untrained)} was tested on a fit that never saw it in "
            "training; those rows count as errors."
        )
    return lines


def ranked_on(result: Measurement) -> list[str]:
    """Where AUC, curves and calibration come from, if not from the result's own folds."""
    source = result.ranked
    if isinstance(source, str) or source.design.name == result.design.name:
        return []
    return [
        f"AUC, curves and calibration are from {source.design.name}, since they need each fit to "
        "be tested on several classes."
    ]
