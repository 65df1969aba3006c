"""One fit, from the user's units to the user's units."""

from dataclasses import replace
from typing import Any

from ogive.arrays import Array
from ogive.matrix import Matrix
from ogive.solvers.choice import Solver
from ogive.solvers.preparation import prepare, solving, with_penalty, working_matrix
from ogive.solvers.stopping import PROMISED_GAP, ROUNDING_GAP, Goal, Solution

# Up to this many rows times parameters squared, the last digits cost next to nothing.
_SMALL_PROBLEM = 1e8


def goal_for(matrix: Matrix, n_classes: int, tol: float, max_iter: int | None) -> Goal:
    """`tol` can tighten the promised gap, and never loosen it."""
    n_parameters = (matrix.shape[1] + 1) * (n_classes if n_classes > 2 else 1)
    is_small = matrix.shape[0] * n_parameters**2 <= _SMALL_PROBLEM
    return Goal(ROUNDING_GAP if is_small else min(max(tol, ROUNDING_GAP), PROMISED_GAP), max_iter)


def solve(
    X: Any,
    labels: Array,
    n_classes: int,
    *,
    weights: Array | None = None,
    C: float = 1.0,
    l1_ratio: float = 0.0,
    fit_intercept: bool = True,
    offset: Array | None = None,
    start: Solution | None = None,
    tol: float = PROMISED_GAP,
    max_iter: int | None = None,
    blur: float = 0.0,
) -> Solution:
    """Minimise C * sum(weight * loss) + l1_ratio * |W|_1 + (1 - l1_ratio) / 2 * |W|^2.

    `labels` run from 0 to n_classes - 1. `offset`, shaped (n_rows, n_outputs), is added to the
    scores. `tol=0` finishes to rounding error. Columns that differ by less than the share `blur`
    of their values count as equal.
    """
    matrix = working_matrix(X)
    goal = goal_for(matrix, n_classes, tol, max_iter)
    with solving(matrix):
        objective = prepare(matrix, labels, n_classes, weights, offset, fit_intercept, goal.is_fine)
        objective = with_penalty(replace(objective, blur=blur), C, l1_ratio)
        first = None if start is None else objective.from_user_units(start.parameters)
        solution = Solver().fit(objective, first, goal)
    return replace(solution, parameters=objective.to_user_units(solution.parameters))
