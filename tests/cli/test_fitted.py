import pyreadstat
import pytest

from bayes_pp import BayesianDiscriminant, load


def test_a_saved_fit_is_measured_on_all_rows(run, iris, tmp_path):
    iris["site"] = ["north", "south", "south"] * 50
    iris[::2].to_csv("here.csv", index=False)
    other = iris[1::2].assign(sl=iris.sl + 1, pw=iris.pw + 0.3, extra=1.5).iloc[:, ::-1]
    other.to_csv("there.csv", index=False)
    run("fit here.csv --model lda -o model.nc")
    found = run("evaluate there.csv --fitted model.nc --json --report page.html").json
    assert (found["n_test"], found["n_train"]) == (75, None)
    assert found["pcc"]["estimate"] == load("model.nc").score(other, other.species) < 1
    assert "model.nc, SHA-256" in (tmp_path / "page.html").read_text()
    assert "all the rows" in run("evaluate there.csv --fitted model.nc --cv 5", status=2).err


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_model_from_python_with_numbers_for_labels(run, iris):
    iris["species"] = iris.species.factorize()[0]
    X = iris.iloc[:, :4].to_numpy()
    fitted = BayesianDiscriminant("lda").fit(X[::2], iris.species[::2])
    fitted.save("model.nc")
    iris[1::2].to_csv("there.csv", index=False)
    found = run("evaluate there.csv --fitted model.nc --positive 2 --json").json
    assert found["pcc"]["estimate"] == fitted.score(X[1::2], iris.species[1::2])
    assert found["positive"] == 2


def test_classes_may_come_as_the_codes_of_the_training_file(run, iris):
    codes, species = iris.species.factorize()
    coded = iris.assign(species=codes + 1)
    labels = {"species": dict(enumerate(species, 1))}
    pyreadstat.write_sav(coded[::2], "here.sav", variable_value_labels=labels)
    coded[1::2].to_csv("codes.csv", index=False)
    run("fit here.sav --model lda -o model.nc")
    found = run("evaluate codes.csv --fitted model.nc --json").json
    assert found["pcc"]["estimate"] == load("model.nc").score(iris[1::2], iris.species[1::2]) > 0.9
