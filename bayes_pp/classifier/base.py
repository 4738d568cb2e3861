"""What every group of the classifier's methods builds on."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from bayes_pp.classifier import decisions
from bayes_pp.classifier.choice import Choice
from bayes_pp.classifier.fitted import Answer, Fitted
from bayes_pp.core.errors import require_choice
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Floats, Seed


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

    def _generator(self, random_state: Seed) -> np.random.Generator:
        return generator(self.random_state if random_state is None else random_state)
