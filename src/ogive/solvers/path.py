"""Every fold's optimum along a path of penalties.

The folds share a Hessian at each C, and each starts from its own last answer, moved as the folds
before it have moved.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.solvers.choice import Solver
from ogive.solvers.folds import Folds
from ogive.solvers.preparation import solving, with_penalty
from ogive.solvers.stopping import Solution


class Path:
    """The fits so far for one L1 ratio. It is quickest to ask for them in order of C."""

    def __init__(self, folds: Folds, l1_ratio: float) -> None:
        self._folds, self._l1_ratio = folds, l1_ratio
        self._solver = Solver(n_fits=10 * len(folds.objectives))
        self._fitted: dict[float, list[np.ndarray]] = {}

    def _start(self, C: float, done: list[np.ndarray]) -> np.ndarray | None:
        """A guess for the next fold, given the folds `done` at this C."""
        known = sorted(self._fitted, key=lambda other: abs(np.log(other / C)))
        if not known or not np.isfinite([C, known[0]]).all():
            return done[-1] if done else None
        nearest = self._fitted[known[0]]
        own = nearest[len(done)]
        if done:
            change = np.mean(done, axis=0) - np.mean(nearest[: len(done)], axis=0)
        elif len(known) > 1:
            onward = np.log(C / known[0]) / np.log(known[0] / known[1])
            change = 0.8 * np.clip(onward, -1, 1) * (own - self._fitted[known[1]][0])
        else:
            return own
        if self._l1_ratio:
            change[:-1] *= (own[:-1] + change[:-1]) * own[:-1] > 0
        return own + change

    def fit(self, C: float) -> list[Solution]:
        solutions: list[Solution] = []
        done: list[np.ndarray] = []
        # The first fits settle any outliers. Later ones start too near for that to be undone.
        goal = self._folds.goal._replace(doubts_stale=not self._fitted)
        with solving():
            for objective in self._folds.objectives:
                objective = with_penalty(objective, C, self._l1_ratio)
                if not done or not self._folds.share_curvature(objective.l2):
                    self._solver.forget_curvature()
                solution = self._solver.fit(objective, self._start(C, done), goal)
                done.append(solution.parameters)
                parameters = objective.to_user_units(solution.parameters)
                solutions.append(replace(solution, parameters=parameters))
        self._fitted[C] = done
        return solutions


def average(solutions: Sequence[Solution]) -> Solution:
    return Solution(
        np.mean([solution.parameters for solution in solutions], axis=0),
        all(solution.converged for solution in solutions),
        max(solution.gap for solution in solutions),
        max(solution.n_iter for solution in solutions),
    )
