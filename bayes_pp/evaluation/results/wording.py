"""The sentences and tables of one rule's evaluation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayes_pp.core.errors import listing
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.rates import Calibration, class_counts
from bayes_pp.evaluation.results.measurement import Measurement
from bayes_pp.evaluation.text import Section, TextTable, count

TITLES = {
    "pcc": "PCC",
    "answered": "share answered",
    "expected_cost": "expected cost",
    "pcc_at_prevalence": "PCC at the given prevalence",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "recall": "recall",
    "precision": "precision",
    "f1": "F1",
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


def headline(result: Measurement) -> str:
    if result.pcc.withheld:
        return f"No PCC: {result.pcc.withheld}."
    tally = f"{count(result.n_correct)} of {count(result.n_answered)}"
    if result.answered is not None:
        tally += " answered rows"
    average = " on average" if len(result.predictions.rows) > result.n_test else ""
    share = "" if result.answered is None else f"; {result.answered.estimate:.1%} of rows answered"
    return f"PCC {with_interval(result.pcc)}: {tally} correct{average}{share}."


def context(result: Measurement) -> list[str]:
    commonest = result.labels[int(class_counts(result.predictions).argmax())]
    lines = [
        f"Always naming the majority class ({commonest}) scores {result.majority_rate:.3f}.",
        result.design.describe(result.n_test),
    ]
    if result.model:
        lines.append(f"Classifier: {result.model}")
    return lines + sampling(result) + notes(result)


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
    counts = class_counts(result.predictions)
    lines = []
    if absent := [result.labels[code] for code in np.flatnonzero(counts == 0)]:
        lines.append(f"No test row is of class {listing(absent)}, so the result does not cover it.")
    if result.untrained:
        lines.append(
            f"Class {listing(result.untrained)} was tested on a fit that never saw it in "
            "training; those rows count as errors."
        )
    return lines


def details(result: Measurement, full: bool) -> list[Section]:
    sections = []
    metrics = {TITLES[name]: value for name, value in result.metrics(full).items()}
    if len(metrics) > 1:
        rows = [(title, *value.cells()) for title, value in metrics.items()]
        table = TextTable(["", "estimate", "95% interval"], rows)
        sections.append(Section("Metrics", reasons(metrics.items()), table))
    sections.append(_confusion(result))
    if full:
        sections.append(_by_class(result))
    if full and result.calibration:
        sections.append(_calibration(result.calibration))
    if result.model_pcc is not None:
        check = result.model_pcc
        sections.append(Section("Model check", [check.headline, *check.notes]))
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
    return Section("By class, with 95% intervals", missing, TextTable(header, rows))


def _calibration(curve: Calibration) -> Section:
    rows = [
        (f"{claimed:.3f}", count(size), *observed.cells())
        for claimed, size, observed in zip(
            curve.predicted, curve.counts, curve.observed, strict=True
        )
    ]
    table = TextTable(["mean probability", "rows", "observed", "95% interval"], rows)
    return Section(f"Calibration of the probability that {curve.event}", table=table)
