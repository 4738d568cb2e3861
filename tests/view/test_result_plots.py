from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, plots, score
from bayes_pp.plots import style


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_pcc_is_the_beta_posterior_with_the_printed_interval(textbook):
    ax = plots.pcc(textbook)
    (bar,), (dot,) = drawn(ax, "interval"), drawn(ax, "estimate")
    assert list(bar.get_xdata()) == [textbook.pcc.lower, textbook.pcc.upper]
    assert list(dot.get_xdata()) == [0.74]
    assert texts(ax.texts) == ["37 of 50 correct: 0.740 [0.610, 0.846]"]
    x, height = max(ax.lines, key=lambda line: len(line.get_xdata())).get_data()
    expected = stats.beta.pdf(x, 38, 14)
    np.testing.assert_allclose(height / height.max(), expected / expected.max(), atol=0.002)


@settings(max_examples=10)
@given(st.integers(2, 3000), st.sampled_from([0, 0.02, 0.5, 0.98, 1]))
def test_any_pcc_is_finite_and_in_view(rows, share):
    truth = np.arange(rows) % 2
    result = score(truth, np.where(np.arange(rows) < share * rows, truth, 1 - truth))
    ax = plots.pcc(result, ax=Figure())
    low, high = ax.get_xlim()
    assert -0.02 < low <= result.pcc.lower < result.pcc.upper <= high < 1.02
    assert np.isfinite(max(ax.lines, key=lambda line: len(line.get_xdata())).get_ydata()).all()


def test_pcc_adds_the_model_check(sepals):
    result = evaluate(BayesianDiscriminant("lda"), *sepals, check_model=True, random_state=0)
    expected = [[value.lower, value.upper] for value in (result.pcc, result.model_pcc.pcc)]
    for shown in result, result.model_pcc:
        assert [list(bar.get_xdata()) for bar in drawn(plots.pcc(shown), "interval")] == expected


@pytest.mark.parametrize("metric", ["pcc", "log_loss"])
def test_differences_are_those_printed(comparison, metric):
    ax, pairs = plots.difference(comparison, metric=metric), comparison.differences(metric)
    bars = [list(bar.get_xdata()) for bar in drawn(ax, "interval")]
    assert bars == [[pair.lower, pair.upper] for pair in pairs]
    for caption, pair in zip(texts(ax.texts), pairs, strict=True):
        assert caption.startswith(f"{pair.name}: {' '.join(pair.cells('+'))}")
        assert caption.endswith(pair.outcome)


def test_a_chosen_pair(comparison):
    (dot,) = drawn(plots.difference(comparison, pair=("plug-in", "stacked")), "estimate")
    gap = comparison["plug-in"].pcc.estimate - comparison["stacked"].pcc.estimate
    assert dot.get_xdata()[0] == pytest.approx(gap)


def test_a_withheld_interval_is_explained_and_not_drawn():
    truth, proba = [0, 1] * 5, np.array([0.1, 0.9] * 5)
    ax = plots.difference(score(truth, {"a": proba, "b": proba}), metric="log_loss")
    assert not drawn(ax, "interval")
    assert texts(ax.texts)[1].startswith("No interval: ")


def test_confusion_counts_and_declined_rows():
    ax = plots.confusion(score(list("aaabb"), ["a", "a", "b", "b", None]))
    assert texts(ax.texts) == list("210011")
    assert texts(ax.get_xticklabels()) == ["a", "b", "(declined)"]
    np.testing.assert_allclose(ax.images[0].get_array(), [[2 / 3, 1 / 3, 0], [0, 0.5, 0.5]])


@pytest.mark.parametrize("classes", [26, 300])
def test_many_long_labels_fit_and_do_not_overlap(classes):
    truth = [f"{k:03} Pseudoscorpionida longissima var. subspecies" for k in range(classes)] * 2
    ax = plots.confusion(score(truth, np.roll(truth, 1)))
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert min(box.x0 for box in boxes) >= 0
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_shortened_names_stay_distinct():
    alike = [f"{'a' * 40}{k}{'z' * 40}" for k in range(2)]
    assert len(set(style.names(alike))) == 2
    assert style.names(["a\nb", "x" * 100]) == ["a\\nb", f"{'x' * 18}…{'x' * 17}"]


def test_calibration_band(textbook):
    ax, expected = plots.calibration(textbook), textbook.calibration
    corners = drawn(ax, "interval")[0].get_paths()[0].vertices.tolist()
    for x, rate in zip(expected.predicted, expected.observed, strict=True):
        assert [x, rate.lower] in corners and [x, rate.upper] in corners
    assert ax.get_xlabel() == "probability that the class is virginica"
    for bars, rows in zip(drawn(ax, "rows"), expected.histogram, strict=True):
        assert np.array_equal(bars.get_data().values != bars.get_data().baseline, rows > 0)


