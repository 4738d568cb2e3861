"""Each command is a class of its flags, and inherits the groups of flags that it shares.

A command's docstring is its help.
"""

# ruff: noqa: RUF009  (a default declares the flag, as Typer has it)

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import typer

from bayes_pp.core.errors import InputError

NO_VALUE = " "  # in place of "<bool>", which suggests that a switch takes a value


def flag(panel: str, metavar: str, text: str, *names: str, default: Any = None, **more: Any) -> Any:
    return typer.Option(default, *names, metavar=metavar, help=text, rich_help_panel=panel, **more)


def switch(panel: str, name: str, text: str) -> Any:
    return flag(panel, NO_VALUE, text, name, default=False)


def positional(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text)


def values(command: Any, *groups: Any) -> dict[str, Any]:
    """A command's values of the flags in these groups."""
    return {each.name: getattr(command, each.name) for group in groups for each in fields(group)}


def given(command: Any, *groups: Any) -> dict[str, Any]:
    """Those of them that differ from their defaults."""
    return {
        name: value
        for name, value in values(command, *groups).items()
        if value != getattr(type(command), name).default
    }


@dataclass
class Subjects:
    groups: str | None = flag("Columns", "COL", "Subjects; one's rows stay on one side of a split.")
    no_groups: bool = switch(
        "Columns", "--no-groups", "Rows are independent, though an ID repeats."
    )
    weights: str | None = flag("Columns", "COL", "How many cases each row stands for.")

    @property
    def grouping(self) -> str | Literal[False] | None:
        """The library's `groups`."""
        if self.groups and self.no_groups:
            raise InputError("--groups and --no-groups contradict each other. Give one of them.")
        return False if self.no_groups else self.groups


@dataclass
class Columns:
    label: str | None = flag("Columns", "COL", "The classes, unless one column alone can be.")
    features: str | None = flag(
        "Columns", "A,B", "Only these. By default all but IDs, dates and free text."
    )
    include: str | None = flag("Columns", "A,B", "Add these to the features.")
    exclude: str | None = flag("Columns", "A,B", "Leave these out.")
    categorical: str | None = flag("Columns", "A,B", "Features whose numbers are codes.")
    classes: str | None = flag("Columns", "A,B", "Only the rows of these classes.")


@dataclass
class Reading:
    sheet: str | None = flag("Reading", "NAME", "The workbook's sheet.")
    header: bool | None = flag("Reading", NO_VALUE, "Whether the first row names the columns.")
    transpose: bool = switch("Reading", "--transpose", "Each column is a sample.")
    decimal: Literal[".", ","] | None = flag("Reading", ".|,", "The decimal mark.")
    missing: str | None = flag("Reading", "A,B", "Further codes for missing values, such as -999.")
    non_detect: str | None = flag("Reading", "A,B", "Further words for below the detection limit.")
    spellings: Literal["merge", "keep"] | None = flag(
        "Reading", "merge|keep", "What to do with values such as Oak and oak."
    )
    encoding: str | None = flag("Reading", "NAME", "Of text that is not Unicode, such as cp1251.")


@dataclass
class Model:
    model: str = flag(
        "Model",
        "M",
        "stacked, qda, lda, naive, hierarchical, student-t, or FILE.py.",
        default="stacked",
    )
    prior: str = flag("Model", "P", "auto, reference, or your own in FILE.json.", default="auto")
    inference: Literal["auto", "exact", "nuts"] = flag(
        "Model", "I", "exact, nuts, or auto: exact where it can be.", default="auto"
    )
    missing_indicators: bool = switch(
        "Model", "--missing-indicators", "Count a missing value as evidence."
    )
    seed: int = flag("Model", "N", "Seeds splits and sampling.", default=0, min=0)


@dataclass
class Unlabelled:
    unlabelled: str | None = flag(
        "Model", "FILE", "Also learn from its rows without labels. It may be DATA itself."
    )


@dataclass
class Sampler:
    draws: int | None = flag("NUTS", "N", "Draws per chain.")
    tune: int | None = flag("NUTS", "N", "Tuning steps per chain.")
    chains: int | None = flag("NUTS", "N", "Chains.")
    target_accept: float | None = flag("NUTS", "F", "Raise it against divergences.")
    sampler: str | None = flag("NUTS", "NAME=VALUE,..", "Other settings, such as maxdepth=12.")


@dataclass
class Costs:
    costs: str | None = flag(
        "Decisions", "TRUE:DECIDED=COST,..", "Decide by least cost; other errors cost 1."
    )


@dataclass
class Decisions(Costs):
    rule: Literal["predictive", "plug-in"] | None = flag(
        "Decisions", "R", "predictive (the default) or plug-in."
    )
    class_prior: str | None = flag("Decisions", "P", "estimated (the default), equal, or A=P,B=P.")
    abstain_below: float | None = flag(
        "Decisions", "P", "Decline to answer under this probability."
    )


@dataclass
class Folds:
    cv: str | None = flag("Test rows", "K|loo", "K-fold cross-validation, or leave one out.")
    repeats: int = flag("Test rows", "N", "Repeat it with N sets of folds.", default=1)
    jobs: int | None = flag("Test rows", "N", "Fits at a time. By default all cores, if that pays.")


@dataclass
class Split(Folds):
    test: str | None = flag("Test rows", "FILE", "A separate test file.")
    test_size: float | None = flag(
        "Test rows", "F", "The share or number to hold out. By default 0.5."
    )


