"""The commands' names and flags, and how every run ends."""

import dataclasses
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_pp.cli import flags, options, terminal
from bayes_pp.cli.options import (
    SWITCH,
    Columns,
    Decisions,
    Diagnosis,
    Model,
    Output,
    Reading,
    Sampler,
    Split,
    flag,
)
from bayes_pp.core.errors import InputError

app = typer.Typer(
    help="Bayes' decision rule done fully Bayesian. Try: bayes-pp evaluate iris",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(function: Callable[..., None]) -> None:
    """Register a command, spelling out each group of flags among its parameters."""
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in own.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }

    @wraps(function, assigned=("__name__", "__doc__"))
    def flat(**values: Any) -> None:
        grouped = {
            name: group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        function(**values, **grouped)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]
    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    flags.KNOWN.update(flat.__annotations__)
    app.command()(flat)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bayes-pp {version('bayes-pp')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@command
def evaluate(
    data: options.Data,
    columns: Columns,
    split: Split,
    model: Model,
    decisions: Decisions,
    output: Output,
    diagnosis: Diagnosis,
    *,
    fitted: Annotated[
        Path | None, flag("Model", "MODEL.nc", "Measure this saved fit, on all the rows.")
    ] = None,
    check_model: Annotated[
        bool, flag("Output", SWITCH, "Also the PCC that the model expects.", "--check-model")
    ] = False,
    width: options.Width = None,
    curve: options.Curve = False,
    sampler: Sampler,
    reading: Reading,
) -> None:
    """Measure a rule on held-out rows: its share correct (PCC), with a 95% interval."""
    from bayes_pp.cli.measuring import Experiment, evaluate_saved

    if fitted:
        if curve or split != Split() or sampler != Sampler() or model.prior != "auto":
            raise InputError(
                "--fitted measures the saved fit on all the rows. Leave out the flags that "
                "choose test rows or train a model."
            )
        arguments = columns, reading, model, decisions, output, diagnosis
        evaluate_saved(fitted, data, *arguments, check_model, width)
        return
    experiment = Experiment(data, columns, reading, split, model, sampler, decisions, output)
    experiment.evaluate(diagnosis, check_model, width, curve)


@command
def compare(
    data: options.Data,
    columns: Columns,
    split: Split,
    model: Model,
    decisions: Decisions,
    output: Output,
    diagnosis: Diagnosis,
    *,
    rope: options.Rope = 0.01,
    curve: options.Curve = False,
    sampler: Sampler,
    reading: Reading,
) -> None:
    """Compare rules on the same rows, with a verdict.

    By default: the textbook rule, plug-in under our prior, the predictive rule and the stacked \
model. --model lda does the same for lda. --model lda,qda,FILE.py compares those models.
    """
    from bayes_pp.cli.measuring import Experiment

    Experiment(data, columns, reading, split, model, sampler, decisions, output).compare(
        diagnosis, rope, curve
    )


@command
def score(
    predictions: Annotated[
        str, typer.Argument(metavar="PREDICTIONS", help="A table, or - for standard input.")
    ],
    *,
    truth: Annotated[str, flag("Columns", "COL", "The true labels.")],
    predicted: Annotated[
        str | None,
        flag(
            "Columns",
            "COL[,COL]",
            "Predicted labels (several columns are compared), or each class's probability.",
        ),
    ] = None,
    marker: Annotated[
        str | None, flag("Columns", "COL[,COL]", "Raw scores or grades, in place of --predicted.")
    ] = None,
    direction: Annotated[
        str, flag("Diagnosis", "higher|lower", "Which values of a marker are positive.")
    ] = "higher",
    probability_of: Annotated[
        str | None, flag("Columns", "A[,B]", "The probabilities' classes, if names do not tell.")
    ] = None,
    groups: options.Groups = None,
    no_groups: options.NoGroups = False,
    costs: options.Costs = None,
    output: Output,
    diagnosis: Diagnosis,
    rope: options.Rope = 0.01,
    width: options.Width = None,
    reading: Reading,
) -> None:
    """Measure predictions that came from anywhere, or a raw marker."""
    from bayes_pp.cli.measuring import score_file

    columns = truth, predicted, marker, probability_of, options.grouping(groups, no_groups)
    score_file(predictions, columns, reading, output, costs, diagnosis, direction, rope, width)


@command
def explain(
    data: options.Data,
    columns: Columns,
    model: Model,
    decisions: Decisions,
    output: Output,
    *,
    cv: Annotated[str, flag("Test rows", "K|loo", "Folds of the cross-validation.")] = "10",
    repeats: options.Repeats = 1,
    jobs: options.Jobs = None,
    rope: options.Rope = 0.01,
    sampler: Sampler,
    reading: Reading,
) -> None:
    """What separates the classes: each feature's worth, a shortlist, and canonical variates.

    With --model lda, also the rule as a formula.
    """
    from bayes_pp.cli.explaining import explain_table

    split = Split(cv=cv, repeats=repeats, jobs=jobs)
    explain_table(data, columns, reading, split, model, sampler, decisions, output, rope)


@command
def fit(
    data: options.Data,
    *,
    out: Annotated[Path, flag("Output", "MODEL.nc", "Where to save the model.", "-o", "--output")],
    json: options.Json = False,
    columns: Columns,
    weights: Annotated[str | None, flag("Columns", "COL", "How often each row occurs.")] = None,
    model: Model,
    decisions: Decisions,
    sampler: Sampler,
    reading: Reading,
) -> None:
    """Fit a model to all rows and save it."""
    from bayes_pp.cli.fitting import fit_and_save

    fit_and_save(data, columns, weights, reading, model, sampler, decisions, out, json)


@command
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL.nc", help="A model that fit saved.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A table, or - for standard input.")],
    *,
    out: Annotated[
        Path | None,
        flag(
            "Output", "OUT.csv", ".csv, .tsv or .parquet; else standard output.", "-o", "--output"
        ),
    ] = None,
    intervals: Annotated[
        bool, flag("Output", SWITCH, "Add a 95% interval to each probability.", "--intervals")
    ] = False,
    explain: Annotated[
        bool,
        flag(
            "Output", SWITCH, "Add each feature's evidence, and what to measure next.", "--explain"
        ),
    ] = False,
    keep_features: Annotated[
        bool, flag("Output", SWITCH, "Copy the feature columns too.", "--keep-features")
    ] = False,
    code: Annotated[
        Path | None,
        flag(
            "Model", "FILE.py", "The file it was fitted with, if it has its own density.", "--model"
        ),
    ] = None,
    decisions: Decisions,
    features: Annotated[
        str | None, flag("Reading", "A,B", "The model's features in order, if named otherwise.")
    ] = None,
    reading: Reading,
) -> None:
    """Classify new rows: the label, each class's probability, and whether a row is atypical.

    The rows keep their order and their other columns. Decisions are as saved, unless given.
    """
    from bayes_pp.cli.predicting import predict_file

    added = intervals, explain, keep_features
    predict_file(model, code, new, features, reading, decisions, out, *added)


def main() -> None:
    """Exit with 0, or 2 for a mistake, 1 for a failure of the system, 3 if unconverged."""
    try:
        with terminal.session():
            app(prog_name="bayes-pp")  # which is quiet about a closed pipe and Ctrl-C
    except InputError as error:
        terminal.fail(str(error), 2)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        remedy = "Check the path, its permissions and the space on the disk."
        terminal.fail(f"{error.strerror or error}{place}. {remedy}", 1)
    except MemoryError:
        terminal.fail("Out of memory. Use fewer rows, features or draws.", 1)
    except Exception as error:
        # A slip in the user's own model file is their mistake; any other keeps its traceback.
        named = {Path(part) for word in sys.argv[1:] for part in [word, *re.split("[,=]", word)]}
        frames = traceback.extract_tb(error.__traceback__)
        if not (own := [frame for frame in frames if Path(frame.filename) in named]):
            raise
        place = f"{own[-1].filename}, line {own[-1].lineno}"
        terminal.fail(f"{place}: {type(error).__name__}: {error}\n  {own[-1].line}", 2)
