"""How large a test set must be."""

from bisect import bisect_left
from numbers import Real

from bayes_pp.core.errors import InputError
from bayes_pp.evaluation.metrics.estimates import beta_rate

NARROWEST = 1e-4


def rows_needed(width: float, pcc: float = 0.5) -> int:
    """The fewest independent test rows for a 95% PCC interval no wider than `width`.

    Parameters
    ----------
    width : float
        The upper end less the lower.
    pcc : float
        The share that you expect to be right. The default needs the most rows, so it is enough
        whatever the result.

    Returns
    -------
    int

    Examples
    --------
    >>> from bayes_pp import rows_needed
    >>> rows_needed(0.1), rows_needed(0.1, pcc=0.9)
    (381, 138)
    """
    if not (isinstance(width, Real) and NARROWEST <= width < 1):
        raise InputError(
            f"`width` is {width!r}. Give a number from {NARROWEST} up to 1, such as 0.1."
        )
    if not (isinstance(pcc, Real) and 0 <= pcc <= 1):
        raise InputError(f"pcc is {pcc!r}. Give the expected share right, from 0 to 1.")

    def is_enough(n: int) -> bool:
        found = beta_rate(pcc, n)
        return found.upper - found.lower <= width

    # The normal approximation at 0.5, 3.84 / width^2, is never too few.
    return bisect_left(range(int(4 / width**2) + 1), True, lo=1, key=is_enough)
