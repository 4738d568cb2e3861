"""Cross-validation and learning curves, whose intervals speak of methods."""

from itertools import product

import numpy as np

from bayes_pp import compare, evaluate, learning_curve
from bayes_pp.evaluation import Comparison
from bayes_pp.evaluation.metrics.metric import METRICS
from benchmarks.coverage.populations import Population, QuickRule
from benchmarks.coverage.tally import Tally

SCORES = ["pcc", "balanced_accuracy", "log_loss", "brier", "auc"]
BINARY = ["sensitivity", "specificity", "ppv", "f1"]
# Scheme, classes, imbalance, rows, PCC, heavy tails, neighbours (0 is LDA).
SETTINGS = [
    ("5-fold", 2, 1, 30, 0.6, False, 0),
    ("5-fold", 2, 1, 50, 0.8, True, 1),
    ("5-fold", 2, 1, 100, 0.6, True, 0),
    ("5-fold", 2, 20, 300, 0.95, False, 0),
    ("5-fold", 3, 5, 100, 0.8, False, 5),
    ("5-fold", 10, 1, 200, 0.95, True, 0),
    ("5-fold", 26, 1, 300, 0.6, False, 1),
    ("10-fold", 2, 1, 50, 0.95, False, 0),
    ("10-fold", 2, 1, 100, 0.6, False, 1),
    ("10-fold", 3, 1, 100, 0.8, True, 0),
    ("10-fold", 10, 5, 200, 0.6, False, 0),
    ("5-fold, 3 repeats", 2, 1, 50, 0.6, False, 0),
    ("5-fold, 3 repeats", 2, 5, 100, 0.95, True, 5),
    ("5-fold, 3 repeats", 3, 1, 60, 0.8, False, 1),
    ("leave-one-out", 2, 1, 30, 0.6, False, 0),
    ("leave-one-out", 2, 1, 30, 0.8, True, 1),
    ("leave-one-out", 3, 1, 30, 0.8, False, 0),
    ("5-fold by group", 2, 1, 30, 0.8, False, 0),
    ("5-fold by group", 2, 1, 60, 0.6, True, 1),
    ("5-fold by group", 3, 5, 60, 0.95, False, 5),
]
SCHEMES = {
    "5-fold": {"cv": 5},
    "10-fold": {"cv": 10},
    "5-fold, 3 repeats": {"cv": 5, "repeats": 3},
    "leave-one-out": {"cv": "loo"},
    "5-fold by group": {"cv": 5},
}
REPEATS, TRUTH_FITS, TRUTH_ROWS = 200, 200, 1_000


class Source:
    """Data sets with six features, of which the last two are as informative as the first two."""

    def __init__(
        self, classes: int, imbalance: int, target: float, heavy: bool, rng: np.random.Generator
    ) -> None:
        half = Population.random(classes, 3, imbalance, heavy, rng).at_pcc(target, rng)
        self.half, self.rng = half, rng
        self.metrics = SCORES + BINARY * (classes == 2)
        self.question = {"positive": 1} if classes == 2 else {}

    def draw(self, n: int, shared: float | None = None) -> tuple:
        """`n` rows; or `n` groups of 1 to 8 rows that have a part `shared` of their variance."""
        y = self.half.training_labels(n, self.rng, least=2)
        sizes = np.ones(n, dtype=int) if shared is None else self.rng.integers(1, 9, n)
        groups = np.repeat(np.arange(n), sizes)
        halves = [
            self.half.means[y[groups]]
            + np.sqrt(shared or 0) * self.half.noise(y, self.rng)[groups]
            + np.sqrt(1 - (shared or 0)) * self.half.noise(y[groups], self.rng)
            for _ in range(2)
        ]
        return np.hstack(halves), y[groups], None if shared is None else groups

    def truth(self, rule: QuickRule, n: int, shared: float | None = None) -> dict[str, float]:
        """The method's mean scores on new rows, over fresh training sets of size `n`."""
        scores = []
        for _ in range(TRUTH_FITS):
            X, y, _ = self.draw(n, shared)
            result = evaluate(rule, X, y, test=self.draw(TRUTH_ROWS)[:2], **self.question)
            scores.append([result.metric(name).estimate for name in self.metrics])
        return dict(zip(self.metrics, np.nanmean(np.array(scores, float), axis=0), strict=True))


def _twins(neighbours: int, overlap: bool) -> dict[str, QuickRule]:
    """Two methods that are equally good by symmetry, on separate or overlapping features."""
    columns = ([0, 1, 2, 3], [3, 4, 5, 0]) if overlap else ([0, 1, 2], [3, 4, 5])
    return {name: QuickRule(each, neighbours) for name, each in zip("ab", columns, strict=True)}


def _check(result: Comparison, truth: dict, setting: tuple, tally: Tally) -> None:
    for name, value in truth.items():
        tally.check(METRICS[name].title, setting, result["a"].metric(name), value)
    for name in truth:
        tally.check(
            f"{METRICS[name].title} difference", setting, result.difference("a", "b", name), 0.0
        )


def cross_validation(tally: Tally, rng: np.random.Generator) -> None:
    for number, setting in enumerate(SETTINGS):
        scheme, classes, imbalance, n, target, heavy, neighbours = setting
        source, options = Source(classes, imbalance, target, heavy, rng), SCHEMES[scheme]
        rules, shared = _twins(neighbours, number % 2 == 1), 0.7 if "group" in scheme else None
        n_train = n - 1 if options["cv"] == "loo" else round(n - n / options["cv"])
        truth = source.truth(rules["a"], n_train, shared)
        for _ in range(REPEATS):
            X, y, groups = source.draw(n, shared)
            result = compare(
                rules,
                X,
                y,
                groups=groups,
                random_state=rng,
                progress=False,
                **source.question,
                **options,
            )
            _check(result, truth, setting, tally)


def learning_curves(tally: Tally, rng: np.random.Generator) -> None:
    sizes = [8, 24, 64]
    for target, heavy, neighbours in [(0.6, False, 0), (0.8, True, 1), (0.95, False, 0)]:
        source, rule = Source(2, 1, target, heavy, rng), QuickRule([0, 1, 2], neighbours)
        truths = [source.truth(rule, size) for size in sizes]
        for _ in range(REPEATS // 2):
            X, y, _ = source.draw(80)
            curve = learning_curve({"a": rule}, X, y, sizes=sizes, random_state=rng, progress=False)
            for name, point in product(("pcc", "log_loss"), range(len(sizes))):
                found, truth = curve.curve("a", name)[point], truths[point][name]
                tally.check(f"learning curve, {METRICS[name].title}", (target, point), found, truth)
