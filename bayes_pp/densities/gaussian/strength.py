"""How many rows the `auto` prior is worth, chosen from the sufficient statistics alone."""

import numpy as np
from scipy.special import gammaln

from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.statistics import ClassStatistics

# The candidates are half the number of features, times 2 to these powers.
_POWERS = np.arange(-30.0, 8.0)
_USUAL = _POWERS >= -18
# These two were chosen on the development data of benchmarks/panel.py.
_LOG_HYPERPRIOR = -1.5 * np.log1p((_POWERS / 4) ** 2)  # Student-t, 2 degrees of freedom
_LEARNING_RATE = 0.25  # the estimated loss is noisier than a log likelihood
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(20)  # quadrature of a standard normal


def ridge_strength(standardised: ClassStatistics, residual_rows: float, features: int) -> float:
    """The m at which `lda`, with the scale matrix S + m I, should best predict new labels.

    Each candidate is weighted by a hyperprior and by exp(-rate * estimated log loss), and the
    result is their geometric mean. So it changes smoothly with the data. The marginal likelihood
    would judge the features and not the labels: on few spectra it is far too sure of itself.
    """
    # On millions of rows a smaller ridge would sink below rounding error.
    strengths = np.maximum(features / 2 * 2**_POWERS, 1e-9 * residual_rows)
    counts = standardised.counts[standardised.counts > 0]
    if len(counts) < 2:
        return features / 2
    mean, variance = held_out_log_odds(standardised, residual_rows, features, strengths)
    log_odds = mean[..., None] + np.sqrt(variance[..., None]) * _NODES
    losses = np.logaddexp(0, -log_odds) @ _MASSES @ counts / _MASSES.sum()
    log_weights = _LOG_HYPERPRIOR - _LEARNING_RATE * losses
    # Most tables gain nothing from a still smaller ridge, which would only drag the mean down.
    log_weights[~_USUAL & (losses > losses[_USUAL].min() - 1)] = -np.inf
    weights = np.exp(log_weights - log_weights.max())
    return float(np.exp(weights @ np.log(strengths) / weights.sum()))


def log_marginal_likelihood(spectrum: Floats, residual_rows: float, strengths: Floats) -> Floats:
    """(strength,) of a scatter with this spectrum, under cov ~ InverseWishart(d + 1 + m, m I).

    It judges how well the features predict each other, which is what imputation needs.
    """
    strengths = strengths[:, None]
    before = len(spectrum) + 1 + strengths  # degrees of freedom
    after = before + residual_rows
    halves = np.arange(len(spectrum)) / 2
    gammas = gammaln(after / 2 - halves) - gammaln(before / 2 - halves)
    determinants = before * np.log(strengths) - after * np.log(strengths + abs(spectrum))
    return (gammas + determinants / 2).sum(axis=1)


def held_out_log_odds(
    statistics: ClassStatistics, residual_rows: float, features: int, strengths: Floats
) -> tuple[Floats, Floats]:
    """(strength, class) mean and variance of a new row's log odds against the nearest class.

    Let H = (S + m I)^-1, and let v be the difference of two classes' means, of n and n' rows.
    With e = 1 - tr(S H) / r, as in generalised cross-validation, tr(cov H) is about
    t = (1 - e) / e. The discriminant v' H (x - midpoint) of a new row then has about the mean
    (v' H v - t (1 / n + 1 / n')) / 2 and the variance v' H S H v / (r e^2).
    """
    counts = statistics.counts[statistics.counts > 0]
    spectrum, axes = np.linalg.eigh(statistics.scatter.sum(axis=0))
    spectrum[spectrum < 1e-11 * spectrum.max(initial=0)] = 0  # rounding error
    means = statistics.means[statistics.counts > 0] @ axes
    rivals = _nearest(means / np.sqrt(spectrum + features / 2))
    squares = np.square(means - means[rivals]).T

    strengths = strengths[:, None]
    inverse = 1 / (spectrum + strengths)
    unspent = np.maximum(1 - inverse @ spectrum[:, None] / residual_rows, 1e-12)
    trace = (1 - unspent) / unspent
    mean = (inverse @ squares - trace * (1 / counts + 1 / counts[rivals])) / 2
    variance = (inverse**2 * spectrum) @ squares / (residual_rows * unspent**2)

    # The predictive Student-t turns the discriminant into log odds at about this slope.
    slope = (residual_rows + strengths + features + 2) / (1 + trace)
    return slope * mean, slope**2 * variance


def _nearest(points: Floats) -> np.ndarray:
    distances = np.vecdot(points, points) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1)
