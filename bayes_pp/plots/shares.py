"""The class shares of a batch."""

import numpy as np
from matplotlib.axes import Axes

from bayes_pp.evaluation.results.prevalence import Prevalence
from bayes_pp.plots import style
from bayes_pp.plots.style import Target


def prevalence(result: Prevalence, *, ax: Target = None) -> Axes:
    """Plot each class's share of a batch, and the share that fits none, with 95% intervals.

    Parameters
    ----------
    result : Prevalence
        From `BayesianDiscriminant.estimate_prevalence`. With `by`, each part has its colour.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, plots, read_table
    >>> iris = read_table("iris")
    >>> clf = BayesianDiscriminant().fit(iris.X[::2], iris.y[::2])
    >>> plots.prevalence(clf.estimate_prevalence(iris.X[1::2])).get_title("left")
    'Class shares'
    """
    style.require(result, Prevalence, "the result of clf.estimate_prevalence(X)")
    parts = result.by or {"": result}
    labels = style.names([*result.prevalence, "no known class"])
    axes = style.canvas(ax, min(1.2 + len(labels) * (0.22 + 0.1 * len(parts)), 14))
    legend = []
    for at, (name, part) in enumerate(zip(style.names(parts), parts.values(), strict=True)):
        shares = [*part.prevalence.values(), part.unknown]
        ends = np.array([[one.lower, one.estimate, one.upper] for one in shares], dtype=float).T
        places = np.arange(len(labels)) + 0.7 * ((at + 0.5) / len(parts) - 0.5)
        axes.hlines(places, ends[0], ends[2], color=style.colour(at), lw=2)
        (dots,) = axes.plot(ends[1], places, style.marker(at), color=style.colour(at), ms=5)
        legend.append((dots, name if part.is_mixture else f"{name} (no mixture of these)"))
    axes.axhline(len(labels) - 1.5, color=style.FAINT)
    axes.set(xlim=(-0.01, None), ylim=(len(labels) - 0.5, -0.5))
    style.name_ticks(axes.yaxis, labels)
    is_plain = result.by or result.is_mixture
    title = "Class shares" if is_plain else "Not a mixture of the known classes"
    legend = legend if result.by else []
    return style.finish(axes, title, "share, with its 95% interval", "", result.converged, legend)
