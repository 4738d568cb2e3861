import base64
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import pyplot
from sklearn.linear_model import LogisticRegression

from bayes_pp import BayesianDiscriminant, InputError, compare, evaluate, importance, score
from bayes_pp.report import pictures, write_report

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts, self.images = [], [], [], {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs
        if tag == "img":
            svg = base64.b64decode(dict(attrs)["src"].removeprefix("data:image/svg+xml;base64,"))
            self.images[dict(attrs)["alt"]] = " ".join(ElementTree.fromstring(svg).itertext())

    def handle_data(self, data):
        if "body" in self.tags and data.strip():
            self.texts.append(data.strip())

    def after(self, text):
        return self.texts[self.texts.index(text) + 1]


@pytest.fixture
def report(tmp_path):
    def write(result, **options):
        write_report(result, tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


def assert_complete(page, result):
    for section in result.sections(full=True):
        rows = section.table.rows if section.table else []
        assert {cell for row in rows for cell in row} <= set(page.texts)
        assert all(line in " ".join(page.texts) for line in section.lines)


def test_an_evaluation(report, textbook, sepals):
    before = dict(matplotlib.rcParams)
    page = report(textbook, provenance={"Data": "iris"}, X=sepals[0], y=sepals[1])
    assert_complete(page, textbook)
    assert "0.740 [0.610, 0.846]" in page.images["Posterior of the PCC"]
    assert {"Confusion matrix", "Decision regions"} < set(page.images)
    assert (page.after("Data"), page.after("Seed")) == ("iris", "7")
    assert "prior='reference'" in page.after("Rule")
    assert page.after("Versions").startswith("bayes-pp ")
    assert dict(matplotlib.rcParams) == before and not pyplot.get_fignums()


def test_a_comparison_with_a_curve(report, comparison, curve):
    page = report(comparison, curve=curve)
    assert_complete(page, comparison)
    assert curve.headline in page.texts
    assert {"Paired difference in PCC", "Learning curve, with 95% intervals"} < set(page.images)
    assert page.tags.count("details") == 6 and page.tags[-1] in ("td", "p")
    folded = next(at for at, text in enumerate(page.texts) if text.startswith("The rules disagree"))
    parts = ["The numbers", "The pictures", "Learning curve", "To repeat this run"]
    places = [*map(page.texts.index, parts), folded]
    assert comparison.headline.startswith(page.texts[1]) and places == sorted(places)


@pytest.mark.parametrize("columns", [["site", "smokes"], ["dose"], None])
def test_any_table_gets_its_pictures_and_formula(report, mixed, columns):
    X, y = mixed[0][columns or mixed[0].columns], mixed[1]
    result = evaluate(BayesianDiscriminant("lda"), X, y, random_state=0)
    page = report(result, X=X, y=y)
    assert result.classifier.coefficients().lines[0] in page.texts
    assert any(title.startswith(("Decision regions", "Class prob")) for title in page.images)
    assert ("Canonical variates" in page.images) == (columns is None)


def test_a_report_of_importance(report, mixed):
    X, y = mixed
    result = importance(BayesianDiscriminant("qda"), X, y, cv=3, random_state=0)
    page = report(result, X=X, y=y)
    assert_complete(page, result)
    assert {"What each feature is worth", "Canonical variates"} < set(page.images)
    assert "The rule as a formula" not in page.texts


def test_labels_stay_text_and_nothing_is_fetched(report, odd_table):
    X, y = odd_table
    y = y.replace("=1+1", '日本語"><script>')
    result = evaluate(BayesianDiscriminant("lda"), X, y, random_state=0)
    page = report(result, provenance={"<img src=x>": "a\x1b[0m"}, X=X, y=y)
    assert not {"script", "b", "i", "link", "a"} & set(page.tags)
    addresses = [value for name, value in page.attributes if name in ("src", "href")]
    assert addresses and all(address.startswith("data:") for address in addresses)
    for label in set(y):
        assert label in page.texts and label in page.images["Confusion matrix"]
    assert page.after("<img src=x>") == "a\\x1b[0m"


def test_an_unconverged_fit_comes_first(report, textbook, as_sampled):
    failed = as_sampled(textbook.classifier, divergences=3).diagnostics_
    page = report(replace(textbook, diagnostics=[failed]))
    assert page.texts[0].startswith("WARNING") and "3 divergences" in page.texts[1]
    assert page.after("NO") == "2 x 250"


def test_results_with_little_to_plot(report, sepals):
    X, y = sepals
    rules = {"a": BayesianDiscriminant(prior="reference"), "b": LogisticRegression()}
    for result in [
        score(["a", "b"], [None, None]),
        score([0, 1, 1], {"a": [0, 1, 0], "b": [0, 1, 0]}),
        compare(rules, X, y, test=96, random_state=0),
        evaluate(BayesianDiscriminant("lda"), X[["sepal_width"]], y, random_state=0),
    ]:
        page = report(result, X=X, y=y)
        assert result.headline in " ".join(page.texts) and "Decision regions" not in page.images


def test_a_rerun_is_identical_and_a_failure_keeps_the_old_page(tmp_path, monkeypatch):
    result, path = score([0, 1, 1], [0, 1, 0]), tmp_path / "report.html"
    write_report(result, path)
    first = path.read_bytes()
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        write_report(result, path)
    monkeypatch.setattr(pictures, "of_result", lambda result: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(result, path)
    assert path.read_bytes() == first and list(tmp_path.iterdir()) == [path]


def test_wrong_input_is_named(tmp_path, textbook, curve):
    with pytest.raises(InputError, match="got LearningCurve"):
        write_report(curve, tmp_path / "report.html")
    with pytest.raises(InputError, match="folder does not exist"):
        write_report(textbook, tmp_path / "absent" / "report.html")


def test_the_regions_say_when_the_scores_are_of_other_decisions(gaussian_classes, tmp_path):
    X, y = gaussian_classes((20, 20), 2)
    result = evaluate(BayesianDiscriminant("lda"), X, y, positive=1, threshold=0.1, random_state=0)
    write_report(result, tmp_path / "report.html", X=X, y=y)
    assert "without the threshold" in "".join(Page(tmp_path / "report.html").texts)
