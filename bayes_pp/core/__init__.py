"""What every layer shares: errors, limits, observations and the class-density contract."""
