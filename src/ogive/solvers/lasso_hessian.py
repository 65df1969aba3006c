"""The L1 step on an explicit Hessian, for problems or working sets with few columns."""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel
from ogive.solvers.hessian import Cholesky, loss_hessian
from ogive.solvers.objective import Objective, Point, refuse_values
from ogive.solvers.sampling import Sampler

_MOST_ROUNDS = 60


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


def _newton_on_support(hessian: Array, slopes: Array, weights: Array, l1: float) -> bool:
    """With the signs held, the problem is smooth. True if its optimum keeps those signs."""
    support = np.flatnonzero(weights)
    if not len(support):
        return True
    old, rows = weights[support], hessian[support]
    signs, inner = np.sign(old), rows[:, support]
    pushes = slopes[support] + l1 * signs
    step = -Cholesky(inner.copy()).solve(pushes)
    # How far each weight can go before it reaches zero, where it stops.
    reach = np.where(step * signs < 0, -old / step, np.inf)
    nearest = min(reach.min(), 1.0)
    for length in (*(t for t in (1.0, 0.3, 0.1, 0.01) if t > nearest), nearest):
        change = np.where(reach <= length, -old, length * step)
        if change @ (pushes + inner @ change / 2) < 0:
            weights[support] += change
            slopes += change @ rows
            break
    return nearest == 1


def lasso(hessian: Array, slopes: Array, start: Array, l1: float, accuracy: float) -> np.ndarray:
    """Minimise slopes·d + d·hessian·d / 2 + l1 |start + d|, and return start + d.

    Coordinate descent finds which weights are zero, and Newton's method, which no correlation
    between columns can slow, finds the others.
    """
    weights, slopes = start.copy(), slopes.copy()
    first_gain = _descend(hessian, slopes, weights, l1, 1)
    for _ in range(_MOST_ROUNDS):
        sweeps = 5 + np.count_nonzero(weights) // 100
        if _descend(hessian, slopes, weights, l1, sweeps) <= 1e-12 * accuracy * first_gain:
            break
        kept_signs = _newton_on_support(hessian, slopes, weights, l1)
        if kept_signs and not (abs(slopes[weights == 0]) > l1 * (1 + 1e-9)).any():
            break
    return weights


class HessianModel:
    doubt = 3.0

    def __init__(self, objective: Objective, sample_size: float, is_whole: bool) -> None:
        """A whole model covers every column, and others only the working set."""
        self.is_whole, self._sample_size = is_whole, sample_size
        self._rarity = objective.matrix.split(None)
        self._gain = np.inf

    def _measure(self, objective: Objective, point: Point, columns: np.ndarray | None) -> Array:
        sampler = Sampler(self._sample_size, objective.matrix.shape[0])
        hessian, self._rarity = loss_hessian(
            objective, point.scores, sampler, self._rarity, np.float64, columns
        )
        if not np.isfinite(np.einsum("kjkj->", hessian)):
            refuse_values(objective.matrix)
        return hessian

    def minimize(
        self, objective: Objective, point: Point, working: np.ndarray, accuracy: float
    ) -> tuple[np.ndarray, float]:
        """The parameters that the model prefers, and what it expects them to gain."""
        columns = np.flatnonzero(working.any(axis=1) | self.is_whole)
        hessian = self._measure(objective, point, None if self.is_whole else columns)
        n_outputs, size = objective.n_outputs, objective.n_outputs * len(columns)
        centre = objective.shifted_centre
        centre = np.zeros(len(columns)) if centre is None else centre[columns]
        intercept_slopes = point.gradient[-1]
        slopes = (point.gradient[columns] - np.outer(centre, intercept_slopes)).T.ravel()

        # The intercepts bear no penalty, so they are solved for and leave the problem.
        coupling = hessian[:, -1, :, :-1].reshape(n_outputs, size)
        inverse = np.zeros((n_outputs, n_outputs))
        if objective.fit_intercept:
            free = slice(n_outputs > 1, None)
            inverse[free, free] = np.linalg.inv(hessian[free, -1, free, -1])
        reduced = hessian[:, :-1, :, :-1].reshape(size, size)
        floor = 1e-14 * reduced.diagonal()
        reduced = reduced - coupling.T @ (inverse @ coupling)
        reduced.flat[:: size + 1] = np.maximum(reduced.diagonal(), 0) + floor + objective.l2
        slopes -= intercept_slopes @ inverse @ coupling

        old = point.parameters[columns].T.ravel()
        new = lasso(reduced, slopes, old, objective.l1, accuracy)
        change = new - old
        gain = intercept_slopes @ inverse @ intercept_slopes / 2
        gain -= change @ (slopes + reduced @ change / 2) + objective.l1 * (abs(new) - abs(old)).sum()

        parameters = point.parameters.copy()
        parameters[columns] = new.reshape(n_outputs, -1).T
        parameters[-1] -= inverse @ (intercept_slopes + coupling @ change)
        parameters[-1] -= change.reshape(n_outputs, -1) @ centre
        if gain > 0.1 * self._gain and point.move < 1:
            self._sample_size *= 4
        self._gain = gain
        return parameters, float(gain)
