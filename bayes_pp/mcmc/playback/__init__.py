"""Machinery, not statistics: evaluate a PyMC model quickly without compiling it."""
