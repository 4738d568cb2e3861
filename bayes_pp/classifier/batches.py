"""The classifier's answer for a whole batch."""

from typing import TYPE_CHECKING, Any

from bayes_pp.classifier.base import FittedClassifier
from bayes_pp.classifier.features import column_or_values
from bayes_pp.core.types import Seed

if TYPE_CHECKING:
    from bayes_pp.evaluation.results.prevalence import Prevalence


class BatchMethods(FittedClassifier):
    def estimate_prevalence(
        self: Any, X: Any, groups: Any = None, by: Any = None, random_state: Seed = None
    ) -> "Prevalence":
        """Estimate the share of each class in a batch of rows without labels.

        Counting decisions is biased towards the training shares. This fits the batch as a mixture
        of the classes' held-out scores, under a flat prior. `class_prior`, `costs` and `rule`
        play no part.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.
        groups : array of shape (row,), or column name, optional
            Each row's subject. Its replicates together count as one.
        by : array of shape (row,), or column name, optional
            Several batches in one table. Each is also estimated on its own, and a subject
            belongs to one of them.
        random_state : int, Generator or RandomState, optional
            By default the random numbers are fixed.

        Returns
        -------
        Prevalence
            With `prevalence`, `unknown`, `is_mixture`, `proba`, `idata` and `to_pymc()`.

        References
        ----------
        Qin (1999). Empirical likelihood ratio based confidence intervals for mixture proportions.
        Annals of Statistics 27, 1368-1384.

        Examples
        --------
        >>> from bayes_pp import BayesianDiscriminant, read_table
        >>> iris = read_table("iris")
        >>> clf = BayesianDiscriminant().fit(iris.X[::2], iris.y[::2])
        >>> share = clf.estimate_prevalence(iris.X[1:100:2]).prevalence["versicolor"]
        >>> share.lower < 0.5 < share.upper
        True
        """
        from bayes_pp.evaluation.batches import prevalence_of, score_rows

        groups = None if groups is False else column_or_values(X, groups, "groups")
        by = column_or_values(X, by, "by")
        return prevalence_of(self, score_rows(self, X), groups, by, random_state)
