"""SciPy's sparse storages, read as compressed rows and never changed."""

from copy import copy
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ogive.arrays import Array
from ogive.matrix.base import LocalMatrix, Rows, ranges
from ogive.matrix.sparse_kernels import count_columns, repeats_a_column, transpose
from ogive.matrix.threads import map_threads

# Transposing fewer values than this takes less time than importing Numba.
_QUICK_TO_TRANSPOSE = 1_000_000


def share_rows(data: Array, indices: Array, starts: Array, n_columns: int) -> csr_array:
    """The CSR array of the rows that begin at `starts`, without a copy of them."""
    # SciPy copies a small view of a large array, unless a memoryview hides the large one.
    span = slice(starts[0], starts[-1])
    data, indices = np.asarray(data[span].data), np.asarray(indices[span].data)
    return csr_array((data, indices, starts - starts[0]), (len(starts) - 1, n_columns))


def _repeats_entries(csr: csr_array) -> bool:
    """Text vectorisers leave each row's columns unsorted, which alone calls for no copy."""
    if csr.has_canonical_format:
        return False
    if csr.nnz < _QUICK_TO_TRANSPOSE:
        return not csr.tocsc().has_canonical_format
    return repeats_a_column(csr.indices, csr.indptr, csr.shape[1])


class SparseMatrix(LocalMatrix):
    is_sparse = in_memory = True
    # Sparse products add their terms one by one, which float32 cannot do accurately.
    dtype = np.float64

    def __init__(self, X: Array, checked: bool = False) -> None:
        csr = X.tocsr()
        self.csr = share_rows(csr.data, csr.indices, csr.indptr, csr.shape[1])
        # Entries stored twice would spoil sums of squares.
        if not checked and _repeats_entries(self.csr):
            self.csr = self.csr.copy() if csr is X else self.csr
            self.csr.sum_duplicates()
        self.csc = X if X.format == "csc" and X.nnz == self.csr.nnz else None
        """The user's own columns, if they came so and hold no entry twice."""
        self.shape = self.csr.shape
        self.stored_dtype = np.float32 if self.csr.dtype == np.float32 else np.float64
        self.n_values = len(self.csr.data)

    def _range(self, rows: slice) -> csr_array:
        start, stop, _ = rows.indices(self.shape[0])
        if stop - start == self.shape[0]:
            return copy(self.csr)  # It shares the arrays, and skips SciPy's slow checks.
        starts = self.csr.indptr[start : stop + 1]
        return share_rows(self.csr.data, self.csr.indices, starts, self.shape[1])

    def rows(self, index: Rows, dtype: Any = None) -> csr_array:
        is_range = isinstance(index, slice) and index.step is None
        block = self._range(index) if is_range else self.csr[index]  # type: ignore[arg-type]
        block.data = block.data.astype(dtype or self.dtype, copy=False)
        block.has_canonical_format = True  # Or SciPy would sort the user's arrays in place.
        return block

    def window(self, rows: slice) -> SparseMatrix:
        return SparseMatrix(self._range(rows), checked=True)

    def transposed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, rows and starts of compressed columns: the user's own, or a float32 copy."""
        if (csc := self.csc) is not None:
            rows = csc.indices.view(f"u{csc.indices.itemsize}")
            return csc.data, rows, csc.indptr.astype(np.uint64)
        spans = ranges(self.shape[0], -(-self.shape[0] // min(len(self.part_ranges), 4)))
        blocks = [self._range(rows) for rows in spans]
        counts = np.zeros((len(blocks), self.shape[1]), np.uint64)
        map_threads(lambda i: count_columns(blocks[i].indices, counts[i]), range(len(blocks)))
        starts = np.append(np.uint64(0), counts.sum(axis=0).cumsum())
        ends = starts[:-1] + counts.cumsum(axis=0) - counts
        out = np.empty(self.n_values, np.float32), np.empty(self.n_values, np.uint32)

        def scatter(i: int) -> None:
            block = blocks[i]
            transpose(block.data, block.indices, block.indptr, spans[i].start, ends[i], out)

        map_threads(scatter, range(len(blocks)))
        return *out, starts
