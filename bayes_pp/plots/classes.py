"""Labelled rows as points, and the legend and frame that the plots of a classifier share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.plots import style
from bayes_pp.plots.style import Entry, Target

MOST_POINTS = 2_000
MOST_NAMED = 40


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


@dataclass(frozen=True)
class Scatter:
    classifier: BayesianDiscriminant
    points: Floats  # (row, 2)
    codes: Integers  # (row,) positions in `classes_`
    hollow: Mask  # (row,) not where a measurement put it
    why_hollow: str

    @property
    def numbered(self) -> bool:
        """Whether the colours repeat, so that each class needs a number."""
        return len(style.COLOURS) < len(self.classifier.classes_) <= MOST_NAMED

    @property
    def class_names(self) -> list[str]:
        names = style.names(self.classifier.classes_)
        if len(names) > MOST_NAMED:
            return []
        return [f"{n}: {name}" for n, name in enumerate(names, 1)] if self.numbered else names

    def at(self, points: Floats) -> Self:
        return replace(self, points=points)

    def canvas(self, ax: Target, keys: Sequence[Entry]) -> Axes:
        """Axes with room for a legend of the classes and of `keys`."""
        width, height = (8.4, 6.2) if self.numbered else (style.WIDTH, 4.0)
        legend = style.legend_height([text for _, text in self._entries(keys)], width)
        return style.canvas(ax, height + legend, width)

    def finish(
        self,
        axes: Axes,
        texts: tuple[str, str, str],
        centres: Mapping[int, Floats],
        keys: Sequence[Entry],
    ) -> Axes:
        """Add the rows, the legend, and the title and axis labels in `texts`.

        Many classes are numbered at their `centres`.
        """
        size = float(np.clip(3_000 / max(len(self.codes), 1), 9, 20))
        for code in np.unique(self.codes):
            (x, y), hollow = self.points[self.codes == code].T, self.hollow[self.codes == code]
            fill, edge = (np.where(one, "white", style.colour(code)) for one in (hollow, ~hollow))
            look: dict[str, Any] = {"edgecolors": edge, "lw": np.where(hollow, 0.7, 0.3)}
            axes.scatter(x, y, size, fill, marker=style.marker(code), zorder=3, gid="rows", **look)
        for code, (x, y) in centres.items() if self.numbered else ():
            look = {"ha": "center", "va": "center", "size": style.SMALL, "weight": "bold"}
            axes.text(x, y, str(code + 1), zorder=6, path_effects=style.HALO, clip_on=True, **look)
        style.legend(axes, self._entries(keys))
        diagnostics = self.classifier.diagnostics_
        return style.annotate(axes, *texts, diagnostics is None or diagnostics.converged)

    def _entries(self, keys: Sequence[Entry]) -> list[Entry]:
        entries: list[Entry] = [
            (Line2D([], [], ls="", ms=5, color=style.colour(code), marker=style.marker(code)), name)
            for code, name in enumerate(self.class_names)
        ]
        if self.hollow.any():
            ring = Line2D([], [], ls="", ms=5, color=style.MUTED, marker="o", mfc="white")
            entries.append((ring, self.why_hollow))
        return [*entries, *keys]
