"""Proximal Newton for L1 and elastic net (Lee, Sun and Saunders, 2014).

Each step minimises a quadratic model of the loss plus the exact penalty, so weights reach exactly
zero. The model covers a working set: the weights in use, and those that most want to leave zero.
"""

from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.matrix.columns import Columns, DenseColumns, SparseColumns
from ogive.solvers.costs import pass_cost
from ogive.solvers.lasso_columns import ColumnModel
from ogive.solvers.lasso_hessian import LARGEST_HESSIAN, HessianModel, hessian_step_cost
from ogive.solvers.line_search import advance, last_step
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import PROMISED_GAP, Floor, Goal, Solution

_FEWEST_NEWCOMERS = 200


def working_set(objective: Objective, point: Point, last_size: int) -> tuple[np.ndarray, bool]:
    """A mask over the weights, and whether it holds all that want to move."""
    working = point.parameters[:-1] != 0
    pushes = abs(point.gradient[:-1]).ravel()
    newcomers = np.flatnonzero((pushes > objective.l1) & ~working.ravel())
    # It grows faster while nearly every newcomer stays.
    in_use = int(working.sum())
    room = in_use * (4 if in_use > 0.9 * last_size else 1)
    room = max(room, _FEWEST_NEWCOMERS, len(newcomers) // 100)
    is_complete = len(newcomers) <= room
    if not is_complete:
        newcomers = newcomers[np.argpartition(pushes[newcomers], -room)[-room:]]
    working.flat[newcomers] = True
    return working, is_complete


def shift_classes(objective: Objective, parameters: np.ndarray, columns: np.ndarray) -> float:
    """Add to each column, in every class, the number that lowers the penalty most. Returns by what.

    The loss cannot tell. The penalty is piecewise quadratic in that number, and least at the
    median of its kinks and of the points where each piece would be least.
    """
    old, l1, l2 = parameters[columns], objective.l1, objective.l2
    n_classes = old.shape[1]
    pulls = l1 * (n_classes - 2 * np.arange(n_classes + 1)) - l2 * old.sum(1, keepdims=True)
    least = pulls / max(l2 * n_classes, 1e-200)
    parameters[columns] = new = old + np.median(np.hstack([-old, least]), axis=1, keepdims=True)
    return float((l1 * (abs(old) - abs(new)) + l2 / 2 * (old - new) * (old + new)).sum())


class ProximalNewton:
    """Keeps the columns that it has copied, for the next fit on the same matrix."""

    def __init__(self) -> None:
        self._columns: Columns | None = None

    def run(self, objective: Objective, point: Point, goal: Goal) -> Solution:
        model, floor, n_iter = self._first_model(objective), Floor(), 0
        working = point.parameters[:-1] != 0
        while True:
            working, is_complete = working_set(objective, point, int(working.sum()))
            columns = np.flatnonzero(working.any(axis=1))
            cost = hessian_step_cost(objective, len(columns))
            if isinstance(model, HessianModel) and cost == np.inf:
                model = self._column_model(objective)
            elif isinstance(model, ColumnModel) and is_complete and model.spent > 4 * cost:
                # Correlated columns make sweeps crawl, and cannot slow a Hessian.
                model = HessianModel(is_whole=False)

            parameters, gain = model.minimize(objective, point, working)
            if objective.n_outputs > 1:
                gain += shift_classes(objective, parameters, columns)
            gain = abs(gain) / point.value
            gap = gain * model.doubt
            is_floor = floor.is_reached(gain, objective.noise, point.move)
            if is_floor and objective.dtype is np.float32:
                objective, floor = objective.in_float64(), Floor()
                point = objective.at(point.parameters)
                continue
            if is_complete and (gain == 0 or is_floor or goal.is_met(gap, point.move)):
                final = last_step(objective, point, parameters, n_iter)
                return goal.finished(final, gap, n_iter, point.needs_float64)
            if goal.is_spent(n_iter):
                return Solution(point.parameters, False, gap, n_iter)

            reached = advance(objective, point, parameters)
            is_troubled = reached is None or reached.needs_float64  # by outliers, as a rule
            if is_troubled and objective.dtype is np.float32:
                objective, point = objective.in_float64(), reached or point
                reached = objective.at(point.parameters)._replace(swing=point.swing)
            if is_troubled and isinstance(model, ColumnModel) and cost < np.inf:
                model, reached = HessianModel(is_whole=False), reached or point
            if reached is None:
                return Solution(point.parameters, gap <= PROMISED_GAP, gap, n_iter)
            point, n_iter = reached, n_iter + 1

    def _first_model(self, objective: Objective) -> ColumnModel | HessianModel:
        matrix = objective.matrix
        if hessian_step_cost(objective, matrix.shape[1]) < max(10 * pass_cost(objective), 2e-3):
            return HessianModel(is_whole=True)
        if not matrix.in_memory or (matrix.is_sparse and objective.shift is not None):
            return HessianModel(is_whole=False)
        return self._column_model(objective)

    def _column_model(self, objective: Objective) -> ColumnModel:
        matrix: Any = objective.matrix
        if not matrix.in_memory:
            raise InputError(
                f"An L1 penalty that keeps over {LARGEST_HESSIAN:,} weights needs X in memory. "
                "Use a smaller C, or l1_ratio=0."
            )
        if self._columns is None:
            is_sparse, centre = matrix.is_sparse, objective.centre
            self._columns = SparseColumns(matrix) if is_sparse else DenseColumns(matrix, centre)
        return ColumnModel(self._columns)
