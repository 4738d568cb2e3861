"""Which model and engine the classifier's settings call for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from bayes_pp.classifier.training import Training
from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.exact.conjugate import STRUCTURES, Structure
from bayes_pp.exact.fitting import ExactModel
from bayes_pp.exact.priors import Prior, explicit_prior
from bayes_pp.exact.wide import require_matrices

MODELS = ("stacked", *STRUCTURES, "hierarchical", "student-t")


@dataclass(frozen=True)
class Plan:
    model: Any  # a built-in name, a function or the path of a file
    prior: Any
    inference: str

    @classmethod
    def of(cls, model: Any, prior: Any, inference: Any) -> "Plan":
        require_choice("inference", inference, ("auto", "exact", "nuts"))
        if not (callable(model) or isinstance(model, os.PathLike) or str(model).endswith(".py")):
            require_choice("model", model, MODELS, ", a function or a .py file")
        if not isinstance(prior, Prior):
            require_choice("prior", prior, ("auto", "reference"), " or a bayes_pp.Prior")
        # The stack is a set of `auto` priors, fitted exactly; any other request is for one model.
        if model == "stacked" and (prior != "auto" or inference == "nuts"):
            model = "qda"
        if model == "stacked" or model in STRUCTURES:
            return cls(model, prior, "exact" if inference == "auto" else inference)
        plan = cls(model, prior, "nuts")
        if inference == "exact":
            raise InputError(f'{plan.name} has no closed form. Leave inference at "auto".')
        if prior != "auto":
            raise InputError(
                f'{plan.name} sets its own priors. Leave prior at "auto", or use qda, lda or naive.'
            )
        return plan

    @property
    def name(self) -> str:
        if callable(self.model):
            return getattr(self.model, "__name__", "own model")
        return Path(self.model).name

    @property
    def conjugate(self) -> bool:
        return self.model == "stacked" or self.model in STRUCTURES

    def exact_model(self, training: Training) -> ExactModel:
        prior, features = self.prior, training.rows.features
        if isinstance(prior, Prior):
            if self.model != "naive":
                require_matrices(len(training.classes), len(features))
            structure = cast(Structure, self.model)
            prior = explicit_prior(prior, structure, list(training.classes), features)
        return ExactModel(self.model, prior)


def require_choice(name: str, value: Any, choices: tuple[str, ...], or_else: str = "") -> None:
    if not (isinstance(value, str) and value in choices):
        hint = suggestion(value, choices)
        hint = hint if hint.endswith("?") else f"{hint.removesuffix('.')}{or_else}."
        raise InputError(f"Unknown {name} {value!r}. {hint}")
