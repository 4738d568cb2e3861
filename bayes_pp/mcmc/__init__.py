"""The PyMC engine. Importing this module loads no PyMC, so a warning can be filtered cheaply."""

from bayes_pp.densities.diagnostics import ConvergenceWarning, Diagnostics

__all__ = ["ConvergenceWarning", "Diagnostics"]
