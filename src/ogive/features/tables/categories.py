"""Categories, booleans and the cycles of the calendar: a column of the matrix for each value."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.encoder import Entries
from ogive.spelling import fold, spellings_of, tidy

UNSEEN = -1
FEWEST_ROWS = 3
"""A level with fewer rows than this is pooled with the other rare ones."""

_CYCLE_LENGTHS = {"month": 12, "weekday": 7, "hour": 24}


@dataclass(frozen=True)
class Category:
    """One column per level, and a last one that rare and unseen values share.

    An empty cell is the level "". `rare` is kept to tell a rare value from an unseen one.
    """

    column: str
    levels: list[str]
    rare: list[str]

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        found = column.alias("written").value_counts()
        shown = tidy(found["written"].cast(pl.String).fill_null(""))
        found = found.with_columns(shown=shown, key=fold(shown)).sort("count", "shown")
        found = found.group_by("key").agg(pl.col("shown").last(), pl.col("count").sum()).sort("key")
        is_common = found["count"] >= FEWEST_ROWS
        levels, rare = (found["shown"].filter(kept).to_list() for kept in (is_common, ~is_common))
        return cls(column.name, levels, rare)

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.rare)

    def codes(self, column: pl.Series) -> np.ndarray:
        """Each row's position in `levels`; their count for a rare value; or UNSEEN."""
        if column.dtype == pl.Boolean:
            written, rows = pl.Series(["false", "true"]), column.cast(pl.UInt8)
        else:
            written, rows = spellings_of(column)
        code_of = np.array([self._code_of.get(text, UNSEEN) for text in [*written.to_list(), ""]])
        if len(others := np.flatnonzero(code_of[:-1] == UNSEEN)):
            code_of[others] = [
                self._folded_code_of.get(key, UNSEEN) for key in fold(written[others])
            ]
        return code_of.astype(np.int32)[rows.cast(pl.Int32).fill_null(-1).to_numpy()]

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        codes = self.codes(frame[self.column])
        if self.rare:
            codes[codes == UNSEEN] = len(self.levels)
        # With no weight of its own, an unseen value scores as the mean of the levels' weights.
        rows = np.flatnonzero(codes != UNSEEN)
        yield Entries(rows, codes[rows], 1.0)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        known = enumerate(self.levels + self.rare)
        return {text: min(code, len(self.levels)) for code, text in known}

    @cached_property
    def _folded_code_of(self) -> dict[str, int]:
        keys = fold(pl.Series(list(self._code_of), dtype=pl.String))
        return dict(zip(keys, self._code_of.values(), strict=True))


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


def _position(dates: pl.Series, part: str) -> pl.Series:
    return getattr(dates.drop_nulls().dt, part)() % _CYCLE_LENGTHS[part]
