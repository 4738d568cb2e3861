"""Each interval against SciPy, scikit-learn or plain simulation."""

import arviz as az
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn import metrics

from bayes_pp import InputError, rows_needed, score
from bayes_pp.evaluation.metrics.estimates import dirichlet_mean


def tally(right, n, **options):
    return score(np.ones(n, dtype=int), (np.arange(n) < right).astype(int), **options)


def ends(found):
    return found.lower, found.upper


def shortest(distribution):
    def width(below):
        return distribution.ppf(below + 0.95) - distribution.ppf(below)

    below = optimize.minimize_scalar(width, bounds=(0, 0.05), options={"xatol": 1e-12}).x
    return distribution.ppf([below, below + 0.95])


def calibrated(n, classes, seed=0):
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.full(classes, 0.5), n)
    return (proba.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1), proba


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 3000), st.floats(0, 1))
def test_pcc_is_the_highest_density_interval_of_its_beta(n, share):
    right = round(n * share)
    pcc = tally(right, n).pcc
    assert pcc.estimate == right / n
    assert ends(pcc) == pytest.approx(shortest(stats.beta(1 + right, 1 + n - right)), abs=1e-5)
    assert pcc.lower <= pcc.estimate <= pcc.upper
    assert pcc.lower < pcc.upper


@pytest.mark.parametrize(
    ("right", "n", "text"),
    [(37, 50, "[0.610, 0.846]"), (10, 10, "[0.762, 1.000]"), (0, 10, "[0.000, 0.238]")],
)
def test_the_interval_is_the_same_everywhere(right, n, text):
    result = tally(right, n)
    assert text in repr(result)
    assert text in result._repr_html_()
    assert result.to_dict()["pcc"] == {
        "estimate": right / n,
        "lower": result.pcc.lower,
        "upper": result.pcc.upper,
    }
    assert tuple(result.summary().loc["pcc", ["hdi95_lb", "hdi95_ub"]]) == ends(result.pcc)
    own = az.summary(result.idata, kind="stats", ci_kind="hdi", ci_prob=0.95, round_to="none")
    assert tuple(own.loc["pcc", ["hdi95_lb", "hdi95_ub"]]) == pytest.approx(
        ends(result.pcc), abs=0.002
    )


def test_a_narrow_interval_is_shown_with_more_digits():
    assert "[0.999970, 1.000000]" in tally(100_000, 100_000).headline


@pytest.mark.parametrize("classes", [2, 4])
def test_estimates_equal_scikit_learns(classes):
    truth, proba = calibrated(300, classes)
    proba = proba.round(2) + 0.001  # makes ties
    proba /= proba.sum(axis=1, keepdims=True)
    result, predicted = score(truth, proba), proba.argmax(axis=1)
    scores = proba[:, 1] if classes == 2 else proba
    expected = {
        "pcc": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "kappa": metrics.cohen_kappa_score(truth, predicted),
        "log_loss": metrics.log_loss(truth, proba),
        "brier": metrics.brier_score_loss(truth, scores),
        "auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
    }
    found = result.metrics(full=True)
    assert {name: found[name].estimate for name in expected} == pytest.approx(expected)
    assert all(each.lower < each.estimate < each.upper for each in found.values())
    by_class = metrics.precision_recall_fscore_support(truth, predicted, average=None)[:3]
    for ours, theirs in zip([result.precision, result.recall, result.f1], by_class, strict=True):
        assert [each.estimate for each in ours.values()] == pytest.approx(theirs)
    assert np.array_equal(result.confusion, metrics.confusion_matrix(truth, predicted))
    assert list(result.summary(full=True).index[:6]) == list(expected)


def test_balanced_accuracy_uses_the_harmonic_size():
    truth = np.repeat([0, 1], [90, 10])
    predicted = np.concatenate([np.zeros(90), np.arange(10) < 6]).astype(int)
    n = 4 / (1 / 90 + 1 / 10)
    result = score(truth, predicted)
    expected = shortest(stats.beta(1 + 0.8 * n, 1 + 0.2 * n))
    assert ends(result.balanced_accuracy) == pytest.approx(expected, abs=1e-5)
    assert ends(result.pcc_at({0: 0.5, 1: 0.5})) == pytest.approx(expected, abs=1e-5)
    assert ends(result.pcc_at({0: 0.9, 1: 0.1})) == pytest.approx(ends(result.pcc), abs=1e-5)
    assert result.pcc_at({0: 0.2, 1: 0.8}).estimate == pytest.approx(0.2 + 0.8 * 0.6)


def test_the_saddlepoint_follows_a_simulated_bayesian_bootstrap():
    rng = np.random.default_rng(0)
    values = rng.exponential(size=40) ** 2
    simulated = rng.dirichlet(np.ones(40), 50_000) @ values
    mass = np.array([0.025, 0.5, 0.975])
    for sign in 1, -1:
        assert dirichlet_mean(sign * values, np.ones(40))(mass) == pytest.approx(
            np.quantile(sign * simulated, mass), abs=0.05 * simulated.std()
        )


def test_unit_costs_give_the_error_rates_interval():
    result = tally(37, 50, costs={})
    assert result.expected_cost.estimate == pytest.approx(0.26)
    assert ends(result.expected_cost) == pytest.approx((1 - 0.846, 1 - 0.610), abs=0.002)


def test_log_loss_is_withheld_without_errors():
    result = score([0, 1] * 20, [[0.99, 0.01], [0.01, 0.99]] * 20)
    assert result.log_loss.estimate == pytest.approx(-np.log(0.99))
    assert result.log_loss.lower is None
    assert "fewer than 5" in " ".join(result.text(full=True).split())
    assert "log_loss" not in result.idata["posterior"]
    assert result.auc.lower < result.auc.upper == 1


def test_copies_within_a_group_add_no_evidence():
    truth, proba = calibrated(60, 3)
    once = score(truth, proba)
    copies = score(truth.repeat(7), proba.repeat(7, axis=0), groups=np.arange(60).repeat(7))
    for name, found in once.metrics(full=True).items():
        assert ends(copies.metrics(full=True)[name]) == pytest.approx(ends(found), abs=1e-5)
    for name, found in once.class_metrics().items():
        assert ends(copies.class_metrics()[name][1]) == pytest.approx(ends(found[1]), abs=1e-5)


@pytest.mark.parametrize(("width", "pcc"), [(0.1, 0.5), (0.1, 0.9), (0.05, 1.0), (0.3, 0.7)])
def test_rows_needed_is_the_fewest_that_suffice(width, pcc):
    def width_at(n):
        return np.ptp(shortest(stats.beta(1 + n * pcc, 1 + n * (1 - pcc))))

    n = rows_needed(width, pcc)
    assert width_at(n) <= width < width_at(n - 1)


@pytest.mark.parametrize("arguments", [(0,), (5,), ("wide",), (0.1, 90)])
def test_rows_needed_refuses_nonsense(arguments):
    with pytest.raises(InputError):
        rows_needed(*arguments)
