"""Simulated populations, and quick classifiers for the parts that refit many times."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from bayes_pp.core.types import Floats, Integers

HEAVY_TAIL = 3  # degrees of freedom


@dataclass(frozen=True)
class Population:
    shares: Floats  # (class,)
    means: Floats  # (class, feature)
    factors: Floats  # (class, feature, feature); noise is multiplied by these
    heavy: bool

    @classmethod
    def random(
        cls, classes: int, features: int, imbalance: int, heavy: bool, rng: np.random.Generator
    ) -> Self:
        """Class shares fall geometrically, from the commonest to one `imbalance` times rarer."""
        shares = np.geomspace(imbalance, 1, classes)
        means = rng.standard_normal((classes, features))
        factors = np.eye(features) + 0.15 * rng.standard_normal((classes, features, features))
        return cls(shares / shares.sum(), means, factors, heavy)

    def spread(self, factor: float) -> Self:
        return replace(self, means=self.means * factor)

    def labels(self, n: int, rng: np.random.Generator) -> Integers:
        return rng.choice(len(self.shares), n, p=self.shares)

    def training_labels(self, n: int, rng: np.random.Generator, least: int) -> Integers:
        """Random labels, among which every class has `least` rows."""
        sure = np.repeat(np.arange(len(self.shares)), least)
        return np.concatenate([sure, self.labels(n - len(sure), rng)])

    def noise(self, y: Integers, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((len(y), self.means.shape[1]))
        if self.heavy:
            noise *= np.sqrt(HEAVY_TAIL / rng.chisquare(HEAVY_TAIL, (len(y), 1)))
        return np.einsum("ni,nij->nj", noise, self.factors[y])

    def rows(self, y: Integers, rng: np.random.Generator) -> Floats:
        return self.means[y] + self.noise(y, rng)

    def at_pcc(self, target: float, rng: np.random.Generator) -> Self:
        """Move the means until the nearest one is right for a share `target` of the rows."""
        y = self.labels(5_000, rng)
        noise, low, high = self.noise(y, rng), 0.01, 1_000.0
        for _ in range(16):
            middle = np.sqrt(low * high)
            means = middle * self.means
            scores = (means[y] + noise) @ means.T - (means**2).sum(axis=1) / 2
            low, high = (
                (middle, high) if np.mean(scores.argmax(axis=1) == y) < target else (low, middle)
            )
        return self.spread(middle)


class QuickRule(ClassifierMixin, BaseEstimator):
    """Plug-in LDA or the nearest neighbours on some columns, without scikit-learn's checks."""

    def __init__(self, columns: Any = slice(None), neighbours: int = 0) -> None:
        self.columns = columns
        self.neighbours = neighbours

    def fit(self, X: Floats, y: Integers) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.X_, self.members_ = X[:, self.columns], np.eye(len(self.classes_))[codes]
        counts = self.members_.sum(axis=0)
        means = self.members_.T @ self.X_ / counts[:, None]
        centred = self.X_ - means[codes]
        covariance = (centred.T @ centred + np.eye(centred.shape[1])) / len(X)
        self.slopes_ = np.linalg.solve(covariance, means.T)
        self.offsets_ = np.log(counts) - (means.T * self.slopes_).sum(axis=0) / 2
        return self

    def predict_proba(self, X: Floats) -> Floats:
        X = X[:, self.columns]
        if self.neighbours:
            distances = (self.X_**2).sum(axis=1) - 2 * X @ self.X_.T
            nearest = np.argpartition(distances, self.neighbours, axis=1)[:, : self.neighbours]
            odds = self.members_[nearest].sum(axis=1) + 1 / len(self.classes_)
        else:
            scores = X @ self.slopes_ + self.offsets_
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def decide(self, proba: Floats) -> Integers:
        return self.classes_[proba.argmax(axis=1)]

    def predict(self, X: Floats) -> Integers:
        return self.decide(self.predict_proba(X))
