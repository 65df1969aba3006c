"""Proximal Newton for L1 and elastic net (Lee, Sun and Saunders, 2014).

Each step minimises a quadratic model of the loss plus the exact penalty, so weights reach exactly
zero. The model covers a working set: the weights in use, and those that most want to leave zero.
"""

from collections import deque
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.matrix.columns import Columns, DenseColumns, SparseColumns
from ogive.solvers.costs import pass_cost
from ogive.solvers.lasso.column_model import ColumnModel
from ogive.solvers.lasso.hessian_model import LARGEST_HESSIAN, HessianModel, hessian_step_cost
from ogive.solvers.lasso.orthant import descend_in_orthants, suits_orthants
from ogive.solvers.lasso.quadratic import class_shifts
from ogive.solvers.lasso.referee import Referee
from ogive.solvers.lasso.working_set import Proposal, WorkingSet, working_set
from ogive.solvers.line_search import advance, leap
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import Goal, Solution

Model = ColumnModel | HessianModel

# Sound data is done in fewer steps than this.
_CRAWLING = 30


def _hessian_is_cheap(objective: Objective) -> bool:
    cost = hessian_step_cost(objective, objective.matrix.shape[1])
    return cost < max(10 * pass_cost(objective), 2e-3)


def _shift_classes(objective: Objective, point: Point, proposal: Proposal) -> Proposal:
    """The same scores under the least penalty."""
    columns = np.flatnonzero(proposal.parameters[:-1].any(axis=1))
    old, l1, l2 = proposal.parameters[columns], objective.l1, objective.l2
    proposal.parameters[columns] = new = old + class_shifts(old, l1, l2)
    gain = (l1 * (abs(old) - abs(new)) + l2 / 2 * (old - new) * (old + new)).sum() / point.value
    return proposal._replace(gain=proposal.gain + abs(gain), gap=proposal.gap + abs(gain))


class ProximalNewton:
    """Keeps the columns that it has copied, for the next fit on the same matrix."""

    def __init__(self) -> None:
        self._columns: Columns | None = None
        self._trusts_orthants = True

    def run(self, objective: Objective, point: Point, goal: Goal) -> Solution:
        is_open = self._trusts_orthants and not goal.counts_steps
        if is_open and suits_orthants(objective) and not _hessian_is_cheap(objective):
            point, gap = descend_in_orthants(objective, point, goal)
            if gap <= goal.gap:
                return Solution(point.parameters, True, gap, 1)
            self._trusts_orthants = False
        return self._iterate(objective, point, goal)

    def _iterate(self, objective: Objective, point: Point, goal: Goal) -> Solution:
        model, referee, n_iter, before = self._first_model(objective), Referee(goal), 0, point
        recent = deque([point.parameters], maxlen=5)
        while True:
            working, before = working_set(objective, point, before), point
            model = self._next_model(objective, model, working)
            proposal = model.minimize(objective, point, working, referee.aim)
            if objective.n_outputs > 1:
                proposal = _shift_classes(objective, point, proposal)
            if not working.is_complete:
                proposal = proposal._replace(gap=np.inf)
            referee.note(objective, point, proposal, n_iter)
            can_switch = isinstance(model, ColumnModel) and model.budget < np.inf
            if referee.is_at_floor and (objective.is_rounded or (referee.is_stuck and can_switch)):
                model = model if objective.is_rounded else HessianModel(is_whole=False)
                objective = objective.in_float64()
                point = objective.at(point.parameters)
                referee.forget_floor()
                continue
            if working.is_complete and (
                found := referee.finish(objective, point, proposal, n_iter)
            ):
                return found
            if goal.is_spent(n_iter):
                return Solution(point.parameters, False, referee.gap, n_iter)

            reached = advance(objective, point, proposal.parameters)
            is_troubled = reached is None or reached.needs_float64  # by outliers, as a rule
            if is_troubled and objective.is_rounded:
                objective, point = objective.in_float64(), reached or point
                reached = objective.at(point.parameters)._replace(swing=point.swing)
            if is_troubled and can_switch:
                model, reached = HessianModel(is_whole=False), reached or point
            if reached is None and isinstance(model, HessianModel) and model.try_harder():
                continue
            if reached is None:
                return referee.solution(point.parameters, point, n_iter)
            point, n_iter = reached, n_iter + 1
            recent.append(point.parameters)
            if n_iter >= _CRAWLING and n_iter % 2:
                point = leap(objective, recent[0], point)

    def _first_model(self, objective: Objective) -> Model:
        matrix = objective.matrix
        if _hessian_is_cheap(objective):
            return HessianModel(is_whole=True)
        # The copied columns are float32, which has too few digits for offsets that must stay.
        is_shifted_sparse = matrix.is_sparse and objective.shift is not None
        if not matrix.in_memory or is_shifted_sparse or objective.levels is not None:
            return HessianModel(is_whole=False)
        return self._column_model(objective)

    def _next_model(self, objective: Objective, model: Model, working: WorkingSet) -> Model:
        cost = hessian_step_cost(objective, len(working.columns))
        if isinstance(model, HessianModel):
            return model if cost < np.inf else self._column_model(objective)
        # Correlated columns make sweeps crawl, and cannot slow a Hessian.
        model.budget = cost
        is_crawling = working.is_complete and model.spent > model.budget
        return HessianModel(is_whole=False) if is_crawling else model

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
