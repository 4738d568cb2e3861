"""The confusion matrix."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from bayes_pp.evaluation import Evaluation
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, LETTER, SMALL, Target

MOST_LABELLED = 40
SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
BLUES = LinearSegmentedColormap.from_list("shares", ["#FFFFFF", "#8FC3E3", "#0072B2", "#00456C"])


def confusion(result: Evaluation, *, ax: Target = None) -> Axes:
    """Plot the counts by true and predicted class, shaded by their share of the true class.

    Past 40 classes there are no counts, and only some of the classes are named.

    Parameters
    ----------
    result : Evaluation
        From `evaluate`, `score` or `comparison[name]`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 0, 1, 1] * 5, [0.1, 0.6, 0.4, 0.9] * 5, positive=1)
    >>> plots.confusion(result).get_title("left")
    'Confusion matrix'
    """
    style.require(result, Evaluation, "one rule's result, from evaluate, score or comparison[name]")
    held = result.predictions
    counts = result.confusion
    rows = style.names(result.labels)
    columns = list(rows)
    if result.answered is not None:
        counts = np.column_stack([counts, held.class_counts.astype(int) - counts.sum(axis=1)])
        columns.append("(declined)")
    step = -(-len(rows) // MOST_LABELLED)
    digits = len(f"{counts.max():,}")
    smallest = 0.21 / step if step > 1 else max(0.21, digits * 0.075)  # inches
    cell = max(min(1.15, 3.0 / len(columns)), smallest)
    margin = LETTER * max(map(len, columns))
    width = max(style.WIDTH, 0.6 + margin + cell * len(columns))
    upright = margin < step * (width - 0.6 - margin) / len(columns)
    axes = style.canvas(ax, 1.05 + cell * len(rows) + (0 if upright else 0.72 * margin), width)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap=BLUES, vmin=0, vmax=1, interpolation="none", aspect="auto")
    style.name_ticks(axes.xaxis, columns, step, **{} if upright else SLANTED)
    style.name_ticks(axes.yaxis, rows, step)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color=style.FAINT)
    axes.grid(False)
    if step == 1:
        _write_counts(axes, counts, shares)
    summed = ", summed over repeats" if len(held.rows) > result.n_test else ""
    return style.finish(axes, f"Confusion matrix{summed}", "predicted", "true", result.converged)


def _write_counts(axes: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    rows, columns = counts.shape
    axes.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, color=style.FAINT, linewidth=0.6)
    axes.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, color=style.FAINT, linewidth=0.6)
    crowded = rows > 8  # then zeros would hide the few errors
    for (row, column), number in np.ndenumerate(counts):
        if number or not crowded:
            axes.text(
                column,
                row,
                f"{number:,}",
                ha="center",
                va="center",
                color="white" if shares[row, column] > 0.55 else INK if number else style.MUTED,
                size=SMALL - 1 if crowded else SMALL + 2,
                in_layout=False,
            )