@dataclass
class Diagnosis:
    positive: str | None = flag(
        "Diagnosis", "A[,B]", "The class to detect: adds sensitivity, PPV and more."
    )
    threshold: str | None = flag(
        "Diagnosis", "T", "Positive from here; or youden, sensitivity=P or specificity=P."
    )
    prevalence: str | None = flag("Diagnosis", "P|A=P,B=P", "Give the figures at this prevalence.")


@dataclass
class By:
    by: str | None = flag("Columns", "COL", "Also the result in each subgroup or site, pooled.")


@dataclass
class Json:
    json: bool = switch("Output", "--json", "Print one JSON object and nothing else.")


@dataclass
class Output(Json):
    full: bool = switch("Output", "--full", "Every metric and table, such as calibration.")
    report: Path | None = flag("Output", "OUT.html", "Write a self-contained page with plots.")


@dataclass
class Rope:
    rope: float = flag(
        "Output", "F", "The largest difference in PCC of no importance.", default=0.01
    )


@dataclass
class Width:
    width: float | None = flag(
        "Output", "F", "Also the test rows needed for a PCC interval this wide."
    )


@dataclass
class Training(Reading, Sampler, Decisions, Model, Subjects, Columns):
    """What every command that fits a model takes. The help lists the bases from last to first."""

    data: str = positional(
        "DATA",
        "A CSV, TSV, Excel, Parquet, SPSS, Stata or ARFF file; - for standard input; "
        "or iris, wine or breast-cancer.",
    )


@dataclass
class Measuring(Output, Diagnosis, Split, By, Unlabelled, Training):
    more: list[str] | None = typer.Argument(
        None, metavar="MORE", help="Further data sets: each is measured, and all are pooled."
    )
    learning_curve: bool = switch(
        "Output", "--learning-curve", "Also the results as the training set grows."
    )
    per_group: bool = switch("Decisions", "--per-group", "Measure one decision for each subject.")
    sets: float | None = flag("Output", "P", "Also the coverage and size of sets of classes.")


_TABLE = "A table, or - for standard input."


@dataclass
class Evaluate(Width, Measuring):
    """Measure a rule on held-out rows: its share correct (PCC), with a 95% interval."""

    fitted: Path | None = flag("Model", "MODEL.nc", "Measure this saved fit, on all the rows.")
    check_model: bool = switch("Output", "--check-model", "Also the PCC that the model expects.")


@dataclass
class Compare(Rope, Measuring):
    """Compare rules on the same rows, with a verdict.

    By default: the textbook rule, plug-in under our prior, the predictive rule and the stacked \
model. --model lda does the same for lda. --model lda,qda,FILE.py compares those models. \
With --unlabelled, each model runs without and with those rows.
    """


@dataclass
class Score(
    Reading,
    Width,
    Rope,
    Output,
    Costs,
    Diagnosis,
    By,
    Subjects,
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
class Explain(Rope, Output, Folds, Training):
    """What separates the classes: each feature's worth, a shortlist, and canonical variates.

    With --model lda, also the rule as a formula.
    """

    cv: str = flag("Test rows", "K|loo", "Folds of the cross-validation.", default="10")


@dataclass
class Fit(Json, Unlabelled, Training):
    """Fit a model to all rows and save it."""

    out: Path = flag(
        "Output", "MODEL.nc", "Where to save the model.", "-o", "--output", default=...
    )
    full: bool = switch("Output", "--full", "Also the weights of the stack's members.")


@dataclass
class SavedModel:
    saved: Path = positional("MODEL.nc", "A model that fit saved.")
    model: Path | None = flag(
        "Model", "FILE.py", "The file it was fitted with, if it has its own density."
    )
    features: str | None = flag(
        "Reading", "A,B", "The model's features in order, if named otherwise."
    )


@dataclass
class Predict(SavedModel, Reading, Decisions):
    """Classify new rows: the label, each class's probability, and whether a row is atypical.

    The rows keep their order and their other columns. Decisions are as saved, unless given.
    """

    new: str = positional("NEW", _TABLE)
    out: Path | None = flag(
        "Output", "OUT.csv", ".csv, .tsv or .parquet; else standard output.", "-o", "--output"
    )
    intervals: bool = switch("Output", "--intervals", "Add a 95% interval to each probability.")
    explain: bool = switch(
        "Output", "--explain", "Add each feature's evidence, and what to measure next."
    )
    between: str | None = flag("Output", "A,B", "Explain A against B, with their likelihood ratio.")
    sets: float | None = flag("Output", "P", "Add the classes that are not ruled out, as at 0.9.")
    groups: str | None = flag("Decisions", "COL", "Subjects; one's rows share one answer.")
    to_label: int | None = flag("Output", "N", "Only the N rows whose labels would teach the most.")
    keep_features: bool = switch("Output", "--keep-features", "Copy the feature columns too.")


@dataclass
class Prevalence(SavedModel, Reading, Output):
    """Estimate each class's share of a batch, and the share that fits no known class."""

    batch: str = positional("BATCH", _TABLE)
    by: str | None = flag("Columns", "COL", "Several batches in one file.")
    groups: str | None = flag("Columns", "COL", "Subjects; one's rows count as one.")
    seed: int = flag("Model", "N", "Seeds the sampling.", default=0, min=0)
    out: Path | None = flag(
        "Output", "OUT.csv", "Write each row's probabilities, given its batch.", "-o", "--output"
    )


# The module that runs each, in a function of the command's name.
MODULES: dict[type, str] = {
    Evaluate: "measuring",
    Compare: "measuring",
    Score: "scored",
    Explain: "explaining",
    Fit: "fitting",
    Predict: "predicting",
    Prevalence: "batches",
}
