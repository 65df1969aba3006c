"""L-BFGS for an L1 penalty, within the orthant of the weights' signs (Andrew and Gao, 2007).

With the signs held the penalty is linear, and a weight that would cross zero stops there. A step
needs only a pass over the rows, which threads share, and columns that are nearly independent, as
words are, need few steps. On others it stalls, and the answer so far starts proximal Newton.

Most weights stay at zero, so each round of steps runs on a copy of the columns that may not.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.matrix.columns import column_moments
from ogive.solvers.lasso.narrow_rows import NarrowRows
from ogive.solvers.lasso.working_set import gain_from_passing, signs_and_slopes
from ogive.solvers.objective import Objective, Point
from ogive.solvers.pace import Pace
from ogive.solvers.sampling import row_curvatures
from ogive.solvers.secants import Secants
from ogive.solvers.stopping import PROMISED_GAP, Goal

_DOUBT = 30.0
_MEMORY = 8
_PATIENCE = 48
_MOST_ROUNDS = 5
_FEWEST_ROWS, _FEWEST_VALUES = 10_000, 500_000


class _Diagonal(NamedTuple):
    """The inverse of the Hessian's diagonal about the columns' means."""

    inverse: np.ndarray
    means: np.ndarray
    total: float
    fit_intercept: bool

    def solve(self, gradient: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """The inverse, among the weights that are free to move, times `gradient`."""
        means, inverse = self.means, self.inverse * is_free[:-1]
        step = np.zeros_like(gradient)
        if self.fit_intercept:
            step[:-1] = inverse * (gradient[:-1] - means * gradient[-1])
            step[-1] = gradient[-1] / self.total - np.vdot(means, step[:-1])
        else:  # The mean is then a direction like another (Sherman and Morrison).
            solved, solved_means = inverse * gradient[:-1], inverse * means
            pivot = 1 / self.total + np.vdot(means, solved_means)
            step[:-1] = solved - solved_means * (np.vdot(means, solved) / pivot)
        return step


def _measure_diagonal(objective: Objective, point: Point) -> _Diagonal:
    pairs = zip(objective.targets, point.scores, strict=True)
    curvatures = [row_curvatures(*pair) for pair in pairs]
    sums, squares = column_moments(objective.matrix, curvatures)
    total = sum(part.sum() for part in curvatures)
    spreads = np.maximum(squares - sums**2 / total, 1e-7 * squares) + objective.l2 + 1e-200
    return _Diagonal(1 / spreads, sums / total, total, objective.fit_intercept)


def _hidden_gap(objective: Objective, point: Point, slopes: np.ndarray) -> float:
    """What may be left to gain where the diagonal overstates the curvature."""
    passing = gain_from_passing(slopes[:-1], point.parameters[:-1]) / point.value
    # An outlier shortens its column's steps, but leaves the slope large beside the penalty's.
    return max(passing, (abs(slopes[:-1]).max(initial=0) / (100 * objective.l1)) ** 2)


def _step_within(rows: NarrowRows, point: Point, step: Array, signs: Array) -> Point | None:
    for length in (1, 0.3, 0.1):
        target = point.parameters + length * step
        target[target * signs < 0] = 0
        if (reached := rows.at(target, point)).value < point.value:
            return reached
    return None


def _descend(
    objective: Objective, rows: NarrowRows, point: Point, diagonal: _Diagonal, goal: Goal
) -> tuple[Point, float]:
    """The last point and its gap, which is infinite if progress stalled."""
    secants, pace = Secants(_MEMORY), Pace(goal, _PATIENCE)
    while True:
        signs, slopes = signs_and_slopes(objective, point)
        is_free = np.vstack([signs[:-1] != 0, True])
        solve = partial(diagonal.solve, is_free=is_free)
        step = secants.step(slopes, solve) * is_free
        gap = -_DOUBT * np.vdot(slopes, step) / (2 * point.value * min(secants.scale, 1))
        if goal.move < math.inf:
            gap = max(gap, _hidden_gap(objective, point, slopes))
        if gap == 0 or goal.is_met(gap, point.move):
            return point, gap
        if not pace.n_steps:  # Words that go together would each correct the same error.
            step /= 2
        pace.record(gap)
        reached = None if pace.is_too_slow else _step_within(rows, point, step, signs)
        if reached is None:
            return point, math.inf
        # Only the weights that are still free say anything of the curvature among them.
        is_free[:-1] &= reached.parameters[:-1] != 0
        start, end = (each._replace(gradient=each.gradient * is_free) for each in (point, reached))
        secants.learn(start, end, solve)
        point = reached


def _round(
    objective: Objective, point: Point, diagonal: _Diagonal, columns: np.ndarray, goal: Goal
) -> tuple[Point, float]:
    """Descend among some columns. The point and the gap that it returns are those of X itself."""
    kept = np.append(columns, -1)
    start = point._replace(parameters=point.parameters[kept], gradient=point.gradient[kept])
    narrow = diagonal._replace(inverse=diagonal.inverse[columns], means=diagonal.means[columns])
    end, gap = _descend(objective, NarrowRows(objective, columns), start, narrow, goal)
    parameters = np.zeros_like(point.parameters)
    parameters[kept] = end.parameters
    point = objective.at(parameters)
    # What the copy could not see: the other columns, and its own rounding.
    slopes = signs_and_slopes(objective, point)[1]
    unseen = slopes.copy()
    unseen[kept] -= signs_and_slopes(objective, end)[1]
    missed = np.vdot(unseen[:-1] ** 2, diagonal.inverse) / (2 * point.value)
    return point, max(gap + _DOUBT * missed, _hidden_gap(objective, point, slopes))


def suits_orthants(objective: Objective) -> bool:
    """Coordinate descent is surer, but it has one thread, and slows once rows outgrow the cache."""
    matrix: Any = objective.matrix
    is_plain = objective.shift is None and objective.levels is None and objective.n_outputs == 1
    is_large = matrix.shape[0] > _FEWEST_ROWS and matrix.n_values > _FEWEST_VALUES
    has_rows = matrix.is_sparse and matrix.in_memory and matrix.csc is None
    return has_rows and is_plain and is_large and objective.targets[0].offset is None


def descend_in_orthants(objective: Objective, point: Point, goal: Goal) -> tuple[Point, float]:
    """The last point, and its gap."""
    diagonal = _measure_diagonal(objective, point)
    # The copy's precision reaches no further than the promise.
    final = goal._replace(gap=0.8 * max(goal.gap, PROMISED_GAP))
    for _ in range(_MOST_ROUNDS):
        signs, slopes = signs_and_slopes(objective, point)
        n_free = np.count_nonzero(signs)
        is_last = n_free <= 2 * np.count_nonzero(point.parameters)
        # Slopes have about this far still to move, which may bring more columns in.
        usual = np.vdot(slopes[:-1] ** 2, diagonal.inverse) / (n_free + 1)
        margin = 3 * is_last * np.sqrt(usual / diagonal.inverse)
        is_chosen = (signs[:-1] != 0) | (abs(point.gradient[:-1]) + margin > objective.l1)
        aim = final if is_last else Goal(0.05, move=math.inf)
        point, gap = _round(objective, point, diagonal, np.flatnonzero(is_chosen), aim)
        if gap == math.inf or (is_last and gap <= max(goal.gap, PROMISED_GAP)):
            return point, gap
    return point, math.inf
