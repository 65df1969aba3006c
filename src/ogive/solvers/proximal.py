"""Proximal Newton for L1 and elastic net (Lee, Sun and Saunders, 2014).

Each step minimises a quadratic model of the loss plus the exact penalty, so weights reach exactly
zero. The model covers a working set: the weights in use, and those that most want to leave zero.
"""

import os
from itertools import count
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.matrix.columns import Columns, DenseColumns, SparseColumns
from ogive.solvers.ladder import FLOP, gram_cost, pass_cost
from ogive.solvers.lasso_columns import ColumnModel
from ogive.solvers.lasso_hessian import HessianModel
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import PROMISED_GAP, Goal, Solution

_FEWEST_NEWCOMERS = 200
_LARGEST_HESSIAN = 4000
TRACE = os.environ.get("TRACE")
ACCURACY = 0.1


def working_set(objective: Objective, point: Point) -> tuple[np.ndarray, bool]:
    """A mask over the weights, and whether it holds all that want to move."""
    working = point.parameters[:-1] != 0
    excess = (abs(point.gradient[:-1]) - objective.l1).ravel()
    newcomers = np.flatnonzero((excess > 0) & ~working.ravel())
    room = max(_FEWEST_NEWCOMERS, np.count_nonzero(working), int(0.01 * len(newcomers)))
    is_complete = len(newcomers) <= room
    if not is_complete:
        newcomers = newcomers[np.argpartition(excess[newcomers], -room)[-room:]]
    working.flat[newcomers] = True
    return working, is_complete


def cheapest_shift(weights: np.ndarray, l1: float, l2: float) -> np.ndarray:
    """Adding one number to a column's weight in every class changes only the penalty.

    That penalty is piecewise quadratic, and least at the median of its kinks and of the points
    where each piece would be least.
    """
    n_classes = weights.shape[1]
    pulls = l1 * (n_classes - 2 * np.arange(n_classes + 1)) - l2 * weights.sum(1, keepdims=True)
    least = pulls / max(l2 * n_classes, 1e-200)
    return np.median(np.hstack([-weights, least]), axis=1, keepdims=True)


def _backtrack(objective: Objective, start: Point, parameters: np.ndarray) -> Point | None:
    end = objective.at(parameters, start)
    ceiling = start.value * (1 + objective.noise)
    if end.value <= ceiling:
        return end
    length, best = 1.0, (start.value, 0.0)
    while length > 1e-12:
        length /= 2 if length > 0.1 else 4
        value = objective.between(start, end, length)[0]
        if best[1] and value > best[0]:
            break
        best = min(best, (value, length))
    step = best[1] * (parameters - start.parameters)
    return objective.at(start.parameters + step, start) if best[1] else None


def _hessian_cost(objective: Objective, n_columns: int) -> tuple[float, float]:
    """Rough seconds for a step on the explicit Hessian of some columns, and its sample's size."""
    n_rows, n_outputs = objective.matrix.shape[0], objective.n_outputs
    n_weights = n_columns * n_outputs
    if n_weights > _LARGEST_HESSIAN:
        return np.inf, np.inf
    n_pairs = max(n_outputs * (n_outputs - 1) // 2, 1)
    whole = 2 * n_pairs * gram_cost(objective, n_rows, n_columns)
    size = max(40 * n_columns, 2000, 2 * n_rows * pass_cost(objective) / whole)
    cost = 2 * n_pairs * gram_cost(objective, size, n_columns) + 3 * n_weights**3 * FLOP
    return cost, size if size < n_rows / 2 else np.inf


class ProximalNewton:
    """Keeps the columns that it has copied, for the next fit on the same matrix."""

    def __init__(self) -> None:
        self._columns: Columns | None = None

    def _first_model(self, objective: Objective, goal: Goal) -> Any:
        matrix: Any = objective.matrix
        cost, size = _hessian_cost(objective, matrix.shape[1])
        if cost < max(10 * pass_cost(objective), 2e-3):
            return HessianModel(objective, size, is_whole=True)
        if not matrix.in_memory or (matrix.is_sparse and objective.shift is not None):
            return HessianModel(objective, size, is_whole=False)
        if self._columns is None and matrix.is_sparse:
            self._columns = SparseColumns(matrix)
        self._columns = self._columns or DenseColumns(matrix, objective.centre)
        return ColumnModel(self._columns)

    def minimize(self, objective: Objective, point: Point, goal: Goal) -> Solution:
        model = self._first_model(objective, goal)
        best_gap, stalls = np.inf, 0
        for n_iter in count():
            working, is_complete = working_set(objective, point)
            cost, size = _hessian_cost(objective, np.count_nonzero(working.any(axis=1)))
            if isinstance(model, ColumnModel):
                # Correlated columns make the sweeps crawl. Past this much, a Hessian is cheaper.
                if is_complete and model.work * (5e-10 if objective.matrix.is_sparse else 1e-10) > 4 * cost:
                    model = HessianModel(objective, size, is_whole=False)
            elif cost == np.inf:
                raise InputError(
                    f"An L1 penalty that keeps over {_LARGEST_HESSIAN:,} weights needs X in "
                    "memory. Use a smaller C, or l1_ratio=0."
                )
            parameters, gain = model.minimize(objective, point, working, ACCURACY)
            if objective.n_outputs > 1:
                used = np.flatnonzero(working.any(axis=1))
                shift = cheapest_shift(parameters[used], objective.l1, objective.l2)
                before = objective.penalty(parameters)
                parameters[used] += shift
                parameters[-1] -= parameters[-1].mean()
                gain += before - objective.penalty(parameters)
            gap = abs(gain) * model.doubt / point.value
            if TRACE: print(n_iter, objective.matrix.shape, type(model).__name__, f"value {point.value:.9g} gap {gap:.1e} move {point.move:.2g} working {working.sum()} nnz {np.count_nonzero(parameters)} work {getattr(model,'work',0):.2g}")
            stalls = stalls + 1 if gap > 0.9 * best_gap and gap < objective.noise else 0
            best_gap = min(gap, best_gap)
            is_complete = is_complete or getattr(model, "is_whole", False)
            is_floor = stalls > 2 and point.move < goal.move and gap < PROMISED_GAP
            if is_complete and (gain == 0 or goal.is_met(gap, point.move) or is_floor):
                return Solution(parameters, True, gap, n_iter)
            if goal.is_spent(n_iter):
                return Solution(point.parameters, False, gap, n_iter)
            reached = _backtrack(objective, point, parameters)
            if reached is None:
                if objective.dtype is np.float64:
                    return Solution(point.parameters, gap <= PROMISED_GAP, gap, n_iter)
                objective = objective.in_float64()
                reached = objective.at(point.parameters)
            point = reached
        raise AssertionError
