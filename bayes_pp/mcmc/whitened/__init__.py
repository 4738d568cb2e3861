"""How the built-in priors are sampled fast. Nothing here changes the distribution."""
