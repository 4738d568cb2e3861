"""Honest measurement of any classifier: splits, metric posteriors and paired comparisons."""

from bayes_pp.evaluation.learning import LearningCurve, learning_curve
from bayes_pp.evaluation.metrics.calibration import Calibration
from bayes_pp.evaluation.metrics.curves import Curve
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import rows_needed
from bayes_pp.evaluation.model_check import ModelPCC, model_pcc
from bayes_pp.evaluation.pooling.meta import MetaAnalysis, meta_analysis
from bayes_pp.evaluation.pooling.sources import Sources
from bayes_pp.evaluation.results.comparison import Comparison, Difference
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.results.prevalence import Prevalence
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.running import compare, default_rules, evaluate
from bayes_pp.evaluation.scoring import score
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.text import Section, TextTable

__all__ = [
    "Calibration",
    "Comparison",
    "Curve",
    "Design",
    "Difference",
    "Estimate",
    "Evaluation",
    "LearningCurve",
    "MetaAnalysis",
    "ModelPCC",
    "Predictions",
    "Prevalence",
    "Result",
    "Section",
    "Sources",
    "TextTable",
    "compare",
    "default_rules",
    "evaluate",
    "learning_curve",
    "meta_analysis",
    "model_pcc",
    "rows_needed",
    "score",
]
