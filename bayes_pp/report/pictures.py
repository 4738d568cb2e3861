"""The plots of a report, as images that the page holds."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from bayes_pp import plots
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.evaluation import (
    Comparison,
    Evaluation,
    LearningCurve,
    MetaAnalysis,
    Prevalence,
    Sources,
)
from bayes_pp.evaluation.features.result import Importance
from bayes_pp.evaluation.results.comparison import rules_of
from bayes_pp.plots.plane import MOST_NAMED, MOST_POINTS, measurements
from bayes_pp.plots.style import WIDTH

# Text stays text, so the browser's fonts show every script. Fixed ids make a rerun identical.
SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "bayes-pp"}
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
PIXELS_PER_INCH = 96
CAPTIONS = {
    "roc": "The nearer the top left corner, the better the classes are told apart.",
    "precision_recall": "How many positive calls are right, as more of the class is found.",
    "net_benefit": "A rule is of use at the thresholds where it is above both other lines.",
    "pcc": "Where the true PCC may lie, given these test rows. The shaded part is the 95% "
    "interval.",
    "confusion": "The shade is the share of the true class.",
    "difference": "Both rules saw the same rows. Judge by this, not by whether their intervals "
    "overlap.",
    "calibration": "Where the band misses the diagonal, the probabilities may be off.",
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str  # a data URL
    width: int  # pixels
    wide: bool


def picture(plot: Callable[..., Any], caption: str, *data: Any, **options: Any) -> Picture:
    """Draw in Matplotlib's default style, whatever the user's, and without opening a window."""
    drawing = io.BytesIO()
    with matplotlib.style.context(["default", SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure()
        title = plot(*data, ax=figure, **options).get_title("left")
        figure.savefig(drawing, format="svg", metadata=NO_METADATA)
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    inches = figure.get_figwidth()
    return Picture(title, caption, source, round(inches * PIXELS_PER_INCH), inches > 1.3 * WIDTH)


def of_result(result: Evaluation | Comparison | Importance | Prevalence) -> list[Picture]:
    """Those of the result's plots that apply to it."""
    if isinstance(result, Prevalence):
        caption = "The intervals allow for the batch's size, and for doubt about the classifier."
        return [picture(plots.prevalence, caption, result)]
    if isinstance(result, Importance):
        caption = "Features that can stand in for each other share their credit."
        return [picture(plots.importance, caption, result)] if result.features else []
    rules = rules_of(result).values()
    decides = all(rule.decides for rule in rules)
    applies = {
        name: any(rule.positive is not None and getattr(rule, name) for rule in rules)
        for name in ("roc", "precision_recall", "net_benefit")
    }
    applies["pcc"] = decides
    applies["confusion"] = decides and isinstance(result, Evaluation)
    applies["difference"] = len(rules) > 1
    applies["calibration"] = any(rule.calibration for rule in rules)
    found = [
        picture(getattr(plots, name), CAPTIONS[name], result) for name in applies if applies[name]
    ]
    pairs = result.differences("log_loss") if isinstance(result, Comparison) else []
    if not all(pair.withheld for pair in pairs):
        caption = "Log loss judges the probabilities, and is harsh on confident errors."
        found.append(picture(plots.difference, caption, result, metric="log_loss"))
    return found


def of_sources(result: Any) -> list[Picture]:
    """The forest plots of a result that is pooled, or has subgroups."""
    if isinstance(result, Prevalence):
        return []
    sources = result if isinstance(result, Sources) else result.by
    pooled = [result] if isinstance(result, MetaAnalysis) else []
    pooled += sources.tabulated(full=True) if sources else []
    caption = "Pooling draws each value towards the mean, as far as its own rows leave doubt."
    shown = [each for each in pooled if not each.mean.withheld]
    return [picture(plots.forest, caption * (each is shown[0]), each) for each in shown]


def of_classifier(
    classifier: BayesianDiscriminant, X: Any, y: Any, rows: str, overruled: bool
) -> list[Picture]:
    """`rows` says which rows X and y are. `overruled`: the scores are of other decisions."""
    size = len(classifier.features_used_)
    moments = classifier.fitted_.moments
    if X is None or not size or not 1 < len(classifier.classes_) <= MOST_NAMED:
        return []
    points = f"The points are {rows}" + f", at most {MOST_POINTS:,}" * (len(y) > MOST_POINTS)
    regions = "In the pale band, the training rows leave the best decision in doubt."
    if size > 2:
        regions += " The other features are integrated out here; the scores use all of them."
    if overruled:
        regions += " These are the classifier's own decisions, without the threshold or costs."
    found = [
        picture(plots.decision_regions, regions if size > 1 else f"{points}.", classifier, X, y)
    ]
    if size > 2 and moments.exist:
        caption = f"The features, combined so as to part the class means most. {points}."
        found.insert(0, picture(plots.canonical, caption, classifier, X, y))
    elif len(measurements(classifier)) == 2 and moments.are_parameters:
        caption = f"The more the thin ellipses differ, the less is known. {points}."
        found.append(picture(plots.ellipses, caption, classifier, X, y))
    return found


def of_curve(curve: LearningCurve) -> list[Picture]:
    captions = {
        "pcc": "If the curve still rises at its end, more training data should help.",
        "log_loss": "Lower is better.",
    }
    return [
        picture(plots.learning_curve, caption, curve, metric=metric)
        for metric, caption in captions.items()
        if any(at.estimate is not None for name in curve.names for at in curve.curve(name, metric))
    ]
