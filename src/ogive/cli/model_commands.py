"""The commands that use a saved model: `ogive predict`, `evaluate` and `export`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ogive.cli.console import notify, showing_progress
from ogive.cli.shared_options import AsJson, ModelPath, Report, Threshold, reads_tables
from ogive.errors import InputError


@reads_tables
def predict(
    model_path: ModelPath,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT", help="Pictures, folders, tables or LIBSVM files.")
    ],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="A .csv, .tsv or .parquet file to write."),
    ] = None,
    threshold: Threshold = None,
    top: Annotated[
        int | None, Option(metavar="N", help="Only the N likeliest rows, ranked.")
    ] = None,
    rank_by: Annotated[
        str | None, Option(metavar="CLASS", help="The class that --top looks for.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to carry along. Repeat for more.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add each table row's three strongest reasons.")
    ] = False,
    sort_into: Annotated[
        Path | None, Option(metavar="DIR", help="Copy the pictures into a folder per class.")
    ] = None,
    min_confidence: Annotated[
        float | None, Option(metavar="P", help="Pictures less certain than this are unsure.")
    ] = None,
    **reading: Any,
) -> None:
    """Give every picture or row its class and probabilities."""
    from ogive.workflow.model import load
    from ogive.workflow.options import Options
    from ogive.workflow.output import check_table_path, write_table
    from ogive.workflow.prediction import Request, prediction_blocks

    output = None if output == Path("-") else output
    check_table_path(output, [model_path, *inputs])
    model = load(model_path)
    request = Request(
        threshold=threshold,
        keep=keep or (),
        top=top,
        rank_by=rank_by,
        explain=explain,
        min_confidence=min_confidence,
        sort_into=sort_into,
        reading=Options(**reading),
    )
    with showing_progress() as progress:
        blocks = prediction_blocks(model, inputs, request, progress)
        if model.kind != "pictures" and (output is not None or not sys.stdout.isatty()):
            write_table(blocks, output)
            return
        tables = list(blocks)  # The bar must be gone before rows reach the same screen.
    write_table(tables, output)
    if not any(table["prediction"].count() for table in tables):
        raise InputError("No picture could be read. Each one's note says why.")


@reads_tables
def evaluate(
    model_path: ModelPath,
    data: Annotated[Path, Argument(metavar="DATA", help="Labelled examples, as for training.")],
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of labels, if it has another name here.")
    ] = None,
    as_json: AsJson = False,
    report: Report = None,
    threshold: Threshold = None,
    **reading: Any,
) -> None:
    """Say how good a model is on labelled examples."""
    from ogive.cli.results import show_evaluation, show_json, write_report
    from ogive.workflow import evaluation
    from ogive.workflow.atomic import check_writable
    from ogive.workflow.kinds import input_for
    from ogive.workflow.model import load
    from ogive.workflow.notices import announce
    from ogive.workflow.options import Options

    check_writable(report, [model_path, data])
    model = load(model_path)
    options = Options(target=target, **reading)
    with showing_progress() as progress:
        tested = evaluation.evaluate(
            model, input_for(model.kind, data), options, threshold, progress
        )
    words = [shlex.join(["ogive", "evaluate", str(model_path), str(data)]), *options.as_arguments()]
    if threshold is not None:
        words += ["--threshold", str(threshold)]
    results = tested.results(model, command=" ".join(words))
    if report is not None:
        write_report(report, model, results, tested)
    announce(results)
    if as_json:
        context = {"classes": model.classes, "skipped": results["skipped"]}
        show_json({**tested.metrics, **context, "notices": results["notices"]})
    else:
        show_evaluation(results)


def export(
    model_path: ModelPath,
    output: Annotated[
        Path, Option("-o", "--output", metavar="MODEL.onnx", help="The file to write.")
    ],
) -> None:
    """Write a pixel model as ONNX."""
    from ogive.workflow.atomic import check_writable
    from ogive.workflow.export import to_onnx
    from ogive.workflow.model import load

    check_writable(output, [model_path])
    to_onnx(load(model_path), output)
    notify(f"Saved {output}.")
