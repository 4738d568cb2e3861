import datetime
import json
import pickle
from pathlib import Path

import arviz
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray

from bayes_pp import BayesianDiscriminant, InputError, Prior, load

FIXTURES = Path(__file__).parent / "format_1"


def answers(classifier, X):
    return [
        classifier.predict(X).tolist(),
        classifier.predict_proba(X).tolist(),
        classifier.predict_proba_interval(X, draws=20).tolist(),
        classifier.atypicality(X).tolist(),
        classifier.describe(),
        classifier.stack_summary(),
    ]


@pytest.fixture
def saved(iris, tmp_path):
    BayesianDiscriminant("qda").fit(*iris).save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.mark.parametrize(
    ("settings", "features", "gaps"),
    [
        ({}, 3, 0),
        ({}, 3, 0.2),
        ({}, 110, 0),
        ({"model": "qda"}, 110, 0.01),
        ({"model": "lda", "prior": "reference", "rule": "plug-in"}, 1, 0),
        ({"model": "naive", "costs": {("a", "b"): 5}, "abstain_below": 0.6}, 3, 0),
        ({"prior": Prior(pd.Series(np.zeros(4)), {"a": 1, "b": 2, "c": 3})}, 3, 0),
        (
            {
                "class_prior": {"a": 0.5, "b": 0.25, "c": 0.25},
                "random_state": np.random.default_rng(),
            },
            3,
            0,
        ),
    ],
)
def test_a_loaded_model_answers_identically(gaussian_classes, tmp_path, settings, features, gaps):
    X, y = gaussian_classes(features=features, gaps=gaps)
    X = pd.DataFrame(np.c_[np.ones(len(X)), X])
    classifier = BayesianDiscriminant(**settings).fit(X, np.array(list("abc"))[y])
    classifier.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    assert answers(loaded, X[::9]) == answers(classifier, X[::9])
    assert answers(pickle.loads(pickle.dumps(loaded)), X[:2]) == answers(classifier, X[:2])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([7, 250], dtype="uint8"),
        np.array(["é/=1", ""], dtype=object),
        np.array([b"x", b"y"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[ns]"),
        np.array([datetime.date(2020, 1, 1), "never"]),
    ],
)
def test_labels_keep_their_type(gaussian_classes, tmp_path, labels):
    X, y = gaussian_classes((9, 9))
    shares = dict(zip(labels, [0.3, 0.7], strict=True))
    classifier = BayesianDiscriminant("lda", class_prior=shares, abstain_below=0).fit(X, labels[y])
    classifier.save(tmp_path / "model.nc")
    loaded = load(tmp_path / "model.nc")
    assert loaded.classes_.dtype == labels.dtype
    assert (loaded.predict(X) == classifier.predict(X)).all()


def test_a_loaded_model_takes_more_rows(saved, iris):
    X, y = iris
    twice = BayesianDiscriminant("qda").fit(X, y, sample_weight=2)
    np.testing.assert_allclose(
        load(saved).partial_fit(X, y).predict_proba(X), twice.predict_proba(X)
    )


def test_arviz_opens_the_file(saved, iris):
    means = arviz.from_netcdf(saved)["posterior"]["mu"].mean(["chain", "draw"])
    np.testing.assert_allclose(means[0], iris[0][:50].mean(axis=0), atol=0.01)


def test_a_wide_model_holds_no_training_row(gaussian_classes, tmp_path):
    X, y = gaussian_classes(features=110)
    BayesianDiscriminant("qda").fit(X, y).save(tmp_path / "model.nc")
    stored = xarray.load_datatree(tmp_path / "model.nc")["bayes_pp"]
    axes, means = (stored[f"statistics_.{name}"].values for name in ("axes", "means"))
    for candidates in (axes, axes + means[y]):
        assert abs(candidates[:, None] - X).max(axis=2).min() > 0.1


def test_damaged_and_foreign_files_are_refused(saved, tmp_path):
    content, other = saved.read_bytes(), tmp_path / "other.nc"
    scatter = load(saved).statistics_.scatter.tobytes()[:8]
    flipped = content.replace(scatter, bytes([scatter[0] ^ 1]) + scatter[1:])
    for bad in (b"", content[: len(content) // 2], flipped, b"a,b\n1,2\n", pickle.dumps([1])):
        other.write_bytes(bad)
        with pytest.raises(InputError, match="damaged, cut short, or not a saved"):
            load(other)
    xarray.Dataset({"x": ("i", [1])}).to_netcdf(other, engine="h5netcdf")
    with pytest.raises(InputError, match="netCDF, but not a saved"):
        load(other)
    with pytest.raises(InputError, match="no model file"):
        load(tmp_path / "absent.nc")


def test_a_newer_format_asks_for_an_upgrade(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["bayes_pp_format"] = 2
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        load(saved)


def test_a_full_disk_leaves_the_old_file_whole(saved, iris, monkeypatch):
    before, write = saved.read_bytes(), Path.write_bytes

    def fill_up(path, content):
        write(path, content[:100])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        BayesianDiscriminant("lda").fit(*iris).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("name", ["stacked", "own_prior", "wide", "nuts"])
def test_format_1_keeps_opening(name):
    """These files stand for users' saved models: never write them again."""
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    classifier = load(FIXTURES / f"{name}.nc")
    rows = pd.DataFrame(expected["rows"], columns=classifier.columns_, dtype=float)
    assert classifier.predict(rows).tolist() == expected["labels"]
    np.testing.assert_allclose(classifier.predict_proba(rows), expected["probabilities"], atol=1e-9)
    np.testing.assert_allclose(classifier.atypicality(rows), expected["atypicality"], atol=1e-9)
