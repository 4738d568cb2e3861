"""The sentences and tables of one rule's evaluation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayes_pp.core.errors import listing
from bayes_pp.core.wording import option
from bayes_pp.evaluation.metrics.calibration import Calibration
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.names import AT_PREVALENCE, DIAGNOSTIC, TITLES, capitalised
from bayes_pp.evaluation.metrics.rates import class_counts
from bayes_pp.evaluation.results.measurement import Measurement
from bayes_pp.evaluation.text import Section, TextTable, count

AIMS = {
    "youden": "the highest sensitivity plus specificity",
    "sensitivity": "a sensitivity of {}",
    "specificity": "a specificity of {}",
}
LARGEST_MATRIX = 12
MOST_LISTED = 10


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
    return " ".join(
        parts + ([_tally(result)] if result.decides and result.positive is None else [])
    )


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


def decision(result: Measurement) -> str | None:
    """How scores became decisions, where that is not the classifier's own doing."""
    if not result.decides:
        return (
            f"{capitalised(result.direction or '')} values speak for {result.positive}. For "
            f"sensitivity and specificity add a threshold, or {option('threshold', 'youden')}."
        )
    if result.threshold is None:
        return "Probabilities decide by least expected cost." if result.by_cost else None
    score = "marker" if result.direction else f"probability of {result.positive}"
    value = result.threshold
    if isinstance(value, float):
        value = f"{value:.{3 if result.aim and not result.direction else 12}g}"
    side = "most" if result.direction == "lower" else "least"
    line = f"A row is called {result.positive} if its {score} is at {side} {value}."
    if result.aim is None:
        return line
    kind, _, level = result.aim.partition("=")
    chosen = (
        "That is the median of thresholds chosen" if result.design.n_fits > 1 else "That was chosen"
    )
    return (
        f"{line} {chosen} for {AIMS[kind].format(level)}. Each test row is scored by a threshold "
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


def details(result: Measurement, full: bool) -> list[Section]:
    metrics = result.metrics(full)
    accuracy = [
        name for name in (*DIAGNOSTIC, "auc") if name in metrics and result.positive is not None
    ]
    others = [name for name in metrics if name not in accuracy]
    sections = [_listed("Diagnostic accuracy", accuracy, result)] if len(accuracy) > 1 else []
    sections += [_listed("Metrics", others, result)] if others and len(metrics) > 1 else []
    if result.decides:
        sections += [_confusion(result), *([_by_class(result)] if full else [])]
    if result.positive is not None and (full or not result.decides):
        sections += _curves(result)
    if full and result.calibration:
        sections.append(_calibration(result.calibration))
    if result.model_pcc is not None:
        check = result.model_pcc
        sections.append(Section("Model check", [check.headline, *check.notes]))
    return sections


def _listed(heading: str, names: list[str], result: Measurement) -> Section:
    metrics = {title(name, result): result.metric(name) for name in names}
    rows = [(words, *value.cells()) for words, value in metrics.items()]
    lines = reasons(metrics.items()) + (ranked_on(result) if "auc" in names else [])
    if "ppv" in names and result.prevalence is None:
        lines.append(
            "PPV and NPV hold where the positive class is as common as in the test rows; for "
            f"another population give {option('prevalence')}."
        )
    return Section(heading, lines, TextTable(["", "estimate", "95% interval"], rows))


def _curves(result: Measurement) -> list[Section]:
    sections = []
    if roc := result.roc:
        rows = [(f"{1 - at:.2f}", *roc.band[at].cells()) for at in (0.05, 0.1, 0.2, 0.3, 0.5)]
        table = TextTable(["specificity", "sensitivity", "95% interval"], rows)
        sections.append(Section("Points of the ROC curve", table=table))
    if benefit := result.net_benefit:
        share = result.positive_share
        lines = [
            (f"{at:.2f}", *benefit.band[at].cells(), f"{share - (1 - share) * at / (1 - at):z.3f}")
            for at in (0.05, 0.1, 0.2, 0.3, 0.5)
        ]
        table = TextTable(["threshold", "net benefit", "95% interval", "calling all"], lines)
        sections.append(Section("Net benefit; calling no row positive gives 0", table=table))
    return sections


def _confusion(result: Measurement) -> Section:
    labels, matrix, held = result.labels, result.confusion, result.predictions
    summed = ", summed over repeats" if len(held.rows) > result.n_test else ""
    if len(labels) > LARGEST_MATRIX:
        errors = matrix * ~np.eye(len(labels), dtype=bool)
        worst = np.argsort(-errors, axis=None, kind="stable")[:MOST_LISTED]
        pairs = zip(*np.unravel_index(worst, errors.shape), strict=True)
        rows = [(labels[i], labels[j], count(errors[i, j])) for i, j in pairs if errors[i, j]]
        if not rows:
            return Section("Confusions", ["None."])
        return Section(
            f"Commonest confusions{summed}", table=TextTable(["true", "predicted", "rows"], rows)
        )
    header = ["true \\ predicted", *labels]
    if result.answered is not None:
        header.append("(declined)")
        matrix = np.column_stack([matrix, class_counts(held, ~held.answered)])
    lines = [(label, *map(count, row)) for label, row in zip(labels, matrix, strict=True)]
    return Section(f"Confusion matrix{summed}", table=TextTable(header, lines))


def _by_class(result: Measurement) -> Section:
    metrics = result.class_metrics()
    sizes = class_counts(result.predictions) * result.n_test / len(result.predictions.rows)
    rows = [
        (label, count(size), *(values[label] for values in metrics.values()))
        for label, size in zip(result.labels, sizes, strict=True)
    ]
    missing = reasons(
        (f"{TITLES[name]} of {label}", value)
        for name, values in metrics.items()
        for label, value in values.items()
    )
    header = ["class", "rows", *(TITLES[name] for name in metrics)]
    if result.prevalence is not None:
        missing.append("Precision and F1 are at the given prevalence.")
    return Section("By class, with 95% intervals", missing, TextTable(header, rows))


def _calibration(curve: Calibration) -> Section:
    rows = [
        (f"{claimed:.3f}", count(size), *observed.cells())
        for claimed, size, observed in zip(
            curve.predicted, curve.counts, curve.observed, strict=True
        )
    ]
    table = TextTable(["mean probability", "rows", "observed", "95% interval"], rows)
    return Section(
        f"Calibration, in the test rows, of the probability that {curve.event}", table=table
    )
