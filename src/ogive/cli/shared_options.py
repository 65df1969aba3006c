"""Arguments and options that several commands take."""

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
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of an Excel file.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="A text table's encoding, such as cp1250.")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table's first row names columns.")
]
Decimal = Annotated[str | None, Option(metavar=".|,", help="A table's decimal mark.")]
Dates = Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 01/02/2024.")]
