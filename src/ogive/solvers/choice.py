"""Which method to use, decided from the data's shape and the penalty."""

import math
from dataclasses import replace

import numpy as np

from ogive.matrix.products import correlation
from ogive.solvers.costs import pass_cost
from ogive.solvers.dual import DualAscent
from ogive.solvers.dual_choice import patience, stand_in_penalty, suits_dual
from ogive.solvers.ladder import Ladder
from ogive.solvers.lasso.proximal import ProximalNewton
from ogive.solvers.lasso.small import SmallLasso
from ogive.solvers.newton import Newton
from ogive.solvers.objective import Objective, Point
from ogive.solvers.preparation import for_one_fit
from ogive.solvers.row_space import RowSpace, row_space_cost
from ogive.solvers.small import SmallNewton, is_small
from ogive.solvers.small_design import SmallDesign
from ogive.solvers.stopping import Goal, Solution
from ogive.solvers.warm_start import subsample


class Solver:
    """Fits objectives that share one matrix. What one fit learns of the matrix speeds the next."""

    def __init__(self, n_fits: int = 1, n_sharing: int = 1, is_known_hard: bool = False) -> None:
        """About `n_fits` will share the cost of any preparation, and `n_sharing` each Hessian."""
        self._n_fits, self._n_sharing, self._is_known_hard = n_fits, n_sharing, is_known_hard
        self._trusts_dual = True
        self._proximal = ProximalNewton()
        self._design: SmallDesign | None = None
        self._ladder: Ladder | None = None
        self._row_space: RowSpace | None = None
        self._short_solver: Solver

    def forget_curvature(self) -> None:
        """Say that the next objective is too different to share the last one's Hessian."""
        if self._ladder:
            self._ladder.is_ready = False
        if self._row_space:
            self._short_solver.forget_curvature()

    def fit(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Solution:
        if objective.lacks_a_class:
            start = objective.intercept_only()
        if objective.l1:
            return self._fit_small(objective, start, goal) or self._proximal.run(
                objective, _first_point(objective, start, goal), goal
            )
        if not goal.counts_steps:
            if l2 := stand_in_penalty(objective):
                found = self.fit(replace(objective, l2=l2), start, Goal(1e-4, goal.max_iter, 1))
                return replace(found, converged=False, gap=math.inf, separable=True)
            if self._trusts_dual and suits_dual(objective, goal, self._n_fits):
                return self._fit_sparse(objective, goal)
            if row_space_cost(objective) < math.inf and not self._is_known_hard:
                return self._fit_wide(objective, start, goal)
        return self._fit_small(objective, start, goal) or self._fit_newton(objective, start, goal)

    def _fit_small(
        self, objective: Objective, start: np.ndarray | None, goal: Goal
    ) -> Solution | None:
        if not is_small(objective):
            return None
        self._design = self._design or SmallDesign(objective)
        method = SmallLasso if objective.l1 else SmallNewton
        return method(objective, self._design).run(start, goal)

    def _fit_newton(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Solution:
        objective = for_one_fit(objective)
        point = _first_point(objective, start, goal)
        self._ladder = self._ladder or Ladder(objective, self._is_known_hard, self._n_sharing)
        return Newton(objective, point, self._ladder, goal).run()

    def _fit_sparse(self, objective: Objective, goal: Goal) -> Solution:
        solution = DualAscent(objective, goal).run(patience(objective))
        if solution.converged:
            return solution
        self._trusts_dual = False
        return self._fit_newton(objective, solution.parameters, goal)

    def _fit_wide(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Solution:
        passes = row_space_cost(objective) / (self._n_fits * pass_cost(objective))
        is_dear = not self._row_space and passes > 35
        if is_dear and (passes > 150 or correlation(objective.matrix) < 2):
            # Columns that are nearly independent are done before the Gram matrix would be.
            trial = self._fit_newton(objective, start, goal._replace(patience=2 * passes + 30))
            if trial.converged or trial.separable:
                return trial

        if not self._row_space:
            self._row_space, self._short_solver = RowSpace(objective), Solver(is_known_hard=True)
        space, short = self._row_space, self._row_space.objective(objective)
        found = self._short_solver.fit(short, None if start is None else space.shorten(start), goal)
        solution = replace(found, parameters=space.widen(found.parameters))
        if space.is_accurate(short, found.parameters, solution.parameters):
            return solution
        if space.is_careful:
            return Solver()._fit_newton(objective, solution.parameters, goal)
        objective.check_values()  # In the rows' span, a column at fault could not be named.
        self._row_space = RowSpace(objective, is_careful=True)
        self._short_solver = Solver(is_known_hard=True)
        return self._fit_wide(objective, start, goal)


def _first_point(objective: Objective, start: np.ndarray | None, goal: Goal) -> Point:
    """`start`, or else a sample's optimum, unless the intercept alone does better."""
    if start is None and not goal.counts_steps and (sample := subsample(objective)):
        # That optimum is itself off by about a unit of loss per parameter and row drawn.
        sampling_error = objective.n_parameters / sample.matrix.shape[0]
        rough = Solver().fit(sample, None, Goal(sampling_error, move=math.inf, doubts_stale=False))
        start = None if rough.separable else rough.parameters
    if start is not None and (point := objective.at(start)).value < objective.intercept_only_loss():
        return point
    return objective.at(objective.intercept_only())
