"""The least of a quadratic with an explicit Hessian, plus the penalty.

Coordinate descent finds which weights leave zero, and Newton's method, which no correlation
between columns can slow, finds their values.
"""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel
from ogive.solvers.cholesky import Cholesky
from ogive.solvers.objective import Objective

_MOST_ROUNDS = 12


def class_shifts(weights: np.ndarray, l1: float, l2: float) -> np.ndarray:
    """For each row of softmax weights, the number to add to all that lowers the penalty most.

    The loss cannot tell. The penalty is piecewise quadratic in that number, and least at the
    median of its kinks and of the points where each piece would be least.
    """
    n_classes = weights.shape[1]
    pulls = l1 * (n_classes - 2 * np.arange(n_classes + 1)) - l2 * weights.sum(1, keepdims=True)
    least = pulls / max(l2 * n_classes, 1e-200)
    return np.sort(np.hstack([-weights, least]))[:, n_classes, None]


@kernel
def _descend(hessian: Array, slopes: Array, weights: Array, l1: float, sweeps: int) -> float:
    """Coordinate descent that keeps `slopes` up to date. Returns the last sweep's gain."""
    gain = 0.0
    for _ in range(sweeps):
        gain = 0.0
        for j in range(len(weights)):
            curvature, old = hessian[j, j] + 1e-200, weights[j]
            target = curvature * old - slopes[j]
            new = np.sign(target) * max(abs(target) - l1, 0.0) / curvature
            if new != old:
                gain += curvature * (new - old) ** 2 / 2
                weights[j] = new
                for i in range(len(weights)):
                    slopes[i] += (new - old) * hessian[j, i]
    return gain


@kernel
def _walk(upper: Array, pushes: Array, weights: Array) -> None:
    """Follow Newton's steps, and drop each weight that reaches zero, until a step is whole.

    `upper` is the Hessian's Cholesky factor, from which rotations remove a dropped weight.
    """
    size, step = len(weights), np.empty(len(weights))
    while True:
        for i in range(size):
            step[i] = -pushes[i]
        for i in range(size):
            step[i] = amount = step[i] / upper[i, i]
            line, rest = upper[i, i + 1 :], step[i + 1 :]
            for j in range(len(rest)):
                rest[j] -= amount * line[j]
        length, dropped = 1.0, -1
        for i in range(size - 1, -1, -1):
            line, rest, amount = upper[i, i + 1 :], step[i + 1 :], step[i]
            for j in range(len(rest)):
                amount -= line[j] * rest[j]
            step[i] = amount / upper[i, i]
            if step[i] * weights[i] < 0 and -weights[i] / step[i] < length:
                length, dropped = -weights[i] / step[i], i
        for i in range(size):
            weights[i] += length * step[i]
            pushes[i] *= 1 - length
        if dropped < 0:
            return
        spare = upper[dropped]
        for i in range(dropped + 1, size):
            radius = np.sqrt(upper[i, i] ** 2 + spare[i] ** 2)
            cosine, sine, line, rest = (
                upper[i, i] / radius,
                spare[i] / radius,
                upper[i, i:],
                spare[i:],
            )
            for j in range(len(rest)):
                line[j], rest[j] = (
                    cosine * line[j] + sine * rest[j],
                    cosine * rest[j] - sine * line[j],
                )
        for i in range(size):
            upper[i, dropped] = spare[i] = 0
        weights[dropped], pushes[dropped], spare[dropped] = 0, 0, 1


class Quadratic:
    """slopes·d + d·hessian·d / 2, plus the penalty on the weights `start` + d.

    Entries past the weights are intercepts. They bear no penalty, so they are solved for and leave
    the problem. `slopes` includes the L2 penalty's, and `hessian` does not.
    """

    def __init__(self, hessian: Array, slopes: Array, start: Array, objective: Objective) -> None:
        self._start, self._l1, self._l2, size = start, objective.l1, objective.l2, len(start)
        self._hessian, self._slopes = hessian[:size, :size].copy(), slopes[:size].copy()
        # The intercepts' best step is this matrix times the weights' step with a last entry of -1.
        coupling = np.column_stack([hessian[size:, :size], -slopes[size:]])
        self._following = -np.linalg.solve(hessian[size:, size:], coupling)
        self._intercept_gain = float(slopes[size:] @ self._following[:, -1]) / 2
        floor = 1e-14 * self._hessian.diagonal() + self._l2
        self._hessian += hessian[:size, size:] @ self._following[:, :-1]
        self._slopes -= hessian[:size, size:] @ self._following[:, -1]
        self._hessian.flat[:: size + 1] = np.maximum(self._hessian.diagonal(), 0) + floor

    def minimize(self, is_rough: bool, n_classes: int = 1) -> tuple[np.ndarray, float, float]:
        """The best d, its gain, and how many times that gain may be left.

        With `n_classes`, the weights are the same columns' for each class of a softmax in turn.
        """
        weights, doubt = self._best_weights(is_rough, n_classes)
        step = weights - self._start
        rise = step @ (self._slopes + self._hessian @ step / 2)
        rise += self._l1 * (abs(weights) - abs(self._start)).sum()
        intercept_steps = self._following[:, :-1] @ step - self._following[:, -1]
        return np.append(step, intercept_steps), self._intercept_gain - float(rise), doubt

    def _best_weights(self, is_rough: bool, n_classes: int) -> tuple[np.ndarray, float]:
        hessian, slopes, weights, l1 = (
            self._hessian,
            self._slopes.copy(),
            self._start.copy(),
            self._l1,
        )
        enough = 1e-3 * _descend(hessian, slopes, weights, l1, 1)
        for _ in range(3 if is_rough else _MOST_ROUNDS):
            gain = _descend(hessian, slopes, weights, l1, 5 + np.count_nonzero(weights) // 100)
            if is_rough and gain <= enough:
                break
            if n_classes > 1:  # Or Newton's step would run off where the loss has no curvature.
                by_class = weights.reshape(n_classes, -1)
                shifts = class_shifts(by_class.T, l1, self._l2).T
                by_class += shifts
                slopes.reshape(n_classes, -1)[:] += self._l2 * shifts
            self._newton_on_support(slopes, weights)
            excess = abs(slopes + l1 * np.sign(weights)) - l1 * (weights == 0)
            if not (excess[weights == 0] > 1e-9 * l1).any():
                # A slope that Newton's step has left lies where rounding hid the curvature.
                return weights, 3.0 if (excess < 1e-3 * l1).all() else 1e6
        return weights, 1e3

    def _newton_on_support(self, slopes: Array, weights: Array) -> None:
        """With the signs held, the problem is smooth."""
        if not len(support := np.flatnonzero(weights)):
            return
        old, rows = weights[support], self._hessian[support]
        cholesky = Cholesky(rows.take(support, axis=1))
        pushes, scale = slopes[support] + self._l1 * np.sign(old), cholesky.scale + 1e-100
        new = old / scale
        _walk(cholesky.factor.T, pushes * scale, new)
        new *= scale
        pull = (new - old) @ rows
        if (new - old) @ (pushes + pull[support] / 2) < 0:
            weights[support] = new
            slopes += pull
