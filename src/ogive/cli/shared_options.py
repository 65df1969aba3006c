"""Arguments and options that several commands take."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file from `ogive train`.")]
AsJson = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Report = Annotated[Path | None, Option(metavar="PAGE.html", help="Also write a report page.")]
Threshold = Annotated[
    float | None,
    Option(metavar="P", help="Predict the second of two classes from this probability up (0.5)."),
]

_READING = {
    "sheet": Annotated[str, Option(metavar="NAME", help="The sheet of an Excel file.")],
    "encoding": Annotated[str, Option(metavar="NAME", help="A table's encoding, such as cp1250.")],
    "header": Annotated[bool, Option(help="Whether a table's first row names its columns.")],
    "decimal": Annotated[str, Option(metavar=".|,", help="A table's decimal mark.")],
    "dates": Annotated[str, Option(metavar="dmy|mdy", help="How to read 01/02/2024.")],
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options on how to read a table, which the command receives as `**reading`."""
    *own, _ = signature(command).parameters.values()
    reading = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
    ]
    command.__signature__ = signature(command).replace(parameters=own + reading)  # type: ignore[attr-defined]
    return command
