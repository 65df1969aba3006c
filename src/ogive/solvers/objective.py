"""The smooth part of the objective, and the passes over X that measure it.

Dividing the documented objective by C gives the form that the solvers minimise:

    sum(weight_i * loss_i) + l2 / 2 * |W|^2 + l1 * |W|_1

Parameters are one array of shape (n_columns + 1, n_outputs), with the intercept as its last row.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ogive.arrays import Array, namespace, to_numpy
from ogive.errors import InputError
from ogive.loss import sigmoid_loss, softmax_loss
from ogive.matrix.base import LocalMatrix, Matrix, PerPart, Sums, ranges
from ogive.matrix.products import dot, read, stack_rows
from ogive.matrix.threads import as_worker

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
        losses, residual = sigmoid_loss(scores, self.labels[rows, None])
        return losses[:, 0], residual

    def weighted_loss(self, scores: Array, rows: Any = slice(None)) -> tuple[float, Array]:
        """The total loss, and each row's weighted residual."""
        losses, residual = self.loss(scores, rows)
        if self.weights is None:
            return float(losses.sum()), residual
        residual *= self.weights[rows, None]
        return float(losses @ self.weights[rows]), residual


class Point(NamedTuple):
    """Parameters, with everything that one pass over X learns about them."""

    parameters: np.ndarray
    scores: PerPart
    loss: float
    value: float
    gradient: np.ndarray
    move: float
    """The most that the score of any row that matters has changed since the point before."""
    swing: float
    """The most that any step on the way here threw any score. It is huge for an outlier."""

    @property
    def needs_float64(self) -> bool:
        """Scores thrown so far have no digits left in float32."""
        return self.swing > 1e4


