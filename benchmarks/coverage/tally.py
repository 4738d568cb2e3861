"""Counting how often intervals cover."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from bayes_pp.evaluation import Comparison, Estimate, Evaluation
from bayes_pp.evaluation.metrics.metric import METRICS

# A setting in which an interval was shown less often than this says too little to be the worst.
FEWEST_SHOWN = 40


@dataclass
class Count:
    tried: int = 0
    shown: int = 0
    covered: int = 0
    widths: list[float] = field(default_factory=list)


@dataclass
class Tally:
    """Counts by interval and setting."""

    counts: dict[str, dict[object, Count]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Count))
    )

    def add(self, name: str, setting: object, ends: tuple, truth: float, times: int = 1) -> None:
        found, (lower, upper) = self.counts[name][setting], ends
        found.tried += times
        if lower is not None:
            found.shown += times
            found.covered += times * bool(lower <= truth <= upper)
            found.widths += [upper - lower] * times

    def check(self, name: str, setting: object, found: Estimate, truth: float) -> None:
        self.add(name, setting, (found.lower, found.upper), truth)

    def scores(
        self,
        setting: object,
        found: Evaluation,
        pool: Evaluation,
        names: str,
        label: object = None,
        suffix: str = "",
    ) -> None:
        """Check the named metrics against those of the pool from which the test rows came."""
        for name in names.split():
            own = label if METRICS[name].by_class else None
            if (truth := pool.metric(name, own).estimate) is not None:
                self.check(METRICS[name].title + suffix, setting, found.metric(name, own), truth)

    def differences(
        self,
        setting: object,
        found: list[Evaluation],
        pools: list[Evaluation],
        names: str,
        label: object = None,
    ) -> None:
        """The same for the first rule less the second."""
        result = Comparison(dict(zip("ab", found, strict=True)), {}, 0.01)
        for name in names.split():
            own = label if METRICS[name].by_class else None
            first, second = (pool.metric(name, own).estimate for pool in pools)
            if first is not None and second is not None and np.isfinite(first + second):
                pair = result.difference("a", "b", name, own)
                self.check(f"{METRICS[name].title} difference", setting, pair, first - second)

    def row(self, name: str) -> list[str]:
        """Settings count in proportion to how often they showed the interval."""
        counts = list(self.counts[name].values())
        shown = np.array([each.shown / each.tried for each in counts])
        covered = sum(each.covered / each.tried for each in counts) / shown.sum()
        width = np.median(np.concatenate([each.widths for each in counts]))
        worst = min(
            (each for each in counts if each.shown >= FEWEST_SHOWN),
            key=lambda each: each.covered / each.shown,
        )
        rate = worst.covered / worst.shown
        error = np.sqrt(rate * (1 - rate) / worst.shown)
        return [
            name,
            f"{covered:.1%}",
            f"{rate:.1%} ± {100 * error:.1f}",
            f"{width:.3f}",
            f"{shown.mean():.0%}",
        ]

    def false_winners(self, name: str, title: str) -> list[str]:
        """How often an interval around a true difference of zero excludes it."""
        counts = list(self.counts[name].values())
        rates = np.array([(each.shown - each.covered) / each.tried for each in counts])
        error = np.sqrt(rates.max() * (1 - rates.max()) / counts[rates.argmax()].tried)
        return [title, f"{rates.mean():.1%}", f"{rates.max():.1%} ± {100 * error:.1f}"]


HEADER = ["interval", "average coverage", "worst setting", "median width", "shown"]
