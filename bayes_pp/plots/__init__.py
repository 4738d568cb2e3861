"""Plots. Each takes a result or a fitted classifier, and an optional `ax`; it returns the axes.

Save one with `ax.figure.savefig(path)`. Matplotlib's global settings are not changed.

- Every interval is the one that the result prints, and bands are pointwise. A fit that did not
  converge says so in the title.
- A PCC density is the exact Beta, and others are kernel estimates. All have the same height.
- Up to 7 classes have Okabe and Ito's colour-blind-safe colours, and up to 20 a colour each. From
  8 classes, ellipses and regions are numbered, and past 40 they have no names.
- Labels appear as typed, in any installed font that has their characters.
- A hollow point has a missing or censored value.
- A picture of two features is the rule for a row of which only those were measured. Among many
  features the best two flatter the separation, so trust the PCC.
- A threshold or costs given to `evaluate` do not move a classifier's regions. Hatching marks
  where it declines. A stack's ellipses are those of its `member()`.
"""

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
