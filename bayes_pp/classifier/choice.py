"""The one place that chooses a model and an engine from the classifier's settings."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.classifier.fitted import Fitted
from bayes_pp.classifier.training import Training
from bayes_pp.classifier.unlabelled import are_ordinary, expectation_maximisation
from bayes_pp.core.density import Density, normalise
from bayes_pp.core.errors import InputError, require_choice
from bayes_pp.core.observations import Observations, Rows, Schema
from bayes_pp.core.seeds import generator
from bayes_pp.core.types import Floats, Integers, Seed
from bayes_pp.densities.gaussian.conjugate import STRUCTURES, NormalWishart, Structure
from bayes_pp.densities.gaussian.fitting import GaussianFit, GaussianModel
from bayes_pp.densities.gaussian.held_out import leave_one_out_log_density
from bayes_pp.densities.gaussian.priors import Prior, explicit_prior
from bayes_pp.densities.gaussian.usable import features_that_vary
from bayes_pp.densities.gaussian.wide import Statistics, require_matrices
from bayes_pp.densities.product import with_categories
from bayes_pp.densities.unobserved import with_unobserved
from bayes_pp.stacking.learning import fit_stack
from bayes_pp.stacking.stack import Stack

if TYPE_CHECKING:
    import pymc

    from bayes_pp.mcmc.contract import ModelFunction

POOLED = ("hierarchical", "student-t")
MODELS = ("stacked", *STRUCTURES, *POOLED)


@dataclass(frozen=True)
class Choice:
    model: Any  # a built-in name, a function or the path of a file
    prior: Any
    inference: str

    @classmethod
    def of(cls, model: Any, prior: Any, inference: Any) -> "Choice":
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
        choice = cls(model, prior, "nuts")
        if inference == "exact":
            raise InputError(f"{choice.name} has no closed form. Use `inference='auto'`.")
        if prior != "auto" and not (model in POOLED and isinstance(prior, Prior)):
            raise InputError(
                f"{choice.name} sets its own priors. Use `prior='auto'`, or qda or lda."
            )
        return choice

    @property
    def name(self) -> str:
        if callable(self.model):
            return getattr(self.model, "__name__", "own model")
        return self.model if self.model in MODELS else Path(self.model).name

    @property
    def is_stack(self) -> bool:
        return bool(self.model == "stacked")

    def fit(
        self,
        training: Training,
        sampler: Any = None,
        random_state: Seed = None,
        unlabelled: Observations | None = None,
    ) -> Fitted:
        rows = training.rows
        if self.inference == "nuts":
            return self._sampled(training, sampler, random_state, unlabelled)
        if set(sampler or ()) - {"progress"}:
            raise InputError("The exact engine takes no sampler settings. Set `inference='nuts'`.")
        if self.is_stack:
            used = features_that_vary(rows)
            others = None if unlabelled is None else unlabelled.select(used)
            stack = fit_stack(rows.select(used), training.groups, others)
            return replace(self._fitted(training, used, stack), unlabelled_rows=len(others or ()))
        if unlabelled is not None:
            return expectation_maximisation(self.fit, training, unlabelled)
        measured = np.flatnonzero(rows.level_counts == 0)
        return self._single(training, self._gaussian(training).fit(rows.select(measured)))

    def extend(self, earlier: Fitted | None, training: Training) -> Fitted:
        """`earlier` with more rows."""
        rows = training.rows
        if rows.levels:
            raise InputError("partial_fit takes no categories, whose levels could change. Use fit.")
        if rows.weights is not None and len(rows) > 1 and np.isclose(rows.weights.sum(), 1):
            raise InputError("sample_weight sums to 1, but partial_fit reads it as counts of rows.")
        if earlier is not None:
            if earlier.statistics is None or earlier.model != self.name:
                raise InputError(
                    "partial_fit can only add to the same model, fitted to complete rows."
                )
            floors = np.fmin(earlier.schema.floors, np.fmin.reduce(rows.X))
            training = replace(training, schema=replace(earlier.schema, floors=floors))
        fit = self._gaussian(training).extend(earlier.statistics if earlier else None, rows)
        return self._single(training, fit, fit.density.statistics.counts)

    def leave_one_out(
        self, training: Training, class_prior: Floats | None, plug_in: bool
    ) -> Floats | None:
        """(row, class) probabilities, if they have a closed form."""
        rows = training.rows
        if self.prior == "auto" or self.inference != "exact" or rows.levels or rows.has_missing:
            return None
        fit = self._gaussian(training).fit(rows)
        log_density = leave_one_out_log_density(fit.density, rows.select(fit.used), plug_in)
        if log_density is None:
            return None
        counts = (rows.class_counts + fit.density.prior.class_counts)[:, None]
        without = counts - (rows.y == np.arange(len(counts))[:, None])
        return normalise(log_density, without if class_prior is None else class_prior[:, None]).T

    def to_pymc(self, training: Training, unlabelled: Observations | None) -> "pymc.Model":
        used = self._used_by_pymc(training)
        others = self._summed_out(training, unlabelled, used)
        return self.model_of(training.rows.select(used), training.schema, training.classes, others)

    def model_of(
        self,
        rows: Rows,
        schema: Schema,
        classes: np.ndarray,
        unlabelled: Observations | None = None,
    ) -> "pymc.Model":
        """For rows of only the features that take part."""
        from bayes_pp.mcmc.readable import build_model

        function = self._function(rows, schema, classes)
        return build_model(function, rows, self.inference == "nuts", unlabelled)

    def _gaussian(self, training: Training) -> GaussianModel:
        prior = self.prior
        features = training.schema.measurements
        if isinstance(prior, Prior):
            if self.model != "naive":
                require_matrices(len(training.classes), len(features))
            prior = explicit_prior(prior, self.model, list(training.classes), features)
        return GaussianModel(self.model, prior)

    def _single(self, training: Training, fit: GaussianFit, counts: Floats | None = None) -> Fitted:
        rows = training.rows
        used = _with_varying_categories(training.rows, fit.used)
        density: Density = fit.density
        if rows.levels or fit.statistics is None:
            rows = rows.select(used)
            density = with_unobserved(with_categories(rows, lambda _: fit.density), rows)
        counts = rows.class_counts if counts is None else counts
        stack = Stack(density, np.ones(1), counts, counts + fit.density.prior.class_counts)
        return self._fitted(training, used, stack, None if training.rows.levels else fit.statistics)

    def _sampled(
        self, training: Training, sampler: Any, random_state: Seed, unlabelled: Observations | None
    ) -> Fitted:
        from bayes_pp.mcmc.sampling import sample_model

        used = self._used_by_pymc(training)
        rows = training.rows.select(used)
        if rows.level_counts.all() and self.model in MODELS:  # nothing is left for NUTS to move
            exact = Choice("naive", "auto", "exact") if self.model in POOLED else self
            return replace(exact, inference="exact").fit(training, unlabelled=unlabelled)
        function = self._function(rows, training.schema, training.classes)
        rng = generator(random_state)
        others = self._summed_out(training, unlabelled, used)
        textbook = self.prior == "reference"
        density, shares = sample_model(function, rows, sampler, rng, textbook, others)
        counts = rows.class_counts
        stack = Stack(density, np.ones(1), counts, shares * (counts + 1).sum())
        return replace(self._fitted(training, used, stack), unlabelled_rows=len(others or ()))

    def _summed_out(
        self, training: Training, unlabelled: Observations | None, used: Integers
    ) -> Observations | None:
        """The unlabelled rows of a PyMC model. Classes of any shape are screened by the stack."""
        if unlabelled is None:
            return None
        is_gaussian = self.model in STRUCTURES
        exact = (
            Choice(self.model, self.prior, "exact")
            if is_gaussian
            else Choice("stacked", "auto", "exact")
        )
        ordinary = unlabelled.take(
            are_ordinary(exact.fit(training, unlabelled=unlabelled), unlabelled)
        )
        return ordinary.select(used) if len(ordinary) else None

    def _used_by_pymc(self, training: Training) -> Integers:
        if self.model in STRUCTURES:
            used = replace(self, inference="exact").fit(training).used
        else:
            used = features_that_vary(training.rows)
        if not len(used):
            raise InputError("Every feature is constant, so there is nothing to sample.")
        return used

    def _function(self, rows: Rows, schema: Schema, classes: np.ndarray) -> "ModelFunction":
        from bayes_pp.mcmc import builtin, contract

        measurements = rows.select(np.flatnonzero(rows.level_counts == 0))
        if self.model not in MODELS:
            if not measurements.features:
                raise InputError(
                    f"{self.name} needs a measurement, and every feature is a category."
                )
            return contract.model_function(self.model)
        if not measurements.features:
            return builtin.categories_alone
        kept = np.flatnonzero(np.isin(schema.measurements, measurements.features))
        if self.model == "hierarchical" and getattr(self.prior, "nu", None):
            raise InputError("The prior's nu is for student-t: hierarchical has Gaussian classes.")
        if self.model in POOLED:
            stated = builtin.Hyperprior.of(self.prior, list(classes), schema.measurements, kept)
            return partial(
                builtin.hierarchical, beliefs=stated, heavy_tails=self.model == "student-t"
            )
        exact = self._gaussian(Training(schema, rows, classes, None))
        if isinstance(exact.prior, NormalWishart):
            return partial(builtin.conjugate, prior=exact.prior.select(kept))
        return partial(builtin.conjugate, prior=exact.fit(measurements).density.conjugate_prior())

    def _fitted(
        self, training: Training, used: Integers, stack: Stack, statistics: Statistics | None = None
    ) -> Fitted:
        prior = self.prior if isinstance(self.prior, str) else "own"
        names = self.name, prior, self.inference
        return Fitted(training.schema, training.classes, used, stack, *names, statistics)


def is_conjugate(model: Any, inference: Any) -> bool:
    """Whether these settings, which may be invalid, name one model with a closed form."""
    return model in STRUCTURES and inference != "nuts"


def structure_of(model: Any) -> Structure:
    """The form of a model's `Prior`. The pooled models expect one covariance."""
    return model if model in STRUCTURES else "lda"


