"""The stack: which densities it holds, and how it weights them."""
