"""The columns that are fitted: the user's, less the redundant ones, and far from collinear.

Standard errors come from sums of squares, which lose twice as many digits to collinearity as the
data do. So a column that earlier ones nearly explain, such as a timestamp beside the intercept or
a year's cube beside its square, is replaced by what they leave of it. If that is only rounding
noise, the column is redundant. The model is the same, and `basis` leads back to the user's terms.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack, solve_triangular

from ogive.arrays import Array
from ogive.matrix import LocalMatrix, as_matrix, gram, multiply
from ogive.matrix.compiled import kernel
from ogive.matrix.products import as_dense

# A column is replaced when less than this share of its sum of squares is its own.
_DOUBTFUL = 1e-6
# What is left of a column is noise below this share of the numbers it came from, as in R's glm.
_NOISE = 1e-11
_MOST_CELLS_OF_A_SMALL_DESIGN = 120_000


@dataclass(frozen=True)
class Design:
    """
    Attributes:
        values: (n, q), dense or CSR, in float64, without the intercept's ones.
        basis: (1 + d, 1 + q), from coefficients of `values` to the user's. Intercepts come first.
        kept: The user's term behind each of the 1 + q coefficients.
    """

    values: Array
    basis: np.ndarray
    kept: np.ndarray

    @classmethod
    def of(cls, X: Array, weights: np.ndarray) -> Design:
        noise = 2 * np.finfo(np.float32).eps if X.dtype == np.float32 else _NOISE
        n_terms = X.shape[1] + 1
        design = cls(X.astype(np.float64, copy=False), np.eye(n_terms), np.arange(n_terms))
        if design._is_sound_on_a_sample(weights):
            return design
        squares = design.gram(weights)
        sizes = np.sqrt(squares.diagonal())
        while True:
            is_real = np.sqrt(squares.diagonal()) > noise * (sizes @ np.abs(design.basis))
            if not is_real.all():
                design, squares = design._only(is_real), squares[np.ix_(is_real, is_real)]
            remainders = _remainders(squares)
            if not remainders:
                return design
            design = design._replacing(remainders)
            squares = design.gram(weights)

    @cached_property
    def whole(self) -> np.ndarray | None:
        """[1, values], if it is so small that blocks and threads would cost more than the sums."""
        n_rows, n_columns = self.values.shape
        if n_rows * (n_columns + 1) > _MOST_CELLS_OF_A_SMALL_DESIGN:
            return None
        rows = np.ones((n_rows, n_columns + 1), order="F")
        rows[:, 1:] = as_dense(self.values)
        return rows

    @cached_property
    def _matrix(self) -> LocalMatrix:
        return as_matrix(self.values)

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """[1, values] @ coefficients."""
        if self.whole is not None:
            return self.whole @ coefficients
        return multiply(self._matrix, coefficients[1:]) + coefficients[0]

    def sums(self, weights: Array) -> np.ndarray:
        """weights @ [1, values], for (m, n) weights, dense or sparse."""
        if self.whole is not None:
            return weights @ self.whole
        products = as_dense(weights @ self.values)
        return np.column_stack([weights.sum(axis=1), products])

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """[1, values]ᵀ diag(weights) [1, values], for weights of either sign."""
        if self.whole is not None:
            return self.whole.T * weights @ self.whole
        if weights.min() < 0:
            positive = self.gram(weights.clip(min=0)) if weights.max() > 0 else 0
            return positive - self.gram((-weights).clip(min=0))
        ones_first = np.arange(-1, self.values.shape[1])
        return gram(self._matrix, weights, None)[ones_first][:, ones_first]

    def squared_lengths(self, transform: np.ndarray) -> np.ndarray:
        """Of each row of [1, values] @ transform, which is never held whole."""
        if self.whole is not None:
            return np.square(self.whole @ transform).sum(axis=1)
        matrix, lengths = self._matrix, np.empty(self.values.shape[0])
        if matrix.is_sparse:
            rows = self.values
            _quadratic_forms(rows.data, rows.indices, rows.indptr, transform @ transform.T, lengths)
            return lengths
        linear = np.ascontiguousarray(transform[1:])
        for rows in matrix.score_blocks(len(transform) // 2 + 1):
            block = matrix.rows(rows) @ linear
            block += transform[0]
            lengths[rows] = np.einsum("ij,ij->i", block, block)
        return lengths

    def _is_sound_on_a_sample(self, weights: np.ndarray) -> bool:
        """What is a column's own among some rows is at least as much its own among all."""
        n_rows, n_columns = self.values.shape
        if sparse.issparse(self.values) or n_columns < 30 or n_rows < 300 * n_columns:
            return False
        some = slice(n_rows // 8)
        factor = cholesky(replace(self, values=self.values[some]).gram(weights[some]), _DOUBTFUL)
        if factor is None:
            return False
        (squares,) = self._matrix.sweep(
            lambda part: (None, (np.einsum("ij,ij->j", part.values, part.values),))
        )[1]
        return bool((factor.diagonal()[1:] ** 2 > _DOUBTFUL * weights.max() * squares).all())

    def _only(self, chosen: np.ndarray) -> Design:
        values = self.values[:, np.flatnonzero(chosen[1:])]
        basis = self.basis.copy()
        # A dropped combination is zero in every row, so it can cancel its term from later ones.
        for column in np.flatnonzero(~chosen)[::-1]:
            shares = basis[self.kept[column]].copy()
            basis[:, shares != 0] -= np.outer(basis[:, column], shares[shares != 0])
        return Design(values, basis[:, chosen], self.kept[chosen])

    def _replacing(self, combinations: dict[int, np.ndarray]) -> Design:
        columns, change = np.array(list(combinations)), np.array(list(combinations.values())).T
        basis = self.basis.copy()
        basis[:, columns] = self.basis @ change
        if sparse.issparse(self.values):
            width = self.values.shape[1]
            order = np.arange(width)
            order[columns - 1] = width + np.arange(len(columns))
            values = sparse.hstack([self.values, self.times(change)], format="csr")[:, order]
        else:
            values = self.values.copy(order="K")
            values[:, columns - 1] = self.times(change)
        return Design(values, basis, self.kept)


@kernel
def _quadratic_forms(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, form: np.ndarray, out: np.ndarray
) -> None:
    """[1, row] @ form @ [1, row] for each sparse row, from its non-zeros alone."""
    edge, slopes = form[0, 1:], np.ascontiguousarray(form[1:, 1:])
    for row in range(len(out)):
        # Unsigned indices spare Numba its test for negative ones.
        total, first, last = form[0, 0], np.uint64(starts[row]), np.uint64(starts[row + 1])
        for a in range(first, last):
            column = np.uint64(columns[a])
            line = slopes[column]
            inner = edge[column] + line[column] * values[a] / 2
            for b in range(first, a):
                inner += line[np.uint64(columns[b])] * values[b]
            total += 2 * values[a] * inner
        out[row] = total


def cholesky(matrix: np.ndarray, least_share: float) -> np.ndarray | None:
    """The lower factor, or None if any column has less than `least_share` of its own."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed or not (factor.diagonal() ** 2 > least_share * matrix.diagonal()).all():
        return None
    return factor


def _remainders(squares: np.ndarray) -> dict[int, np.ndarray]:
    """For each doubtful column, the combination that takes the earlier sound ones out of it."""
    if cholesky(squares, _DOUBTFUL) is not None:
        return {}
    # Taking out an offset alone is exact, so that values which were equal stay equal.
    means, unit = squares[0] / squares[0, 0], np.eye(len(squares))
    is_offset = means * squares[0] > (1 - 100 * _DOUBTFUL) * squares.diagonal()
    if is_offset[1:].any():
        return {int(j): unit[j] - means[j] * unit[0] for j in np.flatnonzero(is_offset)[1:]}
    remainders, sound = {}, [0]
    factor = np.zeros_like(squares)
    factor[0, 0] = np.sqrt(squares[0, 0])
    for column in range(1, len(squares)):
        k = len(sound)
        shared = solve_triangular(factor[:k, :k], squares[sound, column], lower=True)
        own = squares[column, column] - shared @ shared
        if own > _DOUBTFUL * squares[column, column]:
            factor[k, : k + 1] = *shared, np.sqrt(own)
            sound.append(column)
        else:
            remainders[column] = unit[column]
            remainders[column][sound] = -cho_solve((factor[:k, :k], True), squares[sound, column])
    return remainders
