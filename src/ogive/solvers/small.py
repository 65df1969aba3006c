"""Newton's method as the textbook has it, for data that fits in a processor's cache.

At this size the time goes into calls rather than arithmetic, so each step is a few operations on
whole arrays. There are no remedies here: data that needs any (overflow, columns that are nearly
equal, separation) is left to `newton.py`.

If no score moves by more than m, no row's curvature changes by more than a factor e^m (Bach,
Self-concordant analysis for logistic regression, 2010). So the moves say both when a Hessian is
stale, and how nearly a step reaches the optimum.
"""

from typing import NamedTuple

import numpy as np

from ogive.loss import softmax
from ogive.matrix.dense import DenseMatrix
from ogive.solvers.hessian import class_pairs
from ogive.solvers.line_search import first_stretch
from ogive.solvers.objective import BEYOND_FLOAT32, Objective
from ogive.solvers.small_design import SmallDesign
from ogive.solvers.stopping import ROUNDING_GAP, Goal, Solution

_MOST_STEPS = 30
_STALE = 0.03
# A Newton step that moves no score further than this is sure to descend.
_SAFE_MOVE = 0.5


def is_small(objective: Objective) -> bool:
    matrix = objective.matrix
    n_rows, n_columns = matrix.shape
    is_few_sparse = matrix.is_sparse and matrix.in_memory and n_rows * n_columns < 2e5
    if not (isinstance(matrix, DenseMatrix) or is_few_sparse) or objective.levels is not None:
        return False
    if objective.lacks_a_class or (objective.l1 and objective.n_outputs > 1):
        return False
    # A row's loss takes as much room and time as a few more columns would.
    width = (n_columns + 6) * max(objective.n_outputs - 1, 1)
    return n_rows * width < 8e5 and width**2 * (n_rows + width) < 4e7


class SmallPoint(NamedTuple):
    """Each array has a line per output."""

    parameters: np.ndarray
    scores: np.ndarray
    value: float
    residual: np.ndarray
    weighted_residual: np.ndarray


class SmallNewton:
    def __init__(self, objective: Objective, design: SmallDesign) -> None:
        self._objective, self._design, self._targets = objective, design, objective.all_targets()
        self._ridge = np.zeros(len(design.columns))
        self._ridge[: objective.matrix.shape[1]] = objective.l2

    def run(self, start: np.ndarray | None, goal: Goal) -> Solution | None:
        """The optimum, or None if it takes more than this method has."""
        objective, columns = self._objective, self._design.columns
        point = self._enter(objective.intercept_only() if start is None else start)
        if goal.gap == ROUNDING_GAP:  # That is measured before the last step, and ours after it.
            goal = goal._replace(gap=1e-24)
        error = np.inf  # How far the Hessian may be from the true one, relatively.
        for n_iter in range(_MOST_STEPS):
            if error > _STALE:
                error = self._factorise(point)
            if error == np.inf or goal.is_spent(n_iter):
                break
            gradient = np.dot(point.weighted_residual, columns.T) + self._pull(point.parameters)
            step, gain, own_error = self._propose(point, gradient)
            moves, error = np.dot(step, columns), error + own_error
            move = float(abs(moves).max())
            gap = gain / point.value * min(error + move, 1) ** 2
            if goal.is_met(gap, error + move):
                found, largest = (
                    self._leave(point.parameters + step),
                    float(abs(point.scores).max()),
                )
                return goal.finished(found, gap, n_iter + 1, largest > BEYOND_FLOAT32)
            if not gap > (1e-9 if move > _SAFE_MOVE else 0):  # Scores creep on for no gain.
                break
            length = 1.0 if n_iter or start is not None else first_stretch(objective, gain)
            if move > _SAFE_MOVE:
                point, length = self._search(point, step, moves, gain, length)
            else:
                point = self._along(point, step, moves, length)
            error += length * move
        return None

    def _factorise(self, point: SmallPoint) -> float:
        return self._design.factorise(self._curvatures(point), self._ridge, len(point.scores))

    def _propose(self, point: SmallPoint, gradient: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The step, what it should gain, and its relative error beyond the Hessian's."""
        step = self._design.solve(-gradient)
        return step, -float(np.vdot(gradient, step)) / 2, 0.0

    def _penalty(self, parameters: np.ndarray) -> float:
        return float(np.vdot(self._ridge * parameters, parameters)) / 2

    def _pull(self, parameters: np.ndarray) -> np.ndarray:
        """The penalty's gradient."""
        return self._ridge * parameters

    def _search(
        self, point: SmallPoint, step: np.ndarray, moves: np.ndarray, gain: float, length: float
    ) -> tuple[SmallPoint, float]:
        """A lower point along a long step, and the length that reaches it."""
        reached = self._along(point, step, moves, length)
        while not reached.value <= point.value and length > 1e-9:
            length /= 2.5
            reached = self._along(point, step, moves, length)
        slope = np.vdot(reached.weighted_residual, moves)
        steepness = -(slope + np.vdot(self._pull(reached.parameters), step)) / (2 * gain)
        if length < 1 or steepness < 0.1:
            return reached, length
        longer = length * (1 + min(3 * steepness, 1.5))
        further = self._along(point, step, moves, longer)
        return (further, longer) if further.value < reached.value else (reached, length)

    def _along(
        self, point: SmallPoint, step: np.ndarray, moves: np.ndarray, length: float
    ) -> SmallPoint:
        if length != 1:
            step, moves = length * step, length * moves
        return self._at(point.parameters + step, point.scores + moves)

    def _at(self, parameters: np.ndarray, scores: np.ndarray) -> SmallPoint:
        losses, residual = self._targets.loss(scores.T)
        weights, residual = self._targets.weights, residual.T
        loss = losses.sum() if weights is None else losses @ weights
        value = float(loss) + self._penalty(parameters)
        weighted = residual if weights is None else residual * weights
        return SmallPoint(parameters, scores, value, residual, weighted)

    def _curvatures(self, point: SmallPoint) -> np.ndarray:
        """Each row's weighted p_k p_l, a line for each pair of classes."""
        if len(point.scores) == 1:
            return abs(point.weighted_residual) * (1 - abs(point.residual))
        chances, (first, second) = softmax(point.scores.T).T, class_pairs(len(point.scores))
        weighted = chances if self._targets.weights is None else chances * self._targets.weights
        return weighted[first] * chances[second]

    def _enter(self, start: np.ndarray) -> SmallPoint:
        """The point for the objective's parameters, whose intercept knows of no centring."""
        start, centre = start.copy(), self._objective.shifted_centre
        if centre is not None:
            start[-1] += centre @ start
        parameters = start[: len(self._ridge)].T
        scores, offset = np.dot(parameters, self._design.columns), self._targets.offset
        return self._at(parameters, scores if offset is None else scores + offset.T)

    def _leave(self, parameters: np.ndarray) -> np.ndarray:
        """The reverse of `_enter`."""
        found = np.zeros((self._objective.matrix.shape[1] + 1, len(parameters)))
        found[: len(self._ridge)] = parameters.T
        if (centre := self._objective.shifted_centre) is not None:
            found[-1] -= centre @ found
        return found
