"""The classifier's probabilities and decisions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_softmax

from bayes_pp.classifier import decisions
from bayes_pp.classifier.base import FittedClassifier
from bayes_pp.classifier.fitted import finite
from bayes_pp.classifier.sets import checked_level, mid_p_values
from bayes_pp.classifier.training import checked_weights
from bayes_pp.core.codes import factorise, factorise_complete, merge_labels, recode
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_draws, require_room
from bayes_pp.core.observations import Observations
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Floats, Integers, Mask, Seed
from bayes_pp.stacking.intervals import ProbabilityDraws

if TYPE_CHECKING:
    from xarray import DataTree


ATYPICAL = 0.99


class PredictionMethods(FittedClassifier):
    def predict_proba(self, X: Any, groups: Any = None) -> Floats:
        """Give the posterior predictive probability of each class, by Bayes' rule.

        P(class | x) is proportional to P(class) p(x | class). Missing values are integrated out,
        and a censored value counts as the probability of its range.

        Parameters
        ----------
        X : array, or pandas or Polars frame, of shape (row, feature)
            A frame is matched by column name, and its other columns are ignored. An array is
            matched by position.
        groups : array of shape (row,), or column name, optional
            Each row's subject, whose rows then share one answer. Its m rows count as
            m / (1 + (m - 1) r) independent ones, where r is `intraclass_correlation_`. A fit
            without that takes r as 1, and warns.

        Returns
        -------
        ndarray of shape (row, class)
            In the order of `classes_`.

        References
        ----------
        Geisser (1964), Posterior odds for multivariate normal classifications, JRSS B 26.

        Kish (1965), Survey Sampling, for the design effect.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.predict_proba(X[:1]).round(1)
        array([[1., 0., 0.]])
        """
        if groups is not None:
            return np.exp(self.predict_log_proba(X, groups))
        stack = self.fitted_.stack
        rule = self._class_prior, self._plug_in
        return self._map_rows(X, lambda rows: stack.probabilities(rows, *rule).T)

    def predict_log_proba(self, X: Any, groups: Any = None) -> Floats:
        """Give the logarithms of `predict_proba`, finite even where the probabilities underflow.

        Parameters
        ----------
        X, groups : table of shape (row, feature), and optionally subjects of shape (row,)
            As `predict_proba` takes them.

        Returns
        -------
        ndarray of shape (row, class)
            In the order of `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.predict_log_proba(X[:2]).shape
        (2, 3)
        """
        if groups is not None:
            logs, subjects = self._subject_log_likelihood(X, groups)
            return self._log_posterior(logs)[subjects]
        stack = self.fitted_.stack
        rule = self._class_prior, self._plug_in
        return self._map_rows(X, lambda rows: log_softmax(stack.log_joint(rows, *rule), axis=0).T)

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """Decide each row's class: the likeliest, or with `costs` that of least expected cost.

        Parameters
        ----------
        X, groups : table of shape (row, feature), and optionally subjects of shape (row,)
            As `predict_proba` takes them. A subject's rows share one decision.

        Returns
        -------
        ndarray of shape (row,)
            Labels. If `abstain_below` declines any row, objects with None in its place.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.predict(X[[0, 60, 120]])
        array([0, 1, 2])
        """
        if groups is not None:
            return self.decide(self.predict_proba(X, groups))
        stack = self.fitted_.stack
        rule = self._class_prior, self._plug_in
        decide = self._decider()

        def decided(rows: Observations) -> Integers:
            if self.costs is None and self.abstain_below is None:  # so nothing needs normalising
                joint = stack.log_joint(rows, *rule)
                if np.isfinite(joint.sum()):
                    return decide(joint.T)
            return decide(finite(stack.probabilities(rows, *rule).T))

        return decisions.as_labels(self._map_rows(X, decided), self.classes_)

    def predict_set(self, X: Any, prob: float = 0.9, groups: Any = None) -> Mask:
        """Give the classes that cannot be ruled out.

        A class is ruled out if its mid-p value is at most 1 - `prob`: half its probability, plus
        that of all less likely classes, with the classes taken as equally common. The most
        probable class under `class_prior` is always kept, and one of prior probability 0 never.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.
        prob : float
            How often a set should hold the true class, on average over the classes. It rests on
            the model, so measure it with `evaluate(..., sets=prob)`.
        groups : array of shape (row,), or column name, optional
            As in `predict_proba`. A subject's rows share one set.

        Returns
        -------
        ndarray of bool, of shape (row, class)
            In the order of `classes_`. No set is empty, even for a row that `is_atypical`.

        References
        ----------
        Lancaster (1961), Significance tests in discrete distributions, JASA 56.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> clf.predict_set(X[[0, 133]], prob=0.95).tolist()
        [[True, False, False], [False, True, True]]
        """
        level = 1 - checked_level(prob, "prob")
        logs, subjects = self._subject_log_likelihood(X, groups)
        posterior = self._log_posterior(logs)
        is_most_probable = posterior == posterior.max(axis=1, keepdims=True)
        is_plausible = mid_p_values(np.where(posterior > -np.inf, logs, -np.inf)) > level
        return (is_most_probable | is_plausible)[subjects]

    def decide(self, probabilities: Floats) -> np.ndarray:
        """Apply the decision rule of `predict` to given probabilities.

        Parameters
        ----------
        probabilities : array of shape (row, class)
            In the order of `classes_`.

        Returns
        -------
        ndarray of shape (row,)
            Labels. If `abstain_below` declines any row, objects with None in its place.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda", costs={(2, 1): 5}).fit(X, y)
        >>> clf.decide([[0.0, 0.7, 0.3]])
        array([2])
        """
        decide = self._decider()
        given = np.asarray(probabilities, dtype=float)
        if given.shape[1:] != self.classes_.shape or not np.isfinite(given).all():
            raise InputError(f"Give finite probabilities, in {len(self.classes_)} columns.")
        return decisions.as_labels(decide(given), self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of rows that are classified correctly. `evaluate` adds an interval.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            The rows to judge.
        sample_weight : array of shape (row,), optional
            Frequencies.

        Returns
        -------
        float
            A declined row does not count as correct.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> clf.score(X, y)
        0.98
        """
        named, decided = factorise(self.predict(X), "predictions")
        found, truth = factorise_complete(y, "y", len(decided))
        labels = merge_labels(found, named)
        correct = recode(decided, named, labels) == recode(truth, found, labels)
        return float(np.average(correct, weights=checked_weights(sample_weight, len(truth))))

    def sample_proba(
        self, X: Any, draws: int = 1000, chains: int = 4, random_state: Seed = None
    ) -> "DataTree":
        """Draw each row's class probabilities from their posterior, for ArviZ.

        Their mean is `predict_proba` under the predictive rule, and their quantiles are
        `predict_proba_interval`. A single model draws P(class | x, parameters). A stack's draws
        come from a gamma approximation to its pooled likelihoods.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.
        draws, chains : int
            The draws in each chain, and the chains. No sampler runs.
        random_state : int, Generator or RandomState, optional
            By default the random numbers are fixed: those of `predict_proba_interval`.

        Returns
        -------
        xarray.DataTree
            `posterior` holds `class_probability`, of shape (chain, draw, row, class_label).
            A data frame's index names the rows.

        Notes
        -----
        Each row has its own posterior, and all rows use the same random numbers. So summarise the
        draws row by row: sums or differences over rows do not have the right spread.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> drawn = clf.sample_proba(X[70:72])["posterior"]["class_probability"]
        >>> drawn.shape
        (4, 1000, 2, 3)
        >>> bool(abs(drawn.mean(["chain", "draw"]) - clf.predict_proba(X[70:72])).max() < 0.005)
        True
        """
        import xarray

        require_draws(draws, chains)
        size = int(chains * draws)
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        remedy = "Ask for fewer draws or rows, or use predict_proba_interval."
        require_room(size * (rows + 10) * len(self.classes_), "These draws", remedy)
        seed = 0 if random_state is None else int(generator(random_state).integers(2**62))
        sampler = ProbabilityDraws(self.fitted_.stack, self._class_prior, size, seed)
        drawn = self._map_rows(X, sampler.sample, sampler.numbers_per_row, threaded=False)
        coords = {
            "chain": range(chains),
            "draw": range(draws),
            "row": X.index.to_flat_index().to_numpy() if hasattr(X, "iloc") else range(rows),
            "class_label": list(map(str, self.classes_)),
        }
        values = np.moveaxis(drawn, -1, 0).reshape(chains, draws, rows, -1)
        posterior = xarray.Dataset({"class_probability": (list(coords), values)}, coords)
        return xarray.DataTree.from_dict({"posterior": posterior})

    def predict_proba_interval(
        self, X: Any, prob: float = 0.95, draws: int | None = None
    ) -> Floats:
        """Give a credible interval for each row's probability of each class.

        The bounds are the equal-tailed quantiles of `sample_proba`, widened if need be to hold
        its mean. Memory does not grow with the draws of many rows.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.
        prob : float
            The posterior probability inside the interval, up to 0.999.
        draws : int, optional
            By default 256 quasi-random draws for a stack and 1,024 for a single model, and more
            if `prob` is over 0.95.

        Returns
        -------
        ndarray of shape (row, class, 2)
            The lower and upper bounds, with the classes as in `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> lower, upper = clf.predict_proba_interval(X[133:134])[0, 1]
        >>> bool(lower < 0.5 < upper)  # the data do not settle whether it is a versicolor
        True
        """
        sampler = ProbabilityDraws.for_interval(self.fitted_.stack, self._class_prior, prob, draws)
        return self._map_rows(X, lambda rows: sampler.interval(rows, prob), sampler.numbers_per_row)

    def atypicality(self, X: Any) -> Floats:
        """Give the probability that a new row of each class is more typical of it than this one.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.

        Returns
        -------
        ndarray of shape (row, class)
            Near 1 for every class, the row is unlike the training data, whatever its class
            probabilities. A stack calibrates the figure on held-out rows.

        References
        ----------
        Aitchison and Dunsmore (1975), Statistical Prediction Analysis.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.atypicality(3 * X[:1]).round(1)
        array([[1., 1., 1.]])
        """
        stack = self.fitted_.stack
        size = stack.feature_model.numbers_per_row
        return self._map_rows(X, lambda rows: stack.atypicality(rows).T, size)

    def is_atypical(self, X: Any, level: float = ATYPICAL) -> Mask:
        """Flag the rows that are unlike every class.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.
        level : float, default 0.99
            The `atypicality` that must be exceeded. About 1 - level of ordinary rows are flagged,
            or fewer.

        Returns
        -------
        ndarray of bool, of shape (row,)
            True for a row that fits no class.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.is_atypical([X[0], 3 * X[0]])
        array([False,  True])
        """
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1; got {level!r}.")
        stack = self.fitted_.stack
        size = stack.feature_model.numbers_per_row
        return self._map_rows(X, lambda rows: stack.is_atypical(rows, level).all(axis=0), size)

    def cost_matrix(self) -> Floats | None:
        """Lay `costs` out as a matrix.

        Returns
        -------
        ndarray of shape (true class, decided class), or None
            In the order of `classes_`. None without `costs`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda", costs={(2, 1): 5}).fit(X, y)
        >>> clf.cost_matrix()[2]
        array([1., 5., 0.])
        """
        return decisions.cost_matrix(self.costs, self.classes_)

    def _log_posterior(self, log_likelihood: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_prior = np.log(self.fitted_.stack.prior(self._class_prior).T)
            return finite(log_softmax(log_likelihood + log_prior, axis=1))

    def _decider(self) -> Callable[[Floats], Integers]:
        costs = self.cost_matrix()
        level = decisions.abstention_level(self.abstain_below)
        return lambda probabilities: decisions.decide(probabilities, costs, level)
