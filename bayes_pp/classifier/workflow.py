"""Predictive checks and pointwise log-likelihoods of a fitted classifier."""


class Workflow:
    """The Bayesian workflow, for every model."""
