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
from ogive.matrix.base import LocalMatrix, ranges
from ogive.matrix.dense import DenseMatrix
from ogive.matrix.products import read
from ogive.matrix.threads import stream_threads
from ogive.solvers.costs import FLOP
from ogive.solvers.objective import Objective, Point, Targets, refuse_values

_MOST_ROWS = 8000
_MOST_APART = 2000
# Scores that are wrong by this much cost about 1e-7 of the objective.
_SCORE_ERROR = 4e-4


def row_space_cost(objective: Objective) -> float:
    """Rough seconds to change to the rows' span, or infinity where that is no gain."""
    matrix = objective.matrix
    n_rows, n_columns = matrix.shape
    is_wide = 1.3 * n_rows < n_columns and n_rows <= _MOST_ROWS and n_columns > 100
    if not is_wide or matrix.is_sparse or not isinstance(matrix, LocalMatrix):
        return np.inf
    return n_rows**2 * (n_columns + 3 * n_rows) * FLOP * np.dtype(objective.dtype).itemsize / 4


def _giant_columns(rows: Array, l2: float) -> np.ndarray:
    """The columns so large that, in a sum with the others, they would round the others away."""
    sizes = to_numpy(abs(rows)).max(axis=0) ** 2
    largest = np.argsort(sizes)[-_MOST_APART:]
    return np.sort(largest[sizes[largest] > 1e6 * (l2 or np.median(sizes))])


class RowSpace:
    def __init__(self, objective: Objective, is_careful: bool = False) -> None:
        """A careful one works in float64, and keeps giant columns apart, beside L."""
        matrix: Any = objective.matrix
        self._wide = matrix
        self.is_careful, self._dtype = is_careful, np.float64 if is_careful else objective.dtype
        self._rows = read(self._wide, slice(None), self._dtype, objective.shift)
        n_rows, n_columns = self._wide.shape
        self._apart, apart = np.arange(0), np.empty((n_rows, 0))
        if is_careful:
            self._apart = _giant_columns(self._rows, objective.l2)
            apart = to_numpy(self._rows[:, self._wide.place(self._apart)])
            self._rows = self._rows * self._wide.place(~np.isin(np.arange(n_columns), self._apart))

        spans = ranges(n_columns, -(-n_columns // min(len(self._wide.part_ranges), 4)))
        gram = sum(stream_threads(self._gram, spans), np.zeros((n_rows, n_rows)))
        if not np.isfinite(gram.trace()):
            refuse_values(self._wide)
        self._rounding = 2 * float(np.finfo(self._dtype).eps) * gram.diagonal().max()
        factor, order, rank, _ = dpstrf(gram.T, tol=self._rounding, lower=True)
        factor = np.tril(factor[:, :rank])
        self._pivots, self._triangle = order[:rank] - 1, factor[:rank]
        self._short = DenseMatrix(np.hstack([factor[np.argsort(order)], apart]))

    def _gram(self, columns: slice) -> np.ndarray:
        block = self._rows[:, columns]
        return to_numpy(block @ block.T)

    def objective(self, wide: Objective) -> Objective:
        """The objective `wide`, on the short rows."""
        targets = Targets(
            *(None if part is None else to_numpy(part) for part in wide.all_targets())
        )
        spaced = self._short.values[:: self._short.shape[0] // 15 + 1]
        centre = np.median(spaced, axis=0) if wide.fit_intercept else None
        return replace(
            wide.on(self._short, targets), dtype=np.float64, centre=centre, shift=None, levels=None
        )

    def is_accurate(self, short: Objective, point: Point) -> bool:
        """Whether the Gram matrix's rounding is too small to have moved the optimum's scores."""
        if not short.l2:
            pivots = self._triangle.diagonal()
            return len(pivots) == self._wide.shape[0] and pivots.min() ** 2 > 1e4 * self._rounding
        residual = short.all_targets().weighted_loss(np.concatenate(point.scores))[1]
        # float64 is judged more strictly, since its data may be ruled by a few giant columns.
        error = self._rounding * (1 if self._dtype is np.float32 else 1000)
        return error * np.linalg.norm(residual) <= _SCORE_ERROR * short.l2

    def shorten(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters for L that give the same scores as `parameters` do for X."""
        scores = to_numpy(self._rows @ self._wide.place(parameters[:-1], self._dtype))
        weights = solve_triangular(self._triangle, scores[self._pivots], lower=True)
        return np.vstack([weights, parameters[self._apart], parameters[-1]])

    def widen(self, parameters: np.ndarray) -> np.ndarray:
        """The reverse of `shorten`."""
        rank, shares = len(self._pivots), np.zeros((self._wide.shape[0], parameters.shape[1]))
        shares[self._pivots] = solve_triangular(self._triangle, parameters[:rank], "T", lower=True)
        weights = to_numpy(self._rows.T @ self._wide.place(shares, self._dtype))
        widened = np.vstack([weights, parameters[-1]])
        widened[self._apart] = parameters[rank:-1]
        return widened
