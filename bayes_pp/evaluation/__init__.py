"""Honest measurement of any classifier: splits, metric posteriors and paired comparisons."""

from bayes_pp.evaluation.comparison import Comparison
from bayes_pp.evaluation.content import Result, Section, Table
from bayes_pp.evaluation.estimates import Estimate
from bayes_pp.evaluation.paired import Difference
from bayes_pp.evaluation.predictions import Predictions
from bayes_pp.evaluation.result import Evaluation
from bayes_pp.evaluation.running import compare, default_rules, evaluate
from bayes_pp.evaluation.scoring import score

__all__ = [
    "Comparison",
    "Difference",
    "Estimate",
    "Evaluation",
    "Predictions",
    "Result",
    "Section",
    "Table",
    "compare",
    "default_rules",
    "evaluate",
    "score",
]
