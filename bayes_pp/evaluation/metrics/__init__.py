"""From held-out predictions to estimates with intervals."""
