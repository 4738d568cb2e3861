"""Honest measurement of any classifier: splits, metric posteriors and paired comparisons."""

from bayes_pp.evaluation.comparison import Comparison
from bayes_pp.evaluation.content import Result, Section, Table
from bayes_pp.evaluation.estimates import Estimate
from bayes_pp.evaluation.learning import LearningCurve, learning_curve
from bayes_pp.evaluation.model_check import ModelPCC, model_pcc
from bayes_pp.evaluation.paired import Difference
from bayes_pp.evaluation.planning import rows_needed
from bayes_pp.evaluation.predictions import Predictions
from bayes_pp.evaluation.result import Evaluation
from bayes_pp.evaluation.running import compare, default_rules, evaluate
from bayes_pp.evaluation.scoring import score

__all__ = [
    "Comparison",
    "Difference",
    "Estimate",
    "Evaluation",
    "LearningCurve",
    "ModelPCC",
    "Predictions",
    "Result",
    "Section",
    "Table",
    "compare",
    "default_rules",
    "evaluate",
    "learning_curve",
    "model_pcc",
    "rows_needed",
    "score",
]
