"""Dual coordinate ascent, for L2 on sparse rows with many columns (Yu, Huang and Lin, 2011).

Such rows are nearly orthogonal, so they can be fitted one at a time. Where they are not, or the
penalty is faint, progress stalls, and the answer so far becomes a start for Newton's method.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.loss import log_probabilities
from ogive.matrix.bad_values import refuse_values
from ogive.matrix.base import LocalMatrix, Sums
from ogive.matrix.dense import DenseMatrix
from ogive.solvers.dual_kernels import sweep_binary, sweep_softmax
from ogive.solvers.ladder import Ladder
from ogive.solvers.newton import Newton
from ogive.solvers.objective import Objective, Point
from ogive.solvers.passes import Targets
from ogive.solvers.stopping import Goal, Solution

# The intercept acts as one more column, with this share of a row's squared norm.
_INTERCEPT_REACH = 0.01
# How many scores are fitted together, at most.
_MOST_TOGETHER = 800


def suits_dual(objective: Objective) -> bool:
    matrix = objective.matrix
    is_plain = (
        objective.shift is None and objective.levels is None and objective.targets[0].offset is None
    )
    is_plain = is_plain and objective.l2 > 0 and not objective.lacks_a_class
    n_rows, n_columns = matrix.shape
    is_wide = n_columns > max(1000, n_rows / 10) or n_columns > max(5000, n_rows / 100)
    return matrix.is_sparse and matrix.in_memory and is_plain and is_wide


def _weighted_sum(part: LocalMatrix, shares: np.ndarray) -> tuple[None, Sums]:
    return None, (sum(shares[rows] @ part.rows(rows) for rows in part.blocks()),)


def _norms_and_overlaps(part: LocalMatrix, centre: np.ndarray) -> tuple[None, Sums]:
    norms, overlaps = [], []
    for rows in part.blocks():
        block = part.rows(rows)
        overlaps.append(block @ centre if centre.any() else np.zeros(block.shape[0]))
        block.data = block.data**2
        norms.append(block @ np.ones(len(centre)))
    return None, (norms, overlaps)


class DualAscent:
    """The state that `dual_kernels` describes, and the order in which rows are visited."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._matrix: Any = objective.matrix
        (n_rows, n_columns), n_outputs = self._matrix.shape, objective.n_outputs
        self._labels, weights, _ = objective.all_targets()
        self._weights = np.ones(n_rows) if weights is None else weights
        self._rows = np.flatnonzero(self._weights)
        self._describe_rows()

        # Every row starts certain of its label, which makes the weights zero.
        self._logits = np.full((n_rows, n_outputs), -20.0)
        self._chances = np.zeros((n_rows, n_outputs))
        if n_outputs > 1:
            right = np.arange(n_rows), self._labels
            self._logits[right], self._chances[right] = 0, 1
        self._sparse_part = np.zeros((n_columns, n_outputs))
        self._running = np.zeros((2, n_outputs))
        self._intercept, self._gaps = objective.intercept_only()[-1], np.zeros(n_rows)
        self._rng = np.random.default_rng(0)

    def _describe_rows(self) -> None:
        matrix, objective = self._matrix, self._objective
        centre = np.zeros(matrix.shape[1])
        if objective.fit_intercept:
            shares = matrix.split(self._weights / self._weights.sum())
            (centre,) = matrix.sweep(_weighted_sum, shares)[1]
        _, pieces = matrix.sweep(lambda part: _norms_and_overlaps(part, centre))
        norms, overlaps = map(np.concatenate, pieces)
        if not np.isfinite(norms.sum()):
            refuse_values(matrix)
        norms = np.maximum(norms - 2 * overlaps + centre @ centre, 0)
        # A strong penalty would hold the intercept back too, unless its column grew to match.
        unrestrained = 10 * objective.l2 * len(objective.class_totals) / self._weights.sum()
        reach = max(_INTERCEPT_REACH * np.median(norms[self._rows]), unrestrained)
        reach *= objective.fit_intercept
        facts = self._weights / objective.l2, norms + reach, overlaps
        self._facts = np.column_stack([*facts, overlaps - centre @ centre - reach])
        self._centre, self._reach = centre, reach

    def run(self, goal: Goal, patience: int) -> Solution:
        """Give up when more than `patience` epochs seem to be left."""
        gaps: list[float] = []
        while True:
            before = self._logits.copy()
            gaps.append(self._epoch() / self._rough_value() + 1e-300)
            epoch, half = len(gaps), len(gaps) // 2
            rate = (gaps[-1] / gaps[half - 1]) ** (1 / (epoch - half))
            if gaps[-1] * rate < goal.gap:
                point = self._objective.at(self._parameters())
                gap = self._duality_gap(point) / point.value
                if goal.is_met(gap, abs(self._logits - before).max()):
                    return Solution(point.parameters, True, gap, epoch)
            left = math.log(goal.gap / gaps[-1]) / math.log(rate) if rate < 1 else math.inf
            if (epoch > patience / 6 and left > patience) or epoch > 2 * patience:
                return Solution(self._parameters(), False, gaps[-1], epoch)

    def _sweep(self, order: np.ndarray) -> None:
        csr = self._matrix.csr
        sweep = sweep_binary if self._objective.n_outputs == 1 else sweep_softmax
        sweep(
            csr.data, csr.indices, csr.indptr, order, self._facts, self._labels, self._logits,
            self._chances, self._sparse_part, self._running, self._intercept, self._gaps,
        )  # fmt: skip

    def _epoch(self) -> float:
        """Visit every row, and the worst few again. Returns the gap that the visits found."""
        rows = self._rows
        # Short runs of neighbours keep the reads sequential.
        run = min(len(rows) // 2000 + 1, 100)
        firsts = self._rng.permutation(np.arange(0, len(rows), run))
        order = (firsts[:, None] + np.arange(run)).ravel()
        self._sweep(rows[order[order < len(rows)]])
        self._intercept -= self._reach * self._running[0]
        total = self._gaps.sum()

        hard = np.flatnonzero(self._gaps > 3 * total / len(rows))
        if self._gaps[hard].sum() > 0.8 * total:
            for _ in range(min(len(rows) // (2 * len(hard)), 5)):
                self._sweep(self._rng.permutation(hard))
            most = min(_MOST_TOGETHER // self._objective.n_outputs, 150)
            hardest = np.sort(hard[np.argsort(-self._gaps[hard])[:most]])
            if self._gaps[hardest].sum() > 0.3 * total:
                self._fit_together(hardest)
        return total * self._objective.l2

    def _fit_together(self, rows: np.ndarray) -> None:
        """Solve for a few rows at once, by Newton's method in their span.

        Near copies with different labels undo each other's visits almost for ever.
        """
        block, facts, labels = self._matrix.rows(rows), self._facts[rows], self._labels[rows]
        gram = (block @ block.T).toarray() - facts[:, 2] - facts[:, 3, None]
        old = self._residuals(rows) * facts[:, :1]
        scores = block @ self._sparse_part + self._intercept - self._running[1]
        scores += facts[:, 3:] * self._running[0]

        values, vectors = np.linalg.eigh(gram)
        short_rows = vectors * np.sqrt(values.clip(0))
        targets = Targets(labels, self._weights[rows], scores + gram @ old)
        short = self._objective.on(DenseMatrix(short_rows), targets)
        short = replace(short, fit_intercept=False, centre=None)
        start = np.vstack([-short_rows.T @ old, np.zeros(old.shape[1])])
        fit = Newton(
            short, short.at(start), Ladder(short), Goal(1e-9, move=math.inf, doubts_stale=False)
        ).run()

        scores = short_rows @ fit.coef.T + targets.offset
        if scores.shape[1] == 1:
            self._logits[rows] = scores * (1 - 2 * labels[:, None])
            self._chances[rows] = np.exp(log_probabilities(self._logits[rows])[:, 1:])
        else:
            self._logits[rows] = log_probabilities(scores)
            self._chances[rows] = np.exp(self._logits[rows])
        change = self._residuals(rows) * facts[:, :1] - old
        used = np.unique(block.indices)
        self._sparse_part[used] -= block[:, used].T @ change
        self._running += [change.sum(axis=0), -facts[:, 2] @ change]

    def _rough_value(self) -> float:
        """The objective, if the dual probabilities were the model's. It costs no pass."""
        if self._objective.n_outputs == 1:
            losses = np.maximum(-np.log1p(1e-16 - self._chances[:, 0]), self._logits[:, 0])
        else:
            losses = -self._logits[np.arange(len(self._labels)), self._labels]
        return float(self._weights @ losses) + self._objective.penalty(self._parameters())

    def _residuals(self, rows: np.ndarray) -> np.ndarray:
        chances, labels = self._chances[rows], self._labels[rows, None]
        if chances.shape[1] == 1:
            return chances * (1 - 2 * labels)
        return chances - (labels == np.arange(chances.shape[1]))

    def _parameters(self) -> np.ndarray:
        weights = self._sparse_part + np.outer(self._centre, self._running[0])
        intercept = self._intercept - self._reach * self._running[0] - self._centre @ weights
        return np.vstack([weights, intercept - intercept.mean() * (len(intercept) > 1)])

    def _duality_gap(self, point: Point) -> float:
        """How far the dual probabilities are from the model's, as a Kullback-Leibler divergence."""
        scores, dual = np.concatenate(point.scores), self._logits
        if scores.shape[1] == 1:
            dual = dual * (1 - 2 * self._labels[:, None])
        dual, primal = log_probabilities(dual), log_probabilities(scores)
        chances = np.exp(dual)
        gap = (self._weights @ (chances * (dual - primal))).sum()
        # That gap is for the intercept as it stands, which must be nearly right too.
        imbalance = self._running[0] * self._objective.l2 * self._objective.fit_intercept
        curvature = self._weights @ (chances * (1 - chances))
        return abs(gap) + 30 * (imbalance**2 / curvature[-len(imbalance) :]).sum()
