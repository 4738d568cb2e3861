"""Every kind of density is held to the one contract."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_pp import BayesianDiscriminant, load
from bayes_pp.core.density import Density, normalise
from bayes_pp.core.observations import NO_BOUNDS, Observations
from bayes_pp.core.state import PARTS
from bayes_pp.stacking import constants, members
from bayes_pp.storage.encoding import Archive


@dataclass(frozen=True)
class Laplace(Density, kind="laplace"):
    """The example of docs/architecture.md, which counts censored values as missing."""

    STATE = {"centres": ("class_label", "feature"), "scales": ("feature",)}

    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, rows):
        X = rows.at_limits
        centres = np.array([np.nanmedian(X[rows.y == k], axis=0) for k in range(len(rows.labels))])
        return cls(
            centres, np.nanmean(abs(X - centres[rows.y]), axis=0) + 0.1 * np.nanstd(X, axis=0)
        )

    @property
    def shape(self):
        return 1, *self.centres.shape

    def log_density(self, rows, plug_in=False):
        return -np.nansum(abs(rows.X - self.centres[:, None]) / self.scales, axis=2)[None]

    def simulate(self, labels, rng):
        return rng.laplace(self.centres[labels], self.scales)

    def describe(self):
        return [{"kind": "pointed classes"}]


def table(rows=90):
    rng, y = np.random.default_rng(0), np.arange(rows) % 3
    X = rng.normal(size=(rows, 4)) + 1.5 * np.eye(4)[y] + y[:, None]
    frame = pd.DataFrame(X, columns=list("abcd")).assign(b=np.exp(X[:, 1]))
    frame["site"] = pd.Categorical((y + (rng.random(rows) < 0.3)) % 3)
    frame["smoker"] = rng.random(rows) < 0.2 + 0.3 * y
    return frame, y


def nested(part):
    """A saved part, and all those inside it."""
    if isinstance(part, tuple):
        return [one for each in part for one in nested(each)]
    inside = [one for name in getattr(part, "STATE", ()) for one in nested(getattr(part, name))]
    return [part, *inside] if isinstance(part, Density) else inside


@pytest.fixture(scope="module")
def stack():
    """With every member kept, a new kind among them, and a feature that one class lacks."""
    frame, y = table()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "DROPPED", 0)
        patch.setattr(members, "FLEXIBLE", [*members.FLEXIBLE, lambda data: Laplace.fit(data.rows)])
        return BayesianDiscriminant().fit(frame, y)


@pytest.fixture(scope="module")
def densities(stack):
    frame, y = table()
    lacking = BayesianDiscriminant("qda").fit(frame.assign(d=frame.d.where(y > 0)), y)
    sampled = load(Path(__file__).parents[1] / "storage" / "format_1" / "nuts.nc")
    frozen = Path(__file__).parents[1] / "storage" / "format_2"
    own = load(frozen / "own.nc", model=frozen / "own.py")
    fits = stack, lacking, sampled, own, load(frozen / "unlabelled.nc")
    found = [one for fit in fits for one in nested(fit.fitted_.stack.density)]
    forest = next(one for one in found if one.KIND == "forest")
    return {one.KIND: one for one in reversed([*found, forest.marginal(np.array([0, 1, 2]))])}


KINDS = [
    *("categorical", "forest", "gaussians", "indicators", "laplace", "marginal", "mixture"),
    *("own", "product", "sampled", "semi_supervised", "subset", "together", "unshown", "warp"),
]


@pytest.fixture(params=KINDS)
def density(request, densities):
    return densities[request.param]


def simulated(density, each=40):
    labels = np.arange(density.shape[1]).repeat(each)
    X = density.simulate(np.tile(labels, (2, 1)), np.random.default_rng(1))
    assert X.shape == (2, len(labels), density.shape[2])
    return Observations(X[0]), labels


def probabilities(density, rows):
    return normalise(density.log_density(rows), np.ones((density.shape[1], 1)))


def test_every_kind_is_listed():
    kinds = {kind for kind, part in PARTS.items() if issubclass(part, Density)}
    assert kinds <= set(KINDS)


def test_shapes_agree(density):
    rows, _ = simulated(density)
    for answer in (
        density.log_density(rows),
        density.log_density(rows, True),
        density.variance(rows),
    ):
        assert answer.shape == (*density.shape[:2], len(rows))
        assert np.isfinite(answer).all()
    assert density.variance(rows).min() >= 0
    assert len([one["kind"] for one in density.describe()]) == density.shape[0]


def test_likelihood_draws_have_a_shape_and_ignore_the_other_rows(density):
    rows = simulated(density)[0].take(slice(4))
    assigned = np.broadcast_to(np.arange(3)[:, None, None] == np.arange(30) % 3, (3, 4, 30))
    logs = density.log_ratio_draws(rows, assigned, np.random.default_rng(0))
    alone = density.log_ratio_draws(rows.take(slice(1)), assigned[:, :1], np.random.default_rng(0))
    assert logs.shape == assigned.shape
    assert np.isfinite(logs).all()
    np.testing.assert_allclose(alone, logs[:, :1], atol=1e-6)


def test_simulated_rows_point_to_their_class(density):
    rows, labels = simulated(density)
    assert probabilities(density, rows)[0, labels, np.arange(len(rows))].mean() > 1.2 / 3


def test_a_row_with_nothing_known_says_nothing(density):
    nothing = Observations(np.full((1, density.shape[2]), np.nan))
    np.testing.assert_allclose(probabilities(density, nothing), 1 / 3, atol=1e-9)


def test_a_marginal_is_the_density_with_gaps(density):
    rows, kept = simulated(density, 4)[0], np.arange(0, density.shape[2], 2)
    hidden = rows.hiding(np.arange(density.shape[2]) % 2 == 1)
    found = probabilities(density.marginal(kept), rows.select(kept))
    np.testing.assert_allclose(found, probabilities(density, hidden), atol=1e-8)


def test_members_and_rows_stand_alone(density):
    rows = simulated(density, 4)[0]
    rows.X[::3, 0] = np.nan
    whole, last = probabilities(density, rows), np.array([density.shape[0] - 1])
    np.testing.assert_allclose(probabilities(density.take(last), rows), whole[last], atol=1e-8)
    np.testing.assert_allclose(probabilities(density, rows.take([1])), whole[..., [1]], atol=1e-8)


def test_a_range_that_holds_everything_is_a_gap(density):
    rows = simulated(density, 4)[0].hiding(np.arange(density.shape[2]) == 0)
    bounds = np.tile(NO_BOUNDS, (1, *rows.X.shape))
    bounds[1, :, 0] = 1e9
    censored = probabilities(density, Observations(rows.X, bounds=bounds))
    np.testing.assert_allclose(censored, probabilities(density, rows), atol=1e-6)


def test_tails_are_p_values_of_the_densitys_own_rows(density):
    rows, labels = simulated(density)
    tails = density.tail(rows)
    assert tails.shape == (density.shape[1], len(rows))
    assert ((tails >= 0) & (tails <= 1)).all()
    own = tails[labels, np.arange(len(rows))]
    assert 0.3 < own.mean() < 0.7 and own.mean() > tails.mean()
    assert (density.is_beyond(rows, 0.1234) == (tails < 0.1234)).all()
    np.testing.assert_allclose(density.largest_tail(rows), tails.max(axis=0))


def test_draws_of_the_likelihood_stand_alone_row_by_row(density):
    rows = simulated(density, 2)[0]
    classes = np.arange(density.shape[1])[:, None, None]
    assigned = classes == np.random.default_rng(0).integers(len(classes), size=(len(rows), 32))
    drawn = density.log_ratio_draws(rows, assigned, np.random.default_rng(1))
    assert drawn.shape == assigned.shape and np.isfinite(drawn).all()
    alone = density.log_ratio_draws(rows.take([1]), assigned[:, [1]], np.random.default_rng(1))
    np.testing.assert_allclose(alone, drawn[:, [1]], atol=1e-8)


def test_a_saved_density_gives_the_same_answers(density):
    archive = Archive()
    loaded = archive.decode(archive.encode(density, "density"))
    if density.KIND == "own":
        loaded = loaded.with_code(density.code)
    rows = simulated(density, 2)[0]
    np.testing.assert_array_equal(loaded.log_density(rows), density.log_density(rows))
    assert loaded.numbers_per_row == density.numbers_per_row > 0


def test_a_new_kind_is_stacked_saved_plotted_and_simulated(stack, tmp_path):
    from bayes_pp import plots

    frame, y = table()
    (index,) = (at for at, one in enumerate(stack.members_) if "pointed" in one["kind"])
    stack.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    assert (loaded.predict_proba(frame) == stack.predict_proba(frame)).all()
    alone = loaded.member(index)
    assert alone.score(frame, y) > 0.8
    assert plots.decision_regions(alone, frame, y, features=["a", "c"]).collections
    rows = alone.fitted_.stack.density.simulate(y[None], np.random.default_rng(0))[0]
    assert alone.score(alone.fitted_.table(rows), y) > 0.7


def test_no_subclass_or_box_summarises_fewer_than_three_rows(stack):
    parts = nested(stack.fitted_.stack.density)
    subclasses = [one.inner.statistics.counts for one in parts if one.KIND == "mixture"]
    boxes = [one.rows for one in parts if one.KIND == "forest"]
    assert np.concatenate(subclasses).min() >= 3
    assert np.concatenate(boxes).min() >= 3


@pytest.mark.parametrize("features", [1, 2])
def test_copies_within_groups_are_never_a_subclass_or_a_knot(features):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, features)) + 6 * (np.arange(40) % 4)[:, None]
    thrice = np.arange(40).repeat(3)
    fitted = BayesianDiscriminant().fit(X[thrice], y[thrice], groups=thrice)
    parts = list(nested(fitted.fitted_.stack.density))
    subclasses = [one.inner.statistics.counts for one in parts if one.KIND == "mixture"]
    forests = [one for one in parts if one.KIND == "forest"]
    assert np.concatenate(subclasses + [one.rows for one in forests]).min() >= 9
    assert not np.isin(forests[0].quantiles, X).any()
