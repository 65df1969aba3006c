"""`ogive summary`: odds ratios, standard errors and tests for the columns of a table."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ogive.cli.console import notify, showing_progress
from ogive.cli.shared_options import AsJson, reads_tables
from ogive.errors import InputError


@reads_tables
def summary(
    data: Annotated[Path, Argument(metavar="DATA", help="A CSV, TSV, Excel or Parquet table.")],
    target: Annotated[str, Option(metavar="COL", help="The outcome's column: name or position.")],
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B,A:B", help="The terms, with a colon for an interaction (all columns)."),
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Numbers that are codes. Repeat for more.")
    ] = None,
    reference: Annotated[
        list[str] | None,
        Option(metavar="COL=LEVEL", help="A category's reference level. Repeat for more."),
    ] = None,
    event: Annotated[
        str | None,
        Option("--event", "--positive", metavar="CLASS", help="The class whose odds are modelled."),
    ] = None,
    reference_class: Annotated[
        str | None, Option(metavar="CLASS", help="The class against which the others are set.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COL", help="How many times each row counts.")
    ] = None,
    offset: Annotated[str | None, Option(metavar="COL", help="Added to the log-odds.")] = None,
    robust: Annotated[bool, Option("--robust", help="Robust (sandwich) standard errors.")] = False,
    cluster: Annotated[
        str | None, Option(metavar="COL", help="Standard errors clustered by this column.")
    ] = None,
    firth: Annotated[
        bool, Option("--firth", help="Use Firth's method even without separation.")
    ] = False,
    level: Annotated[float, Option(metavar="P", help="The level of the intervals.")] = 0.95,
    as_json: AsJson = False,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Also write the terms as .csv or .parquet."),
    ] = None,
    **reading: Any,
) -> None:
    """Give each column's odds ratio, standard error and p-value."""
    from ogive.cli.results import show_json
    from ogive.workflow.output import check_table_path, write_table
    from ogive.workflow.summaries import summarize

    check_table_path(output, [data])
    with showing_progress() as progress:
        found = summarize(
            data,
            target,
            columns=columns,
            reference=dict(map(_column_and_level, reference or [])),
            event=event,
            reference_class=reference_class,
            weights=weights,
            offset=offset,
            cluster=cluster,
            errors="robust" if robust else "classical",
            method="firth" if firth else "auto",
            level=level,
            progress=progress,
            categorical=categorical,
            **reading,
        )
    if output is not None:
        write_table([found.to_frame()], output)
        notify(f"Saved {output}.")
    if as_json:
        show_json(found.to_dict())
    else:
        print(found)


def _column_and_level(text: str) -> tuple[str, str]:
    column, mark, level = text.partition("=")
    if not mark:
        raise InputError(f"--reference takes a column and a level, as in rank=4, not {text!r}.")
    return column, level
