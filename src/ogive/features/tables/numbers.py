"""Numbers: standardised, with a flag where one is missing, and bent into a curve on request."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.encoder import Entries

# Far beyond any score that matters, and far below where float32 products overflow.
_LARGEST_STANDARD_SCORE = 1e6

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
    def fit(cls, column: pl.Series, curved: bool, limits: list[float] | None = None) -> Self:
        values = present_numbers(column)
        if limits:
            values = values.clip(limits[0], limits[1])
        # Dividing first keeps the squares of huge numbers finite.
        size = np.abs(values).max() or 1.0
        shrunk = values / size
        knots = _find_knots(values) if curved else []
        mean, scale = float(shrunk.mean() * size), float(shrunk.std() * size)
        return cls(column.name, mean, scale or 1.0, column.has_nulls(), knots, limits)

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

    def standardise(self, values: np.ndarray) -> np.ndarray:
        """Standard scores, with 0 for a missing value."""
        with np.errstate(over="ignore"):
            scores = (values - self.mean) / self.scale
        scores[np.isnan(scores)] = 0
        return scores.clip(-_LARGEST_STANDARD_SCORE, _LARGEST_STANDARD_SCORE, out=scores)

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        values = as_numbers(frame[self.column])
        if span := self.knots or self.limits:
            values = values.clip(span[0], span[-1])
        is_missing = np.isnan(values)
        rows = np.flatnonzero(~is_missing)
        values = values[rows]
        yield Entries(rows, 0, self.standardise(values))
        if self.is_flagged:
            yield Entries(np.flatnonzero(is_missing), 1, 1.0)
        if self.knots:
            first = 1 + self.is_flagged
            rank = np.interp(values, self.knots, np.arange(len(self.knots)) / (len(self.knots) - 1))
            yield Entries(rows, first, (rank - 0.5) * 12**0.5)  # standardised
            for level in range(self._depth):
                n_tents = 2**level
                position = rank * n_tents
                tent = np.minimum(position.astype(np.int32), n_tents - 1)
                height = 1 - np.abs(2 * (position - tent) - 1)
                yield Entries(rows, first + n_tents + tent, height / n_tents**0.5)


def find_limits(frame: pl.DataFrame) -> Limits:
    """The range of each number that varies, widened on either side by its own length."""
    limits = {}
    for column in frame.select(pl.selectors.float()):
        if len(values := present_numbers(column)):
            low, high = float(values.min()), float(values.max())
            if low < high and math.isfinite(3 * max(-low, high)):
                limits[column.name] = [2 * low - high, 2 * high - low]
    return limits


def as_numbers(column: pl.Series) -> np.ndarray:
    """Float64, with NaN for a missing value. Dates are days since 1970."""
    if column.dtype == pl.Datetime:
        return column.dt.epoch("us").to_numpy() / 86_400e6
    return column.to_numpy()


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


def _find_knots(values: np.ndarray) -> list[float]:
    """About twice the cube root of the rows, and none where there is nothing to bend."""
    depth = min(max(round(math.log2(len(values)) / 3) + 1, 2), 5)
    knots = spread_quantiles(values, 2**depth)
    return knots.tolist() if len(knots) > 2 else []
