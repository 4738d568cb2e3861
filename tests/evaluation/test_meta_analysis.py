import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special

from bayes_pp import InputError, meta_analysis, plots, score
from bayes_pp.evaluation.metrics.metric import METRICS


def tally(right, rows):
    return score([1] * rows, [1] * right + [0] * (rows - right))


def site(seed, rules=False, rows=150):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    signal = rng.lognormal(0.3, 0.3) * (y - 0.5)
    sharp, blunt = (special.expit(part * signal + rng.normal(size=rows)) for part in (1, 0.3))
    given = {"blunt": blunt, "sharp": sharp} if rules else sharp
    return score(y, given, positive=1, costs={(1, 0): 2}, prevalence=0.4)


SHARES = {"a": tally(30, 30), "b": tally(57, 60), "c": tally(160, 200), "d": tally(4, 5)}
SITES = {seed: site(seed) for seed in range(6)}
PAIRED = {seed: site(seed, rules=True) for seed in range(6)}


@pytest.mark.parametrize("given", [(SHARES, "pcc"), (SITES, "brier"), (PAIRED, "pcc")])
def test_quadrature_agrees_with_nuts(given):
    from arviz_stats.base import array_stats

    from bayes_pp.mcmc.backends.flat import FlatModel
    from bayes_pp.mcmc.backends.interpreted import interpreted
    from bayes_pp.mcmc.backends.nuts import backend_for, run_nuts
    from bayes_pp.mcmc.settings import Settings

    pooled = meta_analysis(*given)
    with interpreted():
        model = pooled.to_pymc()
    backend = backend_for(model, FlatModel.of(model, [*pooled.idata["posterior"]]), "tape")
    settings = Settings(draws=1500, target_accept=0.95)
    drawn, _ = run_nuts(backend, settings, np.random.default_rng(0))
    cases = [(getattr(pooled, name), drawn[name]) for name in ("mean", "spread", "new")]
    cases += zip(pooled.each.values(), np.moveaxis(drawn["each"], -1, 0), strict=True)
    for found, draws in cases:
        size = 1 / (1 / array_stats.ess(draws) + 1 / 4000)
        for mass in (0.025, 0.25, 0.5, 0.75, 0.975):
            error = np.sqrt(mass * (1 - mass) / size)
            assert np.mean(draws < found.quantile(mass)) == pytest.approx(mass, abs=4 * error)


def test_many_large_sources_give_the_normal_prediction_interval():
    logits = 1 + 0.4 * special.ndtri((np.arange(50) + 0.5) / 50)
    rights = np.round(20_000 * special.expit(logits)).astype(int)
    pooled = meta_analysis({at: tally(right, 20_000) for at, right in enumerate(rights)})
    reach = 2.01 * logits.std(ddof=1) * np.sqrt(1 + 1 / 50)  # Student's t on 49 degrees
    ends = special.logit([pooled.new.lower, pooled.new.upper])
    assert ends == pytest.approx([1 - reach, 1 + reach], abs=0.02)
    assert pooled.each[0].estimate == pytest.approx(rights[0] / 20_000, abs=1e-3)


def test_a_small_source_is_shrunk_most_and_raises_no_alarm():
    sources = {at: tally(180, 200) for at in range(5)} | {"small": tally(3, 6)}
    pooled = meta_analysis(sources)
    assert sources["small"].pcc.upper < 0.9 < pooled.each["small"].upper
    assert pooled.differing == {}
    assert meta_analysis(sources | {"large": tally(100, 200)}).differing["large"] == "below"


def test_a_source_that_the_model_cannot_explain_is_named():
    sources = {at: tally(1800, 2000) for at in range(30)}
    assert "Too far" not in meta_analysis(sources).text()
    assert "normal spread: 'odd'" in meta_analysis(sources | {"odd": tally(3, 12)}).text()


@pytest.mark.filterwarnings("error")
def test_sources_at_opposite_ends_keep_their_own_values():
    pooled = meta_analysis({right: tally(right, 500) for right in (0, 250, 500)})
    assert [each.estimate for each in pooled.each.values()] == pytest.approx([0, 0.5, 1], abs=0.01)
    assert pooled.mean.lower == pytest.approx(1 - pooled.mean.upper, abs=0.01)


