"""Which features matter: on held-out rows, and in a fitted rule."""
