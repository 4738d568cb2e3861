"""The public classifier: a thin face on the choice of model, the stack and the decision rule."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from bayes_pp.analysis.canonical import Canonical, canonical
from bayes_pp.analysis.formula import Formula, linear_rule
from bayes_pp.analysis.posterior import summarise
from bayes_pp.classifier import decisions, explaining, saving
from bayes_pp.classifier.choice import Choice, is_conjugate
from bayes_pp.classifier.features import column_names, positional_names
from bayes_pp.classifier.fitted import Answer, Fitted, finite
from bayes_pp.classifier.missingness import MissingIndicators
from bayes_pp.classifier.training import (
    Training,
    as_frequencies,
    checked_classes,
    checked_training,
    checked_weights,
)
from bayes_pp.core.codes import factorise, factorise_complete, merge_labels, recode
from bayes_pp.core.errors import InputError, listing, require_choice
from bayes_pp.core.labels import declared_order, in_order
from bayes_pp.core.limits import require_room
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Floats, Integers, Mask, Seed
from bayes_pp.core.wording import counted
from bayes_pp.densities.gaussian.priors import Prior
from bayes_pp.stacking.intervals import ProbabilityDraws

if TYPE_CHECKING:
    import pymc
    from pandas import DataFrame
    from xarray import DataArray, Dataset, DataTree

    from bayes_pp.classifier.workflow import Workflow

ATYPICAL = 0.99


def _is_single_exact_model(classifier: "BayesianDiscriminant") -> bool:
    if not is_conjugate(classifier.model, classifier.inference):
        raise AttributeError('partial_fit needs model="qda", "lda" or "naive", fitted exactly.')
    return True


class BayesianDiscriminant(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Bayes' decision rule with posteriors over the class priors and the class densities.

    `rule`, `class_prior`, `costs` and `abstain_below` can be changed after fitting.

    Parameters
    ----------
    model : "stacked", "qda", "lda", "naive", "hierarchical", "student-t", function or path
        The default averages many models by their held-out score. With another prior or with
        NUTS it runs `qda`; `model_` and `describe()` say which model ran.
    prior : "auto", "reference" or Prior
        `auto` takes its scale from the training rows. `reference` is the flat limit.
    rule : "predictive" or "plug-in"
        Integrate over the parameters, or use their posterior means.
    class_prior : "estimated", "equal" or {label: probability}
        The class probabilities before a row is seen.
    inference : "auto", "exact" or "nuts"
        `auto` is exact wherever the model is conjugate.
    costs : dict, optional
        `{(true label, decided label): cost}`. An error that is not listed costs 1.
    abstain_below : probability, optional
        `predict` gives None where no class is this probable.
    sampler : dict, optional
        NUTS settings, such as draws, tune, chains, target_accept and progress.
    random_state : int, Generator or RandomState, optional
        Seeds NUTS and the posterior draws. Exact predictions need no seed.
    missing : list of numbers or texts, optional
        Codes that mean a gap, such as -999, in training and in prediction.
    non_detect : list of texts, optional
        Further words for "below the detection limit", such as "trace", in training and in
        prediction.
    missing_indicators : bool, default False
        Count whether a value is missing as evidence. A column `x` with missing training values
        adds the category `x missing`. Such a pattern is often an artefact of the study.
    include : list of column names, optional
        Columns of a data frame that are features, though they look like an identifier or a date.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Callable[..., Any] = "stacked",
        prior: str | Prior = "auto",
        rule: str = "predictive",
        class_prior: str | Mapping[Any, float] = "estimated",
        inference: str = "auto",
        costs: Mapping[tuple[Any, Any], float] | None = None,
        abstain_below: float | None = None,
        sampler: Mapping[str, Any] | None = None,
        random_state: Seed = None,
        missing: Sequence[float | str] | None = None,
        missing_indicators: bool = False,
        include: Sequence[str] | None = None,
        non_detect: Sequence[str] | None = None,
    ) -> None:
        self.model = model
        self.prior = prior
        self.rule = rule
        self.class_prior = class_prior
        self.inference = inference
        self.costs = costs
        self.abstain_below = abstain_below
        self.sampler = sampler
        self.random_state = random_state
        self.missing = missing
        self.missing_indicators = missing_indicators
        self.include = include
        self.non_detect = non_detect

    # Fitting. All fitted state is one value, so a fit that fails leaves the earlier one whole.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a (row, feature) table `X` and (row,) labels `y`.

        Text, boolean and category columns are categories, NaN is a gap, and "<0.5" among numbers
        is a censored value. `sample_weight` holds frequencies: a weight of 2 is the same row
        twice. `groups` names each row's subject, so that its replicates leave together when the
        stack is weighted. It may be a column's name; by default the subjects of a data frame are
        found as `evaluate` finds them, and False says that there are none.
        """
        choice, training = self._choice, as_frequencies(self._training(X, y, sample_weight, groups))
        training, indicators = self._with_indicators(training)
        fitted = choice.fit(training, self.sampler, self.random_state)
        self._fitted = replace(fitted, indicators=indicators, order=_class_order(fitted, y))
        return self

    @available_if(_is_single_exact_model)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add complete rows, with the result of one `fit` to all rows so far.

        Give `classes` in the first call unless its rows hold every class.
        """
        earlier = self.fitted_ if self.__sklearn_is_fitted__() else None
        classes = None if classes is None else checked_classes(classes)
        if earlier and classes is not None and list(classes) != list(earlier.classes):
            raise InputError(f"classes must stay as they were: {listing(earlier.classes)}.")
        known = (
            {"schema": earlier.schema, "classes": earlier.classes}
            if earlier
            else {"classes": classes}
        )
        fitted = self._choice.extend(earlier, self._training(X, y, sample_weight, **known))
        self._fitted = replace(fitted, order=earlier.order if earlier else _class_order(fitted, y))
        return self

    def leave_one_out_proba(self, X: Any, y: Any) -> Floats | None:
        """(row, class) probabilities of each row from a fit to all the others, in closed form.

        None where only refitting gives them: a prior that depends on the rows, NUTS, categories,
        missing values, or a row without which the fit would differ in kind.
        """
        training = self._training(X, y)
        class_prior = decisions.fixed_class_prior(self.class_prior, training.classes)
        return self._choice.leave_one_out(training, class_prior, self._plug_in)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted classifier as netCDF, for `bayes_pp.load` and for ArviZ."""
        saving.write(path, self.get_params(deep=False), self.fitted_)

    # What was fitted

    @property
    def fitted_(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This BayesianDiscriminant is not fitted yet. Call fit first.")
        return self._fitted

    classes_ = property(lambda self: self.fitted_.classes)
    n_features_in_ = property(lambda self: len(self.fitted_.schema.columns))
    features_used_ = property(lambda self: self.fitted_.features)
    model_ = property(lambda self: self.fitted_.model)
    prior_ = property(lambda self: self.fitted_.prior)
    inference_ = property(lambda self: self.fitted_.inference)

    @property
    def class_order_(self) -> np.ndarray | None:
        """(class,) the classes from lowest to highest if `y` was an ordered category, or None.

        Tables and plots follow it. `classes_` and the columns of `predict_proba` stay sorted.
        """
        return self.classes_[self.fitted_.class_order] if self.fitted_.order else None

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self.fitted_.schema.columns
        if names == positional_names(len(names)):
            raise AttributeError("The training table had no feature names.")
        return np.array(names, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        """shap sets None, to say that it will pass the columns by position."""
        if names is not None:
            raise AttributeError("feature_names_in_ comes from fit, and can only be set to None.")
        self._fitted = replace(self.fitted_, schema=replace(self.fitted_.schema, named=False))

    @property
    def diagnostics_(self) -> Any:
        """How well NUTS converged; None for the exact engine."""
        return self.fitted_.stack.posterior.diagnostics

    @property
    def members_(self) -> list[dict[str, Any]]:
        """The weight and settings of each member of the stack; empty for a single model."""
        stack = self.fitted_.stack
        return stack.describe() if stack.is_stacked else []

    def describe(self) -> str:
        """One line on the model, prior, rule and engine that ran."""
        members = len(self.members_)
        model = f"{self.model_} ({counted(members, 'member')})" if members else self.model_
        if self.diagnostics_ is not None:
            engine = "sampled by NUTS"
        else:
            engine = "weighted on held-out rows" if members else "exact posterior"
        return f"{model}, {self.prior_} prior, {self.rule} rule, {engine}"

    def stack_summary(self) -> dict[str, float]:
        """The members' weights, summed by kind in plain words, heaviest first."""
        totals: Counter[str] = Counter()
        for member in self.members_:
            totals[member["kind"]] += member["weight"]
        return dict(totals.most_common())

    def member(self, index: int | None = None) -> Self:
        """A member of the stack as a fitted classifier, if plain Gaussian with a `Prior`.

        By default, the one that best predicts held-out features: the stack's weights only judge
        labels. For a single model with the `auto` prior, this spells that prior out.
        """
        single = copy.copy(self)
        single._fitted, prior = self.fitted_.member(index)
        return single if prior is None else single.set_params(model=single.model_, prior=prior)

    # Prediction

    def predict_proba(self, X: Any) -> Floats:
        """(row, class) probabilities, with missing values (NaN) integrated out."""
        stack, rule = self.fitted_.stack, (self._class_prior, self._plug_in)
        return self._map_rows(X, lambda rows: stack.probabilities(rows, *rule).T)

    def predict_log_proba(self, X: Any) -> Floats:
        """(row, class) log probabilities, finite even where the probabilities underflow."""
        stack, rule = self.fitted_.stack, (self._class_prior, self._plug_in)
        return self._map_rows(X, lambda rows: stack.log_probabilities(rows, *rule).T)

    def predict(self, X: Any) -> np.ndarray:
        """The decision for each row; see `decide`."""
        stack, rule = self.fitted_.stack, (self._class_prior, self._plug_in)
        decide = self._decider()
        decided = self._map_rows(X, lambda rows: decide(finite(stack.probabilities(rows, *rule).T)))
        return decisions.as_labels(decided, self.classes_)

    def decide(self, probabilities: Floats) -> np.ndarray:
        """The label of least expected cost for each row of (row, class) probabilities.

        If `abstain_below` declines any row, an object array that holds None there.
        """
        decide, given = self._decider(), np.asarray(probabilities, dtype=float)
        if given.shape[1:] != self.classes_.shape or not np.isfinite(given).all():
            raise InputError(f"Give finite probabilities, in {len(self.classes_)} columns.")
        return decisions.as_labels(decide(given), self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly. A declined row is not correct."""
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

        if not all(isinstance(count, int | np.integer) and count > 0 for count in (draws, chains)):
            raise InputError(f"draws and chains must be 1 or more; got {draws!r} and {chains!r}.")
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
            "row": range(rows),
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
        """(row, class) probability that a new member of the class is more typical than the row.

        Near 1 for every class, the row is unlike the training data, whatever its probabilities.
        """
        stack = self.fitted_.stack
        size = stack.feature_model.numbers_per_row
        return self._map_rows(X, lambda rows: stack.atypicality(rows).T, size)

    def is_atypical(self, X: Any, level: float = ATYPICAL) -> Mask:
        """(row,) whether the atypicality exceeds `level` for every class."""
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1; got {level!r}.")
        stack = self.fitted_.stack
        size = stack.feature_model.numbers_per_row
        return self._map_rows(X, lambda rows: stack.is_atypical(rows, level).all(axis=0), size)

    def cost_matrix(self) -> Floats | None:
        """(true, decided) costs in the order of `classes_`, or None without `costs`."""
        return decisions.cost_matrix(self.costs, self.classes_)

    def with_class_prior(self, class_prior: str | Mapping[Any, float]) -> Self:
        """A copy that decides under other class probabilities, without refitting."""
        decisions.fixed_class_prior(class_prior, self.classes_)
        return copy.copy(self).set_params(class_prior=class_prior)

    # Explanation

    def transform(self, X: Any) -> Floats:
        """(row, variate) canonical variates. A gap or limit stands at its expected value."""
        return self._map_rows(X, self.fitted_.variates)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.fitted_.variates.names, dtype=object)

    def canonical(self, random_state: Seed = None) -> Canonical:
        """The canonical variates' loadings and shares of the separation, with 95% intervals."""
        fitted = self.fitted_
        rng = self._generator(random_state)
        return canonical(fitted.variates, fitted.classes, fitted.class_order, rng)

    def coefficients(self, baseline: Any = None, random_state: Seed = None) -> Formula:
        """The plug-in rule of `lda` in the data's units, with 95% intervals.

        It gives the log odds of each class against `baseline`, by default the first class.
        """
        fitted, rng = self.fitted_, self._generator(random_state)
        return linear_rule(
            fitted.moments, fitted.classes, fitted.class_order, baseline, self._class_prior, rng
        )

    @property
    def feature_importances_(self) -> Floats:
        """(feature,) the separation of the class means that is lost without each, for `RFE`."""
        fitted = self.fitted_
        importances = np.zeros(self.n_features_in_)
        lost = explaining.among_all(fitted, fitted.variates.contributions())
        # The missing indicators come last, and are no columns of X.
        importances[fitted.schema.positions] = lost[: len(fitted.schema.names)]
        return importances

    def explain(self, X: Any, pairs: int | None = None) -> "Dataset":
        """Each feature's weight of evidence for a row's likeliest class against the next.

        `evidence` (row, feature), summed, plus `prior` is `log_odds` exactly. These are Shapley
        values with absent features integrated out: exact for up to 10 features, and beyond that
        from so many `pairs` of feature sets, with the standard `error`.
        """
        return explaining.explain(
            self.fitted_, X, self.missing, self._class_prior, self._plug_in, pairs
        )

    def next_measurement(self, X: Any) -> "DataArray":
        """(row, feature) bits that measuring each missing feature should tell about the class.

        A feature that the row already has gets 0.
        """
        return explaining.next_measurement(
            self.fitted_, X, self.missing, self._class_prior, self._plug_in
        )

    # The Bayesian workflow. A stack is not one model of the features, so `member()` stands in.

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
            A line for each entry of each variable. For a stack, its corner names the member.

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

    def to_pymc(self, X: Any, y: Any, sample_weight: Any = None) -> "pymc.Model":
        """Build the PyMC model of these rows. The classifier need not be fitted.

        A stack gives that of its `member()`, and names it in the model's attribute `member`.
        Another member's model observes the rows as that member sees them, such as warped. The
        members with trees or clusters have none.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            The training rows.
        sample_weight : array of shape (row,), optional
            Frequencies, as in `fit`.

        Returns
        -------
        pymc.Model
            It observes the labels `y`, the measurements `x` and any categories as `levels`. PyMC's
            functions take it together with the draws of `sample_posterior`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("qda", random_state=0).fit(X, y)
        >>> [variable.name for variable in clf.to_pymc(X, y).free_RVs]
        ['class_prior', 'cov', 'mu']
        """
        choice = self._choice
        fitted = getattr(self, "_fitted", None)
        if choice.is_stack and not (fitted and self.members_):
            return copy.copy(self).fit(X, y, sample_weight).to_pymc(X, y, sample_weight)
        by_name = fitted and fitted.schema.named and column_names(X) is not None
        schema = fitted.schema if fitted and by_name else None
        training = as_frequencies(self._training(X, y, sample_weight, schema=schema))
        if fitted is None or not choice.is_stack:
            return choice.to_pymc(self._with_indicators(training)[0])
        from bayes_pp.mcmc.readable import member_model

        alone = fitted.stack.feature_model if fitted.stack.is_pooled else fitted.stack.density
        rows = fitted.indicators.append_to_training(training.rows)
        return member_model(alone, rows.select(fitted.used))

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
        return self._workflow(X, y, random_state).prior_predictive(draws)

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
        return self._workflow(X, y, random_state).posterior_predictive(draws)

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
            misfit. For a stack, the table's corner names the member that was checked.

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
        self, X: Any, y: Any, score: str = "labels", draws: int = 1000, random_state: Seed = None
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
        require_choice("score", score, ("labels", "joint"))
        return self._workflow(X, y, random_state).log_likelihood(score, draws)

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

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _choice(self) -> Choice:
        return Choice.of(self.model, self.prior, self.inference)

    @property
    def _plug_in(self) -> bool:
        require_choice("rule", self.rule, ("predictive", "plug-in"))
        return self.rule == "plug-in"

    @property
    def _class_prior(self) -> Floats | None:
        return decisions.fixed_class_prior(self.class_prior, self.classes_)

    def _training(self, X: Any, y: Any, *arrays: Any, **known: Any) -> Training:
        """The rows. Bad decision options are refused before any fitting."""
        training = checked_training(
            X,
            y,
            *arrays,
            missing=self.missing,
            non_detect=self.non_detect,
            include=self.include,
            **known,
        )
        decisions.fixed_class_prior(self.class_prior, training.classes)
        decisions.cost_matrix(self.costs, training.classes)
        decisions.abstention_level(self.abstain_below)
        _ = self._plug_in
        return training

    def _with_indicators(self, training: Training) -> tuple[Training, MissingIndicators]:
        if not isinstance(self.missing_indicators, bool | np.bool_):
            raise InputError(
                f"`missing_indicators` is True or False; got {self.missing_indicators!r}."
            )
        rows = training.rows
        indicators = MissingIndicators.fit(rows) if self.missing_indicators else MissingIndicators()
        return replace(training, rows=indicators.append_to_training(rows)), indicators

    def _decider(self) -> Callable[[Floats], Integers]:
        costs, level = self.cost_matrix(), decisions.abstention_level(self.abstain_below)
        return lambda probabilities: decisions.decide(probabilities, costs, level)

    def _map_rows(self, X: Any, answer: Answer, size: int = 0, threaded: bool = True) -> np.ndarray:
        return self.fitted_.map_rows(X, self.missing, answer, size, threaded)

    def _generator(self, random_state: Seed) -> np.random.Generator:
        return generator(self.random_state if random_state is None else random_state)

    def _workflow(self, X: Any, y: Any, random_state: Seed) -> "Workflow":
        from bayes_pp.classifier.workflow import Workflow

        rows, rng = self.fitted_.rows(X, y, self.missing), self._generator(random_state)
        return Workflow(lambda: self._choice, self.fitted_, rows, rng)


def _class_order(fitted: Fitted, y: Any) -> tuple[int, ...]:
    classes = fitted.classes.tolist()
    order = declared_order(y)
    return tuple(map(classes.index, in_order(classes, order))) if order else ()


def load(
    path: str | PathLike[str], model: str | PathLike[str] | Callable[..., Any] | None = None
) -> BayesianDiscriminant:
    """The classifier that `save` wrote. No code in or named by the file is run.

    One that predicts with a density of your own needs `model`: its model file, which is run, or
    its model function.
    """
    settings, fitted = saving.read(path, model)
    classifier = BayesianDiscriminant(**settings)
    classifier._fitted = fitted
    return classifier
