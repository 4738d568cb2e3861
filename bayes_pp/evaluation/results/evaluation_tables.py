"""The tables of one rule's evaluation."""

import numpy as np

from bayes_pp.core.wording import option
from bayes_pp.evaluation.metrics.calibration import Calibration
from bayes_pp.evaluation.metrics.names import DIAGNOSTIC, TITLES
from bayes_pp.evaluation.metrics.rates import class_counts
from bayes_pp.evaluation.results.measurement import Measurement
from bayes_pp.evaluation.results.wording import MOST_LISTED, ranked_on, reasons, title
from bayes_pp.evaluation.text import Section, TextTable, count

LARGEST_MATRIX = 12
ROUND_POINTS = 0.05, 0.1, 0.2, 0.3, 0.5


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
        rows = [(f"{1 - at:.2f}", *roc.band[at].cells()) for at in ROUND_POINTS]
        table = TextTable(["specificity", "sensitivity", "95% interval"], rows)
        sections.append(Section("Points of the ROC curve", table=table))
    if benefit := result.net_benefit:
        share = result.positive_share
        lines = [
            (f"{at:.2f}", *benefit.band[at].cells(), f"{share - (1 - share) * at / (1 - at):z.3f}")
            for at in ROUND_POINTS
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