@dataclass(frozen=True)
class Objective:
    matrix: Matrix
    targets: PerPart
    class_totals: np.ndarray
    lightest_weight: float
    fit_intercept: bool
    dtype: type[np.floating]
    """The precision of products with X. Scores and sums are always float64."""
    centre: np.ndarray | None
    """A typical row, about which sums of squares keep their digits."""
    shift: np.ndarray | None
    """Taken from every row as it is read, where an offset would swamp a column's spread."""
    levels: np.ndarray | None = None
    """Those same offsets, where there is no intercept to take them up and they must stay."""
    origin: np.ndarray | None = None
    """Already taken from every row, where the matrix is a working copy of the user's."""
    suits_float32: bool = False
    """Whether the columns, as they stand, would lose nothing that counts by rounding."""
    l2: float = 0.0
    l1: float = 0.0

    @property
    def n_outputs(self) -> int:
        return len(self.class_totals) if len(self.class_totals) > 2 else 1

    @property
    def n_parameters(self) -> int:
        return (self.matrix.shape[1] + 1) * self.n_outputs

    @cached_property
    def shifted_centre(self) -> np.ndarray | None:
        """The centre as the parameters see it, with a zero in the intercept's place."""
        if self.centre is None:
            return None
        return np.append(self.centre if self.shift is None else self.centre - self.shift, 0)

    @cached_property
    def lacks_a_class(self) -> bool:
        """A class without weight has no finite intercept. It is held all but impossible."""
        return not self.class_totals.all()

    @property
    def noise(self) -> float:
        """The relative change in the objective that rounding alone can cause."""
        if self.dtype is np.float32:
            return 1e-7
        return 1e-13 if self.levels is None else 1e-9

    def in_float64(self) -> "Objective":
        return replace(self, dtype=np.float64)

    def all_targets(self) -> Targets:
        """The targets of every part of a local matrix, joined."""
        fields = zip(*self.targets, strict=True)
        return Targets(*(None if field[0] is None else stack_rows(list(field)) for field in fields))

    def on(self, matrix: Matrix, targets: Targets) -> "Objective":
        """The same objective on other rows, or on other columns for the same rows."""
        parts = zip(*map(matrix.split, targets), strict=True)
        return replace(self, matrix=matrix, targets=[Targets(*part) for part in parts])

    def intercept_only(self) -> np.ndarray:
        """The best parameters that ignore every column."""
        parameters = np.zeros((self.matrix.shape[1] + 1, self.n_outputs))
        if self.fit_intercept:
            logs = np.log(np.maximum(self.class_totals, 1e-20 * self.class_totals.sum()))
            parameters[-1] = logs - logs.mean() if self.n_outputs > 1 else logs[1] - logs[0]
        return parameters

    def intercept_only_loss(self) -> float:
        totals = self.class_totals[self.class_totals > 0]
        shares = totals / totals.sum() if self.fit_intercept else 1 / len(self.class_totals)
        return -float((totals * np.log(shares)).sum())

    def _share_of_intercept(self, parameters: np.ndarray) -> Array:
        """What moving the rows has added to the intercept."""
        return sum(row @ parameters[:-1] for row in (self.shift, self.origin) if row is not None)

    def to_user_units(self, parameters: np.ndarray) -> np.ndarray:
        parameters = parameters.copy()
        parameters[-1] -= self._share_of_intercept(parameters)
        if self.n_outputs > 1:
            parameters[-1] -= parameters[-1].mean()
        return parameters

    def from_user_units(self, parameters: np.ndarray) -> np.ndarray:
        parameters = parameters.astype(np.float64, order="C")
        parameters[-1] *= self.fit_intercept
        parameters[-1] += self._share_of_intercept(parameters)
        if self.n_outputs > 1 and not self.l1:
            parameters -= parameters.mean(axis=1, keepdims=True)
        return parameters

    def penalty(self, parameters: np.ndarray) -> float:
        weights = parameters[:-1]
        ridge = self.l2 / 2 * float(np.vdot(weights, weights)) if self.l2 else 0.0
        return ridge + self.l1 * float(np.abs(weights).sum()) if self.l1 else ridge

    def _sweep(self, *arguments: Any) -> tuple[PerPart, Sums]:
        """Waking threads takes longer than a light pass does."""
        work = (self.matrix.n_values + 30 * self.matrix.shape[0]) * self.n_outputs
        return (
            self.matrix.sweep(*arguments)
            if work > 2e6
            else as_worker(self.matrix.sweep, *arguments)
        )

    def at(self, parameters: np.ndarray, before: Point | None = None) -> Point:
        """One pass over X."""
        measure = partial(_measure, parameters=parameters, dtype=self.dtype, shift=self.shift)
        earlier_scores = self.matrix.split(None) if before is None else before.scores
        scores, (loss, gradient, moves) = self._sweep(measure, self.targets, earlier_scores)
        if before is None and not np.isfinite(gradient).all():
            refuse_values(self.matrix)
        gradient[:-1] += self.l2 * parameters[:-1]
        if not self.fit_intercept:
            gradient[-1] = 0
        elif self.lacks_a_class:
            gradient[:, self.class_totals == 0 if self.n_outputs > 1 else 0] = 0
        value = loss + self.penalty(parameters)
        move, swing = map(max, zip(*moves, strict=True))
        swing = 0.0 if before is None else max(swing, before.swing)
        return Point(parameters, scores, loss, value, gradient, move, swing)

    def between(self, start: Point, end: Point, length: float) -> tuple[float, float]:
        """The value and slope `length` of the way from `start` to `end`, from scores alone."""
        measure = partial(_measure_between, length=length)
        _, (loss, slope) = self._sweep(measure, self.targets, start.scores, end.scores)
        step = end.parameters - start.parameters
        parameters = start.parameters + length * step
        slope += self.l2 * float(np.vdot(parameters[:-1], step[:-1]))
        return loss + self.penalty(parameters), slope + self._l1_slope(parameters, step)

    def slope(self, point: Point, step: np.ndarray) -> float:
        """How fast the value changes on leaving `point` along `step`."""
        return float(np.vdot(point.gradient, step)) + self._l1_slope(point.parameters, step)

    def _l1_slope(self, parameters: np.ndarray, step: np.ndarray) -> float:
        if not self.l1:
            return 0.0
        signs = np.sign(np.where(parameters[:-1] == 0, step[:-1], parameters[:-1]))
        return self.l1 * float(np.vdot(signs, step[:-1]))


