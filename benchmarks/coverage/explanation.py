"""The intervals of canonical variates, of the linear formula and of `importance`."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, eigh

from bayes_pp import BayesianDiscriminant, importance
from bayes_pp.core.types import Floats, Integers
from benchmarks.coverage.populations import Population
from benchmarks.coverage.tally import Tally

MODELS = {
    "`stacked`": BayesianDiscriminant(),
    "`lda`": BayesianDiscriminant("lda"),
    "`lda`, reference prior": BayesianDiscriminant("lda", prior="reference"),
}
# Classes, measurements, their neighbours' correlation, rows a class, and whether the table is real.
SETTINGS = list(product((2, 4), (3, 8), (0.2, 0.8), (20, 80), (False, True)))
REPEATS = 15
# Models, classes and rows.
IMPORTANCE = [*product(("lda", "qda"), (2, 3), (60, 200)), ("stacked", 2, 100)]
SAMPLES = 60


@dataclass(frozen=True)
class Linear:
    """Equally common Gaussian classes with one covariance, and perhaps a yes-or-no feature."""

    means: Floats
    covariance: Floats
    yes: Floats | None  # (class,)

    @classmethod
    def random(
        cls, classes: int, size: int, correlation: float, real: bool, rng: np.random.Generator
    ) -> Self:
        covariance = correlation ** abs(np.arange(size) - np.arange(size)[:, None])
        means = (
            rng.normal(0, 1.8 / np.sqrt(size), (classes, size)) @ np.linalg.cholesky(covariance).T
        )
        return cls(means, covariance, rng.uniform(0.2, 0.8, classes) if real else None)

    def table(self, y: Integers, rng: np.random.Generator) -> pd.DataFrame:
        """A real table has 5% gaps, the first feature's lowest 15% censored, and the category."""
        X = rng.multivariate_normal(0 * self.means[0], self.covariance, len(y)) + self.means[y]
        if self.yes is None:
            return pd.DataFrame(X)
        limit = np.quantile(X[:, 0], 0.15)
        frame = pd.DataFrame(np.where(rng.random(X.shape) < 0.05, np.nan, X)).rename(columns=str)
        frame["0"] = frame["0"].astype(object).mask(frame["0"] < limit, f"<{limit}")
        return frame.assign(answer=rng.random(len(y)) < self.yes[y])

    def variates(self) -> tuple[Floats, Floats, Floats]:
        """(variate, column) loadings, their eigenvalues, and the covariance within a class."""
        means, within = self.means, self.covariance
        if self.yes is not None:
            means = np.column_stack([means, self.yes])
            within = block_diag(within, np.mean(self.yes * (1 - self.yes)))
        values, vectors = eigh(np.cov(means.T, bias=True), within)
        count = min(len(means) - 1, len(within))
        return vectors.T[::-1][:count], values[::-1][:count], within

    def formula(self) -> Floats:
        slopes = np.linalg.solve(self.covariance, self.means.T).T
        terms = np.column_stack([-np.vecdot(slopes, self.means) / 2, slopes])
        if self.yes is not None:
            terms[:, 0] += np.log(1 - self.yes)
            terms = np.column_stack([terms, np.log(self.yes / (1 - self.yes))])
        return terms[1:] - terms[0]


def parameters(tally: Tally, rng: np.random.Generator) -> None:
    for setting, _ in product(SETTINGS, range(REPEATS)):
        classes, size, correlation, rows, real = setting
        truth = Linear.random(classes, size, correlation, real, rng)
        y = rng.permutation(
            np.r_[np.arange(classes).repeat(4), rng.integers(classes, size=classes * (rows - 4))]
        )
        X, (loadings, roots, within) = truth.table(y, rng), truth.variates()
        shares = roots / roots.sum()
        wilks = np.cumprod(1 / (1 + roots[::-1]))[::-1]
        for name, rule in MODELS.items():
            found = rule.fit(X, y).canonical(rng)
            fitted = found.loadings["estimate"].to_numpy().reshape(loadings.shape)
            signs = np.sign(np.vecdot(fitted @ within, loadings))[:, None]
            checks = {"canonical loading": (found.loadings, signs * loadings)}
            checks |= {"canonical share": (found.shares, shares)} if classes > 2 else {}
            checks["eigenvalue, canonical correlation"] = found.eigenvalues, roots
            checks["Wilks' lambda"] = found.wilks_lambda, wilks
            if rule.model == "lda":
                checks["coefficient"] = rule.coefficients(random_state=rng).table, truth.formula()
            for what, (table, values) in checks.items():
                for *ends, value in zip(table["lower"], table["upper"], values.flat, strict=True):
                    tally.add(f"{what}, {name}", setting, tuple(ends), value)


def features(tally: Tally, rng: np.random.Generator) -> None:
    """Cross-validation is unbiased for the method, so the truth is the mean over the samples."""
    for model, classes, rows in IMPORTANCE:
        population, found = Population.random(classes, 3, 1, False, rng).at_pcc(0.8, rng), []
        for _ in range(SAMPLES):
            y = population.training_labels(rows, rng, 6)
            X = population.rows(y, rng)
            X = np.column_stack([X, X[:, 0] + 0.3 * rng.normal(size=rows), rng.normal(size=rows)])
            result = importance(BayesianDiscriminant(model), X, y, cv=5, random_state=rng, n_jobs=1)
            figures = {("the shortlist's PCC", ""): result.short.pcc}
            figures["PCC lost by the shortlist", ""] = result.short.pcc_lost
            for name, worth in result.features.items():
                figures["a feature's credit", name] = worth.credit
                figures["log loss lost without a feature", name] = worth.log_loss_lost
                figures["PCC lost without a feature", name] = worth.pcc_lost
            found.append(figures)
        for key in found[0]:
            truth = np.mean([figures[key].estimate or 0 for figures in found])
            for figures in found:
                tally.check(key[0], (model, classes, rows, key[1]), figures[key], float(truth))
