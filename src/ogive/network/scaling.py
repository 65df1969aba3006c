"""Standardised inputs, so that metres or kilometres change no prediction.

A column's centre is its median, and its scale is the root mean square distance from there of the
rows that differ. On a bell-shaped column these are the mean and the standard deviation. A column
that is mostly zero stays sparse, and its rare values come out near 1 instead of in the hundreds.
"""

from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Array
from ogive.matrix.bad_values import refuse_values
from ogive.matrix.base import LocalMatrix, Rows
from ogive.matrix.products import as_dense, read
from ogive.matrix.threads import stream_threads
from ogive.network.layers import Layer

_MEDIAN_ROWS = 1000
# Outliers that raise a column's scale this many times would squash all its other values to zero.
_SWAMPED = 100
_CLIP = 20


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray
    scale: np.ndarray
    constant: np.ndarray
    """Marks the columns that held a single value."""
    has_outliers: np.ndarray
    """Marks the columns whose few huge values, such as 999999999, are clipped for training."""

    def read(self, matrix: LocalMatrix, rows: Rows, dtype: np.dtype) -> Array:
        """Some rows, standardised in `dtype` or in the matrix's precision where that is higher."""
        deviations = read(matrix, rows, np.promote_types(dtype, matrix.dtype), self.centre)
        if matrix.is_sparse:
            deviations.data /= self.scale[deviations.indices]
            values, clipped = deviations.data, self.has_outliers[deviations.indices]
        else:
            deviations /= self.scale.astype(deviations.dtype)
            values, clipped = deviations, self.has_outliers
        if self.has_outliers.any():
            np.clip(values, -_CLIP, _CLIP, out=values, where=clipped)
        return deviations

    def for_raw_columns(self, first: Layer) -> Layer:
        """The layer that scores raw columns as `first` scores standardised ones."""
        weights = first.weights / self.scale[:, None]
        return replace(first, weights=weights, bias=first.bias - self.centre @ weights)

    def for_standardised_columns(self, first: Layer) -> Layer:
        """The reverse of `for_raw_columns`."""
        weights = first.weights * self.scale[:, None]
        return replace(first, weights=weights, bias=first.bias + self.centre @ first.weights)


def measure_scaling(matrix: LocalMatrix, weights: np.ndarray | None) -> Scaling:
    """Weights count as repeated rows. A spread that is mere rounding counts as none."""
    row_weights = np.ones(matrix.shape[0]) if weights is None else weights
    rows = np.flatnonzero(row_weights)
    sample = rows[:: -(-len(rows) // _MEDIAN_ROWS)]
    centre = _medians(matrix.rows(sample, np.float64), row_weights[sample])

    @np.errstate(over="ignore", invalid="ignore")
    def sums(block: slice) -> np.ndarray:
        deviations = read(matrix, block, np.float64, centre)
        differing = row_weights[block] @ (deviations != 0)
        return np.stack([row_weights[block] @ deviations**2, differing])

    squares, differing = sum(stream_threads(sums, matrix.blocks()), np.zeros((2, len(centre))))
    if not np.isfinite(squares).all():
        refuse_values(matrix)
    scale = np.sqrt(squares / np.where(differing > 0, differing, 1))
    typical = 1.5 * _medians(abs(read(matrix, sample, np.float64, centre)), row_weights[sample])
    has_outliers = (scale > _SWAMPED * typical) & (typical > 0)
    scale[has_outliers] = typical[has_outliers]
    constant = scale <= 8 * np.finfo(matrix.dtype).eps * abs(centre)
    return Scaling(
        centre, np.where(constant, np.maximum(abs(centre), 1), scale), constant, has_outliers
    )


def _medians(X: Array, weights: np.ndarray) -> np.ndarray:
    # Just under a half, so that rounding in the sums never decides a tie.
    half = weights.sum() * (0.5 - 1e-9)
    medians = np.zeros(X.shape[1])
    filled = np.flatnonzero(weights @ (X != 0) >= half)
    columns = as_dense(X[:, filled]).T
    order = np.argsort(columns, axis=1)
    middle = (weights[order].cumsum(axis=1) >= half).argmax(axis=1)
    each = np.arange(len(filled))
    medians[filled] = columns[each, order[each, middle]]
    return medians
