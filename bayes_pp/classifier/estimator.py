"""The public classifier: its settings, how it is fitted, and what it says of its fit."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from bayes_pp.classifier import decisions, saving
from bayes_pp.classifier.batches import BatchMethods
from bayes_pp.classifier.choice import is_conjugate
from bayes_pp.classifier.explaining import ExplanationMethods
from bayes_pp.classifier.features import column_names, positional_names
from bayes_pp.classifier.fitted import Fitted
from bayes_pp.classifier.missingness import MissingIndicators
from bayes_pp.classifier.posterior import PosteriorMethods
from bayes_pp.classifier.predicting import PredictionMethods
from bayes_pp.classifier.training import (
    Training,
    as_frequencies,
    checked_classes,
    checked_training,
)
from bayes_pp.classifier.unlabelled import checked_unlabelled, note_minus_one, note_unlike
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import declared_order, in_order
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Seed
from bayes_pp.core.wording import counted
from bayes_pp.densities.gaussian.priors import Prior
from bayes_pp.stacking.baseline import SingleBaseline
from bayes_pp.stacking.subjects import intraclass_correlation

if TYPE_CHECKING:
    import pymc


def _is_single_exact_model(classifier: "BayesianDiscriminant") -> bool:
    if not is_conjugate(classifier.model, classifier.inference):
        raise AttributeError('partial_fit needs model="qda", "lda" or "naive", fitted exactly.')
    return True


class BayesianDiscriminant(
    PredictionMethods,
    BatchMethods,
    ExplanationMethods,
    PosteriorMethods,
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
):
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
        Codes that mean a missing value, such as -999, in training and in prediction.
    non_detect : list of texts, optional
        Further words for "below the detection limit", such as "trace", in training and in
        prediction.
    missing_indicators : bool, default False
        Count whether a value is missing as evidence. A column `x` with missing training values
        adds the category `x missing`. Such a pattern is often an artefact of the study.
    include : list of column names, optional
        Columns of a data frame that are features, though they look like an identifier or a date.

    Notes
    -----
    Like scikit-learn's `class_weight`, `costs` and `class_prior` name the labels that `fit` is
    given. Ensembles, `OneVsOneClassifier`, `CalibratedClassifierCV` and `cross_val_predict` can
    recode them as 0, 1, 2 ..., in sorted order, so use those numbers there.

    scikit-learn's searches give `groups` to the splitter alone, unless you enable metadata routing
    and call `set_fit_request(groups=True)`.

    References
    ----------
    Yao, Vehtari, Simpson and Gelman (2018). Using stacking to average Bayesian predictive
    distributions. Bayesian Analysis 13, 917-1007.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, read_table
    >>> iris = read_table("iris")
    >>> clf = BayesianDiscriminant().fit(iris.X, iris.y)
    >>> clf.predict(iris.X[:2]).tolist()
    ['setosa', 'setosa']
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

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, unlabelled: Any = None
    ) -> Self:
        """Learn the class priors and densities. A fit that fails leaves the earlier one whole.

        Parameters
        ----------
        X : array, or pandas or Polars frame, of shape (row, feature)
            Text, boolean and category columns are categories, NaN is a missing value, and "<0.5"
            among numbers is a censored value. A frame's counters, identifiers, dates and copies of
            the label are left out, with a warning.
        y : array of shape (row,)
            Labels of any type. Fractional floats are refused, as measurements.
        sample_weight : array of shape (row,), optional
            Frequencies: 2 is the same row twice, and 0 no row. Weights that average under 1 are
            shares, and are scaled to average 1.
        groups : array of shape (row,), column name or False, optional
            Each row's subject, whose replicates are held out together when the stack is weighted,
            and give `intraclass_correlation_`. By default a frame's subjects are found as
            `evaluate` finds them; False says that there are none.
        unlabelled : table of shape (row, feature), optional
            Further rows, without labels, as `predict_proba` takes them. The stack gains members
            that learn from them, and weighs those on held-out labels. A single model takes them
            by EM, or under NUTS with their class summed out. They never move the class prior.
            A pipeline transforms them only if its `transform_input` names them.

        Returns
        -------
        BayesianDiscriminant
            This classifier.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.classes_
        array([0, 1, 2])
        """
        choice = self._choice
        training = as_frequencies(self._training(X, y, sample_weight, groups))
        training, indicators = self._with_indicators(training)
        others = self._unlabelled(unlabelled, training, indicators)
        if others is None:
            note_minus_one(training.rows)
        fitted = choice.fit(training, self.sampler, self.random_state, others)
        if others is not None:
            note_unlike(fitted, others)
        rows = training.rows.select(fitted.used)
        single = None if choice.is_stack else SingleBaseline(fitted.stack, rows, training.groups)
        self._fitted = replace(
            fitted,
            single_baseline=single,
            indicators=indicators,
            order=_class_order(fitted, y),
            correlation=intraclass_correlation(rows, training.groups),
        )
        return self

    @available_if(_is_single_exact_model)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to an exact `qda`, `lda` or `naive`, as if all rows so far were fitted at once.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            Complete rows of measurements, without categories.
        classes : list, optional
            Every class. Give it in the first call, unless its rows hold them all.
        sample_weight : array of shape (row,), optional
            Counts of rows, which are never rescaled.

        Returns
        -------
        BayesianDiscriminant
            This classifier.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").partial_fit(X[:75], y[:75], classes=[0, 1, 2])
        >>> clf.partial_fit(X[75:], y[75:]).predict(X[[0, 149]])
        array([0, 2])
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
        """Predict each row from all the others, in closed form. The classifier need not be fitted.

        Parameters
        ----------
        X, y : table of shape (row, feature), and labels of shape (row,)
            The training rows.

        Returns
        -------
        ndarray of shape (row, class), or None
            None where only refitting gives them: a prior that depends on the rows, NUTS,
            categories, missing values, or a row without which the fit would differ in kind.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("qda", prior="reference")
        >>> int((clf.leave_one_out_proba(X, y).argmax(axis=1) == y).sum())
        146
        """
        training = self._training(X, y)
        class_prior = decisions.fixed_class_prior(self.class_prior, training.classes)
        return self._choice.leave_one_out(training, class_prior, self._plug_in)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted classifier as netCDF, for `bayes_pp.load` and for ArviZ.

        Parameters
        ----------
        path : str or path
            An existing file is replaced only once the new one is whole.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.save("model.nc")
        """
        saving.write(path, self.get_params(deep=False), self.fitted_)

    # What was fitted

    @property
    def n_features_in_(self) -> int:
        """The number of columns that `fit` saw, with those that it left out."""
        return len(self.fitted_.schema.columns)

    @property
    def features_used_(self) -> list[str]:
        """The names of the features that take part."""
        return self.fitted_.features

    @property
    def model_(self) -> str:
        """The name of the model that ran."""
        return self.fitted_.model

    @property
    def prior_(self) -> str:
        """The prior that was used: "auto", "reference" or "own"."""
        return self.fitted_.prior

    @property
    def inference_(self) -> str:
        """The engine that ran: "exact" or "nuts"."""
        return self.fitted_.inference

    @property
    def class_order_(self) -> np.ndarray | None:
        """(class,) the classes from lowest to highest if `y` was an ordered category, or None.

        Tables and plots follow it. `classes_` and the columns of `predict_proba` stay sorted.
        """
        return self.classes_[self.fitted_.class_order] if self.fitted_.order else None

    @property
    def intraclass_correlation_(self) -> float | None:
        """How alike the evidence of a subject's rows was in training, from 0 to 1.

        `predict_proba(X, groups=)` allows for it. None if training had too few replicates.
        """
        return self.fitted_.correlation

    @property
    def feature_names_in_(self) -> np.ndarray:
        """(column,) the names of all the columns that `fit` saw, if they had names."""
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

    @property
    def unlabelled_weight_(self) -> float:
        """The stack's weight on members that learned from `unlabelled` rows.

        A single model has 1 if it learned from any, and otherwise 0.
        """
        return self.fitted_.unlabelled_weight

    def describe(self) -> str:
        """Say in one line which model, prior, rule and engine ran.

        Returns
        -------
        str
            The line that results print.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> clf.describe()
        'lda, auto prior, predictive rule, exact posterior'
        """
        members = len(self.members_)
        model = f"{self.model_} ({counted(members, 'member')})" if members else self.model_
        if self.diagnostics_ is not None:
            engine = "sampled by NUTS"
        else:
            engine = "weighted on held-out rows" if members else "exact posterior"
        count = self.fitted_.unlabelled_rows
        if count and members:  # which may use only a sample of them
            engine += f", {self.unlabelled_weight_:.0%} on members that use unlabelled rows"
        elif count:
            engine = engine if self.diagnostics_ else "fitted by EM"
            engine += f" with {counted(count, 'unlabelled row')}"
        return f"{model}, {self.prior_} prior, {self.rule} rule, {engine}"

    def stack_summary(self) -> dict[str, float]:
        """Sum the stack's weights by kind of member.

        Returns
        -------
        dict
            {kind in plain words: weight}, the heaviest first. Empty for a single model.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> round(sum(clf.stack_summary().values()), 6)
        1.0
        """
        totals: Counter[str] = Counter()
        for member in self.members_:
            totals[member["kind"]] += member["weight"]
        return dict(totals.most_common())

    def member(self, index: int | None = None) -> Self:
        """Take one member of the stack as a fitted classifier.

        For a single model with the `auto` prior, this spells that prior out.

        Parameters
        ----------
        index : int, optional
            A position in `members_`. By default the reference member, which best predicts
            held-out features. The stack's weights judge only the labels.

        Returns
        -------
        BayesianDiscriminant
            Its `prior` is an explicit `Prior` if the member is a plain Gaussian model.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> type(clf.member().prior).__name__
        'Prior'
        """
        single = copy.copy(self)
        single._fitted, prior = self.fitted_.member(index)
        return single if prior is None else single.set_params(model=single.model_, prior=prior)

    def with_class_prior(self, class_prior: str | Mapping[Any, float]) -> Self:
        """Copy the classifier for a population with other class shares, without refitting.

        Parameters
        ----------
        class_prior : "estimated", "equal" or {label: probability}
            The class probabilities before a row is seen.

        Returns
        -------
        BayesianDiscriminant
            The fitted copy.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> clf.with_class_prior({0: 0.05, 1: 0.05, 2: 0.9}).predict(X[133:134])
        array([2])
        """
        decisions.fixed_class_prior(class_prior, self.classes_)
        return copy.copy(self).set_params(class_prior=class_prior)

    def to_pymc(
        self, X: Any, y: Any, sample_weight: Any = None, unlabelled: Any = None
    ) -> "pymc.Model":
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
        unlabelled : table of shape (row, feature), optional
            For a single model: rows whose class the potential `unlabelled` sums out, under class
            shares of their own, `unlabelled_shares`.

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
        if choice.is_stack and unlabelled is not None:
            raise InputError(
                "A stack's `member()` learns from the labelled rows alone. To see `unlabelled` "
                "rows in PyMC, name one model, such as `model='lda'`."
            )
        if choice.is_stack and not (fitted and self.members_):
            return copy.copy(self).fit(X, y, sample_weight).to_pymc(X, y, sample_weight)
        by_name = fitted and fitted.schema.named and column_names(X) is not None
        schema = fitted.schema if fitted and by_name else None
        training = as_frequencies(self._training(X, y, sample_weight, schema=schema))
        if fitted is None or not choice.is_stack:
            training, indicators = self._with_indicators(training)
            return choice.to_pymc(training, self._unlabelled(unlabelled, training, indicators))
        from bayes_pp.mcmc.readable import member_model

        alone = fitted.stack.feature_model if fitted.stack.is_pooled else fitted.stack.density
        rows = fitted.indicators.append_to_training(training.rows)
        return member_model(alone, rows.select(fitted.used))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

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

    def _unlabelled(
        self, X: Any, training: Training, indicators: MissingIndicators
    ) -> Observations | None:
        if X is None:
            return None
        return indicators.append(checked_unlabelled(X, training.schema, self.missing))

    def _with_indicators(self, training: Training) -> tuple[Training, MissingIndicators]:
        if not isinstance(self.missing_indicators, bool | np.bool_):
            raise InputError(
                f"`missing_indicators` is True or False; got {self.missing_indicators!r}."
            )
        rows = training.rows
        indicators = MissingIndicators.fit(rows) if self.missing_indicators else MissingIndicators()
        return replace(training, rows=indicators.append_to_training(rows)), indicators


def _class_order(fitted: Fitted, y: Any) -> tuple[int, ...]:
    classes = fitted.classes.tolist()
    order = declared_order(y)
    return tuple(map(classes.index, in_order(classes, order))) if order else ()


def load(
    path: str | PathLike[str], model: str | PathLike[str] | Callable[..., Any] | None = None
) -> BayesianDiscriminant:
    """Open a classifier that `save` wrote. No code in or named by the file is run.

    Parameters
    ----------
    path : str or path
        The model file, from this or any earlier release.
    model : path or function, optional
        For a classifier that predicts with a density of your own: its model file, which is run,
        or its model function.

    Returns
    -------
    BayesianDiscriminant
        Fitted, with the settings that it was saved with.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from bayes_pp import BayesianDiscriminant, load
    >>> X, y = load_iris(return_X_y=True)
    >>> clf = BayesianDiscriminant().fit(X, y)
    >>> clf.save("model.nc")
    >>> load("model.nc").predict(X[:1])
    array([0])
    """
    settings, fitted = saving.read(path, model)
    classifier = BayesianDiscriminant(**settings)
    classifier._fitted = fitted
    return classifier
