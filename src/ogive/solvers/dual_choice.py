"""Which sparse problems go to dual coordinate ascent, and how long it may take over them."""

from typing import Any

import numpy as np

from ogive.matrix.columns import column_moments
from ogive.matrix.products import few_rows
from ogive.solvers.objective import Objective
from ogive.solvers.rungs import LARGEST_HESSIAN
from ogive.solvers.stopping import Goal

# A duality gap is a sum of differences, which rounding blurs below this.
_FINEST_GAP = 1e-12
_SHORT_ROW = 35


def suits_dual(objective: Objective, goal: Goal, n_fits: int) -> bool:
    matrix: Any = objective.matrix
    n_rows, n_columns = matrix.shape
    is_wide = n_columns > max(1000, n_rows / 10) or n_columns > max(5000, n_rows / 100)
    if not (_is_plain_sparse(objective) and is_wide and objective.l2 and goal.gap >= _FINEST_GAP):
        return False
    # On tall rows, Newton gains more from a path's near starts, and its passes do a short row's
    # arithmetic for far less than a visit does.
    is_tall_pair = objective.n_outputs == 1 and n_rows >= n_columns
    if is_tall_pair and (n_fits > 1 or matrix.n_values < _SHORT_ROW * n_rows):
        return False
    rows = few_rows(matrix, 100)
    squares, is_in_full_column = rows.data**2, np.bincount(rows.indices)[rows.indices] > 90
    if squares[is_in_full_column].sum() > 0.8 * squares.sum():  # Such rows all point one way.
        return False
    # Where rows outnumber columns, their visits undo each other unless the penalty is strong.
    stiffness = squares.sum() / 100 * objective.class_totals.sum()
    return n_rows < 3 * n_columns or stiffness < 12 * n_rows * objective.l2


def _is_plain_sparse(objective: Objective) -> bool:
    matrix, has_offsets = objective.matrix, objective.shift is not None
    if not (matrix.is_sparse and matrix.in_memory) or has_offsets or objective.levels is not None:
        return False
    return objective.targets[0].offset is None


def patience(objective: Objective) -> int:
    """In epochs. On wide rows, or with many classes, Newton is so slow that it is worth waiting."""
    n_rows, n_columns = objective.matrix.shape
    return 600 if n_rows < n_columns else 40 if objective.n_outputs == 1 else 200


def stand_in_penalty(objective: Objective) -> float:
    """A faint L2 penalty for unpenalised words that plainly have no optimum, and otherwise zero.

    A word that some class never uses gains for ever as its weight there falls. With no Hessian to
    guide it, Newton is very slow to find that out.
    """
    matrix: Any = objective.matrix
    is_wide = matrix.shape[0] < matrix.shape[1] and matrix.shape[1] > LARGEST_HESSIAN
    if objective.l2 or not (is_wide and _is_plain_sparse(objective)):
        return 0.0
    if not matrix.csr.data.min(initial=0) >= 0:
        return 0.0
    labels, weights, _ = objective.all_targets()
    members = labels[:, None] == np.flatnonzero(objective.class_totals)
    members = members * (1.0 if weights is None else weights[:, None])
    sums, squares = column_moments(matrix, matrix.split(members))
    is_avoided = sums.any(axis=1) & ~sums.all(axis=1)
    if not is_avoided.any():
        return 0.0
    return 1e-4 * float(np.median(squares.sum(axis=1)[is_avoided]))
