"""Rough seconds for the large steps of a fit, by which methods are chosen.

They come from the data's shape and never from a clock, so that every run takes the same path.
Only their ratios matter. They were measured on two cores.
"""

import numpy as np

from ogive.solvers.objective import Objective

FLOP = 6e-12
"""One float32 operation in a large product."""
CALL = 5e-5
"""The Python around one small product."""
CHEAP_HESSIAN = 3e-4
"""One that costs less than the calls of a step is worth measuring at every step."""
_SCORE = 4e-9
_BYTE = 3e-11


def pass_cost(objective: Objective) -> float:
    """Scores and gradient from every row, and the solver's own arithmetic on the parameters."""
    matrix, n_outputs = objective.matrix, objective.n_outputs
    if matrix.is_sparse:
        per_value = 8e-10 + 3e-10 * n_outputs
    else:
        size = np.dtype(objective.dtype).itemsize
        per_value = size * (_BYTE + (n_outputs > 1) * (n_outputs + 6) * FLOP)
    on_rows = matrix.n_values * per_value + _SCORE * matrix.shape[0] * n_outputs
    return CALL + matrix.sweep_seconds + on_rows + 2e-8 * objective.n_parameters


def gram_cost(objective: Objective, size: float, n_columns: int | None = None) -> float:
    """The Gram matrix of `size` rows, over some columns or all."""
    n_rows, n_columns = objective.matrix.shape[0], n_columns or objective.matrix.shape[1]
    stored = objective.matrix.n_values / n_rows
    per_product = 2e-10
    if objective.matrix.suits_dense_products:
        stored, per_product = objective.matrix.shape[1], FLOP
    per_row = min(stored, n_columns) ** 2 * per_product + stored * 6e-10
    return CALL + _SCORE * n_rows + min(size, n_rows) * per_row + 2e-9 * n_columns**2


def hessian_cost(objective: Objective, size: float, n_columns: int | None = None) -> float:
    """A softmax Hessian takes a Gram matrix for each pair of classes."""
    n_pairs = max(objective.n_outputs * (objective.n_outputs - 1) // 2, 1)
    return n_pairs * gram_cost(objective, size, n_columns)


def sample_size(objective: Objective, n_columns: int, fewest_per_column: int) -> float:
    """The rows that one pass would pay for, within what is useful. Infinity means all."""
    n_rows = objective.matrix.shape[0]
    whole, one_pass = hessian_cost(objective, n_rows, n_columns), pass_cost(objective)
    fewest = fewest_per_column * (n_columns + 1) / max(objective.n_outputs - 1, 1) ** 0.5
    size = max(min(n_rows * one_pass / whole, 300 * (n_columns + 1)), fewest, 2000)
    # Drawing has its own cost, above all for sparse rows. A dear Hessian still gains from leaving
    # out the rows with little curvature, however many are asked for.
    is_cheap = whole < (5e-3 if objective.matrix.is_sparse else 2e-3)
    enough = n_rows * (2 if not is_cheap else 0.05 if objective.matrix.is_sparse else 0.5)
    return size if size < enough else np.inf
