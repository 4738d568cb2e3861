"""Agreement between the decisions and the truth, beyond chance."""

from dataclasses import replace

import numpy as np

from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.losses import mean_loss
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import NONE_ANSWERED, ONE_CLASS


def kappa(held: Predictions) -> Estimate:
    """Cohen's kappa: 1 less the disagreement of the answered rows over that by chance.

    If the classes are `ordered`, a disagreement weighs its squared distance in `labels`.

    References
    ----------
    Cohen (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement
    or partial credit. Psychological Bulletin 70.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> called = [1] * 30 + [0] * 64 + [1] * 6
    >>> round(score(truth, called).kappa.estimate, 3)
    0.661
    """
    size = len(held.labels)
    weights = held.answered * held.weights * held.frequencies
    if not weights.any():
        return NONE_ANSWERED
    weights /= weights.sum()
    gaps = np.subtract.outer(np.arange(size), np.arange(size))
    penalties = gaps**2.0 if held.ordered else 1.0 * (gaps != 0)
    true_shares = np.bincount(held.truth, weights, size)
    called_shares = np.bincount(held.predicted % size, weights, size)
    if np.count_nonzero(true_shares) < 2:
        # Then any rule, however good, agrees exactly as often as chance would.
        return Estimate(None, withheld=ONE_CLASS)
    by_chance = true_shares @ penalties @ called_shares
    ratio = weights @ penalties[held.truth, held.predicted] / by_chance
    # (true, decided): kappa, linearised in a row of that cell.
    margins = np.add.outer(penalties @ called_shares, true_shares @ penalties) - by_chance
    cells = 1 - ratio - (penalties - ratio * margins) / by_chance
    errors = np.outer(true_shares, called_shares) * (gaps != 0)
    # A typical error; and a right call of the rarest class, which the test rows may well lack.
    prior = [(np.average(cells, weights=errors), 0.5), (cells.max(), 0.25)]
    found = mean_loss(held, cells[held.truth, held.predicted], prior, held.answered, -1, 1)
    return replace(found, estimate=float(1 - ratio))
