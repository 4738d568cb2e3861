"""Fisher's canonical variates: the directions of most variance between classes over that within."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayes_pp.analysis.moments import Moments, with_interval
from bayes_pp.core.limits import MAX_EXPLAINED
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import printable
from bayes_pp.densities.gaussian.conditional import condition_on_ranges, given_observed

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Variates:
    """Each has mean 0 over all classes, and variance 1 within a class."""

    moments: Moments  # of the features that are kept
    kept: Integers  # all, or in a wide table those that separate best alone
    separations: Floats | None  # (feature,) F ratios, if `kept` was chosen by them
    means: Floats  # (class, column)
    within: Floats  # (column, column)
    loadings: Floats  # (column, variate)
    between: Floats  # (variate,) the variance of the class means

    @classmethod
    def of(cls, moments: Moments) -> Self:
        kept = np.arange(len(moments.features))
        separations = None
        if len(kept) > MAX_EXPLAINED:
            separations = moments.separations()
            kept = np.sort(np.argsort(-separations, kind="stable")[:MAX_EXPLAINED])
        moments = moments.marginal(kept)
        (means,), (within,) = moments.of(moments.estimates())
        loadings, between = _directions(means, within, moments.class_shares)
        # The sign is free: the feature that counts most gets a positive loading.
        leading = abs(loadings * _deviations(within)).round(9).argmax(axis=0)
        loadings *= np.sign(loadings[leading, np.arange(len(between))])
        return cls(moments, kept, separations, means, within, loadings, between)

    @property
    def names(self) -> list[str]:
        return [f"CV{number + 1}" for number in range(len(self.between))]

    @property
    def shares(self) -> Floats:
        return _shares(self.between)

    @property
    def standardised(self) -> Floats:
        """The loadings of features in standard deviations within a class."""
        return self.loadings * _deviations(self.within)

    @cached_property
    def centre(self) -> Floats:
        return self.moments.class_shares @ self.means

    @property
    def class_centres(self) -> Floats:
        """(class, variate)."""
        return (self.means - self.centre) @ self.loadings

    def __call__(self, rows: Observations) -> Floats:
        """(row, variate). Missing values are imputed without the classes, which would leak."""
        coded = self.moments.coded(rows.select(self.kept))
        X = coded.X - self.centre
        if coded.has_missing:
            for given in given_observed(coded.X, self.centre[None], self._precision[None, None]):
                expected = given.mean
                cells = given.rows, given.missing
                if coded.bounds is not None:
                    bounds = coded.bounds[:, *cells][:, :, None, None]
                    expected = condition_on_ranges(expected, given.scale, bounds)[1]
                expected = expected[:, 0, 0] - self.centre[given.missing]
                X[cells] = np.where(np.isnan(X[cells]), expected, X[cells])
        return X @ self.loadings

    def contributions(self) -> Floats:
        """(feature,) how much the total of `between` falls without each.

        In a wide table, where only the features that are kept have loadings, each one's own.
        """
        if self.separations is not None:
            return self.separations
        precision = _inverse(self.within)
        weights = self.loadings * np.sqrt(self.between)
        lost = np.zeros(len(self.kept))
        for feature in range(len(lost)):
            own = self.moments.owners == feature
            lost[feature] = np.vdot(
                weights[own], np.linalg.solve(precision[own][:, own], weights[own])
            )
        return lost

    @cached_property
    def _precision(self) -> Floats:
        """Of all classes together."""
        offsets = self.means - self.centre
        return _inverse(self.within + (offsets.T * self.moments.class_shares) @ offsets)


@dataclass(frozen=True, eq=False, repr=False)
class Canonical:
    """The canonical variates of a fit, from `BayesianDiscriminant.canonical`.

    Each variate has mean 0 over all classes, and variance 1 within a class. In the tables, `lower`
    and `upper` bound the 95% interval of `estimate`.

    Attributes
    ----------
    shares : DataFrame, by variate
        Its share of the variance between the classes.
    loadings : DataFrame, by variate and feature
        In the data's units. `standardised` is in standard deviations within a class, and
        `correlation` is the feature's with the variate, within a class.
    centres : DataFrame of shape (class, variate)
        The class means.
    eigenvalues : DataFrame, by variate
        Its sum of squares between the classes over that within, as SPSS gives it.
    correlations : DataFrame, by variate
        Its canonical correlation with the classes, sqrt(eigenvalue / (1 + eigenvalue)).
    wilks_lambda : DataFrame, by variate
        The product of 1 / (1 + eigenvalue) over this variate and all later ones.

    References
    ----------
    Fisher (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics 7,
    179-188.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, read_table
    >>> iris = read_table("iris")
    >>> found = BayesianDiscriminant("lda").fit(iris.X, iris.y).canonical(random_state=0)
    >>> found.shares["estimate"].round(2).tolist()
    [0.99, 0.01]
    >>> found.loadings.shape, found.centres.shape
    ((8, 5), (3, 2))
    """

    shares: "DataFrame"
    loadings: "DataFrame"
    centres: "DataFrame"
    eigenvalues: "DataFrame"
    correlations: "DataFrame"
    wilks_lambda: "DataFrame"

    @property
    def _strengths(self) -> dict[str, "DataFrame"]:
        return {
            "eigenvalue": self.eigenvalues,
            "canonical correlation": self.correlations,
            "Wilks' lambda": self.wilks_lambda,
        }

    def __repr__(self) -> str:
        from pandas import concat

        variates = concat({"share": self.shares} | self._strengths)
        parts = {"Variates": variates, "Loadings": self.loadings, "Class centres": self.centres}
        return "\n\n".join(
            f"{title}\n"
            + table.rename(printable).to_string(float_format="{:.3g}".format, max_rows=60)
            for title, table in parts.items()
        )


def canonical(
    variates: Variates, classes: np.ndarray, order: Integers, rng: np.random.Generator
) -> Canonical:
    """`order` is that in which the `classes` are listed."""
    from pandas import DataFrame, Index, MultiIndex

    moments = variates.moments
    fitted = variates.loadings
    within = variates.within
    batches = [
        _directions(means, pooled, rng.dirichlet(moments.stack.class_counts, len(means)))
        for means, pooled in map(moments.of, moments.draws(rng))
    ]
    loadings, between = map(np.concatenate, zip(*batches, strict=True))
    loadings *= np.sign(np.vecdot(loadings.mT, fitted.T @ within))[:, None]
    # Sampling noise biases the estimated separation upwards, and each draw's again. The interval
    # spans the draws both as they are and recentred on the estimate.
    lengths = np.sqrt(between)
    centred = (lengths - np.median(lengths, axis=0) + np.sqrt(variates.between)).clip(0)
    strengths = _strengths(variates, lengths)
    between = np.concatenate([between, centred**2])
    names = Index(variates.names, name="variate")
    table = with_interval(fitted.T, loadings.mT) | {
        "standardised": variates.standardised.T.ravel(),
        "correlation": (within @ fitted / _deviations(within)).T.ravel(),
    }
    return Canonical(
        DataFrame(with_interval(variates.shares, _shares(between)), names),
        DataFrame(table, MultiIndex.from_product([names, Index(moments.columns, name="feature")])),
        DataFrame(variates.class_centres[order], Index(classes[order], name="class_label"), names),
        *(DataFrame(with_interval(each[0], each[1:]), names) for each in strengths),
    )


def _strengths(variates: Variates, lengths: Floats) -> list[Floats]:
    """Eigenvalues, canonical correlations and Wilks' lambda: the estimate, then the draws.

    `lengths` are (draw, variate) standard deviations of the class means. Half are centred on the
    estimate, and half on what is left of it without the separation that noise alone would give.
    """
    counts = variates.moments.stack.label_counts
    rows = counts.sum()
    dof = max(rows - len(counts), 1)
    size, n_variates = variates.loadings.shape
    estimate = variates.between * rows / dof
    by_noise = (size + len(counts) - 2 * np.arange(1, n_variates + 1)) / rows
    corrected = (variates.between * max(1 - (size + 1) / dof, 0) - by_noise).clip(0)
    errors = lengths - np.median(lengths, axis=0)
    draws = [(np.sqrt(centre) + errors).clip(0) ** 2 for centre in (estimate, corrected)]
    eigenvalues = np.vstack([estimate, *draws])
    unexplained = 1 / (1 + eigenvalues)
    return [eigenvalues, np.sqrt(1 - unexplained), unexplained[:, ::-1].cumprod(axis=1)[:, ::-1]]


def _directions(means: Floats, within: Floats, class_shares: Floats) -> tuple[Floats, Floats]:
    """(..., column, variate) loadings, and the (..., variate) variances between classes."""
    shares = class_shares[..., None]
    offsets = (means - shares.mT @ means) * np.sqrt(shares)
    root = np.linalg.cholesky(within)
    axes, lengths, _ = np.linalg.svd(np.linalg.solve(root, offsets.mT), full_matrices=False)
    count = means.shape[-2] - 1
    return np.linalg.solve(root.mT, axes[..., :count]), lengths[..., :count] ** 2


def _deviations(covariance: Floats) -> Floats:
    """(column, 1)."""
    return np.sqrt(covariance.diagonal())[:, None]


def _shares(between: Floats) -> Floats:
    return between / between.sum(axis=-1, keepdims=True).clip(1e-300)


def _inverse(covariance: Floats) -> Floats:
    """Through the correlations, since the features' units may be far apart."""
    units = _deviations(covariance) * _deviations(covariance).T
    return np.linalg.inv(covariance / units) / units
