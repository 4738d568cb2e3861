"""What every group of the classifier's methods builds on."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from bayes_pp.classifier import decisions
from bayes_pp.classifier.choice import Choice
from bayes_pp.classifier.features import subject_codes
from bayes_pp.classifier.fitted import Answer, Fitted
from bayes_pp.core.errors import require_choice
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Floats, Integers, Seed
from bayes_pp.stacking.subjects import subject_log_likelihood


class FittedClassifier:
    """The fit, and the settings that are read anew at each prediction."""

    model: Any
    prior: Any
    inference: Any
    rule: Any
    class_prior: Any
    costs: Any
    abstain_below: Any
    missing: Any
    random_state: Any
    _fitted: Fitted
    _training: Any  # the estimator's method

    @property
    def fitted_(self) -> Fitted:
        """Everything that the fit learned, for the rest of the package.

        :meta private:
        """
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This BayesianDiscriminant is not fitted yet. Call fit first.")
        return self._fitted

    @property
    def classes_(self) -> np.ndarray:
        """(class,) the sorted labels, in the order of the columns of `predict_proba`."""
        return self.fitted_.classes

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn would inspect the signature four times for each seeded clone."""
        return super()._get_param_names()  # type: ignore[misc]

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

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

    def _map_rows(self, X: Any, answer: Answer, size: int = 0, threaded: bool = True) -> np.ndarray:
        return self.fitted_.map_rows(X, self.missing, answer, size, threaded)

    def _subject_log_likelihood(self, X: Any, groups: Any) -> tuple[Floats, Integers]:
        """(subject, class) log likelihoods, and each row's subject: without groups, itself."""
        fitted = self.fitted_
        plug_in = self._plug_in
        logs = self._map_rows(X, lambda rows: fitted.stack.log_likelihood(rows, plug_in).T)
        if groups is None or groups is False:
            return logs, np.arange(len(logs))
        subjects = subject_codes(X, groups, len(logs))
        if fitted.correlation is None and subjects.max() + 1 < len(logs):
            warnings.warn(
                "This fit has not learned how alike a subject's rows are, so together they count "
                "as one row. To let them count for more, fit to replicates, with `groups`.",
                skip_file_prefixes=(str(Path(__file__).parent),),
            )
        correlation = 1.0 if fitted.correlation is None else fitted.correlation
        return subject_log_likelihood(logs, subjects, correlation), subjects

    def _generator(self, random_state: Seed) -> np.random.Generator:
        return generator(self.random_state if random_state is None else random_state)
