"""Newton's method for the smooth objective, with L-BFGS to make up for a stale or rough Hessian.

When the Hessian is exact and cheap it is rebuilt at every step, and this is Newton's method.
Otherwise it serves as the starting matrix of L-BFGS, which corrects it from the gradients seen.
The gradient always comes from every row, so the Hessian changes the path and never the answer.
"""

from dataclasses import replace

import numpy as np

from ogive.solvers.curvature import Curvature
from ogive.solvers.hessian import FullHessian
from ogive.solvers.ladder import Ladder
from ogive.solvers.line_search import advance, first_stretch, last_step
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import PROMISED_GAP, SETTLED_MOVE, Floor, Goal, Solution

_MOST_FAILURES = 10
# An outlier saturates in fewer steps than this, each of which moves scores for next to no gain.
_MOST_CREEPS = 40
# Scores this large are rounded by more than the promised gap.
_BEYOND_FLOAT64 = 1e10


class Newton:
    def __init__(self, objective: Objective, point: Point, ladder: Ladder, goal: Goal) -> None:
        self.objective, self.point, self._goal = objective, point, goal
        self._curvature = Curvature(objective, point, ladder, goal)
        self._ladder = ladder
        self._n_iter = self._failures = self._n_creeps = 0
        self._floor = Floor()

    def run(self) -> Solution:
        while (solution := self._iterate()) is None:
            pass
        return solution

    def _iterate(self) -> Solution | None:
        """Finish, or else take a step and return None."""
        goal, curvature = self._goal, self._curvature
        step, gain, gap = curvature.propose(self.objective, self.point)
        if self._ladder.preconditioner.is_singular and self._drop_redundancy():
            return None
        is_floor = self._floor.is_reached(gain, self.objective.noise, curvature.possible_move)
        if gain == 0 or is_floor or goal.is_met(gap, curvature.possible_move):
            is_unsettled = gain != 0 and curvature.possible_move > goal.move
            if (is_unsettled or gap > max(goal.gap, 1e-12)) and self._try_harder():
                return None
            if solution := self._finish(step, gap, np.inf if is_floor else goal.move):
                return solution
        # With so little loss left, every row is on its right side.
        if not self.objective.l2 and self.point.loss < 0.01 * self.objective.lightest_weight:
            return self._give_up(gap, separable=True)
        is_hopeless = self._n_iter >= 8 and self._n_iter + curvature.steps_left(gap) > goal.patience
        if goal.is_spent(self._n_iter) or is_hopeless:
            return self._give_up(gap)
        return self._take(step, gain, gap)

    def _drop_redundancy(self) -> bool:
        """Go on from the smallest weights that give these scores. False if there is no need."""
        if self.objective.projection or self.objective.remainders:
            return False
        ladder = self._ladder
        redundancy = ladder.redundancy(self.objective)
        if not (redundancy and (objective := redundancy.made_known(self.objective))):
            return False
        parameters = self.point.parameters
        if objective.projection:
            parameters = objective.projection.of_parameters(parameters)
        if objective.remainders:
            objective = objective.in_float64()
            ladder.climb_to_exact()
        self.objective = objective
        self.point = objective.at(parameters)._replace(swing=self.point.swing)
        self._curvature = Curvature(self.objective, self.point, ladder, self._goal)
        return True

    def _take(self, step: np.ndarray, gain: float, gap: float) -> Solution | None:
        objective, point, curvature = self.objective, self.point, self._curvature
        if not self._n_iter and not point.parameters[:-1].any():
            # No step can gain more than the whole objective, whatever a rough Hessian promises.
            step *= first_stretch(objective, gain * point.value) / max(gain, 1)
        stretch = not curvature.age and not objective.l2
        reached = advance(objective, point, point.parameters + step, stretch) if gain > 0 else None
        if reached is None:
            return self._recover(step, gap)

        self.point, self._n_iter = reached, self._n_iter + 1
        is_adrift = not objective.l2 and reached.move > SETTLED_MOVE
        is_creeping = is_adrift and gain < 1e-10
        self._n_creeps = self._n_creeps + is_adrift if gain < 1e-8 else 0
        is_endless = self._n_creeps > _MOST_CREEPS
        if is_endless or (is_creeping and _leads_nowhere(objective, point, reached, gain)):
            return self._give_up(gap, separable=True)
        # Scores that move on for gains below float32's noise would be stopped by that noise.
        is_faint = gain < objective.noise / 10 and reached.move > SETTLED_MOVE
        if objective.is_rounded and (reached.needs_float64 or is_faint):
            self._try_harder()
            return None
        curvature.follow(objective, point, reached, gap)
        if is_creeping:
            curvature.sharpen(objective, reached)
        return None

    def _recover(self, step: np.ndarray, gap: float) -> Solution | None:
        """No point along the step was lower."""
        self._failures += 1
        if self._failures <= _MOST_FAILURES and self._try_harder():
            return None
        objective, point = self.objective, self.point
        is_moving = self._n_iter > 0 and point.move > self._goal.move
        # Weights get stuck on their way to infinity, where curvature vanishes and gaps look huge.
        if (is_moving or gap > 1) and not objective.l2:
            return self._give_up(gap, separable=True)
        # With no penalty to bound it, an outlier that has yet to settle may hide any gap.
        is_unsure = is_moving or (not objective.l2 and self._is_held_by_outlier(step))
        converged = gap <= (1e-10 if is_unsure else PROMISED_GAP)
        return replace(self._give_up(gap), converged=converged)

    def _is_held_by_outlier(self, step: np.ndarray) -> bool:
        """Whether some score has too few digits left, or the refused step would have moved it."""
        point = self.point
        if point.swing > _BEYOND_FLOAT64 or not np.isfinite(step).all():
            return True
        return self.objective.at(point.parameters + step, point).move > self._goal.move

    def _finish(self, step: np.ndarray, gap: float, most_move: float) -> Solution | None:
        """None if the last step turns out to move some score too far for that."""
        objective, point = self.objective, self.point
        if not objective.l2 and self._rests_at_infinity():
            return self._give_up(gap, separable=True)
        final = last_step(objective, point, point.parameters + step, self._n_iter, most_move)
        if final is None:
            return None
        return self._goal.finished(final, gap, self._n_iter, self._needs_float64)

    def _rests_at_infinity(self) -> bool:
        """Whether only saturated rows feel some part of the weights, and would take more of it."""
        point, hessian = self.point, self._ladder.preconditioner
        unseen = hessian.unseen_part(point.parameters) if isinstance(hessian, FullHessian) else None
        if unseen is None:
            return False
        further = self.objective.at(point.parameters + unseen, point._replace(swing=0))
        return further.swing > 5 and further.value <= point.value * (1 + 1e-9)

    def _give_up(self, gap: float, separable: bool = False) -> Solution:
        parameters = self.point.parameters
        return Solution(parameters, False, gap, self._n_iter, separable, self._needs_float64)

    @property
    def _needs_float64(self) -> bool:
        return self.point.needs_float64 or self.objective.remainders is not None

    def _try_harder(self) -> bool:
        """Take the next remedy for a fit that has stuck. False if none is left."""
        self._floor = Floor()
        if not self.objective.is_rounded:
            return self._curvature.sharpen(self.objective, self.point)
        self.objective = self.objective.in_float64()
        self.point = self.objective.at(self.point.parameters)._replace(swing=self.point.swing)
        self._curvature.refresh(self.objective, self.point)
        return True


def _leads_nowhere(objective: Objective, start: Point, end: Point, gain: float) -> bool:
    """Whether the objective is flat far along a step that moved scores for next to no gain.

    Outliers on their way to saturation look the same up close, but a real slope lies beyond them.
    """
    far_slope = objective.between(start, end, 50.0)[1]
    is_spent = gain < (1e-18 if end.needs_float64 else 3e-16)
    return is_spent or abs(far_slope) < 1e-4 * gain * end.value
