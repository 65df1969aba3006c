"""Categories, booleans and the cycles of the calendar: a column of the matrix for each value."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.encoder import Entries
from ogive.spelling import fold, spellings_of, tidy

# A level with fewer rows is pooled with the other rare ones, unless it is a twentieth of a table.
_FEWEST_ROWS = 3
_CYCLE_LENGTHS = {"month": 12, "weekday": 7, "hour": 24}


@dataclass(frozen=True)
class Category:
    """One column per level, and a last one that rare and unseen values share.

    An empty cell is the level "". `rare` tells a rare value from an unseen one. It holds only
    checksums, since a rare value is often somebody's name.
    """

    column: str
    levels: list[str]
    rare: np.ndarray

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        found = column.alias("written").value_counts()
        shown = tidy(found["written"].cast(pl.String).fill_null(""))
        found = found.with_columns(shown=shown, key=fold(shown)).sort("count", "shown")
        found = found.group_by("key").agg(pl.col("shown").last(), pl.col("count").sum()).sort("key")
        is_common = found["count"] >= min(_FEWEST_ROWS, len(column) / 20)
        levels = found["shown"].filter(is_common).to_list()
        return cls(column.name, levels, np.sort(_checksums(found["key"].filter(~is_common))))

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return len(self.levels) + bool(len(self.rare))

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        codes = self.codes(frame)
        # Without a pool an unseen value has no weight, which puts it amid the levels.
        rows = np.flatnonzero(codes < self.width)
        yield Entries(rows, codes[rows], 1.0)

    def codes(self, frame: pl.DataFrame) -> np.ndarray:
        """Each row's position in `levels`, or their count for any other value."""
        written, positions = _spellings(frame[self.column])
        return np.asarray(self._codes(written)[positions])

    def count_unseen(self, frame: pl.DataFrame) -> int:
        written, positions = _spellings(frame[self.column])
        is_unseen = self._codes(written) == len(self.levels)
        is_unseen[is_unseen] = ~np.isin(_checksums(fold(written.filter(is_unseen))), self.rare)
        return int(is_unseen[positions].sum())

    def _codes(self, written: pl.Series) -> np.ndarray:
        pool = len(self.levels)
        codes = np.array([self._code_of.get(text, pool) for text in written.to_list()], np.int32)
        if len(others := np.flatnonzero(codes == pool)):
            codes[others] = [self._folded_code_of.get(key, pool) for key in fold(written[others])]
        return codes

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _folded_code_of(self) -> dict[str, int]:
        return {key: code for code, key in enumerate(fold(pl.Series(self.levels, dtype=pl.String)))}


@dataclass(frozen=True)
class Cycle:
    """A date's month, weekday or hour."""

    column: str
    part: str

    @classmethod
    def fit_all(cls, column: pl.Series) -> list[Self]:
        """The cycles in which the dates differ."""
        dates = column.unique()
        parts = [part for part in _CYCLE_LENGTHS if _position(dates, part).n_unique() > 1]
        return [cls(column.name, part) for part in parts]

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return _CYCLE_LENGTHS[self.part]

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        dates = frame[self.column]
        rows = np.flatnonzero(dates.is_not_null().to_numpy())
        yield Entries(rows, _position(dates, self.part).to_numpy().astype(np.int32), 1.0)


def _spellings(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct cells, with "" for an empty one, and each row's position among them."""
    if column.dtype == pl.Boolean:
        written, positions = pl.Series(["false", "true"]), column
    else:
        written, positions = spellings_of(column)
    if column.has_nulls():
        positions = positions.cast(pl.Int32).fill_null(len(written))
        written = pl.concat([written, pl.Series([""])])
    return written, positions.to_numpy().astype(np.intp)


def _checksums(keys: pl.Series) -> np.ndarray:
    return np.array([zlib.crc32(key.encode()) for key in keys.to_list()], np.uint32)


def _position(dates: pl.Series, part: str) -> pl.Series:
    return getattr(dates.drop_nulls().dt, part)() % _CYCLE_LENGTHS[part]
