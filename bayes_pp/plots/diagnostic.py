"""A diagnostic test at every threshold, with pointwise bands."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayes_pp.core.errors import InputError
from bayes_pp.evaluation import Comparison, Curve, Evaluation
from bayes_pp.evaluation.results.comparison import rules_of
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, MUTED, Entry, Target

MOST_POINTS = 4_000
MOST_FILLED = 2  # more bands than this hide each other, and are drawn as outlines
UNIT = (-0.02, 1.02)


def roc(result: Evaluation | Comparison, *, ax: Target = None) -> Axes:
    """Sensitivity against 1 - specificity, with a 95% band. A dot marks the rule's decisions."""
    rules = _rules(result, "roc")
    names = [f"{name}AUC {rule.auc}" for name, rule in _prefixed(rules)]
    axes, entries = _draw(ax, rules, "roc", names, 4.9)
    points = [(rule.specificity.estimate, rule.sensitivity.estimate) for rule in rules.values()]
    _mark(axes, entries, [(None if x is None else 1 - x, y) for x, y in points])
    entries.append((_guide(axes, [0, 1], [0, 1]), "chance"))
    axes.set(xlim=UNIT, ylim=UNIT)
    return _finish(axes, entries, "ROC curve", rules, "roc", result.converged)


def precision_recall(result: Evaluation | Comparison, *, ax: Target = None) -> Axes:
    """PPV against sensitivity, with a 95% band, at the test rows' prevalence or the given one."""
    rules = _rules(result, "precision_recall")
    axes, entries = _draw(ax, rules, "precision_recall", _names(rules), 4.0)
    _mark(
        axes, entries, [(rule.sensitivity.estimate, rule.ppv.estimate) for rule in rules.values()]
    )
    share = next(iter(rules.values())).positive_share
    entries.append((_guide(axes, [0, 1], [share, share]), f"prevalence, {share:.3g}"))
    axes.set(xlim=UNIT, ylim=UNIT)
    title = "Precision and recall"
    return _finish(axes, entries, title, rules, "precision_recall", result.converged)


def net_benefit(result: Evaluation | Comparison, *, ax: Target = None) -> Axes:
    """The decision curve: a rule is of use where it is above calling all rows, and none."""
    rules = _rules(result, "net_benefit")
    axes, entries = _draw(ax, rules, "net_benefit", _names(rules), 4.0)
    share, at = next(iter(rules.values())).positive_share, np.linspace(0, 0.99, 200)
    entries.append((_guide(axes, at, share - (1 - share) * at / (1 - at)), "calling all"))
    entries.append((axes.axhline(0, color=INK, linewidth=0.8, zorder=1), "calling none"))
    axes.set(xlim=(0, 1), ylim=(-0.25 * share, 1.25 * share))
    return _finish(axes, entries, "Net benefit", rules, "net_benefit", result.converged)


def _rules(result: Evaluation | Comparison, curve: str) -> dict[str, Evaluation]:
    style.require(result, Evaluation | Comparison, "the result of evaluate, score or compare")
    rules = rules_of(result)
    if not any(getattr(rule, curve) for rule in rules.values()):
        scores = "probabilities" if curve == "net_benefit" else "probabilities or a marker"
        raise InputError(
            f"This plot needs {scores}, and test rows both of a positive class and of another. "
            "With more than two classes, name the positive one."
        )
    return rules


def _names(rules: dict[str, Evaluation]) -> list[str]:
    return [name or "observed" for name in style.names(rules)]


def _prefixed(rules: dict[str, Evaluation]) -> list[tuple[str, Evaluation]]:
    names = (f"{name}: " if name else "" for name in style.names(rules, 28))
    return list(zip(names, rules.values(), strict=True))


def _draw(
    ax: Target, rules: dict[str, Evaluation], kind: str, names: list[str], height: float
) -> tuple[Axes, list[Entry]]:
    axes = style.canvas(ax, height + style.legend_height([*names, "the decisions", "calling none"]))
    entries: list[Entry] = []
    for place, (name, rule) in enumerate(zip(names, rules.values(), strict=True)):
        curve: Curve | None = getattr(rule, kind)
        if curve is None:
            continue
        colour, at = style.colour(place), list(curve.band)
        lower, upper = np.array([[v.lower, v.upper] for v in curve.band.values()], float).T
        look = {"color": colour, "alpha": 0.3 / (len(rules) + 0.5), "linewidth": 0}
        if len(rules) > MOST_FILLED:
            look = {"facecolor": "none", "edgecolor": colour, "linewidth": 0.6, "linestyle": ":"}
        band = axes.fill_between(at, lower, upper, gid="interval", **look)  # type: ignore[arg-type]
        shown = np.unique(np.linspace(0, len(curve.x) - 1, MOST_POINTS).astype(int))
        (line,) = axes.plot(curve.x[shown], curve.y[shown], color=colour, lw=1.5, gid="estimate")
        entries.append(((band, line), name))
    axes.grid(True, color=style.FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    return axes, entries


def _mark(axes: Axes, entries: list[Entry], points: list[tuple]) -> None:
    known = [(place, point) for place, point in enumerate(points) if None not in point]
    for place, point in known:
        axes.plot(*point, "o", color=style.colour(place), mfc="white", mew=1.8, gid="decisions")
    dot = Line2D([], [], marker="o", linestyle="", color=INK, mfc="white", mew=1.5)
    entries += [(dot, "the decisions")] if known else []


def _guide(axes: Axes, x: object, y: object) -> Line2D:
    return axes.plot(np.asarray(x), np.asarray(y), "--", color=MUTED, linewidth=1, zorder=1)[0]


def _finish(
    axes: Axes,
    entries: list[Entry],
    title: str,
    rules: dict[str, Evaluation],
    kind: str,
    converged: bool,
) -> Axes:
    rule = next(rule for rule in rules.values() if getattr(rule, kind))
    (positive,) = style.names([rule.labels[1] if rule.positive is None else rule.positive], 24)
    curve = getattr(rule, kind)
    style.legend(axes, entries)
    title = f"{title} for {positive}, with 95% bands"
    return style.annotate(axes, title, curve.x_name, curve.y_name, converged)
