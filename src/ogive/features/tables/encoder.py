"""What every way of encoding a column offers."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl


class Entries(NamedTuple):
    """Some cells of a matrix. A single column or value stands for all the rows."""

    rows: np.ndarray
    columns: np.ndarray | int
    values: np.ndarray | float


class Encoder(Protocol):
    """A dataclass whose fields are arrays or what JSON can hold."""

    @property
    def columns(self) -> list[str]:
        """The table's columns that it reads."""

    @property
    def width(self) -> int:
        """How many columns of the matrix it fills."""

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        """Its entries, each cell at most once, with its own columns numbered from zero."""
