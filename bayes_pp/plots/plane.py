"""Two features of a fitted classifier: which two, the rows in them, and the frame around them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.types import Floats, Integers
from bayes_pp.plots import style
from bayes_pp.plots.style import Entry, Target

type Features = Sequence[str | int] | None

MOST_POINTS = 2_000
MOST_NAMED = 40


@dataclass(frozen=True)
class Plane:
    classifier: BayesianDiscriminant
    pair: Integers  # positions in `features_used_`
    points: Floats  # (row, 2)
    codes: Integers  # (row,) positions in `classes_`

    @classmethod
    def of(cls, classifier: BayesianDiscriminant, X: Any, y: Any, features: Features) -> Self:
        wanted = "a fitted BayesianDiscriminant, such as result.classifier after a holdout"
        style.require(classifier, BayesianDiscriminant, wanted)
        if len(classifier.features_used_) < 2:
            raise InputError(
                "This plot needs two features that vary, and the classifier has fewer."
            )
        if (X is None) != (y is None):
            raise InputError("Give both X and y to draw the rows, or neither.")
        rows, codes = _labelled_rows(classifier, X, y)
        pair = _most_separating(rows, codes) if features is None else _find(classifier, features)
        seen = np.isfinite(rows[:, pair]).all(axis=1)
        return cls(classifier, pair, rows[:, pair][seen], codes[seen])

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

    def canvas(self, ax: Target, keys: Sequence[str]) -> Axes:
        """Axes with room for a legend of the classes and of `keys`."""
        width, height = (8.4, 6.2) if self.numbered else (style.WIDTH, 4.0)
        legend = style.legend_height([*self.class_names, *keys], width)
        return style.canvas(ax, height + legend, width)

    def finish(
        self, axes: Axes, title: str, centres: Mapping[int, Floats], keys: Sequence[Entry]
    ) -> Axes:
        """Add the rows, the legend and the labels. Many classes are numbered at their `centres`."""
        size = float(np.clip(3_000 / max(len(self.codes), 1), 9, 20))
        entries: list[Entry] = []
        for code in np.unique(self.codes):
            look: dict[str, Any] = {"color": style.colour(code), "marker": style.marker(code)}
            x, y = self.points[self.codes == code].T
            axes.scatter(x, y, size, edgecolors="white", lw=0.3, zorder=3, gid="rows", **look)
        for code, name in enumerate(self.class_names):
            look = {"color": style.colour(code), "marker": style.marker(code)}
            entries.append((Line2D([], [], linestyle="", markersize=5, **look), name))
        for code, centre in centres.items() if self.numbered else ():
            look = {"ha": "center", "va": "center", "size": style.SMALL, "weight": "bold"}
            axes.text(
                centre[0],
                centre[1],
                str(code + 1),
                zorder=6,
                path_effects=style.HALO,
                clip_on=True,
                **look,
            )
        style.legend(axes, [*entries, *keys])
        used, diagnostics = self.classifier.features_used_, self.classifier.diagnostics_
        prefix = "" if hasattr(self.classifier, "feature_names_in_") else "feature "
        across, up = (prefix + name for name in style.names(used[at] for at in self.pair))
        title += f", from 2 of {len(used):,} features" if len(used) > 2 else ""
        return style.annotate(axes, title, across, up, diagnostics is None or diagnostics.converged)


def _labelled_rows(classifier: BayesianDiscriminant, X: Any, y: Any) -> tuple[Floats, Integers]:
    """At most MOST_POINTS random rows of the classifier's classes."""
    if X is None:
        return np.empty((0, len(classifier.features_used_))), np.empty(0, np.intp)
    numbers = classifier.fitted_.observations(X, classifier.missing).X
    labels, codes = factorise_complete(y, "y", len(numbers))
    places = {label: place for place, label in enumerate(classifier.classes_.tolist())}
    codes = np.array([places.get(label, -1) for label in labels])[codes]
    known = np.flatnonzero(codes >= 0)
    if not len(known):
        raise InputError(f"No label in y is among the classes {listing(places)}. Check y.")
    if len(known) > MOST_POINTS:
        known = np.random.default_rng(0).choice(known, MOST_POINTS, replace=False)
    return numbers[known], codes[known]


def _find(classifier: BayesianDiscriminant, features: Sequence[str | int]) -> Integers:
    names, used = classifier.fitted_.schema.names, classifier.features_used_
    pair = []
    for feature in features if np.ndim(features) == 1 else ():
        by_position = isinstance(feature, Integral) and 0 <= feature < len(names)
        name = names[int(feature)] if by_position else str(feature)
        if name not in used:
            problem = "is constant" if name in names else "does not exist"
            raise InputError(f"The feature {name!r} {problem}. {suggestion(name, used)}")
        pair.append(used.index(name))
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError(f"features is {features!r}. Give two different names or positions.")
    return np.array(pair)


def _most_separating(rows: Floats, codes: Integers) -> Integers:
    """Two steps of forward selection by Wilks' lambda; without rows, the first two features."""
    if not len(rows) or rows.shape[1] == 2:
        return np.arange(2)
    seen = np.isfinite(rows)
    centre = np.where(seen, rows, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    total = np.where(seen, rows - centre, 0)  # a gap separates nothing
    within = total.copy()
    for code in np.unique(codes):
        within[codes == code] -= total[codes == code].mean(axis=0)
    scale, chosen = np.square(total).sum(axis=0), list[int]()
    for _ in range(2):
        left = np.square(total).sum(axis=0)
        fresh = left > 1e-9 * scale
        wilks = np.divide(np.square(within).sum(axis=0), left, np.ones(len(left)), where=fresh)
        wilks[chosen] = np.inf
        chosen.append(int(wilks.argmin()))
        total, within = (_without(part, part[:, chosen[-1]]) for part in (total, within))
    return np.sort(chosen)


def _without(columns: Floats, one: Floats) -> Floats:
    return columns - np.outer(one, one @ columns / (one @ one or 1))
