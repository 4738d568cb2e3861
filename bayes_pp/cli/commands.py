"""Each command is a class of its flags, whose docstring is its help."""

# ruff: noqa: RUF009  (a default declares the flag, as Typer has it)

from dataclasses import dataclass
from pathlib import Path

from bayes_pp.cli import options
from bayes_pp.cli.options import flag, positional, switch

_TABLE = "A table, or - for standard input."


@dataclass
class Evaluate(options.Width, options.Measuring):
    """Measure a rule on held-out rows: its share correct (PCC), with a 95% interval."""

    fitted: Path | None = flag("Model", "MODEL.nc", "Measure this saved fit, on all the rows.")
    check_model: bool = switch("Output", "--check-model", "Also the PCC that the model expects.")


@dataclass
class Compare(options.Rope, options.Measuring):
    """Compare rules on the same rows, with a verdict.

    By default: the textbook rule, plug-in under our prior, the predictive rule and the stacked \
model. --model lda does the same for lda. --model lda,qda,FILE.py compares those models.
    """


@dataclass
class Score(
    options.Reading,
    options.Width,
    options.Rope,
    options.Output,
    options.Costs,
    options.Diagnosis,
    options.Subjects,
):
    """Measure predictions that came from anywhere, or a raw marker."""

    predictions: str = positional("PREDICTIONS", _TABLE)
    truth: str = flag("Columns", "COL", "The true labels.", default=...)
    predicted: str | None = flag(
        "Columns",
        "COL[,COL]",
        "Predicted labels (several columns are compared), or each class's probability.",
    )
    marker: str | None = flag(
        "Columns", "COL[,COL]", "Raw scores or grades, in place of --predicted."
    )
    probability_of: str | None = flag(
        "Columns", "A[,B]", "The probabilities' classes, if names do not tell."
    )
    direction: str = flag(
        "Diagnosis", "higher|lower", "Which values of a marker are positive.", default="higher"
    )


@dataclass
class Explain(options.Rope, options.Output, options.Folds, options.Training):
    """What separates the classes: each feature's worth, a shortlist, and canonical variates.

    With --model lda, also the rule as a formula.
    """

    cv: str = flag("Test rows", "K|loo", "Folds of the cross-validation.", default="10")


@dataclass
class Fit(options.Json, options.Training):
    """Fit a model to all rows and save it."""

    out: Path = flag(
        "Output", "MODEL.nc", "Where to save the model.", "-o", "--output", default=...
    )
    weights: str | None = flag("Columns", "COL", "How often each row occurs.")


@dataclass
class Predict(options.Reading, options.Decisions):
    """Classify new rows: the label, each class's probability, and whether a row is atypical.

    The rows keep their order and their other columns. Decisions are as saved, unless given.
    """

    saved: Path = positional("MODEL.nc", "A model that fit saved.")
    new: str = positional("NEW", _TABLE)
    out: Path | None = flag(
        "Output", "OUT.csv", ".csv, .tsv or .parquet; else standard output.", "-o", "--output"
    )
    intervals: bool = switch("Output", "--intervals", "Add a 95% interval to each probability.")
    explain: bool = switch(
        "Output", "--explain", "Add each feature's evidence, and what to measure next."
    )
    keep_features: bool = switch("Output", "--keep-features", "Copy the feature columns too.")
    model: Path | None = flag(
        "Model", "FILE.py", "The file it was fitted with, if it has its own density."
    )
    features: str | None = flag(
        "Reading", "A,B", "The model's features in order, if named otherwise."
    )


# The module that runs each, in a function of the command's name.
MODULES: dict[type, str] = {
    Evaluate: "measuring",
    Compare: "measuring",
    Score: "scored",
    Explain: "explaining",
    Fit: "fitting",
    Predict: "predicting",
}
