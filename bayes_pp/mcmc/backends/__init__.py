"""Machinery, not statistics: two ways to evaluate a PyMC model, and the sampler that uses them."""
