"""The L1 step on an explicit Hessian, for problems or working sets with few columns."""

import numpy as np

from ogive.arrays import Array
from ogive.solvers.costs import FLOP, hessian_cost, sample_size
from ogive.solvers.hessian import assemble, pair_grams
from ogive.solvers.lasso.quadratic import Quadratic
from ogive.solvers.lasso.working_set import Proposal, WorkingSet
from ogive.solvers.objective import Objective, Point
from ogive.solvers.sampling import Sampler
from ogive.solvers.stopping import Goal

LARGEST_HESSIAN = 4000
_ROWS_PER_COLUMN = 40


def hessian_step_cost(objective: Objective, n_columns: int) -> float:
    n_weights = n_columns * objective.n_outputs
    if n_weights > LARGEST_HESSIAN:
        return np.inf
    size = sample_size(objective, n_columns, _ROWS_PER_COLUMN)
    return 2 * hessian_cost(objective, size, n_columns) + 3 * n_weights**3 * FLOP


class HessianModel:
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
        self, objective: Objective, point: Point, working: WorkingSet, goal: Goal
    ) -> Proposal:
        """One of Newton's steps."""
        columns = np.arange(objective.matrix.shape[1]) if self._is_whole else working.columns
        n_outputs, size = objective.n_outputs, objective.n_outputs * len(columns)
        centre = objective.shifted_centre
        centre = np.zeros(len(columns)) if centre is None else centre[columns]
        slopes = (point.gradient[columns] - np.outer(centre, point.gradient[-1])).T.ravel()
        # The weights go class by class, and then come the intercepts that are free to move.
        free = np.arange(n_outputs > 1, n_outputs * objective.fit_intercept, dtype=int)
        places = np.arange(size + n_outputs).reshape(n_outputs, -1)
        order = np.append(places[:, :-1], places[free, -1])
        hessian = self._measure(objective, point, columns).reshape(places.size, -1)
        if n_outputs > 1 or not len(free):
            hessian = hessian[order].take(order, axis=1)

        slopes, old = (
            np.append(slopes, point.gradient[-1, free]),
            point.parameters[columns].T.ravel(),
        )
        step, gain, doubt = Quadratic(hessian, slopes, old, objective).minimize(
            point.move > 1, n_outputs
        )
        gain = abs(gain) / point.value
        if gain > 50 and self._sampler.size < np.inf:
            self._sampler.size = np.inf  # The sample lacks the few rows that part two columns.
            return self.minimize(objective, point, working, goal)
        if gain > 0.1 * self._gain and point.move < 1:
            self._sampler.size *= 4
        if not gain < 0.01 * self._gain < np.inf:  # A true Hessian would be closing in faster.
            doubt *= 10
        self._gain = gain

        parameters, changes = point.parameters.copy(), step[:size].reshape(n_outputs, -1)
        parameters[columns] += changes.T
        parameters[-1, free] += step[size:]
        parameters[-1] -= changes @ centre
        return Proposal(parameters, gain, gain * doubt)
