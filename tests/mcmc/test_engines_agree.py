import arviz as az
import numpy as np
import pytest

from bayes_pp import BayesianDiscriminant, Prior
from benchmarks.calibration import (
    BUILT_IN,
    CONJUGATE,
    LEVEL,
    TESTED_SETS,
    calibration,
    narrowed,
    p_calibrated,
)

OWN = Prior(mean=[1, 0, -1], covariance=[2, 1, 3], mean_weight=2, covariance_weight=2.5)


@pytest.mark.parametrize("prior", ["auto", "reference", OWN], ids=["auto", "reference", "own"])
@pytest.mark.parametrize("model", CONJUGATE)
def test_nuts_matches_the_exact_engine(model, prior, gaussian_classes):
    X, y = gaussian_classes(sizes=(16, 20, 30))
    weights = 1 + np.arange(len(y)) % 2
    exact = BayesianDiscriminant(model, prior, random_state=0).fit(X, y, weights)
    nuts = BayesianDiscriminant(model, prior, inference="nuts", random_state=0).fit(X, y, weights)
    assert nuts.diagnostics_.converged

    sampled, drawn = (one.sample_posterior()["posterior"].to_dataset() for one in (nuts, exact))
    assert sampled.coords.equals(drawn.coords)
    assert {n: x.dims for n, x in sampled.items()} == {n: x.dims for n, x in drawn.items()}
    for name in drawn:
        varies = drawn[name].to_numpy().std(axis=(0, 1)) > 0
        ours, theirs = (draws[name].to_numpy()[:, :, varies] for draws in (sampled, drawn))
        for level in (0.1, 0.5, 0.9):
            below = ours < np.quantile(theirs, level, axis=(0, 1))
            effective = az.ess(
                np.moveaxis(below, 2, 0).astype(float), method="mean", chain_axis=1, draw_axis=2
            )
            error = np.sqrt(level * (1 - level) * (1 / effective + 1 / 4000))
            assert (np.abs(below.mean(axis=(0, 1)) - level) < 4.5 * error).all()

    new = gaussian_classes(sizes=(16, 20, 30), gaps=0.3)[0]
    for rule in ("predictive", "plug-in"):
        ours, theirs = (one.set_params(rule=rule).predict_proba(new) for one in (nuts, exact))
        # A probability's standard deviation over the draws is under 0.25 here.
        assert (4 * 0.25 / np.sqrt(nuts.effective_draws(new)) > np.abs(ours - theirs).T).all()
    assert np.abs(nuts.atypicality(new) - exact.atypicality(new)).max() < 0.02
    bounds = [one.predict_proba_interval(new, prob=0.8) for one in (nuts, exact)]
    assert np.abs(bounds[0] - bounds[1]).mean() < 0.01


@pytest.mark.parametrize(
    ("model", "inference", "repeats"),
    [(model, "exact", 200) for model in CONJUGATE]
    + [(model, "nuts", TESTED_SETS) for model in BUILT_IN],
)
def test_simulation_based_calibration(model, inference, repeats):
    found = calibration(model, inference, repeats)
    assert p_calibrated(found) > LEVEL
    assert p_calibrated(narrowed(found, 3)) < LEVEL
    assert p_calibrated(narrowed(found, 1 / 3)) < LEVEL


def test_calibration_fails_for_a_sampler_that_counts_each_row_nine_times():
    assert p_calibrated(calibration("hierarchical", "nuts", TESTED_SETS, weight=9)) < LEVEL
