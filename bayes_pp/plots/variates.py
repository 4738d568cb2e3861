"""The classes along their canonical variates: all the features in one picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayes_pp.analysis.canonical import Variates
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats
from bayes_pp.plots import style
from bayes_pp.plots.classes import Scatter, jitter, labelled_rows
from bayes_pp.plots.style import INK, Target

ANGLES = np.linspace(0, 2 * np.pi, 61)
CIRCLE = np.sqrt(-2 * np.log(0.1)) * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])  # of 90%
OWN_SHAPE = 10  # rows; a class of fewer is drawn with more of the pooled shape than its own
LEADING, LETTERS = 3, 36  # the most features named on an axis, and their room


def canonical(
    classifier: BayesianDiscriminant,
    X: Any = None,
    y: Any = None,
    *,
    variates: Sequence[int] = (1, 2),
    ax: Target = None,
) -> Axes:
    """The rows on two canonical `variates`, counted from 1, with an ellipse around each class.

    Two classes have one variate, and then each gets a strip. An axis names its share of the
    separation and the features that weigh most. Training rows look further apart than new ones.
    """
    rows, codes = labelled_rows(classifier, X, y)
    fitted, classes = classifier.fitted_.variates, len(classifier.classes_)
    if not (count := len(fitted.names)):
        raise InputError("There is one class only, so there is no canonical variate.")
    chosen = [0] if count == 1 else [number - 1 for number in np.ravel(variates).tolist()]
    if count > 1 and (len({*chosen} & {*range(count)}) != 2 or len(chosen) != 2):
        raise InputError(f"variates is {variates!r}. Give two different numbers from 1 to {count}.")
    scores = fitted(rows)[:, chosen] if len(rows) else np.empty((0, len(chosen)))
    centres = ((fitted.means - fitted.centre) @ fitted.loadings)[:, chosen]
    hollow = np.isnan(rows.X[:, fitted.kept]).any(axis=1)
    scatter = Scatter(classifier, scores, codes, hollow, "with a gap or limit")
    keys = [(Line2D([], [], color=INK, lw=1.3), "about 90% of a class")]
    axes, middles = scatter.canvas(ax, keys), {}
    for code, centre in enumerate(centres):
        middle, root = _shape(scores[codes == code], centre)
        if count > 1:
            outline, middles[code] = middle + CIRCLE @ root.T, middle
        else:
            outline = np.column_stack([middle + 1.645 * root[0] * [-1, 1], [code + 0.4] * 2])
        axes.plot(*outline.T, color=style.colour(code), lw=1.3, zorder=4, gid="outline")
    labels = [_label(fitted, variate) for variate in chosen]
    if count == 1:
        scatter = scatter.at(np.column_stack([scores, codes + jitter(len(codes))]))
        axes.set_yticks(range(classes), style.names(classifier.classes_, 16), **style.LITERAL)
        axes.set_ylim(classes - 0.4, -0.5)
    title = "Canonical variate" + "s" * (count > 1)
    return scatter.finish(axes, (title, *[*labels, ""][:2]), middles, keys)  # type: ignore[arg-type]


def _shape(own: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """The centre and Cholesky factor of a class's rows; without rows, the model's."""
    middle = own.mean(axis=0) if len(own) else centre
    scatter = (own - middle).T @ (own - middle)
    pooled = max(OWN_SHAPE - len(own), 0.01)
    spread = (scatter + pooled * np.eye(len(centre))) / (max(len(own) - 1, 0) + pooled)
    return middle, np.linalg.cholesky(spread)


def _label(fitted: Variates, variate: int) -> str:
    weights = fitted.standardised[:, variate]
    leading = np.argsort(-abs(weights), kind="stable")[:LEADING]
    names = style.names((fitted.moments.columns[at] for at in leading), 22)
    signed = [
        ("\N{MINUS SIGN}" if weights[at] < 0 else "+") + name
        for at, name in zip(leading, names, strict=True)
    ]
    fitting = np.cumsum([len(one) + 2 for one in signed]) <= LETTERS
    share = f" ({fitted.shares[variate]:.0%})" * (len(fitted.names) > 1)
    return f"{fitted.names[variate]}{share}: {', '.join(signed[: int(fitting.sum()) or 1])}"
