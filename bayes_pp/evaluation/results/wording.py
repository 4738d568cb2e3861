"""The sentences of evaluations and comparisons."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.core.errors import listing
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.metrics.paired import IDENTICAL, SURE
from bayes_pp.evaluation.text import capitalised, count, percent

if TYPE_CHECKING:
    from bayes_pp.evaluation.results.comparison import Comparison, Difference
    from bayes_pp.evaluation.results.evaluation import Evaluation

AIMS = {
    "youden": "the highest sensitivity plus specificity",
    "sensitivity": "a sensitivity of {}",
    "specificity": "a specificity of {}",
}
UNDECIDED = "cannot tell"
RETRAINED = "A fresh copy was trained; `refit=False` measures the fit that you gave."


def with_interval(value: Estimate) -> str:
    return "{}, 95% interval {}".format(*value.cells())


def reasons(named: Iterable[tuple[str, Estimate]]) -> list[str]:
    """Why intervals are missing, each reason once."""
    names: dict[str, list[str]] = {}
    for name, value in named:
        if value.withheld:
            names.setdefault(value.withheld, []).append(name)
    return [
        f"No interval for {listing(dict.fromkeys(found))}: {why}." for why, found in names.items()
    ]


def title(name: str, result: "Evaluation") -> str:
    """A metric's name, which says so if it is at the given prevalence."""
    marked = result.prevalence is not None and METRICS[name].at_prevalence
    weighted = name == "kappa" and result.ordered
    return "weighted " * weighted + METRICS[name].title + " at the given prevalence" * marked


def headline(result: "Evaluation") -> str:
    """What was asked for comes first: the cost, the diagnostic accuracy, then the PCC."""
    names = ["expected_cost"] if result.costs is not None and result.decides else []
    if result.positive is not None:
        names += ["sensitivity", "specificity"] if result.decides else ["auc"]
    elif not names:
        names += ["pcc_at_prevalence"] if result.prevalence is not None else []
    if result.by and result.by.leads:
        parts = [result.by.headline]
    else:
        parts = [_stated(title(name, result), result.metric(name)) for name in names]
        parts += [_tally(result)] if result.decides and result.positive is None else []
    if result.decides and result.positive is not None:
        parts.append(cut_off(result))
    if result.retrained:
        parts.append(RETRAINED)
    return " ".join(parts)


def _stated(name: str, value: Estimate) -> str:
    if value.estimate is None:
        return f"No {name}: {value.withheld}."
    return f"{capitalised(name)} {with_interval(value)}."


def _tally(result: "Evaluation") -> str:
    if result.pcc.withheld:
        return f"No PCC: {result.pcc.withheld}."
    tally = f"{count(result.n_correct)} of {count(result.n_answered)}"
    if result.answered is not None:
        tally += " answered rows"
    average = " on average" if len(result.predictions.rows) > result.n_test else ""
    answered = result.predictions.answered.mean()
    share = "" if result.answered is None else f"; {answered:.1%} of rows answered"
    return f"PCC {with_interval(result.pcc)}: {tally} correct{average}{share}."


def context(result: "Evaluation") -> list[str]:
    commonest = result.labels[int(result.predictions.class_counts.argmax())]
    majority = f"Always naming the majority class ({commonest}) scores {result.majority_rate:.3f}."
    lines = [*setting(result), *decision(result)]
    lines += [majority] if result.positive is None else []
    lines.append(result.design.describe(result.n_test))
    if result.model:
        lines.append(f"Classifier: {result.model}")
    return lines + sampling(result) + notes(result)


def setting(result: "Evaluation") -> list[str]:
    """The positive class and the prevalence, which all rules of a comparison share."""
    held = result.predictions
    lines = []
    if result.positive is not None:
        rows = held.per_repeat(held.truth == held.positive)
        lines.append(
            f"The positive class is {result.positive}: {count(rows)} of the "
            f"{count(result.n_test, 'test row')} ({rows / result.n_test:.1%})."
        )
    if result.prevalence is not None:
        shares = ", ".join(f"{name} {100 * part:.4g}%" for name, part in result.prevalence.items())
        lines.append(f"The given prevalence is {shares}.")
    return lines


