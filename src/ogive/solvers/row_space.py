"""Wide data with an L2 penalty: the optimal weights lie in the span of the rows.

If X Xᵀ = L Lᵀ, the rows of L are the rows of X in an orthonormal basis of that span. Fitting L,
which has no more columns than rows, is then the same problem as fitting X.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular

from ogive.arrays import to_numpy
from ogive.matrix.base import LocalMatrix, ranges
from ogive.matrix.dense import DenseMatrix
from ogive.matrix.products import read
from ogive.matrix.threads import stream_threads
from ogive.solvers.costs import FLOP
from ogive.solvers.objective import Objective, Point, Targets, refuse_values

_MOST_ROWS = 8000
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


class RowSpace:
    def __init__(self, objective: Objective) -> None:
        matrix: Any = objective.matrix
        self._wide, self.dtype = matrix, objective.dtype
        self._rows = read(matrix, slice(None), self.dtype, objective.shift)
        n_rows, n_columns = matrix.shape
        spans = ranges(n_columns, -(-n_columns // min(len(matrix.part_ranges), 4)))
        gram = sum(stream_threads(self._gram, spans), np.zeros((n_rows, n_rows)))
        if not np.isfinite(gram.trace()):
            refuse_values(matrix)
        self._rounding = 2 * float(np.finfo(self.dtype).eps) * gram.diagonal().max()
        pivoted_cholesky = get_lapack_funcs("pstrf", (gram,))
        factor, order, rank, _ = pivoted_cholesky(gram.T, tol=self._rounding, lower=True)
        rank = max(rank, 1)
        factor = np.tril(factor[:, :rank])
        self._pivots, self._triangle = order[:rank] - 1, factor[:rank]
        self.is_whole = rank == n_rows
        self.matrix = DenseMatrix(factor[np.argsort(order)])

    def _gram(self, columns: slice) -> np.ndarray:
        block = self._rows[:, columns]
        return to_numpy(block @ block.T)

    def objective(self, wide: Objective) -> Objective:
        """The objective `wide`, on the short rows."""
        targets = Targets(
            *(None if each is None else to_numpy(each) for each in wide.all_targets())
        )
        centre = self.matrix.values.mean(axis=0) if wide.fit_intercept else None
        return replace(wide.on(self.matrix, targets), dtype=np.float64, centre=centre, shift=None)

    def is_accurate(self, short: Objective, point: Point) -> bool:
        """Whether the Gram matrix's rounding is too small to have moved the optimum's scores."""
        if not short.l2:
            return self.is_whole
        residuals = [
            t.weighted_loss(s)[1] for t, s in zip(short.targets, point.scores, strict=True)
        ]
        return self._rounding * np.linalg.norm(np.vstack(residuals)) < _SCORE_ERROR * short.l2

    def shorten(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters for L that give the same scores as `parameters` do for X."""
        scores = to_numpy(self._rows @ self._wide.place(parameters[:-1], self.dtype))[self._pivots]
        weights = solve_triangular(self._triangle, scores, lower=True, check_finite=False)
        return np.vstack([weights, parameters[-1]])

    def widen(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters for X that give the same scores as `parameters` do for L."""
        shares = np.zeros((self._wide.shape[0], parameters.shape[1]))
        if self._triangle[0, 0] > 0:
            shares[self._pivots] = solve_triangular(
                self._triangle, parameters[:-1], trans="T", lower=True, check_finite=False
            )
        weights = to_numpy(self._rows.T @ self._wide.place(shares, self.dtype))
        return np.vstack([weights, parameters[-1]])
