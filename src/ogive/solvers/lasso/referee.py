"""When proximal Newton has finished: the rule of `stopping.py`, and the doubts that L1 adds."""

import numpy as np

from ogive.solvers.lasso.working_set import Proposal, signs_and_slopes
from ogive.solvers.line_search import last_step
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import PROMISED_GAP, ROUNDING_GAP, SETTLED_MOVE, Floor, Goal, Solution

# Outliers can raise the floor under the gains, but leaps get this many steps to find a way on.
_PATIENCE = 300


class Referee:
    """Each proposal is noted, and what is asked next is answered about that one."""

    is_at_floor: bool
    is_stuck: bool
    """Sweeps gain next to nothing on columns that are nearly equal, however steep their slopes."""

    def __init__(self, goal: Goal) -> None:
        self._goal, self._floor = goal, Floor()
        self.aim = goal
        """What to ask of a model: more than the goal, once it has been stuck."""
        # The least gap at any settled point outlasts later models that rounding has spoilt.
        self._proven_gap, self._proven_value = np.inf, np.inf

    def note(self, objective: Objective, point: Point, proposal: Proposal, n_iter: int) -> None:
        goal, steepness = self._goal, np.inf
        if proposal.gap <= max(goal.gap, PROMISED_GAP):
            steepness = abs(signs_and_slopes(objective, point)[1]).max() / objective.l1
        self.is_stuck = proposal.is_blind and 0.1 < steepness < np.inf and goal.gap <= PROMISED_GAP
        if self.is_stuck:
            self.aim = goal._replace(gap=max(self.aim.gap / 4, ROUNDING_GAP))
        self.gap = np.inf if self.is_stuck else proposal.gap
        if point.value < self._proven_value * (1 - PROMISED_GAP):
            self._proven_gap = np.inf
        if self.gap < self._proven_gap and point.move <= SETTLED_MOVE:
            self._proven_gap, self._proven_value = self.gap, point.value

        noise = max(objective.noise, 1e-10 * (n_iter > _PATIENCE))
        if objective.is_rounded and point.move < 1e-3:  # Giant columns magnify its rounding.
            noise = 1e-4
        self.is_at_floor = self._floor.is_reached(proposal.gain, noise, point.move)
        # Saturated scores can drift for long. Once the slopes balance, they hide nothing.
        is_balanced = self.gap <= goal.gap and steepness < 1e-7
        self._is_at_rest = proposal.gain == 0 or self.is_at_floor or is_balanced

    def forget_floor(self) -> None:
        self._floor = Floor()

    def finish(
        self, objective: Objective, point: Point, proposal: Proposal, n_iter: int
    ) -> Solution | None:
        """None if the fit must go on."""
        if not (self._is_at_rest or self._goal.is_met(self.gap, min(proposal.move, point.move))):
            return None
        most_move = np.inf if self._is_at_rest else self._goal.move
        final = last_step(objective, point, proposal.parameters, n_iter, most_move)
        return None if final is None else self.solution(final, point, n_iter)

    def solution(self, parameters: np.ndarray, point: Point, n_iter: int) -> Solution:
        gap = min(self.gap, self._proven_gap)
        return self._goal.finished(parameters, gap, n_iter, point.needs_float64)
