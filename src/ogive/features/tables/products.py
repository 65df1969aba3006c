"""Products of two columns, which let the effect of one depend on the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ogive.features.tables.categories import Category
from ogive.features.tables.encoder import Entries
from ogive.features.tables.numbers import as_numbers, present_numbers, spread_quantiles

_SMALLEST_SHARE = 0.03
_RANK_PIECES = 8


@dataclass(frozen=True)
class Products:
    """Products of centred factors, each from a different column.

    A number gives two factors: its rank, and the rank's distance from the middle. Both are
    bounded, so an outlier cannot blow a product up. A category gives one for each common value.

    Attributes:
        knots: For each number, the values at evenly spaced ranks.
        levels: For each category, its common values.
        centres: Each factor's mean.
        scales: What each factor is multiplied by.
        pairs: Each product's two factors, in an array of shape (products, 2).
    """

    knots: dict[str, list[float]]
    levels: dict[str, list[str]]
    centres: np.ndarray
    scales: np.ndarray
    pairs: np.ndarray

    @classmethod
    def fit(cls, frame: pl.DataFrame, sizes: dict[str, float]) -> Self:
        """All products of these columns, whose factors together get a spread of `sizes`."""
        knots, levels = {}, {}
        for column in frame[list(sizes)]:
            if column.dtype in (pl.Float64, pl.Datetime):
                knots[column.name] = spread_quantiles(
                    present_numbers(column), _RANK_PIECES
                ).tolist()
            else:
                levels[column.name] = _common_levels(column)
        empty = np.zeros(0)
        raw = cls(knots, levels, empty, empty, empty)
        factors, owners = raw._raw_factors(frame), raw._owners
        variances = np.nanvar(factors, axis=1)
        wanted = np.array([sizes[name] for name in raw.columns])[owners]
        scales = wanted / np.sqrt(np.bincount(owners, variances)[owners] + 1e-12)
        pairs = np.argwhere((owners[:, None] < owners) & (np.outer(variances, variances) > 0))
        return cls(knots, levels, np.nanmean(factors, axis=1), scales, pairs)

    def keep(self, products: np.ndarray) -> Self:
        """Only these products, and only the columns that they read."""
        pairs = self.pairs[products]
        names = {self.columns[position] for position in self._owners[pairs].flat}
        is_kept = np.isin(self._owners, self._owners[pairs])
        return type(self)(
            {name: knots for name, knots in self.knots.items() if name in names},
            {name: levels for name, levels in self.levels.items() if name in names},
            self.centres[is_kept],
            self.scales[is_kept],
            (is_kept.cumsum() - 1)[pairs],
        )

    @cached_property
    def columns(self) -> list[str]:
        return [*self.knots, *self.levels]

    @property
    def terms(self) -> list[list[int]]:
        """Each product's factors, as positions in `columns`."""
        return self._owners[self.pairs].tolist()

    @property
    def width(self) -> int:
        return len(self.pairs)

    def encode(self, frame: pl.DataFrame) -> Iterator[Entries]:
        factors, rows = self.factors(frame), np.arange(len(frame))
        for index, (first, second) in enumerate(self.pairs):
            yield Entries(rows, index, factors[first] * factors[second])

    def factors(self, frame: pl.DataFrame) -> np.ndarray:
        """A row for each factor, with 0 for a missing number."""
        centred = self._raw_factors(frame) - self.centres[:, None]
        return np.nan_to_num(centred * self.scales[:, None], copy=False)

    @cached_property
    def _owners(self) -> np.ndarray:
        """Each factor's position in `columns`."""
        counts = [2] * len(self.knots) + [len(levels) for levels in self.levels.values()]
        return np.repeat(np.arange(len(counts)), counts)

    def _raw_factors(self, frame: pl.DataFrame) -> np.ndarray:
        factors = []
        for name, knots in self.knots.items():
            rank = np.interp(as_numbers(frame[name]), knots, np.linspace(-1, 1, len(knots)))
            factors += [rank, np.abs(rank) / 2]
        for name, levels in self.levels.items():
            codes = Category(name, levels, rare=np.zeros(0)).codes(frame)
            factors += [codes == code for code in range(len(levels))]
        return np.array(factors, float).reshape(len(factors), len(frame))


def _common_levels(column: pl.Series) -> list[str]:
    """Of just two values, one says it all."""
    category = Category.fit(column)
    shares = np.bincount(category.codes(column.to_frame())) / len(column)
    levels = category.levels[: 1 if category.width == 2 else None]
    return [level for level, share in zip(levels, shares, strict=False) if share >= _SMALLEST_SHARE]
