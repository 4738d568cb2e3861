"""The densities of the same rows on many sets of features, with their work shared."""
