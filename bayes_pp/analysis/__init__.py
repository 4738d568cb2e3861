"""What a fitted stack can tell besides class probabilities."""
