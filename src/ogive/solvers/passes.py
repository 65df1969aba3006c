"""What one part of X contributes to the loss and its gradient."""

from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array, namespace, to_numpy
from ogive.loss import sigmoid_loss, softmax_loss
from ogive.matrix.base import LocalMatrix, Sums
from ogive.solvers.pass_products import products_for

# Beyond this score a row's probabilities no longer change in float64.
_SATURATED = 600.0


class Targets(NamedTuple):
    """What one part's rows should predict, and how much each counts."""

    labels: Array
    weights: Array | None
    offset: Array | None

    def loss(self, scores: Array, rows: Any = slice(None)) -> tuple[Array, Array]:
        """Each row's loss and residual, before weighting."""
        if scores.shape[1] > 1:
            return softmax_loss(scores, self.labels[rows])
        labels = namespace(scores).asarray(self.labels[rows, None], dtype=scores.dtype)
        losses, residual = sigmoid_loss(scores, labels)
        return losses[:, 0], residual

    def weighted_loss(self, scores: Array, rows: Any = slice(None)) -> tuple[float, Array]:
        """The total loss, and each row's weighted residual."""
        losses, residual = self.loss(scores, rows)
        xp = namespace(losses)
        losses = xp.asarray(losses, dtype=xp.float64)
        if self.weights is None:
            return float(losses.sum()), residual
        residual *= self.weights[rows, None]
        return float(losses @ self.weights[rows]), residual


def _empty_scores(part: LocalMatrix, n_outputs: int, dtype: Any) -> Array:
    """NumPy sums quickly only along a long axis, so a few classes are stored class by class."""
    shape = part.shape[0], n_outputs
    return part.empty(shape[::-1], dtype).T if n_outputs < 64 else part.empty(shape, dtype)


def measure(
    part: LocalMatrix,
    targets: Targets,
    earlier_scores: Array | None,
    *,
    parameters: np.ndarray,
    dtype: Any,
    score_dtype: Any,
    shift: np.ndarray | None,
) -> tuple[Array, Sums]:
    """Scores, loss and gradient, a block at a time, so that X comes from memory only once."""
    n_outputs = parameters.shape[1]
    products = products_for(part, parameters[:-1], dtype)
    intercept = part.place(parameters[-1], dtype)
    scores, is_zero = _empty_scores(part, n_outputs, score_dtype), not parameters[:-1].any()
    loss, gradient = 0.0, part.place(np.zeros(parameters.shape))
    for rows in part.blocks(n_outputs):
        block, block_scores = products.read(rows, shift), scores[rows]
        if is_zero:
            block_scores[:] = intercept
        else:
            namespace(scores).add(products.scores(block), intercept, out=block_scores)
        if targets.offset is not None:
            block_scores += targets.offset[rows]
        block_loss, residual = targets.weighted_loss(block_scores, rows)
        loss += block_loss
        # As precise as the columns' sums, or centring them would leave its error times their means.
        gradient[-1] += residual.sum(0, dtype=intercept.dtype)
        gradient[:-1] += products.gradient(block, residual)
    moves = [(np.inf, np.inf)]
    if earlier_scores is not None:
        moves = [
            _largest_moves(earlier_scores[rows], scores[rows], targets, rows)
            for rows in part.score_blocks(n_outputs)
        ]
    return scores, (loss, to_numpy(gradient), moves)


def _largest_moves(
    before: Array, after: Array, targets: Targets, rows: slice
) -> tuple[float, float]:
    """The largest change of score among the rows that matter, and among all."""
    moves = after - before
    swing = max(float(moves.max()), -float(moves.min()))
    if swing < 10:
        return swing, swing
    # An outlier may swing to no effect, being saturated or having no weight.
    if after.shape[1] > 1:
        before, after = (
            each - namespace(each).max(each, axis=1, keepdims=True) for each in (before, after)
        )
    moves = abs(after.clip(-_SATURATED, _SATURATED) - before.clip(-_SATURATED, _SATURATED))
    if targets.weights is not None:
        moves *= targets.weights[rows, None] > 0
    return float(moves.max()), swing


def measure_between(
    part: LocalMatrix, targets: Targets, start: Array, end: Array, *, length: float
) -> tuple[None, Sums]:
    loss = slope = 0.0
    for rows in part.score_blocks(start.shape[1]):
        moves = end[rows] - start[rows]
        block_loss, residual = targets.weighted_loss(start[rows] + length * moves, rows)
        residual *= moves
        loss, slope = loss + block_loss, slope + float(residual.sum())
    return None, (loss, slope)
