"""Wide data with an L2 penalty: the optimal weights lie in the span of the rows.

If X Xᵀ = L Lᵀ, the rows of L are the rows of X in an orthonormal basis of that span. Fitting L,
which has no more columns than rows, is then the same problem as fitting X.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from ogive.arrays import Array, to_numpy
from ogive.matrix.bad_values import refuse_values
from ogive.matrix.base import ranges
from ogive.matrix.dense import DenseMatrix, TensorMatrix
from ogive.matrix.products import read
from ogive.matrix.threads import map_threads, stream_threads
from ogive.solvers.costs import FLOP
from ogive.solvers.objective import Objective
from ogive.solvers.passes import Targets

_MOST_ROWS = 8000
_MOST_APART = 2000
# The share of the objective that the Gram matrix's rounding may cost.
_ROUNDING_SHARE = 4e-7


def _gram_dtype(objective: Objective) -> type[np.floating]:
    return np.float32 if objective.suits_float32 else objective.dtype


def row_space_cost(objective: Objective) -> float:
    """Rough seconds to change to the rows' span and fit there, or infinity if that is no gain."""
    n_rows, n_columns = objective.matrix.shape
    is_wide = 2 * n_rows < n_columns and n_rows <= _MOST_ROWS and n_columns > 100
    if not (is_wide and isinstance(objective.matrix, DenseMatrix | TensorMatrix)):
        return np.inf
    size = np.dtype(_gram_dtype(objective)).itemsize
    return n_rows**2 * (n_columns * size / 4 + 8 * n_rows) * FLOP


class RowSpace:
    def __init__(self, objective: Objective, is_careful: bool = False) -> None:
        """A careful one works in float64, and keeps giant columns apart, beside L."""
        wide: Any = objective.matrix
        self._wide = wide
        self.is_careful, self._shift = is_careful, objective.shift
        self._dtype = np.float64 if is_careful else _gram_dtype(objective)
        n_rows, n_columns = self._wide.shape
        width = max(self._wide.block_bytes // (8 * n_rows), min(4 * n_rows, n_columns // 4 + 1))
        self._spans = ranges(n_columns, width)
        self._is_apart, apart = np.zeros(n_columns, bool), []
        if is_careful:
            self._is_apart = self._giant_columns(objective.l2)
            apart = [to_numpy(self._read(span))[:, self._is_apart[span]] for span in self._spans]

        gram = np.zeros((n_rows, n_rows))
        for product in stream_threads(self._gram, self._spans):
            gram += product
        if not np.isfinite(gram.trace()):
            refuse_values(self._wide)
        self._rounding = 2 * float(np.finfo(self._dtype).eps) * gram.diagonal().max()
        factor, order, rank, _ = dpstrf(gram.T, tol=self._rounding, lower=True)
        factor = np.tril(factor[:, :rank])
        self._pivots, self._triangle = order[:rank] - 1, factor[:rank]
        self._short = DenseMatrix(np.hstack([factor[np.argsort(order)], *apart]))

    def _read(self, span: slice, dtype: Any = None) -> Array:
        """Some of the columns."""
        wide, shift = self._wide, None if self._shift is None else self._shift[span]
        columns = type(wide)(wide.values[:, span], wide.scale)
        return read(columns, slice(None), dtype or self._dtype, shift)

    def _giant_columns(self, l2: float) -> np.ndarray:
        """Those so large that, in a sum with the others, they would round the others away."""
        sizes = np.concatenate([to_numpy(abs(self._read(s))).max(axis=0) ** 2 for s in self._spans])
        is_giant = sizes > 1e6 * (l2 or np.median(sizes))
        is_giant[np.argsort(sizes)[:-_MOST_APART]] = False
        return is_giant

    def _gram(self, span: slice) -> np.ndarray:
        block = self._read(span)
        if self._is_apart[span].any():
            block = block * self._wide.place(~self._is_apart[span])
        return to_numpy(block @ block.T)

    def objective(self, wide: Objective) -> Objective:
        """The objective `wide`, on the short rows."""
        targets = Targets(
            *(None if part is None else to_numpy(part) for part in wide.all_targets())
        )
        spaced = self._short.values[:: self._short.shape[0] // 15 + 1]
        centre = np.median(spaced, axis=0) if wide.fit_intercept else None
        short = wide.on(self._short, targets)
        return replace(
            short.in_float64(), centre=centre, shift=None, levels=None, usual_pull=np.inf
        )

    def is_accurate(self, short: Objective, parameters: np.ndarray, widened: np.ndarray) -> bool:
        """Whether the Gram matrix's rounding is too small to have moved the optimum's scores."""
        is_whole = len(self._pivots) == self._wide.shape[0]
        if not short.l2:
            is_clear = is_whole and self._triangle.diagonal().min() ** 2 > 1e4 * self._rounding
            return is_clear and self._score_errors(parameters, widened).max() < 0.1
        point = short.at(parameters)
        scores = np.concatenate(point.scores)
        residual = short.all_targets().weighted_loss(scores)[1]
        # float64 is judged more strictly, since its data may be ruled by a few giant columns.
        rounding = self._rounding * (1 if self._dtype is np.float32 else 1000)
        if not is_whole:
            # Rows that were taken for mixtures of others pull the weights out of the span, and
            # act through pivots that may be mostly rounding.
            pull = abs(np.delete(residual, self._pivots, axis=0)).sum(axis=0)
            lost = self._rounding * (pull @ pull) / (2 * short.l2)
            lost += abs(short.penalty(widened) - short.penalty(parameters))
            if lost > _ROUNDING_SHARE * point.value:
                return False
        worst_error = rounding * np.linalg.norm(residual) / short.l2
        if worst_error**2 / 2 <= _ROUNDING_SHARE:
            return True
        # That bound is cautious. With no direction left out, the scores' own errors can tell.
        errors = self._score_errors(parameters, widened)
        cost = np.vdot(abs(residual), errors**2) / (2 * point.value)
        return is_whole and errors.max() < 0.1 and cost <= _ROUNDING_SHARE

    def _score_errors(self, parameters: np.ndarray, widened: np.ndarray) -> np.ndarray:
        return abs(self._scores(widened[:-1]) - self._short.values @ parameters[:-1])

    def _scores(self, weights: np.ndarray) -> np.ndarray:
        def product(span: slice) -> np.ndarray:
            factor = self._wide.place(weights[span], np.float64)
            return to_numpy(self._read(span, np.float64) @ factor)

        return np.sum(map_threads(product, self._spans), axis=0)

    def shorten(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters for L that give the same scores as `parameters` do for X."""
        scores = self._scores(parameters[:-1] * ~self._is_apart[:, None])
        weights = solve_triangular(self._triangle, scores[self._pivots], lower=True)
        return np.vstack([weights, parameters[:-1][self._is_apart], parameters[-1]])

    def widen(self, parameters: np.ndarray) -> np.ndarray:
        """The reverse of `shorten`."""
        rank, shares = len(self._pivots), np.zeros((self._wide.shape[0], parameters.shape[1]))
        shares[self._pivots] = solve_triangular(self._triangle, parameters[:rank], "T", lower=True)
        dtype = np.promote_types(self._dtype, self._wide.dtype)
        shares = self._wide.place(shares, dtype)
        pieces = map_threads(lambda span: to_numpy(self._read(span, dtype).T @ shares), self._spans)
        widened = np.vstack([*pieces, parameters[-1]])
        widened[:-1][self._is_apart] = parameters[rank:-1]
        return widened
