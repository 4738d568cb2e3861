"""What every layer shares: errors, size limits, training rows and the engines' contract."""
