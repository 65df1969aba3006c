"""The objective of two classes on a compact float32 copy of some sparse columns."""

from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.matrix.base import Sums
from ogive.matrix.compiled import kernel
from ogive.matrix.sparse_kernels import select_columns
from ogive.solvers.objective import Objective, Point
from ogive.solvers.passes import Targets


@kernel
def _measure(
    values: Array,
    columns: Array,
    starts: Array,
    labels: Array,
    weights: Array,
    parameters: Array,
    scores: Array,
) -> tuple[float, Array]:
    """The loss and its gradient, with each row read once. `scores` are overwritten."""
    loss, gradient, imbalance = 0.0, np.zeros(len(parameters), np.float32), 0.0
    for row in range(len(labels)):
        first, last, score = starts[row], starts[row + 1], parameters[-1]
        for entry in range(first, last):
            score += values[entry] * parameters[columns[entry]]
        sign, scores[row] = 1 - 2 * labels[row], score
        odds = np.exp(-abs(score))
        loss += weights[row] * (np.log(np.float32(1) + odds) + max(sign * score, 0))
        residual = np.float32(weights[row] * sign * (1 if sign * score > 0 else odds) / (1 + odds))
        imbalance += float(residual)
        for entry in range(first, last):
            gradient[columns[entry]] += values[entry] * residual
    gradient[-1] = imbalance
    return loss, gradient


def _copy(part: Any, targets: Targets, *, places: np.ndarray) -> tuple[tuple[Array, ...], Sums]:
    csr = part.csr
    # Memory that is never written to costs nothing.
    rows = np.empty(csr.nnz, np.float32), np.empty(csr.nnz, np.uint32)
    starts = np.zeros(len(csr.indptr), np.uint64)
    select_columns(csr.data, csr.indices, csr.indptr, places, *rows, starts)
    weights = np.ones(part.shape[0]) if targets.weights is None else targets.weights
    return (*rows, starts, targets.labels, weights), ()


class NarrowRows:
    def __init__(self, objective: Objective, columns: np.ndarray) -> None:
        self._objective, matrix = objective, objective.matrix
        places = np.full(matrix.shape[1], -1, np.int32)
        places[columns] = np.arange(len(columns))
        self._parts, _ = matrix.sweep(lambda *part: _copy(*part, places=places), objective.targets)

    def at(self, parameters: np.ndarray, before: Point) -> Point:
        """As `Objective.at`, for these columns' weights and the intercept."""
        objective, rounded = self._objective, parameters[:, 0].astype(np.float32)

        def measure(part: Any, arrays: tuple[Array, ...], earlier: Array) -> tuple[Array, Sums]:
            scores = np.empty_like(earlier)
            loss, gradient = _measure(*arrays, rounded, scores[:, 0])
            return scores, (loss, gradient.astype(float), [abs(scores - earlier).max()])

        scores, (loss, sums, moves) = objective.matrix.sweep(measure, self._parts, before.scores)
        gradient = sums[:, None] + objective.l2 * parameters
        gradient[-1] = sums[-1] * objective.fit_intercept
        value = loss + objective.penalty(parameters)
        return Point(parameters, scores, loss, value, gradient, max(moves), 0.0)
