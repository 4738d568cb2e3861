"""Class densities, each behind the contract of `core.density`."""
