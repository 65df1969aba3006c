"""The L1 step by coordinate descent on the columns themselves, where a Hessian would be too large.

The gradient comes from a float64 pass over X. The float32 columns only say how it changes along
the step, so their rounding slows nothing and cannot move the optimum.
"""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.loss import softmax
from ogive.matrix.columns import Columns
from ogive.matrix.compiled import kernel
from ogive.solvers.objective import Objective, Point
from ogive.solvers.sampling import row_curvatures

_MOST_SWEEPS = 50


@kernel
def _describe(
    values: Array, rows: Array, starts: Array, slots: Array, curvature: Array, sums: Array
) -> None:
    """Each column's sum and sum of squares, weighted by curvature."""
    for j in range(len(slots)):
        first, last = starts[slots[j]], starts[slots[j] + 1]
        total = squares = curvature.dtype.type(0)
        for i in range(last - first):
            value = values[first + i]
            weighted = value * (curvature[i] if rows is None else curvature[rows[first + i]])
            total += weighted
            squares += weighted * value
        sums[0, j], sums[1, j] = total, squares


@kernel
def _sweep(
    values: Array,
    rows: Array,
    starts: Array,
    slots: Array,
    order: Array,
    terms: Array,
    weights: Array,
    curvature: Array,
    pull: Array,
    total_curvature: float,
    l1: float,
    l2: float,
) -> float:
    """Move each weight in turn to its best value, and return the gain.

    `pull` is the change so far in each row's residual. Columns are centred implicitly, as if the
    intercept followed every move, so that a sparse column still touches only its own rows.
    """
    total_pull, gain = 0.0, 0.0
    for value in pull:
        total_pull += value
    for j in order:
        first, last = starts[slots[j]], starts[slots[j] + 1]
        slope, mean, spread = terms[0, j], terms[1, j], terms[2, j]
        product = pull.dtype.type(0)
        for i in range(last - first):
            product += values[first + i] * (pull[i] if rows is None else pull[rows[first + i]])
        slope += product - mean * total_pull
        old = weights[j]
        target = spread * old - slope
        new = np.sign(target) * max(abs(target) - l1, 0.0) / (spread + l2)
        if new == old:
            continue
        change = new - old
        gain -= change * (slope + change * spread / 2 + l2 * (new + old) / 2)
        gain -= l1 * (abs(new) - abs(old))
        weights[j] = new
        total_pull += change * mean * total_curvature
        step = pull.dtype.type(change)
        for i in range(last - first):
            row = i if rows is None else rows[first + i]
            pull[row] += step * values[first + i] * curvature[row]
    return gain


@dataclass
class _Output:
    """One output's share of the quadratic model: a weighted least-squares problem."""

    columns: np.ndarray
    slots: np.ndarray
    curvature: np.ndarray
    total_curvature: float
    terms: np.ndarray
    """For each column: its centred gradient, its mean, and its centred curvature."""
    weights: np.ndarray
    moves: np.ndarray
    """How the step so far changes each row's score."""


class ColumnModel:
    doubt = 10.0

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._rng = np.random.default_rng(0)
        self.work = 0.0
        """Values read so far, to weigh against the cost of a Hessian."""

    def _output(
        self, objective: Objective, point: Point, k: int, columns: Array, curvature: Array
    ) -> _Output:
        store = self._columns
        slots = store.slots(columns)
        curvature = np.maximum(curvature, 1e-15).astype("f4" if store.rows is None else "f8")
        total = float(curvature.sum(dtype=float))
        sums = np.empty((2, len(columns)))
        _describe(store.values, store.rows, store.starts, slots, curvature, sums)
        mean = sums[0] / total * objective.fit_intercept
        spread = np.maximum(sums[1] - total * mean**2, 1e-7 * sums[1]) + 1e-200
        slope = point.gradient[columns, k] - objective.l2 * point.parameters[columns, k]
        slope -= (mean + self._centre(objective)[columns]) * point.gradient[-1, k]
        terms, moves = np.stack([slope, mean, spread]), np.zeros_like(curvature)
        return _Output(columns, slots, curvature, total, terms, point.parameters[columns, k], moves)

    def _centre(self, objective: Objective) -> np.ndarray:
        centre = objective.shifted_centre
        return np.zeros(objective.matrix.shape[1] + 1) if centre is None else centre

    def minimize(
        self, objective: Objective, point: Point, working: np.ndarray, accuracy: float
    ) -> tuple[np.ndarray, float]:
        """The parameters that the model prefers, and what it expects them to gain at most."""
        pairs = zip(objective.targets, point.scores, strict=True)
        curvatures = np.concatenate([row_curvatures(*pair) for pair in pairs])
        outputs = [
            self._output(objective, point, k, np.flatnonzero(chosen), curvatures[:, k])
            for k, chosen in enumerate(working.T)
        ]
        chances = weights = None
        if len(outputs) > 1:
            chances = softmax(np.concatenate(point.scores)).T.astype(outputs[0].moves.dtype, "C")
            if objective.targets[0].weights is not None:
                weights = np.concatenate([targets.weights for targets in objective.targets])
        mean_move = np.zeros_like(outputs[0].moves)

        store, parameters, gains = self._columns, point.parameters.copy(), []
        values = sum(float((store.starts[o.slots + 1] - store.starts[o.slots]).sum()) for o in outputs)
        for sweep in range(_MOST_SWEEPS):
            gain = 0.0
            for k, output in enumerate(outputs):
                pull = output.curvature * output.moves
                if chances is not None:
                    # What other classes' scores gain, this class's probability loses.
                    mean_move -= chances[k] * output.moves
                    others = chances[k] * mean_move
                    pull -= others if weights is None else others * weights
                before = pull.copy()
                candidates = np.flatnonzero(output.weights) if sweep % 4 else len(output.weights)
                gain += _sweep(
                    store.values, store.rows, store.starts, output.slots,
                    self._rng.permutation(candidates), output.terms, output.weights,
                    output.curvature, pull, output.total_curvature, objective.l1, objective.l2,
                )  # fmt: skip
                output.moves += (pull - before) / output.curvature
                if objective.fit_intercept:
                    slope = point.gradient[-1, k] + pull.sum(dtype=float)
                    output.moves -= slope / output.total_curvature
                    parameters[-1, k] -= slope / output.total_curvature
                    gain += (point.gradient[-1, k] + before.sum(dtype=float)) ** 2 / (
                        2 * output.total_curvature
                    )
                if chances is not None:
                    mean_move += chances[k] * output.moves
            gains.append(max(gain, 1e-300))
            self.work += values + 10 * curvatures.size
            if sweep and gain <= accuracy * gains[0]:
                break
        for k, output in enumerate(outputs):
            parameters[output.columns, k] = output.weights
        parameters[-1] -= self._centre(objective) @ (parameters - point.parameters)
        rate = min(gains[-1] / gains[-2], 0.99)
        return parameters, sum(gains) + gains[-1] * rate / (1 - rate)
