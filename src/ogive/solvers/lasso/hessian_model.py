"""The L1 step on an explicit Hessian, for problems or working sets with few columns."""

import numpy as np

from ogive.solvers.costs import CHEAP_HESSIAN, FLOP, hessian_cost, sample_size
from ogive.solvers.hessian import pair_grams
from ogive.solvers.lasso.coordinates import Coordinates
from ogive.solvers.lasso.quadratic import Quadratic
from ogive.solvers.lasso.working_set import Proposal, WorkingSet
from ogive.solvers.objective import Objective, Point
from ogive.solvers.sampling import Sampler, floor_after
from ogive.solvers.stopping import Goal

LARGEST_HESSIAN = 4000
_ROWS_PER_COLUMN = 40
_MOST_REUSES = 3
# Until some score has moved this far, a Hessian can judge the gap, or at least guide a step.
_FRESH_DRIFT, _USEFUL_DRIFT = 0.5, 8.0


def hessian_step_cost(objective: Objective, n_columns: int) -> float:
    n_weights = n_columns * objective.n_outputs
    if n_weights > LARGEST_HESSIAN:
        return np.inf
    size = sample_size(objective, n_columns, _ROWS_PER_COLUMN)
    return 2 * hessian_cost(objective, size, n_columns) + 3 * n_weights**3 * FLOP


class HessianModel:
    """A Hessian serves for a few steps, during which BFGS corrects it."""

    _coordinates: Coordinates
    _hessian: np.ndarray
    _before: Point

    def __init__(self, is_whole: bool) -> None:
        """A whole model covers every column, and another only those of the working set."""
        self._is_whole, self._sampler = is_whole, Sampler(0)
        self._gain, self._drift, self._age = np.inf, 0.0, 0
        self._is_discarded, self._is_careful = True, False

    def try_harder(self) -> bool:
        """After a step that failed, measure afresh and solve in full. False if that was done."""
        was_careful, self._is_careful, self._is_discarded = self._is_careful, True, True
        return not was_careful

    def _measure(self, objective: Objective, point: Point, columns: np.ndarray) -> None:
        sampler = self._sampler
        sampler.size = max(sampler.size, sample_size(objective, len(columns), _ROWS_PER_COLUMN))
        if sampler.size > 2 * objective.matrix.shape[0]:
            sampler.size = np.inf
        chosen = None if self._is_whole else columns
        grams = pair_grams(
            objective, point.scores, sampler, np.float64, chosen, floor_after(point.move)
        )
        self._coordinates = Coordinates(objective, columns)
        self._hessian, self._drift, self._age = self._coordinates.hessian(grams), 0.0, 0
        self._is_discarded = False

    def _still_serves(self, objective: Objective, point: Point, columns: np.ndarray) -> bool:
        self._drift, self._age = self._drift + point.move, self._age + 1
        is_cheap = hessian_cost(objective, np.inf, len(columns)) < CHEAP_HESSIAN
        if self._is_discarded or is_cheap or point.has_outliers or self._age > _MOST_REUSES:
            return False
        is_near = self._drift < (_FRESH_DRIFT if self._gain < 1e-4 else _USEFUL_DRIFT)
        return is_near and bool(np.isin(columns, self._coordinates.columns).all())

    def _correct(self, point: Point, l2: float) -> None:
        coordinates, before = self._coordinates, self._before
        step = coordinates.position(point.parameters - before.parameters)
        change = coordinates.slopes(point.gradient - before.gradient)
        change[: coordinates.n_weights] -= l2 * step[: coordinates.n_weights]
        expected = self._hessian @ step
        # Along a step that hardly changes the loss, the change in slope is mostly rounding.
        if step @ change > 0.1 * (step @ expected) > 1e-6 * point.value:
            self._hessian += np.outer(change, change / (step @ change))
            self._hessian -= np.outer(expected, expected / (step @ expected))

    def minimize(
        self, objective: Objective, point: Point, working: WorkingSet, goal: Goal
    ) -> Proposal:
        """One of Newton's steps."""
        columns = np.arange(objective.matrix.shape[1]) if self._is_whole else working.columns
        if self._still_serves(objective, point, columns):
            self._correct(point, objective.l2)
        else:
            self._measure(objective, point, columns)
        coordinates, self._before = self._coordinates, point
        weights = coordinates.position(point.parameters)[: coordinates.n_weights]
        quadratic = Quadratic(self._hessian, coordinates.slopes(point.gradient), weights, objective)
        is_rough = point.move > 1 and not self._is_careful
        step, gain, doubt = quadratic.minimize(is_rough, objective.n_outputs)
        gain = abs(gain) / point.value
        if gain > 50 and self._sampler.size < np.inf:
            # The sample lacks the few rows that part two columns.
            self._sampler.size, self._is_discarded = np.inf, True
            return self.minimize(objective, point, working, goal)
        if self._drift >= _FRESH_DRIFT:
            doubt *= 1e6
        elif gain > 0.1 * self._gain and point.move < 1:
            self._sampler.size, self._is_discarded = 4 * self._sampler.size, True
        if not gain < 0.01 * self._gain < np.inf:  # A true Hessian would be closing in faster.
            doubt *= 10
        self._gain = gain
        return Proposal(coordinates.moved(point.parameters, step), gain, gain * doubt)
