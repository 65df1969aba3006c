"""Dense storages: NumPy arrays, in memory or mapped from a file, and PyTorch tensors."""

from contextlib import AbstractContextManager
from functools import cached_property
from mmap import mmap
from typing import Any

import numpy as np

from ogive.arrays import Array, namespace
from ogive.matrix.base import LocalMatrix, Rows
from ogive.matrix.precision import full_precision
from ogive.matrix.threads import map_threads


def _is_mapped(values: object) -> bool:
    base = getattr(values, "base", None)
    return isinstance(values, mmap) or (base is not None and _is_mapped(base))


class DenseMatrix(LocalMatrix):
    """An array of any order and type. Rows are converted a block at a time, never as a whole."""

    def __init__(self, values: np.ndarray, scale: float = 1.0) -> None:
        self.values, self.scale = values, scale
        self.shape = values.shape[0], values.shape[1]
        self._whole, self._first = values, 0
        self._rounded: DenseMatrix | None = None
        self.n_values = values.size
        self.in_memory = not _is_mapped(values)
        self.dtype = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
        self.expansion = max(np.dtype(self.dtype).itemsize // values.itemsize, 1)

    def rows(self, index: Rows, dtype: Any = None) -> np.ndarray:
        dtype = dtype or self.dtype
        if self._rounded and dtype == np.float32:
            return self._rounded.rows(index)
        block = self.values[index] if isinstance(index, slice) else self._gather(index)
        if self.scale != 1:
            return np.multiply(block, self.scale, dtype=dtype)
        if block.itemsize not in block.strides or min(block.strides) < 0:
            return np.ascontiguousarray(block, dtype)  # BLAS cannot step over gaps.
        return block.astype(dtype, copy=False)

    @property
    def has_float32_copy(self) -> bool:
        return self._rounded is not None

    def _gather(self, index: np.ndarray) -> np.ndarray:
        """`take` reads in memory's own order, but would first copy an array with gaps."""
        if self._whole.flags.c_contiguous:
            return self.values.take(index, axis=0)
        if self._whole.flags.f_contiguous:
            return self._whole.T.take(index + self._first, axis=1).T
        return self.values[index]

    def window(self, rows: slice) -> DenseMatrix:
        window = DenseMatrix(self.values[rows], self.scale)
        window._whole, window._first = self._whole, self._first + rows.start
        window._rounded = self._rounded and self._rounded.window(rows)
        return window

    @cached_property
    def with_float32_copy(self) -> DenseMatrix:
        """The same matrix, whose float32 rows come ready from a copy."""
        copy = np.empty_like(self.values, np.float32, subok=False)
        map_threads(lambda rows: np.copyto(copy[rows], self.rows(rows)), self.part_ranges)
        twin = DenseMatrix(self.values, self.scale)
        twin._rounded = DenseMatrix(copy)
        return twin


class TensorMatrix(LocalMatrix):
    """A tensor. Its device runs each operation in parallel, so it is one part, in large blocks."""

    def __init__(self, values: Array, scale: float = 1.0) -> None:
        self.values, self.scale = values, scale
        self.shape = values.shape[0], values.shape[1]
        self.n_values = values.numel()
        exact_in_single = values.element_size() <= (4 if values.is_floating_point() else 2)
        self.dtype = np.float32 if exact_in_single else np.float64
        self.block_bytes = 2**24 if values.device.type == "cpu" else 2**31

    def computing(self) -> AbstractContextManager[None]:
        return full_precision(self.values.device)

    def place(self, values: Array, dtype: Any = None) -> Array:
        xp = namespace(self.values)
        if isinstance(values, np.ndarray):
            values = np.require(values, requirements=["C", "W"])  # What a tensor can share.
        dtype = dtype and getattr(xp, np.dtype(dtype).name)
        return xp.asarray(values, dtype=dtype, device=self.values.device)

    def rows(self, index: Rows, dtype: Any = None) -> Array:
        block = self.values[index if isinstance(index, slice) else self.place(index)]
        block = self.place(block, dtype or self.dtype)
        return block if self.scale == 1 else block * self.scale

    @cached_property
    def part_ranges(self) -> list[slice]:
        return [slice(0, self.shape[0])]

    def window(self, rows: slice) -> TensorMatrix:
        return TensorMatrix(self.values[rows], self.scale)
