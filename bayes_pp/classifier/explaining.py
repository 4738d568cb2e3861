"""The classifier's explanations: of its rule, and of single rows."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_softmax, softmax

from bayes_pp.analysis.canonical import Canonical, canonical
from bayes_pp.analysis.evidence import in_blocks, weights_of_evidence
from bayes_pp.analysis.formula import Formula, linear_rule
from bayes_pp.analysis.information import expected_information
from bayes_pp.analysis.labelling import MOST_CHOSEN, most_informative
from bayes_pp.classifier.base import FittedClassifier
from bayes_pp.classifier.fitted import Fitted, finite
from bayes_pp.core.errors import InputError
from bayes_pp.core.labels import positions_of
from bayes_pp.core.limits import require_few_features, require_room
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Seed

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

CELLS = ("row", "feature")


class ExplanationMethods(FittedClassifier):
    def transform(self, X: Any) -> Floats:
        """Project rows on Fisher's canonical variates.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.

        Returns
        -------
        ndarray of shape (row, variate)
            A missing or censored value stands at its expected value.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> clf.transform(X).shape
        (150, 2)
        """
        return self._map_rows(X, self.fitted_.variates)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : None
            Ignored; scikit-learn passes it.

        Returns
        -------
        ndarray of shape (variate,)
            The names.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> len(clf.get_feature_names_out())
        2
        """
        return np.array(self.fitted_.variates.names, dtype=object)

    def canonical(self, random_state: Seed = None) -> Canonical:
        """Describe the canonical variates, with 95% intervals.

        Parameters
        ----------
        random_state : int, Generator or RandomState, optional
            Seeds the draws behind the intervals. By default the classifier's.

        Returns
        -------
        Canonical
            Their loadings, and their shares of the separation between the classes.

        References
        ----------
        Fisher (1936), The use of multiple measurements in taxonomic problems, Annals of
        Eugenics 7.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> clf.canonical(random_state=0).shares["estimate"].round(2).tolist()
        [0.99, 0.01]
        """
        fitted = self.fitted_
        rng = self._generator(random_state)
        return canonical(fitted.variates, fitted.classes, fitted.class_order, rng)

    def coefficients(self, baseline: Any = None, random_state: Seed = None) -> Formula:
        """Write the plug-in rule of `lda` as a formula in the data's units, with 95% intervals.

        Parameters
        ----------
        baseline : label, optional
            The class against which the log odds are given. By default the first.
        random_state : int, Generator or RandomState, optional
            Seeds the draws behind the intervals. By default the classifier's.

        Returns
        -------
        Formula
            An intercept and a coefficient of each feature, for every other class.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> clf.coefficients(random_state=0).lines[0]
        'score(1) = ...'
        """
        fitted = self.fitted_
        rng = self._generator(random_state)
        return linear_rule(
            fitted.moments, fitted.classes, fitted.class_order, baseline, self._class_prior, rng
        )

    @property
    def feature_importances_(self) -> Floats:
        """(feature,) the separation of the class means that is lost without each, for `RFE`."""
        fitted = self.fitted_
        importances = np.zeros(len(fitted.schema.columns))
        lost = among_all(fitted, fitted.variates.contributions())
        # The missing indicators come last, and are no columns of X.
        importances[fitted.schema.positions] = lost[: len(fitted.schema.names)]
        return importances

    def rows_to_label(self, X: Any, n: int = 10) -> Integers:
        """Choose the rows whose labels would teach the most.

        They are those whose two likeliest classes are closest, but each choice discounts the rows
        near it, so that near copies are passed over.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows without labels, as `predict_proba` takes them.
        n : int
            How many to choose, up to 1,000. If X has fewer rows, all are chosen.

        Returns
        -------
        ndarray of shape (n,)
            Positions in X, counting from 0, the most useful first.

        References
        ----------
        Settles (2009). Active learning literature survey. University of Wisconsin-Madison.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X[::10], y[::10])
        >>> bool((y[clf.rows_to_label(X, 3)] > 0).all())  # no setosa is in doubt
        True
        """
        if not (isinstance(n, Integral) and 1 <= n <= MOST_CHOSEN):
            raise InputError(f"Ask for 1 to {MOST_CHOSEN:,} rows to label; got {n!r}.")
        fitted = self.fitted_
        if not len(fitted.used):
            raise InputError("No feature varies in the training rows. Label any rows that differ.")
        rows = fitted.observations(X, self.missing)
        proba = finite(
            softmax(
                in_blocks(fitted.stack, rows, self._plug_in).T + np.log(fitted.stack.class_counts),
                axis=1,
            )
        )
        sizes = np.array([len(levels) for levels in fitted.levels])
        return most_informative(rows, sizes, proba, n)

    def explain(self, X: Any, pairs: int | None = None, between: Any = None) -> "Dataset":
        """Split each row's log odds, of its likeliest class against the next, among the features.

        The weights of evidence are Shapley values, with absent features integrated out. They are
        exact for up to 10 features, and estimated from pairs of feature sets beyond that.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.
        pairs : int, optional
            How many pairs of feature sets to use, at least three for each feature.
        between : (label, label), optional
            Weigh the first of these classes against the second, in every row.

        Returns
        -------
        xarray.Dataset
            By row and feature: `evidence`, its standard `error`, and the `value` as text. By row:
            the `likeliest` class; the classes that the evidence is `for` and `against`; their
            `likelihood_ratio`; `prior`; and `log_odds`, which is `prior` plus all `evidence`.

        References
        ----------
        Lundberg and Lee (2017), A unified approach to interpreting model predictions, NeurIPS 30.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant().fit(X, y)
        >>> row = clf.explain(X[70:71]).isel(row=0)
        >>> bool(abs(row["prior"] + row["evidence"].sum() - row["log_odds"]) < 1e-6)
        True
        """
        from xarray import Dataset

        fitted = self.fitted_
        stack = fitted.stack
        size = len(fitted.used)
        require_few_features(size, "An explanation")
        if len(fitted.classes) < 2:
            raise InputError("There is one class only, so there is nothing to explain.")
        if pairs is not None:
            if not (isinstance(pairs, Integral) and int(pairs) >= 3 * size):
                raise InputError(f"pairs is {pairs!r}. Give a whole number, {3 * size} or more.")
            require_room(10 * int(pairs) * size, f"{pairs:,} pairs of sets", "Ask for fewer pairs.")
        named = None if between is None else _two_classes(between, fitted.classes)
        rows = fitted.observations(X, self.missing)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            log_prior = np.log(stack.prior(self._class_prior)[:, 0])
            log_likelihood = in_blocks(stack, rows, self._plug_in)
            joint = finite(log_softmax(log_likelihood + log_prior[:, None], axis=0))
            ranked = np.argsort(-joint, axis=0, kind="stable")
            rivals = ranked[:2] if named is None else named[:, None].repeat(len(rows), axis=1)
            log_ratio = np.subtract(*np.take_along_axis(log_likelihood, rivals, axis=0))
            likelihood_ratio = np.exp(log_ratio)
            prior_log_odds = np.subtract(*log_prior[rivals])
        evidence, error = weights_of_evidence(stack, rows, rivals, self._plug_in, pairs)
        variables = {
            "evidence": (CELLS, among_all(fitted, evidence)),
            "prior": ("row", prior_log_odds),
            "log_odds": ("row", prior_log_odds + log_ratio),
            "likelihood_ratio": ("row", likelihood_ratio),
            "likeliest": ("row", fitted.classes[ranked[0]]),
            "for": ("row", fitted.classes[rivals[0]]),
            "against": ("row", fitted.classes[rivals[1]]),
            "error": (CELLS, among_all(fitted, error)),
            "value": (CELLS, _as_text(fitted, rows.placed(fitted.used, len(fitted.columns)))),
        }
        diagnostics = stack.posterior.diagnostics
        converged = diagnostics is None or diagnostics.converged
        return Dataset(variables, _coords(fitted, X, rows), {"converged": int(converged)})

    def next_measurement(self, X: Any) -> "DataArray":
        """Say how much each missing feature should tell about a row's class, if it were measured.

        Parameters
        ----------
        X : table of shape (row, feature)
            Rows as `predict_proba` takes them.

        Returns
        -------
        xarray.DataArray of shape (row, feature)
            The expected information in bits. A feature that the row has gets 0.

        References
        ----------
        Lindley (1956), On a measure of the information provided by an experiment, Annals of
        Mathematical Statistics 27.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from bayes_pp import BayesianDiscriminant
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = BayesianDiscriminant("lda").fit(X, y)
        >>> bits = clf.next_measurement([[6.3, 2.8, float("nan"), float("nan")]])
        >>> (bits.values > 0).tolist()
        [[False, False, True, True]]
        """
        from xarray import DataArray

        fitted = self.fitted_
        require_few_features(len(fitted.used), "The choice of a measurement")
        rows = fitted.observations(X, self.missing)
        with np.errstate(over="ignore", invalid="ignore"):
            bits = finite(
                expected_information(
                    fitted.stack, rows, fitted.levels, self._class_prior, self._plug_in
                )
            )
        return DataArray(among_all(fitted, bits), _coords(fitted, X, rows), CELLS, name="bits")


