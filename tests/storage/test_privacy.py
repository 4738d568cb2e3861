"""Try to read training rows back from a saved model, as docs/files.md says that one can or not."""

import numpy as np
import pandas as pd
import pytest
import xarray

from bayes_pp import BayesianDiscriminant

MEASUREMENTS = list("abcd")


def clinic(seed, rows=90):
    """The site matters, and differently in each class, so the members that see it get weight."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    north = rng.random(rows) < 0.2 + 0.6 * y
    values = rng.uniform(-2, 2, (rows, 4)) * (1 + y[:, None]) + 2 * north[:, None] + 50
    frame = pd.DataFrame(values, columns=MEASUREMENTS)
    return frame.assign(site=np.where(north, "north", "south")), y


def readable_numbers(path):
    """Every stored number, and every class mean plus or minus a line of a scatter matrix."""
    found = []
    for part in xarray.load_datatree(path)["bayes_pp"].children.values():
        found += [array.values.ravel() for array in part.data_vars.values()]
        if "scatter" in part and "means" in part:
            means = part["means"].values
            lines = part["scatter"].values.reshape(-1, 1, means.shape[1])
            found += [(means + lines).ravel(), (means - lines).ravel()]
    return np.concatenate(found)


def values_read(path, secret):
    """How many of a row's values are among those. One may be a feature's smallest or largest."""
    distances = abs(readable_numbers(path)[:, None] - np.asarray(secret, dtype=float))
    return int((distances < 1e-9).any(axis=0).sum())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.nc"


@pytest.mark.parametrize("seed", range(3))
def test_a_level_that_one_row_of_a_class_holds_does_not_give_that_row_away(path, seed):
    frame, y = clinic(seed)
    frame.loc[[0, 1, 3, 5, 7, 9, 11, 13, 15], "site"] = "east"  # row 0 alone in its class
    BayesianDiscriminant().fit(frame, y).save(path)
    assert values_read(path, frame.loc[0, MEASUREMENTS]) <= 1


def test_the_one_exception_to_a_level_that_marks_a_class_is_not_given_away(path):
    frame, y = clinic(0)
    frame["marker"] = np.where((y == 1) | (frame.index == 0), "yes", "no")
    frame["b"] += 3 * y
    BayesianDiscriminant().fit(frame, y).save(path)
    assert values_read(path, frame.loc[0, MEASUREMENTS]) <= 1


@pytest.mark.parametrize("model", ["stacked", "qda"])
@pytest.mark.parametrize("copies", [1, 4])
def test_a_level_that_one_subject_holds_is_not_stored(path, model, copies):
    frame, y = clinic(0)
    frame.loc[0, "site"] = "Mrs Smith's farm"
    subjects = np.arange(len(y)).repeat(copies)
    replicates = frame.iloc[subjects].reset_index(drop=True)
    replicates[MEASUREMENTS] += np.random.default_rng(0).normal(0, 0.01, (len(subjects), 4))
    BayesianDiscriminant(model).fit(replicates, y[subjects], groups=subjects).save(path)
    assert b"Smith" not in path.read_bytes()
    assert values_read(path, replicates.loc[: copies - 1, MEASUREMENTS].mean()) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_no_cluster_is_one_subject(path, seed):
    rng = np.random.default_rng(seed)
    subjects = np.arange(24).repeat(5)
    y = subjects % 2
    centres = rng.uniform(-1, 1, (24, 4))
    centres[:, :2] += 4 * np.array([[0, 0], [0, 1], [1, 1], [1, 0]])[np.arange(24) % 4]
    X = centres[subjects] + rng.normal(0, 0.02, (120, 4))
    BayesianDiscriminant().fit(X, y, groups=subjects).save(path)
    for subject_mean in X.reshape(24, 5, 4).mean(axis=1):
        assert values_read(path, subject_mean) == 0


def test_the_documented_leaks_are_real(path):
    """They also show that the attack above works."""
    frame, y = clinic(0)
    X = frame[MEASUREMENTS].assign(dose=(frame.index == 0) * 1.0)
    BayesianDiscriminant("qda").fit(X, y).save(path)
    assert values_read(path, X.loc[0, MEASUREMENTS]) == 4
    y[1] = 2
    BayesianDiscriminant("qda").fit(X, y).save(path)
    assert values_read(path, X.loc[1, MEASUREMENTS]) == 4


def test_a_small_table_gives_a_small_file_that_arviz_opens(path):
    import arviz

    rng = np.random.default_rng(0)
    y = np.arange(316) % 2
    X = rng.normal(size=(316, 17)) + 0.3 * y[:, None]
    BayesianDiscriminant().fit(X, y).save(path)
    assert path.stat().st_size < 1e6
    means = arviz.summary(arviz.from_netcdf(path), ["mu"], kind="stats")["mean"]
    np.testing.assert_allclose(means[:17], X[y == 0].mean(axis=0), atol=0.02)
