"""The tables of evaluations and comparisons."""

from typing import TYPE_CHECKING

import numpy as np

from bayes_pp.evaluation.metrics.calibration import event_of
from bayes_pp.evaluation.metrics.curves import Curve
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.results.wording import guarded, ranked_on, reasons, sampling, title
from bayes_pp.evaluation.text import Section, TextTable, count, percent

if TYPE_CHECKING:
    from bayes_pp.evaluation.results.comparison import Comparison, Difference
    from bayes_pp.evaluation.results.evaluation import Evaluation

LARGEST_MATRIX = 12
ROUND_POINTS = 0.05, 0.1, 0.2, 0.3, 0.5
MOST_LISTED = 10
MOST_DISAGREEMENTS = 200
MOST_COLUMNS = 3  # of metrics; with more, the rules are the columns
PAIR_HEADER = ["", "difference", "95% interval", "P(better)", "P(equivalent)", "verdict"]


def of_evaluation(result: "Evaluation", full: bool) -> list[Section]:
    metrics = result.metrics(full)
    accuracy = [
        name
        for name in metrics
        if METRICS[name].shown == "diagnostic" and result.positive is not None
    ]
    calibration = [name for name in metrics if METRICS[name].ideal is not None]
    of_sets = [name for name in metrics if METRICS[name].needs == "sets"]
    others = [name for name in metrics if name not in accuracy + calibration + of_sets]
    sections = [_listed("Diagnostic accuracy", accuracy, result)] if len(accuracy) > 1 else []
    sections += (
        [_listed("Metrics", others, result)] if others and len(metrics) > 1 + len(of_sets) else []
    )
    sections += [_sets(of_sets, result)] if of_sets else []
    if result.decides:
        sections += [_confusion(result), *([_by_class(result)] if full else [])]
    if result.positive is not None and (full or not result.decides):
        sections += _curves(result)
    if calibration and result.ranking:
        heading = (
            f"Calibration, in the test rows, of the probability that {event_of(result.ranking)}"
        )
        sections.append(_listed(heading, calibration, result))
    if result.model_pcc is not None:
        check = result.model_pcc
        sections.append(Section("Model check", [check.headline, *check.notes]))
    return sections


def _listed(heading: str, names: list[str], result: "Evaluation") -> Section:
    metrics = {title(name, result): result.metric(name) for name in names}
    rows = [(words, *value.cells()) for words, value in metrics.items()]
    lines = reasons(metrics.items()) + (ranked_on(result) if "auc" in names else [])
    if "ppv" in names and result.prevalence is None:
        lines.append(
            "PPV and NPV hold where the positive class is as common as in the test rows; for "
            "another population give `prevalence=`."
        )
    if "calibration_slope" in names:
        lines.append(
            "A slope under 1 means that the probabilities are too extreme; an intercept under 0, "
            "or a ratio under 1, that they are too high."
        )
    return Section(heading, lines, TextTable(["", "estimate", "95% interval"], rows))


def _sets(names: list[str], result: "Evaluation") -> Section:
    tested = [pair for pair in result.class_coverage.items() if pair[1].estimate is not None]
    lowest = sorted(tested, key=lambda pair: pair[1].estimate)[:MOST_LISTED]
    rows: list[tuple] = [(title(name, result), *result.metric(name).cells()) for name in names]
    rows += [(f"coverage of {label}", *value.cells()) for label, value in lowest]
    return Section(
        f"Sets of classes, meant to hold the truth in {100 * (result.set_prob or 0):g}% of rows",
        ["The classes of lowest coverage are shown."] * (len(tested) > len(lowest)),
        TextTable(["", "estimate", "95% interval"], rows),
    )


def _curves(result: "Evaluation") -> list[Section]:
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
        table = TextTable(["threshold", "net benefit", "95% interval", "treat all"], lines)
        sections.append(Section("Net benefit; treat none gives 0", table=table))
    return sections


def _confusion(result: "Evaluation") -> Section:
    held = result.predictions
    labels = held.labels
    matrix = result.confusion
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
        matrix = np.column_stack([matrix, held.class_counts - matrix.sum(axis=1)])
    lines = [(label, *map(count, row)) for label, row in zip(labels, matrix, strict=True)]
    return Section(f"Confusion matrix{summed}", table=TextTable(header, lines))


def _by_class(result: "Evaluation") -> Section:
    metrics = result.class_metrics()
    sizes = result.predictions.class_counts * result.n_test / len(result.predictions.rows)
    rows = [
        (label, count(size), *(values[label] for values in metrics.values()))
        for label, size in zip(result.labels, sizes, strict=True)
    ]
    missing = reasons(
        (f"{METRICS[name].title} of {label}", value)
        for name, values in metrics.items()
        for label, value in values.items()
    )
    header = ["class", "rows", *(METRICS[name].title for name in metrics)]
    if result.prevalence is not None:
        missing.append("Precision and F1 are at the given prevalence.")
    return Section("By class, with 95% intervals", missing, TextTable(header, rows))


