"""A fitted classifier seen through one or two features, with the others integrated out."""

from collections.abc import Sequence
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
from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.plots import style
from bayes_pp.plots.classes import Scatter, jitter, labelled_rows
from bayes_pp.stacking.intervals import ProbabilityDraws

type Features = Sequence[str | int] | None


class Plane(Scatter):
    """Points are (point, axis). A category's levels are bands around 0, 1, 2 and so on."""

    def __init__(self, classifier: BayesianDiscriminant, X: Any, y: Any, asked: Features) -> None:
        rows, codes = labelled_rows(classifier, X, y)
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
        for axis in np.flatnonzero(self.sizes):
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