def empty_scores(part: LocalMatrix, n_outputs: int) -> Array:
    """NumPy sums quickly only along a long axis, so a few classes are stored class by class."""
    like = part.place(np.empty(0))
    xp, shape = namespace(like), (part.shape[0], n_outputs)
    if n_outputs < 64:
        return xp.empty(shape[::-1], dtype=like.dtype, device=like.device).T
    return xp.empty(shape, dtype=like.dtype, device=like.device)


def _measure(
    part: LocalMatrix,
    targets: Targets,
    earlier_scores: Array | None,
    *,
    parameters: np.ndarray,
    dtype: Any,
    shift: np.ndarray | None,
) -> tuple[Array, Sums]:
    """Scores, loss and gradient, a block at a time, so that X comes from memory only once."""
    n_outputs = parameters.shape[1]
    weights, intercept = part.place(parameters[:-1], dtype), part.place(parameters[-1])
    scores = empty_scores(part, n_outputs)
    xp = namespace(scores)
    loss, gradient = 0.0, part.place(np.zeros(parameters.shape))
    for rows in part.blocks(n_outputs):
        block, block_scores = read(part, rows, dtype, shift), scores[rows]
        xp.add(dot(block, weights), intercept, out=block_scores)
        if targets.offset is not None:
            block_scores += targets.offset[rows]
        block_loss, residual = targets.weighted_loss(block_scores, rows)
        loss += block_loss
        gradient[-1] += residual.sum(0)
        if dtype is np.float32:
            residual += 1e-25  # Subnormal numbers slow a product down.
        gradient[:-1] += dot(block.T, part.place(residual, dtype))
    moves = [(np.inf, np.inf)]
    if earlier_scores is not None:
        spans = ranges(len(scores), max(part.block_bytes // (8 * n_outputs), 1))
        moves = [
            _largest_moves(earlier_scores[rows], scores[rows], targets, rows) for rows in spans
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


def _measure_between(
    part: LocalMatrix, targets: Targets, start: Array, end: Array, *, length: float
) -> tuple[None, Sums]:
    loss = slope = 0.0
    for rows in part.score_blocks(start.shape[1]):
        moves = end[rows] - start[rows]
        block_loss, residual = targets.weighted_loss(start[rows] + length * moves, rows)
        residual *= moves
        loss, slope = loss + block_loss, slope + float(residual.sum())
    return None, (loss, slope)


class UnusableColumn(InputError):
    """X holds a value that cannot be computed with. A caller may know the column's name."""

    def __init__(self, column: int | str, problem: str) -> None:
        super().__init__(column, problem)
        self.column, self.problem = column, problem

    def __str__(self) -> str:
        return f"Input X contains {self.problem} in column {self.column!r}."


def _extremes(part: LocalMatrix) -> tuple[None, Sums]:
    found = []
    for rows in part.blocks() if part.shape[0] else []:
        block = abs(part.rows(rows, np.float64))
        if part.is_sparse:
            found.append(block.max(axis=0).toarray())
        else:
            found.append(to_numpy(block).max(axis=0))
    return None, ([np.max(found, axis=0)] if found else [],)


def refuse_values(matrix: Matrix) -> NoReturn:
    """Name the column that made a sum overflow or turn to NaN. Sound data never pays for this."""
    sizes = np.max(matrix.sweep(_extremes)[1][0], axis=0)
    column = int(sizes.argmax())  # The first NaN, if there is one.
    size = sizes[column]
    if np.isnan(size):
        raise UnusableColumn(column, "NaN (a missing value)")
    raise UnusableColumn(column, "infinity" if np.isinf(size) else f"too large a value, {size:g},")