def of_comparison(result: "Comparison", full: bool) -> list[Section]:
    sections = [_rules(result, full)]
    if len(result.evaluations) == 1:
        return sections
    for metric in result.metrics if full else [result.decisive]:
        pairs = result.differences(metric, full)
        words = title(metric, result[result.baseline])
        heading = f"Paired differences in {words} (equivalent: within {pairs[0].rope:g})"
        sections.append(_pairs(heading, {pair.name: pair for pair in pairs}))
    if not full:
        sections[-1].lines.append("The text with `full=True` has the other metrics and tables.")
        return sections
    further = {
        f"{pair.title}, {pair.name}": pair
        for metric in result.compared(full)
        if metric not in result.metrics
        for pair in result.differences(metric)
    }
    if further:
        sections.append(_pairs("Other paired differences", further))
        margins = {pair.title: f"{pair.rope:g} in {pair.title}" for pair in further.values()}
        sections[-1].lines.append(f"Equivalent: within {', '.join(margins.values())}.")
    if curves := net_benefit_differences(result):
        rows = [(f"{at:.2f}", *(each.band[at] for each in curves.values())) for at in ROUND_POINTS]
        heading = "Net benefit: paired differences, with 95% intervals"
        sections.append(Section(heading, table=TextTable(["threshold", *curves], rows)))
    if all(each.decides for each in result.evaluations.values()):
        sections.append(_disagreements(result))
    return sections


def net_benefit_differences(result: "Comparison") -> dict[str, Curve]:
    """Each later rule less the first that has a decision curve, if a positive class is named."""
    rules = result.evaluations.items()
    names = [
        name
        for name, each in rules
        if each.positive is not None and each._curves and not each.direction
    ]
    return {
        f"{name} - {names[0]}": result.net_benefit_difference(name, names[0]) for name in names[1:]
    }


def _rules(result: "Comparison", full: bool) -> Section:
    rules = result.evaluations
    first = result[result.baseline]
    shown = {
        rule: each.metrics(full) | {name: each.metric(name) for name in result.metrics}
        for rule, each in rules.items()
    }
    names = dict.fromkeys(name for values in shown.values() for name in values)
    rows: list[list] = [
        [
            rule,
            f"{count(each.n_correct)} of {count(each.n_answered)}" if each.decides else "-",
            *(shown[rule].get(name, "-") for name in names),
        ]
        for rule, each in rules.items()
    ]
    rows += [[rule, "not fitted", *"-" * len(names)] for rule in result.failures]
    lines = reasons(
        (METRICS[name].title, value) for values in shown.values() for name, value in values.items()
    )
    lines += ranked_on(first) if "auc" in result.compared(full) else []
    for rule, each in rules.items():
        described = [each.model] if full and each.model else []
        lines += [f"{rule}: {line}" for line in described + sampling(each)]
    cells = [["rule", "correct", *(title(name, first) for name in names)], *rows]
    if len(names) > MOST_COLUMNS:
        cells = [list(column) for column in zip(*cells, strict=True)]
    majority = f" (the majority class scores {first.majority_rate:.3f})" * (first.positive is None)
    return Section(
        f"Each rule, with 95% intervals{majority}", lines, TextTable(cells[0], cells[1:])
    )


def _pairs(heading: str, pairs: dict[str, "Difference"]) -> Section:
    rows = [
        (name, *pair.cells("+"), percent(pair.p_better), percent(pair.p_equivalent), pair.outcome)
        for name, pair in pairs.items()
    ]
    lines = reasons(pairs.items()) + guarded(pairs.values())
    return Section(heading, lines, TextTable(PAIR_HEADER, rows))


def _disagreements(result: "Comparison") -> Section:
    total = result.n_disagreements
    if not total:
        return Section("Disagreements", ["The rules make the same decision on every row."])
    listed = result.disagreements(MOST_DISAGREEMENTS)
    rows = [
        [found["row"], found["truth"]]
        + ["(declined)" if said is None else said for said in found["predicted"].values()]
        for found in listed
    ]
    more = [f"And {total - len(listed):,} more."] if total > len(listed) else []
    index = result[result.baseline].predictions.index
    table = TextTable(
        ["row (from 0)" if index is None else index.name, "truth", *result.evaluations], rows
    )
    return Section(f"The rules disagree on {count(total, 'row')}", more, table, "listing")