def test_the_axes_suit_a_rare_event():
    rng = np.random.default_rng(0)
    risk = np.append(rng.beta(1, 60, 3000), 0.9)
    result = score(rng.random(len(risk)) < risk, risk)
    assert result.calibration.histogram.sum() == len(risk)
    for plot in (plots.calibration, plots.net_benefit):
        assert result.calibration.predicted[-1] < plot(result).get_xlim()[1] < 0.3
    sharp = np.repeat([0.001, 0.8], [2990, 10])
    assert score(rng.random(3000) < sharp, sharp).calibration.predicted[-1] == 0.8


def test_each_rule_has_a_calibration_panel():
    chance = np.random.default_rng(0).random(200)
    rules = {name: chance**power for name, power in zip("abcd", (1, 2, 3, 4), strict=True)}
    result = score(np.arange(200) % 2, rules)
    for panel, name in zip(plots.calibration(result).child_axes, rules, strict=True):
        assert panel.get_title("left") == name
        assert list(drawn(panel, "estimate")[0].get_xdata()) == result[name].calibration.predicted


@pytest.mark.parametrize("name", ["roc", "precision_recall", "net_benefit"])
def test_a_diagnostic_curve_and_its_band(textbook, name):
    ax, curve = getattr(plots, name)(textbook), getattr(textbook, name)
    assert np.array_equal(drawn(ax, "estimate")[0].get_data(), [curve.x, curve.y])
    corners = drawn(ax, "interval")[0].get_paths()[0].vertices.tolist()
    assert all(
        [at, v.lower] in corners and [at, v.upper] in corners for at, v in curve.band.items()
    )
    with pytest.raises(InputError, match="needs probabilities"):
        getattr(plots, name)(score([0, 1], [0, 1]))


def test_learning_curve_leaves_a_gap_where_a_rule_failed(curve):
    ax = plots.learning_curve(curve)
    failing, whole = drawn(ax, "estimate")
    assert np.isnan(failing.get_ydata()).tolist() == [True, False, False]
    expected = curve.curve("predictive")
    assert list(whole.get_ydata()) == [value.estimate for value in expected]
    ends = [segment[:, 1].tolist() for segment in drawn(ax, "interval")[1].get_segments()]
    assert ends == [[value.lower, value.upper] for value in expected]


def test_labels_appear_as_typed(odd_table, odd_labels):
    rules = {name: BayesianDiscriminant("lda") for name in odd_labels}
    result = compare(rules, *odd_table, random_state=0)
    one = result[odd_labels[0]]
    for ax in [
        plots.pcc(result),
        plots.difference(result),
        plots.calibration(result),
        plots.confusion(one),
        plots.ellipses(one.classifier, *odd_table),
        plots.decision_regions(one.classifier, *odd_table),
    ]:
        ax.figure.draw_without_rendering()  # "$x_$" is an error as mathtext
        shown = " ".join(texts(ax.findobj(matplotlib.text.Text)))
        assert all(label in shown for label in odd_labels)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$a_$", "_<i>b")


def test_given_axes_are_used_and_nothing_global_changes(textbook):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3))
    before = dict(matplotlib.rcParams)
    assert plots.pcc(textbook, ax=left) is left
    assert plots.ellipses(textbook.classifier, ax=right) is right
    assert dict(matplotlib.rcParams) == before
    assert pyplot.get_fignums() == [figure.number]
    assert figure.get_size_inches().tolist() == [9, 3]


def test_an_unconverged_fit_marks_its_plots(textbook, as_sampled):
    failed = as_sampled(textbook.classifier, divergences=3)
    result = replace(textbook, diagnostics=[failed.diagnostics_])
    for ax in plots.pcc(result), plots.confusion(result), plots.ellipses(failed):
        assert ax.get_title("left").startswith("Unreliable: the sampler did not converge")


def test_wrong_input_is_named(textbook, comparison):
    for call, message in [
        (lambda: plots.pcc(0.74), "got float"),
        (lambda: plots.confusion(comparison), r"comparison\[name\]"),
        (lambda: plots.difference(textbook), "result of compare"),
        (lambda: plots.difference(comparison, metric="logloss"), "log_loss"),
        (lambda: plots.calibration(score([0, 1], [0, 1])), "only labels"),
        (lambda: plots.ellipses(textbook), "result.classifier"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert not pyplot.get_fignums()
