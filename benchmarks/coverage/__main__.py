"""Run the study, or the parts named as arguments, and write its tables into the docs."""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_pp.evaluation.metrics.metric import METRICS
from benchmarks.coverage import (
    calibration,
    diagnostic,
    explanation,
    grouped,
    holdout,
    model_based,
    noise,
    pooling,
    power,
    refitting,
    sets,
    shares,
    single_rows,
)
from benchmarks.coverage.tally import HEADER, Tally
from benchmarks.publish import publish, table

PAGE = "docs/coverage.md"
VERDICTS = ["comparison", "winner named, on average", "worst setting"]


def _publish(name: str, tally: Tally) -> None:
    publish(PAGE, f"coverage-{name}", table(HEADER, map(tally.row, tally.counts)))


def holdouts(rng: np.random.Generator) -> None:
    headline, others, paired, equal = Tally(), Tally(), Tally(), Tally()
    for world in holdout.worlds(rng):
        for n in holdout.TEST_ROWS:
            holdout.headline(world, n, headline, rng)
            holdout.others(world, n, others, paired, rng)
            holdout.equal_rules(world, n, equal, rng)
    _publish("headline", headline)
    _publish("others", others)
    _publish("paired", paired)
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
        tally.false_winners(
            f"{METRICS[name].title} difference", f"cross-validation, {METRICS[name].title}"
        )
        for name in refitting.SCORES
    ]
    publish(PAGE, "coverage-refitting-verdicts", table(VERDICTS, rows))


def model(rng: np.random.Generator) -> None:
    publish(PAGE, "coverage-model", table(model_based.HEADER, model_based.rows(rng)))


def diagnostic_tests(rng: np.random.Generator) -> None:
    tally = Tally()
    diagnostic.study(tally, rng)
    _publish("diagnostic", tally)


def pure_noise(rng: np.random.Generator) -> None:
    publish(PAGE, "coverage-noise", table(noise.HEADER, noise.rows(rng)))


def verdicts(rng: np.random.Generator) -> None:
    gains, equal = power.tables(rng)
    publish(PAGE, "coverage-power", table(power.GAIN_HEADER, gains))
    publish(PAGE, "coverage-sharp", table(power.EQUAL_HEADER, equal))


def explanations(rng: np.random.Generator) -> None:
    tally = Tally()
    explanation.parameters(tally, rng)
    explanation.features(tally, rng)
    _publish("explanation", tally)


def one_row(rng: np.random.Generator) -> None:
    publish(PAGE, "coverage-rows", table(single_rows.HEADER, single_rows.rows(rng)))


def calibration_and_kappa(rng: np.random.Generator) -> None:
    tally = Tally()
    calibration.given_rules(tally, rng)
    calibration.grades(tally, rng)
    _publish("calibration", tally)


def calibration_in_folds(rng: np.random.Generator) -> None:
    tally = Tally()
    calibration.refitted(tally, rng)
    _publish("calibration-folds", tally)


def sources(rng: np.random.Generator) -> None:
    tally = Tally()
    publish(PAGE, "coverage-new-source", table(pooling.NEW_HEADER, pooling.shares(tally, rng)))
    pooling.metrics(tally, rng)
    publish(PAGE, "coverage-sources", table(pooling.HEADER, pooling.rows(tally)))


def false_alarms(rng: np.random.Generator) -> None:
    publish(PAGE, "coverage-alarms", table(pooling.ALARM_HEADER, pooling.alarms(rng)))


def sets_of_classes(rng: np.random.Generator) -> None:
    tally = Tally()
    sets.study(tally, rng)
    _publish("sets", tally)


def class_shares(rng: np.random.Generator) -> None:
    publish(PAGE, "coverage-shares", table(shares.HEADER, shares.rows(rng)))


PARTS = (
    holdouts,
    groups,
    cross_validation,
    model,
    diagnostic_tests,
    pure_noise,
    verdicts,
    explanations,
    one_row,
    calibration_and_kappa,
    sources,
    sets_of_classes,
    false_alarms,
    calibration_in_folds,
    class_shares,
)


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {min(unknown)!r}. Choose from {', '.join(parts)}.")
    for number, (name, part) in enumerate(parts.items()):
        if name in (sys.argv[1:] or parts):
            start = time.process_time()
            with threadpool_limits(1):
                part(np.random.default_rng([2_027, number]))
            print(f"{name}: {time.process_time() - start:.0f} s of CPU time\n", flush=True)


if __name__ == "__main__":
    main()
