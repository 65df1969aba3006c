"""Labels, weights and predictions for Dask input, which never come to the caller's machine."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.estimators.validation import check_weights, class_factors, encode_labels
from ogive.matrix import is_dask
from ogive.matrix.cluster import DaskMatrix, as_array, join, row_blocks


def _flat(block: Any) -> np.ndarray:
    return np.asarray(block).ravel()


def _flat_blocks(values: Any) -> list[Any]:
    return [dask.delayed(_flat)(block) for block in row_blocks(values)] if is_dask(values) else []


def _classes_in(labels: np.ndarray) -> np.ndarray:
    return encode_labels(labels, len(labels))[0] if len(labels) else labels


def _checked(weights: np.ndarray) -> Array:
    return check_weights(weights, len(weights)) if weights.any() else weights.astype(float)


def _join(blocks: list[Any], lengths: list[int], dtype: Any, name: str, n_rows: int) -> da.Array:
    if sum(lengths) != n_rows:
        raise InputError(f"X has {n_rows} rows, but {name} has {sum(lengths)}.")
    return join(blocks, lengths, dtype)


def read_lazy_problem(
    X: Any, y: Any, sample_weight: Any, class_weight: Any
) -> tuple[np.ndarray, np.ndarray, DaskMatrix, Array, Array | None]:
    """The classes, their total weights, the matrix, the labels and the rows' weights."""
    label_blocks, weight_blocks = _flat_blocks(y), _flat_blocks(sample_weight)
    length, find_classes = dask.delayed(len), dask.delayed(_classes_in)
    questions = [
        [find_classes(block) for block in label_blocks],
        [length(block) for block in label_blocks],
        [length(block) for block in weight_blocks],
    ]
    matrix = DaskMatrix(X, also=questions)
    found, label_lengths, weight_lengths = matrix.also
    n_rows = matrix.shape[0]
    if label_blocks:
        classes = np.unique(np.concatenate([each for each in found if len(each)]))
        codes = [dask.delayed(np.searchsorted)(classes, block) for block in label_blocks]
        labels = _join(codes, label_lengths, np.intp, "y", n_rows)
    else:
        classes, local_labels = encode_labels(y, n_rows)
        labels = da.from_array(local_labels)
    if sample_weight is None and class_weight is None:
        return classes, np.ones(len(classes)), matrix, labels, None

    if weight_blocks:
        checked = [dask.delayed(_checked)(block) for block in weight_blocks]
        weights = _join(checked, weight_lengths, float, "sample_weight", n_rows)
    elif sample_weight is None:
        weights = da.ones(n_rows, chunks=labels.chunks)
    else:
        weights = da.from_array(check_weights(sample_weight, n_rows))
    weights = weights.rechunk(labels.chunks)
    totals = da.bincount(labels, weights, minlength=len(classes)).compute()
    if class_weight is not None:
        factors = class_factors(classes, totals, class_weight)
        totals, weights = totals * factors, weights * labels.map_blocks(factors.take, dtype=float)
    return classes, totals, matrix, labels, weights


def map_rows(X: Any, function: Callable[..., np.ndarray], *arguments: Any) -> da.Array:
    """`function(block, *arguments)` for each block of rows, as a lazy array."""
    array = as_array(X)
    sample = function(np.zeros((1, array.shape[1]), array.dtype), *arguments)
    return array.map_blocks(
        lambda block: function(block, *arguments),
        chunks=(array.chunks[0], *((size,) for size in sample.shape[1:])),
        drop_axis=[1] if sample.ndim == 1 else None,
        meta=sample[:0],
    )


def lazy_accuracy(predictions: da.Array, y: Any, sample_weight: Any) -> float:
    def aligned(values: Any, name: str) -> da.Array:
        if not is_dask(values):
            return da.from_array(_flat(values), chunks=predictions.chunks)
        blocks = _flat_blocks(values)
        lengths = list(dask.compute(*map(dask.delayed(len), blocks)))
        return _join(blocks, lengths, object, name, len(predictions)).rechunk(predictions.chunks)

    predictions = predictions.compute_chunk_sizes()
    is_right = (predictions == aligned(y, "y")).astype(float)
    if sample_weight is None:
        return float(is_right.mean().compute())
    weights = aligned(sample_weight, "sample_weight")
    return float(((is_right * weights).sum() / weights.sum()).compute())
