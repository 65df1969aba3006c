"""What the table reader takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.readers.tables.dates import FIRST_YEAR


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a user may say about a file. None leaves it to be judged from the file."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    categorical: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}.")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"--dates takes dmy or mdy, and not {self.dates!r}.")


class ColumnType(NamedTuple):
    """What a column holds, and how it is written.

    Attributes:
        kind: "number", "boolean", "date", "category" or "text".
        style: The decimal mark of numbers; "dmy" or "mdy" for dates; "codes" for categories that
            are numbers, and "labels" for a target's words. Empty where the cells show none.
        unit: What stands beside each number, such as "$" or "kg". Others are converted to it.
        first_year: The first of the hundred years that a date's last two digits can stand for.
    """

    kind: str
    style: str = ""
    unit: str = ""
    first_year: int = FIRST_YEAR


@dataclass(frozen=True)
class Schema:
    """What one table taught about reading the next: all its columns, and the types of some."""

    names: list[str]
    has_header: bool
    target: str | None
    types: dict[str, ColumnType]


class Cells(NamedTuple):
    """Consecutive rows as the source holds them, and the line or row number of each."""

    frame: pl.DataFrame
    places: np.ndarray

    def without(self, rows: Sequence[int] | np.ndarray) -> Cells:
        if not len(rows):
            return self
        is_kept = np.ones(len(self.places), bool)
        is_kept[rows] = False
        return Cells(self.frame.filter(is_kept), self.places[is_kept])


@dataclass(frozen=True)
class Table:
    """Typed columns, with null for a missing value.

    Attributes:
        frame: Numbers are Float64, booleans Boolean, dates Datetime, categories Enum, text String.
        places: Each row's line or row number in the source.
        cells: Every column as it was typed. Only a block of a table has them.
    """

    frame: pl.DataFrame
    places: np.ndarray
    schema: Schema
    notices: list[str] = field(default_factory=list)
    cells: pl.DataFrame | None = None

    @property
    def types(self) -> dict[str, ColumnType]:
        return self.schema.types

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, frame=self.frame[rows], places=self.places[rows], cells=None)
