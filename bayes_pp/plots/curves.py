"""Estimates along an axis, with their pointwise 95% bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bayes_pp.core.errors import InputError
from bayes_pp.evaluation import Comparison, Estimate, Evaluation, LearningCurve
from bayes_pp.evaluation.metrics.calibration import Calibration
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.results.comparison import rules_of
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, MUTED, SMALL, Entry, Target

type Measured = Evaluation | Comparison

MOST_POINTS = 4_000
MOST_FILLED = 2  # more bands than this hide each other, and are drawn as outlines
UNIT = (-0.02, 1.02)


def roc(result: Measured, *, ax: Target = None) -> Axes:
    """Plot sensitivity against 1 - specificity, with a 95% band and a dot for the decisions.

    Parameters
    ----------
    result : Evaluation or Comparison
        From `evaluate`, `score` or `compare`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 0, 1, 1] * 5, [0.1, 0.6, 0.4, 0.9] * 5, positive=1)
    >>> plots.roc(result).get_title("left")
    'ROC curve for 1, with 95% bands'
    """
    rules = _rules_with(result, "roc")
    axes = style.canvas(ax, 4.9)
    names = [
        f"{name}{': ' if name else ''}AUC {rule.auc}"
        for name, rule in zip(style.names(rules_of(result), 28), rules, strict=True)
    ]
    axes.set(xlim=UNIT, ylim=UNIT)
    dots = [(rule.specificity, rule.sensitivity) for rule in rules]
    keys = [*_mark_decisions(axes, dots, flip=True), _guide(axes, [0, 1], [0, 1], "chance")]
    return _threshold_curves(axes, result, "roc", "ROC curve", keys, names)


def precision_recall(result: Measured, *, ax: Target = None) -> Axes:
    """Plot PPV against sensitivity, with a 95% band, at the given or observed prevalence.

    Parameters
    ----------
    result : Evaluation or Comparison
        From `evaluate`, `score` or `compare`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 0, 1, 1] * 5, [0.1, 0.6, 0.4, 0.9] * 5, positive=1)
    >>> plots.precision_recall(result).get_title("left")
    'Precision and recall for 1, with 95% bands'
    """
    rules = _rules_with(result, "precision_recall")
    prevalence = rules[0].positive_share
    axes = style.canvas(ax, 4.0)
    axes.set(xlim=UNIT, ylim=UNIT)
    keys = _mark_decisions(axes, [(rule.sensitivity, rule.ppv) for rule in rules])
    keys.append(_guide(axes, [0, 1], [prevalence] * 2, f"prevalence, {prevalence:.3g}"))
    return _threshold_curves(axes, result, "precision_recall", "Precision and recall", keys)


def net_benefit(result: Measured, *, ax: Target = None) -> Axes:
    """Plot the decision curve. A rule is of use where it is above treat all and treat none.

    Parameters
    ----------
    result : Evaluation or Comparison
        From `evaluate`, `score` or `compare`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Vickers and Elkin (2006). Decision curve analysis. Medical Decision Making 26, 565-574.

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 0, 1, 1] * 5, [0.1, 0.6, 0.4, 0.9] * 5, positive=1)
    >>> plots.net_benefit(result).get_title("left")
    'Net benefit for 1, with 95% bands'
    """
    rules = _rules_with(result, "net_benefit")
    prevalence = rules[0].positive_share
    # Beyond the probabilities that were given, a rule treats nobody.
    reach = max(rule.calibration.reach for rule in rules if rule.calibration)
    axes = style.canvas(ax, 4.0)
    axes.set(xlim=(0, reach), ylim=(-0.25 * prevalence, 1.25 * prevalence))
    thresholds = np.linspace(0, 0.99 * reach, 200)
    treat_all = (prevalence - thresholds) / (1 - thresholds)
    keys = [
        _guide(axes, thresholds, treat_all, "treat all"),
        (axes.axhline(0, color=INK, lw=0.8, zorder=1), "treat none"),
    ]
    return _threshold_curves(axes, result, "net_benefit", "Net benefit", keys)


def calibration(result: Measured, *, ax: Target = None) -> Axes:
    """Plot how often an event happened against the probability given to it, with a 95% band.

    The event is the positive class, or the second of two, or else that the most probable class is
    right. Under the smooth curve stands the distribution of the probabilities: rows with the event
    point up, and the others down. Each rule of a comparison has a panel of its own.

    Parameters
    ----------
    result : Evaluation or Comparison
        From `evaluate`, `score` or `compare`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 0, 1, 1] * 5, [0.1, 0.6, 0.4, 0.9] * 5, positive=1)
    >>> plots.calibration(result).get_title("left")
    'Calibration, with 95% intervals'
    """
    style.require(result, Evaluation | Comparison, "the result of evaluate, score or compare")
    rules = rules_of(result, alone="observed")
    names = style.names(rules)
    curves = [
        (place, names[place], rule.calibration)
        for place, rule in enumerate(rules.values())
        if rule.calibration
    ]
    if not curves:
        raise InputError("Calibration needs probabilities, and this result has only labels.")
    is_alone = len(curves) == 1
    axes = style.canvas(ax, 4.6 if is_alone else 0.9 + 2.5 * -(-len(curves) // 2))
    reach = max(curve.reach for *_, curve in curves)
    ticks = np.linspace(0, reach, 6 if is_alone else 3)
    panels = [axes] if is_alone else _panels(axes, len(curves))
    for panel, (place, name, curve) in zip(panels, curves, strict=True):
        band = _band(panel, curve.predicted, curve.observed, place, 1)
        band.set_gid("interval")
        heights = _as_floats(curve.observed)[0]
        (line,) = panel.plot(curve.predicted, heights, color=style.colour(place), gid="estimate")
        if np.ptp(curve.predicted) < 0.01 * reach:  # too short a curve to see
            _points(panel, curve.predicted[:1], curve.observed[:1], place, 1)
        keys = [((band, line), name), _guide(panel, [0, 1], [0, 1], "calibrated")]
        keys += _distribution(panel, curve, reach)
        panel.set(xlim=np.multiply(reach, UNIT), ylim=(-0.26 * reach, 1.02 * reach))
        panel.set(xticks=ticks, yticks=ticks)
        panel.set_title(name, loc="left", size=SMALL, pad=2, **style.LITERAL)
    title = "Calibration, with 95% intervals"
    x_name = f"probability that {style.names([curve.event], 42)[0]}"
    return style.finish(axes, title, x_name, "share observed", result.converged, keys * is_alone)


def _distribution(axes: Axes, curve: Calibration, reach: float) -> list[Entry]:
    """Under the curve. Heights go by the square root, so that a single row still shows."""
    floor = -0.14 * reach
    edges = np.linspace(0, curve.reach, curve.histogram.shape[1] + 1)
    up, down = 0.11 * reach * np.sqrt(curve.histogram / curve.histogram.max())
    look: Any = {"baseline": floor, "fill": True, "lw": 0, "gid": "rows"}
    return [
        (axes.stairs(floor + up, edges, color=INK, **look), "rows with the event"),
        (axes.stairs(floor - down, edges, color=MUTED, alpha=0.5, **look), "rows without"),
    ]


def learning_curve(result: LearningCurve, *, metric: str = "pcc", ax: Target = None) -> Axes:
    """Plot each rule's cross-validated metric by the size of the training set, with a 95% band.

    Parameters
    ----------
    result : LearningCurve
        From `bayes_pp.learning_curve`.
    metric : str, default "pcc"
        The metric to draw, such as "log_loss".
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, learning_curve, plots, read_table
    >>> iris = read_table("iris")
    >>> curve = learning_curve(BayesianDiscriminant("lda"), iris.X, iris.y, sizes=[15, 45])
    >>> plots.learning_curve(curve).get_title("left")
    'Learning curve, with 95% intervals'
    """
    style.require(result, LearningCurve, "the result of learning_curve")
    curves = [result.curve(name, metric) for name in result.names]
    axes = style.canvas(ax, 3.5)
    keys = [
        (_points(axes, result.sizes, curves[place], place, len(curves)), name)
        for place, name in enumerate(style.names(result.names))
    ]
    axes.set_xscale("log")
    axes.set_xticks(result.sizes, [f"{size:,}" for size in result.sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    title = "Learning curve, with 95% intervals"
    x_name = f"training {result.unit}"
    return style.finish(axes, title, x_name, METRICS[metric].title, result.converged, keys)


def _rules_with(result: Measured, kind: str) -> list[Evaluation]:
    """The result's rules, of which at least one has this kind of curve."""
    style.require(result, Evaluation | Comparison, "the result of evaluate, score or compare")
    rules = list(rules_of(result).values())
    if not any(getattr(rule, kind) for rule in rules):
        scores = "probabilities" if kind == "net_benefit" else "probabilities or a marker"
        raise InputError(
            f"This plot needs {scores}, and test rows both of a positive class and of another. "
            "With more than two classes, name the positive one."
        )
    return rules


