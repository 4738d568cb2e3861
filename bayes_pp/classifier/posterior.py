"""The classifier's output for ArviZ. For a stack, `member()` stands for the features."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.analysis.posterior import member_name, name_member, summarise
from bayes_pp.classifier.base import FittedClassifier
from bayes_pp.classifier.choice import MODELS
from bayes_pp.classifier.held_out import held_out_scores, log_probabilities
from bayes_pp.core.errors import InputError, require_choice
from bayes_pp.core.limits import require_draws, require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Seed

if TYPE_CHECKING:
    import pymc
    from pandas import DataFrame
    from xarray import DataTree

CHAINS = 4


class PosteriorMethods(FittedClassifier):
    def sample_posterior(
        self, draws: int = 1000, chains: int = 4, random_state: Seed = None
    ) -> "DataTree":
        """Draw the parameters from their posterior, for ArviZ.

        A stack gives those of its `member()`, and names it in `attrs["member"]`. For draws of the
        stack's own predictions, use `sample_proba`.

        Parameters
        ----------
        draws, chains : int
            The draws in each chain, and the chains. A NUTS fit has at most its stored draws.
        random_state : int, Generator or RandomState, optional
            By default the classifier's.

        Returns
        -------
        xarray.DataTree
            `posterior` holds, by chain and draw, `class_prior` (class_label), `mu` (class_label,
            feature) and `cov` (class_label, feature, feature_bis), in the data's units. Categories
            add `level_probability` (class_label, level). A NUTS fit adds its model's other
            variables, and `sample_stats`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("qda", random_state=0).fit(X, y)
        >>> clf.sample_posterior(draws=100)["posterior"]["mu"].shape
        (4, 100, 3, 4)
        """
        return self.fitted_.posterior(chains, draws, self._generator(random_state))

    def summary(self, var_names: list[str] | None = None, **options: Any) -> "DataFrame":
        """Summarise the draws of `sample_posterior`, with 95% highest-density intervals.

        Parameters
        ----------
        var_names : list of str, optional
            By default every variable, but for those along `row` or named with a leading underscore.
        **options
            Passed to `arviz.summary`.

        Returns
        -------
        pandas.DataFrame
            A line for each entry of each variable. For a stack, its heading names the member.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda", random_state=0).fit(X, y)
        >>> clf.summary(["class_prior"])["mean"].round(1).tolist()
        [0.3, 0.3, 0.3]
        """
        trace = self.fitted_.stack.posterior.trace
        return summarise(self.sample_posterior() if trace is None else trace, var_names, **options)

    def prior_predictive(
        self, X: Any, y: Any, draws: int = 400, random_state: Seed = None
    ) -> "DataTree":
        """Simulate data sets like the training rows from the prior; for a stack, its `member()`'s.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            The training rows.
        draws : int
            How many data sets, in one chain.
        random_state : int, Generator or RandomState, optional
            By default the classifier's.

        Returns
        -------
        xarray.DataTree
            `prior`, `observed_data` and `prior_predictive`, laid out as by `posterior_predictive`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda", random_state=0).fit(X, y)
        >>> clf.prior_predictive(X, y, draws=10)["prior_predictive"]["x"].shape
        (1, 10, 150, 4)
        """
        from xarray import DataTree

        from bayes_pp.analysis.checks import with_replicates
        from bayes_pp.mcmc.readable import prior_draws

        rows = self.fitted_.rows(X, y, self.missing)
        rng = self._generator(random_state)
        posterior = self.fitted_.stack.posterior
        prior = prior_draws(self._model_of(rows), rows, posterior.own_variables, draws, rng)
        tree = with_replicates(DataTree.from_dict({"prior": prior}), "prior", rows, posterior, rng)
        return name_member(tree, member_name(self.fitted_.stack))

    def posterior_predictive(
        self, X: Any, y: Any, draws: int = 100, random_state: Seed = None
    ) -> "DataTree":
        """Replicate the labels given the features, and the features given the labels.

        Labels follow the predictive probabilities under the training class prior: for a stack,
        its own. A stack's features come from `member()`, which `attrs["member"]` names.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            Usually the training rows.
        draws : int
            Replicates in each chain. A NUTS fit has at most its stored draws.
        random_state : int, Generator or RandomState, optional
            By default the classifier's.

        Returns
        -------
        xarray.DataTree
            `posterior`, `observed_data` and `posterior_predictive`. That holds `y`, positions in
            `classes_` of shape (chain, draw, row); the measurements `x`, of shape
            (chain, draw, row, feature); and any categories as `levels`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant(random_state=0).fit(X, y)
        >>> labels = clf.posterior_predictive(X, y)["posterior_predictive"]["y"]
        >>> labels.shape, bool((labels == y).mean() > 0.9)
        ((4, 100, 150), True)
        """
        from bayes_pp.analysis.checks import with_replicates

        stack = self.fitted_.stack
        rows = self.fitted_.rows(X, y, self.missing)
        rng = self._generator(random_state)
        predicted = np.exp(log_probabilities(stack, rows))
        tree = self._at_most(draws, rng)
        with_replicates(tree, "posterior", rows, stack.posterior, rng, predicted.T)
        return name_member(tree, member_name(stack))

    def predictive_check(
        self, X: Any, y: Any, draws: int = 250, random_state: Seed = None
    ) -> "DataFrame":
        """Compare each class's spread, kurtosis and correlation with those of replicated rows.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            The training rows.
        draws : int
            Replicates in each chain.
        random_state : int, Generator or RandomState, optional
            By default the classifier's.

        Returns
        -------
        pandas.DataFrame
            By label and statistic: the `observed` value, the replicates' 95% range from `lower` to
            `upper`, and the `p_value`, the share of them above it. Near 0 or 1, that shows a
            misfit. For a stack, the table's heading names the member that was checked.

        References
        ----------
        Gelman, Meng and Stern (1996). Posterior predictive assessment of model fitness via
        realized discrepancies. Statistica Sinica 6, 733-807.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("naive", random_state=0).fit(X, y)
        >>> bool(clf.predictive_check(X, y).loc[(1, "correlation"), "p_value"] < 0.01)
        True
        """
        from bayes_pp.analysis.checks import check_shapes

        return check_shapes(self.posterior_predictive(X, y, draws, random_state), self.classes_)

    def log_likelihood(
        self,
        X: Any,
        y: Any,
        score: str = "labels",
        draws: int = 1000,
        random_state: Seed = None,
        groups: Any = None,
    ) -> "DataTree":
        """Score each training row, for `arviz.loo` and `arviz.compare`.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            The training rows.
        score : "labels" or "joint"
            log p(label | features) judges the classifier. log p(label, features), in the data's
            units, judges the whole model; for a stack, that of `member()`.
        draws : int
            Draws in each chain. A NUTS fit has at most its stored draws.
        random_state : int, Generator or RandomState, optional
            By default the classifier's.
        groups : array of shape (row,), column name or False, optional
            For a stack's labels: the subjects, as in `fit`, which are held out whole. `arviz.loo`
            holds out single rows of other models, so with replicates use `bayes_pp.compare`.

        Returns
        -------
        xarray.DataTree
            `log_likelihood` holds `y`, of shape (chain, draw, row), beside `posterior`,
            `observed_data` and, but for a stack's labels, `log_prior`.

        Notes
        -----
        A stack has no likelihood, so its labels are scored by 20-fold cross-validation of the
        whole fit, weights included. Those scores are the same in every draw: `arviz.loo` returns
        their sum, with 0 for the effective number of parameters.

        References
        ----------
        Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation using leave-one-out
        cross-validation and WAIC. Statistics and Computing 27, 1413-1432.

        Examples
        --------
        >>> import arviz as az
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> scores = BayesianDiscriminant().fit(X, y).log_likelihood(X, y)
        >>> bool(-20 < az.loo(scores).elpd < 0)
        True
        """
        from xarray import Dataset, DataTree

        from bayes_pp.analysis.checks import FEWER, pointwise_log_likelihood, with_log_likelihood

        require_choice("score", score, ("labels", "joint"))
        fitted = self.fitted_
        stack = fitted.stack
        rows = fitted.rows(X, y, self.missing)
        rng = self._generator(random_state)
        if score == "labels" and stack.is_stacked:
            if fitted.unlabelled_rows:
                raise InputError(
                    "A stack is scored by refitting, and does not keep its `unlabelled` rows. "
                    "Use bayes_pp.compare, which takes them."
                )
            require_draws(draws, CHAINS)
            require_room(CHAINS * draws * len(rows), "These log-likelihoods", FEWER)
            shares = rng.dirichlet(stack.class_counts, (CHAINS, draws))
            coords = {"chain": range(CHAINS), "draw": range(draws), "class_label": [*rows.labels]}
            posterior = Dataset({"class_prior": (list(coords), shares)}, coords)
            tree = DataTree.from_dict({"posterior": posterior})
            scores = held_out_scores(rows, self._training(X, y, None, groups).groups)
            values = np.broadcast_to(scores, (CHAINS * draws, len(rows)))
            return with_log_likelihood(tree, rows, values, score)
        if groups is not None and groups is not False:
            raise InputError("Only a stack's labels are scored by `groups`. Use bayes_pp.compare.")
        tree = self._at_most(draws, rng)
        posterior = tree["posterior"].to_dataset()
        values = pointwise_log_likelihood(posterior, rows, stack.posterior, score == "joint")
        with_log_likelihood(tree, rows, values, score)
        # A prior takes its units from the training rows. A file that only a saved model names
        # is not run for it.
        trained_on = np.allclose(rows.class_counts, stack.label_counts)
        if trained_on and (fitted.model in MODELS or not fitted.without_code):
            from bayes_pp.mcmc.readable import log_prior

            tree["log_prior"] = log_prior(self._model_of(rows), posterior)
        return name_member(tree, member_name(stack))

    def effective_draws(self, X: Any) -> Floats:
        """Count the NUTS draws that each row's prediction effectively rests on.

        A prediction averages densities over the draws, and far from the classes a few dominate.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them. An exact fit uses no draws, and refuses them.

        Returns
        -------
        ndarray of shape (row,)
            Kish's effective sample size, averaged over the classes by their probabilities.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda", inference="nuts", random_state=0).fit(X, y)
        >>> bool(clf.effective_draws(X[:3]).min() > 100)
        True
        """
        return self._map_rows(X, self.fitted_.stack.posterior.effective_draws)

    def _model_of(self, rows: Rows) -> "pymc.Model":
        """The fit's PyMC model, for rows of the features that take part."""
        from bayes_pp.mcmc.readable import member_model

        fitted = self.fitted_
        if fitted.inference == "exact":
            return member_model(fitted.stack.feature_model, rows)
        return self._choice.model_of(rows, fitted.schema, fitted.classes)

    def _at_most(self, draws: int, rng: np.random.Generator) -> "DataTree":
        """So many posterior draws in each chain, or all that NUTS made."""
        if sampled := self.fitted_.stack.posterior.diagnostics:
            return self.fitted_.posterior(sampled.chains, min(draws, sampled.draws), rng)
        return self.fitted_.posterior(CHAINS, draws, rng)
