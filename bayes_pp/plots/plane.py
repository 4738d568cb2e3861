"""A fitted classifier's rows as points, on one or two features with the others integrated out."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_pp.analysis.stepwise import forward_order
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.classifier.decisions import fixed_class_prior
from bayes_pp.classifier.fitted import Answer
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.codes import factorise_complete
from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.plots import style
from bayes_pp.plots.style import Entry, Target
from bayes_pp.stacking.intervals import ProbabilityDraws

type Features = Sequence[str | int] | None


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


class Plane(Scatter):
    """Points are (point, axis). A category's levels are bands around 0, 1, 2 and so on."""

    def __init__(
        self, classifier: BayesianDiscriminant, rows: Observations, codes: Integers, asked: Features
    ) -> None:
        if asked is None:
            features = _most_informative(classifier, rows, codes)
        else:
            features = _find(classifier, asked)
        self.features = features  # by axis, positions in `features_used_`
        self.levels = [classifier.fitted_.levels[at] for at in features]
        self.sizes = np.array([len(own) for own in self.levels])  # 0 for a measurement
        prefix = "" if hasattr(classifier, "feature_names_in_") else "feature "
        names = style.names(classifier.features_used_[at] for at in features)
        self.names = [prefix + name for name in names]
        self.stack = classifier.fitted_.stack.marginal(np.sort(features))
        self.order = features.argsort()  # the stack's features ascend, whatever the axes' order
        self.class_prior = fixed_class_prior(classifier.class_prior, classifier.classes_)
        points = rows.at_limits[:, features]
        for axis in np.flatnonzero(self.sizes).tolist():
            points[:, axis] += jitter(len(points), axis)
        seen = np.isfinite(points).all(axis=1)
        censored = rows.censored[:, features].any(axis=1)
        super().__init__(classifier, points[seen], codes[seen], censored[seen], "censored")

    @cached_property
    def box(self) -> Floats:
        """(2, axis) the lowest and highest values to show. Without rows, simulated ones decide."""
        extent = self.points
        if len(extent) < 2 or not np.ptp(extent, axis=0).all():
            labels = np.tile(np.arange(len(self.classifier.classes_)), (40, 5))
            simulated = self.stack.feature_model.simulate(labels, np.random.default_rng(0))
            ends = np.quantile(simulated, [0.01, 0.99], (0, 1))[:, self.order]
            extent = np.concatenate([extent, ends])
        margin = 0.08 * np.ptp(extent, axis=0)
        box = [extent.min(axis=0) - margin, extent.max(axis=0) + margin]
        return np.where(self.sizes, np.outer([0, 1], self.sizes) - 0.5, box)

    def title(self, words: str) -> str:
        shown = len(self.features)
        size = len(self.classifier.features_used_)
        return f"{words}, from {shown} of {size:,} features" if size > shown else words

    def frame(self, axes: Axes) -> None:
        """Name the levels, and show the box."""
        for axis, levels in zip((axes.xaxis, axes.yaxis), self.levels, strict=False):
            if levels:
                turned = axis is axes.xaxis and sum(map(len, levels)) + 2 * len(levels) > 55
                style.name_ticks(axis, style.names(levels, 16), rotation=90 * turned)
        axes.set(**dict(zip(["xlim", "ylim"], self.box.T, strict=False)))

    def probabilities(self, points: Floats, rule: str) -> Floats:
        """(point, class)."""
        given = self.class_prior, rule == "plug-in"
        size = self.stack.density.numbers_per_row
        return self._at(points, lambda rows: self.stack.probabilities(rows, *given).T, size)

    def intervals(self, points: Floats) -> Floats:
        """(point, class, 2)."""
        sampler = ProbabilityDraws.for_interval(self.stack, self.class_prior, 0.95, None)
        return self._at(points, lambda rows: sampler.interval(rows, 0.95), sampler.numbers_per_row)

    def _at(self, points: Floats, answer: Answer, numbers_per_row: int) -> Floats:
        values = np.where(self.sizes, points.round().clip(0, self.sizes - 1), points)
        distinct, which = np.unique(values[:, self.order], axis=0, return_inverse=True)
        blocks = row_blocks(len(distinct), numbers_per_row)
        return np.concatenate([answer(Observations(distinct[block])) for block in blocks])[which]


def measurements(classifier: BayesianDiscriminant) -> Integers:
    return np.flatnonzero([not own for own in classifier.fitted_.levels])


def _find(classifier: BayesianDiscriminant, features: Sequence[str | int]) -> Integers:
    names = classifier.fitted_.schema.names
    used = classifier.features_used_
    found = []
    for feature in features if np.ndim(features) == 1 else ():
        by_position = isinstance(feature, Integral) and 0 <= feature < len(names)
        name = names[int(feature)] if by_position else str(feature)
        if name not in used:
            problem = "is constant" if name in names else "does not exist"
            raise InputError(f"The feature {name!r} {problem}. {suggestion(name, used)}")
        found.append(used.index(name))
    if len(found) not in (1, 2) or len(set(found)) < len(found):
        raise InputError(
            f"features is {features!r}. Give two different names or positions, or one."
        )
    return np.array(found)


def _most_informative(
    classifier: BayesianDiscriminant, rows: Observations, codes: Integers
) -> Integers:
    """The two that best separate the rows, or else the first; measurements, if there are two."""
    fitted = classifier.fitted_
    among = measurements(classifier)
    among = among if len(among) > 1 else np.arange(len(fitted.used))
    if not len(rows) or len(among) <= 2:
        return among[:2]
    labels = tuple(map(str, fitted.classes))
    labelled = Rows(rows.at_limits, codes, None, labels, (*fitted.features,), levels=fitted.levels)
    return np.sort(among[forward_order(labelled.select(among), 2)])
