import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy import stats

from bayes_pp import BayesianDiscriminant, InputError, importance, plots
from bayes_pp.plots import regions

pytestmark = pytest.mark.filterwarnings("error")


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def vertices(ax, gid):
    paths = [path for artist in drawn(ax, gid) for path in artist.get_paths()]
    return np.concatenate([line for path in paths for line in path.to_polygons(closed_only=False)])


def inside(artist, points):
    """By the even-odd rule, since a filled contour may have holes."""
    rings = [ring for path in artist.get_paths() for ring in path.to_polygons()]
    return np.sum([Path(ring).contains_points(points) for ring in rings], axis=0) % 2 == 1


def scattered(ax, count=300):
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    return np.random.default_rng(0).uniform(low, high, (count, 2))


def with_gaps(points, pair, features):
    rows = np.full((len(points), features), np.nan)
    rows[:, pair] = points
    return rows


def without_trees(classifier):
    stack, smooth = classifier.fitted_.stack, copy.copy(classifier)
    kept = np.flatnonzero([member["model"] != "forest" for member in classifier.members_])
    weights = stack.weights[kept] / stack.weights[kept].sum()
    powers = None if stack.powers is None else stack.powers[kept]
    stack = replace(stack, density=stack.density.take(kept), weights=weights, powers=powers)
    smooth._fitted = replace(classifier.fitted_, stack=stack)
    return smooth


@pytest.mark.parametrize(
    ("model", "prior", "features"),
    [("stacked", "auto", 4), ("qda", "reference", 4), ("naive", "auto", 4), ("lda", "auto", 60)],
)
def test_boundaries_are_those_of_rows_with_the_other_features_missing(
    gaussian_classes, model, prior, features
):
    X, y = gaussian_classes((8, 25), features)
    classifier = BayesianDiscriminant(model, prior=prior, costs={(0, 1): 3}).fit(X, y)
    classifier = without_trees(classifier) if classifier.members_ else classifier
    ax = plots.decision_regions(classifier, X, y, features=[3, 1])
    assert classifier.rule == "predictive"
    assert ax.get_title("left") == f"Decision regions, from 2 of {features} features"
    for rule in "predictive", "plug-in":
        rows = with_gaps(vertices(ax, rule), [3, 1], features)
        proba = copy.copy(classifier).set_params(rule=rule).predict_proba(rows)
        np.testing.assert_allclose(proba[:, 0], 1 / 4, atol=0.005)


def test_where_trees_make_the_probability_jump_the_boundary_parts_two_decisions(gaussian_classes):
    X, y = gaussian_classes((8, 25), 4)
    classifier = BayesianDiscriminant(costs={(0, 1): 3}).fit(X, y)
    assert any(member["model"] == "forest" for member in classifier.members_)
    ax = plots.decision_regions(classifier, X, y, features=[3, 1])
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    step = (high - low) / (regions.FINE - 1)
    places = ((vertices(ax, "predictive") - low) / step).round(8)
    one, other = (
        classifier.predict(with_gaps(low + step * end(places), [3, 1], 4))
        for end in (np.floor, np.ceil)
    )
    assert len(one) > 50 and (one != other).all()


def test_regions_show_the_decisions_and_the_declined(gaussian_classes):
    X, y = gaussian_classes(features=2)
    classifier = BayesianDiscriminant("qda", class_prior="equal").fit(X, y)
    ax = plots.decision_regions(copy.copy(classifier).set_params(abstain_below=0.6), X, y)
    points = scattered(ax)
    shown = np.argmax([inside(region, points) for region in drawn(ax, "region")], axis=0)
    assert np.mean(shown == classifier.predict(points)) > 0.99
    declined = classifier.predict_proba(points).max(axis=1) < 0.6
    assert np.mean(inside(drawn(ax, "declined")[0], points) == declined) > 0.99


@pytest.mark.parametrize(("model", "cost"), [("qda", 1), ("stacked", 2)])
def test_the_band_is_where_the_interval_spans_the_threshold(gaussian_classes, model, cost):
    X, y = gaussian_classes((30, 30), 2)
    classifier = BayesianDiscriminant(model, costs={(1, 0): cost}).fit(X, y)
    ax = plots.decision_regions(classifier, X, y)
    points = scattered(ax)
    lower, upper = classifier.predict_proba_interval(points)[:, 1].T
    doubtful = (lower < 1 / (1 + cost)) & (upper > 1 / (1 + cost))
    assert 0.1 < doubtful.mean() < 0.9
    assert np.mean(inside(drawn(ax, "band")[0], points) == doubtful) > 0.97


