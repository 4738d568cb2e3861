"""How often each 95% interval holds the true value. Run as `python -m benchmarks.coverage`."""
