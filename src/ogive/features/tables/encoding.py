"""The encoders of all a table's columns, side by side in one matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.arrays import Array
from ogive.features.protocol import State
from ogive.features.tables.categories import Category, Cycle
from ogive.features.tables.encoder import Encoder, Entries
from ogive.features.tables.numbers import Number
from ogive.features.tables.polynomial import Polynomial
from ogive.features.tables.products import Products
from ogive.features.tables.standard_scores import StandardScores
from ogive.features.tables.text import Text
from ogive.matrix.base import ranges
from ogive.matrix.threads import map_threads, stream_threads

_ENCODERS: dict[str, type] = {
    kind.__name__.lower(): kind for kind in (Number, Category, Cycle, Text, Polynomial, Products)
}
_BLOCK_ROWS = 2**13
_BLOCK_CELLS = 2**23
_ROWS_FOR_MEANS = 5000
# Up to this size a dense matrix is quicker than importing what a sparse one needs.
_SMALL_CELLS = 4_000_000


@dataclass(frozen=True)
class TableEncoding:
    """Turns typed columns into a matrix.

    Attributes:
        dropped: The reason for each column that has no encoder.
        typical: The mean of each encoded column, against which a row's reasons are told.
        emphasis: What each encoder's columns are multiplied by, to vary the penalty on them.
    """

    encoders: list[Encoder]
    dropped: dict[str, str]
    typical: np.ndarray
    emphasis: list[float]

    @classmethod
    def of(cls, encoders: list[Encoder], dropped: dict[str, str], frame: pl.DataFrame) -> Self:
        """The encoding by encoders that were fitted to `frame`."""
        encoding = cls(encoders, dropped, np.zeros(0), [1.0] * len(encoders))
        size = min(len(frame), _ROWS_FOR_MEANS)
        matrix = encoding.transform(frame.sample(size, seed=0))
        return replace(encoding, typical=np.full(size, 1 / size) @ matrix)

    def with_encoder(self, encoder: Encoder, frame: pl.DataFrame) -> Self:
        typical = np.concatenate([self.typical, self.of([encoder], {}, frame).typical])
        return type(self)([*self.encoders, encoder], self.dropped, typical, [*self.emphasis, 1.0])

    def with_emphasis(self, by_columns: dict[tuple[str, ...], float]) -> Self:
        emphasis = [by_columns.get(tuple(encoder.columns), 1.0) for encoder in self.encoders]
        return replace(self, emphasis=emphasis)

    @cached_property
    def scales(self) -> np.ndarray:
        """The emphasis on each column of the matrix."""
        return np.repeat(self.emphasis, np.diff(self.starts))

    @cached_property
    def starts(self) -> list[int]:
        """Each encoder's first column in the matrix, and then the matrix's width."""
        return [0, *accumulate(encoder.width for encoder in self.encoders)]

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for encoder in self.encoders for name in encoder.columns))

    @property
    def bent(self) -> list[str]:
        """The numbers that have a curve."""
        return [each.column for each in self.encoders if isinstance(each, Number) and each.knots]

    @property
    def is_linear(self) -> np.ndarray:
        """For each column of the matrix, whether it is there without curves and products."""
        return np.concatenate([np.arange(each.width) < _n_linear(each) for each in self.encoders])

    @cached_property
    def products(self) -> Products | None:
        return next((each for each in self.encoders if isinstance(each, Products)), None)

    @cached_property
    def _numbers(self) -> tuple[StandardScores, np.ndarray]:
        """The standard scores, and their columns in the matrix."""
        pairs = zip(self.encoders, self.starts, strict=False)
        numbers = {start: each for each, start in pairs if isinstance(each, Number)}
        return StandardScores(list(numbers.values())), np.array(list(numbers), int)

    @cached_property
    def _n_filled(self) -> int:
        return sum(_most_filled(encoder) for encoder in self.encoders)

    def transform(self, frame: pl.DataFrame) -> Array:
        """A float32 matrix: CSR if it is large and mostly zeros, and otherwise dense."""
        width = self.starts[-1]
        if len(frame) * width <= _SMALL_CELLS or width <= 3 * self._n_filled:
            return self._dense(frame)
        return self._sparse(frame)

    def state(self) -> State:
        encoders, arrays = [], {"typical": self.typical}
        for index, encoder in enumerate(self.encoders):
            settings: dict[str, Any] = {"encoder": type(encoder).__name__.lower()}
            for field in fields(encoder):  # type: ignore[arg-type]
                value = getattr(encoder, field.name)
                if isinstance(value, np.ndarray):
                    arrays[f"{index}.{field.name}"] = value
                else:
                    settings[field.name] = value
            encoders.append(settings)
        return {"encoders": encoders, "dropped": self.dropped, "emphasis": self.emphasis}, arrays

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        stored = [dict(encoder) for encoder in settings["encoders"]]
        for key in arrays.keys() - {"typical"}:
            index, name = key.split(".")
            stored[int(index)][name] = arrays[key]
        encoders = [_ENCODERS[own.pop("encoder")](**own) for own in stored]
        emphasis = settings.get("emphasis", [1.0] * len(encoders))  # Format 1 has none.
        return cls(encoders, settings["dropped"], arrays["typical"], emphasis)

    def contributions(
        self, frame: pl.DataFrame, weights: np.ndarray, outputs: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What each column adds to each row's scores, beyond what it adds to a typical row's.

        `weights` is (matrix columns, outputs). `outputs` is (rows, m): the scores to account for
        in each row, and the shape of each result. A product is shared among its factors.
        """
        weights, (scores, places) = weights * self.scales[:, None], self._numbers
        straight = weights[places][:, outputs]
        straight *= (scores.of(frame) - self.typical[places, None])[..., None]
        added = {name: np.zeros(outputs.shape) for name in self.columns}
        added |= dict(zip(scores.columns, straight, strict=True))
        weights[places] = 0
        for encoder, (start, stop) in zip(self.encoders, pairwise(self.starts), strict=True):
            if isinstance(encoder, Number) and stop == start + 1:
                continue
            own, typical = weights[start:stop], self.typical[start:stop]
            if isinstance(encoder, Polynomial | Products):
                for term, (_, index, values) in zip(
                    encoder.terms, encoder.encode(frame), strict=True
                ):
                    share = (values - typical[index])[:, None] * own[index][outputs] / len(term)
                    for factor in term:
                        added[encoder.columns[factor]] += share
                continue
            total = added[encoder.columns[0]]
            total -= (typical @ own)[outputs]
            for part in encoder.encode(frame):
                rows, columns, values = np.broadcast_arrays(*part)
                for place, products in enumerate(values * own[columns, outputs[rows].T]):
                    total[:, place] += np.bincount(rows, products, len(frame))
        return added

    def _entries(self, block: pl.DataFrame) -> Iterator[Entries]:
        """All but the standard scores."""
        for encoder, start, scale in zip(self.encoders, self.starts, self.emphasis, strict=False):
            for rows, columns, values in encoder.encode(block):
                yield Entries(rows, columns + start, values * scale)

    def _scores(self, block: pl.DataFrame) -> np.ndarray:
        """A line of standard scores for each number."""
        scores, places = self._numbers
        return scores.of(block) * self.scales[places, None]

    def _dense(self, frame: pl.DataFrame) -> np.ndarray:
        matrix = np.zeros((len(frame), self.starts[-1]), np.float32)
        n_rows = min(_BLOCK_ROWS, max(_BLOCK_CELLS // len(self.encoders), 1))

        def encode(span: slice) -> None:
            block, part = matrix[span], frame[span]
            block[:, self._numbers[1]] = self._scores(part).T
            for rows, columns, values in self._entries(part):
                block[rows, columns] = values

        map_threads(encode, ranges(len(frame), n_rows))
        return matrix

    def _sparse(self, frame: pl.DataFrame) -> Array:
        from scipy import sparse

        def encode(block: pl.DataFrame) -> Array:
            scores = self._scores(block)
            lines, rows = scores.nonzero()
            standard = Entries(rows, self._numbers[1][lines], scores[lines, rows])
            entries = (np.broadcast_arrays(*part) for part in (standard, *self._entries(block)))
            rows, columns, values = zip(*entries, strict=True)
            cells = np.concatenate(rows, dtype=np.int32), np.concatenate(columns, dtype=np.int32)
            shape = len(block), self.starts[-1]
            return sparse.csr_array((np.concatenate(values, dtype=np.float32), cells), shape)

        # A block looks each level up once, so many levels call for long blocks.
        n_rows = max(_BLOCK_ROWS, *(encoder.width for encoder in self.encoders))
        # The arrays grow in place, since stacking the blocks would hold every entry twice.
        room = len(frame) * self._n_filled
        values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
        ends, n_before = [np.zeros(1, np.int64)], 0
        for rows in stream_threads(encode, frame.iter_slices(n_rows)):
            for whole, part in (values, rows.data), (columns, rows.indices):
                if len(whole) < n_before + rows.nnz:
                    whole.resize(n_before + rows.nnz, refcheck=False)
                whole[n_before : n_before + rows.nnz] = part
            ends.append(rows.indptr[1:].astype(np.int64) + n_before)
            n_before += rows.nnz
        for whole in values, columns:
            whole.resize(n_before, refcheck=False)
        starts = np.concatenate(ends, dtype=np.int32 if len(values) < 2**31 else np.int64)
        return sparse.csr_array((values, columns, starts), (len(frame), self.starts[-1]))


def _n_linear(encoder: Encoder) -> int:
    if isinstance(encoder, Number):
        return 1 + encoder.is_flagged
    return 0 if isinstance(encoder, Products) else encoder.width


def _most_filled(encoder: Encoder) -> int:
    """Roughly how many of an encoder's columns one row fills."""
    if isinstance(encoder, Number):
        return encoder.width.bit_length() + bool(encoder.knots)
    return encoder.width if isinstance(encoder, Polynomial | Products) else 1
