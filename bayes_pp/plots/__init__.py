"""Plots. Each takes a result or a fitted classifier, and an optional `ax`; it returns the axes."""

from bayes_pp.plots.curves import calibration, learning_curve, net_benefit, precision_recall, roc
from bayes_pp.plots.features import evidence, importance
from bayes_pp.plots.forest import forest
from bayes_pp.plots.matrix import confusion
from bayes_pp.plots.posteriors import difference, pcc
from bayes_pp.plots.regions import decision_regions
from bayes_pp.plots.shapes import canonical, ellipses
from bayes_pp.plots.shares import prevalence

__all__ = [
    "calibration",
    "canonical",
    "confusion",
    "decision_regions",
    "difference",
    "ellipses",
    "evidence",
    "forest",
    "importance",
    "learning_curve",
    "net_benefit",
    "pcc",
    "precision_recall",
    "prevalence",
    "roc",
]
