"""Numbers: standardised, with a flag where one is missing, and bent into a curve on request."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.encoder import Entries

UNLIMITED = [-math.inf, math.inf]
_CELLS_AT_ONCE = 500_000

Limits = dict[str, list[float]]


@dataclass(frozen=True)
class Number:
    """One standardised number. A date counts as a number too, which gives its trend.

    With `knots`, the number also gets a curve that is straight between them. Its rank runs from
    0 at the first knot to 1 at the last. One tent spans all ranks, two lower tents span a half
    each, four still lower ones a quarter each, and so on (the Faber-Schauder basis). A row lies
    under one tent of each size, so the matrix stays sparse; and a low tent needs a large weight,
    so the penalty allows a broad bend before it allows a wiggle.

    A number beyond its knots, or else its `limits`, counts as the nearest one within them.
    """

    column: str
    mean: float
    scale: float
    is_flagged: bool
    knots: list[float]
    limits: list[float] | None = None

    @classmethod
    def fit_all(
        cls, frame: pl.DataFrame, columns: list[str], curved: Container[str], limits: Limits
    ) -> Iterator[Self]:
        """One for each of `columns`. Those in `curved` get knots."""
        count = _CELLS_AT_ONCE // max(len(frame), 1) + 1
        for first in range(0, len(columns), count):
            names = columns[first : first + count]
            spans = np.array([limits.get(name, UNLIMITED) for name in names])
            lines = as_lines(frame, names).clip(spans[:, :1], spans[:, 1:])
            for name, values, mean, scale, has_blanks in zip(
                names, lines, *_describe(lines), strict=True
            ):
                knots = _find_knots(values[~np.isnan(values)]) if name in curved else []
                yield cls(name, mean, scale or 1.0, has_blanks, knots, limits.get(name))

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return 1 + self.is_flagged + (2**self._depth if self.knots else 0)

    @property
    def _depth(self) -> int:
        """How many sizes of tent it takes to bend at every knot."""
        return (len(self.knots) - 2).bit_length()

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        """The flag and the curve. The first column is left to `StandardScores`."""
        if self.width == 1:
            return
        values = as_numbers(frame[self.column])
        is_missing = np.isnan(values)
        if self.is_flagged:
            yield Entries(np.flatnonzero(is_missing), 1, 1.0)
        if self.knots:
            rows, first = np.flatnonzero(~is_missing), 1 + self.is_flagged
            ranks = np.arange(len(self.knots)) / (len(self.knots) - 1)
            rank = np.interp(values[rows], self.knots, ranks)
            yield Entries(rows, first, (rank - 0.5) * 12**0.5)  # standardised
            for level in range(self._depth):
                n_tents = 2**level
                position = rank * n_tents
                tent = np.minimum(position.astype(np.int32), n_tents - 1)
                height = 1 - np.abs(2 * (position - tent) - 1)
                yield Entries(rows, first + n_tents + tent, height / n_tents**0.5)


def find_limits(frame: pl.DataFrame) -> Limits:
    """The range of each number that varies, widened on either side by its own length."""
    numbers = frame.select(pl.selectors.float())
    lows, highs = (row.to_numpy().ravel().tolist() for row in (numbers.min(), numbers.max()))
    return {
        name: [2 * low - high, 2 * high - low]
        for name, low, high in zip(numbers.columns, lows, highs, strict=True)
        if low < high and math.isfinite(3 * max(-low, high))
    }


def as_numbers(column: pl.Series) -> np.ndarray:
    """Float64, with NaN for a missing value. Dates are days since 1970."""
    if column.dtype == pl.Datetime:
        return column.dt.epoch("us").to_numpy() / 86_400e6
    return column.to_numpy()


def as_lines(frame: pl.DataFrame, names: list[str]) -> np.ndarray:
    """`as_numbers` of these columns, each a line of one array."""
    if not names:
        return np.empty((0, len(frame)))
    chosen = frame[names]
    dates = [name for name, dtype in chosen.schema.items() if isinstance(dtype, pl.Datetime)]
    if dates:
        chosen = chosen.with_columns(pl.Series(name, as_numbers(frame[name])) for name in dates)
    return chosen.to_numpy().T


def present_numbers(column: pl.Series) -> np.ndarray:
    numbers = as_numbers(column)
    return numbers[~np.isnan(numbers)] if column.has_nulls() else numbers


def spread_quantiles(values: np.ndarray, n_pieces: int) -> np.ndarray:
    """Values that cut the range into pieces. One that many rows share takes only a few of them."""
    distinct, counts = np.unique(values[:: max(len(values) // 100_000, 1)], return_counts=True)
    if len(distinct) > n_pieces + 1:
        share = np.sqrt(counts).cumsum()
        distinct = distinct[share.searchsorted(np.linspace(share[0], share[-1], n_pieces + 1))]
    return np.unique(np.append(distinct[1:-1], [values.min(), values.max()]))


def _describe(lines: np.ndarray) -> tuple[list[float], list[float], list[bool]]:
    """Each line's mean and standard deviation, and whether it has a missing value."""
    is_present = ~np.isnan(lines)
    counts, values = np.count_nonzero(is_present, axis=1), np.where(is_present, lines, 0)
    # Dividing first keeps the squares of huge numbers finite.
    sizes = np.abs(values).max(axis=1, initial=1e-300)
    values /= sizes[:, None]
    means = values.sum(axis=1) / counts
    values -= means[:, None] * is_present
    spreads = np.sqrt(np.einsum("ji,ji->j", values, values) / counts)
    return (means * sizes).tolist(), (spreads * sizes).tolist(), (counts < lines.shape[1]).tolist()


def _find_knots(values: np.ndarray) -> list[float]:
    """About twice the cube root of the rows, and none where there is nothing to bend."""
    depth = min(max(round(math.log2(len(values)) / 3) + 1, 2), 5)
    knots = spread_quantiles(values, 2**depth)
    return knots.tolist() if len(knots) > 2 else []
