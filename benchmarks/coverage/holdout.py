"""Holdout intervals of two fitted rules, whose true scores are known from a large pool of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from scipy import stats

from bayes_pp import BayesianDiscriminant
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation import Evaluation, score
from bayes_pp.evaluation.metrics.losses import surprise
from bayes_pp.evaluation.metrics.paired import loss_difference
from benchmarks.coverage.populations import Population
from benchmarks.coverage.tally import Tally

CLASSES, IMBALANCES, PCCS = (2, 3, 10, 26), (1, 20), (0.6, 0.8, 0.95, 0.99)
TEST_ROWS = (20, 50, 200, 1_000)
FEATURES, TRAINING_ROWS_PER_CLASS, POOL = 4, 30, 40_000
HEADLINE_REPEATS, OTHER_REPEATS, POSTERIOR_DRAWS = 500, 50, 200


@dataclass(frozen=True)
class World:
    """Test sets are drawn from the pool with replacement, so its scores are the exact truth."""

    setting: tuple
    pools: list[Evaluation]  # the predictive QDA rule, then the plug-in LDA rule
    right_by_draw: Mask  # (row, draw): whether each posterior draw's own rule is right


def worlds(rng: np.random.Generator) -> Iterator[World]:
    for setting in product(CLASSES, IMBALANCES, PCCS, (False, True)):
        classes, imbalance, target, heavy = setting
        population = Population.random(classes, FEATURES, imbalance, heavy, rng).at_pcc(target, rng)
        y = population.training_labels(TRAINING_ROWS_PER_CLASS * classes, rng, least=3)
        X, truth = population.rows(y, rng), population.labels(POOL, rng)
        pool = population.rows(truth, rng)
        # A rule that knows the class shares cannot score as low as a target near the largest.
        class_prior = "equal" if population.shares.max() > target - 0.1 else "estimated"
        rules = [
            BayesianDiscriminant(model, rule=rule, class_prior=class_prior, random_state=0).fit(
                X, y
            )
            for model, rule in [("qda", "predictive"), ("lda", "plug-in")]
        ]
        costs = 1 - np.eye(classes)
        costs[-1] *= 10
        pools = [
            score(truth, rule.predict_proba(pool)).with_predictions(costs=costs) for rule in rules
        ]
        yield World(setting, pools, _right_by_draw(rules[0], pool, truth))


def _right_by_draw(rule: BayesianDiscriminant, X: Floats, y: Integers) -> Mask:
    draws = rule.sample_posterior(draws=POSTERIOR_DRAWS, chains=1)["posterior"].isel(chain=0)
    mu, cov, shares = (draws[name].to_numpy() for name in ("mu", "cov", "class_prior"))
    if rule.class_prior == "equal":
        shares = np.ones_like(shares)
    precision = np.linalg.inv(cov)
    slopes = np.einsum("dkij,dkj->dki", precision, mu)
    offsets = np.log(shares) - (np.linalg.slogdet(cov)[1] + (slopes * mu).sum(axis=2)) / 2
    terms = np.column_stack([np.einsum("ni,nj->nij", X, X).reshape(len(X), -1), X, np.ones(len(X))])
    weights = np.dstack([-precision.reshape(*shares.shape, -1) / 2, slopes, offsets])
    return np.column_stack([(terms @ each.T).argmax(axis=1) == y for each in weights])


def take(pool: Evaluation, rows: Integers, units: Integers | None = None) -> Evaluation:
    """The evaluation that these rows alone would give."""
    held = pool.predictions
    columns = {name: getattr(held, name) for name in ("truth", "predicted", "proba", "marker")}
    part = {name: values[rows] for name, values in columns.items() if values is not None}
    return replace(pool, predictions=replace(held, rows=np.arange(len(rows)), units=units, **part))


@cache
def _pcc_ends(right: int, n: int) -> tuple[float, float]:
    found = score(np.ones(n, dtype=bool), np.arange(n) < right).pcc
    return found.lower, found.upper


@cache
def _difference_ends(first_only: int, second_only: int, n: int) -> tuple[float, float]:
    rows = np.arange(n)
    rules = {"first": rows < first_only, "second": rows >= n - second_only}
    found = score(np.ones(n, dtype=bool), rules).difference("first", "second")
    return found.lower, found.upper


def headline(world: World, n: int, tally: Tally, rng: np.random.Generator) -> None:
    """PCC by four methods, balanced accuracy and the PCC difference."""
    setting, (first, second) = (*world.setting, n), world.pools
    truth = first.pcc.estimate
    recalls = np.array([found.estimate for found in first.recall.values()])
    gains = first.predictions.correct.astype(int) - second.predictions.correct
    tests = rng.integers(POOL, size=(HEADLINE_REPEATS, n))
    for right, times in zip(
        *np.unique_counts(first.predictions.correct[tests].sum(1)), strict=True
    ):
        share = right / n
        half = 1.96 * np.sqrt(share * (1 - share) / n)
        # Resampling rows without limit gives exactly this binomial distribution.
        bootstrap = stats.binom.ppf([0.025, 0.975], n, share) / n
        tally.add("PCC", setting, _pcc_ends(right, n), truth, times)
        tally.add("PCC, Wald", setting, (share - half, share + half), truth, times)
        tally.add("PCC, percentile bootstrap", setting, bootstrap, truth, times)
    for rows in tests[: HEADLINE_REPEATS // 2]:
        spread = np.quantile(world.right_by_draw[rows].mean(axis=0), [0.025, 0.975])
        tally.add("PCC, spread over posterior draws", setting, spread, truth)
        present = np.unique(first.predictions.truth[rows])
        found = take(first, rows).balanced_accuracy
        tally.check("balanced accuracy", setting, found, recalls[present].mean())
        ends = _difference_ends(np.sum(gains[rows] > 0), np.sum(gains[rows] < 0), n)
        tally.add("PCC difference", setting, ends, gains.mean())


def class_areas(pool: Evaluation) -> Floats:
    """(class,) AUC against the rest, by the rank-sum formula."""
    held = pool.predictions
    members = held.truth[:, None] == np.arange(len(held.labels))
    sizes, ranks = members.sum(axis=0), stats.rankdata(held.proba, axis=0)
    return ((ranks * members).sum(axis=0) / sizes - (sizes + 1) / 2) / (len(ranks) - sizes)


def others(world: World, n: int, tally: Tally, paired: Tally, rng: np.random.Generator) -> None:
    """Every other interval, for the two rules in turn, each time on one class chosen at random."""
    setting, classes = (*world.setting, n), world.setting[0]
    areas = [class_areas(pool) for pool in world.pools]
    shares = dict(enumerate(rng.dirichlet(np.ones(classes))))
    elsewhere = [pool.with_predictions(prevalence=shares) for pool in world.pools]
    for repeat, rows in enumerate(rng.integers(POOL, size=(OTHER_REPEATS, n))):
        both = [take(pool, rows) for pool in world.pools]
        result, pool = both[repeat % 2], world.pools[repeat % 2]
        present, label = np.unique(result.predictions.truth), int(rng.integers(classes))
        tally.check("AUC", setting, result.auc, areas[repeat % 2][present].mean())
        tally.scores(
            setting, result, pool, "log_loss brier expected_cost recall precision f1", label
        )
        names = "log_loss brier expected_cost recall precision f1"
        paired.differences(setting, both, world.pools, names, label)
        if len(present) == classes:
            paired.differences(setting, both, world.pools, "balanced_accuracy auc")
            moved = [take(pool, rows) for pool in elsewhere]
            paired.differences(setting, moved, elsewhere, "pcc_at_prevalence")
            result_there, pool_there = moved[repeat % 2], elsewhere[repeat % 2]
            tally.scores(setting, result_there, pool_there, "pcc_at_prevalence")
            names = "log_loss brier expected_cost precision f1"
            tally.scores(
                setting, result_there, pool_there, names, label, " at the given prevalence"
            )


def equal_rules(world: World, n: int, tally: Tally, rng: np.random.Generator) -> None:
    """Make the rules equally good: on each row, a coin decides whether they swap answers."""
    setting, (first, second) = (*world.setting, n), (pool.predictions for pool in world.pools)
    chance = np.mean(first.correct != second.correct)
    for won, lost, _ in rng.multinomial(n, [chance / 2, chance / 2, 1 - chance], HEADLINE_REPEATS):
        tally.add("holdout, PCC", setting, _difference_ends(won, lost, n), 0.0)
    gap = world.pools[0].log_loss.estimate - world.pools[1].log_loss.estimate
    for rows in rng.integers(POOL, size=(OTHER_REPEATS, n)):
        held, swap = take(world.pools[0], rows).predictions, rng.random((n, 1)) < 0.5
        pair = first.proba[rows], second.proba[rows]
        mixed = (replace(held, proba=np.where(side, *pair)) for side in (swap, ~swap))
        swapped = loss_difference(*mixed, surprise)
        tally.check("holdout, log loss", setting, swapped, 0.0)
        # Only the end that would name the worse rule counts here.
        worse, better = (replace(held, proba=each) for each in (pair if gap > 0 else pair[::-1]))
        ends = -np.inf, loss_difference(worse, better, surprise).upper or 0
        tally.add("holdout, log loss, the worse of two unequal rules", setting, ends, 0.0)
