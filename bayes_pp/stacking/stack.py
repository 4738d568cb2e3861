"""A fitted model: class counts, and weights on the members of a density."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc, log_softmax, logsumexp

from bayes_pp.core.density import Density, Description, normalise
from bayes_pp.core.observations import Observations
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.posterior import Posterior, posterior_of
from bayes_pp.stacking.baseline import Baseline
from bayes_pp.stacking.calibration import calibrated, uncalibrated


@dataclass(frozen=True)
class Stack(Saved, kind="stack"):
    """A single model is a stack of one. A `class_prior` of None is the estimated one."""

    STATE = {
        "density": (),
        "weights": ("member",),
        "label_counts": ("class_label",),
        "class_counts": ("class_label",),
        "temperature": (),
        "reference_member": (),
        "calibration": ("scale", "knot"),
        "powers": ("member",),
        "root": (),
        "baseline": (),
    }
    SAVED_AS = {"reference_member": "describer"}

    density: Density
    weights: Floats
    label_counts: Floats  # training rows
    class_counts: Floats  # the Dirichlet posterior of the class prior
    temperature: float = 1.0  # the power of the pooled likelihood
    reference_member: Density | None = None  # it best fits the features; None in a single model
    calibration: Floats | None = None  # of the reference member's tail probabilities
    powers: Floats | None = None  # of each member's own likelihood; None means 1
    root: float = 1.0  # the members' probabilities are averaged as this root of themselves
    baseline: Baseline | None = None  # the held-out scores, for the class shares of a batch

    @cached_property
    def class_probabilities(self) -> Floats:
        return self.class_counts / self.class_counts.sum()

    @property
    def feature_model(self) -> Density:
        """The one density that stands for the features: weights judge only the labels."""
        return self.density if self.reference_member is None else self.reference_member

    @property
    def is_stacked(self) -> bool:
        """Whether another member stands for the features; False for a single model."""
        return self.reference_member is not None

    @property
    def is_pooled(self) -> bool:
        """Whether it is a whole stack, even one left with one member, and not a member alone."""
        return len(self.weights) > 1 or self.root != 1

    @property
    def posterior(self) -> Posterior:
        """That of the parameters of `feature_model`."""
        posterior = posterior_of(self.feature_model)
        assert posterior is not None
        return posterior

    def member_likelihoods(self, rows: Observations, plug_in: bool = False) -> Floats:
        """(member, class, row) log likelihoods."""
        log_density = self.density.log_density(rows, plug_in)
        if self.powers is not None:
            log_density *= self.powers[:, None, None]
        return log_density

    def log_likelihood(self, rows: Observations, plug_in: bool = False) -> Floats:
        """(class, row), up to a term that is common to the classes.

        The members' probabilities are averaged under the training class prior. Dividing that out
        again leaves a likelihood, to which Bayes' rule applies any other prior.
        """
        return self.pool_members(self.member_likelihoods(rows, plug_in), rows, plug_in)

    def pool_members(self, logs: Floats, rows: Observations, plug_in: bool = False) -> Floats:
        """`log_likelihood`, given the rows' `member_likelihoods`, which it overwrites."""
        if len(self.weights) == 1:
            return logs[0] if self.temperature == 1 else self.temperature * logs[0]
        log_prior = np.log(self.class_probabilities)[:, None]
        pooled = pool(normalise(logs, self.class_probabilities[:, None]), self.weights, self.root)
        remote = np.flatnonzero(pooled.min(axis=0) < -600)
        if len(remote):  # their probabilities underflow
            logs = log_softmax(self.member_likelihoods(rows.take(remote), plug_in) + log_prior, 1)
            weights = self.weights[:, None, None]
            pooled[:, remote] = self.root * logsumexp(logs / self.root, axis=0, b=weights)
        return self.temperature * (pooled - log_prior)

    def probabilities(
        self, rows: Observations, class_prior: Floats | None = None, plug_in: bool = False
    ) -> Floats:
        """(class, row)."""
        return normalise(self.log_likelihood(rows, plug_in), self.prior(class_prior))

    def log_joint(
        self, rows: Observations, class_prior: Floats | None = None, plug_in: bool = False
    ) -> Floats:
        """(class, row) log probabilities, up to a term that is common to the classes."""
        joint = self.log_likelihood(rows, plug_in)
        with np.errstate(divide="ignore"):
            joint += np.log(self.prior(class_prior))
        return joint

    def atypicality(self, rows: Observations) -> Floats:
        """(class, row) probability that a new row of the class is more typical."""
        return 1 - calibrated(tails_of(self.feature_model, rows), self.calibration)

    def least_atypicality(self, rows: Observations) -> Floats:
        """(row,) that of the class of which the row is most typical."""
        if rows.bounds is not None:
            return self.atypicality(rows).min(axis=0)
        return 1 - calibrated(self.feature_model.largest_tail(rows), self.calibration)

    def is_atypical(self, rows: Observations, level: float) -> Mask:
        """(class, row) whether the atypicality exceeds `level`."""
        density = self.feature_model
        tail = uncalibrated(1 - level, self.calibration)
        return density.is_beyond(rows, tail) | (_range_tails(density, rows) < tail)

    def describe(self) -> list[Description]:
        powers = np.ones(len(self.weights)) if self.powers is None else self.powers
        members = zip(self.weights.tolist(), powers.tolist(), self.density.describe(), strict=True)
        return [{"weight": weight, "power": power} | one for weight, power, one in members]

    def marginal(self, features: Integers) -> Self:
        """The stack for some features, whose positions ascend, with the others integrated out."""
        reference = self.reference_member and self.reference_member.marginal(features)
        density = self.density.marginal(features)
        return replace(self, density=density, reference_member=reference, baseline=None)

    def member(self, index: int | None = None) -> "Stack":
        """One member alone; by default the reference member."""
        density = self.feature_model if index is None else self.density.take(np.array([index]))
        alone = Stack(density, np.ones(1), self.label_counts, self.class_counts)
        if posterior_of(density) is None:
            return replace(
                alone, reference_member=self.reference_member, calibration=self.calibration
            )
        return alone

    def prior(self, class_prior: Floats | None) -> Floats:
        """(class, 1)."""
        return (self.class_probabilities if class_prior is None else class_prior)[:, None]


def tails_of(density: Density, rows: Observations) -> Floats:
    """(class, row) tail probabilities, to which a far range counts as a far value does."""
    return np.minimum(density.tail(rows), _range_tails(density, rows))


def _range_tails(density: Density, rows: Observations) -> Floats | float:
    """A range's probability bounds its value's tail. Fisher's method joins those of a row."""
    if rows.bounds is None:
        return 1.0
    surprise = density.log_density(Observations(rows.X))[0] - density.log_density(rows)[0]
    known = np.maximum((~np.isnan(rows.at_limits)).sum(axis=1), 1)
    return chdtrc(2 * known, 2 * np.maximum(surprise, 0))


def pool(probabilities: Floats, weights: Floats, root: float) -> Floats:
    """The logarithm of the power mean of (member, class, row) probabilities.

    Under a plain mean, one cautious member would keep every class from ever being ruled out.
    """
    roots = (probabilities ** (1 / root)).reshape(len(weights), -1)
    return root * np.log(weights @ roots + 1e-300).reshape(probabilities.shape[1:])
