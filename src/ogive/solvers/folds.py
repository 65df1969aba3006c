"""One problem, split for cross-validation.

A fold is the whole matrix with zero weight on the rows held out, so no fold needs a copy.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.loss import log_probabilities
from ogive.matrix import LocalMatrix
from ogive.matrix.columns import column_moments
from ogive.matrix.products import few_rows
from ogive.solvers.preparation import for_many_fits, prepare, solving, working_matrix
from ogive.solvers.stopping import Goal, Solution

Fold = tuple[np.ndarray, np.ndarray]
"""The indices of the training rows and of the rows held out."""


class Folds:
    """What every penalty has in common."""

    def __init__(
        self,
        X: Any,
        labels: np.ndarray,
        n_classes: int,
        folds: Sequence[Fold],
        weights: np.ndarray | None,
        fit_intercept: bool,
        goal: Goal,
        blur: float = 0.0,
    ) -> None:
        self.matrix: LocalMatrix = working_matrix(X)
        self.labels, self.goal = labels, goal
        self.held_out = [np.sort(test) for _, test in folds]
        uses = np.stack([np.bincount(train, minlength=len(labels)) for train, _ in folds])
        uses = uses * (1.0 if weights is None else weights)
        totals = uses.sum(axis=1)
        self._total = totals.mean()
        with solving(self.matrix):
            centre = None
            if fit_intercept and not self.matrix.is_sparse:
                centre = np.median(to_numpy(few_rows(self.matrix, 15)), axis=0)
            sums, squares = column_moments(self.matrix, self.matrix.split(uses.T), centre)
            # Each column's sum of squares in each fold, about its mean.
            self._spreads = np.maximum(squares - sums**2 / totals * fit_intercept, 0)
            prepared = (
                prepare(self.matrix, labels, n_classes, use, None, fit_intercept, goal.is_fine)
                for use in uses
            )
            self.objectives = [for_many_fits(replace(each, blur=blur)) for each in prepared]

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

    def held_out_losses(self, fold: int, scores: np.ndarray, weights: Array | None) -> np.ndarray:
        """Each row's share of the mean loss."""
        rows = self.held_out[fold]
        losses = -log_probabilities(scores)[np.arange(len(rows)), self.labels[rows]]
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        return losses * weights / (weights.sum() or 1)
