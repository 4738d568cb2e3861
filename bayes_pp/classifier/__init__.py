"""The scikit-learn classifier: validation, labels, the choice of engine and the decision rule."""

from bayes_pp.classifier.estimator import BayesianDiscriminant, load

__all__ = ["BayesianDiscriminant", "load"]
