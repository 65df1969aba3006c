"""SciPy's sparse storages, read as compressed rows and never changed or made dense."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ogive.arrays import Array
from ogive.matrix.base import LocalMatrix, Rows


def share_rows(data: Array, indices: Array, starts: Array, n_columns: int) -> csr_array:
    """The CSR array of the rows that begin at `starts`, without a copy of them."""
    # SciPy copies a small view of a large array, unless a memoryview hides the large one.
    span = slice(starts[0], starts[-1])
    data, indices = np.asarray(data[span].data), np.asarray(indices[span].data)
    return csr_array((data, indices, starts - starts[0]), (len(starts) - 1, n_columns))


class SparseMatrix(LocalMatrix):
    is_sparse = in_memory = True
    # Sparse products add their terms one by one, which float32 cannot do accurately.
    dtype = np.float64

    def __init__(self, X: Array, checked: bool = False) -> None:
        csr = X.tocsr()
        self.csr = share_rows(csr.data, csr.indices, csr.indptr, csr.shape[1])
        # Entries stored twice would spoil sums of squares.
        if not checked and not self.csr.has_canonical_format:
            self.csr = self.csr.copy() if csr is X else self.csr
            self.csr.sum_duplicates()
        self.csc = X if X.format == "csc" and X.nnz == self.csr.nnz else None
        """The user's own columns, if they came so and hold no entry twice."""
        self.shape = self.csr.shape
        self.n_values = len(self.csr.data)

    def _range(self, rows: slice) -> csr_array:
        start, stop, _ = rows.indices(self.shape[0])
        starts = self.csr.indptr[start : stop + 1]
        return share_rows(self.csr.data, self.csr.indices, starts, self.shape[1])

    def rows(self, index: Rows, dtype: Any = None) -> csr_array:
        is_range = isinstance(index, slice) and index.step is None
        block = self._range(index) if is_range else self.csr[index]  # type: ignore[arg-type]
        block.data = block.data.astype(dtype or self.dtype, copy=False)
        return block

    def window(self, rows: slice) -> "SparseMatrix":
        return SparseMatrix(self._range(rows), checked=True)
