"""The exact engine: conjugate posteriors in closed form, with NumPy and SciPy alone."""
