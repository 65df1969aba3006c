"""Dask's arrays and frames. The parts stay with the workers: weights go out, and sums come back."""

from collections.abc import Callable
from functools import reduce
from itertools import batched, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.matrix import as_matrix, is_dask
from ogive.matrix.base import LocalMatrix, Matrix, PerPart, Sums, add
from ogive.matrix.threads import as_worker, one_blas_thread

_FAN_IN = 16
# Without a cluster, keeping the blocks means keeping them in this process.
_MOST_BYTES_KEPT_LOCALLY = 2e9


def as_array(collection: Any) -> da.Array:
    """A Dask array chunked by rows alone. A frame becomes one of floats."""
    if hasattr(collection, "columns"):
        is_single = (collection.dtypes == np.float32).all()
        return collection.astype(np.float32 if is_single else np.float64).to_dask_array()
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        return collection.rechunk({1: -1})
    return collection


def row_blocks(collection: Any) -> list[Delayed]:
    return list(np.array(collection.to_delayed(), object).ravel())


def join(blocks: list[Delayed], lengths: list[int], dtype: Any) -> da.Array:
    """One array from blocks of an entry per row."""
    pairs = zip(blocks, lengths, strict=True)
    return da.concatenate([da.from_delayed(block, (length,), dtype) for block, length in pairs])


def one_round(kept: list[Delayed], wanted: Delayed) -> tuple[list[Delayed], Any]:
    """Compute both together. `kept` stays wherever it was computed, and `wanted` comes here."""
    *kept, wanted = dask.persist(*kept, wanted, optimize_graph=False)
    value = wanted.dask[wanted.key]
    return kept, value if isinstance(value, tuple) else wanted.compute()


def _on_worker(function: Callable[..., Any], block: Array, *pieces: Any) -> tuple[Any, Sums]:
    with one_blas_thread(), np.errstate(all="ignore"):
        return as_worker(function, as_matrix(block), *pieces)


def _total(*sums: Sums) -> Sums:
    return reduce(add, sums)


def _describe(block: Array) -> tuple[int, int, bool]:
    part: LocalMatrix = as_matrix(block)
    return part.shape[0], part.n_values, part.is_sparse


class DaskMatrix(Matrix):
    sweep_seconds = 0.03

    def __init__(self, X: Any, also: Any = None) -> None:
        """Measuring the blocks takes a round, which computes the Dask objects in `also` too."""
        array = as_array(X)
        blocks = row_blocks(array)
        on_cluster = hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")
        keep = on_cluster or array.nbytes < _MOST_BYTES_KEPT_LOCALLY
        descriptions = [dask.delayed(_describe)(block) for block in blocks]
        kept, (described, self.also) = one_round(
            blocks if keep else [], dask.delayed(tuple)([descriptions, also])
        )
        lengths, counts, kinds = zip(*described, strict=True)
        self._blocks = [block for block, n in zip(kept or blocks, lengths, strict=True) if n]
        self._lengths = tuple(length for length in lengths if length)
        if not self._blocks:
            raise InputError("X has no rows.")
        self.shape, self.n_values = (sum(lengths), array.shape[1]), sum(counts)
        self.is_sparse = any(kinds)
        is_single = np.can_cast(array.dtype, np.float32) and not self.is_sparse
        self.dtype = np.float32 if is_single else np.float64

    def split(self, values: Array | None) -> PerPart:
        if values is None:
            return [None] * len(self._blocks)
        if is_dask(values):
            return row_blocks(values.rechunk({0: self._lengths}))
        return [values[a:b] for a, b in pairwise(np.cumsum([0, *self._lengths]))]

    def sweep(
        self, function: Callable[..., tuple[Any, Sums]], *arguments: PerPart
    ) -> tuple[PerPart, Sums]:
        shared, run = dask.delayed(function, traverse=False), dask.delayed(_on_worker)
        answers = [run(shared, *task) for task in zip(self._blocks, *arguments, strict=True)]
        sums = [answer[1] for answer in answers]
        while len(sums) > 1:
            sums = [dask.delayed(_total)(*group) for group in batched(sums, _FAN_IN, strict=False)]
        return one_round([answer[0] for answer in answers], sums[0])
