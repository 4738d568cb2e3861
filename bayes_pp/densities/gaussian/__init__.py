"""Conjugate Gaussian classes, solved exactly."""