def _threshold_curves(
    axes: Axes,
    result: Measured,
    kind: str,
    title: str,
    keys: list[Entry],
    names: Sequence[str] = (),
) -> Axes:
    """Draw each rule's curve of this `kind`, and finish the plot."""
    rules = rules_of(result, alone="observed")
    names = names or style.names(rules)
    entries: list[Entry] = []
    for place, rule in enumerate(rules.values()):
        if not getattr(rule, kind):
            continue
        curve = getattr(rule, kind)
        positive = rule.labels[1] if rule.positive is None else rule.positive
        band = _band(axes, list(curve.band), list(curve.band.values()), place, len(rules))
        band.set_gid("interval")
        if len(rules) > MOST_FILLED:
            band.set(facecolor="none", alpha=None, linewidth=0.6, linestyle=":")
        shown = np.unique(np.linspace(0, len(curve.x) - 1, MOST_POINTS).astype(int))
        (line,) = axes.plot(
            curve.x[shown], curve.y[shown], color=style.colour(place), lw=1.5, gid="estimate"
        )
        entries.append(((band, line), names[place]))
    title = f"{title} for {style.names([positive], 24)[0]}, with 95% bands"
    return style.finish(axes, title, curve.x_name, curve.y_name, result.converged, entries + keys)


def _band(
    axes: Axes, x: Sequence[float], values: Sequence[Estimate], place: int, among: int
) -> Any:
    """The more bands there are, the paler each. A withheld interval leaves a hole."""
    axes.grid(True, color=style.FAINT, lw=0.6)
    axes.set_axisbelow(True)
    _, lower, upper = _as_floats(values)
    alpha = 0.3 / (among + 0.5)
    return axes.fill_between(x, lower, upper, color=style.colour(place), alpha=alpha, lw=0)


