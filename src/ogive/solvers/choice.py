"""Which method to use, decided from the data's shape and the penalty."""

from dataclasses import replace

import numpy as np

from ogive.solvers.costs import pass_cost
from ogive.solvers.dual import DualAscent, suits_dual
from ogive.solvers.ladder import Ladder
from ogive.solvers.newton import Newton
from ogive.solvers.objective import Objective, Point
from ogive.solvers.proximal import ProximalNewton
from ogive.solvers.row_space import RowSpace, row_space_cost
from ogive.solvers.stopping import Goal, Solution
from ogive.solvers.warm_start import subsample


class Solver:
    """Fits objectives that share one matrix. What one fit learns of the matrix speeds the next."""

    def __init__(self, n_fits: int = 1) -> None:
        self._n_fits = n_fits
        self._trusts_dual = True
        self._proximal = ProximalNewton()
        self._ladder: Ladder | None = None
        self._row_space: RowSpace | None = None
        self._short_solver: Solver | None = None

    def forget_curvature(self) -> None:
        """Say that the next objective is too different to share the last one's Hessian."""
        if self._ladder:
            self._ladder.is_ready = False
        if self._short_solver:
            self._short_solver.forget_curvature()

    def fit(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Solution:
        if objective.lacks_a_class:
            start = objective.intercept_only()
        if objective.l1:
            point = self._first_point(objective, start, goal)
            return self._proximal.run(objective, point, goal)
        if (
            self._trusts_dual
            and goal.max_iter is None
            and not goal.is_fine
            and suits_dual(objective)
        ):
            solution = DualAscent(objective).run(
                goal, patience=40 if objective.n_outputs == 1 else 200
            )
            self._trusts_dual = solution.converged
            return (
                solution
                if solution.converged
                else self._descend(objective, solution.parameters, goal)
            )
        budget = row_space_cost(objective) / (self._n_fits * pass_cost(objective))
        if budget == np.inf or goal.max_iter == 0:
            return self._descend(objective, start, goal)
        if budget > 25 and not self._row_space:
            # Columns that are nearly independent are done before the Gram matrix would be.
            trial = self._descend(objective, start, goal._replace(patience=int(budget)))
            if trial.converged or trial.separable or goal.is_spent(trial.n_iter):
                return trial
        return self._fit_wide(objective, start, goal)

    def _fit_wide(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Solution:
        if self._row_space is None:
            self._row_space, self._short_solver = RowSpace(objective), Solver()
        space, solver = self._row_space, self._short_solver
        assert solver
        short = space.objective(objective)
        solution = solver._descend(
            short, None if start is None else space.shorten(start, objective.matrix), goal
        )
        is_accurate = solution.separable or space.is_accurate(short, solver.last_point)
        solution = replace(solution, parameters=space.widen(solution.parameters, objective.matrix))
        if is_accurate or not solution.converged:
            return solution
        if space.dtype is np.float32:
            self._row_space = None
            return self._fit_wide(objective.in_float64(), start, goal)
        return self._descend(objective, solution.parameters, goal)

    def _descend(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Solution:
        point = self._first_point(objective, start, goal)
        self._ladder = self._ladder or Ladder(objective)
        newton = Newton(objective, point, self._ladder, goal)
        solution = newton.run()
        self.last_point = newton.point
        return solution

    def _first_point(self, objective: Objective, start: np.ndarray | None, goal: Goal) -> Point:
        point = None
        if start is None and goal.max_iter is None:
            start = self._rough_start(objective)
        if start is not None:
            point = objective.at(start)
        if point is None or not point.value < objective.intercept_only_loss():
            point = objective.at(objective.intercept_only())
        return point

    def _rough_start(self, objective: Objective) -> np.ndarray | None:
        sample = subsample(objective)
        if sample is None:
            return None
        # The sample's optimum is itself off by about half a unit of loss per parameter and row.
        sampling_error = objective.n_parameters / sample.matrix.shape[0]
        rough = Solver().fit(sample, None, Goal(sampling_error, max_iter=None, move=np.inf))
        return None if rough.separable else rough.parameters
