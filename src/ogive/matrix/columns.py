"""X column by column, in float32, for the coordinate methods."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.matrix.base import LocalMatrix, ranges
from ogive.matrix.compiled import kernel
from ogive.matrix.threads import map_threads


class Columns(ABC):
    """The column in slot s is `values[starts[s]:starts[s + 1]]`. A dense one needs no `rows`."""

    values: np.ndarray
    rows: np.ndarray | None
    starts: np.ndarray

    @abstractmethod
    def slots(self, columns: np.ndarray) -> np.ndarray:
        """Where these columns are. The three arrays may be replaced by this call."""


class DenseColumns(Columns):
    """Copies of the columns asked for so far, less `centre`."""

    rows = None

    def __init__(self, matrix: LocalMatrix, centre: np.ndarray | None) -> None:
        self._matrix = matrix
        self._centre = np.zeros(matrix.shape[1]) if centre is None else centre
        self._slot_of, self._count = np.full(matrix.shape[1], -1), 0
        self._store = np.empty((0, matrix.shape[0]), np.float32)
        self.starts = np.arange(matrix.shape[1] + 1, dtype=np.uint64) * np.uint64(matrix.shape[0])

    def slots(self, columns: np.ndarray) -> np.ndarray:
        new = columns[self._slot_of[columns] < 0]
        first, self._count = self._count, self._count + len(new)
        if self._count > len(self._store):
            capacity = min(max(4 * self._count, 2**24 // self._matrix.shape[0]), len(self._centre))
            store = np.empty((capacity, self._matrix.shape[0]), np.float32)
            store[:first], self._store = self._store[:first], store
        self._slot_of[new] = np.arange(first, self._count)
        self.values = self._store.ravel()

        def copy(rows: slice) -> None:
            block = self._matrix.rows(rows)[:, new] - self._centre[new]
            self._store[first : self._count, rows] = block.T

        if len(new):
            map_threads(copy, ranges(self._matrix.shape[0], self._matrix.block_rows()))
        return self._slot_of[columns]


@kernel
def _count(columns: Array, counts: Array) -> None:
    for column in columns:
        counts[np.uint64(column)] += 1


@kernel
def _scatter(
    data: Array, columns: Array, starts: Array, first_row: int, ends: Array, out: Array, rows: Array
) -> None:
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint64(columns[entry])
            place = ends[column]
            out[place], rows[place] = data[entry], first_row + row
            ends[column] = place + np.uint64(1)


class SparseColumns(Columns):
    """Every column: the user's own, or else transposed once, on threads."""

    def __init__(self, matrix: Any) -> None:
        if (csc := matrix.csc) is not None:
            self.values, self.starts = csc.data, csc.indptr.astype(np.uint64)
            self.rows = csc.indices.view(f"u{csc.indices.itemsize}")
            return
        n_rows, n_columns = matrix.shape
        spans = ranges(n_rows, -(-n_rows // min(len(matrix.part_ranges), 4)))
        blocks = [matrix.window(rows).csr for rows in spans]
        counts = np.zeros((len(blocks), n_columns), np.uint64)
        map_threads(lambda i: _count(blocks[i].indices, counts[i]), range(len(blocks)))
        self.starts = np.append(np.uint64(0), counts.sum(axis=0).cumsum())
        ends = self.starts[:-1] + counts.cumsum(axis=0) - counts
        self.values = np.empty(matrix.n_values, np.float32)
        self.rows = np.empty(matrix.n_values, np.uint32)

        def scatter(i: int) -> None:
            block = blocks[i]
            arrays = block.data, block.indices, block.indptr
            _scatter(*arrays, spans[i].start, ends[i], self.values, self.rows)

        map_threads(scatter, range(len(blocks)))

    def slots(self, columns: np.ndarray) -> np.ndarray:
        return columns