def test_draws_from_a_sampler_give_the_same_boundary(gaussian_classes, as_sampled):
    X, y = gaussian_classes((40, 40), 3)
    exact = BayesianDiscriminant("lda").fit(X, y)
    ax = plots.decision_regions(as_sampled(exact), X, y, features=[2, 0])
    proba = exact.predict_proba(with_gaps(vertices(ax, "predictive"), [2, 0], 3))
    assert np.median(np.abs(proba - 0.5)) < 0.02


@pytest.mark.parametrize("nu", [None, 4.0])
def test_an_ellipse_holds_its_share_of_the_class(as_sampled, nu):
    rng, cov = np.random.default_rng(0), np.array([[1, 0, -8], [0, 1, 0], [-8, 0, 100]])
    y = np.arange(8000) % 2
    X = rng.multivariate_normal([0, 0, 1e6], cov, len(y)) + 30 * y[:, None]
    classifier = BayesianDiscriminant("qda").fit(X, y)
    classifier = as_sampled(classifier, nu=nu) if nu else classifier
    ax = plots.ellipses(classifier, X, y, features=[2, 0], prob=0.8)
    members = stats.multivariate_t([0, 0, 1e6], cov, nu or 1e6).rvs(20_000, rng)[:, [2, 0]]
    outline = Path(drawn(ax, "median")[0].get_xydata())
    assert outline.contains_points(members).mean() == pytest.approx(0.8, abs=0.02)
    assert sum(len(rows.get_offsets()) for rows in drawn(ax, "rows")) == 2000


def test_drawn_ellipses_scatter_as_the_posterior_does(gaussian_classes):
    X, y = gaussian_classes((10, 250), 2)
    ax = plots.ellipses(BayesianDiscriminant().fit(X, y))
    for code, lines in enumerate(drawn(ax, "draws")):
        centres = [outline[:-1].mean(axis=0) for outline in lines.get_segments()]
        ratio = np.std(centres, axis=0) / stats.sem(X[y == code])
        assert (ratio > 0.5).all() and (ratio < 2).all()


def test_the_default_features_separate_best_and_skip_a_copy():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 6)) + np.outer(y, [0, 0, 3, 0, 1.5, 0])
    X[:, 0], X[:, 3], X[:5, 4] = 1.0, X[:, 2] * 10, np.nan
    ax = plots.ellipses(BayesianDiscriminant("lda").fit(X, y), X, y)
    assert ax.get_xlabel() in ("feature 2", "feature 3")
    assert ax.get_ylabel() == "feature 4"
    assert sum(len(rows.get_offsets()) for rows in drawn(ax, "rows")) == 195


def test_26_classes_are_numbered_and_their_legend_fits(gaussian_classes):
    X, codes = gaussian_classes([6] * 26, 2)
    y = [f"{code:02} Pseudoscorpionida longissima" for code in codes]
    ax = plots.ellipses(BayesianDiscriminant("lda").fit(X, y), X, y)
    assert [text.get_text() for text in ax.texts] == [str(n) for n in range(1, 27)]
    assert ax.get_legend().get_texts()[25].get_text() == f"26: {y[-1]}"
    ax.figure.draw_without_rendering()
    assert all(ax.figure.bbox.contains(*c) for c in ax.get_legend().get_window_extent().corners())


def test_wrong_features_and_rows_are_named(textbook, sepals):
    X, y = sepals
    for options, message in [
        ({"features": ["sepal_lenght", 1]}, "Did you mean 'sepal_length'"),
        ({"features": ["sepal_length", 0]}, "two different"),
        ({"features": "sepal_length"}, "two different"),
        ({"X": X}, "both X and y"),
        ({"X": X, "y": y[:9]}, "9 values for 100 rows"),
        ({"X": X, "y": y.str.upper()}, "No label in y"),
        ({"prob": 90}, "between 0 and 1"),
    ]:
        with pytest.raises(InputError, match=message):
            plots.ellipses(textbook.classifier, **options)