def with_code(fitted: Fitted, saved: str, model: Any, file: str) -> Fitted:
    """A fit of the model `saved`, as read from `file`, with the user's `model` if it needs code."""
    if model is not None and saved in MODELS:
        raise InputError(f"{file} holds a built-in model, which takes no `model=`.")
    if not fitted.stack.posterior.own_variables:
        return fitted
    if model is None:
        raise InputError(
            f"{file} predicts with a density from {fitted.model!r}, and a saved model holds "
            f"no code. Name the file that it was fitted with: `model='FILE.py'`."
        )
    from bayes_pp.mcmc import contract

    density = contract.with_code(fitted.stack.posterior.density, model)
    return replace(fitted, stack=replace(fitted.stack, density=density))


def exact_settings(model: str) -> dict[str, Any]:
    """Those of the nearest model that needs no sampler."""
    return {
        "model": model if model in STRUCTURES else "stacked",
        "inference": "exact",
        "sampler": None,
    }


def _with_varying_categories(rows: Rows, measurements: Integers) -> Integers:
    """Positions among all features, given those of the `measurements` among their kind."""
    if not rows.levels:
        return measurements
    measured = np.flatnonzero(rows.level_counts == 0)
    categories = np.flatnonzero(rows.level_counts)
    varying = features_that_vary(rows.select(categories))
    return np.union1d(measured[measurements], categories[varying])
