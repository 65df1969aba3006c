"""The two products of a pass, block @ weights and blockᵀ @ residual, each by its quickest way."""

from typing import Any

import numpy as np

from ogive.arrays import Array, namespace
from ogive.matrix import sparse_kernels
from ogive.matrix.base import LocalMatrix
from ogive.matrix.products import dot, read

# With more outputs, SciPy's sparse products are the quicker.
_MOST_BY_KERNEL = 4


def _tiled_width(part: LocalMatrix, n_outputs: int) -> int:
    """BLAS multiplies by 8 columns in less time than by 5, 6 or 7."""
    if part.is_sparse or part.shape[1] < 40 or n_outputs == 1:
        return n_outputs
    return 8 if 4 < n_outputs < 8 else n_outputs + (n_outputs % 4 == 3)


class ArrayProducts:
    """By BLAS, PyTorch or SciPy."""

    def __init__(self, part: LocalMatrix, weights: np.ndarray, dtype: Any) -> None:
        self._part, self._dtype, self._n_outputs = part, dtype, weights.shape[1]
        padded = np.zeros((len(weights), _tiled_width(part, self._n_outputs)), dtype)
        padded[:, : self._n_outputs] = weights
        self._weights = part.place(padded)

    def read(self, rows: slice, shift: np.ndarray | None) -> Array:
        return read(self._part, rows, self._dtype, shift)

    def scores(self, block: Array) -> Array:
        weights = self._weights
        # For few columns it is quicker class by class, as the scores are stored.
        if type(block) is np.ndarray and len(weights) < 500 and 1 < weights.shape[1] < 64:
            return (weights.T @ block.T).T[:, : self._n_outputs]
        return dot(block, weights)[:, : self._n_outputs]

    def gradient(self, block: Array, residual: Array) -> Array:
        return dot(block.T, self._widened(residual))[:, : self._n_outputs]

    def _widened(self, residual: Array) -> Array:
        """As wide and precise as the weights, and with no subnormal numbers to slow a product."""
        like = self._weights
        if residual.shape[1] == like.shape[1] and residual.dtype == like.dtype:
            return residual
        xp = namespace(like)
        lines = xp.zeros((like.shape[1], len(residual)), dtype=like.dtype, device=like.device)
        xp.add(residual.T, 1e-25 * (like.dtype == xp.float32), out=lines[: residual.shape[1]])
        return lines.T


class KernelProducts:
    """For sparse rows. The sums are float64 whatever the values are, so they need no converting."""

    def __init__(self, part: Any, weights: np.ndarray) -> None:
        self._part, self._lines = part, np.ascontiguousarray(weights.T)

    def read(self, rows: slice, shift: np.ndarray | None) -> Array:
        if shift is None:
            return self._part.rows(rows, self._part.stored_dtype)
        return read(self._part, rows, np.float64, shift)

    def scores(self, block: Array) -> Array:
        return sparse_kernels.multiply(block.data, block.indices, block.indptr, self._lines).T

    def gradient(self, block: Array, residual: Array) -> Array:
        rows = block.data, block.indices, block.indptr
        lines = np.ascontiguousarray(residual.T, float)
        return sparse_kernels.combine(*rows, lines, block.shape[1]).T


def products_for(
    part: LocalMatrix, weights: np.ndarray, dtype: Any
) -> ArrayProducts | KernelProducts:
    if part.is_sparse and weights.shape[1] <= _MOST_BY_KERNEL:
        return KernelProducts(part, weights)
    return ArrayProducts(part, weights, dtype)
