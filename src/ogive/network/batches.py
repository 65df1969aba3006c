"""Training rows, served as batches whether or not they fit in memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.matrix.bad_values import refuse_values
from ogive.matrix.base import LocalMatrix, ranges
from ogive.matrix.threads import map_threads
from ogive.network.scaling import Scaling

# Rows up to this size are converted once and kept. More are read anew each epoch, by windows.
_KEPT_BYTES = 256e6
_WINDOW_BYTES = 16e6
# A shuffled window holds this many runs of neighbouring rows: enough to mix a sorted file, and
# few enough that a disk reads long stretches.
_RUNS_PER_WINDOW = 256


def finite_rows(X: Array, source: LocalMatrix) -> Array:
    """X, unless it holds NaN or infinity. A product finds those at the speed of memory."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(X @ np.ones(X.shape[1], X.dtype)).all():
            refuse_values(source)
    return X


@dataclass(frozen=True)
class Batch:
    X: Array
    targets: np.ndarray
    weights: np.ndarray | None

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: slice | np.ndarray) -> Batch:
        weights = None if self.weights is None else self.weights[rows]
        # `take` copies dense rows a quarter faster than indexing does.
        can_take = isinstance(rows, np.ndarray) and isinstance(self.X, np.ndarray)
        X = self.X.take(rows, axis=0) if can_take else self.X[rows]
        return Batch(X, self.targets[rows], weights)


@dataclass(frozen=True)
class LabelledRows:
    """The chosen `rows` of a matrix, to be read in `dtype`."""

    matrix: LocalMatrix
    targets: np.ndarray
    """A class number per row under a softmax; a 0 or 1 per row and output under sigmoids."""
    weights: np.ndarray | None
    rows: np.ndarray
    dtype: np.dtype
    scaling: Scaling | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def mean_weight(self) -> float:
        """Batches carry their weights divided by this, so that weights do not change the pace."""
        return 1.0 if self.weights is None else float(self.weights[self.rows].mean())

    @cached_property
    def kept(self) -> Batch | None:
        """All the rows, if they are few enough to keep."""
        limit = _KEPT_BYTES if self.matrix.in_memory else _WINDOW_BYTES
        return self._read(self.rows) if len(self) * self._row_bytes <= limit else None

    def batches(self, size: int, rng: np.random.RandomState | None = None) -> Iterator[Batch]:
        """Every row once: in order, or shuffled by `rng`."""
        for window in self._windows(size, rng) if self.kept is None else [self.kept]:
            if len(window) <= size:
                yield window
                continue
            order = rng.permutation(len(window)) if rng else None
            for start in range(0, len(window), size):
                rows = slice(start, start + size)
                yield window[rows if order is None else order[rows]]

    def split(self, fraction: float, seed: int) -> tuple[LabelledRows, LabelledRows]:
        """Training and validation rows, with the classes in proportion and each one in training."""
        # Several labels per row are stratified by the first.
        classes = self.targets if self.targets.ndim == 1 else self.targets[:, 0]
        rows = np.random.default_rng(seed).permutation(self.rows)
        rows = rows[np.argsort(classes[rows], kind="stable")]
        spare = rows[1:][np.diff(classes[rows]) == 0]  # All but the first of each class.
        count = min(math.ceil(fraction * len(rows)), len(spare))
        if count < 2:
            raise InputError(
                f"The validation set is too small: {fraction} of {len(rows)} rows. "
                "Raise validation_fraction, or train without early stopping."
            )
        held = np.sort(spare[(2 * np.arange(count) + 1) * len(spare) // (2 * count)])
        rest = np.delete(self.rows, np.searchsorted(self.rows, held))
        return replace(self, rows=rest), replace(self, rows=held)

    @property
    def _row_bytes(self) -> float:
        value_bytes = self.dtype.itemsize + (4 if self.matrix.is_sparse else 0)
        return value_bytes * (self.matrix.n_values / self.matrix.shape[0] + 1)

    def _windows(self, batch_size: int, rng: np.random.RandomState | None) -> Iterator[Batch]:
        length = batch_size * math.ceil(_WINDOW_BYTES / self._row_bytes / batch_size)
        rows = self.rows
        if rng:
            runs = ranges(len(rows), math.ceil(length / _RUNS_PER_WINDOW))
            rows = np.concatenate([rows[runs[i]] for i in rng.permutation(len(runs))])
        for start in range(0, len(rows), length):
            yield self._read(np.sort(rows[start : start + length]))

    def _read(self, rows: np.ndarray) -> Batch:
        weights = self.weights
        if weights is not None:
            weights = (weights[rows] / self.mean_weight).astype(self.dtype)
        return Batch(finite_rows(self._features(rows), self.matrix), self.targets[rows], weights)

    def _features(self, rows: np.ndarray) -> Array:
        matrix, scaling = self.matrix, self.scaling
        if scaling is None and rows[-1] - rows[0] + 1 == len(rows):
            X = matrix.rows(slice(rows[0], rows[-1] + 1), self.dtype)
            return X if matrix.is_sparse else np.ascontiguousarray(X)

        def read(index: np.ndarray) -> Array:
            if scaling is None:
                return matrix.rows(index, self.dtype)
            return scaling.read(matrix, index, self.dtype)

        if matrix.is_sparse:
            return read(rows).astype(self.dtype, copy=False)
        X = np.empty((len(rows), matrix.shape[1]), self.dtype)
        blocks = ranges(len(rows), matrix.block_rows())
        map_threads(lambda block: np.copyto(X[block], read(rows[block])), blocks)
        return X