@pytest.mark.parametrize(
    "columns", [["dose"], ["site"], ["site", "smokes"], ["dose", "site"], None]
)
def test_any_kinds_of_feature_are_drawn(mixed, columns):
    X, y = mixed[0][columns or mixed[0].columns], mixed[1]
    classifier = BayesianDiscriminant().fit(X, y)
    for plot in plots.canonical, plots.ellipses, plots.decision_regions:
        ax = plot(classifier, X, y)
        points = np.concatenate([rows.get_offsets() for rows in drawn(ax, "rows")])
        assert np.isfinite(points).all() and len(points) > 0.7 * len(X)
        assert plot(classifier).get_title("left") == ax.get_title("left") or columns is None


def test_a_category_is_drawn_as_bands_with_its_own_decisions(mixed):
    X, y = mixed[0][["site", "size"]].dropna(), mixed[1]
    classifier = BayesianDiscriminant("lda").fit(X, y[X.index])
    ax = plots.decision_regions(classifier, X, y[X.index])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["east", "north", "west"]
    points = np.column_stack([X["site"].cat.codes + 0.2, X["size"]])
    shown = np.argmax([inside(region, points) for region in drawn(ax, "region")], axis=0)
    assert np.mean(classifier.classes_[shown] == classifier.predict(X)) > 0.98


def test_the_canonical_plot_shows_the_transformed_rows(gaussian_classes):
    X, y = gaussian_classes((40, 40, 40, 40), 5)
    classifier = BayesianDiscriminant("lda").fit(X, y)
    ax = plots.canonical(classifier, X, y, variates=(3, 1))
    for code, (rows, outline) in enumerate(
        zip(drawn(ax, "rows"), drawn(ax, "outline"), strict=True)
    ):
        own = classifier.transform(X[y == code])[:, [2, 0]]
        np.testing.assert_allclose(rows.get_offsets(), own)
        assert 0.8 <= Path(outline.get_xydata()).contains_points(own).mean() < 1
    with pytest.raises(InputError, match="from 1 to 3"):
        plots.canonical(classifier, variates=(1, 4))


def test_the_evidence_plot_ends_at_the_log_odds(mixed):
    X, y = mixed
    why = BayesianDiscriminant("lda").fit(X, y).explain(X)
    row = int(np.flatnonzero((why["value"] != "").all("feature") & (X["dose"] == "<0.5").values)[0])
    for most in 12, 2:
        ax = plots.evidence(why, row, most=most)
        *steps, total = ax.patches
        assert steps[-1].get_x() + steps[-1].get_width() == pytest.approx(why["log_odds"][row])
        assert total.get_width() == pytest.approx(why["log_odds"][row])
    assert "dose < 0.5" in [
        label.get_text() for label in plots.evidence(why, row).get_yticklabels()
    ]


def test_the_evidence_plot_does_not_take_a_level_for_a_limit():
    X, y = pd.DataFrame({"age": ["<unknown>", ">=65 years"] * 10}), np.arange(20) // 10
    why = BayesianDiscriminant("lda").fit(X, y).explain(X[:2])
    assert plots.evidence(why, 1).get_yticklabels()[1].get_text() == "age = >=65 years"


def test_the_importance_plot_shows_the_results_figures(mixed):
    result = importance(BayesianDiscriminant("lda"), *mixed, cv=3, random_state=0)
    ax = plots.importance(result)
    assert [line.get_xdata()[0] for line in drawn(ax, "credit")] == list(result.table["credit"])
    bold = {one.get_text() for one in ax.get_yticklabels() if one.get_fontweight() == "bold"}
    assert bold == set(result.shortlist)


def test_a_character_that_the_default_font_lacks_comes_from_another(gaussian_classes):
    X, codes = gaussian_classes((9, 9), 3)
    y = np.array(["の", "b"])[codes]  # Matplotlib's STIX has it, and its DejaVu does not
    ax = plots.canonical(BayesianDiscriminant("lda").fit(X, y), X, y)
    ax.figure.draw_without_rendering()  # a missing glyph would warn
    assert len(ax.get_legend().get_texts()[1].get_fontfamily()) == 2