def cut_off(result: "Evaluation") -> str:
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


def _implied_threshold(result: "Evaluation") -> float | None:
    """Between two classes, where both decisions cost the same, if the rule did decide there."""
    held = result.predictions
    positive = held.positive
    if held.proba is None or positive is None or len(held.labels) != 2:
        return None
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


def decision(result: "Evaluation") -> list[str]:
    """How scores became decisions, where that is not the classifier's own doing."""
    if not result.decides:
        return [
            f"{capitalised(result.direction or '')} values speak for {result.positive}. For "
            "sensitivity and specificity add a threshold, or `threshold='youden'`."
        ]
    if result.aim is None:
        return ["Probabilities decide by least expected cost."] if result.by_cost else []
    kind, _, level = result.aim.partition("=")
    chosen = "is the median of those chosen" if result.design.n_fits > 1 else "was chosen"
    return [
        f"The cut-off {chosen} for {AIMS[kind].format(level)}. Each test row is scored by one "
        "chosen without it."
    ]


def unconverged(diagnostics: list[Any]) -> list[str]:
    total = len(diagnostics)
    return [
        (f"Fit {number} of {total}: " if total > 1 else "") + " ".join(str(found).split())
        for number, found in enumerate(diagnostics, 1)
        if found is not None and not found.converged
    ]


def sampling(result: "Evaluation") -> list[str]:
    """That the sampler converged; a failure is a warning instead."""
    sampled = [found for found in result.diagnostics if found is not None]
    if not sampled or unconverged(sampled):
        return []
    if len(sampled) > 1:
        return [f"The sampler converged in all {len(sampled):,} fits."]
    return [" ".join(str(sampled[0]).split())]


def notes(result: "Evaluation") -> list[str]:
    """What is unusual about the test rows."""
    counts = result.predictions.class_counts
    lines = [*result.remarks]
    if result.direction and (result.auc.upper or 1) < 0.5:
        other = "lower" if result.direction == "higher" else "higher"
        lines.append(
            f"The AUC is under 0.5, so the marker runs the other way. If that is how it is meant, "
            f"give `direction={other!r}`."
        )
    if absent := [result.labels[code] for code in np.flatnonzero(counts == 0)]:
        lines.append(f"No test row is of class {listing(absent)}, so the result does not cover it.")
    if result.untrained:
        lines.append(
            f"Class {listing(result.untrained)} was tested on a fit that never saw it in "
            "training; those rows count as errors."
        )
    return lines


def ranked_on(result: "Evaluation") -> list[str]:
    """Where AUC, curves and calibration come from, if not from the result's own folds."""
    name = (result.ranked_on or result).design.name
    if name == result.design.name:
        return []
    return [
        f"AUC, curves and calibration are from {name}, since they need each fit to be tested on "
        "several classes."
    ]


def outcome(pair: "Difference") -> str:
    if pair.withheld == IDENTICAL:
        return "identical"
    equivalent = (pair.p_equivalent or 0) >= SURE
    if pair.winner is not None:
        return f"{pair.winner} is {'negligibly ' * equivalent}better"
    return "practically equivalent" if equivalent else UNDECIDED


def pair_verdict(pair: "Difference") -> str:
    opening = f"{capitalised(pair.title)}: {pair.outcome}"
    if pair.withheld:
        return f"{opening}, as {pair.withheld}."
    evidence = (
        f"{opening}. {pair.name} = {' '.join(pair.cells('+'))}, "
        f"P({pair.first} is better) = {percent(pair.p_better)}."
    )
    return " ".join([evidence, *guarded([pair])])


