"""The L1 step on an explicit Hessian, for problems or working sets with few columns."""

import numpy as np

from ogive.arrays import Array
from ogive.matrix.compiled import kernel
from ogive.solvers.cholesky import Cholesky
from ogive.solvers.costs import FLOP, hessian_cost, sample_size
from ogive.solvers.hessian import assemble, pair_grams
from ogive.solvers.objective import Objective, Point
from ogive.solvers.sampling import Sampler

LARGEST_HESSIAN = 4000
_MOST_ROUNDS = 12
_ROWS_PER_COLUMN = 40


def hessian_step_cost(objective: Objective, n_columns: int) -> float:
    n_weights = n_columns * objective.n_outputs
    if n_weights > LARGEST_HESSIAN:
        return np.inf
    size = sample_size(objective, n_columns, _ROWS_PER_COLUMN)
    return 2 * hessian_cost(objective, size, n_columns) + 3 * n_weights**3 * FLOP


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


def lasso(
    hessian: Array, slopes: Array, start: Array, l1: float, is_rough: bool
) -> tuple[np.ndarray, float]:
    """Minimise slopes·d + d·hessian·d / 2 + l1 |start + d|. Returns start + d, and its `doubt`.

    Coordinate descent finds which weights leave zero, and Newton's method, which no correlation
    between columns can slow, finds their values.
    """
    weights, slopes = start.copy(), slopes.copy()
    enough = 1e-3 * _descend(hessian, slopes, weights, l1, 1)
    for attempt in range(3 if is_rough else _MOST_ROUNDS):
        gain = _descend(hessian, slopes, weights, l1, 5 + np.count_nonzero(weights) // 100)
        if is_rough and gain <= enough:
            break
        # Each try drops a weight. Too few tries, and the next sweep could bring them all back.
        tries = range(1 + attempt**2)
        is_settled = any(_newton_on_support(hessian, slopes, weights, l1) for _ in tries)
        if is_settled and not (abs(slopes[weights == 0]) > l1 * (1 + 1e-9)).any():
            # A slope that Newton's step has left standing lies where rounding hid the curvature.
            unbalanced = abs(slopes + l1 * np.sign(weights))[weights != 0]
            return weights, 3.0 if (unbalanced < 1e-3 * l1).all() else 1e6
    return weights, 1e3


class HessianModel:
    doubt = 3.0

    def __init__(self, is_whole: bool) -> None:
        """A whole model covers every column, and another only those of the working set."""
        self._is_whole, self._sampler = is_whole, Sampler(0)
        self._gain = np.inf

    def _measure(self, objective: Objective, point: Point, columns: np.ndarray) -> Array:
        sampler = self._sampler
        sampler.size = max(sampler.size, sample_size(objective, len(columns), _ROWS_PER_COLUMN))
        if sampler.size > 2 * objective.matrix.shape[0]:
            sampler.size = np.inf
        chosen = None if self._is_whole else columns
        grams = pair_grams(objective, point.scores, sampler, np.float64, chosen)
        return assemble(grams, np.eye(objective.n_outputs))

    def minimize(
        self, objective: Objective, point: Point, working: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The parameters that the model prefers, and what it expects them to gain."""
        columns = np.flatnonzero(working.any(axis=1) | self._is_whole)
        hessian = self._measure(objective, point, columns)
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
        new, self.doubt = lasso(reduced, slopes, old, objective.l1, is_rough=point.move > 1)
        change = new - old
        gain = intercept_slopes @ inverse @ intercept_slopes / 2
        gain -= (
            change @ (slopes + reduced @ change / 2) + objective.l1 * (abs(new) - abs(old)).sum()
        )

        if gain > 50 * point.value and self._sampler.size < np.inf:
            self._sampler.size = np.inf  # The sample lacks the few rows that part two columns.
            return self.minimize(objective, point, working)

        parameters = point.parameters.copy()
        parameters[columns] = new.reshape(n_outputs, -1).T
        parameters[-1] -= inverse @ (intercept_slopes + coupling @ change)
        parameters[-1] -= change.reshape(n_outputs, -1) @ centre
        if gain > 0.1 * self._gain and point.move < 1:
            self._sampler.size *= 4
        self._gain = gain
        return parameters, float(gain)
