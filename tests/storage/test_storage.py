import datetime
import json
import pickle
import subprocess
import sys
from pathlib import Path

import arviz
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray

from bayes_pp import BayesianDiscriminant, InputError, Prior, load
from bayes_pp.core.state import PARTS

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
        np.array(["é/=1", "-"], dtype=object),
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
    (wide, *_) = (node for node in stored.children.values() if "axes" in node)
    axes, means = wide["axes"].values, wide["means"].values
    for candidates in (axes, axes + means[y]):
        assert abs(candidates[:, None] - X).max(axis=2).min() > 0.1


def test_damaged_and_foreign_files_are_refused(saved, tmp_path):
    content, other = saved.read_bytes(), tmp_path / "other.nc"
    scatter = load(saved).fitted_.statistics.scatter.tobytes()[:8]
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
        file.attrs["bayes_pp_format"] = 3
    with pytest.raises(InputError, match=r"format version 3.*Upgrade"):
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
def test_format_1_keeps_opening(name, tmp_path):
    """These files stand for users' saved models: never write them again."""
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    classifier = load(FIXTURES / f"{name}.nc")
    rows = pd.DataFrame(expected["rows"], columns=classifier.fitted_.schema.names, dtype=float)
    assert classifier.predict(rows).tolist() == expected["labels"]
    np.testing.assert_allclose(classifier.predict_proba(rows), expected["probabilities"], atol=1e-9)
    np.testing.assert_allclose(classifier.atypicality(rows), expected["atypicality"], atol=1e-9)
    lower, upper = np.moveaxis(classifier.predict_proba_interval(rows), -1, 0)
    assert (lower - 1e-9 <= expected["probabilities"]).all()
    assert (expected["probabilities"] <= upper + 1e-9).all()
    assert "class_label" in classifier.sample_posterior(10, 2)["posterior"]["mu"].dims
    classifier.save(tmp_path / "again.nc")
    assert answers(load(tmp_path / "again.nc"), rows) == answers(classifier, rows)


def test_format_1_takes_more_rows(iris):
    classifier = load(FIXTURES / "own_prior.nc")
    before = classifier.fitted_.statistics
    new = pd.DataFrame(iris[0][:7, :2], columns=classifier.feature_names_in_)
    after = classifier.partial_fit(new, ["setosa"] * 7).fitted_.statistics
    np.testing.assert_allclose(after.counts - before.counts, [7, 0, 0])
    total = before.counts[0] * before.means[0] + new.sum().to_numpy()
    np.testing.assert_allclose(after.means[0], total / after.counts[0])


def test_a_file_does_not_depend_on_the_constants_of_its_release(iris, tmp_path, monkeypatch):
    classifier = BayesianDiscriminant().fit(*iris)
    classifier.save(tmp_path / "model.nc")
    expected = classifier.predict_proba(iris[0])
    for name in ("MEAN_WEIGHT", "CLASS_COUNT"):
        monkeypatch.setattr(f"bayes_pp.densities.gaussian.shrinkage.{name}", 5.0)
    assert (load(tmp_path / "model.nc").predict_proba(iris[0]) == expected).all()


def test_a_model_saved_again_is_never_read_stale(saved, iris):
    with xarray.open_datatree(saved, engine="h5netcdf"):
        load(saved)
        BayesianDiscriminant("naive").fit(*iris).save(saved)
        assert load(saved).model_ == "naive"


DAMAGE = """
import sys, pathlib, numpy, bayes_pp
source, other = map(pathlib.Path, sys.argv[1:])
content, rows = source.read_bytes(), numpy.full((1, bayes_pp.load(source).n_features_in_), 4.0)
expected, refused = bayes_pp.load(source).predict_proba(rows), 0
for start in range(0, len(content), 512):
    other.write_bytes(content[:start] + bytes(len(content[start:][:512])) + content[start + 512:])
    try:
        assert (bayes_pp.load(other).predict_proba(rows) == expected).all(), start
    except bayes_pp.InputError:
        refused += 1
assert refused > 10
"""


@pytest.mark.parametrize("version", [1, 2])
def test_damage_to_any_block_is_refused_or_harmless(iris, tmp_path, version):
    """In a process of its own, since HDF5 can spin without heeding signals."""
    BayesianDiscriminant("lda").fit(iris[0][:100, :1], iris[1][:100]).save(tmp_path / "model.nc")
    source = FIXTURES / "nuts.nc" if version == 1 else tmp_path / "model.nc"
    command = [sys.executable, "-W", "ignore", "-c", DAMAGE, source, tmp_path / "other.nc"]
    subprocess.run(command, check=True, timeout=120)


FROZEN = sorted(path.stem for path in FIXTURES.with_name("format_2").glob("*.nc"))


@pytest.mark.parametrize("name", FROZEN)
def test_format_2_keeps_opening(name):
    """These files stand for users' saved models too."""
    folder = FIXTURES.with_name("format_2")
    expected = json.loads((folder / "expected.json").read_text())[name]
    classifier = load(folder / f"{name}.nc", folder / "own.py" if name == "own" else None)
    rows = pd.DataFrame(expected["rows"], columns=classifier.feature_names_in_)
    np.testing.assert_allclose(classifier.predict_proba(rows), expected["probabilities"], atol=1e-9)
    np.testing.assert_allclose(classifier.atypicality(rows), expected["atypicality"], atol=1e-9)


def test_format_2_keeps_what_it_knows_of_labels_and_subjects():
    classifier = load(FIXTURES.with_name("format_2") / "subjects.nc")
    assert classifier.fitted_.schema.label == "grade"
    assert classifier.class_order_.tolist() == ["low", "mid", "high"]
    assert classifier.intraclass_correlation_ == pytest.approx(0.967, abs=0.001)
    assert "with 36 unlabelled rows" in classifier.describe()


def test_every_kind_of_part_has_a_frozen_file():
    states = ""
    for name in FROZEN:
        with h5py.File(FIXTURES.with_name("format_2") / f"{name}.nc") as file:
            states += str(file["bayes_pp"].attrs["state"])
    ours = [kind for kind, part in PARTS.items() if part.__module__.startswith("bayes_pp")]
    assert [kind for kind in ours if f'{{"{kind}": ' not in states] == []
    fields = {PARTS[kind].SAVED_AS.get(name, name) for kind in ours for name in PARTS[kind].STATE}
    assert [name for name in fields if f'"{name}": ' not in states] == []