def among_all(fitted: Fitted, values: Floats) -> Floats:
    """(..., feature) values, with 0 for the features that take no part."""
    whole = np.zeros((*values.shape[:-1], len(fitted.columns)))
    whole[..., fitted.used] = values
    return whole


def _two_classes(between: Any, classes: np.ndarray) -> Integers:
    positions = positions_of(between, list(classes), "`between`") if np.ndim(between) == 1 else []
    if len(positions) != 2 or positions[0] == positions[1]:
        raise InputError(f"`between` is {between!r}. Name two different classes.")
    return np.array(positions)


def _coords(fitted: Fitted, X: Any, rows: Observations) -> dict[str, Any]:
    index = X.index.to_flat_index().to_numpy() if hasattr(X, "iloc") else np.arange(len(rows))
    return {"row": index, "feature": list(fitted.columns)}


def _as_text(fitted: Fitted, rows: Observations) -> np.ndarray:
    """The cells as a person would write them; empty for a missing value."""
    values = rows.at_limits
    # A bound that includes a whole number, as >=3 does, lies one rounding error from it.
    whole = values.round() + 0.0  # with no negative zero
    inclusive = rows.censored & (abs(values - whole) == np.spacing(np.fmax(abs(whole), 1)))
    values = np.where(inclusive, whole, values)
    text = np.full(rows.X.shape, "", dtype=object)
    for feature, levels in enumerate(fitted.columns.values()):
        known = ~np.isnan(values[:, feature])
        own = values[known, feature].tolist()
        text[known, feature] = [levels[int(one)] if levels else f"{one:.6g}" for one in own]
    text[inclusive] = "=" + text[inclusive]
    for sign, limits in zip("><", () if rows.bounds is None else rows.bounds, strict=False):
        text[np.isfinite(limits)] = sign + text[np.isfinite(limits)]
    return text
