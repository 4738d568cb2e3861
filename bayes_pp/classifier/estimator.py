"""The public classifier, and how it is fitted."""

from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from sklearn.utils.metaestimators import available_if

from bayes_pp.classifier import decisions
from bayes_pp.classifier.features import as_numbers, column_names, matched, positional_names
from bayes_pp.classifier.inspection import Inspection
from bayes_pp.classifier.plan import Plan
from bayes_pp.classifier.prediction import Prediction
from bayes_pp.classifier.training import (
    Training,
    checked_classes,
    checked_training,
)
from bayes_pp.classifier.workflow import Workflow
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.posterior import Posterior
from bayes_pp.core.rows import Rows
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.conjugate import STRUCTURES, NormalWishart
from bayes_pp.exact.leave_one_out import leave_one_out_probabilities
from bayes_pp.exact.usable import features_that_vary
from bayes_pp.exact.wide import Statistics

if TYPE_CHECKING:
    import pymc


def _is_single_exact_model(classifier: "BayesianDiscriminant") -> bool:
    if classifier.model not in STRUCTURES or classifier.inference == "nuts":
        raise AttributeError('partial_fit needs model="qda", "lda" or "naive", fitted exactly.')
    return True


class BayesianDiscriminant(Prediction, Inspection, Workflow):
    """Bayes' decision rule with posteriors over the class priors and the Gaussian parameters.

    Parameters
    ----------
    model : "stacked", "qda", "lda", "naive", "hierarchical", "student-t", function or path
        The default averages many conjugate models by their held-out score. With another prior
        or with NUTS it runs `qda`; `model_` and `describe()` say which model ran.
    prior : "auto", "reference" or Prior
        `auto` takes its scale from the training rows. `reference` is the flat limit.
    rule : "predictive" or "plug-in"
        Integrate over the parameters, or use their posterior means.
    class_prior : "estimated", "equal" or {label: probability}
    inference : "auto", "exact" or "nuts"
        `auto` is exact wherever the model is conjugate.
    costs : {(true label, decided label): cost}, optional
        An error that is not listed costs 1.
    abstain_below : probability, optional
        `predict` gives None where no class is this probable.
    sampler : dict, optional
        NUTS settings, such as draws, tune, chains, target_accept and progress.
    random_state : int, Generator or RandomState, optional
        Seeds NUTS and the posterior draws. Exact predictions need no seed.

    `rule`, `class_prior`, `costs` and `abstain_below` can be changed after fitting.
    """

    statistics_: Statistics | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to (row, feature) `X`, in which NaN is a missing value, and (row,) labels `y`.

        `sample_weight` holds frequencies: a weight of 2 is the same row twice. `groups` names
        each row's subject, so that its replicates leave together when the stack is weighted.
        """
        plan, (columns, training) = self._plan(), self._training(X, y, sample_weight, groups)
        if plan.inference == "exact":
            fit = plan.exact_model(training).fit(training.rows, training.groups)
            return self._keep(plan, columns, training, fit.used, fit.posterior, fit.statistics)
        from bayes_pp.mcmc import sample_model

        used, rows, prior = _for_pymc(plan, training)
        sampled = sample_model(plan.model, rows, prior, self.sampler, generator(self.random_state))
        return self._keep(plan, columns, training, used, sampled, None)

    @available_if(_is_single_exact_model)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add complete rows, with the result of one `fit` to all rows so far.

        Give `classes` in the first call unless its rows hold every class.
        """
        if classes is not None:
            classes = checked_classes(classes)
        plan, earlier = self._plan(), None
        if not self.__sklearn_is_fitted__():
            columns, training = self._training(X, y, sample_weight, classes=classes)
        else:
            columns, earlier = self.columns_, self.statistics_
            if earlier is None or self.model_ != plan.name:
                raise InputError(
                    "partial_fit can only add to the same model, fitted to complete rows."
                )
            if classes is not None and list(classes) != list(self.classes_):
                raise InputError(f"classes must stay as they were: {listing(self.classes_)}.")
            numbers = matched(X, columns, self.n_features_in_)
            training = checked_training(
                numbers, self._features, y, sample_weight, None, self.classes_
            )
        fit = plan.exact_model(training).extend(earlier, training.rows)
        return self._keep(plan, columns, training, fit.used, fit.posterior, fit.statistics)

    def leave_one_out_proba(self, X: Any, y: Any) -> Floats | None:
        """(row, class) probabilities of each row from a fit to all the others, in closed form.

        None where only refitting gives them: a prior that depends on the rows, NUTS, missing
        values, or a row without which the fit would differ in kind.
        """
        plan = self._plan()
        if plan.prior == "auto" or plan.inference != "exact":
            return None
        training = self._training(X, y)[1]
        class_prior = decisions.fixed_class_prior(self.class_prior, training.classes)
        fit = plan.exact_model(training).fit(training.rows)
        rows = training.rows.select(fit.used)
        return leave_one_out_probabilities(fit.posterior, rows, class_prior, self._plug_in())

    def to_pymc(self, X: Any, y: Any, sample_weight: Any = None) -> "pymc.Model":
        """The PyMC model of these rows. For a stack, that of `member()`."""
        from bayes_pp.mcmc import build_model

        plan = self._plan()
        if plan.model == "stacked":
            fitted = getattr(self, "model_", None) == "stacked"
            stack = self if fitted else BayesianDiscriminant().fit(X, y, sample_weight)
            return stack.member().to_pymc(X, y, sample_weight)
        columns = getattr(self, "columns_", None)
        if columns is not None and column_names(X) is not None:
            training = checked_training(
                matched(X, columns, len(columns)), columns, y, sample_weight
            )
        else:
            training = self._training(X, y, sample_weight)[1]
        return build_model(plan.model, *_for_pymc(plan, training)[1:])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted classifier as netCDF, for `bayes_pp.load` and for ArviZ."""
        from bayes_pp.storage import save

        save(self, path)

    def _plan(self) -> Plan:
        plan = Plan.of(self.model, self.prior, self.inference)
        if plan.inference == "exact" and set(self.sampler or ()) - {"progress"}:
            raise InputError('The exact engine takes no sampler settings. Set inference="nuts".')
        return plan

    def _training(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, classes: Any = None
    ) -> tuple[tuple[str, ...] | None, Training]:
        """The column names and the rows. Bad decision options are refused before any fitting."""
        columns, numbers = column_names(X), as_numbers(X)
        features = columns or positional_names(numbers.shape[1])
        training = checked_training(numbers, features, y, sample_weight, groups, classes)
        decisions.fixed_class_prior(self.class_prior, training.classes)
        decisions.cost_matrix(self.costs, training.classes)
        decisions.abstention_level(self.abstain_below)
        self._plug_in()
        return columns, training

    def _keep(
        self,
        plan: Plan,
        columns: tuple[str, ...] | None,
        training: Training,
        used: Integers,
        posterior: Posterior,
        statistics: Statistics | None,
    ) -> Self:
        """All fitted state changes here, so a fit that fails leaves the earlier one whole."""
        self.model_, self.inference_ = plan.name, plan.inference
        self.prior_ = plan.prior if isinstance(plan.prior, str) else "own"
        self.columns_, self.n_features_in_ = columns, len(training.rows.features)
        self.classes_, self.used_ = training.classes, used
        self.posterior_, self.statistics_ = posterior, statistics
        return self


def _for_pymc(plan: Plan, training: Training) -> tuple[Integers, Rows, NormalWishart | None]:
    """The features that take part, their rows, and the prior if the model is conjugate."""
    if plan.conjugate:
        fit = plan.exact_model(training).fit(training.rows)
        used, prior = fit.used, fit.posterior.member_prior(0)
    else:
        used, prior = features_that_vary(training.rows), None
    if not len(used):
        raise InputError("Every feature is constant, so there is nothing to sample.")
    return used, training.rows.select(used), prior
