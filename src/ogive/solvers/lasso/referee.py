"""When proximal Newton has finished: the rule of `stopping.py`, and the doubts that L1 adds."""

import numpy as np

from ogive.solvers.lasso.working_set import Proposal, signs_and_slopes
from ogive.solvers.line_search import last_step
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import PROMISED_GAP, ROUNDING_GAP, SETTLED_MOVE, Floor, Goal, Solution

# Outliers can raise the floor under the gains, but leaps get this many steps to find a way on.
_PATIENCE = 300


def _steepness(objective: Objective, point: Point) -> float:
    """The whole objective's largest slope, over the penalty's."""
    return abs(signs_and_slopes(objective, point)[1]).max() / objective.l1


class Referee:
    def __init__(self, goal: Goal) -> None:
        self._goal, self._floor = goal, Floor()
        self.aim = goal
        """What to ask of a model: more than the goal, where its estimates are in doubt."""
        self.is_at_floor = False
        # The least gap at any settled point outlasts later models that rounding has spoilt.
        self._proven_gap, self._proven_value = np.inf, np.inf

    def note(
        self, objective: Objective, point: Point, proposal: Proposal, is_complete: bool, n_iter: int
    ) -> None:
        if point.value < self._proven_value * (1 - PROMISED_GAP):
            self._proven_gap = np.inf
        if is_complete and proposal.gap < self._proven_gap and point.move <= SETTLED_MOVE:
            self._proven_gap, self._proven_value = proposal.gap, point.value
        noise = max(objective.noise, 1e-10 * (n_iter > _PATIENCE))
        self.is_at_floor = self._floor.is_reached(proposal.gain, noise, point.move)

    def forget_floor(self) -> None:
        self._floor = Floor()

    def final_parameters(
        self, objective: Objective, point: Point, proposal: Proposal, is_swept: bool, n_iter: int
    ) -> np.ndarray | None:
        """The answer, if `proposal` ends the fit. `is_swept` says that no Hessian is behind it."""
        goal, (parameters, gain, gap, move) = self._goal, proposal
        steepness = _steepness(objective, point) if gap <= goal.gap else np.inf
        # Saturated scores can drift for long. Once the slopes balance, they hide nothing.
        is_at_rest = gain == 0 or self.is_at_floor or steepness < 1e-7
        if not is_at_rest:
            if not goal.is_met(gap, min(move, point.move)):
                return None
            # Sweeps gain next to nothing on columns that are all alike, however steep their slopes.
            if is_swept and steepness > 0.1 and goal.gap <= PROMISED_GAP:
                self.aim = goal._replace(gap=max(self.aim.gap / 4, ROUNDING_GAP))
                return None
        final, move = last_step(objective, point, parameters, n_iter)
        return final if is_at_rest or move <= goal.move else None

    def solution(self, parameters: np.ndarray, point: Point, gap: float, n_iter: int) -> Solution:
        gap = min(gap, self._proven_gap)
        return self._goal.finished(parameters, gap, n_iter, point.needs_float64)
