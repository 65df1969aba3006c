"""Rows that outgrow memory, kept in temporary files."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.matrix.base import LocalMatrix, Rows
from ogive.matrix.dense import DenseMatrix
from ogive.matrix.products import stack_rows
from ogive.matrix.sparse import SparseMatrix, share_rows


class _Chunk:
    """One appended block. Its files are mapped only while read, so they never fill memory."""

    def __init__(self, block: Array, stem: Path) -> None:
        self.is_sparse = sparse.issparse(block)
        if self.is_sparse:
            matrix: LocalMatrix = SparseMatrix(block)
            csr = matrix.rows(slice(None), block.dtype)
            arrays = [csr.data, csr.indices, csr.indptr]
        else:
            matrix, arrays = DenseMatrix(block), [block]
        self.shape, self.dtype, self.n_values = matrix.shape, matrix.dtype, matrix.n_values
        self.stored_dtype = np.promote_types(block.dtype, np.float32)
        self._files = [(stem.with_suffix(f".{i}"), a.dtype, a.shape) for i, a in enumerate(arrays)]
        for (path, _, _), array in zip(self._files, arrays, strict=True):
            path.write_bytes(np.ascontiguousarray(array).data)

    def rows(self, index: Rows, dtype: Any) -> Array:
        arrays = [
            np.memmap(path, kind, "r", shape=shape).view(np.ndarray)
            if all(shape)
            else np.empty(shape, kind)
            for path, kind, shape in self._files
        ]
        if not self.is_sparse:
            return DenseMatrix(arrays[0]).rows(index, dtype)
        csr = share_rows(arrays[0], arrays[1], arrays[2], self.shape[1])
        return SparseMatrix(csr, checked=True).rows(index, dtype)


class SpooledMatrix(LocalMatrix):
    def __init__(self, chunks: list[_Chunk], rows: slice | None = None) -> None:
        self._chunks = chunks
        self._edges = np.cumsum([0] + [chunk.shape[0] for chunk in chunks])
        self._first, last, _ = (rows or slice(None)).indices(self._edges[-1])
        self.shape = last - self._first, chunks[0].shape[1]
        n_values = sum(chunk.n_values for chunk in chunks)
        self.n_values = n_values * self.shape[0] // int(self._edges[-1])
        self.dtype, self.is_sparse = chunks[0].dtype, chunks[0].is_sparse
        self.stored_dtype = chunks[0].stored_dtype

    def rows(self, index: Rows, dtype: Any = None) -> Array:
        wanted = np.arange(*index.indices(self.shape[0])) if isinstance(index, slice) else index
        wanted, dtype = wanted + self._first, dtype or self.dtype
        cuts = np.searchsorted(wanted, self._edges)
        blocks = []
        for number in np.flatnonzero(np.diff(cuts)):
            local = wanted[cuts[number] : cuts[number + 1]] - self._edges[number]
            is_range = local[-1] - local[0] == len(local) - 1
            rows = slice(local[0], local[-1] + 1) if is_range else local
            blocks.append(self._chunks[number].rows(rows, dtype))
        return stack_rows(blocks or [self._chunks[0].rows(slice(0, 0), dtype)])

    def window(self, rows: slice) -> SpooledMatrix:
        return SpooledMatrix(self._chunks, slice(self._first + rows.start, self._first + rows.stop))


class Spool:
    """Collects blocks of rows, dense or sparse as the first is, in a folder removed on exit."""

    def __enter__(self) -> Self:
        self._folder = TemporaryDirectory(prefix="ogive-")
        self._chunks: list[_Chunk] = []
        return self

    def __exit__(self, *error: object) -> None:
        self._folder.cleanup()

    def append(self, block: Array) -> None:
        if self._chunks and self._chunks[0].is_sparse != sparse.issparse(block):
            block = block.toarray() if sparse.issparse(block) else sparse.csr_array(block)
        if block.shape[0]:
            self._chunks.append(_Chunk(block, Path(self._folder.name, str(len(self._chunks)))))

    def matrix(self) -> SpooledMatrix:
        return SpooledMatrix(list(self._chunks))
