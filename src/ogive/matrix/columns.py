"""X column by column, in float32, for the coordinate methods."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.matrix.base import LocalMatrix, Matrix, PerPart, Sums, ranges
from ogive.matrix.products import dot, read, squared
from ogive.matrix.threads import map_threads


class Columns(ABC):
    values: np.ndarray
    rows: np.ndarray | None
    """The row of each value. Dense columns need none."""

    @abstractmethod
    def spans(self, columns: np.ndarray) -> np.ndarray:
        """Where each column begins and ends in `values`, which this call may replace."""

    def read(self, spans: np.ndarray, out: np.ndarray) -> None:
        """Write a few columns in full, each to a line of `out`."""
        out[:] = 0
        for line, (first, last) in zip(out, spans, strict=True):
            line[slice(None) if self.rows is None else self.rows[first:last]] = self.values[
                first:last
            ]


class DenseColumns(Columns):
    """Copies of the columns asked for so far, less `centre`."""

    rows = None

    def __init__(self, matrix: LocalMatrix, centre: np.ndarray | None) -> None:
        self._matrix, self._centre = matrix, centre
        self._slot_of, self._count = np.full(matrix.shape[1], -1), 0
        self._store = np.empty((0, matrix.shape[0]), np.float32)

    def spans(self, columns: np.ndarray) -> np.ndarray:
        n_rows, n_columns = self._matrix.shape
        new = np.unique(columns[self._slot_of[columns] < 0])
        first, self._count = self._count, self._count + len(new)
        if self._count > len(self._store):
            capacity = min(max(4 * self._count, 2**24 // n_rows), n_columns)
            store = np.empty((capacity, n_rows), np.float32)
            store[:first], self._store = self._store[:first], store
        self._slot_of[new] = np.arange(first, self._count)
        self.values = self._store.ravel()

        def copy(rows: slice) -> None:
            block = self._matrix.rows(rows)[:, new]
            if self._centre is not None:
                block = block - self._centre[new]
            self._store[first : self._count, rows] = block.T

        if len(new):
            map_threads(copy, ranges(n_rows, self._matrix.block_rows()))
        return ((self._slot_of[columns, None] + [0, 1]) * n_rows).astype(np.uint64)


class SparseColumns(Columns):
    """Every column, transposed once."""

    def __init__(self, matrix: Any) -> None:
        self.values, self.rows, self._starts = matrix.transposed()

    def spans(self, columns: np.ndarray) -> np.ndarray:
        return self._starts[columns[:, None] + [0, 1]]


def _part_moments(part: LocalMatrix, weights: Array, *, centre: Array) -> tuple[None, Sums]:
    sums = squares = np.float64(0)
    for rows in part.blocks():
        block, factor = read(part, rows, np.float64, centre), part.place(weights[rows])
        sums += to_numpy(dot(block.T, factor))
        squares += to_numpy(dot(squared(block).T, factor))
    return None, (sums, squares)


def column_moments(matrix: Matrix, weights: PerPart, centre: np.ndarray | None = None) -> Sums:
    """The sums and the sums of squares of X - centre, under each column of the rows' weights."""
    return matrix.sweep(partial(_part_moments, centre=centre), weights)[1]
