"""Labelled rows as points, and the legend and frame that the plots of a classifier share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.plots import style
from bayes_pp.plots.style import Entry, Target

MOST_POINTS = 2_000
MOST_NAMED = 40
NUMBER: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "size": style.SMALL,
    "weight": "bold",
    "zorder": 6,
    "path_effects": style.HALO,
    "clip_on": True,
}


def labelled_rows(
    classifier: BayesianDiscriminant, X: Any, y: Any
) -> tuple[Observations, Integers]:
    """At most MOST_POINTS random rows of the classifier's classes, with their positions there."""
    wanted = "a fitted BayesianDiscriminant, such as result.classifier after a holdout"
    style.require(classifier, BayesianDiscriminant, wanted)
    if not classifier.features_used_:
        raise InputError("This plot needs a feature that varies, and the classifier has none.")
    if (X is None) != (y is None):
        raise InputError("Give both X and y to draw the rows, or neither.")
    if X is None:
        return Observations(np.empty((0, len(classifier.features_used_)))), np.empty(0, np.intp)
    rows = classifier.fitted_.observations(X, classifier.missing)
    labels, codes = factorise_complete(y, "y", len(rows))
    places = {label: place for place, label in enumerate(classifier.classes_.tolist())}
    codes = np.array([places.get(label, -1) for label in labels])[codes]
    known = np.flatnonzero(codes >= 0)
    if not len(known):
        raise InputError(f"No label in y is among the classes {listing(places)}. Check y.")
    if len(known) > MOST_POINTS:
        known = np.random.default_rng(0).choice(known, MOST_POINTS, replace=False)
    return rows.take(known), codes[known]


def jitter(count: int, seed: int = 0) -> Floats:
    """Spreads the rows of one level over its band."""
    return np.random.default_rng(seed).uniform(-0.3, 0.3, count)


class Scatter:
    """(row, 2) `points`, with the position of each one's class in `classes_` as its code.

    A `hollow` one is drawn at a bound or an expected value, not at a measured one.
    """

    def __init__(
        self,
        classifier: BayesianDiscriminant,
        points: Floats,
        codes: Integers,
        hollow: Mask,
        why_hollow: str,
    ) -> None:
        self.classifier = classifier
        self.points = points
        self.codes = codes
        self.hollow = hollow
        self.why_hollow = why_hollow
        order = classifier.fitted_.class_order
        self.class_labels = classifier.classes_[order]
        self.places = order.argsort()  # each class's, in the legend and the palette
        self.numbered = style.SAFE_COLOURS < len(order) <= MOST_NAMED

    def colour(self, code: int) -> str:
        return style.colour(self.places[code])

    def canvas(self, ax: Target) -> Axes:
        return style.canvas(ax, 6.2, 8.4) if self.numbered else style.canvas(ax, 4.0)

    def finish(
        self, axes: Axes, texts: Sequence[str], centres: Mapping[int, Floats], keys: list[Entry]
    ) -> Axes:
        """Add the rows, the legend, and the title and two axis labels in `texts`.

        Many classes are numbered at their `centres`.
        """
        for code in np.unique(self.codes):
            own = self.codes == code
            hollow = self.hollow[own]
            x, y = self.points[own].T
            colour = self.colour(code)
            axes.scatter(
                x,
                y,
                s=np.clip(3_000 / len(self.codes), 9, 20) * (2 if self.numbered else 1),
                c=np.where(hollow, "white", colour),
                edgecolors=np.where(hollow, colour, "white").tolist(),
                lw=np.where(hollow, 0.7, 0.3),
                marker=style.marker(self.places[code]),
                zorder=3,
                gid="rows",
            )
        names = style.names(self.class_labels) if len(self.places) <= MOST_NAMED else []
        if self.numbered:
            names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
            for code, (x, y) in centres.items():
                axes.text(x, y, str(self.places[code] + 1), **NUMBER)
        legend = [
            style.key(name, ls="", ms=5, color=style.colour(place), marker=style.marker(place))
            for place, name in enumerate(names)
        ]
        if self.hollow.any():
            legend.append(style.key(self.why_hollow, **style.DOT | {"ms": 5, "mew": 1}))
        diagnostics = self.classifier.diagnostics_
        converged = diagnostics is None or diagnostics.converged
        title, x_name, y_name = texts
        return style.finish(axes, title, x_name, y_name, converged, legend + keys)
