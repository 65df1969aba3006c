"""Newton's method for the smooth objective, with L-BFGS to make up for a stale or rough Hessian.

When the Hessian is exact and cheap it is rebuilt at every step, and this is Newton's method.
Otherwise it serves as the starting matrix of L-BFGS, which corrects it from the gradients seen.
The gradient always comes from every row, so the Hessian changes the path and never the answer.
"""

import os
from collections import deque
from collections.abc import Callable
from itertools import count

import numpy as np

from ogive.solvers.ladder import Ladder
from ogive.solvers.line_search import advance
from ogive.solvers.objective import Objective, Point
from ogive.solvers.stopping import PROMISED_GAP, Goal, Solution


class Secants:
    """The last few steps, each with the change in gradient that it caused (L-BFGS's memory)."""

    def __init__(self, length: int) -> None:
        self._pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=length)
        self.scale = 1.0

    def learn(self, start: Point, end: Point, solve: Callable[[np.ndarray], np.ndarray]) -> None:
        step, change = end.parameters - start.parameters, end.gradient - start.gradient
        curvature, expected = np.vdot(step, change), np.vdot(change, solve(change))
        if curvature > 0 and expected > 0:
            self._pairs.append((step, change, curvature))
            self.scale = curvature / expected

    def step(self, gradient: np.ndarray, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
        direction, shares = -gradient, []
        for step, change, curvature in reversed(self._pairs):
            shares.append(np.vdot(step, direction) / curvature)
            direction -= shares[-1] * change
        direction = solve(direction)
        direction *= self.scale
        for step, change, curvature in self._pairs:
            direction += (shares.pop() - np.vdot(change, direction) / curvature) * step
        return direction


class Descent:
    """One fit in progress: the point reached, and what is known of the curvature there."""

    def __init__(self, objective: Objective, point: Point, ladder: Ladder) -> None:
        self.objective, self.point, self.ladder = objective, point, ladder
        self._memory = int(min(max(ladder.pass_cost / (6e-9 * objective.n_parameters), 3), 30))
        self._rung_passes = 0
        self.steps_left = np.inf
        self._gaps: list[float] = []
        if ladder.is_ready:
            self._forget()
        else:
            self.refresh()

    def _forget(self) -> None:
        self.secants, self._anchor, self.age = Secants(self._memory), self.point, 0
        self.drift = 0.0

    def refresh(self) -> None:
        self.ladder.refresh(self.objective, self.point.scores)
        self._forget()

    def climb(self) -> None:
        self.ladder.climb()
        self._rung_passes, self._gaps = 0, []
        self.refresh()

    def harden(self) -> bool:
        """Take the next remedy for a fit that has stuck. False if none is left."""
        if self.objective.dtype is not np.float64:
            self.objective = self.objective.in_float64()
            self.point = self.objective.at(self.point.parameters)
            self.refresh()
        elif self.ladder.climb_cost < np.inf:
            self.climb()
        elif self.age:
            self.refresh()
        else:
            return False
        return True

    def propose(self) -> tuple[np.ndarray, float, float]:
        """The next step, what it should gain, and the most that may be left to gain."""
        point, preconditioner = self.point, self.ladder.preconditioner
        step = self.secants.step(point.gradient, preconditioner.solve)
        gain = -float(np.vdot(point.gradient, step)) / (2 * point.value)
        gap = abs(gain) * preconditioner.doubt / min(self.secants.scale, 1)
        if len(self._gaps) >= 2 and self.age:
            gap /= max(1 - self._rate(), 0.05)
        self._gaps.append(abs(gain))
        if l2 := self.objective.l2:
            gap = min(gap, preconditioner.bound(point.gradient, l2) / point.value)
        return step, gain, gap

    def _rate(self) -> float:
        """The factor by which the gain has lately shrunk at each step."""
        window = min(len(self._gaps) - 1, max(len(self._gaps) // 3, 2), 15)
        return ((self._gaps[-1] + 1e-300) / (self._gaps[-1 - window] + 1e-300)) ** (1 / window)

    def accept(self, point: Point, wanted: float) -> None:
        """Move to `point`, and spend on the Hessian if that will save more than it costs.

        `wanted` is the factor by which the gap has yet to shrink.
        """
        ladder, before, self.point = self.ladder, self.point, point
        self.age += 1
        self._rung_passes += 1
        self.drift += point.move
        # About the root mean square of the scores' moves, weighted by curvature.
        travelled = point.parameters - self._anchor.parameters
        change = np.vdot(travelled, point.gradient - self._anchor.gradient)
        staleness = np.sqrt(abs(change) / max(point.loss, 1e-300))

        self.steps_left = np.inf
        if self._rung_passes >= 3 and (rate := self._rate()) < 1:
            self.steps_left = np.log(min(wanted, 1)) / np.log(rate)
        cost_left = ladder.pass_cost * min(self.steps_left, 30 * self._rung_passes)
        spent = ladder.pass_cost * self._rung_passes
        is_cheap = ladder.refresh_cost < 2.5 * ladder.pass_cost and ladder.pass_cost < 5e-4
        is_paid_for = ladder.pass_cost * self.age > 0.15 * ladder.refresh_cost
        if (
            self._rung_passes >= 3
            and staleness < 2
            and spent > 0.1 * ladder.climb_cost
            and cost_left > 3 * ladder.climb_cost + 5 * ladder.pass_cost
        ):
            self.climb()
        elif (is_cheap and self.drift > 0.01) or (
            is_paid_for
            and (staleness > STALE or (self.drift > 2 and self.age > 5 + 3 * ladder.refresh_cost / ladder.pass_cost))
            and cost_left > ladder.refresh_cost
        ):
            self.refresh()
        else:
            self.secants.learn(before, point, ladder.preconditioner.solve)

STALE = 0.5
TRACE = os.environ.get("TRACE")

def _runs_away(objective: Objective, start: Point, end: Point, gain: float) -> bool:
    """Whether a step that gained next to nothing leads nowhere, even when stretched far.

    Outliers on their way to saturation look the same up close, but real gains lie beyond them.
    """
    return objective.between(start, end, 1000.0)[1] > -1e-6 * gain * start.value


def minimize(
    objective: Objective, point: Point, goal: Goal, ladder: Ladder
) -> tuple[Solution, Point]:
    """The optimum, and the last point measured on the way to it."""
    descent = Descent(objective, point, ladder)
    best_gap, stalls, failures = np.inf, 0, 0
    for n_iter in count():
        point = descent.point
        step, gain, gap = descent.propose()
        if TRACE: print(n_iter, objective.matrix.shape, type(ladder.preconditioner).__name__, len(ladder._rungs), f"age {descent.age} value {point.value:.9g} gain {gain:.1e} gap {gap:.1e} move {point.move:.2g} drift {descent.drift:.2g} scale {descent.secants.scale:.2g}")
        # Rounding puts a floor under the gap, which shows as steps that no longer lower it.
        stalls = stalls + 1 if gap > 0.9 * best_gap and abs(gain) < objective.noise / 10 else 0
        best_gap = min(gap, best_gap)
        is_floor = stalls > 3 + n_iter // 5
        if gain == 0 or goal.is_met(gap, point.move) or (is_floor and point.move < goal.move):
            # No row's curvature has changed by more than a factor of e^drift.
            if gain and point.move * np.exp(min(descent.drift, 50)) > goal.move and descent.age:
                descent.refresh()
                step, gain, gap = descent.propose()
                if not goal.is_met(gap, point.move): pass
            elif gap <= max(goal.gap, 1e-12) or not descent.harden():
                converged = gap <= max(goal.gap, PROMISED_GAP)
                return Solution(point.parameters + step, converged, gap, n_iter), point
            else:
                stalls = 0
                continue
        if not objective.l2 and point.loss < 0.01 * objective.lightest_weight:
            return Solution(point.parameters, False, gap, n_iter, separable=True), point
        if goal.is_spent(n_iter) or (n_iter >= 8 and descent.steps_left + n_iter > goal.patience):
            return Solution(point.parameters, False, gap, n_iter), point

        objective = descent.objective
        stretch = ladder.refresh_cost > STRETCH * ladder.pass_cost or not objective.l2
        reached = advance(objective, point, step, stretch and not descent.age) if gain > 0 else None
        if reached is None:
            failures += 1
            if failures > 10 or not descent.harden():
                return Solution(point.parameters, gap <= PROMISED_GAP, gap, n_iter), point
            continue
        is_creeping = not objective.l2 and gain < 1e-12 and reached.move > 0.5
        if is_creeping and _runs_away(objective, point, reached, gain):
            return Solution(reached.parameters, False, gap, n_iter + 1, separable=True), reached
        descent.accept(reached, goal.gap / gap)
    raise AssertionError
STRETCH = 0.5