def test_sources_without_an_error_agree_with_simulating_the_prior():
    pooled = meta_analysis({at: tally(30, 30) for at in range(3)})
    rng = np.random.default_rng(0)
    size = 400_000
    tau = np.abs(rng.standard_t(4, size))
    *seen, new = special.expit(rng.logistic(0, 2, size) + tau * rng.normal(size=(4, size)))
    likelihood = np.prod(seen, axis=0) ** 30
    for end, mass in [(pooled.new.lower, 0.025), (pooled.new.upper, 0.975)]:
        assert np.average(new < end, weights=likelihood) == pytest.approx(mass, abs=0.01)


@pytest.mark.parametrize("name", [name for name in METRICS if SITES[0].metric(name).quantile])
def test_every_metric_pools_to_within_its_sources(name):
    for sources in [SITES, PAIRED] if METRICS[name].ideal is None else [SITES]:
        pooled = meta_analysis(sources, name)
        own = [each.estimate for each in pooled.observed.values()]
        assert min(own) < pooled.mean.estimate < max(own)
        assert pooled.new.lower < pooled.mean.lower
        json.dumps(pooled.to_dict(), allow_nan=False)


@pytest.mark.parametrize("name", ["pcc", "log_loss"])
def test_the_better_rule_wins_whichever_is_subtracted(name):
    one = meta_analysis(PAIRED, name)
    other = meta_analysis(PAIRED, name, pair=("blunt", "sharp"))
    assert one.winner == other.winner == "sharp"
    assert one.p_better > 0.9
    assert one.p_better == pytest.approx(other.p_worse, abs=0.003)
    assert one.p_better + one.p_equivalent + one.p_worse == pytest.approx(1)


def test_a_source_without_an_interval_is_named_and_left_out():
    lacking = score([0, 0, 0], [0, 0, 1], positive=1)
    pooled = meta_analysis(SITES | {"healthy": lacking}, "sensitivity")
    assert pooled.mean.estimate == meta_analysis(SITES, "sensitivity").mean.estimate
    assert pooled.each["healthy"].withheld
    assert "No interval for 'healthy'" in pooled.text()
    plots.forest(pooled, ax=Figure())


def test_the_forest_plot_draws_the_intervals():
    pooled = meta_analysis({"$a_{": SHARES["a"], **SHARES})
    axes = plots.forest(pooled, ax=Figure())
    axes.figure.draw_without_rendering()
    drawn = [list(line.get_xdata()) for line in axes.lines]
    for value in (pooled.new, pooled.mean, pooled.each["d"], SHARES["d"].pcc):
        assert [value.lower, value.estimate, value.upper] in drawn
    assert "each[b]" in pooled.summary().index


def test_a_tiny_source_does_not_squash_the_forest_plot():
    tiny = score([0, 1, 0, 1], [0.3, 0.45, 0.55, 0.7])
    pooled = meta_analysis(SITES | {"tiny": tiny}, "calibration_slope")
    axes = plots.forest(pooled, ax=Figure())
    own = pooled.observed["tiny"]
    assert max(own.estimate, pooled.new.upper) < axes.get_xlim()[1] < own.upper
    assert [1, 1] in [list(line.get_xdata()) for line in axes.lines]


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ({"a": SITES[0]}, {}, "2 to 200"),
        ({"a": SITES[0], "b": PAIRED[0]}, {}, "only evaluations"),
        (SITES, {"metric": "acu"}, "no metric"),
        (SITES, {"metric": "AUC"}, "Did you mean 'auc'"),
        (SHARES, {"metric": "auc"}, "no probabilities"),
        (SITES, {"pair": ("a", "b")}, "for comparisons"),
        (PAIRED, {"pair": ("sharp", "b")}, "no rule"),
    ],
)
def test_bad_input_is_named(results, options, message):
    with pytest.raises(InputError, match=message):
        meta_analysis(results, **options)


@pytest.mark.parametrize(
    ("name", "rules", "ends"),
    [
        ("kappa", False, (-1, 1)),
        ("brier", False, (0, 1)),
        ("expected_cost", False, (0, 2)),
        ("pcc", True, (-1, 1)),
        ("kappa", True, (-2, 2)),
    ],
)
def test_two_sources_far_apart_stay_in_the_metrics_range(name, rules, ends):
    y = np.arange(20) % 2
    good = 0.1 + 0.8 * y
    given = [{"a": good, "b": 1 - good}, {"a": 1 - good, "b": good}] if rules else [good, 1 - good]
    sources = {at: score(y, each, positive=1, costs={(1, 0): 2}) for at, each in enumerate(given)}
    pooled = meta_analysis(sources, name)
    assert pooled.new.upper == ends[1]
    for value in (pooled.mean, pooled.new, *pooled.each.values()):
        assert ends[0] <= value.lower < value.upper <= ends[1]
