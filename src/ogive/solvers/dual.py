"""Dual coordinate ascent, for L2 on sparse rows with many columns (Yu, Huang and Lin, 2011).

Such rows are nearly orthogonal, so they can be fitted one at a time. Where they are not, or the
penalty is faint, progress stalls, and the answer so far becomes a start for Newton's method.

On much data, two threads visit different rows, and their changes are added up now and then. Both
would correct the same error in a common column, so each feels its own changes there twice over.
That is CoCoA+ (Ma and others, 2015), but only for the columns that need it.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from ogive.arrays import Array
from ogive.loss import log_probabilities
from ogive.matrix.bad_values import refuse_values
from ogive.matrix.base import LocalMatrix, Sums
from ogive.matrix.dense import DenseMatrix
from ogive.matrix.products import multiply, squared
from ogive.matrix.threads import map_threads
from ogive.solvers.dual_kernels import measure_rows, sweep_binary, sweep_softmax
from ogive.solvers.ladder import Ladder
from ogive.solvers.newton import Newton
from ogive.solvers.objective import Objective
from ogive.solvers.pace import Pace
from ogive.solvers.passes import Targets
from ogive.solvers.stopping import ROUNDING_GAP, Goal, Solution

# The intercept acts as one more column, with this share of a row's squared norm.
_INTERCEPT_REACH = 0.01
# How many scores are fitted together, at most.
_MOST_TOGETHER = 800
# Later visits undo part of each, so a visit goes this much too far.
_OVERSHOOT = 1.3


def _count_merges(objective: Objective) -> int:
    """How often two threads add up their changes in an epoch. Zero means that one works alone."""
    matrix = objective.matrix
    count = min(matrix.n_values // (12 * matrix.shape[1]), 10)
    return count if count > 1 and matrix.n_values * objective.n_outputs > 2e6 else 0


def _measure_rows(part: Any, factors: np.ndarray) -> tuple[None, Sums]:
    return None, ([measure_rows(part.csr.data, part.csr.indices, part.csr.indptr, factors)],)


def _compare(
    part: LocalMatrix, targets: Targets, weights: Array, dual: Array, *, parameters: Array
) -> tuple[None, Sums]:
    """The model's loss, its divergence from the dual scores, and the intercepts' curvature."""
    scores = multiply(part, parameters[:-1]) + parameters[-1]
    dual, primal = log_probabilities(dual), log_probabilities(scores)
    chances, right = np.exp(dual), (np.arange(len(scores)), targets.labels.astype(np.intp))
    divergence = (weights @ (chances * (dual - primal))).sum()
    return None, (-weights @ primal[right], divergence, weights @ (chances * (1 - chances)))


class DualAscent:
    """The state that `dual_kernels` describes, and the order in which rows are visited."""

    def __init__(self, objective: Objective, goal: Goal) -> None:
        self._objective, self._goal = objective, goal
        self._matrix: Any = objective.matrix
        n_rows, n_outputs = self._matrix.shape[0], objective.n_outputs
        self._labels, weights, _ = objective.all_targets()
        self._weights = np.ones(n_rows) if weights is None else weights
        self._rows, self._rng = np.flatnonzero(self._weights), np.random.default_rng(0)
        self._n_merges = _count_merges(objective)
        self._centre, stretch = self._describe_columns()
        self._describe_rows(stretch)
        # Half the bytes keep twice the weights in cache, unless centring would cancel their digits.
        stiffness = self._facts[:, 0].max() * (self._centre @ self._centre)
        is_tame = stiffness < 1e4 and 1e-12 < self._facts[:, 1].max() < 1e12 and not goal.is_fine
        self._table = np.zeros((len(stretch), n_outputs + 1), np.float32 if is_tame else float)
        self._table[:, -1] = stretch
        if self._n_merges:
            self._stretch = self._table[:, -1:].repeat(n_outputs + 1, axis=1)

        # Every row starts certain of its label, which makes the weights zero.
        self._logits = np.full((n_rows, n_outputs), -20.0)
        self._chances, self._gaps = np.zeros((n_rows, n_outputs)), np.zeros(n_rows)
        if n_outputs > 1:
            right = np.arange(n_rows), self._labels
            self._logits[right], self._chances[right] = 0, 1
        self._multiplier = objective.intercept_only()[-1]
        self._imbalance, self._overlap = np.zeros((2, n_outputs))

    def _describe_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre, and how much each column's changes are stretched. A sample will do."""
        rows: Any = slice(None)
        if len(self._rows) > 8000:
            rows = np.sort(self._rng.choice(self._rows, 8000, replace=False))
        block, shares = self._matrix.rows(rows), self._weights[rows] / self._weights[rows].sum()
        centre = shares @ block * self._objective.fit_intercept
        if not self._n_merges:
            return centre, np.ones(len(centre))
        # Between merges, one thread's rows correct about this multiple of what they leave undone.
        squares = shares @ squared(block) * self._weights.sum()
        corrected = 0.02 * squares / (self._objective.l2 * self._n_merges)
        return centre, 1 + corrected / (1 + corrected)

    def _describe_rows(self, stretch: np.ndarray) -> None:
        objective, pulled = self._objective, stretch * self._centre
        factors, own = np.column_stack([stretch, pulled]), pulled @ self._centre
        _, (pieces,) = self._matrix.sweep(lambda part: _measure_rows(part, factors))
        norms, overlaps = np.concatenate(pieces).T
        if not np.isfinite(norms.sum()):
            refuse_values(self._matrix)
        norms = np.maximum(norms - 2 * overlaps + own, 0)
        self._reach = 0.0
        if objective.fit_intercept:
            # A strong penalty would hold the intercept back too, unless its column grew to match.
            unrestrained = 10 * objective.l2 * len(objective.class_totals) / self._weights.sum()
            self._reach = max(_INTERCEPT_REACH * np.median(norms[self._rows]), unrestrained)
        reach = self._reach * (2 if self._n_merges else 1)
        facts = self._weights / objective.l2, (norms + reach) / _OVERSHOOT, overlaps
        self._facts = np.column_stack([*facts, overlaps - own - reach])

    def run(self, patience: int) -> Solution:
        """Give up when more than `patience` epochs seem to be left."""
        goal, pace = self._goal, Pace(self._goal, patience)
        while True:
            before, gap = self._logits.copy(), self._epoch()
            if pace.n_steps < 3 or pace.n_steps % 5 == 0:  # The value soon settles.
                value = self._rough_value()
            pace.record(gap / value)
            if gap / value * pace.rate < goal.gap:
                gap = self._duality_gap(parameters := self._parameters())
                if goal.is_met(gap, abs(self._logits - before).max()):
                    return Solution(parameters, True, gap, pace.n_steps)
            if pace.is_too_slow or goal.is_spent(pace.n_steps):
                return Solution(self._parameters(), False, math.inf, pace.n_steps)

    def _intercept(self) -> np.ndarray:
        return self._multiplier - self._reach * self._imbalance - self._overlap

    def _visit(self, rows: np.ndarray, table: np.ndarray) -> np.ndarray:
        sweep = sweep_binary if self._objective.n_outputs == 1 else sweep_softmax
        csr, state = self._matrix.csr, (self._logits, self._chances, self._gaps, table)
        given = csr.data, csr.indices, csr.indptr, rows, self._facts, self._labels
        return sweep(*given, *state, self._intercept())

    def _visit_apart(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Work on a copy of the table. Returns its true change, and the total."""
        table = self._table.copy()
        total = self._visit(rows, table)
        table -= self._table
        table /= self._stretch
        return table, total

    def _recentre(self, total: np.ndarray) -> None:
        """Give the weights the centre's share of the changes that came to `total`."""
        if self._objective.fit_intercept:
            table, centre = self._table.T, self._centre.astype(self._table.dtype)
            get_blas_funcs("ger", [table])(
                1, np.append(total, 0), centre, a=table, overwrite_a=True
            )
            self._imbalance, self._overlap = self._imbalance + total, (table @ centre)[:-1]

    def _sweep(self, order: np.ndarray) -> None:
        if not self._n_merges:
            self._recentre(self._visit(order, self._table))
            return
        for rows in np.array_split(order, math.ceil(self._n_merges * len(order) / len(self._rows))):
            changes, totals = zip(
                *map_threads(self._visit_apart, np.array_split(rows, 2)), strict=True
            )
            for change in changes:
                self._table += change
            self._recentre(np.sum(totals, axis=0))

    def _epoch(self) -> float:
        """Visit every row, and the worst few again. Returns the gap that the visits found."""
        rows = self._rows
        # Short runs of neighbours keep the reads sequential.
        run = min(len(rows) // 2000 + 1, 100)
        firsts = self._rng.permutation(np.arange(0, len(rows), run))
        order = (firsts[:, None] + np.arange(run)).ravel()
        self._sweep(rows[order[order < len(rows)]])
        self._multiplier -= self._reach * self._imbalance
        total = self._gaps.sum()

        hard = np.flatnonzero(self._gaps > 3 * total / len(rows))
        if self._gaps[hard].sum() > 0.8 * total:
            repeats = [
                self._rng.permutation(hard) for _ in range(min(len(rows) // (2 * len(hard)), 5))
            ]
            # Two threads must never hold the same row.
            for order in repeats if self._n_merges else [np.concatenate(repeats)]:
                self._sweep(order)
            most = min(_MOST_TOGETHER // self._objective.n_outputs, 150)
            hardest = np.sort(hard[np.argsort(-self._gaps[hard])[:most]])
            if self._gaps[hardest].sum() > 0.3 * total:
                self._fit_together(hardest)
        return total * self._objective.l2

    def _fit_together(self, rows: np.ndarray) -> None:
        """Solve for a few rows at once, by Newton's method in their span.

        Near copies with different labels undo each other's visits almost for ever.
        """
        block, labels, centre = self._matrix.rows(rows), self._labels[rows], self._centre
        used = np.unique(block.indices)
        overlaps, block = block @ centre, block[:, used]
        gram = (block @ block.T).toarray() - overlaps - overlaps[:, None]
        gram += centre @ centre + self._reach
        old = self._residuals(rows)
        scores = block @ self._table[used, :-1] + self._intercept()

        values, vectors = np.linalg.eigh(gram)
        short_rows = vectors * np.sqrt(values.clip(0))
        targets = Targets(labels, self._weights[rows], scores + gram @ old)
        short = self._objective.on(DenseMatrix(short_rows), targets)
        short = replace(short.in_float64(), fit_intercept=False, centre=None)
        start = np.vstack([-short_rows.T @ old, np.zeros(old.shape[1])])
        # What error is left comes back in the scores, times C and a row's squared length.
        goal = Goal(ROUNDING_GAP, move=math.inf, doubts_stale=False)
        fit = Newton(short, short.at(start), Ladder(short), goal).run()

        scores = short_rows @ fit.coef.T + targets.offset
        if scores.shape[1] == 1:
            self._logits[rows] = scores * (1 - 2 * labels[:, None])
            self._chances[rows] = np.exp(log_probabilities(self._logits[rows])[:, 1:])
        else:
            self._logits[rows] = log_probabilities(scores)
            self._chances[rows] = np.exp(self._logits[rows])
        change = self._residuals(rows) - old
        self._table[used, :-1] -= block.T @ change
        self._recentre(change.sum(axis=0))

    def _rough_value(self) -> float:
        """The objective, if the dual probabilities were the model's. It costs no pass."""
        if self._objective.n_outputs == 1:
            losses = np.maximum(-np.log1p(1e-16 - self._chances[:, 0]), self._logits[:, 0])
        else:
            losses = -self._logits[np.arange(len(self._labels)), self._labels]
        squares = np.einsum("jk,jk->", self._table[:, :-1], self._table[:, :-1])
        return float(self._weights @ losses + self._objective.l2 / 2 * float(squares))

    def _residuals(self, rows: np.ndarray) -> np.ndarray:
        """The dual probabilities less the labels, times the rows' weights over l2."""
        chances, labels = self._chances[rows], self._labels[rows, None]
        if chances.shape[1] == 1:
            return chances * (1 - 2 * labels) * self._facts[rows, :1]
        return (chances - (labels == np.arange(chances.shape[1]))) * self._facts[rows, :1]

    def _parameters(self) -> np.ndarray:
        intercept = self._intercept()
        return np.vstack([self._table[:, :-1], intercept - intercept.mean() * (len(intercept) > 1)])

    def _duality_gap(self, parameters: np.ndarray) -> float:
        """The Kullback-Leibler divergence of the dual probabilities, over the objective's value."""
        objective, matrix, dual = self._objective, self._matrix, self._logits
        if dual.shape[1] == 1:
            dual = dual * (1 - 2 * self._labels[:, None])
        pieces = objective.targets, matrix.split(self._weights), matrix.split(dual)
        _, (loss, gap, curvature) = matrix.sweep(partial(_compare, parameters=parameters), *pieces)
        # That gap is for the intercept as it stands, which must be nearly right too.
        imbalance = self._imbalance * objective.l2
        gap = abs(gap) + 100 * (imbalance**2 / curvature[-len(imbalance) :]).sum()
        return gap / (loss + objective.penalty(parameters))
