"""L1 steps by coordinate descent on the columns themselves, where a Hessian would be too large.

Sweeps are quick on columns that are nearly independent. Where many columns are somewhat alike,
they gather momentum. Where a few are very alike, those few are solved for together.
"""

import numpy as np

from ogive.matrix.columns import Columns
from ogive.solvers.costs import CALL, FLOP
from ogive.solvers.lasso.expansion import Expansion, Restriction, Rows, State
from ogive.solvers.lasso.working_set import Proposal, WorkingSet, gain_from_passing
from ogive.solvers.objective import Objective, Point
from ogive.solvers.sampling import floor_after
from ogive.solvers.stopping import PROMISED_GAP, Goal

_MOST_STEPS = 20
_MOST_SWEEPS = 100
_MOST_TOGETHER = 100
# A step that moves no score further than this is sure to descend.
_SAFE_MOVE = 0.5
# What is left to gain may be this many times the estimate.
_DOUBT = 10.0


class _Descent:
    """The sweeps over one quadratic model."""

    def __init__(self, problem: Restriction, model: Expansion, rng: np.random.Generator) -> None:
        self._problem, self._model, self._rng = problem, model, rng
        self.state = self._before = self._anchor = model.first_state()
        self.gains: list[float] = []
        """The model's gain after each sweep."""
        self._own_gains: list[float] = []
        """What each sweep gained by itself, without momentum."""
        self._run = 0
        self._hidden = np.inf
        self._is_near = abs(model.slopes[: problem.size]) > 0.95 * problem.objective.l1

    def sweep(self) -> float:
        """Returns rough seconds."""
        problem, model, state = self._problem, self._model, self.state
        # Momentum builds until it overshoots (O'Donoghue and Candès, 2015).
        trial = state.plus(state.plus(self._before, -1), max(self._run - 1, 0) / (self._run + 1))
        old = trial.parameters[: problem.size].copy()
        # Most sweeps pass over the weights that are far from leaving zero.
        is_chosen = (old != 0) | self._is_near | (len(self.gains) % 4 == 3)
        # Each order serves twice: only then does every weight feel what its near copy has done.
        if not (is_repeat := len(self.gains) % 2):
            self._order = self._rng.permutation(problem.size)
        order = self._order[is_chosen[self._order]]
        own, gain = model.sweep(trial, order) + 1e-300, model.gain(trial)
        if self._run > 1 and gain < self.gains[-1]:
            self._run = 0
            return self.sweep()
        if self._run or (self.gains and own > 0.2 * self._own_gains[-1]):
            self._run += 1
        self._before, self.state = state, trial
        self.gains.append(gain)
        self._own_gains.append(own)
        if is_repeat:
            slopes = (trial.parameters[: problem.size] - old) * model.spreads[: problem.size]
            self._hidden = gain_from_passing(slopes, old)
        per_value = 1.5e-9 if problem.objective.matrix.is_sparse else 1.5e-10
        return 2 * CALL + per_value * problem.lengths[order].sum() + 3e-9 * state.moves.size

    def slowness(self) -> float:
        """The most that has followed a sweep, over that sweep's own gain."""
        rate = min(self._own_gains[-1] / self._own_gains[-2], 0.5)
        return max(
            rate / (1 - rate), max((self.gains[-1] - np.array(self.gains)) / self._own_gains)
        )

    def left(self, slowness: float, harmless: float) -> float:
        """About what there is still to gain. Near copies hide theirs, unless it is `harmless`."""
        hidden = self._hidden / _DOUBT if self._hidden > harmless else 0
        return max(slowness * self._own_gains[-1], hidden)

    def untangle(self, count: int) -> None:
        """Solve together for the weights that have lately travelled furthest."""
        model, state = self._model, self.state
        travel = (state.parameters - self._anchor.parameters) ** 2 * model.spreads
        change = model.solve_together(state, travel[: self._problem.size].argsort()[-count:])
        if model.gain(state.plus(change)) > self.gains[-1]:
            self.state, self._before = state.plus(change), self._before.plus(change)
        self._anchor = self.state


class ColumnModel:
    def __init__(self, store: Columns) -> None:
        self._store, self._rng = store, np.random.default_rng(0)
        self._slowness, self._move = 1.0, 0.0
        self.spent = self._spent_when_untangled = 0.0
        """Rough seconds of sweeping so far."""
        self.budget = np.inf
        """From this much spent, a Hessian would have been cheaper."""

    def minimize(
        self, objective: Objective, point: Point, working: WorkingSet, goal: Goal
    ) -> Proposal:
        """Take Newton's steps until what is left is less than the next pass will uncover."""
        problem = Restriction(objective, point, self._store, working.mask)
        rows, current, total = problem.rows, problem.start, 0.0
        enough, share = goal.gap * point.value / (2 * _DOUBT), 1e-5 if working.is_settled else 0.05
        harmless = max(goal.gap, PROMISED_GAP) * point.value / 2
        for _ in range(_MOST_STEPS):
            floor = floor_after(self._move)
            descent = _Descent(problem, Expansion(problem, current, rows, floor), self._rng)
            gain, left = self._descend(descent, problem, enough, harmless)
            self._move = float((abs(descent.state.moves) * (rows.weights > 0)).max())
            # The further the scores move, the less of the loss the quadratic model has seen.
            total, left = total + gain, left + gain * min(self._move / 5, 1) ** 2
            if self._move > 1 or self._slowness < 2:
                self._slowness /= 2
            is_done = left <= max(enough, share * total) or self.spent > self.budget
            if is_done and self._move < _SAFE_MOVE:
                current = descent.state.parameters
                break
            rows, current = self._search(problem, rows, current, descent.state)
            if is_done:
                break
        gain, gap = (total + left) / point.value, (total + _DOUBT * left) / point.value
        return Proposal(problem.widen(current), gain, gap, self._move, is_blind=True)

    def _descend(
        self, descent: _Descent, problem: Restriction, enough: float, harmless: float
    ) -> tuple[float, float]:
        """Sweep until most of the model's gain is had. Returns that, and about what is left."""
        n_rows, room = problem.objective.matrix.shape[0], problem.objective.matrix.n_values // 4
        count = min(_MOST_TOGETHER, problem.size, max(room, 400_000) // n_rows)
        untangling_cost = 20 * CALL + count * n_rows * (5e-9 + 4 * count * FLOP)
        self.spent += descent.sweep()
        for number in range(2, _MOST_SWEEPS):
            self.spent += descent.sweep()
            self._slowness = max(self._slowness, descent.slowness())
            gain, left = descent.gains[-1], descent.left(self._slowness, harmless)
            if not left > max(0.1 * gain, enough / 3) or self.spent > self.budget:
                break
            is_affordable = self.spent > self._spent_when_untangled + untangling_cost
            if number % 6 == 0 and count and is_affordable:
                descent.untangle(count)
                self._spent_when_untangled = self.spent
        return max(gain, 0), left

    def _search(
        self, problem: Restriction, rows: Rows, start: np.ndarray, end: State
    ) -> tuple[Rows, np.ndarray]:
        """The rows and parameters at `end`, or part of the way there if the objective is higher."""
        length, trial = 1.0, end.parameters
        while True:
            reached = rows.moved(length * end.moves)
            rise = reached.loss - rows.loss + problem.extra_penalty(start, trial)
            if rise <= 0 or not length * self._move > _SAFE_MOVE:
                return reached, trial
            length /= 3
            trial = start + length * (end.parameters - start)
