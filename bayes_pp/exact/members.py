"""Which members the stack has, and how to describe them."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from bayes_pp.core.types import Floats
from bayes_pp.exact.conjugate import Structure
from bayes_pp.exact.shrinkage import AutoPriors, Recipe, Spread, auto_recipe
from bayes_pp.exact.statistics import ClassStatistics

_SHRINKAGES = np.array([0.001, 0.02, 0.1, 0.3, 0.6, 1.0])
_ODDS = _SHRINKAGES / np.maximum(1 - _SHRINKAGES, 0.01)  # lda strength per row, to match those

# (strength, widening, own size). Widened members hedge against classes that are not Gaussian.
_PER_CLASS = [
    *((strength, 1, False) for strength in (1, 10, 100, 1000)),
    *((strength, 1, True) for strength in (3, 30, 300)),
    *((strength, 3, False) for strength in (3, 30, 300)),
    (30, 10, False),
]
_SHARED = [(odds, widening, False) for widening in (1, 3, 10) for odds in _ODDS]
_INDEPENDENT = [(1, 1, False), (10, 1, False), (100, 1, False), (100, 3, False), (30, 10, False)]


def stack_members(spread: Spread) -> AutoPriors:
    # Past 50 rows a class the strengths grow with the rows, or all members would be alike.
    growth = max(spread.residual_rows / len(spread.sizes) / 50, 1.0)

    def recipe(structure: Structure, shrinkage: float, members: list, scale: float) -> Recipe:
        strengths, widenings, own_size = np.array(members, dtype=float).T
        return Recipe(structure, shrinkage, strengths * scale, widenings, own_size > 0)

    recipes = [
        *(recipe("qda", float(shrinkage), _PER_CLASS, growth) for shrinkage in _SHRINKAGES),
        recipe("lda", 1.0, _SHARED, spread.residual_rows),
        recipe("naive", 1.0, _INDEPENDENT, growth),
    ]
    return AutoPriors(spread, tuple(recipes))


def imputing_recipe(statistics: ClassStatistics, spread: Spread) -> Recipe:
    """The member that fills gaps for the whole stack: `qda`, at the shrinkage that the pooled
    scatter supports. A fixed one would blur the narrow directions of correlated features."""
    rows, features = spread.residual_rows, len(spread.variances)
    deviations = np.sqrt(spread.variances)
    spectrum = np.linalg.eigvalsh(statistics.scatter.sum(axis=0) / np.outer(deviations, deviations))
    strengths = rows * _ODDS[:, None]
    dof, halves = features + 1 + strengths, np.arange(features) / 2
    # The marginal likelihood of the `lda` members.
    evidence = gammaln((dof + rows) / 2 - halves) - gammaln(dof / 2 - halves)
    evidence += (dof * np.log(strengths) - (dof + rows) * np.log(strengths + abs(spectrum))) / 2
    shrinkage = float(_SHRINKAGES[np.argmax(evidence.sum(axis=1))])
    return replace(auto_recipe("qda", spread), shrinkage=shrinkage)


def describe_members(priors: AutoPriors, weights: Floats) -> list[dict[str, object]]:
    """Each member's weight and settings, and its kind in plain words."""
    described = []
    for (index, position), weight in zip(priors.places, weights, strict=True):
        recipe = priors.recipes[index]
        strength = float(recipe.strengths[position])
        described.append(
            {
                "weight": float(weight),
                "kind": _in_words(recipe, strength, priors.spread),
                "model": recipe.structure,
                "strength": strength,
                "shrinkage": recipe.shrinkage,
                "widening": float(recipe.widenings[position]),
                "own_size": bool(recipe.own_size[position]),
            }
        )
    return described


def _in_words(recipe: Recipe, strength: float, spread: Spread) -> str:
    if recipe.structure == "naive":
        return "independent features"
    rows = spread.residual_rows / (1 if recipe.structure == "lda" else len(spread.sizes))
    from_prior = strength / (strength + rows)
    sharing = "per-class" if from_prior < 0.5 else "mostly shared"
    diagonal = from_prior * recipe.shrinkage
    amount = "little" if diagonal < 0.05 else "some" if diagonal < 0.35 else "strong"
    return f"{'shared' if recipe.structure == 'lda' else sharing} covariance, {amount} shrinkage"
