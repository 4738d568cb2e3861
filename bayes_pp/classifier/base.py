"""The classifier's settings and fitted state, which its parts share."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from bayes_pp.classifier.features import matched, positional_names
from bayes_pp.classifier.training import checked_training
from bayes_pp.core.posterior import Posterior
from bayes_pp.core.rows import Rows
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Integers, Seed
from bayes_pp.exact.priors import Prior
from bayes_pp.exact.usable import require_usable_values


class Base(ClassifierMixin, BaseEstimator):
    classes_: np.ndarray
    n_features_in_: int
    columns_: tuple[str, ...] | None
    used_: Integers
    posterior_: Posterior
    model_: str
    prior_: str
    inference_: str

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

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.columns_ is None or self.columns_ == positional_names(self.n_features_in_):
            raise AttributeError("The training table had no feature names.")
        return np.array(self.columns_, dtype=object)

    @property
    def features_used_(self) -> list[str]:
        features = self._features
        return [features[position] for position in self.used_]

    @property
    def diagnostics_(self) -> Any:
        """How well NUTS converged; None for the exact engine."""
        return getattr(self.posterior_, "diagnostics", None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _features(self) -> tuple[str, ...]:
        return self.columns_ or positional_names(self.n_features_in_)

    def _fitted(self) -> Posterior:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This BayesianDiscriminant is not fitted yet. Call fit first.")
        return self.posterior_

    def _generator(self, random_state: Seed) -> np.random.Generator:
        return generator(self.random_state if random_state is None else random_state)

    def _rows(self, X: Any, y: Any) -> Rows:
        """Labelled rows of the fitted classes, with the features that take part."""
        self._fitted()
        numbers = matched(X, self.columns_, self.n_features_in_)
        rows = checked_training(numbers, self._features, y, classes=self.classes_).rows
        require_usable_values(rows.X, rows.features)
        return rows.select(self.used_)
