"""Which rows train each fit, and which test it."""
