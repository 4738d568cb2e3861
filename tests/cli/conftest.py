import json
import sys
from types import SimpleNamespace

import pytest
from sklearn.datasets import load_iris

from bayes_pp.cli import main


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        monkeypatch.setattr(sys, "argv", ["bayes-pp", *line.split(), *more])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        assert (ending.value.code or 0) == status, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in line else None)

    return run


@pytest.fixture
def iris(tmp_path):
    """Iris as a frame, and as iris.csv in the command's folder."""
    data = load_iris()
    frame = load_iris(as_frame=True).data.set_axis(["sl", "sw", "pl", "pw"], axis=1)
    frame["species"] = data.target_names[data.target]
    frame.to_csv(tmp_path / "iris.csv", index=False)
    return frame
