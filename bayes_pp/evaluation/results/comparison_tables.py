"""The tables of a comparison."""

from bayes_pp.evaluation.metrics.paired import METRIC_NAMES, Metric
from bayes_pp.evaluation.results import wording
from bayes_pp.evaluation.results.contest import Contest
from bayes_pp.evaluation.text import Section, TextTable, count, percent

MOST_LISTED_IN_FULL = 200


def details(result: Contest, full: bool) -> list[Section]:
    if len(result.evaluations) == 1:
        return [_rules(result, full)]
    pairs = [_pairs(result, metric, full) for metric in result.metrics]
    return [_rules(result, full), *pairs, _disagreements(result, full)]


def _rules(result: Contest, full: bool) -> Section:
    rules = result.evaluations
    names = dict.fromkeys(name for each in rules.values() for name in each.metrics())
    names |= dict.fromkeys(result.metrics)
    shown = {
        rule: each.metrics() | {name: getattr(each, name) for name in result.metrics}
        for rule, each in rules.items()
    }
    rows = [
        [rule, f"{count(each.n_correct)} of {count(each.n_answered)}"]
        + [shown[rule].get(name, "-") for name in names]
        for rule, each in rules.items()
    ]
    rows += [[rule, "not fitted", *"-" * len(names)] for rule in result.failures]
    lines = wording.reasons(
        (f"{wording.TITLES[name]} of {rule}", value)
        for rule, values in shown.items()
        for name, value in values.items()
    )
    for rule, each in rules.items():
        described = [each.model] if full and each.model else []
        lines += [f"{rule}: {line}" for line in described + wording.sampling(each)]
    table = TextTable(["rule", "correct", *(wording.TITLES[name] for name in names)], rows)
    majority = result[result.baseline].majority_rate
    title = f"Each rule, with 95% intervals (the majority class scores {majority:.3f})"
    return Section(title, lines, table)


def _pairs(result: Contest, metric: Metric, full: bool) -> Section:
    pairs = result.differences(metric, full)
    rows = [
        (
            pair.name,
            *pair.cells("+"),
            percent(pair.p_better),
            percent(pair.p_equivalent),
            pair.outcome,
        )
        for pair in pairs
    ]
    header = ["", "difference", "95% interval", "P(better)", "P(equivalent)", "verdict"]
    title = f"Paired differences in {METRIC_NAMES[metric]} (equivalent: within {result.rope:g})"
    missing = wording.reasons((pair.name, pair) for pair in pairs)
    return Section(title, missing, TextTable(header, rows))


def _disagreements(result: Contest, full: bool) -> Section:
    total = result.n_disagreements
    if not total:
        return Section("Disagreements", ["The rules make the same decision on every row."])
    listed = result.disagreements(MOST_LISTED_IN_FULL if full else wording.MOST_LISTED)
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
    return Section(f"The rules disagree on {count(total, 'row')}", more, table)
