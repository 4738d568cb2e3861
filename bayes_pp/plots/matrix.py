"""The confusion matrix."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from bayes_pp.evaluation import Evaluation
from bayes_pp.evaluation.metrics.rates import class_counts
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, LETTER, LITERAL, SMALL, Target

MOST_LABELLED = 40
SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
BLUES = LinearSegmentedColormap.from_list("shares", ["#FFFFFF", "#8FC3E3", "#0072B2", "#00456C"])


def confusion(result: Evaluation, *, ax: Target = None) -> Axes:
    """Counts by true and predicted class, shaded by their share of the true class.

    Past 40 classes there are no counts, and only some of the classes are named.
    """
    style.require(result, Evaluation, "one rule's result, from evaluate, score or comparison[name]")
    held, counts = result.predictions, result.confusion
    rows = style.names(result.labels)
    columns = list(rows)
    if result.answered is not None:
        counts = np.column_stack([counts, class_counts(held, ~held.answered).astype(int)])
        columns.append("(declined)")
    step = -(-len(rows) // MOST_LABELLED)
    digits = len(f"{counts.max():,}")
    cell = max(
        min(1.15, 3.0 / len(columns)), (0.21 if step > 1 else max(0.21, digits * 0.075)) / step
    )
    margin = LETTER * max(map(len, columns))
    width = max(style.WIDTH, 0.6 + margin + cell * len(columns))
    upright = margin < step * (width - 0.6 - margin) / len(columns)
    axes = style.canvas(
        ax,
        height=1.05 + cell * len(rows) + (0 if upright else 0.72 * margin),
        width=width,
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap=BLUES, vmin=0, vmax=1, interpolation="none", aspect="auto")
    slant: dict[str, Any] = {} if upright else SLANTED
    axes.set_xticks(range(0, len(columns), step), columns[::step], **slant, **LITERAL)
    axes.set_yticks(range(0, len(rows), step), rows[::step], **LITERAL)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color=style.FAINT)
    axes.grid(False)
    if step == 1:
        _write_counts(axes, counts, shares)
    summed = ", summed over repeats" if len(held.rows) > result.n_test else ""
    return style.annotate(axes, f"Confusion matrix{summed}", "predicted", "true", result.converged)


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
