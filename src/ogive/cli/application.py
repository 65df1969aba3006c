"""The subcommands, gathered. Each imports its libraries when it runs, so `--help` is quick."""

from typing import Annotated

import typer

import ogive
from ogive.cli.demo import demo
from ogive.cli.endings import CleanlyEndingGroup
from ogive.cli.model_commands import evaluate, export, predict
from ogive.cli.summary import summary
from ogive.cli.train import train

app = typer.Typer(
    cls=CleanlyEndingGroup,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (demo, train, predict, evaluate, summary, export):
    app.command()(command)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        typer.echo(f"ogive {ogive.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train a classifier on pictures or a table, and use it. To see one at work: ogive demo"""
