"""The tables of a comparison."""

from bayes_pp.evaluation.metrics.names import TITLES
from bayes_pp.evaluation.metrics.paired import Difference
from bayes_pp.evaluation.results import wording
from bayes_pp.evaluation.results.contest import Contest
from bayes_pp.evaluation.text import Section, TextTable, count, percent

MOST_LISTED_IN_FULL = 200
MOST_COLUMNS = 3  # of metrics; with more, the rules are the columns
PAIR_HEADER = ["difference", "95% interval", "P(better)", "P(equivalent)", "verdict"]


def details(result: Contest, full: bool) -> list[Section]:
    if len(result.evaluations) == 1:
        return [_rules(result, full)]
    pairs = [_pairs(result, metric, full) for metric in result.metrics]
    further = [metric for metric in result.compared(full) if metric not in result.metrics]
    pairs += [_further(result, further)] if further else []
    decide = all(each.decides for each in result.evaluations.values())
    return [_rules(result, full), *pairs, *([_disagreements(result, full)] if decide else [])]


def _rules(result: Contest, full: bool) -> Section:
    rules, first = result.evaluations, result[result.baseline]
    names = dict.fromkeys(name for each in rules.values() for name in each.metrics())
    names |= dict.fromkeys(result.metrics)
    shown = {
        rule: each.metrics() | {name: each.metric(name) for name in result.metrics}
        for rule, each in rules.items()
    }
    rows: list[list] = [
        [
            rule,
            f"{count(each.n_correct)} of {count(each.n_answered)}" if each.decides else "-",
            *(shown[rule].get(name, "-") for name in names),
        ]
        for rule, each in rules.items()
    ]
    rows += [[rule, "not fitted", *"-" * len(names)] for rule in result.failures]
    lines = wording.reasons(
        (f"{TITLES[name]} of {rule}", value)
        for rule, values in shown.items()
        for name, value in values.items()
    )
    lines += wording.ranked_on(first) if "auc" in result.compared(full) else []
    for rule, each in rules.items():
        described = [each.model] if full and each.model else []
        lines += [f"{rule}: {line}" for line in described + wording.sampling(each)]
    cells = [["rule", "correct", *(wording.title(name, first) for name in names)], *rows]
    if len(names) > MOST_COLUMNS:
        cells = [list(column) for column in zip(*cells, strict=True)]
    majority = f" (the majority class scores {first.majority_rate:.3f})" * (first.positive is None)
    return Section(
        f"Each rule, with 95% intervals{majority}", lines, TextTable(cells[0], cells[1:])
    )


def _cells(pair: Difference) -> tuple[str, ...]:
    return *pair.cells("+"), percent(pair.p_better), percent(pair.p_equivalent), pair.outcome


def _pairs(result: Contest, metric: str, full: bool) -> Section:
    pairs = result.differences(metric, full)
    rows = [(pair.name, *_cells(pair)) for pair in pairs]
    words = wording.title(metric, result[result.baseline])
    title = f"Paired differences in {words} (equivalent: within {pairs[0].rope:g})"
    missing = wording.reasons((pair.name, pair) for pair in pairs)
    missing += [pair.caveat for pair in pairs if pair.caveat]
    return Section(title, missing, TextTable(["", *PAIR_HEADER], rows))


def _further(result: Contest, metrics: list[str]) -> Section:
    pairs = [pair for metric in metrics for pair in result.differences(metric)]
    named = [(f"{pair.title}, {pair.name}", pair) for pair in pairs]
    table = TextTable(["", *PAIR_HEADER], [(name, *_cells(pair)) for name, pair in named])
    return Section("Other paired differences", wording.reasons(named), table)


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
    return Section(f"The rules disagree on {count(total, 'row')}", more, table, "listing")
