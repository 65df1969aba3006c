"""What a solver may ask of X.

A matrix is cut into *parts*, which threads or Dask workers take on, and a part into *blocks*,
which fit in a processor's cache. Numbers that belong to rows, such as labels and scores, stay
with their part: only sums travel.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ogive.arrays import Array, namespace
from ogive.matrix.threads import stream_threads

type Rows = slice | np.ndarray
"""A range of rows, or their indices in rising order."""

type PerPart = Sequence[Any]
"""One piece for each part of a matrix, kept where that part is."""

type Sums = tuple[Any, ...]
"""Numbers, arrays or lists, which add up across parts."""

# A row's loss costs about as much as reading this many values.
_ROW_COST = 30

# glibc hands freed memory back to the system, and faults it in again for the next block, until it
# has once seen a larger array freed. That nearly doubles the time of some passes.
np.empty(30_000_000, np.uint8)


def add(first: Sums, second: Sums) -> Sums:
    return tuple(a + b for a, b in zip(first, second, strict=True))


def ranges(length: int, longest: int) -> list[slice]:
    """Cut `length` into the fewest equal ranges that are no longer than `longest`."""
    count = max(1, -(-length // longest))
    if count == 1:
        return [slice(0, length)]
    return [slice(a, b) for a, b in pairwise(length * i // count for i in range(count + 1))]


class Matrix(ABC):
    """Rows of numbers, on this machine or on many."""

    shape: tuple[int, int]
    dtype: type[np.floating]
    """The precision that loses nothing of the stored values: float32 or float64."""
    n_values: int
    expansion = 1
    """How many times larger rows are once read than as they are stored."""
    is_sparse = False
    in_memory = False
    """Whether the values lie in this process's own memory, where a copy of some is affordable."""
    sweep_seconds = 5e-5
    """Roughly what a sweep costs before it has read any row."""

    @property
    def density(self) -> float:
        return self.n_values / max(self.shape[0] * self.shape[1], 1)

    @property
    def is_thin(self) -> bool:
        """Whether most columns are too rare for a few rows to say anything of them."""
        return self.density < 0.1

    @property
    def suits_dense_products(self) -> bool:
        """Whether wide products are quickest on dense float32 blocks, however X is stored."""
        return not self.is_sparse or self.density > 0.15

    def computing(self) -> AbstractContextManager[None]:
        """What must be in force for products with the rows to be as precise as their type."""
        return nullcontext()

    @abstractmethod
    def split(self, values: Array | None) -> PerPart:
        """Cut an array with an entry per row into a piece per part. None gives None for each."""

    @abstractmethod
    def sweep(
        self, function: Callable[..., tuple[Any, Sums]], *arguments: PerPart
    ) -> tuple[PerPart, Sums]:
        """Call `function(part, *pieces)` on every part. It returns a piece to keep, and sums."""


class LocalMatrix(Matrix):
    """A matrix whose rows this process can read."""

    block_bytes = 8_000_000

    @property
    def has_float32_copy(self) -> bool:
        """Such a copy is made only of values that lose nothing that counts by rounding."""
        return False

    @abstractmethod
    def rows(self, index: Rows, dtype: Any = None) -> Array:
        """Some rows, dense or CSR. They may be a view of the user's data: never write to them."""

    def place(self, values: Array, dtype: Any = None) -> Array:
        """`values` on the device that holds the rows."""
        return np.asarray(values, dtype)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """An unfilled array on that device."""
        like = self.place(np.empty(0, dtype))
        return namespace(like).empty(shape, dtype=like.dtype, device=like.device)

    @cached_property
    def _cached_rows(self) -> int:
        row_bytes = np.dtype(self.dtype).itemsize * self.n_values / max(self.shape[0], 1)
        return int(self.block_bytes / (row_bytes + 4 * _ROW_COST))

    def block_rows(self, n_outputs: int = 16) -> int:
        """Each block yields sums per column and output, and needs enough rows to be worth them."""
        sparseness = self.shape[0] * self.shape[1] // max(self.n_values, 1)
        fewest = 8 * (sparseness if self.is_sparse else min(n_outputs, 16))
        return max(self._cached_rows, fewest, 1)

    def _score_rows(self, n_outputs: int) -> int:
        # The loss makes about eight temporary float64 arrays the size of the scores.
        return max(self.block_bytes // (64 * n_outputs), 512)

    def blocks(self, n_outputs: int = 1) -> list[slice]:
        """Ranges of rows that fit in cache, beside `n_outputs` scores for each."""
        return ranges(self.shape[0], min(self.block_rows(n_outputs), self._score_rows(n_outputs)))

    def score_blocks(self, n_outputs: int) -> list[slice]:
        """The longer ranges for work that reads only the scores."""
        return ranges(self.shape[0], self._score_rows(n_outputs))

    def chosen_blocks(self, index: np.ndarray | None) -> Iterator[tuple[Rows, slice]]:
        """The rows in `index` (None for all) by blocks, each with its range within `index`."""
        for span in ranges(self.shape[0] if index is None else len(index), self.block_rows()):
            yield span if index is None else index[span], span

    @cached_property
    def part_ranges(self) -> list[slice]:
        """The parts depend on the shape alone, so every number of threads gives the same sums."""
        n_rows, n_columns = self.shape
        work = self.n_values + _ROW_COST * n_rows
        count = 2 ** sum(work > size for size in (6e5, 1e7, 4e7, 1.6e8, 6.4e8))
        while count > 2 and self.n_values < 32 * count * n_columns:
            count //= 2
        return ranges(n_rows, max(-(-n_rows // count), 1))

    @cached_property
    def _parts(self) -> list[LocalMatrix]:
        return [self.window(rows) for rows in self.part_ranges]

    @abstractmethod
    def window(self, rows: slice) -> LocalMatrix:
        """A range of rows as a matrix of its own, without a copy."""

    def split(self, values: Array | None) -> PerPart:
        return [None if values is None else values[rows] for rows in self.part_ranges]

    def sweep(
        self, function: Callable[..., tuple[Any, Sums]], *arguments: PerPart
    ) -> tuple[PerPart, Sums]:
        if len(self.part_ranges) == 1:
            piece, sums = function(self, *[pieces[0] for pieces in arguments])
            return [piece], sums
        kept, totals = [], ()
        tasks = zip(self._parts, *arguments, strict=True)
        for piece, sums in stream_threads(lambda task: function(*task), tasks):
            kept.append(piece)
            totals = add(totals, sums) if totals else sums
        return kept, totals
