"""The flags that commands share, in groups. Each group is a panel of the help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bayes_pp.core.errors import InputError

SWITCH = " "  # in place of "<bool>", which suggests that the flag takes a value


def flag(panel: str, metavar: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **settings)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, Excel, Parquet, SPSS, Stata or ARFF file; - for standard input; "
        "or iris, wine or breast-cancer.",
    ),
]
Groups = Annotated[
    str | None, flag("Columns", "COL", "Subjects; one's rows stay on one side of a split.")
]
NoGroups = Annotated[
    bool, flag("Columns", SWITCH, "Rows are independent, though an ID repeats.", "--no-groups")
]
Costs = Annotated[
    str | None,
    flag("Decisions", "TRUE:DECIDED=COST,..", "Decide by least cost; other errors cost 1."),
]
Prevalence = Annotated[
    str | None, flag("Diagnosis", "P|A=P,B=P", "Give the figures at this prevalence.")
]
Rope = Annotated[float, flag("Output", "F", "The largest difference that is of no importance.")]
Width = Annotated[
    float | None, flag("Output", "F", "Also the test rows needed for a PCC interval this wide.")
]
Curve = Annotated[
    bool, flag("Output", SWITCH, "Also the results as the training set grows.", "--learning-curve")
]
Repeats = Annotated[int, flag("Test rows", "N", "Deal the folds N times.", min=1)]
Jobs = Annotated[
    int | None, flag("Test rows", "N", "Fits at a time. By default all cores, if that pays.")
]
Json = Annotated[bool, flag("Output", SWITCH, "Print one JSON object and nothing else.", "--json")]


@dataclass(frozen=True)
class Columns:
    label: Annotated[
        str | None, flag("Columns", "COL", "The classes, unless one column alone can be.")
    ] = None
    features: Annotated[
        str | None,
        flag("Columns", "A,B", "Only these. By default all but IDs, dates and free text."),
    ] = None
    include: Annotated[str | None, flag("Columns", "A,B", "Add these to the features.")] = None
    exclude: Annotated[str | None, flag("Columns", "A,B", "Leave these out.")] = None
    categorical: Annotated[
        str | None, flag("Columns", "A,B", "Features whose numbers are codes.")
    ] = None
    classes: Annotated[str | None, flag("Columns", "A,B", "Only the rows of these classes.")] = None
    groups: Groups = None
    no_groups: NoGroups = False

    def keywords(self) -> dict[str, Any]:
        """Those of `read_table`."""
        given = {name: value for name, value in vars(self).items() if name != "no_groups"}
        return given | {"groups": grouping(self.groups, self.no_groups)}


def grouping(groups: str | None, no_groups: bool) -> str | Literal[False] | None:
    if groups and no_groups:
        raise InputError("--groups and --no-groups contradict each other. Give one of them.")
    return False if no_groups else groups


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, flag("Reading", "NAME", "The workbook's sheet.")] = None
    header: Annotated[
        bool | None, flag("Reading", SWITCH, "Whether the first row names the columns.")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, flag("Reading", ".|,", "The decimal mark.")] = None
    missing: Annotated[
        str | None, flag("Reading", "A,B", "Further spellings of a gap, such as -999.")
    ] = None
    spellings: Annotated[
        Literal["merge", "keep"] | None,
        flag("Reading", "merge|keep", "What to do with values such as Oak and oak."),
    ] = None
    encoding: Annotated[
        str | None, flag("Reading", "NAME", "Of text that is not Unicode, such as cp1251.")
    ] = None


@dataclass(frozen=True)
class Model:
    model: Annotated[
        str,
        flag("Model", "M", "stacked, qda, lda, naive, hierarchical, student-t, or FILE.py."),
    ] = "stacked"
    prior: Annotated[str, flag("Model", "P", "auto, reference, or your own in FILE.json.")] = "auto"
    inference: Annotated[
        Literal["auto", "exact", "nuts"],
        flag("Model", "I", "exact, nuts, or auto: exact where it can be."),
    ] = "auto"
    missing_indicators: Annotated[
        bool, flag("Model", SWITCH, "Count a missing value as evidence.", "--missing-indicators")
    ] = False
    seed: Annotated[int, flag("Model", "N", "Seeds splits and sampling.", min=0)] = 0


@dataclass(frozen=True)
class Sampler:
    draws: Annotated[int | None, flag("NUTS", "N", "Draws per chain.")] = None
    tune: Annotated[int | None, flag("NUTS", "N", "Tuning steps per chain.")] = None
    chains: Annotated[int | None, flag("NUTS", "N", "Chains.")] = None
    target_accept: Annotated[float | None, flag("NUTS", "F", "Raise it against divergences.")] = (
        None
    )
    sampler: Annotated[
        str | None, flag("NUTS", "NAME=VALUE,..", "Other settings, such as maxdepth=12.")
    ] = None


@dataclass(frozen=True)
class Decisions:
    rule: Annotated[
        Literal["predictive", "plug-in"] | None,
        flag("Decisions", "R", "predictive (the default) or plug-in."),
    ] = None
    class_prior: Annotated[
        str | None, flag("Decisions", "P", "estimated (the default), equal, or A=P,B=P.")
    ] = None
    costs: Costs = None
    abstain_below: Annotated[
        float | None, flag("Decisions", "P", "Decline to answer under this probability.")
    ] = None


@dataclass(frozen=True)
class Split:
    test: Annotated[str | None, flag("Test rows", "FILE", "A separate test file.")] = None
    test_size: Annotated[
        float | None, flag("Test rows", "F", "The share or number to hold out. By default 0.5.")
    ] = None
    cv: Annotated[
        str | None, flag("Test rows", "K|loo", "K-fold cross-validation, or leave one out.")
    ] = None
    repeats: Repeats = 1
    jobs: Jobs = None


@dataclass(frozen=True)
class Diagnosis:
    positive: Annotated[
        str | None, flag("Diagnosis", "A", "The class to detect: adds sensitivity, PPV and more.")
    ] = None
    threshold: Annotated[
        str | None,
        flag("Diagnosis", "T", "Positive from here; or youden, sensitivity=P or specificity=P."),
    ] = None
    prevalence: Prevalence = None


@dataclass(frozen=True)
class Output:
    full: Annotated[
        bool,
        flag("Output", SWITCH, "Every metric, calibration, and the stack's weights.", "--full"),
    ] = False
    json: Json = False
    report: Annotated[
        Path | None, flag("Output", "OUT.html", "Write a self-contained page with plots.")
    ] = None