def guarded(pairs: Iterable["Difference"]) -> list[str]:
    """Where the guard against unseen large losses is all that prevents a verdict."""
    lines = []
    for pair in pairs:
        if pair.rows_ahead:
            ahead, rows = pair.rows_ahead
            leader, other = pair.first, pair.second
            if (pair.estimate or 0) > 0:
                leader, other = other, leader
            lines.append(
                f"On {ahead:,} of {rows:,} rows {leader} beats {other}, but the interval guards "
                "against a rare, large loss that these rows may lack."
            )
    return lines


def verdict(result: "Comparison") -> str:
    if len(result.evaluations) == 1:
        return f"Only {result.baseline} could be fitted, so there is nothing to compare."
    undecided = result.winner is None and "log_loss" in result.metrics
    return " ".join([_on_decisive(result), *(_on_log_loss(result) if undecided else [])])


def _on_decisive(result: "Comparison") -> str:
    size = len(result.evaluations)
    if size == 2:
        return result.differences(result.decisive)[0].verdict
    title = capitalised(METRICS[result.decisive].title)
    rules = count(size, result.design.subject)
    if result.winner is not None:
        return f"{title}: {result.winner} is the best of the {rules}."
    defeats = [rule for beaten in result.beaten(result.decisive).values() for rule in beaten]
    worst = [rule for rule in defeats if defeats.count(rule) == size - 1]
    partial = f", but {worst[0]} is the worst" if worst else ""
    return f"{title}: cannot tell which of the {rules} is best{partial}."


def _on_log_loss(result: "Comparison") -> list[str]:
    pairs = result.differences("log_loss", full=True)
    if len(pairs) == 1:
        return [pair.verdict for pair in pairs if pair.winner or pair.rows_ahead]
    winners: dict[tuple[str, ...], list[str]] = {}
    for rule, losers in result.beaten("log_loss").items():
        if losers:
            winners.setdefault(tuple(losers), []).append(rule)
    if not winners:
        return [f"Log loss: {UNDECIDED}. {line}" for line in guarded(pairs)[:1]]
    clauses = [
        f"{_in_words(rules)} {'is' if len(rules) == 1 else 'are'} better than {_in_words(losers)}"
        for losers, rules in sorted(winners.items(), key=lambda item: -len(item[0]))
    ]
    return [f"Log loss: {'; '.join(clauses)}."]


def _in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def comparison_context(result: "Comparison") -> list[str]:
    first = result[result.baseline]
    scope = "the methods" if result.design.subject == "method" else "these fitted rules"
    decisions = {
        name: ([cut_off(each)] if each.decides and each.positive is not None else [])
        + decision(each)
        for name, each in result.evaluations.items()
    }
    return [
        *setting(first),
        *_by_rule(decisions),
        result.design.describe(first.n_test),
        f"The verdicts speak of {scope}, and each needs a probability of {SURE:.1%}.",
        *result.notes,
    ]


def comparison_notes(result: "Comparison") -> list[str]:
    lines = [f"{name} could not be fitted: {why}" for name, why in result.failures.items()]
    rules = result.evaluations.values()
    if any(each.answered for each in rules):
        lines.append(
            "In a difference of PCC, a declined row counts as not correct. In the other "
            "differences between decisions, it does not count."
        )
    is_priced = any(each.costs is not None and each.decides for each in rules)
    if is_priced and result.decisive != "expected_cost":
        lines.append("The rules' costs differ. For a verdict on cost, give `costs=`.")
    return lines + _by_rule({name: each.notes for name, each in result.evaluations.items()})


def _by_rule(lines: dict[str, list[str]]) -> list[str]:
    """A line that holds for every rule stands once; the others name their rule."""
    first, *others = lines.values()
    shared = [line for line in first if all(line in own for own in others)]
    return shared + [
        f"{name}: {line}" for name, own in lines.items() for line in own if line not in shared
    ]
