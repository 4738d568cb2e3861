"""The class shares of a batch, from three classes with heavy tails and correlated features."""

import numpy as np

from bayes_pp import BayesianDiscriminant

HEADER = ["setting", "covered", "width", "unknown covered", "called no mixture"]
FITS = 40
FEATURES = 6
SETTINGS = {
    "30 rows a class, a batch of 200": {},
    "10 rows a class": {"size": 10},
    "a batch of 20": {"rows": 20},
    "a batch of 5,000": {"rows": 5000},
    "5 replicates of 40 subjects": {"rows": 40, "replicates": 5},
    "10% of the batch's values missing": {"missing": 0.1},
    "40% missing": {"missing": 0.4},
    "`lda`": {"model": "lda"},
    "`qda`": {"model": "qda"},
    "`naive`, which is wrong here": {"model": "naive"},
    "20% of a distant unknown class": {"unknown": 0.2},
}


def _trial(rng, size=30, rows=200, replicates=1, missing=0.0, model="stacked", unknown=0.0):
    mixing = np.eye(FEATURES) + 0.4 * rng.normal(size=(FEATURES, FEATURES))
    centres = rng.uniform(0.4, 1.2) * rng.normal(size=(4, FEATURES))
    centres[3] += 4

    def draw(y):
        return (centres[y] + rng.standard_t(8, (len(y), FEATURES))) @ mixing

    y = np.arange(3 * size) % 3
    fitted = BayesianDiscriminant(model).fit(draw(y), y)
    shares = (1 - unknown) * rng.dirichlet(np.ones(3))
    subjects = np.arange(rows).repeat(replicates)
    batch = draw(rng.choice(4, rows, p=[*shares, unknown]))[subjects]
    batch += 0.1 * (replicates > 1) * rng.normal(size=batch.shape) @ mixing
    batch[rng.random(batch.shape) < missing] = np.nan
    found = fitted.estimate_prevalence(batch, groups=subjects)
    lower, upper = np.transpose([(one.lower, one.upper) for one in found.prevalence.values()])
    return (
        np.mean((lower <= shares) & (shares <= upper)),
        np.mean(upper - lower),
        found.unknown.lower - 0.0005 <= unknown <= found.unknown.upper,  # as it is printed
        not found.is_mixture,
    )


def rows(rng: np.random.Generator) -> list[list[str]]:
    table = []
    for name, setting in SETTINGS.items():
        trials = [_trial(rng, **setting) for _ in range(FITS)]
        covered, width, unknown, alarms = np.mean(trials, axis=0)
        table.append([name, f"{covered:.0%}", f"{width:.2f}", f"{unknown:.0%}", f"{alarms:.0%}"])
    return table
