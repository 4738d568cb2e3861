"""How often sets of classes hold the truth, and how large they are."""

import numpy as np

from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.losses import mean_loss
from bayes_pp.evaluation.metrics.predictions import CLASS_CORRECTION, Predictions
from bayes_pp.evaluation.metrics.rates import NO_ROW, rate


def set_coverage(held: Predictions) -> Estimate:
    """The share of rows whose set of classes holds the true one, or None without `sets`.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, evaluate, read_table
    >>> iris = read_table("iris")
    >>> result = evaluate(BayesianDiscriminant(), iris.X, iris.y, sets=0.9, random_state=0)
    >>> result.set_coverage.estimate > 0.9
    True
    """
    return rate(held, held.of_truth(np.asarray(held.sets)), held.weights)


def set_size(held: Predictions) -> Estimate:
    """The mean number of classes in a row's set, or None without `sets`.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, evaluate, read_table
    >>> iris = read_table("iris")
    >>> result = evaluate(BayesianDiscriminant(), iris.X, iris.y, sets=0.9, random_state=0)
    >>> 1 <= result.set_size.estimate < 1.3
    True
    """
    sizes = np.asarray(held.sets).sum(axis=1, dtype=float)
    return mean_loss(held, sizes, [(1, 1), (min(sizes.max() + 1, len(held.labels)), 1)])


def class_coverage(held: Predictions) -> Estimate:
    """A dict that gives, for each class, the share of its rows whose sets hold it.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, evaluate, read_table
    >>> iris = read_table("iris")
    >>> result = evaluate(BayesianDiscriminant(), iris.X, iris.y, sets=0.9, random_state=0)
    >>> result.class_coverage["setosa"].estimate
    1.0
    """
    own = np.flatnonzero(held.truth == held.positive)
    return rate(held, held.of_truth(np.asarray(held.sets)), None, own, NO_ROW, CLASS_CORRECTION)
