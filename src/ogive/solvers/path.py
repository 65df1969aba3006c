"""Cross-validation: every fold's optimum along a path of penalties.

A fold is the whole matrix with zero weight on the rows held out, so nothing is copied. The folds
share a Hessian at each C, and each starts from its own last answer, moved as its neighbour's did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.loss import log_probabilities
from ogive.matrix import LocalMatrix, as_matrix
from ogive.matrix.base import Sums
from ogive.matrix.products import read
from ogive.progress import Progress, silent
from ogive.solvers.choice import Solver
from ogive.solvers.objective import Objective
from ogive.solvers.preparation import prepare, solving, with_penalty
from ogive.solvers.stopping import Goal, Solution

Fold = tuple[np.ndarray, np.ndarray]
"""The indices of the training rows and of the rows held out."""


def _column_moments(part: LocalMatrix, weights: np.ndarray, objective: Objective) -> Sums:
    sums = squares = 0.0
    for rows in part.blocks():
        block = read(part, rows, np.float64, objective.centre)
        factor = part.place(weights[rows], np.float64)
        sums += to_numpy(block.T @ factor)
        squares += to_numpy((block**2).T @ factor)
    return sums, squares


class Folds:
    """One problem, split several ways, with what all its penalties have in common."""

    def __init__(
        self,
        X: Any,
        labels: np.ndarray,
        n_classes: int,
        folds: Sequence[Fold],
        weights: np.ndarray | None,
        fit_intercept: bool,
        goal: Goal,
    ) -> None:
        self.matrix: LocalMatrix = as_matrix(X)
        self.labels, self.goal = labels, goal
        self.held_out = [np.sort(test) for _, test in folds]
        uses = np.stack([np.bincount(train, minlength=len(labels)) for train, _ in folds])
        uses = uses * (1.0 if weights is None else weights)
        with solving():
            self.objectives = [
                prepare(self.matrix, labels, n_classes, use, None, fit_intercept, goal.is_fine)
                for use in uses
            ]
            first = self.objectives[0]
            _, (sums, squares) = self.matrix.sweep(
                lambda part, use: (None, _column_moments(part, use, first)),
                self.matrix.split(uses.T),
            )
            totals = uses.sum(axis=1)
            # Each column's sum of squares in each fold, about its mean.
            self._spreads = np.maximum(squares - sums**2 / totals * fit_intercept, 0)
        self._total = totals.mean()

    def share_curvature(self, l2: float) -> bool:
        """An outlier that only some folds train on would give them a Hessian of their own."""
        curvatures = self._spreads / 10 + l2
        return bool((curvatures.max(axis=1) <= 3 * curvatures.min(axis=1)).all())

    def useful_range(self, l1_ratio: float) -> tuple[float, float]:
        """From a C that leaves next to no model, to one that hardly restrains a small column."""
        spreads = self._spreads.mean(axis=1)
        spreads = spreads[spreads > 1e-12 * np.median(spreads)]
        if not (len(spreads) and np.isfinite(spreads.sum())):
            return 1e-2, 1e2
        small = np.quantile(spreads, 0.1)
        if l1_ratio:
            lowest = 0.5 / np.sqrt(spreads.max())
            return lowest, max(300 * lowest, 20 / np.sqrt(small))
        unit = self._total / spreads.sum()
        lowest = unit * min(0.01, 10 * len(spreads) / self._total)
        return lowest, max(1e4 * lowest, 100 * unit, 30 / small)

    def held_out_scores(self, fold: int, solution: Solution) -> np.ndarray:
        matrix = self.matrix
        weights = matrix.place(solution.parameters[:-1], np.float64)
        blocks = matrix.chosen_blocks(self.held_out[fold])
        products = [to_numpy(matrix.rows(rows, np.float64) @ weights) for rows, _ in blocks]
        return np.concatenate(products) + solution.intercept

    def held_out_loss(self, fold: int, scores: np.ndarray, weights: Array | None) -> float:
        rows = self.held_out[fold]
        losses = -log_probabilities(scores)[np.arange(len(rows)), self.labels[rows]]
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        return float(losses @ weights / weights.sum()) if weights.any() else 0.0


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
        solutions, done = [], []
        with solving():
            for objective in self._folds.objectives:
                objective = with_penalty(objective, C, self._l1_ratio)
                if not done or not self._folds.share_curvature(objective.l2):
                    self._solver.forget_curvature()
                solution = self._solver.fit(objective, self._start(C, done), self._folds.goal)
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


@dataclass(frozen=True)
class PenaltyChoice:
    Cs: np.ndarray
    losses: np.ndarray
    """The mean held-out log loss at each C."""
    C: float
    held_out_scores: np.ndarray
    """Each row's scores at the best C, from the fold that held it out. Zero if none did."""
    start: Solution
    """Near the final fit's answer."""


def choose_penalty(
    X: Any,
    labels: np.ndarray,
    n_classes: int,
    folds: Sequence[Fold],
    *,
    weights: np.ndarray | None = None,
    l1_ratio: float = 0.0,
    progress: Progress = silent,
) -> PenaltyChoice:
    """Raise C by half-decades until the held-out loss has turned upward or levelled off."""
    # These fits are only compared with each other, and differ far more than this from fold to fold.
    goal = Goal(gap=1e-4, move=np.inf)
    problem = Folds(X, labels, n_classes, folds, weights, True, goal)
    path = Path(problem, l1_ratio)
    lowest, highest = problem.useful_range(l1_ratio)
    first = int(np.floor(2 * np.log10(lowest)))
    Cs: list[float] = []
    losses: list[float] = []
    for exponent in range(first, first + 40):
        progress("Choosing C", len(Cs), None)
        C = float(f"{10 ** (exponent / 2):.1g}")
        solutions = path.fit(C)
        scores = [problem.held_out_scores(*pair) for pair in enumerate(solutions)]
        loss = float(np.mean([problem.held_out_loss(*pair, weights) for pair in enumerate(scores)]))
        Cs.append(C)
        losses.append(loss)
        if loss <= min(losses):
            best = C, scores, solutions
        if _has_turned(losses, sum(map(len, scores)), is_late=C > highest):
            break
    C, scores, solutions = best
    held_out_scores = np.zeros((len(labels), scores[0].shape[1]))
    held_out_scores[np.concatenate(problem.held_out)] = np.concatenate(scores)
    return PenaltyChoice(np.array(Cs), np.array(losses), C, held_out_scores, average(solutions))


def _has_turned(losses: list[float], n_rows: int, is_late: bool) -> bool:
    if len(losses) < 3:
        return False
    gained, last_gain = losses[0] - min(losses), losses[-2] - losses[-1]
    is_rising = last_gain < 0 and (losses[-2] > losses[-3] or -last_gain > 0.05 * gained > 0)
    # Separable data gains a little for ever, while its probabilities run to 0 and 1.
    negligible = max(3e-4 * gained, min(0.3 / n_rows, 0.03 * gained))
    is_level = abs(last_gain) < negligible or (is_late and last_gain < 1e-4)
    # With L1 the first steps can fit noise alone, before any real column has come in.
    return (is_rising and (gained > 0 or losses[-1] > 1.01 * losses[0])) or is_level
