"""The smooth part of the objective, and the passes over X that measure it.

Dividing the documented objective by C gives the form that the solvers minimise:

    sum(weight_i * loss_i) + l2 / 2 * |W|^2 + l1 * |W|_1

Parameters are one array of shape (n_columns + 1, n_outputs), with the intercept as its last row.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.matrix.bad_values import WIDEST_RANGE, check_range, refuse_values
from ogive.matrix.base import Matrix, PerPart, Sums
from ogive.matrix.products import stack_rows
from ogive.matrix.threads import as_worker
from ogive.solvers.passes import Targets, measure, measure_between

BEYOND_FLOAT32 = 1e4
"""The difference between scores this large has too few digits left in float32."""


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
    def has_outliers(self) -> bool:
        return self.swing > 100

    @property
    def needs_float64(self) -> bool:
        return self.swing > BEYOND_FLOAT32


class Projection(NamedTuple):
    """Keeps parameters out of some directions."""

    directions: np.ndarray
    amounts: np.ndarray
    """Times the weights, how far they lie along each direction."""

    def of_parameters(self, parameters: np.ndarray) -> np.ndarray:
        return parameters - self.directions @ (self.amounts @ parameters[:-1])

    def of_gradient(self, gradient: np.ndarray) -> np.ndarray:
        slopes = gradient[:-1] - self.amounts.T @ (self.directions.T @ gradient)
        return np.vstack([slopes, gradient[-1]])


class Remainders(NamedTuple):
    """What is left of some columns beyond the others' share in them, where that is very little."""

    columns: np.ndarray
    mixtures: np.ndarray
    """[X - centre, 1] times this is those remainders."""


@dataclass(frozen=True)
class Objective:
    matrix: Matrix
    targets: PerPart
    class_totals: np.ndarray
    lightest_weight: float
    fit_intercept: bool
    dtype: type[np.floating]
    """The precision of products with X. Sums over blocks are always float64."""
    score_dtype: type[np.floating]
    """That of the scores and their losses, which take a third of the time in float32."""
    centre: np.ndarray | None
    """A typical row, about which sums of squares keep their digits."""
    shift: np.ndarray | None
    """Taken from every row as it is read, where an offset would swamp a column's spread."""
    levels: np.ndarray | None = None
    """Those same offsets, where there is no intercept to take them up and they must stay."""
    suits_float32: bool = False
    """Whether the columns, as they stand, would lose nothing that counts by rounding."""
    usual_pull: float = np.inf
    """The most that a gradient could be, were no value larger than those in a few rows."""
    blur: float = 0.0
    """The share of each value that may be rounding, and is then no data to be fitted."""
    projection: Projection | None = None
    """Rules out the directions of redundant columns, once those have been found."""
    remainders: Remainders | None = None
    """The Hessian measures these in place of their columns, once they have been found."""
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
    def is_rounded(self) -> bool:
        return self.score_dtype is np.float32

    @property
    def noise(self) -> float:
        """The relative change in the objective that rounding alone can cause."""
        if self.is_rounded:
            return 1e-7
        return 1e-13 if self.levels is None and self.remainders is None else 1e-9

    def in_float64(self) -> Objective:
        return replace(self, dtype=np.float64, score_dtype=np.float64, suits_float32=False)

    def all_targets(self) -> Targets:
        """The targets of every part of a local matrix, joined."""
        fields = zip(*self.targets, strict=True)
        return Targets(*(None if field[0] is None else stack_rows(list(field)) for field in fields))

    def on(self, matrix: Matrix, targets: Targets) -> Objective:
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
        """What shifting the rows has added to the intercept."""
        return 0.0 if self.shift is None else self.shift @ parameters[:-1]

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
        precision: dict[str, Any] = {"dtype": self.dtype, "score_dtype": self.score_dtype}
        on_part = partial(measure, parameters=parameters, shift=self.shift, **precision)
        earlier_scores = self.matrix.split(None) if before is None else before.scores
        scores, (loss, gradient, moves) = self._sweep(on_part, self.targets, earlier_scores)
        so_far = self._outliers_pull(gradient) if before is None else before.swing
        gradient[:-1] += self.l2 * parameters[:-1]
        if not self.fit_intercept:
            gradient[-1] = 0
        elif self.lacks_a_class:
            gradient[:, self.class_totals == 0 if self.n_outputs > 1 else 0] = 0
        if self.projection:
            gradient = self.projection.of_gradient(gradient)
        value = loss + self.penalty(parameters)
        move, swing = map(max, zip(*moves, strict=True))
        swing = so_far if before is None else max(swing, so_far)
        return Point(parameters, scores, loss, value, gradient, move, swing)

    def check_values(self) -> None:
        """Refuse NaN, infinity and fill values, as any fit's first pass does."""
        self.at(self.intercept_only())

    def _outliers_pull(self, gradient: np.ndarray) -> float:
        """How many times larger a first gradient is than usual values could make it."""
        pull = abs(gradient).max() / self.usual_pull
        if not np.isfinite(pull):
            refuse_values(self.matrix)
        if pull > WIDEST_RANGE:
            check_range(self.matrix, int(abs(gradient[:-1]).max(axis=1).argmax()))
        return pull

    def between(self, start: Point, end: Point, length: float) -> tuple[float, float]:
        """The value and slope `length` of the way from `start` to `end`, from scores alone."""
        on_part = partial(measure_between, length=length)
        _, (loss, slope) = self._sweep(on_part, self.targets, start.scores, end.scores)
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
