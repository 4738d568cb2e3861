"""Thresholds on a score: given, or chosen from some rows to be scored on others."""

import re
from typing import Any

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.curves import staircase

AIM = re.compile(r"youden|(sensitivity|specificity)=(0?\.\d*[1-9]\d*)")
FORMS = "'youden', 'sensitivity=0.9' or 'specificity=0.9'"


def is_aim(threshold: Any) -> bool:
    """Whether the threshold is to be chosen from the data."""
    return isinstance(threshold, str) and AIM.fullmatch(threshold) is not None


def choose(aim: str, scores: Floats, actual: Mask) -> float:
    """The threshold that meets the aim on these rows, halfway between two of their scores."""
    if actual.all() or not actual.any():
        raise InputError(
            "There are too few rows of a class to choose a threshold on some and score it on "
            "others. Give the threshold as a number."
        )
    thresholds, hits, alarms = staircase(scores, actual, np.ones(len(scores)))
    kind, _, level = aim.partition("=")
    if kind == "sensitivity":
        best = int(np.argmax(hits >= float(level) - 1e-12))
    elif kind == "specificity":
        best = int(np.argmin(1 - alarms >= float(level) - 1e-12)) - 1
    else:
        youden = (hits - alarms)[1:]
        tied = np.flatnonzero(youden >= youden.max() - 1e-12)
        best = 1 + int(tied[len(tied) // 2])
    return float(thresholds[best : best + 2].mean())
