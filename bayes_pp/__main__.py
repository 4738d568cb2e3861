"""`python -m bayes_pp` is the `bayes-pp` command."""

from bayes_pp.cli import main

if __name__ == "__main__":
    main()
