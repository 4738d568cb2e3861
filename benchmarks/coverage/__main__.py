"""Run the study, or the parts named as arguments, and write its tables into the docs."""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.coverage import grouped, holdout, model_based, refitting
from benchmarks.coverage.tally import HEADER, Tally
from benchmarks.publish import publish, table

PAGE = "docs/coverage.md"
VERDICTS = ["comparison", "winner named, on average", "worst setting"]


def _publish(name: str, tally: Tally) -> None:
    publish(PAGE, f"coverage-{name}", table(HEADER, map(tally.row, tally.counts)))


def holdouts(rng: np.random.Generator) -> None:
    headline, others, equal = Tally(), Tally(), Tally()
    for world in holdout.worlds(rng):
        for n in holdout.TEST_ROWS:
            holdout.headline(world, n, headline, rng)
            holdout.others(world, n, others, rng)
            holdout.equal_rules(world, n, equal, rng)
    _publish("headline", headline)
    _publish("others", others)
    rows = [equal.false_winners(name, name) for name in equal.counts]
    publish(PAGE, "coverage-holdout-verdicts", table(VERDICTS, rows))


def groups(rng: np.random.Generator) -> None:
    tally = Tally()
    grouped.groups(tally, rng)
    _publish("groups", tally)


def cross_validation(rng: np.random.Generator) -> None:
    tally = Tally()
    refitting.cross_validation(tally, rng)
    refitting.learning_curves(tally, rng)
    _publish("refitting", tally)
    rows = [
        tally.false_winners(name, f"cross-validation, {name.removesuffix(' difference')}")
        for name in refitting.DIFFERENCES.values()
    ]
    publish(PAGE, "coverage-refitting-verdicts", table(VERDICTS, rows))


def model(rng: np.random.Generator) -> None:
    publish(PAGE, "coverage-model", table(model_based.HEADER, model_based.rows(rng)))


def main() -> None:
    parts = {part.__name__: part for part in (holdouts, groups, cross_validation, model)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {min(unknown)!r}. Choose from {', '.join(parts)}.")
    for number, (name, part) in enumerate(parts.items()):
        if name in (sys.argv[1:] or parts):
            start = time.process_time()
            with threadpool_limits(1):
                part(np.random.default_rng([2_024, number]))
            print(f"{name}: {time.process_time() - start:.0f} s of CPU time\n", flush=True)


if __name__ == "__main__":
    main()
