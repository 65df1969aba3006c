"""The L1 step by coordinate descent on the columns themselves, where a Hessian would be too large.

The gradient comes from a float64 pass over X. The float32 columns only say how it changes along
the step, so their rounding slows nothing and cannot move the optimum.
"""

import numpy as np

from ogive.arrays import Array
from ogive.loss import softmax
from ogive.matrix.columns import Columns
from ogive.matrix.compiled import kernel
from ogive.solvers.costs import CALL, pass_cost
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


def _origin(objective: Objective) -> np.ndarray:
    """Where the stored columns are zero, as the parameters see it. Sparse ones are never moved."""
    if objective.matrix.is_sparse and objective.shift is not None:
        return np.append(-objective.shift, 0)
    centre = objective.shifted_centre
    return np.zeros(objective.matrix.shape[1] + 1) if centre is None else centre


class _Output:
    """One output's share of the quadratic model: a weighted least-squares problem."""

    def __init__(
        self,
        objective: Objective,
        point: Point,
        k: int,
        columns: Array,
        curvature: Array,
        store: Columns,
    ) -> None:
        self._objective, self._store, self._slots = objective, store, store.slots(columns)
        self.columns, self.weights = columns, point.parameters[columns, k]
        self.n_values = float((store.starts[self._slots + 1] - store.starts[self._slots]).sum())
        # Implicit centring, and the pull between classes, cancel too many digits for float32.
        is_plain = store.rows is None and objective.n_outputs == 1
        self.curvature = np.maximum(curvature, 1e-15).astype(np.float32 if is_plain else float)
        self._total = float(self.curvature.sum(dtype=float))
        self.moves, self.intercept_move = np.zeros_like(self.curvature), 0.0
        self._intercept_slope = point.gradient[-1, k]

        sums = np.empty((2, len(columns)))
        _describe(store.values, store.rows, store.starts, self._slots, self.curvature, sums)
        mean = sums[0] / self._total * objective.fit_intercept
        spread = np.maximum(sums[1] - self._total * mean**2, 1e-7 * sums[1]) + 1e-200
        slope = point.gradient[columns, k] - objective.l2 * self.weights
        slope -= (mean + _origin(objective)[columns]) * self._intercept_slope
        self._terms = np.stack([slope, mean, spread])

    def sweep(self, order: np.ndarray, outside_pull: Array) -> float:
        """Update the weights in `order` and the intercept, and return the gain."""
        store, objective = self._store, self._objective
        before = self.curvature * self.moves + outside_pull
        pull = before.copy()
        gain = _sweep(
            store.values, store.rows, store.starts, self._slots, order, self._terms, self.weights,
            self.curvature, pull, self._total, objective.l1, objective.l2,
        )  # fmt: skip
        self.moves += (pull - before) / self.curvature
        if objective.fit_intercept:
            move = -(self._intercept_slope + pull.sum(dtype=float)) / self._total
            self.moves += move
            self.intercept_move += move
            gain += (self._intercept_slope + before.sum(dtype=float)) ** 2 / (2 * self._total)
        return gain


class _Softmax:
    """How the classes' problems interact: what other scores gain, a class's probability loses."""

    def __init__(self, objective: Objective, point: Point) -> None:
        self._chances = np.ascontiguousarray(softmax(np.concatenate(point.scores)).T)
        weights = objective.all_targets().weights
        self._factors = -self._chances if weights is None else -self._chances * weights
        self._mean_move = np.zeros(self._chances.shape[1])

    def sweep(self, k: int, output: _Output, order: np.ndarray) -> float:
        self._mean_move -= self._chances[k] * output.moves
        gain = output.sweep(order, self._factors[k] * self._mean_move)
        self._mean_move += self._chances[k] * output.moves
        return gain


class ColumnModel:
    doubt = 10.0

    def __init__(self, store: Columns) -> None:
        self._store, self._rng = store, np.random.default_rng(0)
        self.spent = 0.0
        """Rough seconds of sweeping so far, to weigh against the cost of a Hessian."""

    def minimize(
        self, objective: Objective, point: Point, working: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The parameters that the model prefers, and what there is to gain by its account."""
        pairs = zip(objective.targets, point.scores, strict=True)
        curvatures = np.concatenate([row_curvatures(*pair) for pair in pairs])
        self._store.slots(np.flatnonzero(working.any(axis=1)))
        outputs = [
            _Output(objective, point, k, np.flatnonzero(chosen), curvatures[:, k], self._store)
            for k, chosen in enumerate(working.T)
        ]
        coupled = _Softmax(objective, point) if outputs[1:] else None
        per_value = 1.5e-9 if objective.matrix.is_sparse else 1.5e-10
        cost = sum(CALL / 2 + per_value * output.n_values for output in outputs)
        cost += 3e-9 * curvatures.size
        # Near the optimum the model is good, and sweeps may cost as much as the pass they save.
        affordable = pass_cost(objective) / cost if point.move < 2 else 0

        gains: list[float] = []
        while len(gains) < _MOST_SWEEPS:
            gain = 1e-300
            for k, output in enumerate(outputs):
                # Most sweeps pass over the weights that are at zero.
                chosen = np.flatnonzero(output.weights) if len(gains) % 4 else len(output.weights)
                order = self._rng.permutation(chosen)
                gain += coupled.sweep(k, output, order) if coupled else output.sweep(order, 0)
            gains.append(gain)
            if gain <= gains[0] * (0.1 if len(gains) > affordable else 1e-4) or gains[1:] == [
                1e-300
            ]:
                break
        self.spent += cost * len(gains)

        parameters = point.parameters.copy()
        for k, output in enumerate(outputs):
            parameters[output.columns, k] = output.weights
            parameters[-1, k] += output.intercept_move
        parameters[-1] -= _origin(objective) @ (parameters - point.parameters)
        rate = min(gains[-1] / gains[-2], 0.99)
        return parameters, sum(gains) + gains[-1] * rate / (1 - rate)
