"""A first look at the data, which settles how the objective is computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.matrix import as_matrix
from ogive.matrix.base import LocalMatrix, Matrix, Sums
from ogive.matrix.dense import DenseMatrix
from ogive.matrix.products import few_rows, stack_rows
from ogive.matrix.threads import one_blas_thread
from ogive.solvers.objective import Objective
from ogive.solvers.passes import Targets

_PROBED_ROWS = 15
# A column whose spread is below this share of its size is shifted before any product.
_FAINT_SPREAD = {np.float32: 3e-3, np.float64: 1e-5}
# With several outputs, converting this wide a block to float32 costs less than its products save.
_WIDE_ENOUGH = 40
_MOST_COPIED, _MOST_COPIED_IF_TALL, _MOST_COPIED_FOR_MANY_FITS = 3.2e7, 2e6, 2.5e8
_MOST_MADE_DENSE = 1.6e7


def _look(
    part: LocalMatrix,
    labels: Array,
    weights: Array | None,
    offset: Array | None,
    *,
    n_classes: int,
    n_rows: int,
) -> tuple[Targets, Sums]:
    labels = to_numpy(labels)
    totals = np.bincount(labels, weights, n_classes).astype(float)
    lightest = 1.0 if weights is None else weights.min(initial=np.inf, where=weights > 0)
    targets = Targets(
        part.place(labels, np.int64 if n_classes > 2 else np.float64),
        None if weights is None else part.place(weights, np.float64),
        None if offset is None else part.place(offset, np.float64),
    )
    probe = few_rows(part, -(-_PROBED_ROWS * part.shape[0] // n_rows))
    return targets, (totals, [lightest], [probe if part.is_sparse else to_numpy(probe)])


def _sorted_probe(probe: Array, is_sparse: bool) -> tuple[np.ndarray, np.ndarray | slice]:
    """Some rows with each column sorted, and the columns kept: of sparse rows, the full ones."""
    probe = probe[:: max(probe.shape[0] // _PROBED_ROWS, 1)]
    if not is_sparse:
        by_column = probe.copy(order="F")  # which sorts twice as fast
        by_column.sort(axis=0)
        return by_column, slice(None)
    columns, counts = np.unique(probe.indices, return_counts=True)
    full = columns[2 * counts > probe.shape[0]]
    entries = probe[:, full].tocoo()
    values = np.zeros(entries.shape)
    values[entries.coords] = entries.data
    return np.sort(values, axis=0), full


def working_matrix(X: Any) -> Any:
    """X's matrix, or a dense copy where it is sparse in name only, as LIBSVM files often are."""
    matrix = as_matrix(X)
    is_crowded = matrix.is_sparse and matrix.in_memory and matrix.density > 0.5
    if is_crowded and matrix.shape[0] * matrix.shape[1] <= _MOST_MADE_DENSE:
        return DenseMatrix(matrix.csr.toarray())
    return matrix


def prepare(
    matrix: Matrix,
    labels: Array,
    n_classes: int,
    weights: Array | None = None,
    offset: Array | None = None,
    fit_intercept: bool = True,
    exact: bool = False,
) -> Objective:
    """The unpenalised objective. `exact` asks for float64 products whatever X holds."""
    pieces = map(matrix.split, (labels, weights, offset))
    look = partial(_look, n_classes=n_classes, n_rows=matrix.shape[0])
    targets, (totals, lightest, probes) = matrix.sweep(look, *pieces)

    probe, columns = _sorted_probe(stack_rows(probes), matrix.is_sparse)
    quarter = len(probe) // 4
    median, spread = probe[len(probe) // 2], probe[-1 - quarter] - probe[quarter]
    size = np.maximum(probe[-1], -probe[0])
    is_in_range = size.max(initial=0) <= 1e12 and size.min(initial=1, where=size > 0) >= 1e-12
    is_in_range = is_in_range and min(lightest) >= 1e-12 and totals.sum() <= 1e18
    score_dtype = np.float32 if is_in_range and not exact else np.float64
    may_round = score_dtype is np.float32 and not matrix.is_sparse
    dtype = matrix.dtype if may_round else np.float64
    if may_round and n_classes > 2 and matrix.shape[1] >= _WIDE_ENOUGH:
        dtype = np.float32

    # A column of zeros and ones looks flat in so few rows, standardised or not, but needs no shift.
    likely_spread = np.where(spread > 0, spread, 0.01)
    faint = likely_spread < _FAINT_SPREAD[dtype] * abs(median)
    suits_float32 = may_round and (likely_spread >= _FAINT_SPREAD[np.float32] * abs(median)).all()
    centre = shift = levels = None
    if faint.any():
        shift = np.zeros(matrix.shape[1])
        shift[columns] = (median * faint).astype(matrix.dtype)
    if fit_intercept:
        # Subtracting takes time, and gains no digits from a column that is about zero already.
        is_centred = matrix.is_sparse or (abs(median) <= 4 * spread).all()
        centre = shift if is_centred else median
    elif shift is not None:
        shift, levels, dtype, score_dtype = None, shift, np.float64, np.float64
        suits_float32 = False
    return Objective(
        matrix,
        targets,
        totals,
        min(lightest),
        fit_intercept,
        dtype,
        score_dtype,
        centre,
        shift,
        levels,
        suits_float32,
        usual_pull=size.max(initial=1) * totals.sum(),
    )


def _with_float32_copy(objective: Objective) -> Objective:
    matrix = objective.matrix
    if not (objective.suits_float32 and isinstance(matrix, DenseMatrix) and matrix.in_memory):
        return objective
    if matrix.dtype is np.float32:
        return objective
    return replace(objective, matrix=matrix.with_float32_copy, dtype=np.float32)


def for_one_fit(objective: Objective) -> Objective:
    """With a float32 copy of X if the passes will repay it. Tall data takes few."""
    n_rows, n_columns = objective.matrix.shape
    most = _MOST_COPIED if n_rows <= 20 * n_columns else _MOST_COPIED_IF_TALL
    repays = objective.matrix.n_values <= most and n_columns >= _WIDE_ENOUGH
    return _with_float32_copy(objective) if repays else objective


def for_many_fits(objective: Objective) -> Objective:
    """With a float32 copy of X, unless that is in cache anyway or would take too much memory."""
    repays = 1e6 < objective.matrix.n_values < _MOST_COPIED_FOR_MANY_FITS
    return _with_float32_copy(objective) if repays else objective


@contextmanager
def solving(matrix: Matrix) -> Iterator[None]:
    """Overflow is caught where it matters, and turned into an error that names its column."""
    with one_blas_thread(), matrix.computing(), np.errstate(all="ignore"):
        yield


def with_penalty(objective: Objective, C: float, l1_ratio: float) -> Objective:
    return replace(objective, l2=(1 - l1_ratio) / C, l1=l1_ratio / C)
