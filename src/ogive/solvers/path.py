"""Every fold's optimum along a path of penalties.

The folds share a Hessian at each C, and each starts from its own last answer, moved as the folds
before it have moved.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.solvers.choice import Solver
from ogive.solvers.folds import Folds
from ogive.solvers.preparation import solving, with_penalty
from ogive.solvers.stopping import Solution


class Path:
    """The fits so far for one L1 ratio. It is quickest to ask for them in order of C."""

    def __init__(self, folds: Folds, l1_ratio: float, n_scouts: int | None = None) -> None:
        """`n_scouts` is how many folds will be fitted at most Cs, if not all."""
        self._folds, self._l1_ratio = folds, l1_ratio
        n_folds = len(folds.objectives)
        self._solver = Solver(n_fits=10 * n_folds, n_sharing=n_scouts or n_folds)
        self._fitted: list[dict[float, np.ndarray]] = [{} for _ in folds.objectives]
        self._last_C = math.nan

    def _start(self, C: float, fold: int) -> np.ndarray | None:
        own = {other: found for other, found in self._fitted[fold].items() if other < math.inf}
        if math.inf == C:  # With no optimum to reach, another fold's answer would give away labels.
            return own[max(own)] if own else None
        done = [other for other in self._fitted if C in other]
        if not own:
            return done[-1][C] if done else None
        nearest, *further = sorted(own, key=lambda other: abs(math.log(other / C)))
        if self._l1_ratio:  # Weights come and go, so one change says little of the next.
            return own[nearest]
        if done := [other for other in done if nearest in other]:
            return own[nearest] + sum(other[C] - other[nearest] for other in done) / len(done)
        if not further:
            return own[nearest]
        onward = math.log(C / nearest) / math.log(nearest / further[0])
        return own[nearest] + 0.8 * np.clip(onward, -1, 1) * (own[nearest] - own[further[0]])

    def fit(self, C: float, fold: int) -> Solution:
        objective = with_penalty(self._folds.objectives[fold], C, self._l1_ratio)
        if self._last_C != C or not self._folds.share_curvature(objective.l2):
            self._solver.forget_curvature()
        # A fold's first fit settles any outliers. Later ones start too near for that to be undone.
        goal = self._folds.goal._replace(doubts_stale=not self._fitted[fold])
        with solving(objective.matrix):
            solution = self._solver.fit(objective, self._start(C, fold), goal)
        self._fitted[fold][C], self._last_C = solution.parameters, C
        return replace(solution, parameters=objective.to_user_units(solution.parameters))


def average(solutions: Sequence[Solution]) -> Solution:
    return Solution(
        np.mean([solution.parameters for solution in solutions], axis=0),
        all(solution.converged for solution in solutions),
        max(solution.gap for solution in solutions),
        max(solution.n_iter for solution in solutions),
        needs_float64=any(solution.needs_float64 for solution in solutions),
    )
