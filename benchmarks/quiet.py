"""Whether the door lets ordinary tables through: `python -m benchmarks.quiet`.

Every data set of the panels is judged as a data frame: as it comes, shuffled, sorted by class, and
sorted by each of up to five of its measurements. Whatever is asked or left out is printed.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from bayes_pp.classifier.features import frame_cells, judge_frame
from benchmarks import panel

NAMES = [*panel.NUMERIC, *panel.MIXED, *panel.NUMERIC_DEVELOPMENT, *panel.MIXED_DEVELOPMENT]


def orders(X, y):
    rng = np.random.default_rng(0)
    yield "as given", np.arange(len(y))
    yield "shuffled", rng.permutation(len(y))
    yield "by class", np.argsort(y, kind="stable")
    measurements = X.select_dtypes("number").columns
    for name in measurements[:: len(measurements) // 5 + 1]:
        yield f"by {name}", np.argsort(X[name].to_numpy(), kind="stable")


def findings(X, y):
    roles = judge_frame(frame_cells(X), y, list(range(y.max() + 1)), None)
    yield from (f"left out {name!r} ({why})" for name, why in roles.left_out.items())
    yield from (f"STOPS: {text}" for text in [roles.groups_question, *roles.questions] if text)
    if roles.groups_notice:
        yield f"groups by {roles.subject!r}"


def main():
    tables = 0
    for name in NAMES:
        X, y = panel.data(name)
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(X).add_prefix("x")
        found = defaultdict(list)
        every_order = dict(orders(X, y))
        for order, rows in every_order.items():
            for finding in findings(X.iloc[rows], y[rows]):
                found[finding].append(order)
        for finding, seen in found.items():
            print(f"{name}, {'always' if len(seen) == len(every_order) else seen}: {finding}")
        tables += len(every_order)
    print(f"{len(NAMES)} data sets in {tables} orders")


if __name__ == "__main__":
    main()