def _points(
    axes: Axes, x: Sequence[float], values: Sequence[Estimate], place: int, among: int
) -> Any:
    """Joined points in their band. Error bars show the interval of a point that stands alone."""
    middle, lower, upper = _as_floats(values)
    colour = style.colour(place)
    band = _band(axes, x, values, place, among)
    axes.vlines(x, lower, upper, color=colour, alpha=0.55, lw=1, gid="interval")
    (line,) = axes.plot(
        x, middle, color=colour, marker=style.marker(place), ms=5, lw=1.5, gid="estimate"
    )
    return band, line


def _as_floats(values: Sequence[Estimate]) -> np.ndarray:
    return np.array([[one.estimate, one.lower, one.upper] for one in values], float).T


def _mark_decisions(axes: Axes, dots: list[Any], flip: bool = False) -> list[Entry]:
    """A dot for each rule's pair of estimates. `flip` draws 1 - x."""
    keys = []
    for place, (x, y) in enumerate(dots):
        if None not in (x.estimate, y.estimate):
            across = 1 - x.estimate if flip else x.estimate
            look: Any = style.DOT | {"color": style.colour(place), "zorder": 3}
            axes.plot(across, y.estimate, gid="decisions", **look)
            keys = [style.key("the decisions", **style.DOT)]
    return keys


def _guide(axes: Axes, x: Any, y: Any, text: str) -> Entry:
    return axes.plot(x, y, "--", color=MUTED, lw=1, zorder=1)[0], text


def _panels(frame: Axes, number: int) -> list[Axes]:
    """Two to a row, inside axes that keep only the shared title and labels."""
    frame.set(xticks=[], yticks=[], frame_on=False)
    rows = -(-number // 2)
    places = [
        (0.06 + 0.52 * (k % 2), 1 - (k // 2 + 0.88) / rows, 0.42, 0.77 / rows)
        for k in range(number)
    ]
    return [style.canvas(frame.inset_axes(at), 0) for at in places]
