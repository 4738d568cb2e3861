import io

import numpy as np
import pandas as pd

from bayes_pp import load


def test_explain_gives_the_shortlist_variates_and_formula(run, tmp_path):
    line = "explain iris --model lda --prior reference --cv 3"
    shown, found = run(line).out, run(f"{line} --json --report r.html").json
    assert found["shortlist"][0].startswith("petal") and found["headline"] in shown
    assert round(found["canonical"]["shares"][0]["estimate"], 4) == 0.9912
    page = (tmp_path / "r.html").read_text()
    assert all(formula in shown and formula in page for formula in found["formula"]["text"])


def test_predict_explains_each_row_and_names_the_next_measurement(run, mixed):
    X, y = mixed
    X.assign(kind=y).to_csv("mixed.csv", index=False)
    run("fit mixed.csv --label kind --model qda -o m.nc")
    rows = pd.read_csv(io.StringIO(run("predict m.nc mixed.csv --explain").out))
    evidence = rows.filter(like="evidence_")
    np.testing.assert_allclose(evidence, load("m.nc").explain(X)["evidence"], atol=1e-9)
    np.testing.assert_allclose(evidence.sum(axis=1) + rows["prior"], rows["log_odds"])
    assert (rows["likeliest"] == rows["predicted"]).all()
    assert (rows["measure_next"].notna() == X.isna().any(axis=1)).all()
    assert (rows["measure_next"][X["size"].isna() & X["site"].notna()] == "size").all()
